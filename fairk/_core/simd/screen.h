/* The float32 tiles of the counting engine. float_filter.pxd says what a key is and bounds its error. */
#ifndef FAIRK_SCREEN_H
#define FAIRK_SCREEN_H

#include <stdint.h>
#include "arrays.h"
#include "metrics.h"
#include "variants.h"

enum {
    BLOCK = 16, /* points that are stored together */
    TILE = 8,   /* sites that are measured together */
    WINDOWS = 5, /* of radii, that one pass over a row of keys counts */
    MOST_BINNED = 128,
    PACKED_BLOCKS = 4 /* two for the tiles, and the rows of one before they are transposed, which reads past them */
};

#define WIDEST 0x1p41 /* of a stored coordinate, so that keys are finite */

/* What blocks are packed from, where the filter does not store them. The rows' entries are adjacent. */
typedef struct {
    Rows rows;
    const int64_t *order; /* position -> row */
    const double *origin;
    double scale;
    const float *squares; /* the points' squared norms, by position */
} Unpacked;

/* An even number of blocks of the filter's points, with a weight and a limit for each of their points. A block holds BLOCK
   points feature by feature, then their squared norms, and then if it is split the features' remainders. */
typedef struct {
    const float *points; /* NULL if each block is packed as it is needed, with only the points that have a weight */
    int64_t width;
    int64_t row; /* floats for each point or site: width + 1, or 2 width + 1 if split */
    int form;
    int64_t count;
    int64_t *blocks;
    int32_t *weights;
    float *limits;
    const Unpacked *unpacked;
    float *in_hand; /* room for PACKED_BLOCKS blocks, if `points` is NULL */
} BlockList;

/* A histogram of the lengths to a box. */
typedef struct {
    const float *lower, *upper;
    float origin, scale;
    int32_t last;
    int32_t *bins;
} BoxBins;

/* Every array indexed by site has room for a multiple of TILE. */
typedef struct {
    /* Add positions [start, stop), which follow all that it has. A block's other points, and those with a
       limit under the floor, get no weight. The latter get a limit of -infinity too. */
    void (*append)(BlockList *, const int32_t *weights, const float *limits, int64_t start, int64_t stop,
                   float floor);
    /* totals[site] = the weight of the points with key <= min(limit, caps[site]). */
    void (*count)(const BlockList *, const float *sites, int64_t count, const float *caps, int32_t *totals);
    /* The same for one box, from its nearest point to each; keys are summed from differences. */
    int32_t (*count_box)(const BlockList *, const float *lower, const float *upper, float cap);
    /* As count_box, and it drops the blocks in which nothing counts, which may leave an odd number. */
    int32_t (*prune_by_box)(BlockList *, const float *lower, const float *upper, float cap);
    /* out[site * stride + point] = the key, or infinity where it is over the point's limit. */
    void (*keys)(const BlockList *, const float *sites, int64_t count, float *out, int64_t stride);
    /* totals[window] = the weight of the points with key <= caps[window] and limit >= floors[window]. */
    void (*count_windows)(const BlockList *, const float *keys, const float *caps, const float *floors, int32_t *totals);
    /* For up to MOST_BINNED points at positions [start, stop), whatever blocks the list has: add each weight to bin
       1 + (length - origin) * scale, rounded down. A length is the key for the box's nearest point, or its root if it is
       squared. What falls before bin 1 or from `last` on is spread over the BLOCK bins on that side, since additions to
       one bin would wait for each other. */
    void (*bin_by_box)(const BlockList *, const int32_t *weights, int64_t start, int64_t stop, const BoxBins *);
} ScreenTiles;

DECLARE(ScreenTiles, screen_tiles);
static inline const ScreenTiles *screen_tiles(int set) { return PICK(screen_tiles, set); }

#endif
