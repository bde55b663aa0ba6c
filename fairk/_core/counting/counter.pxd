from libc.stdint cimport int32_t, int64_t

from fairk._core.runtime.control cimport Arena
from fairk._core.counting.reaches cimport Crowd
from fairk._core.counting.float_filter cimport Frontier
from fairk._core.runtime.selection cimport Pair
from fairk._core.geometry.tree cimport Tree

cdef enum:
    FEW = 4  # dimensions, in which a box round a few candidates is little larger than they need

cdef enum Lump:  # which boxes of points a survey counts whole, instead of putting them on the frontier
    NONE
    THROUGHOUT  # those that count for every candidate at every radius of the window
    SOMEWHERE  # at some radius of it

cdef struct Counter:  # one thread's working memory
    const Crowd* crowd
    const Tree* tree  # of the candidates asked about
    Frontier frontier  # the points that boxes left undecided
    Frontier sample  # of those, for guessing
    int resting  # how many more surveys will skip the tree
    int64_t sure  # the weight that was lumped
    int64_t possible  # a bound on the weight that counts for any one of the candidates
    double low  # the window's lower end
    int64_t* queue
    double* corners
    double* strip
    float* sites
    double* norms
    int64_t batch  # how many rows of keys there is room for
    int64_t stride
    float* keys
    Pair* pairs
    double effort  # nanoseconds of work so far, roughly

cdef Counter* allocate_counters(const Crowd* crowd, const Tree* tree, int workers, Arena* arena) noexcept nogil
cdef int64_t box_weight(Counter* counter, int64_t box, double low, double high, bint whole) noexcept nogil
cdef void weigh_parts(Counter* counter, int64_t box, int64_t* weights) noexcept nogil
cdef void survey(Counter* counter, const int64_t* positions, int64_t count, double low, double high,
                 Lump lump) noexcept nogil
cdef int64_t shortfall(const Counter* counter) noexcept nogil
cdef void thin(Counter* counter, int64_t stride) noexcept nogil
cdef void compute_keys(Counter* counter, const Frontier* frontier, const int64_t* positions,
                       int64_t count) noexcept nogil
cdef void count_within(Counter* counter, const int64_t* positions, int64_t count, const double* radii,
                       int32_t* totals) noexcept nogil
cdef int64_t list_within(Counter* counter, int64_t position, double low, double high, Lump lump) noexcept nogil
