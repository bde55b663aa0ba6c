"""This subject's constants, by what a change to one can break. The kernels' are in `_core/spectral`."""

import math

# ==== Definitions: part of what the public functions mean ====

NLSC_CONSTANT = 12
SHORTEST_INTERVAL = 0.25  # ε: the shortest interval that anti-concentration covers, in standard deviations

# ==== Rounding and range: proofs and stated precision rest on these ====

EPSILON = 2.0**-52
NEGLIGIBLE_VARIANCE = 1e-13  # a variance under this share of the largest is rounding error
LANCZOS_TOLERANCE = 1e-10
NLSC_TOLERANCE = 1e-10  # a subset within this share of its limit meets it
BALL_BOUND_TOLERANCE = 1e-9  # the share of the "frobenius" bound that is given up to rounding
WEIGHT_TOLERANCE = 1e-12  # a cluster within this share of `min_weight` meets it
WIDEST_RANGE = 1e120  # the farthest row's offset over the typical one's: both squares must fit in a float
PLAIN_RANGE = 1e12  # up to this range, the unit of length is simply the farthest row's offset
LEAST_RELAXED_SIGMA = 1e-50  # a subset with a smaller σ is as good as one place, and needs no relaxation

# ==== Limits: a call past one is refused ====

MOST_SUBSET_POINTS = {"fast": math.inf, "sdp": 400, "frobenius": 50_000}
LEAST_PEELING_WEIGHT = 0.04
LONGEST_SWEEP = 200  # the largest max_k of the elbow rule and the gap statistic

# ==== Work budgets: more costs time, and less weakens a bound or a search but falsifies nothing ====

# Linear algebra
BLOCK_ENTRIES = 2**19
MEDIAN_ROWS = 64
DENSE_LIMIT = 1000  # the widest matrix that is decomposed whole: LAPACK cannot be interrupted
SPARE_AXES = 8  # iterative methods carry this many axes beyond those wanted
ITERATE_PAST = 4  # times the axes that iteration would carry: a smaller matrix is decomposed whole
POWER_STEPS = 3
BOUNDING_LINES = 8  # the axes or columns on which lower bounds are sought
BALL_BOUND_ROWS = 500  # up to this many, NLSC also tries the bound from balls, which measures every pair
AXES_AT_ONCE = 4  # projections that are held in memory together, or as many more as fit in a block

# The local search for a tight subset
SUBSET_SAMPLE = 2000
SUBSET_BALLS = 200
SUBSET_STARTS = 4
SUBSET_STEPS = 25
SUBSET_FINAL_STEPS = 8  # on all the points, after the sample
SCORED_AXES = 48

# The relaxation
SDP_COEFFICIENTS = 2_000_000  # in the spectral constraint. Beyond it, only the leading axes are constrained
SDP_FACTORING = 1.5e8  # likewise, the steps to factor it, which Ctrl-C cannot cut short
SDP_ITERATIONS = 1000
SDP_BOUND_TOLERANCE = 1e-4
SDP_PEELING_TOLERANCE = 1e-2  # rounding needs only the large entries of the solution

# tight_partition
STACKED_FEATURES = 32  # up to this many, the spectra of many clusters are found in one call
PARTITION_EXTRA_STARTS = 2
PARTITION_DESCENTS = 2
PARTITION_STEPS = 20
PARTITION_LEAST_SAVING = 1e-4  # a step that saves less than this share of the cost ends a stage

# find_k
SEARCHED_ENTRIES = 2**22  # a larger table is searched in a sample of this size
FEWEST_SEARCHED = 10_000  # but of no fewer rows than this
MAP_CENTERS = 200  # the places that are tried as the centre of a map
CLUSTER_SAMPLE = 1000  # the rows that stand for one cluster
COLUMN_SAMPLE = 2000  # the rows in which copies and column variances are measured
SPACING_SAMPLE = 20
TIE_SAMPLE = 200
SHAPE_SAMPLE = 4000  # the search for valleys measures every pair of these
GRAPH_SAMPLE = 4000  # and so does the graph that links families
VOTES = 5  # rounds in which points follow their neighbours on it
MIDPOINTS = 128  # on which convexity is judged
MOST_RESTARTS = 8  # for newly found discrete steps
GROWING_SAMPLE = 5000  # the rows on which peeled nuclei are grown
SEARCH_SAMPLES = 2000, 5000, 40_000  # the rows in a quick search for clusters, a thorough one and the hardest
MOST_NUCLEI = 10, 150, 500  # in each of those
COMPARED_NEIGHBORS = 4  # each cluster is tested against this many others
EM_STEPS = 3  # after each round of merges
EM_TRIAL_STEPS = 12  # before two likelihoods are compared

# The elbow rule and the gap statistic
BASELINE_SAMPLE = 5000
BASELINE_STARTS = 2
SWEEP = 60  # the largest k tried, unless max_k is larger
GAP_REFERENCES = 10
GAP_LOOK_AHEAD = 8  # the sweep ends this far past the peak

# ==== Calibrated: chosen by trial. A change moves the answers, so rerun benchmarks/spectral.py ====

# Tight subsets and partitions
SUBSET_POWER = 6  # σ² is smoothed to a power mean of the variances, with this power
PARTITION_POWERS = (2, 8, 64)  # the same, for each stage
EUCLIDEAN_SHARE = 0.05  # of a point's plain squared distance, in its score
PARTITION_BORDER = 0.5  # in standard deviations: how far inside the bisector of two means a point may move
EDGE_LEVELS = (0.5, 0.2, 0.05)  # shares of the largest inner product that make an edge, in rounding
LEAST_CONDUCTANCE = 0.3  # a graph with no sweep cut under this counts as well connected

# The test of one cluster against two
BOUNDARY_AXES = 24
SPLIT_AXES = 3
POINTS_PER_AXIS = 12  # a sample is projected on no more axes than it can estimate

# Levels of that test's evidence
LEAST_EVIDENCE = 2.0  # what each of several touching boundaries needs
FIRM_EVIDENCE = 4.0  # what a lone boundary needs, and touching boundaries between them
SAFE_EVIDENCE = 12.0  # under this, a boundary is checked against the likelihood of the whole mixture

SEPARATED = 4.0  # means this many σ apart are separated, whatever the shapes of their clusters

# Ties
FEW_PLACES = 20  # up to this many distinct rows off a grid are places in their own right
ARITHMETIC_NOISE = 1e-13  # rows within this share of the typical offset are copies, as 0.3 and 0.1 + 0.2 are
FLAT_VARIANCE = 1e-9  # an axis with under this share of a cluster's largest variance is flat, even in float32
TIE_TOLERANCE = 1e-4  # in steps: values this close are tied
STEP_BLUR = 0.5  # in steps: the least standard deviation at which two equal Gaussians have one peak
MOST_LAYERS = 8  # the side of a cluster that is tested for flatness is one part in this many
LEAST_NEW_STEP = 0.3  # a step whose blur lacks less than this share of its variance is known already
DISTINCT_ROWS = 0.9  # with over this share of distinct rows, copies are left alone
COPY_SPREAD = 0.7  # extra copies of a row are spread by this share of the rows' spacing
MOST_STEP_CHANGE = 10  # between the steps of one grid: a decimal digit
HISTOGRAM_PLACES = 4  # for each dimension: fewer places are no histogram
HISTOGRAM_CONTRAST = 10  # nor are those whose counts differ by less than this factor

# Outliers
OUTLIER_FACTOR = 5.0  # how many times farther out than all the rest a lone outlier lies
TAIL_RADIUS = 6.0  # times the median distance from the middle: a log-concave cloud has few points beyond it
REMOTE_QUANTILE = 0.99
REMOTE_RADIUS = 1.5  # times the radius that holds that share of a cluster
REMOTE_GAP = 10.0  # what a group of remote points needs to be a cluster
SMALL_SEPARATION = 3.0  # what a small group needs, in its own σ. Scattered outliers can show only a wide gap

# Nuclei
SEARCH_AXES = 10
MANY_AXES = 32  # tried next, since many clusters need more room
SMALLEST_NUCLEUS = 8
NUCLEI_PER_ROOT = 2.5  # times the root of the sample's size
SATURATED = 0.4  # a search that keeps this share of its nuclei had too few, and is repeated harder
MOST_CELLS = 8  # into which an even cloud is cut, for a closer look
CLUSTERS_PER_CELL = 3  # what two of those must each show for the cut to stand

# Merging
MERGE_COST_RANGE = 3.0  # a round makes the merges that cost up to this many times its cheapest
TOUCHING_GAP = 5.0
FAINT_BOUNDARIES = 4  # among this many, the median's evidence speaks for all
COMPONENT_PENALTY = 7.0  # the log-likelihood that a component must add
PARAMETER_PENALTY = 0.6

# Shapes
MOST_LOST = 0.1  # shapes are sought only if the leading axes miss no more of the variance
BELL_MISFIT = 0.08  # nor if each piece's radii are within this Kolmogorov distance of a Gaussian's,
BELL_KURTOSIS = 2.3  # and it has this kurtosis
SHARED_STRETCH = 2.0  # pieces that are all this much longer in one direction are measured without that
DENSITY_NEIGHBORS = 12  # a point's radius is its mean distance to this many others
UPHILL_NEIGHBORS = 5  # it follows the nearest of this many that has a smaller radius
VALLEY_DEPTH = 2.0  # a valley is this many times less dense than both sides
VALLEY_EVIDENCE = 7.0  # the log-likelihood ratio that keeps two components apart
HOLLOW_RADIUS = 1.5  # a midpoint is outside a set if its radius is this many times that of both ends
CURVED_SHARE = 0.1  # a set with more of its midpoints outside is not convex
MARGIN_QUANTILES = (0.15, 0.6)  # their ratio is the evenness of borders: 4 if even, and 2 at a neck
LONG_PIECE = 3.3  # in widths: a longer piece says no more
SHAPE_SCORE = 3.3  # pieces are one shape if their evenness and elongation add up to this,
TAPER_WEIGHT = 2.0  # with this many times their taper taken off
BROKEN_SHARE = 0.15  # a piece lies across a valley if this share of it is outside its main component

# Levels
FAMILY_WEIGHT = 0.03  # clusters of under √n points that hold this share may be families of near-copies,
CROWDED_SHARE = 0.2  # if this share of the clusters are not separated
LEAST_SILHOUETTE = 0.25  # under this, Kaufman and Rousseeuw find no substantial structure
LINKS_PER_ROOT = 4  # each point is linked to this many times √n others
UNLIKE_VARIANCE = 2.0  # a small cluster whose variance is within this factor of its neighbour's is like it
RIVAL_SCORE = 0.9  # a level is supported if its score peaks at over this share of the highest
MOST_RIVALS = 4  # a flat curve has many such peaks, and only the highest are listed

# Post-processing
IN_DOUBT = 0.4  # a point is in doubt if it lies this share of the way to another mean
SURE_SHARE = 0.8  # the share of `min_weight` that a cluster must hold without the points in doubt

# Peeling
WEIGHT_FACTOR = 0.6  # each weight that is tried, as a share of the one before
PEELED_PER_CLUSTER = 12  # the sampled points of a cluster of the least weight
FEWEST_PEELED = 60
NUCLEUS_SHARE = 0.5  # of the least weight
NUCLEUS_SEPARATION = 2.0  # a nucleus is discarded if its mean is within this times σ + σ' of an earlier one's
PEELING_AXES = 10

# The elbow rule
CLEAR_ELBOW = 0.9  # past SWEEP, an elbow must cut the cost to this share; chance gives fainter ones
ZERO_COST = 1e-20  # under this share of the cost at k = 1, every point is on a centre

# The wording of reports
WEAK_EVIDENCE = 5.0  # a boundary with less is called weak,
WEAK_SPLIT = 1.0  # and so is a lone cluster with more for a split
FEW_POINTS = 30  # with fewer, finding one cluster says little
WELL_SEPARATED_GAP = 6.0
OVERLAPPING_GAP = 4.0
DOMINANT_SHARE = 0.5  # a column with more of the variance is pointed out,
DOMINANT_FACTOR = 1.6  # if that is also this many times an equal share
