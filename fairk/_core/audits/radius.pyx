"""One candidate's smallest violation of JR: bounded from below with float32 keys, then found exactly.
violations.pyx explains windows, brackets and the target."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from fairk._core.counting.counter cimport (
    THROUGHOUT, compute_keys, count_within, list_within, sample_undecided, weight_needed
)
from fairk._core.counting.float_filter cimport WINDOWS, key_above, key_plain, screen_tiles
from fairk._core.counting.index cimport COARSE_SHIFT, Index
from fairk._core.geometry.metrics cimport has_coordinates, length_above, length_below
from fairk._core.geometry.tree cimport LEAF
from fairk._core.runtime.control cimport instruction_set
from fairk._core.runtime.selection cimport Keyed, Weighted, sort_weighted, weighted_least
from fairk._core.runtime.weight cimport Weight
from fairk._core.settings cimport (
    FEW_POINTS, FLAT, GUESS_PASSES, GUESS_POINTS, GUESSED_SHARE, KEY_RESOLUTION, LEAST_GUESS_STRIDE, MOST_GUESS_STRIDE,
    MOST_PASSES, NARROW_BRACKET, NARROWEST_STEP, SELECTIONS_BEFORE_SORTING, TINY
)

cdef enum:
    STEPS = WINDOWS - 1  # consecutive windows in a pass; the one left over spans everything up to `high`


cdef inline double mean_weight(const Index* index) noexcept nogil:
    """A point's coarse weight, on average."""
    return <double>(index.node_weights[0] >> COARSE_SHIFT) / index.points.rows.count


cdef int clear_windows(Counter* counter, int64_t row, const double* edges, double high,
                       int32_t* totals) noexcept nogil:
    """Count the windows [edges[j], edges[j + 1]] in one pass over a row of the counter's keys, into `totals`.
    Returns how many of them, from the first, are clear; or WINDOWS if everything up to `high` is."""
    cdef const Index* index = counter.reaches.index
    cdef float[WINDOWS] caps, floors
    cdef int j
    for j in range(WINDOWS):
        caps[j] = key_above(&index.filter, length_above(&index.space, edges[j + 1] if j < STEPS else high),
                            counter.norms[row])
        floors[j] = key_plain(&index.filter, length_below(&index.space, edges[j])) if j < STEPS else floors[0]
    screen_tiles(instruction_set()).count_windows(&counter.undecided, counter.keys + row * counter.stride, caps, floors,
                                                  totals)
    counter.effort += 50 + counter.undecided.count
    cdef int64_t needed = weight_needed(counter)
    if totals[STEPS] < needed:
        return WINDOWS
    for j in range(STEPS):
        if totals[j] >= needed:
            return j
    return WINDOWS if edges[STEPS] >= high else STEPS


cdef inline bint is_narrow(const Counter* counter, double low, double width, double rise) noexcept nogil:
    """Whether narrowing a window that is not clear would teach no more. Its count is `rise` over the one before."""
    if width <= low * KEY_RESOLUTION:
        return True
    return rise <= FEW_POINTS * mean_weight(counter.reaches.index) and width <= NARROW_BRACKET * low


cdef bint raise_bound(Counter* counter, int64_t row, Bracket* bracket, double high, double target) noexcept nogil:
    """Raise `bracket.low` towards `high` from a row of the counter's keys, widening the windows while they are clear
    and narrowing them when not. Returns whether `high` itself is clear, which a bound that stands there does not say.

    On return the bound is past `target`, or at `high`, or the bracket is closed. Only the effort depends on the
    target: a candidate that is well past it is left with a rough bound.
    """
    cdef double[WINDOWS] edges
    cdef int32_t[WINDOWS] totals
    cdef int j, attempt, cleared, idle_passes = 0, clear_passes = 0
    cdef double step = bracket.step, width
    bracket.closed = False
    for attempt in range(MOST_PASSES):
        edges[0] = bracket.low
        step = min(max(step, bracket.low * NARROWEST_STEP, TINY), (high - bracket.low) / STEPS * (1 + NARROWEST_STEP))
        for j in range(1, WINDOWS):
            edges[j] = min(edges[j - 1] + step, high)
            if j == 1 and attempt == 0 and target < high:
                edges[1] = max(edges[1], target)
            elif j == 1 and idle_passes >= 2:  # a tie at the bound itself, perhaps
                edges[1] = edges[0]
        cleared = clear_windows(counter, row, edges, high, totals)
        if cleared == WINDOWS:
            bracket.low, bracket.step = high, step
            return True
        bracket.low = edges[cleared]
        if cleared == STEPS:
            clear_passes, idle_passes = clear_passes + 1, 0
            step *= 2 if clear_passes == 1 else 4 * clear_passes
            continue
        width = edges[cleared + 1] - edges[cleared]
        if bracket.low > target + width:
            bracket.step = width
            return False
        if is_narrow(counter, bracket.low, width, totals[cleared] - totals[cleared - 1] if cleared else INFINITY):
            bracket.step = max(width, step) + 10 * KEY_RESOLUTION * bracket.low  # keys blur the window's end
            bracket.closed = bracket.low <= target
            return False
        clear_passes, idle_passes = 0, idle_passes + 1 if edges[cleared] == edges[0] else 0
        step = width / STEPS / max(1, idle_passes - 1)
    bracket.closed = bracket.low <= target
    bracket.step = high - bracket.low if bracket.closed else step
    return False


cdef double guess_radius(Counter* counter, int64_t row, double low, double high, double wanted) noexcept nogil:
    """A guess at the radius in [low, high] within which the counter's sample holds the wanted coarse weight, from
    a row of keys over that sample."""
    cdef const Index* index = counter.reaches.index
    cdef float[WINDOWS] caps, floors
    cdef int32_t[WINDOWS] totals
    cdef double step, below = 0, above = 0
    cdef int j, _attempt
    for _attempt in range(GUESS_PASSES):
        step = (high - low) / WINDOWS
        for j in range(WINDOWS):
            caps[j] = key_plain(&index.filter, length_below(&index.space, low + (j + 1) * step))
            floors[j] = 0
        screen_tiles(instruction_set()).count_windows(&counter.sample, counter.keys + row * counter.stride, caps,
                                                      floors, totals)
        if totals[WINDOWS - 1] < wanted:
            return high
        j = 0
        while totals[j] < wanted:
            below, j = totals[j], j + 1
        low, high, above = low + j * step, low + (j + 1) * step, totals[j]
        if above - below < 2 * wanted:
            break
    return low + (high - low) * (wanted - below) / (above - below)


cdef void clear_by_count(Counter* counter, const int64_t* positions, int64_t count, double high, double target,
                         double* cleared) noexcept nogil:
    """Try to clear each candidate past `target` with one count, which is far cheaper than storing its keys.

    Sets cleared[j] to the radius up to which that candidate is proved clear, or -1. The radius tried is the target,
    or a larger one at which a sample suggests that the ball is still small.
    """
    cdef const Index* index = counter.reaches.index
    cdef int64_t j, needed = weight_needed(counter)
    cdef int64_t stride = <int64_t>min(needed / mean_weight(index) / GUESS_POINTS, MOST_GUESS_STRIDE)
    cdef int32_t[LEAF] totals
    cdef double guess
    cdef bint guessing = index.points.rows.width > FLAT  # in fewer dimensions, boxes have narrowed the window already
    for j in range(count):
        cleared[j] = -1
    if not count or stride < LEAST_GUESS_STRIDE or not has_coordinates(index.space.metric):
        return
    if guessing:
        sample_undecided(counter, stride)
    for j in range(count):
        cleared[j] = min(target, high)
        if guessing:
            if j % counter.batch == 0:
                compute_keys(counter, &counter.sample, positions + j, min(count - j, counter.batch))
            guess = guess_radius(counter, j % counter.batch, counter.low, high, GUESSED_SHARE * needed / stride)
            cleared[j] = max(cleared[j], guess)
    count_within(counter, positions, count, cleared, totals)
    for j in range(count):
        if totals[j] >= needed:
            cleared[j] = -1


cdef double first_large(Weighted* arrivals, int64_t arrived, Weighted* captures, int64_t captured, Weight wanted,
                        double low) noexcept nogil:
    """The least radius from `low` at which the weight that has arrived, less the weight that has been captured,
    reaches `wanted`; inf if there is none. Both lists hold (radius, weight), and are reordered.

    Whatever is captured by one lower bound on the radius must be made up by arrivals, which gives the next lower
    bound. That often converges in a few selections; if not, both lists are sorted and merged.
    """
    cdef int64_t i, j = 0
    cdef Weight lost = 0, before
    cdef double radius = low
    cdef int _attempt
    for _attempt in range(SELECTIONS_BEFORE_SORTING):
        if wanted + lost > 0:
            radius = weighted_least(arrivals, arrived, wanted + lost)
        before, lost = lost, 0
        for i in range(captured):
            lost += captures[i].weight & -(captures[i].value <= radius)
        if lost == before or radius == INFINITY:
            return radius
    sort_weighted(arrivals, arrived)
    sort_weighted(captures, captured)
    for i in range(arrived):
        wanted -= arrivals[i].weight
        while j < captured and captures[j].value <= arrivals[i].value:
            wanted, j = wanted + captures[j].weight, j + 1
        if wanted <= 0:
            return arrivals[i].value
    return INFINITY


cdef double exact_radius(Counter* counter, int64_t position, double low, double high) noexcept nogil:
    """The radius of a candidate's smallest violation in [low, high], or inf. As the radius grows, a point arrives in
    the ball at its distance, and is captured by its own centre at its reach."""
    cdef const Weight* weights = counter.reaches.index.weights
    cdef const double* reach = counter.reaches.reach
    cdef int64_t listed = list_within(counter, position, low, high, THROUGHOUT)
    cdef int64_t i, arrived = 0, captured = 0
    cdef Weight wanted = counter.reaches.quota - counter.sure
    cdef Weighted* arrivals = counter.weighted
    cdef Weighted* captures = counter.weighted + listed
    cdef Keyed point
    for i in range(listed):
        point = counter.neighbors[i]
        captures[captured] = Weighted(reach[point.index], weights[point.index])
        captured += reach[point.index] <= high
        if point.value <= low:
            wanted -= weights[point.index]
        else:
            arrivals[arrived] = Weighted(point.value, weights[point.index])
            arrived += 1
    return first_large(arrivals, arrived, captures, captured, wanted, low)
