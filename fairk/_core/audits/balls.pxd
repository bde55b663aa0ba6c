from libc.stdint cimport int64_t

from fairk._core.counting.counter cimport Counter
from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites
from fairk._core.geometry.metrics cimport Space
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.selection cimport Keyed
from fairk._core.runtime.weight cimport Weight

cdef struct Discrepancy:  # a ball, and the centres that it lacks
    int64_t lacking  # its due, less those inside
    int64_t candidate  # -1 for no ball, which lacks 0
    double radius
    int64_t inside

cdef struct Balls:  # one thread's search for the ball that lacks most
    Counter* counter  # in which every point reaches everywhere
    const Space* space  # the instance's, even where the counter reads a table of its distances
    Sites centers
    Weight quota
    Discrepancy best  # the incumbent
    # Scratch
    double* site
    Keyed* distances  # one for each centre
    Weight* weights  # and one more

cdef void allocate_balls(Balls* balls, const Index* index, const Sites* centers, Counter* counter,
                         Arena* arena) noexcept nogil
cdef void offer(Discrepancy* best, Discrepancy ball) noexcept nogil
cdef int64_t sort_centers(Balls* balls, int64_t position, double low, double high, Keyed* distances,
                          int64_t* inside) noexcept nogil
cdef void count_exactly(Balls* balls, int64_t position, double low, double high) noexcept nogil
