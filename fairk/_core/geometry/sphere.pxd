from libc.stdint cimport int64_t

from fairk._core.geometry.rows cimport Rows
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control

cpdef enum Chart:  # how a row names a place on the sphere
    DIRECTIONS  # any vector but 0
    DEGREES  # latitude and longitude
    RADIANS

cdef struct Places:  # a hash table of the distinct places among some unit vectors
    int64_t width
    Rows points
    Rows candidates
    double* direction  # a vector is filed under the cell of this line that it projects to
    double margin  # the projections of one place differ by less than this
    int64_t* slots  # 1 + a point's row, or 1 + the number of points + a candidate's; 0 if empty
    int bits  # there are 2^bits slots

cdef int64_t first_invalid_row(Chart chart, const Rows* rows) noexcept nogil
cdef void embed(Chart chart, const Rows* rows, double* vectors) noexcept nogil
cdef int merge_places(Places* places, const Rows* points, const Rows* candidates, Arena* arena,
                      Control* control) noexcept nogil
cdef void align_sites(const Places* places, double* sites, int64_t count) noexcept nogil


cdef inline int64_t vector_width(Chart chart, int64_t width) noexcept nogil:
    return width if chart == DIRECTIONS else 3
