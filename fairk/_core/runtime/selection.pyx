"""Quicksort and weighted quickselect, in place. Neither is slowed by equal values or by the order of the input."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

ctypedef fused Item:
    Weighted
    Keyed

cdef enum:
    INSERTION_SORT = 12  # items, up to which it beats partitioning


cdef inline double pick_pivot(const Item* items, int64_t count, uint64_t* state) noexcept nogil:
    """The median of three values at pseudo-random places. `state` is that of a linear congruential generator."""
    cdef double[3] drawn
    cdef int j
    for j in range(3):
        state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
        drawn[j] = items[(state[0] >> 20) % <uint64_t>count].value
    return max(min(drawn[0], drawn[1]), min(max(drawn[0], drawn[1]), drawn[2]))


cdef inline int64_t partition(Item* items, int64_t count, double pivot, bint equal, Weight* weight) noexcept nogil:
    """Move the items under the pivot (with `equal`, those at it too) to the start, without branches.
    Returns how many they are, and sets `weight` to their total weight."""
    cdef int64_t i, moved = 0, chosen
    cdef Weight total = 0
    cdef Item item
    for i in range(count):
        item = items[i]
        chosen = item.value <= pivot if equal else item.value < pivot
        items[i] = items[moved]
        items[moved] = item
        moved += chosen
        if Item is Weighted:
            total += item.weight & -chosen
    weight[0] = total
    return moved


cdef void quicksort(Item* items, int64_t count) noexcept nogil:
    cdef uint64_t state = count
    cdef int64_t i, j, under, through
    cdef Weight unused
    cdef double pivot
    cdef Item item
    while count > INSERTION_SORT:
        pivot = pick_pivot(items, count, &state)
        under = partition(items, count, pivot, False, &unused)
        through = under
        if under < count // 8:  # a sign of ties, so set the pivot's equals aside
            through += partition(items + under, count - under, pivot, True, &unused)
        if under < count - through:
            quicksort(items, under)
            items, count = items + through, count - through
        else:
            quicksort(items + through, count - through)
            count = under
    for i in range(1, count):
        item, j = items[i], i
        while j > 0 and items[j - 1].value > item.value:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item


cdef void sort_keyed(Keyed* items, int64_t count) noexcept nogil:
    """Sort by ascending value. The order of ties is arbitrary, but the same every time."""
    quicksort(items, count)


cdef void sort_weighted(Weighted* items, int64_t count) noexcept nogil:
    """As `sort_keyed`."""
    quicksort(items, count)


cdef double weighted_least(Weighted* items, int64_t count, Weight quota) noexcept nogil:
    """The least value such that the items at or under it weigh at least `quota`, which is positive; inf if all of
    them weigh less. It reorders the items."""
    cdef uint64_t state = count
    cdef int64_t under, equal
    cdef Weight weight
    cdef double pivot
    while count:
        pivot = pick_pivot(items, count, &state)
        under = partition(items, count, pivot, False, &weight)
        if weight >= quota:
            count = under
            continue
        quota -= weight
        equal = partition(items + under, count - under, pivot, True, &weight)
        if weight >= quota:
            return pivot
        quota -= weight
        items, count = items + under + equal, count - under - equal
    return INFINITY
