/* Tiles for the searches for cheap centres. */
#include "scan.h"
#include "strip.h"

INLINE uint32_t within_as(int metric, const double *strip, int64_t width, const double *site, const double *limit,
                          double *out) {
    uint32_t bits = 0;
    for (int start = 0; start < STRIP; start += PART) {
        doubles total[VECTORS];
        raw_lengths(metric, strip + start, width, site, total);
        for (int v = 0; v < VECTORS; v++) {
            ((doubles *)(out + start))[v] = total[v];
            bits |= (uint32_t)bits_below(total[v], ((const doubles *)(limit + start))[v]) << (start + v * LANES);
        }
    }
    return bits;
}

static uint32_t within(int metric, const double *strip, int64_t width, const double *site, const double *limit,
                       double *out) {
    return FOR_METRIC(within_as, strip, width, site, limit, out);
}

static void two_nearest(int metric, const double *strip, int64_t width, const double *sites, int64_t count,
                        int64_t *label, double *first, double *second) {
    FOR_METRIC(rank_sites, 0, strip, width, sites, NULL, count, 0, label, first, second);
}

static void gaps(const double *first, const double *second, double shrink, double *restrict out) {
    for (int point = 0; point < STRIP; point++) out[point] = shrink * sqrt(second[point]) - sqrt(first[point]);
}

static uint32_t under(const double *raw, double limit) {
    uint32_t bits = 0;
    for (int start = 0; start < STRIP; start += LANES)
        bits |= (uint32_t)bits_below(*(const doubles *)(raw + start), (doubles){0} + limit) << start;
    return bits;
}

static void add(uint32_t lanes, int64_t amount, int64_t *totals) {
    longs bits, all = (longs){0} + lanes;
    for (int lane = 0; lane < LANES; lane++) bits[lane] = 1 << lane;
    for (int start = 0; start < STRIP; start += LANES, bits <<= LANES)
        *(longs *)(totals + start) += amount & ((all & bits) == bits);
}

const ScanTiles VARIANT(scan_tiles) = {within, two_nearest, gaps, under, add};
