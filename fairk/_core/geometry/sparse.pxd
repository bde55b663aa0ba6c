# A sparse matrix of distances, in which an absent entry is inf. It is held both by row and by column, so that the
# work on a point or on a candidate follows its stored entries.
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

cdef struct Compressed:  # the rows of a matrix, or its columns. Line i has the entries from starts[i] to starts[i + 1]
    const int64_t* starts
    const int32_t* indices  # for each entry, its place across the line; ascending within one
    const void* values
    bint single  # float32 rather than float64

cdef struct Sparse:
    Compressed by_row
    Compressed by_column


cdef inline double value_at(const Compressed* lines, int64_t entry) noexcept nogil:
    """A stored distance. The sum turns -0.0 into 0.0."""
    return ((<const float*>lines.values)[entry] if lines.single else (<const double*>lines.values)[entry]) + 0.0


cdef inline int64_t length_of_line(const Compressed* lines, int64_t line) noexcept nogil:
    return lines.starts[line + 1] - lines.starts[line]


cdef inline int64_t first_from(const Compressed* lines, int64_t line, int64_t index) noexcept nogil:
    """A line's first entry at this index or after it; the line's end if there is none."""
    cdef int64_t half, first = lines.starts[line], count = length_of_line(lines, line)
    while count > 1:
        half = count // 2
        first += half & -(lines.indices[first + half - 1] < index)
        count -= half
    return first + (count > 0 and lines.indices[first] < index)


cdef inline double look_up(const Compressed* lines, int64_t line, int64_t index) noexcept nogil:
    cdef int64_t entry = first_from(lines, line, index)
    if entry < lines.starts[line + 1] and lines.indices[entry] == index:
        return value_at(lines, entry)
    return INFINITY
