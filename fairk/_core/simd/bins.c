/* Histograms of keys. Bins are found a vector at a time, and only those that are kept are added one by one. */
#include "bins.h"
#include "floats.h"

/* The bins of keys, but none before the earliest. */
INLINE ints bins_of(floats keys, Binning binning, ints earliest) {
    ints bits = (ints)larger(keys, (floats)(binning.origin + (ints){0}));
    ints bins = (bits - binning.origin) >> binning.shift;
    return (ints)choose(bins > earliest, (floats)bins, (floats)earliest);
}

/* Copy the lanes whose bin is kept to the head of `out`, which has room for all, and return how many. */
INLINE int keep(ints bins, Binning binning, ints values, int32_t *out) {
#if VECTOR_BYTES == 64
    __mmask16 kept = _mm512_cmplt_epi32_mask((__m512i)bins, _mm512_set1_epi32(binning.last));
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(kept, (__m512i)values));
    return __builtin_popcount(kept);
#else
    int kept = 0;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        out[kept] = values[lane];
        kept += bins[lane] < binning.last;
    }
    return kept;
#endif
}

/* Write start + lane, for each lane whose bit is set, to the head of `out`, which has room for all. Returns how many. */
INLINE int list_lanes(uint64_t bits, int32_t start, int32_t *out) {
#if VECTOR_BYTES == 64
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(bits, (__m512i)(*(const ints *)COUNTING + start)));
    return __builtin_popcount(bits);
#else
    typedef int32_t four __attribute__((vector_size(16), aligned(4), may_alias));
    static const four LISTS[16] = {{0},    {0},       {1},       {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
                                   {3},    {0, 3},    {1, 3},    {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static const int8_t LENGTHS[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    int kept = 0;
    UNROLLED for (int lane = 0; lane < LANES; lane += 4) {
        *(four *)(out + kept) = LISTS[bits >> lane & 15] + (start + lane);
        kept += LENGTHS[bits >> lane & 15];
    }
    return kept;
#endif
}

static void add_keys(const float *row, const int32_t *weights, const int32_t *earliest, int64_t count, Binning binning,
                     int32_t *bins) {
    int32_t cells[MOST_ADDED], amounts[MOST_ADDED];
    int kept = 0;
    for (int j = 0; j < binning.size; j += BLOCK) __builtin_prefetch(bins + binning.size + j, 1); /* the next candidate's */
    for (int at = 0; at < count; at += LANES) {
        ints found = bins_of(*(const floats *)(row + at), binning, *(const ints *)(earliest + at));
        keep(found, binning, *(const ints *)(weights + at), amounts + kept);
        kept += keep(found, binning, found, cells + kept);
    }
    UNROLLED for (int j = 0; j < kept; j++) bins[cells[j]] += amounts[j];
}

static void add_entries(const void *entries, int single, const void *next, int64_t count, int32_t weight,
                        int32_t earliest, Binning binning, int32_t *bins) {
    typedef double wide __attribute__((vector_size(2 * VECTOR_BYTES), aligned(8), may_alias));
    int32_t cells[MOST_ADDED];
    ints starts = *(const ints *)COUNTING * binning.size;
    int kept = 0;
    for (int at = 0; at < count; at += LANES) {
        floats keys;
        if (single) {
            keys = *(const floats *)((const float *)entries + at);
            __builtin_prefetch((const float *)next + at, 0, 0);
        } else {
            keys = __builtin_convertvector(*(const wide *)((const double *)entries + at), floats);
            for (int line = 0; line < LANES; line += 8) __builtin_prefetch((const double *)next + at + line, 0, 0);
        }
        ints found = bins_of(choose(keys < FLT_MAX, keys, spread(FLT_MAX)), binning, earliest + (ints){0});
        kept += keep(found, binning, starts + found, cells + kept);
        starts += LANES * binning.size;
    }
    UNROLLED for (int j = 0; j < kept; j++) bins[cells[j]] += weight;
}

static void add_intervals(const float *keys, const BlockList *list, const int32_t *ends, float floor, float cap,
                          Binning binning, int32_t *bins) {
    const int32_t *weights = list->weights;
    int32_t points[MOST_ADDED], starts[MOST_ADDED];
    ints throughout = {0};
    int kept = 0;
    for (int at = 0; at < list->count * BLOCK; at += LANES) {
        floats key = *(const floats *)(keys + at), limit = *(const floats *)(list->limits + at);
        uint64_t spanning = bits_at_most(key, spread(floor)) & bits_at_most(spread(cap), limit);
        throughout = add_if_both(throughout, *(const ints *)(weights + at), key, spread(floor), spread(cap), limit);
        *(ints *)(starts + at) = bins_of(key, binning, (ints){0});
        kept += list_lanes(bits_at_most(key, spread(cap)) & ~spanning, at, points + kept);
    }
    bins[0] += sum_lanes(throughout);
    UNROLLED for (int j = 0; j < kept; j++) {
        bins[starts[points[j]]] += weights[points[j]];
        bins[ends[points[j]]] -= weights[points[j]];
    }
}

static void find_ends(const float *limits, float margin, int64_t count, Binning binning, int32_t *ends) {
    for (int at = 0; at < count; at += LANES) {
        ints bins = bins_of(*(const floats *)(limits + at) + margin, binning, (ints){0}) + 1;
        *(ints *)(ends + at) = (ints)choose(bins < binning.last, (floats)bins, (floats)(binning.last + (ints){0}));
    }
}

static int32_t first_reaching(const int32_t *bins, int32_t start, int32_t stop, int32_t needed) {
    int32_t total = 0, bin = 0;
    for (; bin < stop; bin += BLOCK) {
        ints sums = {0}, gains = {0};
        for (int lane = 0; lane < BLOCK; lane += LANES) {
            ints counts = *(const ints *)(bins + bin + lane);
            sums += counts, gains += counts & (counts > 0);
        }
        if (bin + BLOCK <= start || total + (int64_t)sum_lanes(gains) < needed) total += sum_lanes(sums);
        else for (int32_t at = bin; at < bin + BLOCK; at++)
            if ((total += bins[at]) >= needed && at >= start) return at < stop ? at : stop;
    }
    return stop;
}

const BinTiles VARIANT(bin_tiles) = {add_keys, add_entries, add_intervals, find_ends, first_reaching};
