"""Simulated annealing for maximal covering: k columns of a sparse matrix that leave the least weight unreached.

A step takes a site, half the time one that an unreached point could use, and finds the slot in which it would do most
good. The swap is made unless it adds more than a random allowance, which shrinks as the temperature falls. Each point
keeps only a count of the centres that it reaches, so a step costs one column.

Weights must be whole numbers that add up to less than 2^53, so that their sums are exact.
"""

from libc.math cimport INFINITY, ldexp, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fairk._core.geometry.distances cimport compressed_of
from fairk._core.geometry.sparse cimport Compressed, length_of_line
from fairk._core.runtime.control cimport OK, Control, Run, check
from fairk._core.runtime.random cimport Random, next_below, next_word

import numpy as np

cdef enum:
    BATCH = 64  # steps at one temperature
    WARM_UP = 10  # steps of cooling, for each that comes before at the highest temperature

cdef struct Point:
    double weight
    int32_t covers  # how many centres it reaches
    int32_t owners  # the exclusive or of their slots, which for one centre is its slot

cdef struct State:
    Compressed rows
    Compressed columns
    int64_t sites
    int64_t n
    int64_t k
    int64_t pinned  # the first slots, which hold the fixed centres
    int64_t* chosen  # the site in each slot
    uint8_t* taken  # for each site
    Point* points
    int64_t* unreached  # the rows that reach no centre
    int64_t* places  # of each such row in that list
    int64_t unreached_count
    double stranded  # their weight
    double* losses  # for each slot, the weight that only its centre reaches
    double* changes  # scratch for each slot
    Random random


cdef inline void strand(State* state, int64_t row) noexcept nogil:
    state.unreached[state.unreached_count], state.places[row] = row, state.unreached_count
    state.unreached_count += 1
    state.stranded += state.points[row].weight


cdef inline void reach(State* state, int64_t row) noexcept nogil:
    state.unreached_count -= 1
    cdef int64_t last = state.unreached[state.unreached_count]
    state.unreached[state.places[row]], state.places[last] = last, state.places[row]
    state.stranded -= state.points[row].weight


cdef void count_site(State* state, int64_t site, int32_t slot, int sign) noexcept nogil:
    """Open a site in a slot, or with sign -1 close it."""
    cdef int64_t stored, row
    cdef Point* point
    state.taken[site] = sign > 0
    for stored in range(state.columns.starts[site], state.columns.starts[site + 1]):
        row = state.columns.indices[stored]
        point = &state.points[row]
        if point.covers == 0:
            reach(state, row)
        elif point.covers == 1:
            state.losses[point.owners] -= point.weight
        point.covers, point.owners = point.covers + sign, point.owners ^ slot
        if point.covers == 0:
            strand(state, row)
        elif point.covers == 1:
            state.losses[point.owners] += point.weight


cdef void start(State* state) noexcept nogil:
    """Open the `chosen` sites, in a state that is all zeros."""
    cdef int64_t row, slot
    for row in range(state.n):
        strand(state, row)
    for slot in range(state.k):
        count_site(state, state.chosen[slot], <int32_t>slot, 1)


cdef int64_t next_site(State* state) noexcept nogil:
    """A site that an unreached point could use, or any site: moving the other centres makes room for it."""
    if not state.unreached_count or next_word(&state.random) & 1:
        return next_below(&state.random, state.sites)
    cdef int64_t row = state.unreached[next_below(&state.random, state.unreached_count)]
    cdef int64_t stored = state.rows.starts[row] + next_below(&state.random, length_of_line(&state.rows, row))
    return state.rows.indices[stored]


cdef inline int64_t least_slot(const State* state, const double* changes) noexcept nogil:
    cdef int64_t slot, best = state.pinned
    cdef double least = INFINITY
    for slot in range(state.pinned, state.k):
        if changes[slot] < least:
            best, least = slot, changes[slot]
    return best


cdef int64_t slot_for(State* state, int64_t site, double allowance) noexcept nogil:
    """The best slot for a site, if that swap adds less than the allowance; else -1."""
    cdef double gain = allowance
    cdef int64_t stored, slot
    cdef const Point* point
    memcpy(state.changes, state.losses, state.k * sizeof(double))
    for stored in range(state.columns.starts[site], state.columns.starts[site + 1]):
        point = &state.points[state.columns.indices[stored]]
        if point.covers == 0:
            gain += point.weight
        elif point.covers == 1:
            state.changes[point.owners] -= point.weight
    slot = least_slot(state, state.changes)
    return slot if state.changes[slot] < gain else -1


cdef void step(State* state, double temperature) noexcept nogil:
    cdef int64_t slot, site = next_site(state)
    if state.taken[site]:
        return
    slot = slot_for(state, site, -temperature * log(ldexp((next_word(&state.random) >> 11) + 1, -53)))
    if slot >= 0:
        count_site(state, state.chosen[slot], <int32_t>slot, -1)
        state.chosen[slot] = site
        count_site(state, site, <int32_t>slot, 1)


cdef int cool(State* state, double hottest, double coldest, int64_t batches, int64_t* best, double* least,
              Control* control) noexcept nogil:
    """Take batches of steps at falling temperatures, unless nobody is left to reach. Centres that
    strand less than `least` replace it, and `best`."""
    cdef int64_t batch, _step
    cdef double temperature
    cdef int status = OK
    for batch in range(batches):
        temperature = hottest * (coldest / hottest) ** (<double>batch / batches)
        for _step in range(BATCH):
            step(state, temperature)
            if state.stranded < least[0]:
                least[0] = state.stranded
                memcpy(best, state.chosen, state.k * sizeof(int64_t))
        status = check(control)
        if status or least[0] == 0:
            break
    return status


cdef class Annealing:
    """Centres among the columns of a `SparseMatrix` that has no empty row.

    They start as the distinct columns `centers`, of which the first `pinned` (not all) stay. `losses` is the weight
    that each of them alone reaches.
    """

    cdef State state
    cdef Run run
    cdef readonly object losses
    cdef object owners

    def __cinit__(self, matrix, weights, centers, int64_t pinned, const uint64_t[::1] seed, Run run):
        cdef State* state = &self.state
        cdef int64_t n = len(weights), k = len(centers)
        cdef double[:, ::1] points = np.column_stack([weights, np.zeros(n)]), by_slot = np.zeros((2, k))
        cdef int64_t[:, ::1] by_row = np.empty((2, n), np.int64)
        cdef int64_t[::1] chosen = np.array(centers, np.int64)
        cdef uint8_t[::1] taken = np.zeros(matrix.shape[1], np.uint8)
        self.run, self.losses = run, by_slot.base[0]
        self.owners = matrix, points, by_row, chosen, taken
        state.rows, state.columns = compressed_of(matrix.by_row), compressed_of(matrix.by_column)
        state.sites = matrix.shape[1]
        state.n, state.k, state.pinned, state.chosen, state.taken = n, k, pinned, &chosen[0], &taken[0]
        state.points, state.unreached, state.places = <Point*>&points[0, 0], &by_row[0, 0], &by_row[1, 0]
        state.losses, state.changes = &by_slot[0, 0], &by_slot[1, 0]
        memcpy(state.random.state, &seed[0], sizeof(Random))
        with nogil:
            start(state)

    def cool(self, double hottest, double coldest, int64_t steps):
        """Anneal. Returns the best centres met, and the weight that they strand.

        The first steps only warm up, so that the best are not the start again.
        """
        cdef int64_t[::1] best = np.empty(self.state.k, np.int64)
        cdef int64_t batches = steps // BATCH + 1
        cdef double least = INFINITY
        with nogil:
            status = cool(&self.state, hottest, hottest, batches // WARM_UP, &best[0], &least, &self.run.control)
            if least > 0:
                least = INFINITY
                status = status or cool(&self.state, hottest, coldest, batches, &best[0], &least, &self.run.control)
        self.run.finish(status)
        return best.base, least
