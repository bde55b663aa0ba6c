from libc.stdint cimport int32_t, int64_t

from fairk._core.runtime.control cimport Arena, Control
from fairk._core.counting.index cimport Index
from fairk._core.counting.float_filter cimport Frontier


cdef extern from "bins.h" nogil:
    enum:
        POSTED
    ctypedef struct Binning:
        int32_t origin
        int32_t shift
        int32_t last
        int32_t size
    ctypedef struct BinTiles:
        void (*post)(const float*, const int32_t*, const int32_t*, int64_t, Binning, int32_t*) noexcept nogil
        void (*post_entries)(const void*, int, const void*, int64_t, int32_t, int32_t, Binning,
                             int32_t*) noexcept nogil
        int32_t (*first_reaching)(const int32_t*, int32_t, int32_t, int32_t) noexcept nogil
    const BinTiles* bin_tiles(int)
    int32_t key_bits(float)

cdef struct Histograms:
    const Index* index
    Binning binning
    int32_t* bins  # a histogram for each candidate
    double* norms  # the candidates'
    # A posting adds a point's weight to every histogram, at its key's bin or the earliest if that is later.
    int64_t count
    int64_t* positions
    int32_t* weights
    int32_t* earliest
    int64_t start  # the batch of them in hand
    int64_t stop
    Frontier chunk  # the batch's coordinates
    float* sites
    float* keys
    bint mirrored  # whether each key is posted both ways
    int32_t* mirrors  # for each thread, what it has to add to the chunk's own histograms

cdef int start_histograms(Histograms* histograms, const Index* index, Arena* arena, Control* control) noexcept nogil
cdef int post(Histograms* histograms, Control* control) noexcept nogil


cdef inline void queue(Histograms* histograms, int64_t position, int sign, int32_t earliest) noexcept nogil:
    """There is room for two postings a point."""
    histograms.positions[histograms.count], histograms.earliest[histograms.count] = position, earliest
    histograms.weights[histograms.count] = sign * histograms.index.coarse[position]
    histograms.count += 1


cdef inline int32_t* histogram_of(const Histograms* histograms, int64_t position) noexcept nogil:
    return histograms.bins + position * histograms.binning.size
