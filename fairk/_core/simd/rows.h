/* The tiles that read a precomputed matrix. */
#ifndef FAIRK_ROWS_H
#define FAIRK_ROWS_H

#include <stdint.h>
#include "variants.h"

typedef struct {
    /* out[j] = the key of a matrix entry, or infinity unless it is under the limit, for adjacent entries. */
    void (*round_entries)(const void *entries, int single, int64_t count, double limit, float *out);
    /* The same for entries that each have a limit of their own. */
    void (*round_each)(const void *entries, int single, int64_t count, const double *limits, float *out);
    /* out[j * stride + lane] = rows[lane * row_stride + j], for BLOCK rows and `count` columns. */
    void (*transpose)(const float *rows, int64_t row_stride, int64_t count, float *out, int64_t stride);
} RowTiles;

DECLARE(RowTiles, row_tiles);
static inline const RowTiles *row_tiles(int set) { return PICK(row_tiles, set); }

#endif
