from libc.stdint cimport int64_t

from fairk._core.runtime.control cimport Arena, Control
from fairk._core.geometry.distances cimport Rows, accumulate, conclude

cdef enum:
    LEAF = 128  # no leaf has more distinct rows than this

cdef struct Node:
    int64_t start  # positions in `order`
    int64_t stop
    int64_t left  # 0 for a leaf; the right child is left + 1, and children come after their parent
    int64_t first  # the lowest row index
    double size  # the box's diameter

cdef struct Tree:
    Rows rows
    int64_t count
    Node* nodes
    double* boxes  # for each node, its lower corner and then its upper
    int64_t* order  # position -> row; ascending within a leaf

cdef struct Box:
    const double* lower
    const double* upper

cdef int build_tree(Tree* tree, const Rows* rows, int metric, int64_t capacity, Arena* arena,
                    Control* control) noexcept nogil
cdef int64_t distinct_rows(const Tree* tree, int64_t leaf, int64_t* positions) noexcept nogil


cdef inline Box box_of(const Tree* tree, int64_t node) noexcept nogil:
    cdef const double* lower = tree.boxes + 2 * node * tree.rows.width
    return Box(lower, lower + tree.rows.width)


# These add in the order that `distance` does, and rounding is monotone, so they bound it to the last bit.

cdef inline double least_distance(int metric, int64_t width, Box a, Box b) noexcept nogil:
    cdef double total = 0, gap
    cdef int64_t f
    for f in range(width):
        gap = max(a.lower[f] - b.upper[f], b.lower[f] - a.upper[f])
        total = accumulate(metric, total, 0.5 * (gap + abs(gap)))  # max(gap, 0) without a branch
    return conclude(metric, total)


cdef inline double greatest_distance(int metric, int64_t width, Box a, Box b) noexcept nogil:
    cdef double total = 0
    cdef int64_t f
    for f in range(width):
        total = accumulate(metric, total, max(a.upper[f] - b.lower[f], b.upper[f] - a.lower[f]))
    return conclude(metric, total)
