"""Sorting and weighted selection of (value, weight) pairs. Equal values cost nothing extra."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t


cdef inline double pick_pivot(const Pair* pairs, int64_t count, uint64_t* state) noexcept nogil:
    """The median of three values at pseudo-random places, so that no order of the input is slow."""
    cdef double[3] drawn
    cdef int j
    for j in range(3):
        state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
        drawn[j] = pairs[(state[0] >> 20) % <uint64_t>count].value
    return max(min(drawn[0], drawn[1]), min(max(drawn[0], drawn[1]), drawn[2]))


cdef inline int64_t move_forward(Pair* pairs, int64_t count, double pivot, bint equal,
                                 int64_t* weight) noexcept nogil:
    """Move the pairs under the pivot (or, with `equal`, not over it) to the front, without branches."""
    cdef int64_t i, moved = 0, total = 0, chosen
    cdef Pair pair
    for i in range(count):
        pair = pairs[i]
        chosen = pair.value <= pivot if equal else pair.value < pivot
        pairs[i] = pairs[moved]
        pairs[moved] = pair
        moved += chosen
        total += pair.weight & -chosen
    weight[0] = total
    return moved


cdef void sort_pairs(Pair* pairs, int64_t count) noexcept nogil:
    cdef uint64_t state = count
    cdef int64_t i, j, under, through, unused
    cdef double pivot
    cdef Pair pair
    while count > 12:
        pivot = pick_pivot(pairs, count, &state)
        under = move_forward(pairs, count, pivot, False, &unused)
        through = under
        if under < count // 8:  # a sign of ties
            through += move_forward(pairs + under, count - under, pivot, True, &unused)
        if under < count - through:
            sort_pairs(pairs, under)
            pairs, count = pairs + through, count - through
        else:
            sort_pairs(pairs + through, count - through)
            count = under
    for i in range(1, count):
        pair, j = pairs[i], i
        while j > 0 and pairs[j - 1].value > pair.value:
            pairs[j] = pairs[j - 1]
            j -= 1
        pairs[j] = pair


cdef double weighted_least(Pair* pairs, int64_t count, int64_t quota) noexcept nogil:
    """The least value at or under which the weight reaches a positive quota; inf if it never does."""
    cdef uint64_t state = count
    cdef int64_t under, equal, weight
    cdef double pivot
    while count:
        pivot = pick_pivot(pairs, count, &state)
        under = move_forward(pairs, count, pivot, False, &weight)
        if weight >= quota:
            count = under
            continue
        quota -= weight
        equal = move_forward(pairs + under, count - under, pivot, True, &weight)
        if weight >= quota:
            return pivot
        quota -= weight
        pairs, count = pairs + under + equal, count - under - equal
    return INFINITY
