/* The tiles that keep the histograms of audits/histograms.pyx. */
#ifndef FAIRK_BINS_H
#define FAIRK_BINS_H

#include <stdint.h>
#include "screen.h"
#include "variants.h"

enum { MOST_ADDED = 1024 };

/* A key's bin is (key_bits(key) - origin) >> shift, or 0 under the origin. Floats that are not negative have the
   order of their bits, so the bins are nearly geometric. */
typedef struct {
    int32_t origin;
    int32_t shift;
    int32_t last; /* keys in this bin or past it are left out */
    int32_t size; /* of a histogram: a power of two, over `last` */
} Binning;

static inline int32_t key_bits(float key) {
    union { float key; int32_t bits; } both = {key};
    return both.bits;
}

static inline float key_of_bits(int32_t bits) {
    union { int32_t bits; float key; } both = {bits};
    return both.key;
}

typedef struct {
    /* bins[max(the key's bin, earliest)] += weight, for a multiple of BLOCK points up to MOST_ADDED. */
    void (*add_keys)(const float *keys, const int32_t *weights, const int32_t *earliest, int64_t count, Binning,
                     int32_t *bins);
    /* The same for one point and that many histograms, from adjacent entries of a matrix. It starts to fetch as many
       entries at `next`. */
    void (*add_entries)(const void *entries, int single, const void *next, int64_t count, int32_t weight,
                        int32_t earliest, Binning, int32_t *bins);
    /* For a list of up to MOST_ADDED points: where the key is at most the cap, add the weight to the key's bin and take
       it off bin ends[point]. Points that count all the way from the floor to the cap just go in the first bin. The
       cap's bin must be in the histogram. */
    void (*add_intervals)(const float *keys, const BlockList *list, const int32_t *ends, float floor, float cap,
                          Binning, int32_t *bins);
    /* ends[point] = the bin after that of limits[point] + margin, but at most `last`. */
    void (*find_ends)(const float *limits, float margin, int64_t count, Binning, int32_t *ends);
    /* The first bin in [start, stop) at which the running sum reaches what is needed, or `stop`. */
    int32_t (*first_reaching)(const int32_t *bins, int32_t start, int32_t stop, int32_t needed);
} BinTiles;

DECLARE(BinTiles, bin_tiles);
static inline const BinTiles *bin_tiles(int set) { return PICK(bin_tiles, set); }

#endif
