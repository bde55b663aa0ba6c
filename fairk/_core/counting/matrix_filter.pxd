from libc.stdint cimport int32_t, int64_t

from fairk._core.counting.float_filter cimport Frontier
from fairk._core.geometry.distances cimport Rows

cdef struct Reading:  # some columns of a matrix
    Rows matrix
    const double* reach  # an entry counts only if it is under its row's,
    double low  # and that is over this
    const int64_t* columns  # at most LEAF; read fastest if they are consecutive
    int64_t count

cdef void read_keys(const Reading* reading, const Frontier* frontier, float* keys, int64_t stride) noexcept nogil
cdef void count_entries(const Reading* reading, const Frontier* frontier, const float* caps,
                        int32_t* totals) noexcept nogil
