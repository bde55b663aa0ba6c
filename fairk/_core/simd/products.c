/* A strip of points against all the sites, as a matrix product. Lanes run across points. */
#include "products.h"
#include "floats.h"
#include "rows.h"

#define MOST_GROUPS (VECTOR_BYTES == 64 ? 3 : 1) /* as many as the registers hold, for two vectors of points */
#define EACH_SITE _Pragma("GCC unroll 12") for (int s = 0; s < groups * SITE_GROUP; s++)

static void load(const Rows *rows, const int64_t *chosen, int64_t count, const float *restrict origin,
                 float *restrict scratch, float *strip) {
    const int64_t width = rows->width;
    const int single = rows->single;
    for (int64_t start = 0; start < count; start += BLOCK) {
        for (int64_t lane = start; lane < count && lane < start + BLOCK; lane++) {
            const char *row = row_start(rows, chosen[lane]);
            const Direction *direction = rows->directions ? rows->directions + chosen[lane] : NULL;
            float *out = scratch + (lane - start) * width;
            if (single && !direction) for (int64_t f = 0; f < width; f++) out[f] = ((const float *)row)[f] - origin[f];
            else for (int64_t f = 0; f < width; f++) out[f] = (float)(adjacent_entry(row, single, direction, f) - origin[f]);
        }
        row_tiles(VECTOR_BYTES / 32)->transpose(scratch, width, width, strip + start, STRIP);
    }
}

/* The keys of two vectors of points, whose own terms are `own`, for a few groups of sites. */
INLINE void tile(int groups, const float *points, int64_t width, const float *sites, const float *offsets,
                 const floats *own, float *out) {
    floats key[MOST_GROUPS * SITE_GROUP][2];
    EACH_SITE for (int v = 0; v < 2; v++) key[s][v] = own[v] + offsets[s];
    int64_t feature = 0;
    do {
        const floats *point = (const floats *)(points + feature * STRIP);
        EACH_SITE {
            floats site = spread(sites[(s / SITE_GROUP * width + feature) * SITE_GROUP + s % SITE_GROUP]);
            for (int v = 0; v < 2; v++) key[s][v] = multiply_add(point[v], site, key[s][v]);
        }
    } while (++feature < width);
    EACH_SITE for (int v = 0; v < 2; v++) ((floats *)(out + s * STRIP))[v] = key[s][v];
}

/* Fill in the two least of `count` keys, for two vectors of points from `start` on. */
INLINE void rank(const float *keys, int64_t count, int start, LeastKeys *least) {
    floats first[2] = {spread(INFINITY), spread(INFINITY)}, second[2] = {first[0], first[1]};
    ints label[2] = {{0}};
    for (int32_t site = 0; site < count; site++) {
        for (int v = 0; v < 2; v++) {
            floats key = ((const floats *)(keys + (int64_t)site * STRIP + start))[v];
            ints nearer = key < first[v];
            label[v] = (nearer & site) | (~nearer & label[v]);
            second[v] = smaller(second[v], larger(key, first[v]));
            first[v] = smaller(first[v], key);
        }
    }
    for (int v = 0; v < 2; v++) {
        ((ints *)(least->label + start))[v] = label[v];
        ((floats *)(least->first + start))[v] = first[v];
        ((floats *)(least->second + start))[v] = second[v];
    }
}

static void keys(const float *strip, int64_t width, const float *sites, const float *offsets, int64_t groups,
                 float shrink, float *out, LeastKeys *least) {
    for (int start = 0; start < STRIP; start += 2 * LANES) {
        floats own[2] = {{0}};
        for (int64_t feature = 0; feature < width; feature++) {
            const floats *point = (const floats *)(strip + feature * STRIP + start);
            for (int v = 0; v < 2; v++) own[v] = multiply_add(point[v], point[v], own[v]);
        }
        for (int v = 0; v < 2; v++) {
            ((floats *)(least->norm + start))[v] = own[v];
            own[v] *= shrink;
        }
        int64_t site = 0, count = groups * SITE_GROUP;
        for (; site + MOST_GROUPS * SITE_GROUP <= count; site += MOST_GROUPS * SITE_GROUP)
            tile(MOST_GROUPS, strip + start, width, sites + site * width, offsets + site, own, out + site * STRIP + start);
        for (; site < count; site += SITE_GROUP)
            tile(1, strip + start, width, sites + site * width, offsets + site, own, out + site * STRIP + start);
        rank(out, count, start, least);
    }
}

static int64_t list(const float *keys, int64_t count, const float *limits, int64_t most, int64_t *pairs) {
    int64_t found = 0;
    for (int64_t site = 0; site < count && found <= most; site++) {
        uint32_t bits = 0;
        for (int start = 0; start < STRIP; start += LANES)
            bits |= bits_at_most(*(const floats *)(keys + site * STRIP + start), *(const floats *)(limits + start)) << start;
        for (; bits; bits &= bits - 1) pairs[found++] = site * STRIP + __builtin_ctz(bits);
    }
    return found;
}

const ProductTiles VARIANT(product_tiles) = {load, keys, list};
