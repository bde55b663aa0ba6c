from libc.stdint cimport int32_t, int64_t

from fairk._core.counting.float_filter cimport BlockList
from fairk._core.geometry.rows cimport Rows

cdef struct Reading:  # some columns of a matrix
    Rows matrix
    const double* reach  # of each row: an entry counts only if it is under this
    double low  # a row counts only if its reach is over this
    const int64_t* columns  # at most LEAF; read fastest if they are consecutive
    int64_t count

cdef void read_keys(const Reading* reading, const BlockList* undecided, float* keys, int64_t stride) noexcept nogil
cdef void count_entries(const Reading* reading, const BlockList* undecided, const float* caps,
                        int32_t* totals) noexcept nogil
