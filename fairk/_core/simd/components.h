/* The likeliest components of a mixture, as spectral/mixture.pyx defines their scores. */
#ifndef FAIRK_COMPONENTS_H
#define FAIRK_COMPONENTS_H

#include "exact.h"

enum {
    RANKED = 3,             /* the components that are ranked for each point */
    MOST_COMPONENTS = 1024, /* a power of two: a component's number takes the place of its score's last bits */
    MOST_AXES = 32,
};

typedef struct {
    int64_t count, width;
    const double *means, *whiteners, *multipliers; /* each whitener is width × width, and lower-triangular */
    double freedom;
} Components;

typedef struct {
    /* labels[rank * STRIP + point], lowest score first. Ranks past the number of components mean nothing. */
    void (*rank)(const Components *components, const double *strip, int64_t *labels);
} ComponentTiles;

DECLARE(ComponentTiles, component_tiles);
static inline const ComponentTiles *component_tiles(int set) { return PICK(component_tiles, set); }

#endif
