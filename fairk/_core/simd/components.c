/* A strip of points against every component of a mixture. Lanes run across points. */
#include <float.h>
#include "components.h"
#include "strip.h"

#define EACH_VECTOR _Pragma("GCC unroll 4") for (int v = 0; v < VECTORS; v++)

/* freedom + the squared whitened distance from PART points to component j. */
INLINE void squares(const Components *components, int64_t width, int64_t j, const double *part, doubles *total) {
    const double *mean = components->means + j * width, *whitener = components->whiteners + j * width * width;
    doubles offset[MOST_AXES][VECTORS], entry[VECTORS];
    EACH_VECTOR total[v] = (doubles){0} + components->freedom;
    for (int64_t a = 0; a < width; a++) {
        EACH_VECTOR {
            offset[a][v] = ((const doubles *)(part + a * STRIP))[v] - mean[a];
            entry[v] = offset[a][v] * whitener[a * width + a];
        }
        for (int64_t b = 0; b < a; b++) EACH_VECTOR entry[v] += offset[b][v] * whitener[a * width + b];
        EACH_VECTOR total[v] += entry[v] * entry[v];
    }
}

INLINE void rank_part(const Components *components, int64_t width, const double *part, int64_t *labels) {
    const doubles largest = (doubles){0} + DBL_MAX;
    doubles best[RANKED][VECTORS], total[VECTORS];
    for (int r = 0; r < RANKED; r++) EACH_VECTOR best[r][v] = largest;
    for (int64_t j = 0; j < components->count; j++) {
        squares(components, width, j, part, total);
        EACH_VECTOR {
            doubles score = lesser(total[v] * components->multipliers[j], largest); /* also in place of a NaN */
            score = (doubles)(((longs)score & -(int64_t)MOST_COMPONENTS) | j);
            for (int r = 0; r < RANKED; r++) {
                doubles worse = greater(score, best[r][v]);
                best[r][v] = lesser(score, best[r][v]);
                score = worse;
            }
        }
    }
    for (int r = 0; r < RANKED; r++)
        EACH_VECTOR ((longs *)(labels + r * STRIP))[v] = (longs)best[r][v] & (MOST_COMPONENTS - 1);
}

static void rank(const Components *components, const double *strip, int64_t *labels) {
    for (int start = 0; start < STRIP; start += PART) {
        if (components->width == 2) rank_part(components, 2, strip + start, labels + start);
        else rank_part(components, components->width, strip + start, labels + start);
    }
}

const ComponentTiles VARIANT(component_tiles) = {rank};
