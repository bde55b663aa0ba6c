# The constants of the runtime, geometry, counting and audits kernels. Sizes that the tiles are compiled for are in
# simd/, and the float32 filter's error terms stand with their proof in counting/float_filter.pxd.
#
# A .pxd cannot give a float a value, so each is declared with its value as its C name.

# DEFINITIONS. The manual states them, and they decide results.
cdef extern from *:
    const double EARTH_RADIUS "6371.0088"  # km
    const double ONE_PLACE "1e-14"  # radians: nearer rows on the sphere are one place
    const double DOUBLE_ROUNDING "1e-12"  # times a column's largest magnitude: within rounding, for a float64 centre
    const double SINGLE_ROUNDING "1e-5"  # and for a float32 one
    const double ISOLATION "1e3"  # how many times farther than such a centre the nearest other point must be
    const double LARGEST_MAGNITUDE "1e100"  # sums of the squares of such coordinates stay finite
    const double SMALLEST_DIFFERENCE "1e-150"  # the squares of smaller ones lose digits, and then vanish

# LIMITS of the shortfall and of expanding approvals. Their callers refuse more.
cdef enum:
    MOST_QUOTAS = 1_000_000  # k: so the allowances in "large" of all k quotas add up to a millionth of one at most
    MOST_CENTERS = 4000  # in a flow, whose paths recurse through them

# PROOF TOLERANCES. Each widens a bound past a rounding error. A smaller one could change a result.
cdef extern from *:
    const double CHORD_SLACK "1e-15"  # relative, for each feature: the unit vectors' rounding, and atan2's and sin's
    const double RAW_CHORD_SLACK "1e-13"  # the same for a squared chord
    const double LENGTH_SLACK "1e-9"  # relative: lengths this close are not trusted to rank distances
    const double DIVISION_SLACK "1e-15"  # relative: the rounding of a gain, and of its inverse
    const double BOUND_SLACK "1e-9"  # relative: the rounding of the logarithms in Chernoff's bound
    const double KEY_ROUNDING "1e-6"  # relative: several roundings to float32
    const double TINY "1e-300"  # an absolute margin where a relative one would underflow
    const double PRODUCT_FLOOR "1e-30"  # more than float32's underflow can hide of a squared distance
    const double LARGEST_NORM "1e30"  # squared: float32 products of such rows stay finite
    const double WHOLE_COORDINATES "1e15"  # under this, a coordinate converts to an integer
    const double WHOLE_DISTANCES "1e6"  # under this, float64 sums the squares of whole numbers exactly

cdef enum:
    MOST_FILTERED_FEATURES = 1 << 14  # the site filter's bound is proved up to this width

# WORK BUDGETS. They bound memory, or the time between two looks for Ctrl-C.
cdef extern from *:
    const double POLL_SECONDS "0.05"

cdef enum:
    ROWS_PER_POLL = 4096  # a split of more rows looks for Ctrl-C, and is a thread's task in a tree
    NODES_PER_POLL = 256  # tree nodes, or strips
    FEATURES_PER_TASK = 20_000  # in a thread's share of an all-pairs loop, for each lane of a strip
    POINTS_PER_PACKING = 2048  # in a thread's share of the float32 copy
    POINTS_PER_SUBTREE = 1024  # in a thread's share of an assignment through the tree
    POINTS_PER_FLAT_SUBTREE = 16384  # the same in up to FLAT dimensions
    BOXES_PER_THREAD = 128  # in a round of the JR search
    LEAVES_PER_THREAD = 16  # in a round of a factor's search
    POOLED_LEAVES = 512  # in such a round, if its survivors are pooled
    MOST_KEYS = 1 << 22  # floats for each thread, unless one tile's rows alone are more
    STORED_FLOATS = 1 << 23  # a float32 copy of the points, or of a sample, is stored if it takes no more,
    STORED_FEATURES = 48  # or has no more features: a search keeps about as many bytes for each point anyway
    STORED_SHARE = 8  # and a sample with at most one point in this many, as nearly every candidate meets it
    CACHED_COORDINATES = 1 << 24  # of points with such a copy, that the shortfall keeps in float64 strips too
    TABULATED_ROWS = 4096  # whose distances to the centres the shortfall holds in float64 at once
    MOST_PASSES = 24  # over a row of keys, to raise one bound
    MOST_FALSE_ALARMS = 2  # after these, a candidate's exact search runs to the last radius
    GUESS_PASSES = 4  # over a sample's keys, to guess a radius
    SELECTIONS_BEFORE_SORTING = 6
    NARROWINGS = 4  # of a leaf's window on boxes alone, before the tiles take over
    FEATURE_DEPTH = 32  # sparse data sheds few rows a split: below this depth, a tree splits along a skew line
    VALUE_DEPTH = 128  # and below this, by position

# CALIBRATED VALUES. They were set by benchmark, and change the time taken but never an audit's result.
cdef extern from *:
    const double THREAD_NANOSECONDS "1e5"  # less work than this does not repay starting a thread
    const double LAST_RADIUS_NANOSECONDS "200.0"  # of search for each point, between updates of the last radius
    const double UNPRUNED_SHARE "0.9"  # of the points: a walk of the tree that leaves more has not paid
    const double REMAINDER_SHARE "(1.0 / 32)"  # of the points: if float32 blurs more, remainders are stored too
    const double DOTS_SHARE "(1.0 / 16)"  # if dot products blur more, differences are summed instead
    const double RING_START "0.92"  # a point's own radius is first sought above this share of its upper bound
    const double GUESSED_SHARE "0.8"  # of the quota: a ball that a sample puts here is likely to count as small
    const double NARROWEST_BOX_WINDOW "1e-6"  # these four are relative to the radius
    const double NARROWEST_STEP "1e-9"
    const double KEY_RESOLUTION "1e-5"  # keys cannot tell a narrower window's ends apart
    const double NARROW_BRACKET "0.01"  # a window this narrow, which few points enter, is searched exactly

    const double LEAP "0.25"  # of the incumbent's shortfall: the search first asks for this much more
    const double COUNTING_NANOSECONDS "48.0"  # for each point and feature, a few flows' worth: the first count's budget
    const double BIG_BOX "0.125"  # of 1/k of the candidates: the JR search weighs such a box on all the points
    const double LOOK_AHEAD "1.5"  # times the target: a sample does not try to raise a bound further
    const double PLAINLY_LARGE "2.0"  # standard deviations over a quota's mean draws: no larger sample is asked
    const double FIRST_SAMPLE "1.3"  # times the fewest draws that could rule anything out
    const double LARGEST_SAMPLE "0.34"  # of the number of points

    # The histogram bounds' bins start and end at the keys where a ball holds this many quotas
    const double FIRST_BIN_QUOTAS "0.75"
    const double SAMPLED_BIN_QUOTAS "0.1"  # in place of that, for histograms that begin with a sample
    const double LAST_BIN_QUOTAS "3.0"  # times log k
    const double LAST_BIN_SHARE "0.9"  # but at most this share of the weight
    const double MATRIX_BIN_QUOTAS "2.5"  # and in a matrix, at most the larger of these two
    const double MATRIX_BIN_SHARE "0.125"
    const double REFILL_SHARE "0.75"  # they are filled afresh when under this share of their points are left

cdef enum:
    FLAT = 3  # dimensions, in which boxes prune nearly everything
    FEW = 4  # dimensions, in which a box round a few candidates is little larger than they need
    SEVERAL = 16  # dimensions, past which boxes seldom prune
    MOST_FEATURES_TO_SORT = 24  # with more, no order makes a strip small enough to skip
    FEATURE_RUN = 96  # features of a strip that stay in the first-level cache
    FILTERED_FEATURES = 8  # from this many, and FILTERED_SITES, float32 products narrow down the nearest site
    FILTERED_SITES = 8
    SITES_PER_CONTENDER = 16  # a strip meets this many sites in the time that its points each meet one of their own
    TABLE_SITES = 128  # that share the loading of a strip, in a table of distances
    TABLE_ROWS = 200  # up to this many rows are searched as a table of distances,
    TABLE_FEATURES = 256  # if they have this many features
    TABLE_RATIO = 8  # and this many for each row
    BLURRING_FEATURES = 12288  # from this many, float32 rules out so little that a table pays for more rows too
    FLAT_LEAF = 48  # rows in a leaf, in up to FLAT dimensions
    LOPSIDED = 256  # times the other tree's rows: too few searches pass through such a tree to repay its depth
    SITES_PER_FEATURE = 16  # from this many, points are assigned through the tree
    SITES_TO_SCAN = 4  # a box with no more sites left is not divided further
    PLANE_SAMPLE = 31  # rows that choose a tree's cut
    SMALL_PLANE_SAMPLE = 11  # the same for a node of up to SMALL_NODE rows
    SMALL_NODE = 512
    RANGE_SAMPLE = 64  # rows that choose the feature on which strips are sorted
    ORIGIN_SAMPLE = 63  # rows whose median is the float32 filter's origin
    ORIGIN_SHARE = 8  # but at most one row in this many, so that on wide data it costs less than a pass
    REMAINDER_RATIO = 1 << 15  # float32 blurs a leaf that is this many times its size from the origin
    DOTS_RATIO = 8  # and dot products blur one at this many
    DIFFERENCE_SAMPLE = 63  # pairs of rows that give the typical difference
    CELL_MARGINS = 32  # the length of a cell in the table of places, so that few vectors need two look-ups
    PROJECTED_ROWS = 64  # that snapping projects together
    BUCKETS_PER_CENTER = 256  # on the line that it projects them to
    PREFETCH_ROWS = 24  # how far ahead scattered rows are fetched
    FEATURES_PER_TILE = 24  # each this many add a tile of candidates to a batch, to share the fetch of a point
    MOST_TILES = 8  # in a batch
    SMALL_BOX = 512  # candidates: in FEW dimensions the tiles weigh such a box
    NODE_COST = 600  # a node costs as much to test as this many points cost a tile, for each unit of its work
    UNPRUNED_LEAVES = 64  # a walk that lists fewer leaves was cheap, even if it did not pay
    PRUNED_BATCH = 16  # candidates: in over FEW dimensions, so many repay testing each point against their box
    TREE_SKIPS = 7  # queries that skip the tree after a walk that did not pay
    FEW_POINTS = 4  # entering a window
    GUESS_POINTS = 100  # that a ball should hold in the sample from which its radius is guessed
    LEAST_GUESS_STRIDE = 4  # a denser sample saves nothing
    MOST_GUESS_STRIDE = 24
    WINDOWS_PER_BOX = 6  # a window narrower than this part of a box teaches nothing more about it
    CENTERS_IN_FULL = 32  # Greedy Capture's later centres shorten only the reaches within a horizon
    HORIZON_FACTOR = 4  # which is this many times the radius

    # Sampling
    MOST_SAMPLES = 6  # for one search; the bound on the risk counts on this
    SAMPLE_GROWTH = 3  # from each to the next
    FEWEST_DRAWS = 64
    FEWEST_SAMPLED_SITES = 512  # fewer do not repay drawing and indexing the samples
    BOX_SAMPLE = 3  # the sample, counted from 0, on which boxes of candidates are weighed
    SAMPLE_GRAIN = 512  # points: a walk of a sample's tree does not divide a smaller node
    INTERVAL_CHUNK = 1024  # points whose keys are binned together, while in the cache; at most bins.h's MOST_ADDED

    # The shortfall
    FEW_CANDIDATES = 64  # so few are counted in float64, without making an instance of the unrouted points
    BOXES_PER_BALL = 256  # of candidates, over the features, for each ball that the unrouted weight would fill
    FEWEST_BALLS = 4
    BUDGET_GROWTH = 4  # from a count that was cut short to the next
    STALLS = 2  # flows that together fail to halve a list of candidates, after which it is split
    PIVOT_SAMPLE = 16  # candidates, of which the most central becomes the pivot
    ATOM_SHRINKAGE = 8  # in the weight of the doubtful nodes, from one flow to the next
    DOUBTS_PER_EXCESS = 4  # a flow for many candidates is refined until it leaves this many times its doubt in excess

    # The discrepancy
    RING_BINS = 4  # for each centre in a ring, so that a bin holds about a quarter of a quota
    PASSES_PER_EXACT_COUNT = 128  # over a candidate's keys: so many cost about as much
    MOST_RINGS = 12  # that one ring is divided into

    # The histogram bounds
    HISTOGRAM_FEATURES = 48  # with fewer, binning a key costs more than computing it several times
    HISTOGRAM_POINTS = 1024  # with fewer, the histograms are not small beside the input
    HISTOGRAM_CANDIDATES = 32
    HISTOGRAM_K = 3
    BINS = 256
    WIDE_MATRIX = 1024  # columns, past which a band of histograms stays in the cache only with fewer bins
    WIDE_MATRIX_BINS = 64
    BIN_RANGE = 1024  # the largest ratio between the keys of the last bin and the first
    TARGET_BIN_RANGE = 4  # a sample's first bin ends at the target's key over this
    TRIAL_CANDIDATES = 15  # whose balls choose the bins
    TRIAL_POINTS = 8192  # about how many stand for all in such a guess
    PROMOTED_BINS = 2  # how far ahead of the search a candidate's sample must clear it
    REMOVAL_BATCHES = 32  # about how many it takes to remove every point
    OUTLYING_NORM = 4  # times the upper quartile of the norms
    CHUNK = 256  # points that are added to the histograms together
    MATRIX_CHUNK = 16384
