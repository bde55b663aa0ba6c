# The spectral kernels' constants. The rest of the subject's are in fairk/_spectral/settings.py.
# A .pxd cannot give a double a value, so each of those is declared with its value as its name in C.

# The sizes of arrays on the stack. A call past one is refused.
cdef enum:
    MOST_DIMENSIONS = 32
    MOST_BINS = 128
    MOST_CHOICES = 8  # the components that may share one point
    LANES = 8  # the components that are scored at once

# Work budgets.
cdef enum:
    AXIS_STEPS = 12  # of power iteration, for the axis across which a cell is cut
    BAND_STEPS = 4  # the widths tried for a valley, for each factor of 3
    BANDS = 16  # and in all
    TWO_GAUSSIANS_STEPS = 60
    KNOT_STEPS = 50  # in the log-concave fit,
    KNOT_STEPS_PER_BIN = 10  # and this many more for each bin

cdef extern from *:
    const double TWO_GAUSSIANS_TOLERANCE "0.01"  # EM ends with a step that gains less log-likelihood
    const double NEWTON_TOLERANCE "1e-4"  # and so does Newton's method on one set of knots
    const double KNOT_TOLERANCE "1e-2"  # the least derivative for which a knot is added
    const double LEAST_SHARE "1e-4"  # a component with less of a point gets none

# Calibrated: a change moves the answers of find_k.
cdef enum:
    FREEDOM = 15  # of the Student components: tails heavy enough that a few far points do not inflate one
    PRIOR_POINTS = 15  # with twice the dimension: the weight of the typical shape in each component's

cdef extern from *:
    const double TAIL "3.5"  # a histogram ends this many standard deviations beyond each group's mean
    const double NEAR_LINE "3.0"  # other points count within this squared distance of the line, per dimension
    const double MOST_HISTOGRAM_BACKGROUND "0.002"  # with more, two Gaussians could mimic one flat cluster
    const double LEAST_BIN_VARIANCE "0.25"  # of a Gaussian on a histogram, in squared bins
    const double MOST_BACKGROUND "0.3"  # the background's largest share of a mixture
    const double REMOTE "400.0"  # a point this far (squared) from its likeliest component is background
    const double LEAST_VARIANCE "1e-16"  # of a component, for points with a spread of 1
