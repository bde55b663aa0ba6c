from libc.stdint cimport int32_t, int64_t

from fairk._core.counting.float_filter cimport FloatFilter
from fairk._core.geometry.distances cimport Geometry, Sites
from fairk._core.geometry.metrics cimport Space, whole_distance_from, whole_distance_under
from fairk._core.geometry.rows cimport Rows
from fairk._core.geometry.tree cimport Tree
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control
from fairk._core.runtime.weight cimport Weight
from fairk._core.settings cimport WHOLE_DISTANCES

cdef enum:
    WEIGHT_BITS = 125  # the weights add up to about 2^125 at most
    COARSE_SHIFT = 96  # the bits that a coarse weight drops

cdef struct Index:  # never written after it is built, so threads share it
    Space space
    Tree points
    Tree candidates  # the same tree, where the candidates are the points
    FloatFilter filter
    Weight* weights  # by position, in fixed point
    int32_t* coarse  # by position, for the tiles
    Weight* node_weights  # the root's, [0], is the total
    bint whole  # whether the metric is straight and all coordinates are whole numbers
    # For a few very wide rows, indexes of the matrices of their distances, which are faster to search; else NULL
    Index* candidate_table  # from points to candidates
    Index* point_table  # from points to points
    Arena arena

cdef class Indexed:
    cdef Index index
    cdef Geometry geometry

cdef int build_index(Index* index, const Space* space, const double* weights, int64_t stored_floats,
                     Control* control) noexcept nogil
cdef int index_subset(Index* index, const Index* whole, const int64_t* sources, int64_t count, const Weight* amounts,
                      Weight scale, const Tree* sites, Arena* arena) noexcept nogil
cdef Weight quota_for(const Index* index, double k) noexcept nogil
cdef int assign(const Index* index, const Sites* sites, int64_t* labels, double* distances,
                Control* control) noexcept nogil


cdef inline const Index* to_candidates(const Index* index) noexcept nogil:
    """The index to search for balls round candidates."""
    return index if index.candidate_table == NULL else index.candidate_table


cdef inline const Index* to_points(const Index* index) noexcept nogil:
    """The index to search for balls round points."""
    return index if index.point_table == NULL else index.point_table


cdef inline int64_t coarsen(Weight weight) noexcept nogil:
    """A weight in the tiles' units, rounded up."""
    return <int64_t>((weight - 1) >> COARSE_SHIFT) + 1


# Whole-number data is full of ties, which the float32 filter alone would all pass as "maybe". Rounding a bound to
# the distances that such data can have breaks them.

cdef inline double distance_from(const Index* index, double value) noexcept nogil:
    """A lower bound on the distances that are `value` or more."""
    if index.whole and value < WHOLE_DISTANCES:
        return whole_distance_from(index.space.metric, value)
    return value


cdef inline double distance_under(const Index* index, double value) noexcept nogil:
    """An upper bound on the distances that are under a positive `value`."""
    if index.whole and value < WHOLE_DISTANCES:
        return whole_distance_under(index.space.metric, value)
    return value
