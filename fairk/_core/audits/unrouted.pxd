from libc.stdint cimport int64_t, uint8_t

from fairk._core.audits.classes cimport Centers, Classes
from fairk._core.audits.flow cimport Network
from fairk._core.counting.counter cimport Counter
from fairk._core.counting.index cimport Index
from fairk._core.counting.reaches cimport Reaches
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control
from fairk._core.runtime.weight cimport Weight

cdef struct Window:  # of radii, both ends included
    double low
    double high

cdef struct Cell:  # some candidates
    int64_t start  # they are at the positions order[start:stop] of the candidates' tree
    int64_t stop
    int64_t node  # the node that they make up, or -1 if they are part of a leaf
    double size  # the length of their box's diagonal; 0 for one place
    int64_t position  # of one of them on which no centre stands; for one place, the lowest
    Weight bound  # on the unrouted weight at any of them, in the window in hand; -1 if there is none yet

cdef struct Workspace:  # one thread's
    Classes classes
    Network network
    Weight* supplies  # for each class
    double* corners

cdef struct FlowBounds:
    const Index* index
    Control* control
    bint uses_boxes
    int workers
    Workspace* workspaces
    Counter* counters
    int64_t* order  # the candidates' positions, in cells
    Weight needed  # less unrouted weight than this is of no interest
    Reaches everyone  # under which every point counts
    # Without boxes, all points are classified once for each window:
    Classes shared
    double shared_radius  # or -1
    int64_t* class_of_point  # by position
    float outlying_norm  # points with a greater norm in the filter are measured in float64
    int64_t* outliers  # their positions
    int64_t outlier_count
    # and one flow may serve many candidates:
    Reaches unrouted  # under which the points that it leaves unrouted count
    uint8_t* balls  # by position, how many of the sampled balls hold the point
    int64_t* by_priority  # positions

cdef void allocate_bounds(FlowBounds* bounds, const Index* index, const Centers* centers, double k, Control* control,
                          Arena* arena) noexcept nogil
cdef void free_bounds(FlowBounds* bounds) noexcept nogil
cdef void switch_to_keys(FlowBounds* bounds, double k, double scale, Arena* arena) noexcept nogil
cdef int64_t count_comparisons(const FlowBounds* bounds) noexcept nogil
cdef bint ran_out_of_memory(const FlowBounds* bounds) noexcept nogil
cdef void set_needed(FlowBounds* bounds, Weight needed) noexcept nogil
cdef bint open_window(FlowBounds* bounds, Window window) noexcept nogil
cdef bint may_reach_needed(FlowBounds* bounds, const Cell* cell, double radius) noexcept nogil
cdef int bound_each(FlowBounds* bounds, Cell* cells, int64_t count, Window window, bint by_keys) noexcept nogil
cdef int clear_by_one_flow(FlowBounds* bounds, Cell* cells, int64_t count, Window window) noexcept nogil
cdef Weight exact_unrouted(FlowBounds* bounds, int64_t row, double radius, int64_t* class_of_point) noexcept nogil
