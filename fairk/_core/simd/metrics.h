/* The metrics' codes, shared by the tiles and geometry/metrics.pxd. The tiles measure a metric in two places:
   `add_features` in strip.h (float64), and `extend` in screen.c (float32, by the form of its key). */
#ifndef FAIRK_METRICS_H
#define FAIRK_METRICS_H

#include <stdlib.h>

enum { EUCLIDEAN, MANHATTAN, CHEBYSHEV, SPHERE, MATRIX };

/* How a float32 key is computed: from squared differences, dot products, absolute differences, or their largest. */
enum { SQUARES, DOTS, SUMS, MAXIMA };

/* Whether a length is the root of a sum of squares. On the SPHERE, the tiles measure chords. */
static inline int is_squared(int metric) { return metric == EUCLIDEAN || metric == SPHERE; }

/* The end of every choice by metric. No input leads here, only a metric that was added without its case. */
static inline __attribute__((noreturn, cold)) int unknown_metric(void) { abort(); }

/* Call the build of an inline function for `metric`. */
#define FOR_METRIC(function, ...)                             \
    (is_squared(metric)    ? function(EUCLIDEAN, __VA_ARGS__) \
     : metric == MANHATTAN ? function(MANHATTAN, __VA_ARGS__) \
     : metric == CHEBYSHEV ? function(CHEBYSHEV, __VA_ARGS__) \
                           : (unknown_metric(), function(CHEBYSHEV, __VA_ARGS__)) /* never called; for its type */)

#endif
