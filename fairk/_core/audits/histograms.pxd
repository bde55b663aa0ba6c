from libc.stdint cimport int32_t, int64_t

from fairk._core.counting.float_filter cimport BlockList
from fairk._core.counting.index cimport Index
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control


cdef extern from "bins.h" nogil:
    enum:
        MOST_ADDED
    ctypedef struct Binning:
        int32_t origin
        int32_t shift
        int32_t last
        int32_t size
    ctypedef struct BinTiles:
        void (*add_keys)(const float*, const int32_t*, const int32_t*, int64_t, Binning, int32_t*) noexcept nogil
        void (*add_entries)(const void*, int, const void*, int64_t, int32_t, int32_t, Binning,
                            int32_t*) noexcept nogil
        void (*add_intervals)(const float*, const BlockList*, const int32_t*, float, float, Binning,
                              int32_t*) noexcept nogil
        void (*find_ends)(const float*, float, int64_t, Binning, int32_t*) noexcept nogil
        int32_t (*first_reaching)(const int32_t*, int32_t, int32_t, int32_t) noexcept nogil
    const BinTiles* bin_tiles(int)
    int32_t key_bits(float)
    float key_of_bits(int32_t)

cdef struct Histograms:
    const Index* index
    Binning binning
    int32_t* bins  # a histogram for each candidate, by position
    double* norms  # the candidates'
    float* sites  # the candidates, as the tiles read them

    # The candidates that the queue is for, in order. In a matrix they are all.
    int64_t* members
    int64_t member_count

    # The queue of updates. Each adds a weight to every member's histogram, in the bin of that point's key for that
    # candidate, or in the earliest bin if that is later.
    const Index* source  # of the points: `index`, or a sample of it
    int64_t count
    int64_t* positions
    int32_t* weights
    int32_t* earliest

    # The chunk of the queue that is being applied
    int64_t start
    int64_t stop
    BlockList chunk  # its points' coordinates
    float* keys  # scratch for each worker
    float* gathered  # the same, for LEAF members' sites
    bint symmetric  # whether the queue lists the candidates themselves, so that each key is used both ways
    int32_t* transposed  # for each worker, what it then has to add to the chunk's own histograms

cdef Binning binning_for(double first, double last, int32_t size) noexcept nogil
cdef double radius_under(const Index* index, int64_t bits, double norm) noexcept nogil
cdef int start_histograms(Histograms* histograms, const Index* index, Arena* arena, Control* control) noexcept nogil
cdef int apply_updates(Histograms* histograms, Control* control) noexcept nogil


cdef inline void queue_update(Histograms* histograms, int64_t position, int sign, int32_t earliest) noexcept nogil:
    """Queue a point's coarse weight, times `sign`. The queue has room for two updates a point."""
    histograms.positions[histograms.count], histograms.earliest[histograms.count] = position, earliest
    histograms.weights[histograms.count] = sign * histograms.source.coarse[position]
    histograms.count += 1


cdef inline int32_t* histogram_of(const Histograms* histograms, int64_t position) noexcept nogil:
    return histograms.bins + position * histograms.binning.size
