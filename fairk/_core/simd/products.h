/* Bounds on squared Euclidean distances from float32 dot products. geometry/site_filter.pxd proves them. */
#ifndef FAIRK_PRODUCTS_H
#define FAIRK_PRODUCTS_H

#include <stdint.h>
#include "arrays.h"
#include "exact.h"

enum { SITE_GROUP = 4 }; /* sites that are stored together, feature by feature */

typedef struct { /* of each point of a strip */
    int32_t label[STRIP]; /* the site with the least key */
    float first[STRIP];   /* that key */
    float second[STRIP];  /* the next */
    float norm[STRIP];    /* the point's squared norm */
} LeastKeys;

typedef struct {
    /* Write up to STRIP chosen rows of adjacent entries, less the origin, as a float32 strip. `scratch` has room for
       STRIP rows. */
    void (*load)(const Rows *, const int64_t *chosen, int64_t count, const float *origin, float *scratch, float *strip);
    /* keys[site * STRIP + point] = offsets[site] + shrink * the point's squared norm + its product with the site. */
    void (*keys)(const float *strip, int64_t width, const float *sites, const float *offsets, int64_t groups,
                 float shrink, float *keys, LeastKeys *least);
    /* List site * STRIP + point, ascending, for each key that is at most its point's limit, and return how many.
       It gives up past `most`, and `pairs` has room for STRIP more. */
    int64_t (*list)(const float *keys, int64_t count, const float *limits, int64_t most, int64_t *pairs);
} ProductTiles;

DECLARE(ProductTiles, product_tiles);
static inline const ProductTiles *product_tiles(int set) { return PICK(product_tiles, set); }

#endif
