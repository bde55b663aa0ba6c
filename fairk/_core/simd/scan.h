/* The tiles of the searches for cheap centres. They work on raw lengths (see geometry/metrics.pxd). */
#ifndef FAIRK_SCAN_H
#define FAIRK_SCAN_H

#include "exact.h"

typedef struct {
    /* Raw lengths from a strip to a site. Bit i of the result says that out[i] < limit[i]. */
    uint32_t (*within)(int metric, const double *strip, int64_t width, const double *site, const double *limit,
                       double *out);
    /* The nearest site, the earliest on a tie, and the two least raw lengths. */
    void (*two_nearest)(int metric, const double *strip, int64_t width, const double *sites, int64_t count,
                        int64_t *label, double *first, double *second);
    /* out[point] = shrink * sqrt(second[point]) - sqrt(first[point]). */
    void (*gaps)(const double *first, const double *second, double shrink, double *out);
    /* Bit i of the result says that raw[i] < limit. */
    uint32_t (*under)(const double *raw, double limit);
    /* Add the amount to totals[i] for each bit i of `lanes`. */
    void (*add)(uint32_t lanes, int64_t amount, int64_t *totals);
} ScanTiles;

DECLARE(ScanTiles, scan_tiles);
static inline const ScanTiles *scan_tiles(int set) { return PICK(scan_tiles, set); }

#endif
