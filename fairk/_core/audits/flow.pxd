from libc.stdint cimport int64_t, uint64_t

from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.weight cimport Weight


cdef extern from * nogil:
    int __builtin_ctzll(unsigned long long)

cdef struct Arc:  # weight that a class of points has sent to a centre
    Weight amount
    int64_t source  # the class
    int64_t next  # the centre's next arc, or the next free one; -1 at the end

cdef struct Network:  # a set of centres is a *mask*: `words` words, with a bit for each centre
    int64_t centers
    int64_t words
    Weight capacity  # of each centre
    const uint64_t* masks  # for each class, the centres that it may send to
    Weight* spare  # for each centre, the capacity that is left
    int64_t* first_arc  # for each centre
    int64_t* next_arc  # for each centre, the first arc that this phase has not found blocked
    uint64_t* layers  # a mask for each distance from the unrouted weight in the residual graph
    uint64_t* seen  # all the layers together
    uint64_t* overfull  # the centres that the unrouted weight can reach, once no more of it can be routed
    Arc* arcs
    int64_t arc_count
    int64_t arc_room
    int64_t free_arc
    bint failed  # whether there was no memory for an arc

cdef void allocate_network(Network* network, int64_t centers, Weight capacity, Arena* arena) noexcept nogil
cdef void free_network(Network* network) noexcept nogil
cdef void empty_network(Network* network, const uint64_t* masks) noexcept nogil
cdef Weight route(Network* network, Weight* supplies, int64_t classes, Weight negligible) noexcept nogil
cdef void add_arc(Network* network, int64_t source, int64_t center, Weight amount) noexcept nogil


cdef inline int64_t words_for(int64_t centers) noexcept nogil:
    return centers // 64 + 1


cdef inline uint64_t bit_of(int64_t center) noexcept nogil:
    """A centre's bit, within word center >> 6 of a mask."""
    return <uint64_t>1 << (center & 63)
