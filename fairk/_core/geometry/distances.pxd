from libc.math cimport atan2, fabs, sqrt
from libc.stdint cimport int64_t

from fairk._core.runtime.control cimport Control


cdef extern from "exact.h" nogil:
    enum:
        STRIP
        EUCLIDEAN
        MANHATTAN
        CHEBYSHEV
        SPHERE
        MATRIX
    ctypedef struct ExactTiles:
        void (*measure)(int, const double*, int64_t, const double*, double*) noexcept nogil
        void (*nearest)(int, const double*, int64_t, const double*, const int64_t*, int64_t, int64_t*,
                        double*, double*) noexcept nogil
    const ExactTiles* exact_tiles(int)

cdef extern from * nogil:
    void __builtin_prefetch(const void*)

cdef struct Rows:
    const char* data
    int64_t count
    int64_t width
    int64_t row_stride  # in bytes, as is the next
    int64_t column_stride
    bint single  # float32 rather than float64

cdef struct Space:
    int metric
    double radius  # of the SPHERE, whose rows are unit vectors
    Rows points  # for MATRIX, the matrix
    Rows candidates  # for MATRIX, only its count is set

cdef struct Sites:  # centres: rows of coordinates, or for MATRIX column indices
    int64_t count
    const double* vectors
    const int64_t* columns

cdef class Geometry:
    cdef Space space
    cdef object owners
    cdef Sites sites_of(self, sites) except *


cdef inline double entry(const Rows* rows, int64_t row, int64_t column) noexcept nogil:
    cdef const char* address = rows.data + row * rows.row_stride + column * rows.column_stride
    return (<const float*>address)[0] if rows.single else (<const double*>address)[0]


cdef inline bint has_dense_rows(const Rows* rows) noexcept nogil:
    return rows.column_stride == (4 if rows.single else 8)


cdef inline void prefetch_row(const Rows* rows, int64_t row) noexcept nogil:
    __builtin_prefetch(rows.data + row * rows.row_stride)


cdef inline void load_row(const Rows* rows, int64_t row, double* out) noexcept nogil:
    cdef int64_t feature
    for feature in range(rows.width):
        out[feature] = entry(rows, row, feature)


cdef inline double accumulate(int metric, double total, double step) noexcept nogil:
    if metric == MANHATTAN:
        return total + fabs(step)
    if metric == CHEBYSHEV:
        return max(total, fabs(step))
    return total + step * step


cdef inline double conclude(int metric, double total) noexcept nogil:
    return total if metric == MANHATTAN or metric == CHEBYSHEV else sqrt(total)


cdef inline double distance(const Space* space, int64_t point, const double* site) noexcept nogil:
    """The exact distance from a point to coordinates. Not for MATRIX."""
    cdef double value, total = 0, opposite = 0
    cdef int64_t feature
    for feature in range(space.points.width):
        value = entry(&space.points, point, feature)
        total = accumulate(space.metric, total, value - site[feature])
        if space.metric == SPHERE:
            opposite += (value + site[feature]) * (value + site[feature])
    if space.metric == SPHERE:
        return 2 * atan2(sqrt(total), sqrt(opposite)) * space.radius
    return conclude(space.metric, total)


cdef inline double site_distance(const Space* space, int64_t point, const Sites* sites,
                                 int64_t site) noexcept nogil:
    if space.metric == MATRIX:
        return entry(&space.points, point, sites.columns[site]) + 0.0  # the sum turns -0.0 into 0.0
    return distance(space, point, sites.vectors + site * space.points.width)


cdef Rows rows_of(array) except *
cdef void load_strip(const Rows* rows, const int64_t* chosen, int64_t count, double* strip) noexcept nogil
cdef void nearest_among(const Space* space, const int64_t* points, int64_t count, const Sites* sites,
                        const int64_t* choice, int64_t choices, double* strip, int64_t* labels,
                        double* distances) noexcept nogil
cdef int nearest(const Space* space, const Sites* sites, int64_t* labels, double* distances,
                 Control* control) noexcept nogil
