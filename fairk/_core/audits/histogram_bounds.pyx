"""For searches in which every distance is slow to find: an upper bound on each candidate's ball at every radius.

In hundreds of dimensions, or in a matrix, candidates' radii can lie so close together that each new centre outdates
every lower bound, and the search would read all pairs once for each centre. With histograms it reads them about twice.
At the start, each point's weight is added to every candidate's histogram, in the bin of its key. Shortly before the
search's radius passes the point's reach, it is taken off again, from the bin of that reach on. A histogram's running
sum is then at least the weight that counts in the ball, and radii at which it is under the quota are clear.
"""

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from fairk._core.audits.histograms cimport (
    Binning, apply_updates, bin_tiles, histogram_of, key_bits, queue_update, start_histograms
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
    HISTOGRAM_POINTS, LAST_BIN_QUOTAS, LAST_BIN_SHARE, MATRIX_BIN_QUOTAS, MATRIX_BIN_SHARE, OUTLYING_NORM, REFILL_SHARE,
    REMOVAL_BATCHES, TRIAL_CANDIDATES, TRIAL_POINTS, WIDE_MATRIX, WIDE_MATRIX_BINS
)


cdef double radius_under(const Index* index, int64_t bits, double norm) noexcept nogil:
    """The largest radius whose keys all have bits under these, or -1. It bisects the radius's own bits."""
    cdef uint64_t trial, found = 0
    cdef double radius
    cdef int bit
    if key_bits(key_above(&index.filter, 0, norm)) >= bits:
        return -1
    for bit in range(62, 23, -1):
        trial = found | (<uint64_t>1 << bit)
        memcpy(&radius, &trial, sizeof(double))
        if radius < INFINITY and key_bits(key_above(&index.filter, length_above(&index.space, radius), norm)) < bits:
            found = trial
    memcpy(&radius, &found, sizeof(double))
    return radius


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
    found.first = min(weighted_least(keys, count, <int64_t>(FIRST_BIN_QUOTAS * quota) + 1), FLT_MAX)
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
    cdef int32_t origin = key_bits(<float>first), span = key_bits(<float>last) - origin, shift = 0, size = BINS
    pays[0] = span >= 0 and 2 * undecided > TRIAL_CANDIDATES * bounds.filled_with
    if not pays[0]:
        return OK
    if not has_coordinates(index.space.metric) and index.candidates.rows.count > WIDE_MATRIX:
        size = WIDE_MATRIX_BINS
    while span >> shift >= size - 1:
        shift += 1
    bounds.histograms.binning = Binning(origin=origin, shift=shift, last=(span >> shift) + 1, size=size)
    return OK


cdef int64_t count_uncaptured(const Reaches* reaches, double radius) noexcept nogil:
    cdef int64_t i, count = 0
    for i in range(reaches.index.points.rows.count):
        count += reaches.reach[i] > radius
    return count


cdef int fill(HistogramBounds* bounds, double radius, Control* control) noexcept nogil:
    """Fill empty histograms with the points that are not captured by the radius."""
    cdef const Index* index = bounds.reaches.index
    cdef int64_t j
    cdef Binning binning = bounds.histograms.binning
    for j in range(BINS):
        bounds.radii[j] = INFINITY if j > binning.last else -1
        if 0 < j <= binning.last:
            bounds.radii[j] = radius_under(index, binning.origin + (j << binning.shift), bounds.norm)
    for j in range(index.points.rows.count):
        bounds.ends[j] = 0
        if bounds.reaches.reach[j] > radius:
            bounds.ends[j] = binning.last
            queue_update(&bounds.histograms, j, 1, 0)
    bounds.version, bounds.current_to = bounds.version + 1, -1
    return apply_updates(&bounds.histograms, control)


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


cdef int start_bounds(HistogramBounds* bounds, Counter* counter, double k, Arena* arena,
                      Control* control) noexcept nogil:
    """Fill the histograms with every point, if they are likely to pay. Otherwise they stay unused."""
    cdef const Index* index = counter.reaches.index
    cdef int64_t n = index.points.rows.count
    bounds.reaches, bounds.counter, bounds.k, bounds.norm = counter.reaches, counter, k, 0
    if (k < HISTOGRAM_K or n < HISTOGRAM_POINTS or index.candidates.rows.count < HISTOGRAM_CANDIDATES
            or (has_coordinates(index.space.metric) and index.points.rows.width < HISTOGRAM_FEATURES)):
        return OK
    bounds.filled_with = count_uncaptured(bounds.reaches, 0)
    cdef bint pays = False
    cdef int status = choose_bins(bounds, 0, &pays, control)
    if not pays:
        return status
    bounds.radii = <double*>take(arena, BINS, sizeof(double))
    bounds.ends = <int32_t*>take(arena, n, sizeof(int32_t))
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
    memset(bounds.histograms.bins, 0,
           bounds.reaches.index.candidates.rows.count * bounds.histograms.binning.size * sizeof(int32_t))
    return fill(bounds, radius, control)


cdef int32_t first_bin_from(const HistogramBounds* bounds, double radius) noexcept nogil:
    """The first bin whose entry in `radii` is at least the radius."""
    cdef int32_t found = 0, step = BINS // 2
    while step:
        found += step * (bounds.radii[found + step - 1] < radius)
        step //= 2
    return found


cdef inline double last_radius(const HistogramBounds* bounds) noexcept nogil:
    """The radius past which the bins say nothing."""
    return bounds.radii[bounds.histograms.binning.last]


cdef double next_batch_radius(const HistogramBounds* bounds, double radius) noexcept nogil:
    """The radius by which the open centres will have captured another batch of points."""
    cdef int64_t i, count = 0, n = bounds.reaches.index.points.rows.count, stride = 1 + n // TRIAL_POINTS
    cdef Weighted* reaches = bounds.counter.weighted
    for i in range(n // stride):
        reaches[count] = Weighted(bounds.reaches.reach[i * stride], stride)
        count += reaches[count].value > radius
    return min(weighted_least(reaches, count, n // REMOVAL_BATCHES), last_radius(bounds))


cdef int update_bounds(HistogramBounds* bounds, double radius, Control* control) noexcept nogil:
    """Given that no violation is left under the radius, take off the points that are captured by then or soon after.
    Nothing is done until there are enough of them to fill a tile."""
    if bounds.version == 0 or radius <= bounds.current_to:
        return OK
    if radius > last_radius(bounds):
        return refill(bounds, radius, control)
    cdef Histograms* histograms = &bounds.histograms
    cdef const double* reach = bounds.reaches.reach
    cdef int64_t i
    cdef int32_t end, now = max(first_bin_from(bounds, radius) - 1, 0)
    bounds.current_to = next_batch_radius(bounds, radius)
    for i in range(bounds.reaches.index.points.rows.count):
        if reach[i] <= bounds.current_to and bounds.ends[i] > now:
            end = 0 if reach[i] <= radius else first_bin_from(bounds, reach[i])
            if end < bounds.ends[i] < histograms.binning.last:  # a new centre has brought its end forward
                queue_update(histograms, i, 1, bounds.ends[i])
            if end < bounds.ends[i]:
                queue_update(histograms, i, -1, end)
    if histograms.count < 2 * BLOCK:
        histograms.count = 0
        return OK
    for i in range(histograms.count):
        bounds.ends[histograms.positions[i]] = histograms.earliest[i]
    bounds.version += 1
    return apply_updates(histograms, control)


cdef double cleared_radius(const HistogramBounds* bounds, int64_t position, double bound) noexcept nogil:
    """A radius up to which this candidate has no violation, given that it has none under the bound; or -1."""
    if bound > last_radius(bounds) or bounds.histograms.norms[position] > bounds.norm:
        return -1
    return bounds.radii[bin_tiles(instruction_set()).first_reaching(
        histogram_of(&bounds.histograms, position), max(first_bin_from(bounds, bound) - 1, 0),
        bounds.histograms.binning.last, coarsen(bounds.reaches.quota))]
