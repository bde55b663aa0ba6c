from libc.stdint cimport int64_t

from fairk._core.counting.index cimport Index
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.selection cimport Weighted
from fairk._core.runtime.weight cimport Weight

cdef struct Reaches:  # a point counts for a candidate only at a distance under its reach
    const Index* index
    Weight quota  # the least weight that is large
    double* reach  # by position; 0 for a point of no weight
    float* limits  # by position, a key that no candidate within reach is over
    double* longest  # for each node, a length that no reach is over
    double* shortest  # and one that no reach of a weighted point is under

cdef void allocate_reaches(Reaches* reaches, const Index* index, double k, Arena* arena) noexcept nogil
cdef void load_distances(const Index* index, const double* distances, double* out) noexcept nogil
cdef void summarise_node(Reaches* reaches, int64_t node) noexcept nogil
cdef void summarise_reaches(Reaches* reaches) noexcept nogil
cdef void shorten_reaches(Reaches* reaches, int64_t candidate, double horizon, double* site) noexcept nogil
cdef double final_radius(const Reaches* reaches, Weighted* scratch) noexcept nogil
