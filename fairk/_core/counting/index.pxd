from libc.math cimport INFINITY, M_PI, ceil, floor, sin, sqrt
from libc.stdint cimport int32_t, int64_t

from fairk._core.runtime.control cimport Arena, Control
from fairk._core.counting.float_filter cimport Panel
from fairk._core.geometry.distances cimport EUCLIDEAN, SPHERE, Geometry, Sites, Space
from fairk._core.geometry.tree cimport Tree

cdef enum:
    COARSE_SHIFT = 32

cdef struct Index:  # never written after it is built, so threads share it
    Space space
    Tree points
    Tree candidates
    Panel panel
    int64_t* weights  # fixed point, in tree order; they add up to about 2^61 at most
    int32_t* coarse  # the same, shifted right and rounded up, for the tiles
    int64_t* node_weights
    bint whole  # whether all coordinates are whole numbers
    Arena arena

cdef class Indexed:
    cdef Index index
    cdef Geometry geometry

cdef int build_index(Index* index, const Space* space, const double* weights, Control* control) noexcept nogil
cdef int64_t quota_for(const Index* index, double k) noexcept nogil
cdef int assign(const Index* index, const Sites* sites, int64_t* labels, double* distances,
                Control* control) noexcept nogil


# Boxes and tiles measure straight lines, which on the sphere are chords. These turn a distance into such a
# length, erring up or down. The slack covers the unit vectors' own rounding, and that of atan2 and sin.

cdef inline double chord(const Space* space, double distance, double sign) noexcept nogil:
    if space.metric != SPHERE:
        return distance
    cdef double angle = distance / space.radius
    if sign > 0 and angle >= M_PI:
        return INFINITY
    return 2 * sin(min(angle, M_PI) / 2) * (1 + sign * 1e-15 * (space.points.width + 16))


cdef inline double length_above(const Space* space, double distance) noexcept nogil:
    return chord(space, distance, 1)


cdef inline double length_below(const Space* space, double distance) noexcept nogil:
    return chord(space, distance, -1)


# Between whole-number rows a distance is whole, or the root of a whole number. Rounding bounds to those values
# breaks the ties that such data is full of, which the float32 filter alone would all pass as "maybe".
# Under 1e6, float64 sums the squares exactly.

cdef inline double distance_from(const Index* index, double value) noexcept nogil:
    """No distance is in [value, this)."""
    if not (index.whole and value < 1e6):
        return value
    if index.space.metric != EUCLIDEAN:
        return ceil(value)
    cdef double square = floor(value * value)
    return sqrt(square) if sqrt(square) >= value else sqrt(square + 1)


cdef inline double distance_under(const Index* index, double value) noexcept nogil:
    """No distance is in (this, value), for a positive value."""
    if not (index.whole and value < 1e6):
        return value
    if index.space.metric != EUCLIDEAN:
        return ceil(value) - 1
    cdef double square = floor(value * value + 0.5)
    return sqrt(square) if sqrt(square) < value else sqrt(square - 1)
