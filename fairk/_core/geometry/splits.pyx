"""The k-d split: divide rows in two along a feature on which they are spread out.

Its two users need things that exclude each other. A tree must keep copies of a row together, however many they are,
so it splits by value. Strips must all be full, so they split at a given rank, through a run of copies if need be.
"""

from libc.math cimport INFINITY, fabs, nextafter
from libc.string cimport memcpy

from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.settings cimport PLANE_SAMPLE, RANGE_SAMPLE, SMALL_PLANE_SAMPLE, SMALL_NODE

cdef struct Plane:  # rows whose feature is under the value go left
    int64_t feature  # `width` stands for `skew_position`, and -1 for none
    double value


cdef inline double coordinate(const Rows* rows, int64_t row, int64_t feature) noexcept nogil:
    return entry(rows, row, feature) if feature < rows.width else skew_position(rows, row)


cdef Plane first_difference(const Rows* rows, const int64_t* chosen, int64_t count) noexcept nogil:
    """A plane between the first row and the first that differs from it, if any does."""
    cdef int64_t j, f
    for j in range(count):
        for f in range(rows.width):
            if entry(rows, chosen[j], f) != entry(rows, chosen[0], f):
                return Plane(feature=f, value=max(entry(rows, chosen[j], f), entry(rows, chosen[0], f)))
    return Plane(feature=-1, value=0)


cdef Plane choose_plane(const Rows* rows, const int64_t* chosen, int64_t count, bint skew) noexcept nogil:
    """A plane with rows on both sides: a sample's median, on the feature where its rows differ most on average."""
    cdef Keyed[PLANE_SAMPLE] sample
    cdef int64_t j, f, feature = -1, size = min(count, PLANE_SAMPLE if count > SMALL_NODE else SMALL_PLANE_SAMPLE)
    cdef int64_t first = 0, stop = rows.width, balance = 0
    cdef double spread, widest = 0, median
    if skew:
        first, stop = rows.width, rows.width + 1
    for j in range(size):
        sample[j].index = chosen[(2 * j + 1) * count // (2 * size)]
    for f in range(first, stop):
        spread = 0
        for j in range(size):
            spread += fabs(coordinate(rows, sample[j].index, f)
                           - coordinate(rows, sample[(j + size // 2) % size].index, f))
        if spread > widest:
            feature, widest = f, spread
    if feature < 0:
        return first_difference(rows, chosen, count)
    for j in range(size):
        sample[j].value = coordinate(rows, sample[j].index, feature)
    sort_keyed(sample, size)
    median = sample[size // 2].value
    for j in range(size):  # the median's copies go to the side that has fewer rows
        balance += (sample[j].value < median) - (sample[j].value > median)
    return Plane(feature=feature, value=median if balance >= 0 else nextafter(median, INFINITY))


cdef int64_t split_by_value(const Rows* rows, int64_t* chosen, int64_t count, bint skew, int64_t* spare) noexcept nogil:
    """Move about half of the chosen rows to the start and return how many, or 0 if all the rows are equal.

    With `skew` it divides them by `skew_position`, not by a feature. `spare` is scratch for `count` indices. Each
    side keeps its order, so that memory is read in ascending order at every depth of a tree.
    """
    cdef Plane plane = choose_plane(rows, chosen, count, skew)
    cdef Rows source = rows[0]  # a copy, which the compiler can keep in registers
    cdef int64_t i, under = 0
    if plane.feature < 0:
        return 0
    for i in range(count):  # a pass of its own, so that no row's fetch waits to learn where the last one goes
        spare[i] = coordinate(&source, chosen[i], plane.feature) < plane.value
    for i in range(count):
        chosen[under], spare[i - under], under = chosen[i], chosen[i], under + spare[i]
    memcpy(chosen + under, spare, (count - under) * sizeof(int64_t))
    return under


cdef int64_t widest_feature(const Rows* rows, const int64_t* chosen, const int64_t* order,
                            int64_t count) noexcept nogil:
    """The feature with the largest range in a sample of the rows."""
    cdef int64_t feature, i, widest = 0, step = 1 + count // RANGE_SAMPLE
    cdef double value, low, high, span = -1
    for feature in range(rows.width):
        low, high = INFINITY, -INFINITY
        for i in range(count // step):
            value = entry(rows, chosen[order[i * step]], feature)
            low, high = min(low, value), max(high, value)
        if high - low > span:
            widest, span = feature, high - low
    return widest


cdef void split_at_rank(const Rows* rows, const int64_t* chosen, int64_t* order, int64_t count, int64_t rank,
                        double* keys) noexcept nogil:
    """Rearrange `order`, which holds positions in `chosen`, so that the `rank` rows that are lowest on the widest
    feature come first. `keys` is scratch for `count` values. This is Hoare's selection, which ties do not slow."""
    cdef int64_t i, j, low = 0, high = count - 1, feature = widest_feature(rows, chosen, order, count)
    cdef size_t state = count
    cdef double pivot
    for i in range(count):
        keys[i] = entry(rows, chosen[order[i]], feature)
    while low < high:
        state = state * 6364136223846793005ULL + 1
        pivot, i, j = keys[low + (state >> 24) % <size_t>(high - low + 1)], low, high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j], order[i], order[j] = keys[j], keys[i], order[j], order[i]
                i, j = i + 1, j - 1
        if j < rank:
            low = i
        if rank < i:
            high = j
