/* Exact float64 distances from a strip of points to one site. */
#ifndef FAIRK_EXACT_H
#define FAIRK_EXACT_H

#include <stdint.h>
#include "metrics.h"
#include "variants.h"

enum { STRIP = 32 };

/* A strip holds STRIP points feature by feature: strip[feature * STRIP + point].
   The distances here are lengths: on the sphere, chords. */
typedef struct {
    void (*measure)(int metric, const double *strip, int64_t width, const double *site, double *out);
    /* Add these features to the raw lengths that earlier ones gave. */
    void (*extend)(int metric, const double *strip, int64_t width, const double *site, double *raw);
    /* The nearest of the sites listed in `choice`, the earliest listed on a tie, and the runner-up's distance. */
    void (*nearest)(int metric, const double *strip, int64_t width, const double *sites, const int64_t *choice,
                    int64_t count, int64_t *label, double *first, double *second);
} ExactTiles;

DECLARE(ExactTiles, exact_tiles);
static inline const ExactTiles *exact_tiles(int set) { return PICK(exact_tiles, set); }

#endif
