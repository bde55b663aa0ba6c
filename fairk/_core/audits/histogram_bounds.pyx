"""For searches in which every distance is slow to find: an upper bound on each candidate's ball at every radius.

In hundreds of dimensions, or in a matrix, candidates' radii can lie so close together that each new centre outdates
every lower bound, and the search would read all pairs once for each centre. With histograms it reads them about twice.
At the start, each point's weight is added to every candidate's histogram, in the bin of its key. Shortly before the
search's radius passes the point's reach, it is taken off again, from the bin of that reach on. A histogram's running
sum is then at least the weight that counts in the ball, and radii at which it is under the quota are clear.

Where the search has samples, a candidate's histogram begins with the points of the smallest. When that cannot clear
the radii just ahead, the candidate is *promoted*: its histogram is filled afresh from the next sample, and in the end
from all the points. So a candidate meets about as many points as it takes to tell that its ball is not large.
"""

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, log
from libc.string cimport memset

from fairk._core.audits.histograms cimport (
    Binning, apply_updates, bin_tiles, binning_for, histogram_of, key_bits, queue_update, radius_under,
    start_histograms
)
from fairk._core.counting.counter cimport NONE, compute_keys, find_undecided, sample_undecided
from fairk._core.counting.float_filter cimport BLOCK, BlockList, key_above, key_plain
from fairk._core.counting.index cimport COARSE_SHIFT, Index, coarsen
from fairk._core.counting.reaches cimport final_radius
from fairk._core.geometry.metrics cimport has_coordinates, length_above, length_below
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport INTERRUPTED, OK, check, instruction_set
from fairk._core.runtime.selection cimport Keyed, Weighted, sort_keyed, weighted_least
from fairk._core.settings cimport (
    BIN_RANGE, BINS, FIRST_BIN_QUOTAS, GUESS_POINTS, HISTOGRAM_CANDIDATES, HISTOGRAM_FEATURES, HISTOGRAM_K,
    HISTOGRAM_POINTS, LAST_BIN_QUOTAS, LAST_BIN_SHARE, MATRIX_BIN_QUOTAS, MATRIX_BIN_SHARE, OUTLYING_NORM,
    PROMOTED_BINS, REFILL_SHARE, REMOVAL_BATCHES, SAMPLED_BIN_QUOTAS, TRIAL_CANDIDATES, TRIAL_POINTS, WIDE_MATRIX,
    WIDE_MATRIX_BINS
)


cdef int64_t list_keys(Counter* counter, int64_t position, double radius, double k) noexcept nogil:
    """Fill the counter's `weighted` with a candidate's (key, coarse weight) for each point whose reach is over the
    radius, and return how many. Where they are very many, a sample stands for them."""
    find_undecided(counter, &position, 1, radius, INFINITY, NONE)
    cdef const BlockList* points = &counter.undecided
    cdef int64_t i, count = 0, stride = max(1, <int64_t>(points.count * BLOCK / (TRIAL_POINTS + GUESS_POINTS * k)))
    if stride > 1:
        sample_undecided(counter, stride)
        points = &counter.sample
    compute_keys(counter, points, &position, 1)
    for i in range(points.count * BLOCK):
        counter.weighted[count] = Weighted(counter.keys[i] if counter.keys[i] > 0 else 0, stride * points.weights[i])
        count += points.weights[i] > 0 and counter.keys[i] < INFINITY
    return count


cdef struct KeyRange:
    double first
    double last


cdef KeyRange useful_keys(HistogramBounds* bounds, int64_t position, double radius, double final) noexcept nogil:
    """The keys at which one candidate's ball is nearly large, and several times that, among the points whose reach
    is over the radius. No violation lies past the radius `final`."""
    cdef const Index* index = bounds.reaches.index
    cdef Weighted* keys = bounds.counter.weighted
    cdef int64_t i, total = 0, count = list_keys(bounds.counter, position, radius, bounds.k)
    cdef int64_t quota = (bounds.reaches.quota >> COARSE_SHIFT) + 1
    cdef double most = LAST_BIN_QUOTAS * log(bounds.k) * quota
    cdef KeyRange found
    for i in range(count):
        total += keys[i].weight
    if not has_coordinates(index.space.metric):  # reading a matrix again is cheaper than binning most of its entries
        most = min(most, max(MATRIX_BIN_QUOTAS * quota, MATRIX_BIN_SHARE * total))
    cdef double fewest = SAMPLED_BIN_QUOTAS if bounds.top else FIRST_BIN_QUOTAS
    found.first = min(weighted_least(keys, count, <int64_t>(fewest * quota) + 1), FLT_MAX)
    if most > LAST_BIN_SHARE * total and final < INFINITY:  # nearly every point is binned, so go on to the end
        found.last = key_above(&index.filter, length_above(&index.space, final), bounds.norm)
    else:
        found.last = weighted_least(keys, count, <int64_t>min(most, LAST_BIN_SHARE * total) + 1)
    return found


cdef int choose_bins(HistogramBounds* bounds, double radius, bint* pays, Control* control) noexcept nogil:
    """Set the bins to span the useful keys of a few trial candidates, from this radius up.

    If the tree prunes half of the points round those candidates, histograms would not pay. Then `pays` is set to
    false, and the bins stay as they are.
    """
    cdef const Index* index = bounds.reaches.index
    cdef Counter* counter = bounds.counter
    cdef Keyed[TRIAL_CANDIDATES] lasts
    cdef KeyRange keys
    cdef int64_t j, position, undecided = 0
    cdef double first = FLT_MAX, near, final = final_radius(bounds.reaches, counter.weighted)
    for j in range(TRIAL_CANDIDATES):
        if check(control):
            return INTERRUPTED
        position = (2 * j + 1) * index.candidates.rows.count // (2 * TRIAL_CANDIDATES)
        keys = useful_keys(bounds, position, radius, final)
        first, lasts[j] = min(first, keys.first), Keyed(keys.last, j)
        near, counter.tree_skips = max(radius, radius_under(index, key_bits(<float>keys.first), 0)), 0
        find_undecided(counter, &position, 1, radius, near, NONE)
        undecided += counter.undecided.count * BLOCK
    sort_keyed(lasts, TRIAL_CANDIDATES)
    cdef double last = min(lasts[TRIAL_CANDIDATES // 2].value, FLT_MAX)
    first = max(first, last / BIN_RANGE, key_plain(&index.filter, length_below(&index.space, radius)))
    pays[0] = first <= last and 2 * undecided > TRIAL_CANDIDATES * bounds.filled_with
    cdef bint is_wide_matrix = not has_coordinates(index.space.metric) and index.candidates.rows.count > WIDE_MATRIX
    if pays[0]:
        bounds.histograms.binning = binning_for(first, last, WIDE_MATRIX_BINS if is_wide_matrix else BINS)
    return OK


cdef int64_t count_uncaptured(const Reaches* reaches, double radius) noexcept nogil:
    cdef int64_t i, count = 0
    for i in range(reaches.index.points.rows.count):
        count += reaches.reach[i] > radius
    return count


cdef int fill_members(HistogramBounds* bounds, int level, int32_t now, Control* control) noexcept nogil:
    """Move the histograms' members to a level, with those of its points that are still on in the bin `now`."""
    cdef Histograms* histograms = &bounds.histograms
    cdef const int32_t* ends = bounds.levels[level].ends
    cdef int64_t j
    for j in range(histograms.member_count):
        bounds.level_of[histograms.members[j]] = level
        memset(histogram_of(histograms, histograms.members[j]), 0, histograms.binning.size * sizeof(int32_t))
    histograms.source = bounds.levels[level].reaches.index
    for j in range(histograms.source.points.rows.count):
        if ends[j] > now:
            queue_update(histograms, j, 1, 0)
        if now < ends[j] < histograms.binning.last:
            queue_update(histograms, j, -1, ends[j])
    bounds.version += 1
    return apply_updates(histograms, control)


cdef int fill(HistogramBounds* bounds, double radius, Control* control) noexcept nogil:
    """Begin with new bins, every candidate on the first level, and the points that are not captured by the radius."""
    cdef const Index* index = bounds.reaches.index
    cdef Binning binning = bounds.histograms.binning
    cdef Level level
    cdef int64_t i, j
    for j in range(BINS):
        bounds.radii[j] = INFINITY if j > binning.last else -1
        if 0 < j <= binning.last:
            bounds.radii[j] = radius_under(index, binning.origin + (j << binning.shift), bounds.norm)
    for j in range(bounds.top + 1):
        level = bounds.levels[j]
        for i in range(level.reaches.index.points.rows.count):
            level.ends[i] = binning.last if level.reaches.reach[i] > radius else 0
    bounds.histograms.member_count = index.candidates.rows.count
    for j in range(index.candidates.rows.count):
        bounds.histograms.members[j], bounds.cleared[j] = j, -1
    bounds.current_to = bounds.promoted_to = -1
    return fill_members(bounds, 0, 0, control)


cdef double usual_norm(const double* norms, int64_t count) noexcept nogil:
    """The largest norm that is not an outlier's, whose rounding margin would blur every bin."""
    cdef Keyed[TRIAL_CANDIDATES] sample
    cdef double largest = 0
    cdef int64_t j
    for j in range(TRIAL_CANDIDATES):
        sample[j] = Keyed(norms[j * count // TRIAL_CANDIDATES], j)
    sort_keyed(sample, TRIAL_CANDIDATES)
    for j in range(count):
        if norms[j] <= OUTLYING_NORM * sample[3 * TRIAL_CANDIDATES // 4].value:
            largest = max(largest, norms[j])
    return largest


cdef void allocate_levels(HistogramBounds* bounds, const Samples* samples, Arena* arena) noexcept nogil:
    cdef int64_t m = bounds.reaches.index.candidates.rows.count
    cdef Level* level
    cdef int j
    bounds.level_of = <uint8_t*>take(arena, m, sizeof(uint8_t))
    bounds.cleared = <double*>take(arena, m, sizeof(double))
    bounds.levels = <Level*>take(arena, bounds.top + 1, sizeof(Level))
    if arena.failed:
        return
    for j in range(bounds.top + 1):
        level = &bounds.levels[j]
        level.reaches = &samples.items[j].reaches if j < bounds.top else bounds.reaches
        level.ends = <int32_t*>take(arena, level.reaches.index.points.rows.count, sizeof(int32_t))


cdef int start_bounds(HistogramBounds* bounds, Counter* counter, const Samples* samples, double k, Arena* arena,
                      Control* control) noexcept nogil:
    """Fill the histograms, if they are likely to pay. Otherwise they stay unused."""
    cdef const Index* index = counter.reaches.index
    cdef int64_t n = index.points.rows.count
    bounds.reaches, bounds.counter, bounds.k, bounds.norm = counter.reaches, counter, k, 0
    bounds.top = samples.count
    if (k < HISTOGRAM_K or n < HISTOGRAM_POINTS or index.candidates.rows.count < HISTOGRAM_CANDIDATES
            or (has_coordinates(index.space.metric) and index.points.rows.width < HISTOGRAM_FEATURES)):
        return OK
    bounds.filled_with = count_uncaptured(bounds.reaches, 0)
    cdef bint pays = False
    cdef int status = choose_bins(bounds, 0, &pays, control)
    if not pays:
        return status
    bounds.radii = <double*>take(arena, BINS, sizeof(double))
    allocate_levels(bounds, samples, arena)
    status = start_histograms(&bounds.histograms, index, arena, control)
    if status:
        return status
    bounds.norm = usual_norm(bounds.histograms.norms, index.candidates.rows.count)
    return fill(bounds, 0, control)


cdef int refill(HistogramBounds* bounds, double radius, Control* control) noexcept nogil:
    """Fill the histograms afresh with new bins, now that the radius is past the last.

    It waits until a good share of the points have been captured since they were last filled. Then all the refills
    together cost little more than the first, and they come to an end, as they must: the search makes no other
    progress while `version` rises.
    """
    cdef int64_t left = count_uncaptured(bounds.reaches, radius)
    bounds.current_to = INFINITY  # until a centre opens
    if left >= REFILL_SHARE * bounds.filled_with:
        return OK
    bounds.filled_with = left
    cdef bint pays = False
    cdef int status = choose_bins(bounds, radius, &pays, control)
    if not pays:
        return status
    return fill(bounds, radius, control)


cdef int32_t first_bin_from(const HistogramBounds* bounds, double radius) noexcept nogil:
    """The first bin whose entry in `radii` is at least the radius."""
    cdef int32_t found = 0, step = BINS // 2
    while step:
        found += step * (bounds.radii[found + step - 1] < radius)
        step //= 2
    return found


cdef inline int32_t bin_at(const HistogramBounds* bounds, double radius) noexcept nogil:
    """The first bin that bears on this radius or any greater."""
    return max(first_bin_from(bounds, radius) - 1, 0)


cdef double next_batch_radius(const HistogramBounds* bounds, double radius) noexcept nogil:
    """The radius by which the open centres will have captured another batch of points."""
    cdef int64_t i, count = 0, n = bounds.reaches.index.points.rows.count, stride = 1 + n // TRIAL_POINTS
    cdef Weighted* reaches = bounds.counter.weighted
    for i in range(n // stride):
        reaches[count] = Weighted(bounds.reaches.reach[i * stride], stride)
        count += reaches[count].value > radius
    return min(weighted_least(reaches, count, n // REMOVAL_BATCHES), last_radius(bounds))


cdef int take_off_captured(HistogramBounds* bounds, int level, double radius, Control* control) noexcept nogil:
    """Take a level's points that are captured by `current_to` off its candidates' histograms, given that no violation
    is left under the radius. Nothing is done until there are enough of them to fill a tile."""
    cdef Histograms* histograms = &bounds.histograms
    cdef const double* reach = bounds.levels[level].reaches.reach
    cdef int32_t* ends = bounds.levels[level].ends
    cdef int32_t end, now = bin_at(bounds, radius)
    cdef int64_t i
    histograms.source = bounds.levels[level].reaches.index
    for i in range(histograms.source.points.rows.count):
        if reach[i] <= bounds.current_to and ends[i] > now:
            end = 0 if reach[i] <= radius else first_bin_from(bounds, reach[i])
            if end < ends[i] < histograms.binning.last:  # a new centre has brought its end forward
                queue_update(histograms, i, 1, ends[i])
            if end < ends[i]:
                queue_update(histograms, i, -1, end)
    if histograms.count < 2 * BLOCK:
        histograms.count = 0
        return OK
    for i in range(histograms.count):
        ends[histograms.positions[i]] = histograms.earliest[i]
    histograms.member_count = 0
    for i in range(histograms.index.candidates.rows.count):
        histograms.members[histograms.member_count] = i
        histograms.member_count += bounds.level_of[i] == level
    bounds.version += 1
    return apply_updates(histograms, control)


cdef int promote(HistogramBounds* bounds, int level, double radius, Control* control) noexcept nogil:
    """Promote the candidates that this level cannot clear from the radius to `promoted_to`."""
    cdef Histograms* histograms = &bounds.histograms
    cdef int64_t j
    histograms.member_count = 0
    for j in range(histograms.index.candidates.rows.count):
        if bounds.level_of[j] == level and bounds.cleared[j] < bounds.promoted_to and not is_outlier(bounds, j):
            bounds.cleared[j] = cleared_radius(bounds, j, radius)
            histograms.members[histograms.member_count] = j
            histograms.member_count += bounds.cleared[j] < bounds.promoted_to
    return fill_members(bounds, level + 1, bin_at(bounds, radius), control) if histograms.member_count else OK


cdef int update_bounds(HistogramBounds* bounds, double radius, Control* control) noexcept nogil:
    """Bring the histograms up to date for the radii just ahead, given that no violation is left under this one."""
    cdef int level, status = OK
    if bounds.version == 0:
        return OK
    if radius > last_radius(bounds):
        return refill(bounds, radius, control) if radius > bounds.current_to else OK
    if radius > bounds.current_to:
        bounds.current_to = next_batch_radius(bounds, radius)
        for level in range(bounds.top + 1):
            status = status or take_off_captured(bounds, level, radius, control)
    if radius > bounds.promoted_to:
        bounds.promoted_to = min(bounds.radii[min(first_bin_from(bounds, radius) + PROMOTED_BINS, BINS - 1)],
                                 bounds.current_to)
        for level in range(bounds.top):
            status = status or promote(bounds, level, radius, control)
    return status


cdef inline bint is_outlier(const HistogramBounds* bounds, int64_t position) noexcept nogil:
    return bounds.histograms.norms[position] > bounds.norm


cdef double cleared_radius(const HistogramBounds* bounds, int64_t position, double bound) noexcept nogil:
    """A radius up to which this candidate has no violation, given that it has none under the bound; or -1."""
    if bound > last_radius(bounds) or is_outlier(bounds, position):
        return -1
    return bounds.radii[bin_tiles(instruction_set()).first_reaching(
        histogram_of(&bounds.histograms, position), bin_at(bounds, bound), bounds.histograms.binning.last,
        coarsen(bounds.levels[bounds.level_of[position]].reaches.quota))]
