"""How far a sample, or all the points, clear each of a batch of candidates, from one pass over their keys.

A point counts for a candidate in an interval of radii, from its distance to its reach. Its weight is added to the
candidate's histogram in the bin of its key, and taken off after the bin of its limit. The running sum at a bin is then
at least the weight that counts at any radius whose `key_above` falls in that bin.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from fairk._core.audits.histograms cimport BinTiles, Binning, bin_tiles, binning_for, key_bits, radius_under
from fairk._core.counting.counter cimport THROUGHOUT, find_undecided, store_sites, weight_needed
from fairk._core.counting.float_filter cimport BLOCK, BlockList, finite_key, key_above, key_plain, screen_tiles
from fairk._core.counting.index cimport COARSE_SHIFT, Index
from fairk._core.geometry.metrics cimport length_above, length_below
from fairk._core.geometry.tree cimport LEAF
from fairk._core.runtime.control cimport instruction_set
from fairk._core.settings cimport BIN_RANGE, BINS, INTERVAL_CHUNK, KEY_ROUNDING, TARGET_BIN_RANGE


cdef void add_intervals(Counter* counter, int64_t count, const float* floors, const float* caps, float margin,
                        Binning binning, int32_t* bins) noexcept nogil:
    """Fill a histogram for each of the counter's stored sites, with the undecided points whose keys are at most its
    cap. It is not to be read under the bin of its floor. `margin` is added to their limits."""
    cdef const BinTiles* tiles = bin_tiles(instruction_set())
    cdef BlockList chunk = counter.undecided
    cdef int32_t[INTERVAL_CHUNK] ends
    cdef int64_t j, left = chunk.count, stride = min(counter.stride, INTERVAL_CHUNK + BLOCK)
    cdef int64_t batch = counter.batch * (counter.stride // stride)  # shorter rows of keys leave room for more
    memset(bins, 0, count * BINS * sizeof(int32_t))
    while left:
        chunk.count = min(left, INTERVAL_CHUNK // BLOCK)
        tiles.find_ends(chunk.limits, margin, chunk.count * BLOCK, binning, ends)
        for j in range(count):
            if j % batch == 0:
                screen_tiles(instruction_set()).keys(&chunk, counter.sites + j * chunk.row, min(count - j, batch),
                                                     counter.keys, stride)
            tiles.add_intervals(counter.keys + j % batch * stride, &chunk, ends, floors[j], caps[j], binning,
                                bins + j * BINS)
        left, chunk.blocks = left - chunk.count, chunk.blocks + chunk.count
        chunk.weights, chunk.limits = chunk.weights + chunk.count * BLOCK, chunk.limits + chunk.count * BLOCK
    counter.effort += 2 * count * counter.undecided.count


cdef inline float plain_key(const Index* index, double radius) noexcept nogil:
    return key_plain(&index.filter, length_below(&index.space, radius))


cdef inline int32_t bin_of(float key, Binning binning) noexcept nogil:
    return max(key_bits(key) - binning.origin, 0) >> binning.shift


cdef inline double radius_before(const Index* index, Binning binning, int32_t bin, double norm) noexcept nogil:
    """A radius within which a site of this norm has keys only in earlier bins; or -1."""
    return radius_under(index, binning.origin + (bin << binning.shift), norm)


cdef double read_histogram(const Counter* counter, const int32_t* bins, Binning binning, float cap, double norm,
                           Stretch* stretch) noexcept nogil:
    """The radius up to which one candidate's histogram clears its stretch, or -1. The stretch is cut short where the
    ball is plainly large, since no larger sample could clear it there."""
    cdef const Index* index = counter.reaches.index
    cdef const BinTiles* tiles = bin_tiles(instruction_set())
    cdef int32_t start = bin_of(plain_key(index, stretch.low), binning), stop = bin_of(cap, binning) + 1
    cdef int32_t maybe_large = tiles.first_reaching(bins, start, stop, weight_needed(counter))
    cdef double cleared = -1
    if maybe_large == stop:
        return stretch.high
    if maybe_large > start:
        cleared = min(radius_before(index, binning, maybe_large, norm), stretch.high)
    cdef int64_t ample = (max(counter.plainly_large, counter.reaches.quota) - counter.sure) >> COARSE_SHIFT
    cdef int32_t plainly_large = tiles.first_reaching(bins, maybe_large, stop, ample)
    if plainly_large + 1 < stop:
        stretch.high = max(stretch.low, cleared, radius_before(index, binning, plainly_large + 1, norm))
    return cleared


cdef void clear_by_intervals(Counter* counter, const int64_t* positions, int64_t count, Stretch* stretches,
                             double target, int32_t* bins, double* cleared) noexcept nogil:
    """Set cleared[j] to a radius up to which the counter's points clear a candidate's stretch, or to -1. It may cut
    the stretches short.

    The bins are finest round `target`. `bins` is scratch for LEAF histograms.
    """
    cdef const Index* index = counter.reaches.index
    cdef float[LEAF] floors, caps
    cdef double low = INFINITY, high = 0, norm = 0
    cdef int64_t j
    for j in range(count):
        low, high, cleared[j] = min(low, stretches[j].low), max(high, stretches[j].high), stretches[j].high
    find_undecided(counter, positions, count, low, high, THROUGHOUT)
    if counter.possible < counter.reaches.quota:
        return
    store_sites(counter, &counter.undecided, positions, count)
    for j in range(count):
        floors[j] = plain_key(index, stretches[j].low)
        caps[j] = key_above(&index.filter, length_above(&index.space, stretches[j].high), counter.norms[j])
        norm = max(norm, counter.norms[j])
    # A limit is at least the plain key of any radius within reach. With the most that `key_above` adds to a plain
    # key, it is at least `key_above` of that radius too.
    cdef double last = key_above(&index.filter, length_above(&index.space, high), norm)
    cdef float margin = finite_key(last * (1 + KEY_ROUNDING) - plain_key(index, high))
    cdef double first = last / BIN_RANGE
    if target < INFINITY:
        first = min(last, plain_key(index, target)) / TARGET_BIN_RANGE
    cdef Binning binning = binning_for(max(first, plain_key(index, low)), last, BINS)
    add_intervals(counter, count, floors, caps, margin, binning, bins)
    for j in range(count):
        cleared[j] = read_histogram(counter, bins + j * BINS, binning, caps[j], counter.norms[j], &stretches[j])
