# A binary min-heap of tree nodes, ordered by bound and then by rank. The caller provides the room.
from libc.stdint cimport int64_t

cdef struct Entry:
    double bound
    int64_t rank
    int64_t node

cdef struct Heap:
    Entry* entries
    int64_t count


cdef inline bint precedes(Entry a, Entry b) noexcept nogil:
    return a.bound < b.bound or (a.bound == b.bound and a.rank < b.rank)


cdef inline void push(Heap* heap, Entry entry) noexcept nogil:
    cdef int64_t slot = heap.count
    heap.count += 1
    while slot > 0 and precedes(entry, heap.entries[(slot - 1) // 2]):
        heap.entries[slot] = heap.entries[(slot - 1) // 2]
        slot = (slot - 1) // 2
    heap.entries[slot] = entry


cdef inline Entry pop(Heap* heap) noexcept nogil:
    heap.count -= 1
    cdef Entry top = heap.entries[0], last = heap.entries[heap.count]
    cdef int64_t slot = 0, child = 1
    while child < heap.count:
        if child + 1 < heap.count and precedes(heap.entries[child + 1], heap.entries[child]):
            child += 1
        if not precedes(heap.entries[child], last):
            break
        heap.entries[slot] = heap.entries[child]
        slot, child = child, 2 * child + 1
    heap.entries[slot] = last
    return top
