from libc.stdint cimport int64_t

from fairk._core.geometry.rows cimport Box, Rows
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control

cdef enum:
    LEAF = 128  # no leaf has more distinct rows than this

cdef struct Node:
    int64_t start  # its rows are at positions [start, stop) of the tree's `order`
    int64_t stop
    int64_t left  # 0 for a leaf; the right child is left + 1, and children come after their parent
    int64_t first  # the lowest row index
    double size  # the length of the box's diagonal

cdef struct Tree:
    Rows rows
    int64_t count  # of nodes; the root is node 0
    Node* nodes
    double* boxes  # for each node, its lower corner and then its upper
    int64_t* order  # position -> row; ascending within a leaf

cdef int build_tree(Tree* tree, const Rows* rows, int metric, int64_t capacity, Arena* arena,
                    Control* control) noexcept nogil
cdef void narrow_tree(Tree* tree, const int64_t* sources, int64_t count, Arena* arena) noexcept nogil
cdef int64_t distinct_rows(const Tree* tree, int64_t leaf, int64_t* positions) noexcept nogil


cdef inline Box box_of(const Tree* tree, int64_t node) noexcept nogil:
    cdef const double* lower = tree.boxes + 2 * node * tree.rows.width
    return Box(lower, lower + tree.rows.width)


cdef inline int64_t distinct_stop(const Node* leaf) noexcept nogil:
    """Where a scan of a leaf for its distinct rows may stop. A leaf of over LEAF rows holds only copies of one."""
    return min(leaf.stop, leaf.start + LEAF)
