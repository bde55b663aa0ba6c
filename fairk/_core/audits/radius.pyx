"""One candidate's smallest violation of JR: bounded from below with float32 keys, then found exactly."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from fairk._core.runtime.control cimport instruction_set
from fairk._core.counting.counter cimport THROUGHOUT, compute_keys, count_within, list_within, shortfall, thin
from fairk._core.counting.index cimport COARSE_SHIFT, Index, length_above, length_below
from fairk._core.counting.float_filter cimport RUNGS, key_above, key_plain, screen_tiles
from fairk._core.runtime.selection cimport Pair, sort_pairs, weighted_least
from fairk._core.geometry.distances cimport MATRIX
from fairk._core.geometry.tree cimport LEAF

cdef enum:
    STEPS = RUNGS - 1  # the last rung is always the whole window
    MOST_PASSES = 24


cdef int clear_windows(Counter* counter, int64_t row, const double* edges, double high,
                       int32_t* totals) noexcept nogil:
    """In one pass over a row of keys: how many of the windows [edges[j], edges[j + 1]] in a row are free of
    violations, or RUNGS if everything up to `high` is."""
    cdef const Index* index = counter.crowd.index
    cdef float[RUNGS] caps, floors
    cdef int j
    for j in range(RUNGS):
        caps[j] = key_above(&index.panel, length_above(&index.space, edges[j + 1] if j < STEPS else high),
                            counter.norms[row])
        floors[j] = key_plain(&index.panel, length_below(&index.space, edges[j])) if j < STEPS else floors[0]
    screen_tiles(instruction_set()).tally(&counter.frontier, counter.keys + row * counter.stride, caps, floors,
                                          totals)
    counter.effort += 50 + counter.frontier.count
    cdef int64_t needed = shortfall(counter)
    if totals[STEPS] < needed:
        return RUNGS
    for j in range(STEPS):
        if totals[j] >= needed:
            return j
    return RUNGS if edges[STEPS] >= high else STEPS


cdef void climb(Counter* counter, int64_t row, Bracket* bracket, double high, double front) noexcept nogil:
    """Raise `bracket.low` towards `high`, widening the windows while they are clear and narrowing them when not.

    `front` is a guess at the smallest violation of any candidate. Only the effort depends on it: a candidate
    well past it is left with a rough bound. On return the bound is past `front`, or `high`, or it is ripe.
    """
    cdef const Index* index = counter.crowd.index
    cdef double few = 4.0 * (index.node_weights[0] >> COARSE_SHIFT) / index.points.rows.count  # points' weight
    cdef double[RUNGS] edges
    cdef int32_t[RUNGS] totals
    cdef int j, attempt, cleared, stuck = 0, free = 0
    cdef double step = bracket.step, width
    bracket.ripe = False
    for attempt in range(MOST_PASSES):
        edges[0] = bracket.low
        step = min(max(step, bracket.low * 1e-9, 1e-300), (high - bracket.low) / STEPS * (1 + 1e-9))
        for j in range(1, RUNGS):
            edges[j] = min(edges[j - 1] + step, high)
            if j == 1 and attempt == 0 and front < high:
                edges[1] = max(edges[1], front)
            elif j == 1 and stuck >= 2:  # a tie at the bound itself, perhaps
                edges[1] = edges[0]
        cleared = clear_windows(counter, row, edges, high, totals)
        if cleared == RUNGS:
            bracket.low, bracket.step = high, step
            return
        bracket.low = edges[cleared]
        if cleared == STEPS:
            free, stuck = free + 1, 0
            step *= 2 if free == 1 else 4 * free
            continue
        width = edges[cleared + 1] - edges[cleared]
        if bracket.low > front + width:
            bracket.step = width
            return
        if width <= bracket.low * 1e-5 or (cleared and totals[cleared] - totals[cleared - 1] <= few
                                           and width <= 0.01 * bracket.low):
            bracket.step = max(width, step) + 1e-4 * bracket.low  # keys blur the window's end
            bracket.ripe = bracket.low <= front
            return
        free, stuck = 0, stuck + 1 if edges[cleared] == edges[0] else 0
        step = width / STEPS / max(1, stuck - 1)
    bracket.ripe = bracket.low <= front
    bracket.step = high - bracket.low if bracket.ripe else step


cdef double forecast(Counter* counter, int64_t row, double low, double high, double wanted) noexcept nogil:
    """A guess at the radius within which `sample` holds the wanted weight, from a row of keys over it."""
    cdef const Index* index = counter.crowd.index
    cdef float[RUNGS] caps, floors
    cdef int32_t[RUNGS] totals
    cdef double step, below = 0, above = 0
    cdef int j, _attempt
    for _attempt in range(4):
        step = (high - low) / RUNGS
        for j in range(RUNGS):
            caps[j] = key_plain(&index.panel, length_below(&index.space, low + (j + 1) * step))
            floors[j] = 0
        screen_tiles(instruction_set()).tally(&counter.sample, counter.keys + row * counter.stride, caps, floors,
                                              totals)
        if totals[RUNGS - 1] < wanted:
            return high
        j = 0
        while totals[j] < wanted:
            below, j = totals[j], j + 1
        low, high, above = low + j * step, low + (j + 1) * step, totals[j]
        if above - below < 2 * wanted:
            break
    return low + (high - low) * (wanted - below) / (above - below)


cdef void leap(Counter* counter, const int64_t* positions, int64_t count, double high, double front,
               double* cleared) noexcept nogil:
    """Try to clear each candidate past `front` with one count, which is far cheaper than storing its keys.
    Sets the radius up to which each is proved clear, or -1."""
    cdef const Index* index = counter.crowd.index
    cdef int64_t j, needed = shortfall(counter), width = index.points.rows.width
    cdef double points = <double>needed * index.points.rows.count / (index.node_weights[0] >> COARSE_SHIFT)
    cdef int64_t stride = <int64_t>min(points / 100, 24)
    cdef int32_t[LEAF] totals
    cdef double guess
    cdef bint guessing = width > 3  # in fewer dimensions, boxes have narrowed the window already
    for j in range(count):
        cleared[j] = -1
    if not count or stride < 4 or index.space.metric == MATRIX:
        return
    if guessing:
        thin(counter, stride)
    for j in range(count):
        cleared[j] = min(front, high)
        if guessing:
            if j % counter.batch == 0:
                compute_keys(counter, &counter.sample, positions + j, min(count - j, counter.batch))
            guess = forecast(counter, j % counter.batch, counter.low, high, 0.8 * needed / stride)
            cleared[j] = max(cleared[j], guess)
    count_within(counter, positions, count, cleared, totals)
    for j in range(count):
        if totals[j] >= needed:
            cleared[j] = -1


cdef double first_large(Pair* arrivals, int64_t arrived, Pair* captures, int64_t captured, int64_t wanted,
                        double low) noexcept nogil:
    """The least radius from `low` at which the weight arrived, less the weight captured, reaches `wanted`.

    No radius will do before enough has arrived to make up for all that is captured by an earlier guess. That
    often settles it in a few selections; if not, sort.
    """
    cdef int64_t i, j = 0, lost = 0, before
    cdef double radius = low
    cdef int _attempt
    for _attempt in range(6):
        if wanted + lost > 0:
            radius = weighted_least(arrivals, arrived, wanted + lost)
        before, lost = lost, 0
        for i in range(captured):
            lost += captures[i].weight * (captures[i].value <= radius)
        if lost == before or radius == INFINITY:
            return radius
    sort_pairs(arrivals, arrived)
    sort_pairs(captures, captured)
    for i in range(arrived):
        wanted -= arrivals[i].weight
        while j < captured and captures[j].value <= arrivals[i].value:
            wanted, j = wanted + captures[j].weight, j + 1
        if wanted <= 0:
            return arrivals[i].value
    return INFINITY


cdef double sweep(Counter* counter, int64_t position, double low, double high) noexcept nogil:
    """The exact radius of the candidate's smallest violation in [low, high], or inf."""
    cdef const int64_t* weights = counter.crowd.index.weights
    cdef const double* reach = counter.crowd.reach
    cdef int64_t listed = list_within(counter, position, low, high, THROUGHOUT)
    cdef int64_t i, point, arrived = 0, captured = 0, wanted = counter.crowd.quota - counter.sure
    cdef Pair* arrivals = counter.pairs
    cdef Pair* captures = counter.pairs + listed
    for i in range(listed):
        point = arrivals[i].weight
        captures[captured] = Pair(reach[point], weights[point])
        captured += reach[point] <= high
        if arrivals[i].value <= low:
            wanted -= weights[point]
        else:
            arrivals[arrived] = Pair(arrivals[i].value, weights[point])
            arrived += 1
    return first_large(arrivals, arrived, captures, captured, wanted, low)
