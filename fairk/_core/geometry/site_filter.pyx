"""The float32 filter for the nearest site of wide points. Its .pxd proves that it never rules out the nearest."""

from libc.math cimport INFINITY, NAN

from fairk._core.geometry.metrics cimport is_squared
from fairk._core.geometry.rows cimport Direction, entry, has_dense_rows, row_start
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport instruction_set
from fairk._core.settings cimport (
    FILTERED_FEATURES, FILTERED_SITES, LARGEST_NORM, MOST_FILTERED_FEATURES, PRODUCT_FLOOR, SITES_PER_CONTENDER)

ctypedef fused real:
    float
    double

cdef enum:
    CHAINS = 8  # sums that are advanced together, since each must add its features in order


cdef inline int64_t floats_per_worker(const SiteFilter* filter) noexcept nogil:
    """A strip, its rows before they are transposed, and its keys."""
    return STRIP * (2 * filter.points.width + filter.groups * SITE_GROUP)


cdef SiteFilter site_filter(int metric, const Rows* points, int64_t count, int workers, Arena* arena) noexcept nogil:
    """A filter with room for `count` sites; or, where it would not pay, one that is not in use."""
    cdef int64_t width = points.width, groups = (count + SITE_GROUP - 1) // SITE_GROUP
    cdef SiteFilter filter = SiteFilter(
        points=points, count=0, groups=groups, in_range=False, margin=1.1 * (3 * width + 16) / 2.0 ** 24, vectors=NULL,
        origin=NULL, sites=NULL, offsets=NULL, most_pairs=STRIP * (2 + count // SITES_PER_CONTENDER), floats=NULL,
        pairs=NULL, squares=NULL)
    if not (is_squared(metric) and FILTERED_FEATURES <= width <= MOST_FILTERED_FEATURES and count >= FILTERED_SITES
            and points.count >= STRIP):
        return filter
    filter.count = count
    filter.origin = <float*>take(arena, width, sizeof(float))
    filter.sites = <float*>take(arena, groups * SITE_GROUP * width, sizeof(float))
    filter.offsets = <float*>take(arena, groups * SITE_GROUP, sizeof(float))
    filter.floats = <float*>take(arena, workers * floats_per_worker(&filter), sizeof(float))
    filter.pairs = <int64_t*>take(arena, workers * (filter.most_pairs + STRIP), sizeof(int64_t))
    filter.squares = <double*>take(arena, workers * (filter.most_pairs + STRIP), sizeof(double))
    return filter


cdef void store_sites(SiteFilter* filter, const double* vectors) noexcept nogil:
    """Take the sites' dense rows, which must outlive their use. The origin is a median of three of them, so that one
    far site does not blur the others."""
    cdef int64_t site, f, width = filter.points.width
    cdef double a, b, c, norm
    cdef float value
    if not filter.count:
        return
    filter.vectors, filter.in_range = vectors, True
    for f in range(width):
        a, b, c = vectors[f], vectors[filter.count // 2 * width + f], vectors[(filter.count - 1) * width + f]
        filter.origin[f] = <float>max(min(a, b), min(max(a, b), c))
    for site in range(filter.count):
        norm = 0
        for f in range(width):
            value = <float>(vectors[site * width + f] - filter.origin[f])
            filter.sites[(site // SITE_GROUP * width + f) * SITE_GROUP + site % SITE_GROUP] = -2 * value
            norm += <double>value * value
        filter.offsets[site] = <float>((1 - <double>filter.margin) * norm - PRODUCT_FLOOR)
        filter.in_range &= norm < LARGEST_NORM
    for site in range(filter.count, filter.groups * SITE_GROUP):
        filter.offsets[site] = INFINITY


cdef void load_points(const SiteFilter* filter, const int64_t* points, int64_t lanes, float* strip) noexcept nogil:
    """Store the points as a strip, which is followed by as much scratch."""
    cdef Rows rows = filter.points[0]
    cdef int64_t lane, f
    if has_dense_rows(&rows):
        product_tiles(instruction_set()).load(&rows, points, lanes, filter.origin, strip + STRIP * rows.width, strip)
        return
    for f in range(rows.width):
        for lane in range(lanes):
            strip[f * STRIP + lane] = <float>(entry(&rows, points[lane], f) - filter.origin[f])


cdef inline float square_above(float key, float norm, float margin) noexcept nogil:
    """At least the squared distance of a pair with this key, whose point has this squared norm (step 5)."""
    return (key + (<float>7 * margin * norm + <float>(3 * PRODUCT_FLOOR))) * (<float>1 + <float>5 * margin)


cdef bint find_contenders(const SiteFilter* filter, const int64_t* points, int64_t lanes, Wanted wanted, int worker,
                          Contenders* out) noexcept nogil:
    """List the pairs of a site and one of up to STRIP points that must be measured to know what is wanted.

    Returns False if the caller is to measure them all: the filter is not in use, or float32 cannot tell them apart.
    """
    if not filter.in_range:
        return False
    cdef const ProductTiles* tiles = product_tiles(instruction_set())
    cdef int64_t lane, unsure = 0, too_large = 0, width = filter.points.width
    cdef float* strip = filter.floats + worker * floats_per_worker(filter)
    cdef float* keys = strip + 2 * STRIP * width
    cdef int64_t* pairs = filter.pairs + worker * (filter.most_pairs + STRIP)
    cdef float margin = filter.margin
    cdef float[STRIP] limits
    cdef LeastKeys least
    load_points(filter, points, lanes, strip)
    tiles.keys(strip, width, filter.sites, filter.offsets, filter.groups, 1 - margin, keys, &least)
    for lane in range(STRIP):
        out.label[lane], out.below_second[lane] = least.label[lane], max(least.second[lane], <float>0)
        out.above_first[lane] = square_above(least.first[lane], least.norm[lane], margin)
    for lane in range(lanes):
        too_large += not least.norm[lane] < <float>LARGEST_NORM
        unsure += least.second[lane] <= out.above_first[lane]
    out.count, out.pairs, out.squares = 0, pairs, filter.squares + worker * (filter.most_pairs + STRIP)
    if too_large or (wanted == LABEL and not unsure):
        return not too_large
    for lane in range(STRIP):
        if lane >= lanes or (wanted == LABEL and least.second[lane] > out.above_first[lane]):
            limits[lane] = NAN  # no key is at most this, not even a spare lane's
        elif wanted == TWO_DISTANCES:
            limits[lane] = square_above(least.second[lane], least.norm[lane], margin)
        else:
            limits[lane] = out.above_first[lane]
    out.count = tiles.list(keys, filter.count, limits, filter.most_pairs, pairs)
    return out.count <= filter.most_pairs


cdef inline void sum_squares(const real** rows, int64_t step, const Direction* directions, const double** sites,
                             int64_t width, double* out) noexcept nogil:
    """The exact squared distances of CHAINS pairs. A row's entries are `step` bytes apart. `directions` are the
    rows', or NULL."""
    cdef double[CHAINS] totals
    cdef double value
    cdef int64_t f, j
    for j in range(CHAINS):
        totals[j] = 0
    for f in range(width):
        for j in range(CHAINS):
            value = (<const real*>(<const char*>rows[j] + f * step))[0]
            if directions != NULL:
                value = value * directions[j].scale / directions[j].length
            totals[j] += (value - sites[j][f]) * (value - sites[j][f])
    for j in range(CHAINS):
        out[j] = totals[j]


cdef void measure_contenders(const SiteFilter* filter, const int64_t* points, Contenders* found) noexcept nogil:
    """Fill in `found.squares`, given the points that `find_contenders` was."""
    cdef const Rows* rows = filter.points
    cdef const char* starts[CHAINS]
    cdef const double* sites[CHAINS]
    cdef Direction[CHAINS] chosen
    cdef const Direction* directions = NULL if rows.directions == NULL else &chosen[0]
    cdef int64_t j, pair, done = 0
    while done < found.count:
        for j in range(CHAINS):
            pair = found.pairs[min(done + j, found.count - 1)]
            starts[j] = row_start(rows, points[pair % STRIP])
            if directions != NULL:
                chosen[j] = rows.directions[points[pair % STRIP]]
            sites[j] = filter.vectors + pair // STRIP * rows.width
        if rows.single:
            sum_squares(<const float**>starts, rows.column_stride, directions, sites, rows.width, found.squares + done)
        else:
            sum_squares(<const double**>starts, rows.column_stride, directions, sites, rows.width, found.squares + done)
        done += CHAINS
