from libc.stdint cimport int32_t, int64_t

from fairk._core.audits.balls cimport Balls
from fairk._core.counting.index cimport Index
from fairk._core.geometry.rows cimport Box
from fairk._core.runtime.arena cimport Arena

cdef struct Ring:  # radii, as lengths, at which a box of candidates may still hold the witness
    double low
    double high  # under `low` if there are none

cdef struct BoxScreen:  # one thread's
    Balls* balls
    int64_t* centers  # all of them, reordered so that those which a box leaves undecided come first
    int64_t* queue  # scratch, for nodes or rows
    int32_t* bins  # room for a histogram

cdef BoxScreen* allocate_box_screens(const Index* index, Balls* balls, int workers, Arena* arena) noexcept nogil
cdef Ring narrow_ring(const BoxScreen* screen, Box box, Ring ring, double* promise) noexcept nogil
cdef void search_by_boxes(const BoxScreen* screen, int64_t* positions, int64_t count, Ring ring) noexcept nogil
