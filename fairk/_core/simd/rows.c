/* Rows of a matrix, turned into keys. */
#include "rows.h"
#include "floats.h"

INLINE float key_of(const void *entries, int single, int64_t j, double limit) {
    double value = single ? ((const float *)entries)[j] : ((const double *)entries)[j];
    return (float)(value < limit ? (value < FLT_MAX ? value : FLT_MAX) : INFINITY);
}

static void round_entries(const void *entries, int single, int64_t count, double limit, float *out) {
    for (int64_t j = 0; j < count; j++) out[j] = key_of(entries, single, j, limit);
}

static void round_each(const void *entries, int single, int64_t count, const double *limits, float *restrict out) {
    for (int64_t j = 0; j < count; j++) out[j] = key_of(entries, single, j, limits[j]);
}

#define PAIRS_2(j) j, j + LANES, j + 1, j + 1 + LANES
#define PAIRS_4(j) PAIRS_2(j), PAIRS_2(j + 2)
#if VECTOR_BYTES == 64
#define INTERLEAVE(j) PAIRS_4(j), PAIRS_4(j + 4)
#elif VECTOR_BYTES == 32
#define INTERLEAVE PAIRS_4
#else
#define INTERLEAVE PAIRS_2
#endif
#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ints){__VA_ARGS__})
#endif

/* log2(LANES) rounds of interleaving its halves transpose a square. */
static void transpose(const float *rows, int64_t row_stride, int64_t count, float *out, int64_t stride) {
    for (int64_t start = 0; start < count; start += LANES) {
        for (int part = 0; part < BLOCK; part += LANES) {
            floats now[LANES], next[LANES];
            for (int lane = 0; lane < LANES; lane++) now[lane] = *(const floats *)(rows + (part + lane) * row_stride + start);
            UNROLLED for (int span = 1; span < LANES; span *= 2) {
                UNROLLED for (int j = 0; j < LANES / 2; j++) {
                    next[2 * j] = SHUFFLE(now[j], now[j + LANES / 2], INTERLEAVE(0));
                    next[2 * j + 1] = SHUFFLE(now[j], now[j + LANES / 2], INTERLEAVE(LANES / 2));
                }
                for (int lane = 0; lane < LANES; lane++) now[lane] = next[lane];
            }
            for (int lane = 0; lane < LANES && start + lane < count; lane++) *(floats *)(out + (start + lane) * stride + part) = now[lane];
        }
    }
}

const RowTiles VARIANT(row_tiles) = {round_entries, round_each, transpose};
