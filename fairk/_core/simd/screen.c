/* A few sites against two vectors of points, held in registers. Lanes run across points. */
#include "floats.h"
#include "rows.h"

#define HEIGHT (VECTOR_BYTES == 64 ? TILE : TILE / 2) /* as many sites as the registers hold */
#define VECTORS (BLOCK / LANES)                       /* in a block */
#define CHUNK_BYTES 24576                             /* of points, kept in cache while the sites go by */

INLINE int is_split(const BlockList *list) { return list->row > list->width + 1; }

/* A row as `store` in float_filter.pyx writes it, but for its squared norm. */
INLINE void round_row(int split, int single, const Direction *direction, const char *row, const double *origin,
                      double scale, int64_t width, float *restrict out) {
    for (int64_t f = 0; f < width; f++) {
        double value = (adjacent_entry(row, single, direction, f) - origin[f]) * scale;
        value = value > -WIDEST ? value : -WIDEST;
        value = value < WIDEST ? value : WIDEST;
        out[f] = (float)value;
        if (split) out[width + 1 + f] = (float)(value - (float)value);
    }
}

/* Pack a block into slot 0 or 1 of those in hand. Lanes of no weight keep some other point. */
static __attribute__((noinline)) const float *pack(const BlockList *list, int64_t block, const int32_t *weights, int slot) {
    const Unpacked from = *list->unpacked;
    const int64_t width = list->width, row = list->row, *order = from.order + block * BLOCK;
    float *out = list->in_hand + slot * BLOCK * row, *rounded = list->in_hand + 2 * BLOCK * row;
    for (int lane = 0; lane < BLOCK; lane++) {
        if (!weights[lane]) continue;
        const Direction *direction = from.rows.directions ? from.rows.directions + order[lane] : NULL;
        const char *start = row_start(&from.rows, order[lane]);
        if (is_split(list)) round_row(1, from.rows.single, direction, start, from.origin, from.scale, width, rounded + lane * row);
        else round_row(0, from.rows.single, direction, start, from.origin, from.scale, width, rounded + lane * row);
        rounded[lane * row + width] = from.squares[block * BLOCK + lane];
    }
    row_tiles(VECTOR_BYTES / 32)->transpose(rounded, row, row, out, BLOCK);
    return out;
}

/* Fetch the rows of the list's points [start, stop) into the cache, as far as it has them. */
INLINE void prefetch_points(const BlockList *list, int64_t start, int64_t stop) {
    const Unpacked *from = list->unpacked;
    for (int64_t at = start; at < stop && at < list->count * BLOCK; at++)
        if (list->weights[at]) prefetch_entries(&from->rows, from->order[list->blocks[at / BLOCK] * BLOCK + at % BLOCK]);
}

/* A block's points, given their weights. */
INLINE const float *block_at(int stored, const BlockList *list, int64_t block, const int32_t *weights) {
    return stored ? list->points + block * list->row * BLOCK : pack(list, block, weights, 0);
}

/* Two blocks of a list that stores none, from a slot on, as a list that does. */
static BlockList packed_pair(const BlockList *list, int64_t slot) {
    static const int64_t BOTH[2] = {0, 1};
    BlockList pair = *list;
    pair.points = list->in_hand, pair.blocks = (int64_t *)BOTH, pair.count = 2;
    pair.weights += slot * BLOCK, pair.limits += slot * BLOCK;
    for (int j = 0; j < 2; j++) pack(list, list->blocks[slot + j], pair.weights + j * BLOCK, j);
    return pair;
}

/* One feature of a vector of points, less a site's. Remainders lie `width + 1` features on. */
INLINE floats difference(int split, int64_t width, const float *points, const float *site) {
    floats step = *(const floats *)points - *site;
    if (split) step += *(const floats *)(points + (width + 1) * BLOCK) - site[width + 1];
    return step;
}

INLINE floats extend(int form, floats key, floats step) {
    floats length = (floats)((ints)step & INT32_MAX);
    if (form == SQUARES) return multiply_add(step, step, key);
    if (form == SUMS) return key + length;
    return larger(key, length);
}

/* Points [start, stop) of the list against `height` sites. It adds to `totals` if given, else it stores. */
INLINE void tile(int form, int split, int height, const BlockList *list, size_t start, size_t stop,
                 const float *sites, const float *caps, int32_t *totals, float *out, int64_t stride) {
    const int64_t width = list->width, row = list->row;
    ints total[HEIGHT];
    UNROLLED for (int s = 0; s < height; s++) total[s] = (ints){0};
    for (size_t at = start; at < stop; at += 2 * LANES) {
        const float *points[2];
        floats key[HEIGHT][2];
        UNROLLED for (int v = 0; v < 2; v++) {
            size_t point = at + v * LANES;
            points[v] = list->points + list->blocks[point / BLOCK] * row * BLOCK + point % BLOCK;
            floats norms = *(const floats *)(points[v] + width * BLOCK);
            UNROLLED for (int s = 0; s < height; s++) {
                if (form == DOTS) key[s][v] = norms + sites[s * row + width];
                else key[s][v] = spread(0);
            }
        }
        int64_t feature = 0;
        do {
            UNROLLED for (int s = 0; s < height; s++) {
                UNROLLED for (int v = 0; v < 2; v++) {
                    const float *point = points[v] + feature * BLOCK, *site = sites + s * row + feature;
                    if (form == DOTS) key[s][v] = multiply_add(*(const floats *)point, spread(*site), key[s][v]);
                    else key[s][v] = extend(form, key[s][v], difference(split, width, point, site));
                }
            }
        } while (++feature < width);
        UNROLLED for (int v = 0; v < 2; v++) {
            floats limit = *(const floats *)(list->limits + at + v * LANES);
            ints weight = *(const ints *)(list->weights + at + v * LANES);
            UNROLLED for (int s = 0; s < height; s++) {
                if (totals) total[s] = add_if_both(total[s], weight, key[s][v], limit, key[s][v], spread(caps[s]));
                else *(floats *)(out + s * stride + at + v * LANES) =
                         choose(key[s][v] <= limit, key[s][v], spread(INFINITY));
            }
        }
    }
    if (totals) UNROLLED for (int s = 0; s < height; s++) totals[s] += sum_lanes(total[s]);
}

/* The whole list against `count` sites, a chunk of points at a time. */
INLINE void all_tiles(int form, int split, int counting, const BlockList *list, const float *sites, int64_t count,
                      const float *caps, int32_t *totals, float *out, int64_t stride) {
    const int64_t row = list->row;
    const size_t points = list->count * BLOCK, chunk = 2 * BLOCK * (1 + CHUNK_BYTES / (2 * BLOCK * 4 * row));
    for (size_t start = 0; start < points; start += chunk) {
        size_t stop = start + chunk < points ? start + chunk : points;
        for (int64_t s = 0; s < count; s += HEIGHT) {
            int32_t found[HEIGHT] = {0};
            const float *cap = counting ? caps + s : NULL;
            float *keys = counting ? NULL : out + s * stride;
            int32_t *sums = counting ? found : NULL;
            if (count - s == 1) tile(form, split, 1, list, start, stop, sites + s * row, cap, sums, keys, stride);
            else tile(form, split, HEIGHT, list, start, stop, sites + s * row, cap, sums, keys, stride);
            if (counting) for (int j = 0; j < HEIGHT; j++) totals[s + j] += found[j];
        }
    }
}

/* Call the build of a function for the list's way of summing differences. */
#define FOR_SPLIT(function, form, ...) \
    (is_split(list) ? function(form, 1, __VA_ARGS__) : function(form, 0, __VA_ARGS__))
#define FOR_DIFFERENCES(function, ...)                                    \
    (list->form == SUMS     ? FOR_SPLIT(function, SUMS, __VA_ARGS__)   \
     : list->form == MAXIMA ? FOR_SPLIT(function, MAXIMA, __VA_ARGS__) \
                                : FOR_SPLIT(function, SQUARES, __VA_ARGS__))
#define ALL_TILES(...) (list->form == DOTS ? all_tiles(DOTS, 0, __VA_ARGS__) : FOR_DIFFERENCES(all_tiles, __VA_ARGS__));

/* As `all_tiles`, for a list that stores its blocks. It counts if it is given totals. */
static void stored_tiles(const BlockList *list, const float *sites, int64_t count, const float *caps, int32_t *totals,
                         float *out, int64_t stride) {
    if (totals) { ALL_TILES(1, list, sites, count, caps, totals, NULL, 0) }
    else { ALL_TILES(0, list, sites, count, NULL, NULL, out, stride) }
}

/* The same for one that does not. While one pair of blocks meets the sites, the rows of the next are fetched. */
static void packed_tiles(const BlockList *list, const float *sites, int64_t count, const float *caps, int32_t *totals,
                         float *out, int64_t stride) {
    for (int64_t slot = 0; slot < list->count; slot += 2) {
        const BlockList pair = packed_pair(list, slot);
        const int64_t next = (slot + 2) * BLOCK;
        for (int64_t s = 0; s < count; s += TILE) {
            int64_t some = count - s < TILE ? count - s : TILE;
            prefetch_points(list, next + 2 * BLOCK * s / count, next + 2 * BLOCK * (s + some) / count);
            if (totals) stored_tiles(&pair, sites + s * pair.row, some, caps + s, totals + s, NULL, 0);
            else stored_tiles(&pair, sites + s * pair.row, some, NULL, NULL, out + s * stride + slot * BLOCK, stride);
        }
    }
}

static void count(const BlockList *list, const float *sites, int64_t sites_count, const float *caps,
                  int32_t *totals) {
    for (int64_t s = 0; s < (sites_count + TILE - 1) / TILE * TILE; s++) totals[s] = 0;
    (list->points ? stored_tiles : packed_tiles)(list, sites, sites_count, caps, totals, NULL, 0);
}

/* One feature of a vector of points, less that of the nearest point of a box, or its negative. */
INLINE floats box_difference(int split, int64_t width, const float *points, const float *lower, const float *upper) {
    if (split)
        return larger(larger(-difference(1, width, points, lower), difference(1, width, points, upper)), spread(0));
    return *(const floats *)points - smaller(larger(*(const floats *)points, spread(*lower)), spread(*upper));
}

/* The keys from some vectors of a block's points to the nearest points of a box. */
INLINE void box_keys(int form, int split, int64_t width, int vectors, const float *points, const float *lower,
                     const float *upper, floats *keys) {
    UNROLLED for (int v = 0; v < vectors; v++) keys[v] = spread(0);
    for (int64_t feature = 0; feature < width; feature++)
        UNROLLED for (int v = 0; v < vectors; v++) {
            const float *point = points + feature * BLOCK + v * LANES;
            keys[v] = extend(form, keys[v], box_difference(split, width, point, lower + feature, upper + feature));
        }
}

/* The weights of the points in a slot of the list, with 0 for those that count for no site in the box. */
INLINE void near_box(int form, int split, int stored, int64_t width, const BlockList *list, int64_t slot,
                     const float *lower, const float *upper, float cap, ints *near) {
    const ints *weights = (const ints *)(list->weights + slot * BLOCK);
    const floats *limits = (const floats *)(list->limits + slot * BLOCK);
    floats keys[VECTORS];
    box_keys(form, split, width, VECTORS, block_at(stored, list, list->blocks[slot], list->weights + slot * BLOCK), lower,
             upper, keys);
    UNROLLED for (int v = 0; v < VECTORS; v++)
        near[v] = add_if_both((ints){0}, weights[v], keys[v], limits[v], keys[v], spread(cap));
}

INLINE int32_t count_box_as(int form, int split, int stored, int64_t width, const BlockList *list, const float *lower,
                            const float *upper, float cap) {
    ints total = {0}, near[VECTORS];
    for (int64_t slot = 0; slot < list->count; slot++) {
        near_box(form, split, stored, width, list, slot, lower, upper, cap, near);
        UNROLLED for (int v = 0; v < VECTORS; v++) total += near[v];
    }
    return sum_lanes(total);
}

INLINE int32_t prune_by_box_as(int form, int split, int stored, BlockList *list, const float *lower, const float *upper,
                               float cap) {
    const BlockList source = *list;
    ints total = {0}, near[VECTORS];
    int64_t kept = 0;
    for (int64_t slot = 0; slot < source.count; slot++) {
        ints found = {0};
        near_box(form, split, stored, source.width, stored ? &source : list, slot, lower, upper, cap, near);
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            found += ((ints *)(source.weights + kept * BLOCK))[v] = near[v];
            ((floats *)(source.limits + kept * BLOCK))[v] = ((const floats *)(source.limits + slot * BLOCK))[v];
        }
        source.blocks[kept] = source.blocks[slot];
        kept += bits_at_most(spread(1), __builtin_convertvector(found, floats)) != 0;
        total += found;
    }
    list->count = kept;
    return sum_lanes(total);
}

static int32_t prune_by_box(BlockList *list, const float *lower, const float *upper, float cap) {
    if (!list->points) return FOR_DIFFERENCES(prune_by_box_as, 0, list, lower, upper, cap);
    return FOR_DIFFERENCES(prune_by_box_as, 1, list, lower, upper, cap);
}

static int32_t count_box(const BlockList *list, const float *lower, const float *upper, float cap) {
    if (!list->points) return FOR_DIFFERENCES(count_box_as, 0, list->width, list, lower, upper, cap);
    /* A constant width keeps a box on a map or the globe in registers. */
    if (list->form == SQUARES && list->width == 2 && !is_split(list))
        return count_box_as(SQUARES, 0, 1, 2, list, lower, upper, cap);
    if (list->form == SQUARES && list->width == 3 && !is_split(list))
        return count_box_as(SQUARES, 0, 1, 3, list, lower, upper, cap);
    return FOR_DIFFERENCES(count_box_as, 1, list->width, list, lower, upper, cap);
}

INLINE void bin_by_box_as(int form, int split, int stored, const BlockList *list, const int32_t *weights, size_t start,
                          size_t stop, const BoxBins *box) {
    int32_t found[MOST_BINNED + 2 * LANES], *bins = box->bins;
    const size_t first = start / LANES * LANES;
    const floats lanes = __builtin_convertvector(*(const ints *)COUNTING, floats);
    for (size_t at = first; at < stop; at += LANES) {
        const float *points = block_at(stored, list, at / BLOCK, weights + at / BLOCK * BLOCK) + at % BLOCK;
        floats length;
        box_keys(form, split, list->width, 1, points, box->lower, box->upper, &length);
        if (form == SQUARES) length = roots(length);
        floats bin = larger((length - box->origin) * box->scale + 1, -lanes);
        *(ints *)(found + at - first) = __builtin_convertvector(smaller(bin, lanes + (float)box->last), ints);
    }
    for (size_t at = start; at < stop; at++) bins[found[at - first]] += weights[at];
}

static void bin_by_box(const BlockList *list, const int32_t *weights, int64_t start, int64_t stop, const BoxBins *box) {
    if (list->points) FOR_DIFFERENCES(bin_by_box_as, 1, list, weights, start, stop, box);
    else FOR_DIFFERENCES(bin_by_box_as, 0, list, weights, start, stop, box);
}

static void keys(const BlockList *list, const float *sites, int64_t sites_count, float *out, int64_t stride) {
    (list->points ? stored_tiles : packed_tiles)(list, sites, sites_count, NULL, NULL, out, stride);
}

static void count_windows(const BlockList *list, const float *row, const float *caps, const float *floors,
                          int32_t *totals) {
    ints total[WINDOWS] = {{0}};
    for (int64_t at = 0; at < list->count * BLOCK; at += LANES) {
        floats key = *(const floats *)(row + at), limit = *(const floats *)(list->limits + at);
        ints weight = *(const ints *)(list->weights + at);
        UNROLLED for (int window = 0; window < WINDOWS; window++)
            total[window] = add_if_both(total[window], weight, key, spread(caps[window]), spread(floors[window]), limit);
    }
    for (int window = 0; window < WINDOWS; window++) totals[window] = sum_lanes(total[window]);
}

/* Copy lanes [first, last) of a block to a slot of the list, keeping its other weights if `shared`. */
INLINE void append_block(const BlockList *list, int64_t slot, const int32_t *weights, const float *limits,
                         int64_t block, int32_t first, int32_t last, int shared, float floor) {
    list->blocks[slot] = block;
    for (int lane = 0; lane < BLOCK; lane += LANES) {
        ints lanes = *(const ints *)(COUNTING + lane), *out = (ints *)(list->weights + slot * BLOCK + lane);
        floats limit = *(const floats *)(limits + block * BLOCK + lane);
        ints weight = *(const ints *)(weights + block * BLOCK + lane) & (limit >= floor);
        if (first > 0 || last < BLOCK) weight &= (lanes >= first) & (lanes < last);
        if (shared) weight |= *out;
        *out = weight;
        *(floats *)(list->limits + slot * BLOCK + lane) = choose(limit >= floor, limit, spread(-INFINITY));
    }
}

static void append(BlockList *list, const int32_t *weights, const float *limits, int64_t start, int64_t stop,
                   float floor) {
    if (start == stop) return;
    const BlockList out = *list;
    int64_t block = start / BLOCK, final = (stop - 1) / BLOCK;
    int shared = out.count > 0 && out.blocks[out.count - 1] == block; /* with the run before */
    int64_t slot = out.count - shared;
    int32_t last = (int32_t)(stop - final * BLOCK);
    append_block(&out, slot++, weights, limits, block, start % BLOCK, block < final ? BLOCK : last, shared, floor);
    while (++block < final) append_block(&out, slot++, weights, limits, block, 0, BLOCK, 0, floor);
    if (block == final) append_block(&out, slot++, weights, limits, block, 0, last, 0, floor);
    list->count = slot;
}

const ScreenTiles VARIANT(screen_tiles) = {append, count, count_box, prune_by_box, keys, count_windows, bin_by_box};
