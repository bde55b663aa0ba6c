from libc.stdint cimport int64_t, uint64_t

from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites
from fairk._core.geometry.rows cimport Box
from fairk._core.geometry.tree cimport Tree
from fairk._core.runtime.arena cimport Arena

cdef enum:
    CLEARED = -1  # in place of a position, until `drop_cleared`

cdef struct Candidates:
    int64_t* positions
    int64_t count

cdef Candidates all_candidates(const Index* index, const Tree* tree, const Sites* centers, Arena* arena) noexcept nogil
cdef void drop_cleared(Candidates* listed) noexcept nogil
cdef int64_t common_node(const Tree* tree, int64_t node, Candidates listed) noexcept nogil
cdef Candidates take_left_part(const Tree* tree, int64_t node, Candidates* listed) noexcept nogil
cdef Box box_round(const Tree* tree, Candidates listed, double* corners) noexcept nogil
cdef int64_t choose_pivot(const Index* index, Candidates listed, uint64_t* turn) noexcept nogil
