"""For searches in which every distance is dear: a bound on each candidate's ball at every radius.

In hundreds of dimensions, or in a matrix, candidates' radii can lie so close together that each new centre
outdates every bound, and the search would read all pairs once a centre. The ledger reads them about twice.
A point is posted to every candidate's histogram at the start, and *ended* shortly before it is captured: taken
off again, from the bin of its reach on. A histogram's running sum is then at least the weight of the ball.
"""

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from fairk._core.runtime.control cimport INTERRUPTED, OK, check, instruction_set, take
from fairk._core.counting.counter cimport NONE, compute_keys, survey, thin
from fairk._core.counting.reaches cimport final_radius
from fairk._core.audits.histograms cimport Binning, bin_tiles, histogram_of, key_bits, post, queue, start_histograms
from fairk._core.counting.index cimport COARSE_SHIFT, Index, length_above, length_below
from fairk._core.counting.float_filter cimport BLOCK, Frontier, key_above, key_plain
from fairk._core.runtime.selection cimport Pair, sort_pairs, weighted_least
from fairk._core.geometry.distances cimport MATRIX

cdef enum:
    NARROWEST = 48  # features; with fewer, posting a key costs more than computing it several times
    FEWEST_POINTS = 1024  # so that the histograms are small beside the input
    FEWEST_CANDIDATES = 32
    BINS = 256
    FEWER_BINS = 64  # for a wide matrix, which is posted fast only if a band of histograms stays in the cache
    PROBES = 15
    SAMPLE = 8192  # points, for a guess
    BATCHES = 32  # about how many it takes to end every point


cdef double radius_under(const Index* index, int64_t bits, double norm) noexcept nogil:
    """The largest radius whose keys all have bits under these, or -1. It bisects the radius's own bits."""
    cdef uint64_t trial, found = 0
    cdef double radius
    cdef int bit
    if key_bits(key_above(&index.panel, 0, norm)) >= bits:
        return -1
    for bit in range(62, 23, -1):
        trial = found | (<uint64_t>1 << bit)
        memcpy(&radius, &trial, sizeof(double))
        if radius < INFINITY and key_bits(key_above(&index.panel, length_above(&index.space, radius), norm)) < bits:
            found = trial
    memcpy(&radius, &found, sizeof(double))
    return radius


cdef int64_t list_keys(Counter* counter, int64_t position, double radius, double k) noexcept nogil:
    """Put a candidate's (key, coarse weight) in `pairs` for the points not captured by the radius, and return how
    many. Where they are very many, a sample stands for them."""
    survey(counter, &position, 1, radius, INFINITY, NONE)
    cdef const Frontier* frontier = &counter.frontier
    cdef int64_t i, count = 0, stride = max(1, <int64_t>(frontier.count * BLOCK / (SAMPLE + 100 * k)))
    if stride > 1:
        thin(counter, stride)
        frontier = &counter.sample
    compute_keys(counter, frontier, &position, 1)
    for i in range(frontier.count * BLOCK):
        counter.pairs[count] = Pair(counter.keys[i] if counter.keys[i] > 0 else 0, stride * frontier.weights[i])
        count += frontier.weights[i] > 0 and counter.keys[i] < INFINITY
    return count


cdef int choose_bins(Ledger* ledger, double radius, bint* pays, Control* control) noexcept nogil:
    """Span the radii, from this one up, at which a few candidates' balls go from nearly large to several times that.
    The ledger does not pay, and its bins stay as they are, if the tree prunes well round those candidates."""
    cdef const Index* index = ledger.crowd.index
    cdef Counter* counter = ledger.counter
    cdef Pair[PROBES] tops
    cdef int64_t j, i, position, count, total, frontier = 0, quota = (ledger.crowd.quota >> COARSE_SHIFT) + 1
    cdef double lowest = FLT_MAX, start, most, final = final_radius(ledger.crowd, counter.pairs)
    for j in range(PROBES):
        if check(control):
            return INTERRUPTED
        position = (2 * j + 1) * index.candidates.rows.count // (2 * PROBES)
        count, total, most = list_keys(counter, position, radius, ledger.k), 0, 3 * log(ledger.k) * quota
        for i in range(count):
            total += counter.pairs[i].weight
        if index.space.metric == MATRIX:  # reading it again is cheaper than posting most of its entries
            most = min(most, max(2.5 * quota, total / 8.0))
        start = min(weighted_least(counter.pairs, count, quota * 3 // 4 + 1), FLT_MAX)
        tops[j] = Pair(weighted_least(counter.pairs, count, <int64_t>min(most, 0.9 * total) + 1), 0)
        if most > 0.9 * total and final < INFINITY:  # the end is in sight
            tops[j].value = key_above(&index.panel, length_above(&index.space, final), ledger.norm)
        lowest, counter.resting = min(lowest, start), 0
        survey(counter, &position, 1, radius, max(radius, radius_under(index, key_bits(<float>start), 0)), NONE)
        frontier += counter.frontier.count * BLOCK
    sort_pairs(tops, PROBES)
    cdef double top = min(tops[PROBES // 2].value, FLT_MAX)
    lowest = max(lowest, top / 1024, key_plain(&index.panel, length_below(&index.space, radius)))
    cdef int32_t origin = key_bits(<float>lowest), span = key_bits(<float>top) - origin, shift = 0
    pays[0] = span >= 0 and 2 * frontier > PROBES * ledger.booked
    if not pays[0]:
        return OK
    cdef int32_t size = FEWER_BINS if index.space.metric == MATRIX and index.candidates.rows.count > 1024 else BINS
    while span >> shift >= size - 1:
        shift += 1
    ledger.histograms.binning = Binning(origin, shift, (span >> shift) + 1, size)
    return OK


cdef int64_t count_uncaptured(const Crowd* crowd, double radius) noexcept nogil:
    cdef int64_t i, count = 0
    for i in range(crowd.index.points.rows.count):
        count += crowd.reach[i] > radius
    return count


cdef int book(Ledger* ledger, double radius, Control* control) noexcept nogil:
    """Fill empty histograms with the points that are not captured by the radius."""
    cdef const Index* index = ledger.crowd.index
    cdef int64_t j
    cdef Binning binning = ledger.histograms.binning
    for j in range(BINS):
        ledger.radii[j] = INFINITY if j > binning.last else -1
        if 0 < j <= binning.last:
            ledger.radii[j] = radius_under(index, binning.origin + (j << binning.shift), ledger.norm)
    for j in range(index.points.rows.count):
        ledger.ends[j] = 0
        if ledger.crowd.reach[j] > radius:
            ledger.ends[j] = binning.last
            queue(&ledger.histograms, j, 1, 0)
    ledger.version, ledger.reviewed = ledger.version + 1, -1
    return post(&ledger.histograms, control)


cdef double usual_norm(const double* norms, int64_t count) noexcept nogil:
    """The largest that is not an outlier's, whose rounding margin would blur every bin."""
    cdef Pair[PROBES] sample
    cdef double largest = 0
    cdef int64_t j
    for j in range(PROBES):
        sample[j] = Pair(norms[j * count // PROBES], 0)
    sort_pairs(sample, PROBES)
    for j in range(count):
        if norms[j] <= 4 * sample[3 * PROBES // 4].value:
            largest = max(largest, norms[j])
    return largest


cdef int open_ledger(Ledger* ledger, Counter* counter, double k, Arena* arena, Control* control) noexcept nogil:
    """Post every point, if a ledger is likely to pay."""
    cdef const Index* index = counter.crowd.index
    cdef int64_t n = index.points.rows.count
    ledger.crowd, ledger.counter, ledger.k, ledger.norm = counter.crowd, counter, k, 0
    if (k < 3 or n < FEWEST_POINTS or index.candidates.rows.count < FEWEST_CANDIDATES
            or 0 < index.points.rows.width < NARROWEST):
        return OK
    ledger.booked = count_uncaptured(ledger.crowd, 0)
    cdef bint pays = False
    cdef int status = choose_bins(ledger, 0, &pays, control)
    if not pays:
        return status
    ledger.radii = <double*>take(arena, BINS, sizeof(double))
    ledger.ends = <int32_t*>take(arena, n, sizeof(int32_t))
    status = start_histograms(&ledger.histograms, index, arena, control)
    if status:
        return status
    ledger.norm = usual_norm(ledger.histograms.norms, index.candidates.rows.count)
    return book(ledger, 0, control)


cdef int book_again(Ledger* ledger, double radius, Control* control) noexcept nogil:
    """The radius has left the bins behind. Start afresh once few enough points are left that all the starts
    together cost little more than the first. They must end, as the search stands still while `version` rises."""
    cdef int64_t left = count_uncaptured(ledger.crowd, radius)
    ledger.reviewed = INFINITY  # until a centre opens
    if 4 * left >= 3 * ledger.booked:
        return OK
    ledger.booked = left
    cdef bint pays = False
    cdef int status = choose_bins(ledger, radius, &pays, control)
    if not pays:
        return status
    memset(ledger.histograms.bins, 0,
           ledger.crowd.index.candidates.rows.count * ledger.histograms.binning.size * sizeof(int32_t))
    return book(ledger, radius, control)


cdef int32_t first_bin_from(const Ledger* ledger, double radius) noexcept nogil:
    """The first bin whose entry in `radii` is at least the radius."""
    cdef int32_t found = 0, step = BINS // 2
    while step:
        found += step * (ledger.radii[found + step - 1] < radius)
        step //= 2
    return found


cdef inline double last_radius(const Ledger* ledger) noexcept nogil:
    return ledger.radii[ledger.histograms.binning.last]


cdef double look_ahead(const Ledger* ledger, double radius) noexcept nogil:
    """The radius by which the open centres will have captured another batch of points."""
    cdef int64_t i, count = 0, n = ledger.crowd.index.points.rows.count, stride = 1 + n // SAMPLE
    cdef Pair* pairs = ledger.counter.pairs
    for i in range(n // stride):
        pairs[count] = Pair(ledger.crowd.reach[i * stride], stride)
        count += pairs[count].value > radius
    return min(weighted_least(pairs, count, n // BATCHES), last_radius(ledger))


cdef int retire(Ledger* ledger, double radius, Control* control) noexcept nogil:
    """Given that no violation is left under the radius, end the points that are captured by then or soon after.
    Each posting sweeps all the histograms through the cache, so it waits until there are enough to fill a tile.
    The caller resets `reviewed` when reaches fall."""
    if radius <= ledger.reviewed:
        return OK
    if radius > last_radius(ledger):
        return book_again(ledger, radius, control)
    cdef Histograms* histograms = &ledger.histograms
    cdef const double* reach = ledger.crowd.reach
    cdef int64_t i
    cdef int32_t end, now = max(first_bin_from(ledger, radius) - 1, 0)
    ledger.reviewed = look_ahead(ledger, radius)
    for i in range(ledger.crowd.index.points.rows.count):
        if reach[i] <= ledger.reviewed and ledger.ends[i] > now:
            end = 0 if reach[i] <= radius else first_bin_from(ledger, reach[i])
            if end < ledger.ends[i] < histograms.binning.last:  # a new centre has brought its end forward
                queue(histograms, i, 1, ledger.ends[i])
            if end < ledger.ends[i]:
                queue(histograms, i, -1, end)
    if histograms.count < 2 * BLOCK:
        histograms.count = 0
        return OK
    for i in range(histograms.count):
        ledger.ends[histograms.positions[i]] = histograms.earliest[i]
    ledger.version += 1
    return post(histograms, control)


cdef double cleared_radius(const Ledger* ledger, int64_t position, double bound) noexcept nogil:
    """A radius up to which this candidate has no violation, given that it has none under the bound; or -1."""
    if bound > last_radius(ledger) or ledger.histograms.norms[position] > ledger.norm:
        return -1
    return ledger.radii[bin_tiles(instruction_set()).first_reaching(
        histogram_of(&ledger.histograms, position), max(first_bin_from(ledger, bound) - 1, 0),
        ledger.histograms.binning.last, ((ledger.crowd.quota - 1) >> COARSE_SHIFT) + 1)]
