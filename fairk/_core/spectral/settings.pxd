# The spectral kernels' constants. The rest of the subject's are in fairk/_spectral/settings.py.
# A .pxd cannot give a double a value, so each of those is declared with its value as its name in C.

# The sizes of arrays on the stack. A call past one is refused.
cdef enum:
    MOST_DIMENSIONS = 32
    USUAL_DIMENSIONS = 10  # the axes of most searches, for which the loops are also compiled unrolled

# Work budgets.
cdef enum:
    AXIS_STEPS = 12  # of power iteration, for the axis across which a cell is cut
    BAND_STEPS = 4  # the widths tried for a valley, for each factor of 3
    BANDS = 16  # and in all
    TWO_GAUSSIANS_STEPS = 60
    STEPS_PER_CHECK = 4  # of those, between two measures of the likelihood
    KNOT_STEPS = 500  # in the log-concave fit
    LOGARITHMS = 4096  # those of smaller whole numbers are kept in a table

cdef extern from *:
    const double TWO_GAUSSIANS_TOLERANCE "0.04"  # EM ends once the steps between two checks gain less log-likelihood
    const double NEWTON_TOLERANCE "1e-4"  # and Newton's method on one set of knots, once a step does
    const double KNOT_TOLERANCE "1e-2"  # the least derivative for which a knot is added
    const double LEAST_SHARE "1e-4"  # a component with less of a point gets none

# Calibrated: a change moves the answers of find_k.
cdef enum:
    BINS = 48  # of the histogram on which two groups are tested
    FREEDOM = 15  # of the Student components: tails heavy enough that a few far points do not inflate one
    PRIOR_POINTS = 15  # with twice the dimension: the weight of the typical shape in each component's

cdef extern from *:
    # The test of one cluster against two
    const double LEAST_FITTED_GAP "2.3"  # two Gaussians closer than this describe one skewed or heavy-tailed cluster
    const double CONCAVE_ALLOWANCE "(-2.0)"  # the best log-concave density bends to fit noise, so a tie favours two
    const double GAUSSIAN_ALLOWANCE "6.0"
    const double DIMENSION_ALLOWANCE "0.5"  # more for each dimension that the line was chosen in
    const double VALLEY_ALLOWANCE "8.0"
    const double VALLEY_MULTIPLE "3.0"  # two Gaussians count for at most this many times the valley between them
    const double UNTESTED "(-20.0)"  # the evidence where no test can be made
    const double TAIL "3.5"  # a histogram ends this many standard deviations beyond each group's mean
    const double NEAR_LINE "3.0"  # other points count within this squared distance of the line, per dimension
    const double MOST_HISTOGRAM_BACKGROUND "0.002"  # with more, two Gaussians could mimic one flat cluster
    const double LEAST_BIN_VARIANCE "0.25"  # of a Gaussian on a histogram, in squared bins
    # The mixture and its merges
    const double MERGE_AT_ONCE "(-3.0)"  # the evidence under which a merge need not wait until all pairs are tested
    const double NEIGHBOR_SHARE "0.08"  # of a group, whose second choice makes another its neighbour
    const double MOST_BACKGROUND "0.3"  # the background's largest share of a mixture
    const double REMOTE "400.0"  # a point this far (squared) from its likeliest component is background
    const double LEAST_VARIANCE "1e-16"  # of a component, for points with a spread of 1
