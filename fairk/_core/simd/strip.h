/* What the float64 tiles share. Lanes run across points and features are added in order, so every instruction
   set gives the bits of a plain sum. */
#include <math.h>
#include <stddef.h>
#include "exact.h"
#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define LANES (VECTOR_BYTES / 8)
#define VECTORS 4 /* as many running sums as stay in registers beside the results */
#define PART (LANES * VECTORS)
typedef double doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
typedef int64_t longs __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));

#if defined(__AVX512F__)
#define lesser _mm512_min_pd
#define greater _mm512_max_pd
#define bits_below(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ)
#elif defined(__AVX2__)
#define lesser _mm256_min_pd
#define greater _mm256_max_pd
#define bits_below(a, b) _mm256_movemask_pd((__m256d)((a) < (b)))
#else
INLINE doubles blend(longs mask, doubles yes, doubles no) { return (doubles)((mask & (longs)yes) | (~mask & (longs)no)); }
INLINE doubles lesser(doubles a, doubles b) { return blend((longs)(a < b), a, b); }
INLINE doubles greater(doubles a, doubles b) { return blend((longs)(a > b), a, b); }
INLINE uint32_t bits_below(doubles a, doubles b) { return (a[0] < b[0]) | (a[1] < b[1]) << 1; }
#endif

/* Extend the raw lengths (see geometry/metrics.pxd) from PART points of a strip to a site. */
INLINE void add_features(int metric, const double *part, int64_t width, const double *site, doubles *total) {
    for (int64_t feature = 0; feature < width; feature++) {
        for (int v = 0; v < VECTORS; v++) {
            doubles step = ((const doubles *)(part + feature * STRIP))[v] - site[feature];
            doubles length = (doubles)((longs)step & INT64_MAX);
            if (metric == EUCLIDEAN) total[v] += step * step;
            else if (metric == MANHATTAN) total[v] += length;
            else if (metric == CHEBYSHEV) total[v] = greater(length, total[v]);
            else unknown_metric();
        }
    }
}

INLINE void raw_lengths(int metric, const double *part, int64_t width, const double *site, doubles *total) {
    for (int v = 0; v < VECTORS; v++) total[v] = (doubles){0};
    add_features(metric, part, width, site, total);
}

INLINE doubles roots(doubles squares) {
    for (int lane = 0; lane < LANES; lane++) squares[lane] = sqrt(squares[lane]);
    return squares;
}

/* The two nearest of the sites in `choice` (NULL for the first `count`), the earliest on a tie. Euclidean ones are
   ranked and given by their squares, unless `rooted`. With no site, the label is `none`. */
INLINE void rank_sites(int metric, int rooted, const double *strip, int64_t width, const double *sites,
                       const int64_t *choice, int64_t count, int64_t none, int64_t *label, double *first,
                       double *second) {
    for (int start = 0; start < STRIP; start += PART) {
        doubles total[VECTORS], best[VECTORS], next[VECTORS];
        longs which[VECTORS];
        for (int v = 0; v < VECTORS; v++) {
            best[v] = next[v] = (doubles){0} + INFINITY;
            which[v] = (longs){0} + none;
        }
        for (int64_t j = 0; j < count; j++) {
            int64_t site = choice ? choice[j] : j;
            raw_lengths(metric, strip + start, width, sites + site * width, total);
            for (int v = 0; v < VECTORS; v++) {
                if (rooted) total[v] = roots(total[v]);
                longs nearer = (longs)(total[v] < best[v]);
                which[v] = (nearer & site) | (~nearer & which[v]);
                next[v] = lesser(next[v], greater(total[v], best[v]));
                best[v] = lesser(best[v], total[v]);
            }
        }
        for (int v = 0; v < VECTORS; v++) {
            ((longs *)(label + start))[v] = which[v];
            ((doubles *)(first + start))[v] = best[v];
            ((doubles *)(second + start))[v] = next[v];
        }
    }
}
