# The float32 filter's copy of the points, and the bound on its error.
#
# A row x is stored as x' = float32((x - origin) * scale), with scale a power of two. (Far outliers are
# clamped too, which only brings rows nearer: read x below as the clamped row.) The tiles compute a
# *key* for a pair: the distance of the stored rows, squared if it is Euclidean. `key_above(t, rho)` is at
# least the key of every pair whose exact distance is at most t, where rho is the norm of either row. So
# comparing keys with it can only err towards "maybe". With u = 2^-24, and lengths in scaled units:
#
# 1. The float64 distance is within a relative (d + 2) 2^-53 of the real one, but for squares that underflow,
#    which hide less than 1e-150 before scaling. `floor` covers that, and float32's own underflow.
# 2. Storing moves x by at most u |x| and a little, and |x| + |y| <= 2 rho + t by the triangle inequality.
#    So the stored rows are at most a = t + 2u (2 rho + t) + floor apart; the spare u absorbs step 1.
# 3. A key summed from differences passes each term through at most d + 3 roundings, so it is at most
#    a^p (1 + gamma), with gamma = exp((d + 6) u) - 1 >= (1 + u)^(d + 6) - 1.
# 4. A key summed as |x|^2 + |y|^2 - 2 x.y is off by at most gamma times the sum of its terms' magnitudes,
#    which is at most (|x| + |y|)^2. So it is at most a^2 + gamma (2 rho + a)^2.
#
# Where clusters are tiny beside their distance from the origin, step 2 blurs them. Then the filter is *split*: it
# also stores each remainder x'' = float32(x - x'), and a difference is (x' - y') + (x'' - y''). As |x''| <= u |x|,
# storing moves x by u^2 |x| and a little, and the difference errs by at most 2u of itself and 2u^2 (|x| + |y|).
# So step 2 holds with 8u^2 for 2u, once gamma has d + 12 for d + 6: a square has two more roundings, and the
# other four absorb step 1. The same holds for the nearest side of a box, with rho the largest norm in it.
#
# The three spare roundings in gamma cover the bound's own, to float32. A matrix entry's key is the entry
# rounded to float32, and rounding is monotone, so it needs no margin.
#
# The copy is stored only while it is small: for narrow points, few points and the smaller samples. Otherwise the tiles
# round each block from the rows when they come to it, to the same bits.
from libc.float cimport FLT_MAX
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from fairk._core.geometry.metrics cimport DOTS, SQUARES
from fairk._core.geometry.rows cimport Box, Rows
from fairk._core.geometry.tree cimport Tree
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control


cdef extern from "screen.h" nogil:
    enum:
        BLOCK
        TILE
        WINDOWS
        PACKED_BLOCKS
    const double WIDEST
    ctypedef struct Unpacked:
        Rows rows
        const int64_t* order
        const double* origin
        double scale
        const float* squares
    ctypedef struct BlockList:
        const float* points
        int64_t width
        int64_t row
        int form
        int64_t count
        int64_t* blocks
        int32_t* weights
        float* limits
        const Unpacked* unpacked
        float* in_hand
    ctypedef struct BoxBins:
        const float* lower
        const float* upper
        float origin
        float scale
        int32_t last
        int32_t* bins
    ctypedef struct ScreenTiles:
        void (*append)(BlockList*, const int32_t*, const float*, int64_t, int64_t, float) noexcept nogil
        void (*count)(const BlockList*, const float*, int64_t, const float*, int32_t*) noexcept nogil
        int32_t (*count_box)(const BlockList*, const float*, const float*, float) noexcept nogil
        int32_t (*prune_by_box)(BlockList*, const float*, const float*, float) noexcept nogil
        void (*keys)(const BlockList*, const float*, int64_t, float*, int64_t) noexcept nogil
        void (*count_windows)(const BlockList*, const float*, const float*, const float*, int32_t*) noexcept nogil
        void (*bin_by_box)(const BlockList*, const int32_t*, int64_t, int64_t, const BoxBins*) noexcept nogil
    const ScreenTiles* screen_tiles(int)

cdef struct FloatFilter:
    int metric
    int form  # of a key: SQUARES, DOTS, SUMS or MAXIMA
    int64_t width
    int64_t row  # floats stored for each point, as in a BlockList
    double* origin
    double scale
    double floor  # of step 1
    double storing  # 2u, or 8u^2 if split
    double gamma  # of step 3
    int64_t most_stored  # points, of these or of a subset
    float* blocks  # the points in tree order; NULL if they are more than that
    Unpacked unpacked  # which then stands for them
    float* norms  # of the stored points, in tree order
    # The same for all the points, of which this filter may hold a subset. Sites in their tree are copied from there.
    const int64_t* all_order
    const float* all_blocks
    const float* all_norms

cdef int build_filter(FloatFilter* filter, int metric, const Tree* points, const Tree* candidates,
                      int64_t stored_floats, Arena* arena, Control* control) noexcept nogil
cdef void narrow_filter(FloatFilter* filter, const Tree* points, const int64_t* sources, Arena* arena) noexcept nogil
cdef void store_point(const FloatFilter* filter, int64_t position, float* out) noexcept nogil
cdef double store_box(const FloatFilter* filter, Box box, float* lower, float* upper) noexcept nogil
cdef double store_site(const FloatFilter* filter, const Tree* tree, int64_t position, float* out) noexcept nogil


cdef inline int64_t offset_of(const FloatFilter* filter, size_t position) noexcept nogil:
    """Where a point begins in `blocks`. Its floats lie BLOCK apart."""
    return position // BLOCK * BLOCK * filter.row + position % BLOCK


cdef inline float finite_key(double value) noexcept nogil:
    return <float>min(value, FLT_MAX)


cdef inline float key_above(const FloatFilter* filter, double length, double norm) noexcept nogil:
    """At least the key of every pair that is within the length, if either row has this norm."""
    cdef double apart = length * filter.scale
    apart = (apart + filter.floor) * (1 + filter.storing) + 2 * filter.storing * norm
    if filter.form == DOTS:
        return finite_key(apart * apart + filter.gamma * (2 * norm + apart) * (2 * norm + apart))
    return finite_key((apart * apart if filter.form == SQUARES else apart) * (1 + filter.gamma))


cdef inline float key_plain(const FloatFilter* filter, double length) noexcept nogil:
    """The length as a key, with no margin. It is at most `key_above` of this length or any greater."""
    length *= filter.scale
    return finite_key(length * length if filter.form == SQUARES or filter.form == DOTS else length)


cdef inline double length_of_key(const FloatFilter* filter, double key) noexcept nogil:
    """The inverse of `key_plain`, but for rounding."""
    return (sqrt(key) if filter.form == SQUARES or filter.form == DOTS else key) / filter.scale
