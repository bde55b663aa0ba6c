from libc.stdint cimport int32_t, int64_t

from fairk._core.counting.float_filter cimport BlockList
from fairk._core.counting.reaches cimport Reaches
from fairk._core.geometry.tree cimport Tree
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.selection cimport Keyed, Weighted
from fairk._core.runtime.weight cimport Weight

cdef enum Bulk:  # which boxes of points are counted in bulk, as `sure` weight, instead of being listed as undecided
    NONE
    THROUGHOUT  # those that count for every candidate at every radius of the window
    SOMEWHERE  # at some radius of it

cdef struct Counter:  # one thread's working memory
    const Reaches* reaches
    const Tree* tree  # of the candidates asked about
    bint is_sampled  # whether its points are a random sample
    Weight plainly_large  # in a sample, a weight that a ball which is not large is unlikely to have
    int tree_skips  # how many more queries will not walk the points' tree
    int wasted_walks  # how many walks in a row have not paid; each adds a query to the next skip
    double effort  # nanoseconds of work so far, roughly

    # What `find_undecided` found
    BlockList undecided  # the points that boxes could not decide
    BlockList sample  # of those, for guessing
    Weight sure  # the weight that was counted in bulk
    Weight possible  # a bound on the weight that counts for any one of the candidates
    double low  # the window's lower end

    # What `compute_keys` and `list_within` found
    float* keys  # a row for each candidate, with a key for each listed point
    int64_t batch  # how many rows there is room for
    int64_t stride  # between rows
    double* norms  # of the candidates, for the keys' error bound
    Keyed* neighbors  # (distance, position)

    # Scratch
    int64_t* queue  # of nodes
    double* corners  # two rows
    double* strip
    float* sites  # LEAF candidates, as the tiles read them
    Weighted* weighted  # two for each point, for the callers' quantiles

cdef Counter* bare_counters(const Reaches* reaches, const Tree* tree, int workers, Arena* arena) noexcept nogil
cdef void complete_counters(Counter* counters, int workers, Arena* arena) noexcept nogil
cdef Counter* allocate_counters(const Reaches* reaches, const Tree* tree, int workers, Arena* arena) noexcept nogil
cdef Weight box_weight(Counter* counter, int64_t box, double low, double high, bint tight) noexcept nogil
cdef void weigh_parts(Counter* counter, int64_t box, Weight* weights) noexcept nogil
cdef void find_undecided(Counter* counter, const int64_t* positions, int64_t count, double low, double high,
                         Bulk bulk) noexcept nogil
cdef int64_t weight_needed(const Counter* counter) noexcept nogil
cdef void sample_undecided(Counter* counter, int64_t stride) noexcept nogil
cdef void store_sites(Counter* counter, const BlockList* points, const int64_t* positions,
                      int64_t count) noexcept nogil
cdef void compute_keys(Counter* counter, const BlockList* points, const int64_t* positions,
                       int64_t count) noexcept nogil
cdef void count_within(Counter* counter, const int64_t* positions, int64_t count, const double* radii,
                       int32_t* totals) noexcept nogil
cdef int64_t keep_possible(Counter* counter, int64_t* positions, double* radii, int64_t count,
                           int64_t* surpluses) noexcept nogil
cdef int64_t list_within(Counter* counter, int64_t position, double low, double high, Bulk bulk) noexcept nogil


cdef inline double effort_of_tiles(int64_t sites, int64_t blocks, int64_t width) noexcept nogil:
    """About the nanoseconds that the tiles take to set these sites against these blocks of points."""
    return sites * blocks * (1 + 0.15 * width)
