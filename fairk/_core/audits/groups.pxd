from libc.stdint cimport int64_t, uint8_t

from fairk._core.audits.unrouted cimport FlowBounds, Group
from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites

cdef struct GroupList:
    Group* items  # from malloc
    int64_t count

cdef void find_occupied(const Index* index, const Sites* centers, uint8_t* occupied) noexcept nogil
cdef int all_groups(FlowBounds* bounds, const uint8_t* occupied, GroupList* groups) noexcept nogil
cdef int copy_groups(GroupList groups, GroupList* copy) noexcept nogil
cdef bint is_single(GroupList groups) noexcept nogil
cdef void drop_cleared(GroupList* groups, int64_t needed) noexcept nogil
cdef int split_wide(FlowBounds* bounds, const uint8_t* occupied, GroupList* groups, double widest,
                    bint* is_split) noexcept nogil
