# Which sites can be nearest to a point, from a float32 matrix product, so that only those are measured exactly.
#
# A point x and a site c are stored as x' = float32(x - origin) and c' likewise. Let u = 2^-24, d be the width,
# S = |x'|^2 + |c'|^2, and D the squared distance as float64 sums it. The pair's *key* is
#
#     K = (1 - g) S - 2 x'.c' - floor,    with g = 1.1 (3d + 16) u, summed in float32.
#
# 1. Storing moves x by u |x'| and a little, so |x' - c'|^2 is within 4u S, and a little, of the real squared distance.
# 2. The two terms of (1 - g) S are each off by at most (d + 2) u of themselves, and a little.
# 3. The sum passes each term through at most d + 1 roundings, and the terms' magnitudes add up to at most 2S.
# 4. That makes (3d + 8) u S. The rest of g S covers "a little" (for d up to 2^14) and float64's own rounding, and the
#    floor covers underflow. Nothing overflows while squared norms are under LARGEST_NORM.
#    So K <= D <= K + 2g S + 2 floor.
# 5. By the triangle inequality |c'|^2 <= 2 |x'|^2 + 2 |x' - c'|^2. With that in S, and g < 0.004,
#    D <= (K + 7g |x'|^2 + 3 floor) (1 + 5g), which leaves room for its own rounding. It holds for every site.
#
# So a site whose key is over that bound for the least key is strictly farther than some other, by more than a root or
# an arc can round away. Keys differ between instruction sets, and so decide nothing but what is measured.
from libc.stdint cimport int32_t, int64_t

from fairk._core.geometry.rows cimport Rows
from fairk._core.runtime.arena cimport Arena


cdef extern from "products.h" nogil:
    enum:
        STRIP
        SITE_GROUP
    ctypedef struct LeastKeys:
        int32_t[STRIP] label
        float[STRIP] first
        float[STRIP] second
        float[STRIP] norm
    ctypedef struct ProductTiles:
        void (*load)(const Rows*, const int64_t*, int64_t, const float*, float*, float*) noexcept nogil
        void (*keys)(const float*, int64_t, const float*, const float*, int64_t, float, float*,
                     LeastKeys*) noexcept nogil
        int64_t (*list)(const float*, int64_t, const float*, int64_t, int64_t*) noexcept nogil
    const ProductTiles* product_tiles(int)

cdef enum Wanted:  # what the caller must know exactly of each point
    LABEL
    LEAST_DISTANCE
    TWO_DISTANCES

cdef struct SiteFilter:
    const Rows* points
    int64_t count  # of sites; 0 if the filter is not in use
    int64_t groups
    bint in_range  # whether float32 can hold the sites' squared norms
    float margin  # g
    const double* vectors  # the sites as given
    float* origin
    float* sites  # -2 c', a group at a time
    float* offsets  # (1 - g) |c'|^2 - floor; infinite for the spare sites of the last group
    int64_t most_pairs  # for a strip: with more, measuring every site is as fast
    float* floats  # scratch for each worker, as are the next two
    int64_t* pairs
    double* squares

cdef struct Contenders:  # what the filter leaves of a strip of points and all the sites
    int64_t count
    const int64_t* pairs  # site * STRIP + lane, ascending. A lane with no pair has its nearest site in `label`.
    double* squares  # each pair's exact squared distance, once `measure_contenders` has run
    int32_t[STRIP] label
    float[STRIP] above_first  # at least the least squared distance
    float[STRIP] below_second  # at most the second least


cdef SiteFilter site_filter(int metric, const Rows* points, int64_t count, int workers, Arena* arena) noexcept nogil
cdef void store_sites(SiteFilter* filter, const double* vectors) noexcept nogil
cdef bint find_contenders(const SiteFilter* filter, const int64_t* points, int64_t lanes, Wanted wanted, int worker,
                          Contenders* out) noexcept nogil
cdef void measure_contenders(const SiteFilter* filter, const int64_t* points, Contenders* found) noexcept nogil
