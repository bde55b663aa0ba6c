"""The discrepancy's search among a few candidates, where boxes do not help: float32 keys bound each one's balls.

With j centres inside, a ball is smaller than the distance to the next, and must be due j more than it lacks. Counts
start at the largest j. A count also clears every smaller j that needs more weight than it found, so few are made.
Any samples count first, at the risk that `counting/samples.pxd` bounds.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from fairk._core.audits.balls cimport count_exactly, sort_centers
from fairk._core.counting.counter cimport NONE, Counter, compute_keys, find_undecided
from fairk._core.counting.float_filter cimport WINDOWS, key_above, screen_tiles
from fairk._core.counting.index cimport COARSE_SHIFT, Index, distance_under
from fairk._core.counting.samples cimport counter_at, sampled_weight_for
from fairk._core.geometry.metrics cimport length_above
from fairk._core.geometry.tree cimport LEAF
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport instruction_set
from fairk._core.settings cimport PASSES_PER_EXACT_COUNT

cdef struct Row:  # one candidate's keys, on a sample or on all the points
    const Counter* counter
    int64_t slot  # in the counter's batch
    const Weight* needed  # for each due; NULL for all the points
    const Keyed* centers  # ascending; the finite distances only
    int64_t center_count


cdef void allocate_key_screen(KeyScreen* screen, const Samples* samples, int64_t k, int64_t centers, int64_t sites,
                              int workers, Arena* arena) noexcept nogil:
    """Prepare to search among `sites` candidates. The caller checks `arena.failed`."""
    screen[0] = KeyScreen(samples=samples, k=k, needed=<Weight*>take(arena, samples.count * (k + 1), sizeof(Weight)),
                          distances=<Keyed*>take(arena, workers * min(sites, LEAF) * centers, sizeof(Keyed)))
    cdef int64_t sample, due
    for sample in range(0 if arena.failed else samples.count):
        for due in range(1, k + 1):
            screen.needed[sample * (k + 1) + due] = sampled_weight_for(samples, sample, due)


cdef inline double last_radius(const Row* row, int64_t inside, double high) noexcept nogil:
    """A bound on the radii up to `high` at which a point arrives while at most this many centres are inside. It is
    negative if there are none."""
    if inside == row.center_count or row.centers[inside].value > high:
        return high
    return distance_under(row.counter.reaches.index, row.centers[inside].value) if row.centers[inside].value else -1


cdef inline bint may_be_due(const Row* row, Weight weight, int64_t due) noexcept nogil:
    return weight >= (due * row.counter.reaches.quota if row.needed == NULL else row.needed[due])


cdef bint may_lack(const Row* row, int64_t k, int64_t lacking, double high) noexcept nogil:
    """Whether some ball with a radius of at most `high` may lack this many centres."""
    cdef const Counter* counter = row.counter
    cdef const Index* index = counter.reaches.index
    cdef float[WINDOWS] caps, floors
    cdef int32_t[WINDOWS] totals
    cdef int64_t j, _pass, inside = min(row.center_count, k - lacking)
    cdef Weight weight = 0
    cdef double radius
    while inside > 0 and row.centers[inside - 1].value > high:
        inside -= 1
    for _pass in range(PASSES_PER_EXACT_COUNT):
        if inside < 0:
            break
        for j in range(WINDOWS):
            radius = last_radius(row, max(inside - j, 0), high)
            caps[j] = floors[j] = -INFINITY
            if radius >= 0:
                caps[j] = key_above(&index.filter, length_above(&index.space, radius), counter.norms[row.slot])
        screen_tiles(instruction_set()).count_windows(&counter.undecided, counter.keys + row.slot * counter.stride,
                                                      caps, floors, totals)
        for j in range(min(WINDOWS, inside + 1)):
            weight = <Weight>totals[j] << COARSE_SHIFT
            if may_be_due(row, weight, inside - j + lacking):
                return True
        inside -= WINDOWS
        while inside >= 0 and not may_be_due(row, weight, inside + lacking):
            inside -= 1
    return inside >= 0


cdef bint may_win(const Row* row, const Balls* balls, int64_t k, int64_t candidate) noexcept nogil:
    """Whether one of a candidate's balls may replace the incumbent."""
    cdef double tying = balls.best.radius
    if candidate > balls.best.candidate:
        tying = distance_under(row.counter.reaches.index, tying) if tying > 0 else -1
    return (may_lack(row, k, balls.best.lacking + 1, DBL_MAX)
            or (tying >= 0 and may_lack(row, k, balls.best.lacking, tying)))


cdef void search_by_keys(const KeyScreen* screen, Balls* balls, int worker, int64_t* positions,
                         int64_t count) noexcept nogil:
    """Improve the incumbent as far as up to LEAF candidates can. It overwrites `positions`."""
    cdef Keyed* distances = screen.distances + worker * min(balls.counter.tree.rows.count, LEAF) * balls.centers.count
    cdef Row[LEAF] rows
    cdef Counter* counter
    cdef int64_t j, kept, unused
    cdef int level
    for j in range(count):
        rows[j].centers = distances
        rows[j].center_count = sort_centers(balls, positions[j], -1, DBL_MAX, distances, &unused)
        distances += balls.centers.count

    for level in range(screen.samples.count + 1):
        counter = counter_at(screen.samples, balls.counter, level, worker)
        if count:
            find_undecided(counter, positions, count, 0, INFINITY, NONE)
        kept = 0
        for j in range(count):
            if j % counter.batch == 0:
                compute_keys(counter, &counter.undecided, positions + j, min(count - j, counter.batch))
            rows[j].counter, rows[j].slot = counter, j % counter.batch
            rows[j].needed = screen.needed + level * (screen.k + 1) if counter.is_sampled else NULL
            if may_win(&rows[j], balls, screen.k, counter.tree.order[positions[j]]):
                rows[kept], positions[kept] = rows[j], positions[j]
                kept += 1
        count = kept

    # Each exact count may raise the incumbent, so the candidates that are left are screened again one by one.
    for j in range(count):
        find_undecided(counter, positions + j, 1, 0, INFINITY, NONE)
        compute_keys(counter, &counter.undecided, positions + j, 1)
        rows[j].slot = 0
        if may_win(&rows[j], balls, screen.k, counter.tree.order[positions[j]]):
            count_exactly(balls, positions[j], 0, DBL_MAX)
