# All that the kernels know of each metric. Other files ask the questions below. They name a metric only to
# specialise for it, as k-means does.
#
# Three quantities are kept apart:
#
#   distance  what the user measures: an arc on the SPHERE, an entry of a MATRIX
#   length    the straight line between two rows, which boxes and tiles measure: the distance, or on the SPHERE a chord
#   raw       the length before its last step, which saves a root: its square where `is_squared`, else the length
#
# To add a metric, give it a code and its vector forms in the tiles (simd/metrics.h says where), a case in each
# function here that calls `unknown_metric`, its name in `metric_code`, and a row in _input/metrics.py.
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_PI, asin, atan2, ceil, fabs, floor, nextafter, sin, sqrt
from libc.stdint cimport int64_t

from fairk._core.geometry.rows cimport Box, Rows, entry, same_rows
from fairk._core.geometry.sparse cimport Sparse
from fairk._core.settings cimport CHORD_SLACK, RAW_CHORD_SLACK


cdef extern from "metrics.h" nogil:
    enum:
        EUCLIDEAN
        MANHATTAN
        CHEBYSHEV
        SPHERE
        MATRIX
    enum:
        SQUARES
        DOTS
        SUMS
        MAXIMA
    bint is_squared(int metric)
    int unknown_metric()

cdef struct Space:
    int metric
    double radius  # of the SPHERE, whose rows are unit vectors; else 1
    Rows points  # for MATRIX, the matrix; only its shape if that is sparse
    Rows candidates  # for MATRIX, only its count is set
    const Sparse* sparse  # NULL but for a sparse MATRIX


cdef inline int metric_code(kind) except -1:
    """The code for a `Metric.kind` of _input/metrics.py."""
    codes = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "chebyshev": CHEBYSHEV, "sphere": SPHERE,
             "matrix": MATRIX}
    if kind not in codes:
        raise ValueError(f"the kernels have no metric of kind {kind!r}")
    return codes[kind]


cdef inline Space matrix_space(Rows matrix) noexcept nogil:
    """The space whose distances are the entries of a points x candidates matrix."""
    cdef Rows columns = Rows(data=NULL, count=matrix.width, width=0, row_stride=0, column_stride=0, single=False,
                             directions=NULL)
    return Space(metric=MATRIX, radius=1, points=matrix, candidates=columns, sparse=NULL)


# Properties

cdef inline bint has_coordinates(int metric) noexcept nogil:
    """Whether points are vectors. If not, distances are looked up, and there are no boxes."""
    return metric != MATRIX


cdef inline bint is_sparse(const Space* space) noexcept nogil:
    """Whether distances are the stored entries of a sparse matrix, which are few enough to go through exactly."""
    return space.sparse != NULL


cdef inline bint is_curved(int metric) noexcept nogil:
    """Whether distances are arcs, which lengths bound and rank but do not equal."""
    return metric == SPHERE


cdef inline bint is_straight(int metric) noexcept nogil:
    """Whether a distance is the length between two vectors, so that the float64 tiles give it exactly."""
    return has_coordinates(metric) and not is_curved(metric)


cdef inline bint candidates_are_points(const Space* space) noexcept nogil:
    """Whether both are the same rows of coordinates, so that what is built for one serves the other."""
    return has_coordinates(space.metric) and same_rows(&space.points, &space.candidates)


cdef inline int key_form(int metric) noexcept nogil:
    """How the float32 tiles combine the features' differences."""
    if is_squared(metric):
        return SQUARES
    if metric == MANHATTAN or metric == MATRIX:  # an entry is its own key, as a sum of one term would be
        return SUMS
    if metric == CHEBYSHEV:
        return MAXIMA
    return unknown_metric()


# From point to point

cdef inline double accumulate(int metric, double raw, double step) noexcept nogil:
    """A raw length, extended by the difference in one more feature."""
    if is_squared(metric):
        return raw + step * step
    if metric == MANHATTAN:
        return raw + fabs(step)
    if metric == CHEBYSHEV:
        return max(raw, fabs(step))
    return unknown_metric()


cdef inline double length_of(int metric, double raw) noexcept nogil:
    return sqrt(raw) if is_squared(metric) else raw


cdef inline double raw_of(int metric, double length) noexcept nogil:
    return length * length if is_squared(metric) else length


cdef inline double distance_of_sums(const Space* space, double raw, double opposite) noexcept nogil:
    """The exact distance, from the raw length to a site and, on the SPHERE, that to its antipode."""
    if space.metric == SPHERE:
        return 2 * atan2(sqrt(raw), sqrt(opposite)) * space.radius
    return length_of(space.metric, raw)


cdef inline double distance(const Space* space, int64_t point, const double* site) noexcept nogil:
    """The exact distance from a point to a vector. The space must have coordinates."""
    cdef double value, raw = 0, opposite = 0
    cdef int64_t feature
    for feature in range(space.points.width):
        value = entry(&space.points, point, feature)
        raw = accumulate(space.metric, raw, value - site[feature])
        if space.metric == SPHERE:
            opposite += (value + site[feature]) * (value + site[feature])
    return distance_of_sums(space, raw, opposite)


# From box to box. These add in the order that `distance` does, and rounding is monotone, so they bound a length to
# the last bit.

cdef inline double least_length(int metric, int64_t width, Box a, Box b) noexcept nogil:
    """No row in one box is nearer than this to a row in the other."""
    cdef double raw = 0, gap
    cdef int64_t f
    for f in range(width):
        gap = max(a.lower[f] - b.upper[f], b.lower[f] - a.upper[f])
        raw = accumulate(metric, raw, 0.5 * (gap + abs(gap)))  # max(gap, 0) without a branch
    return length_of(metric, raw)


cdef inline double greatest_length(int metric, int64_t width, Box a, Box b) noexcept nogil:
    """No row in one box is farther than this from a row in the other."""
    cdef double raw = 0
    cdef int64_t f
    for f in range(width):
        raw = accumulate(metric, raw, max(a.upper[f] - b.lower[f], b.upper[f] - a.lower[f]))
    return length_of(metric, raw)


cdef inline double greatest_distance(const Space* space, Box points, Box candidates) noexcept nogil:
    """No finite distance is over this, given boxes round all the points and all the candidates."""
    if space.metric == MATRIX:
        return DBL_MAX
    if space.metric == SPHERE:
        return 1.001 * M_PI * space.radius
    return greatest_length(space.metric, space.points.width, candidates, points)


# Between distances and lengths

cdef inline double rounded_length(const Space* space, double distance, double sign) noexcept nogil:
    """The length that a distance stands for, erring up if `sign` is 1 and down if it is -1."""
    if space.metric != SPHERE:
        return distance
    cdef double angle = distance / space.radius
    if sign > 0 and angle >= M_PI:
        return INFINITY
    return 2 * sin(min(angle, M_PI) / 2) * (1 + sign * CHORD_SLACK * (space.points.width + 16))


cdef inline double length_above(const Space* space, double distance) noexcept nogil:
    """At least the length of every pair that is within the distance."""
    return rounded_length(space, distance, 1)


cdef inline double length_below(const Space* space, double distance) noexcept nogil:
    """At most the length of every pair that is the distance or more apart."""
    return rounded_length(space, distance, -1)


cdef inline double distance_of_length(const Space* space, double length) noexcept nogil:
    """The distance that a length stands for, but for rounding."""
    return 2 * asin(min(length / 2, 1.0)) * space.radius if space.metric == SPHERE else length


cdef inline double distance_of_raw(int metric, double radius, double raw) noexcept nogil:
    """The distance that a raw length stands for: exact, but on a SPHERE of this radius good to nine digits."""
    if metric != SPHERE or raw == INFINITY:
        return length_of(metric, raw)
    if raw > 0.09:
        return 2 * asin(min(sqrt(raw) / 2, 1.0)) * radius
    return sqrt(raw) * radius * (  # the series of the same
        1 + raw * (1 / 24.0 + raw * (3 / 640.0 + raw * (5 / 7168.0 + raw * (35 / 294912.0)))))


cdef inline double raw_limit(const Space* space, double reach) noexcept nogil:
    """The least raw length whose distance is over `reach`; on the SPHERE, a hair more."""
    cdef double chord, raw = raw_of(space.metric, reach)
    cdef int _step
    if space.metric == SPHERE:
        chord = 2 * sin(min(reach / space.radius, M_PI) / 2)
        raw = chord * chord * (1 + RAW_CHORD_SLACK)
    elif is_squared(space.metric):
        for _step in range(3):  # a few squares in a row share a root
            if sqrt(nextafter(raw, INFINITY)) <= reach:
                raw = nextafter(raw, INFINITY)
    return nextafter(raw, INFINITY)


# Between rows of whole numbers, in a straight metric, a raw length is a whole number.

cdef inline double whole_distance_from(int metric, double value) noexcept nogil:
    """The least distance that such rows can have, from `value` up."""
    if metric == MANHATTAN or metric == CHEBYSHEV:
        return ceil(value)
    if metric != EUCLIDEAN:
        return unknown_metric()
    cdef double square = floor(value * value)
    return sqrt(square) if sqrt(square) >= value else sqrt(square + 1)


cdef inline double whole_distance_under(int metric, double value) noexcept nogil:
    """The greatest distance that such rows can have, under a positive `value`."""
    if metric == MANHATTAN or metric == CHEBYSHEV:
        return ceil(value) - 1
    if metric != EUCLIDEAN:
        return unknown_metric()
    cdef double square = floor(value * value + 0.5)
    return sqrt(square) if sqrt(square) < value else sqrt(square - 1)
