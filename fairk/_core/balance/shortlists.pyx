"""The few entries of a table of costs that are worth a solver's attention, under prices on the clusters."""

from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc

from fairk._core.balance.passes cimport look_for_interrupt, prices_paid
from fairk._core.balance.settings cimport LONGEST_LISTED, POINTS_PER_TILE
from fairk._core.runtime.heap cimport Entry, Heap, pop, push

import numpy as np


cdef class Shortlists:
    """For each point, the `width` centres where it pays least, among those that `offer` is shown.

    It pays its distance in `unit`, squared if asked, plus the centre's price. No list has a distance over `radius`,
    or a centre where the point pays over its entry in `ceilings`: the lower those are, the less is sorted.
    `ends` and `lengths` hold the centres and their distances, cheapest first; unused places have an infinite one.
    """

    cdef readonly object ends, lengths
    cdef double[:, ::1] paid
    cdef double[::1] dearest  # what a centre must cost less than, to join each list
    cdef double scale, radius
    cdef bint squared

    def __cinit__(self, ceilings, int64_t width, double unit, bint squared, double radius):
        n = len(ceilings)
        self.ends, self.lengths = np.zeros((n, width), np.int32), np.full((n, width), np.inf)
        self.paid, self.dearest = np.full((n, width), np.inf), np.array(ceilings)
        self.scale, self.squared, self.radius = 1 / max(unit, DBL_MIN), squared, min(radius, DBL_MAX)

    def offer(self, const double[:, ::1] distances, const int64_t[::1] centers, const double[::1] prices):
        """Consider some centres, given their (centres, n) distances and the prices of all k."""
        cdef int32_t[:, ::1] ends = self.ends
        cdef double[:, ::1] lengths = self.lengths
        cdef int64_t n = distances.shape[1], last = ends.shape[1] - 1, start = 0, count, row, place, point, slot
        cdef double[POINTS_PER_TILE] paid
        cdef double length, price, scale = self.scale
        cdef const double* tile
        cdef const double* dearest
        cdef bint squared = self.squared
        with nogil:
            while start < n:  # by tiles, so that the lists that are changing stay in the cache
                count, dearest = min(<int64_t>POINTS_PER_TILE, n - start), &self.dearest[start]
                for row in range(distances.shape[0]):
                    tile, price = &distances[row, start], prices[centers[row]]
                    for place in range(count):
                        length = min(tile[place] * scale, LONGEST_LISTED)
                        paid[place] = length * (length if squared else 1) + price
                    for place in range(count):
                        if paid[place] >= dearest[place] or tile[place] > self.radius:
                            continue
                        point, slot = start + place, last
                        while slot and self.paid[point, slot - 1] > paid[place]:
                            self.paid[point, slot] = self.paid[point, slot - 1]
                            ends[point, slot], lengths[point, slot] = ends[point, slot - 1], lengths[point, slot - 1]
                            slot -= 1
                        self.paid[point, slot] = paid[place]
                        ends[point, slot], lengths[point, slot] = centers[row], tile[place]
                        self.dearest[point] = min(self.dearest[point], self.paid[point, last])
                start += count


def drop_repeats(int32_t[:, ::1] ends, double[:, ::1] lengths, int64_t k):
    """Leave each of k centres once in a point's list, in place and with unused places last. Returns the most used."""
    cdef int64_t[::1] listed_by = np.full(k, -1, np.int64)
    cdef int64_t point, slot, used, most = 1
    with nogil:
        for point in range(ends.shape[0]):
            used = 0
            for slot in range(ends.shape[1]):
                if lengths[point, slot] < INFINITY and listed_by[ends[point, slot]] != point:
                    listed_by[ends[point, slot]] = point
                    ends[point, used], lengths[point, used] = ends[point, slot], lengths[point, slot]
                    used += 1
            most = max(most, used)
            for slot in range(used, ends.shape[1]):
                ends[point, slot], lengths[point, slot] = ends[point, 0], INFINITY
    return most


cdef inline void keep_if_cheap(Heap* kept, int64_t room, double loss, int64_t entry) noexcept nogil:
    """Keep the `room` entries of least loss, with the dearest on top. Ties are scattered over the table."""
    cdef Entry offered = Entry(bound=-loss, rank=(entry * 2654435761LL) & 0xFFFFFFFFLL, node=entry)
    if kept.count == room:
        if offered.bound < kept.entries[0].bound or (
            offered.bound == kept.entries[0].bound and offered.rank <= kept.entries[0].rank
        ):
            return
        pop(kept)
    push(kept, offered)


def cheapest_routes(const float[:, ::1] table, const int32_t[:, ::1] ends, const int64_t[::1] types,
                    const double[:, ::1] shares, const double[::1] masses, const double[:, ::1] prices,
                    const int64_t[::1] labels, int64_t count):
    """The `count` cheapest moves into each cluster, and out of each, as places in the flattened table.

    `ends` are as for `Transport`, and `shares` as for `prices_paid`. Without `masses`, each type has that many.
    With them, a move ranks between what it costs a person and what it costs the whole point, so that neither light
    nor heavy points crowd the others out.
    """
    cdef int64_t k = prices.shape[1], width = table.shape[1], point, slot, cluster, home, found = 0
    cdef int64_t heap_count = 2 * k * (prices.shape[0] if masses is None else 1)
    cdef int64_t[::1] routes = np.empty(heap_count * count, np.int64)
    cdef double[::1] mixed = np.empty(k)
    cdef Heap* heaps = <Heap*>malloc(heap_count * sizeof(Heap))
    cdef Entry* entries = <Entry*>malloc(heap_count * count * sizeof(Entry))
    cdef Heap* own
    cdef const double* price
    cdef double here, scale, loss
    try:
        if heaps == NULL or entries == NULL:
            raise MemoryError
        with nogil:
            for cluster in range(heap_count):
                heaps[cluster] = Heap(entries=entries + cluster * count, count=0)
            for point in range(table.shape[0]):
                look_for_interrupt(point, width)
                price, home = prices_paid(point, types, shares, prices, &mixed[0]), labels[point]
                slot, scale = home if ends is None else 0, 1 if masses is None else sqrt(masses[point])
                own = heaps + (2 * k * types[point] if masses is None else 0)
                while ends is not None and slot < width - 1 and ends[point, slot] != home:
                    slot += 1
                here = table[point, slot] + price[home]
                for slot in range(width):
                    cluster = slot if ends is None else ends[point, slot]
                    loss = scale * (table[point, slot] + price[cluster] - here)
                    if cluster != home and loss < INFINITY:
                        keep_if_cheap(&own[cluster], count, loss, point * width + slot)
                        keep_if_cheap(&own[k + home], count, loss, point * width + slot)
            for cluster in range(heap_count):
                for slot in range(heaps[cluster].count):
                    routes[found] = heaps[cluster].entries[slot].node
                    found += 1
    finally:
        free(heaps)
        free(entries)
    return routes.base[:found]
