/* Exact distances. */
#include "strip.h"

static void measure(int metric, const double *strip, int64_t width, const double *site, double *out) {
    for (int start = 0; start < STRIP; start += PART) {
        doubles total[VECTORS];
        FOR_METRIC(raw_lengths, strip + start, width, site, total);
        for (int v = 0; v < VECTORS; v++) ((doubles *)(out + start))[v] = total[v];
    }
    if (is_squared(metric))
        for (int point = 0; point < STRIP; point++) out[point] = sqrt(out[point]);
}

static void extend(int metric, const double *strip, int64_t width, const double *site, double *raw) {
    for (int start = 0; start < STRIP; start += PART) {
        doubles total[VECTORS];
        for (int v = 0; v < VECTORS; v++) total[v] = ((doubles *)(raw + start))[v];
        FOR_METRIC(add_features, strip + start, width, site, total);
        for (int v = 0; v < VECTORS; v++) ((doubles *)(raw + start))[v] = total[v];
    }
}

static void nearest(int metric, const double *strip, int64_t width, const double *sites, const int64_t *choice,
                    int64_t count, int64_t *label, double *first, double *second) {
    int64_t ties = 0;
    FOR_METRIC(rank_sites, 0, strip, width, sites, choice, count, -1, label, first, second);
    if (!is_squared(metric)) return;
    for (int point = 0; point < STRIP; point++) {
        first[point] = sqrt(first[point]);
        second[point] = sqrt(second[point]);
        ties += first[point] == second[point];
    }
    /* Squares rank the sites without a root for each. But two squares may share a root, and that is a tie. */
    if (ties) rank_sites(EUCLIDEAN, 1, strip, width, sites, choice, count, -1, label, first, second);
}

const ExactTiles VARIANT(exact_tiles) = {measure, extend, nearest};
