from libc.stdint cimport int64_t, uint32_t, uint64_t

from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites
from fairk._core.geometry.metrics cimport Space
from fairk._core.geometry.rows cimport Box
from fairk._core.geometry.sparse cimport Compressed
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control
from fairk._core.runtime.weight cimport Weight

cdef struct Centers:
    Space space  # in which they are measured from the points
    Sites sites
    Compressed stored  # for a sparse matrix, from `list_centers`: each point's centres

cdef struct Radius:  # a distance, and the lengths between which only the exact distance can be compared with it
    double distance
    double below
    double above

cdef struct Region:  # the points to classify: those within a radius of a box, or of one candidate, or else all
    double radius  # inf for all
    Box box
    int64_t candidate  # its row, or -1 for the box

cdef struct Classes:  # one thread's working memory
    const Index* index
    const Centers* centers
    Weight quota
    int64_t words  # in a mask
    int64_t comparisons  # of a centre with a node or a strip, in all calls so far

    # What `classify` found
    int64_t count
    uint64_t* masks  # for each class, its centres
    Weight* weights  # for each class

    # The question in hand
    Region region
    Sites site  # the region's candidate
    Radius ball  # the region's radius
    Radius edge  # within which a point has a centre
    double grain
    int64_t* of_point

    # Scratch
    int64_t* slots  # a hash table of 2^bits masks: 1 + a class, or 0
    int bits
    int64_t* slot_of  # for each class
    int64_t* undecided  # the centres; a node's own undecided ones come first
    uint64_t* mask  # the centres that all of a node's points have
    uint32_t* lanes_within  # for each undecided centre, the points of a strip that have it
    double* strip
    double* row

cdef int tabulate_centers(Centers* centers, Arena* arena, Control* control) noexcept nogil
cdef int list_centers(Centers* centers, Arena* arena) noexcept nogil
cdef void allocate_classes(Classes* classes, const Index* index, const Centers* centers, Weight quota,
                           Arena* arena) noexcept nogil
cdef void classify(Classes* classes, Region region, double radius, double grain, int64_t* of_point) noexcept nogil
