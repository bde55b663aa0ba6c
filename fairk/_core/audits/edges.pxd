from libc.stdint cimport int64_t, uint16_t, uint64_t

from fairk._core.audits.radii cimport Radius
from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites
from fairk._core.geometry.metrics cimport Space
from fairk._core.geometry.sparse cimport Compressed
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control

cdef struct Edges:
    const Index* index
    Space space  # in which the centres are measured from the points
    Sites centers
    Compressed stored  # for a sparse matrix, each point's centres
    uint16_t* codes  # where no boxes help, the `code_of` each row's distance to each centre; else NULL
    double top  # the distance from which codes count down
    int64_t words  # in a mask of centres
    bint uses_boxes  # if not, the root counts as the only leaf
    Radius radius

    uint64_t* sure  # for each node, the centres that all its points have
    uint64_t* doubtful  # and those that only some may have
    uint64_t* of_point  # by position
    double* children_at  # for each node, the radius for which its children's or its points' masks hold

    double* strips  # a cache of the points in float64, a strip of positions in each slot
    int64_t* held  # for each slot, 1 + the strip's number, or 0
    int64_t slots

cdef int prepare_edges(Edges* edges, const Index* index, const Index* searched, const Sites* centers, Arena* arena,
                       Control* control) noexcept nogil
cdef const double* strip_at(Edges* edges, int64_t start) noexcept nogil
cdef void find_edges_under(Edges* edges, int64_t node) noexcept nogil
cdef void find_edges_of_row(Edges* edges, int64_t row) noexcept nogil


cdef inline bint is_leaf(const Edges* edges, int64_t node) noexcept nogil:
    return not (edges.uses_boxes and edges.index.points.nodes[node].left)
