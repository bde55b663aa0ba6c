# Reading the rows of a 2-d float32 or float64 array in place, as they are or as unit vectors. See simd/arrays.h.
from libc.math cimport INFINITY
from libc.stdint cimport int64_t


cdef extern from * nogil:
    void __builtin_prefetch(const void*)

cdef extern from "arrays.h" nogil:
    ctypedef struct Direction:
        int64_t row
        double scale
        double length
    ctypedef struct Rows:
        const char* data
        int64_t count
        int64_t width
        int64_t row_stride
        int64_t column_stride
        bint single
        const Direction* directions
    const char* row_start(const Rows* rows, int64_t row)

cdef struct Box:  # the corners of a box whose sides are parallel to the axes
    const double* lower
    const double* upper


cdef inline Rows dense_rows(const double* values, int64_t count, int64_t width) noexcept nogil:
    """A view of float64 rows that lie end to end."""
    return Rows(data=<const char*>values, count=count, width=width, row_stride=width * sizeof(double),
                column_stride=sizeof(double), single=False, directions=NULL)


cdef inline double entry(const Rows* rows, int64_t row, int64_t column) noexcept nogil:
    cdef const char* address = row_start(rows, row) + column * rows.column_stride
    cdef double value = (<const float*>address)[0] if rows.single else (<const double*>address)[0]
    return value if rows.directions == NULL else value * rows.directions[row].scale / rows.directions[row].length


cdef inline bint has_dense_rows(const Rows* rows) noexcept nogil:
    """Whether the entries of a row are next to each other in memory."""
    return rows.column_stride == (4 if rows.single else 8)


cdef inline bint same_rows(const Rows* a, const Rows* b) noexcept nogil:
    """Whether two views are of the very same memory, as they are when the candidates are the points."""
    return (a.data == b.data and a.count == b.count and a.width == b.width and a.row_stride == b.row_stride
            and a.column_stride == b.column_stride and a.directions == b.directions)


cdef inline Rows features_of(const Rows* rows, int64_t start, int64_t most) noexcept nogil:
    """A view of up to `most` columns, from `start` on."""
    cdef Rows view = rows[0]
    view.data, view.width = rows.data + start * rows.column_stride, min(most, rows.width - start)
    return view


cdef inline Rows rows_from(const Rows* rows, int64_t start, int64_t most) noexcept nogil:
    """A view of up to `most` rows, from `start` on."""
    cdef Rows view = rows[0]
    view.count = min(most, rows.count - start)
    if rows.directions == NULL:
        view.data += start * rows.row_stride
    else:
        view.directions += start
    return view


cdef inline void prefetch_row(const Rows* rows, int64_t row) noexcept nogil:
    __builtin_prefetch(row_start(rows, row))


cdef inline void load_row(const Rows* rows, int64_t row, double* out) noexcept nogil:
    """Copy a row to `out`, as float64."""
    cdef Rows source = rows[0]
    cdef Direction direction
    cdef int64_t feature
    if rows.directions != NULL:  # a copy, which no write to `out` can change, so that the loop is vectorised
        direction = rows.directions[row]
        source.directions, row = &direction, 0
    for feature in range(source.width):
        out[feature] = entry(&source, row, feature)


cdef inline Box enclose(const Rows* rows, const int64_t* chosen, int64_t count, double* corners) noexcept nogil:
    """The least box round the chosen rows. Its corners are written to `corners`, which has room for two rows."""
    cdef Rows source = rows[0]  # a copy, which the compiler can keep in registers
    cdef double* lower = corners
    cdef double* upper = corners + source.width
    cdef int64_t i, f
    cdef double value
    for f in range(source.width):
        lower[f], upper[f] = INFINITY, -INFINITY
    for i in range(count):
        for f in range(source.width):
            value = entry(&source, chosen[i], f)
            lower[f], upper[f] = min(value, lower[f]), max(value, upper[f])
    return Box(lower, upper)
