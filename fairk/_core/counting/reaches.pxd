from libc.stdint cimport int64_t

from fairk._core.runtime.control cimport Arena
from fairk._core.counting.index cimport Index
from fairk._core.runtime.selection cimport Pair

cdef struct Crowd:  # a point counts for a candidate only at a distance under its reach
    const Index* index
    int64_t quota
    double* reach  # in tree order; 0 for a point of no weight
    float* limits  # the keys of `reach`
    double* most  # for each node, a length that no reach is over
    double* least  # and one that no reach of a weighted point is under

cdef void allocate_crowd(Crowd* crowd, const Index* index, double k, Arena* arena) noexcept nogil
cdef void load_distances(const Index* index, const double* distances, double* out) noexcept nogil
cdef void summarise(Crowd* crowd) noexcept nogil
cdef void serve(Crowd* crowd, int64_t candidate, double horizon, double* site) noexcept nogil
cdef double final_radius(const Crowd* crowd, Pair* scratch) noexcept nogil
