from libc.stdint cimport int64_t

from fairk._core.geometry.metrics cimport Space, distance, has_coordinates, is_sparse
from fairk._core.geometry.rows cimport Rows, entry, load_row
from fairk._core.geometry.sparse cimport Compressed, Sparse, look_up
from fairk._core.runtime.control cimport Control


cdef extern from "exact.h" nogil:
    enum:
        STRIP
    ctypedef struct ExactTiles:
        void (*measure)(int, const double*, int64_t, const double*, double*) noexcept nogil
        void (*extend)(int, const double*, int64_t, const double*, double*) noexcept nogil
        void (*nearest)(int, const double*, int64_t, const double*, const int64_t*, int64_t, int64_t*,
                        double*, double*) noexcept nogil
    const ExactTiles* exact_tiles(int)

cdef struct Sites:  # places to measure to, such as centres
    int64_t count
    const double* vectors  # dense rows, where the space has coordinates
    const int64_t* columns  # of the matrix, where it has none

cdef class Geometry:
    cdef Space space
    cdef Sparse sparse
    cdef object owners
    cdef Sites sites_of(self, sites) except *


cdef inline double site_distance(const Space* space, int64_t point, const Sites* sites,
                                 int64_t site) noexcept nogil:
    """The exact distance from a point to one of the sites."""
    if has_coordinates(space.metric):
        return distance(space, point, sites.vectors + site * space.points.width)
    if is_sparse(space):
        return look_up(&space.sparse.by_row, point, sites.columns[site])
    return entry(&space.points, point, sites.columns[site]) + 0.0  # the sum turns -0.0 into 0.0


cdef Rows rows_of(array) except *
cdef Compressed compressed_of(lines) except *
cdef void load_strip(const Rows* rows, const int64_t* chosen, int64_t count, double* strip) noexcept nogil
cdef void nearest_among(const Space* space, const int64_t* points, int64_t count, const Sites* sites,
                        const int64_t* choice, int64_t choices, double* strip, int64_t* labels,
                        double* distances) noexcept nogil
cdef int nearest(const Space* space, const Sites* sites, int64_t* labels, double* distances,
                 Control* control) noexcept nogil
