from libc.stdint cimport int64_t, uint8_t

from fairk._core.audits.candidates cimport Candidates
from fairk._core.counting.index cimport Index
from fairk._core.runtime.control cimport Control
from fairk._core.runtime.weight cimport Weight

cdef enum Division:  # how a node's residual is shared out
    WHOLE  # its points bear it in order of position, each up to its weight
    TO_CHILDREN
    TO_POINTS

cdef struct Residuals:  # the weight that a flow leaves unrouted, from the root of the points' tree down
    const Index* index
    uint8_t* divisions  # for each node; NULL if all are WHOLE
    Weight* of_node  # for the root, and the children of a node that is divided to them
    Weight* of_point  # by position, for the points of a node that is divided to them
    Weight needed  # a ball that holds less is cleared

cdef void spread_residuals(const Residuals* residuals, int64_t node, Weight amount, Weight* amounts) noexcept nogil
cdef int clear_by_boxes(const Residuals* residuals, double radius, Candidates* listed, Control* control) noexcept nogil
cdef int clear_exactly(const Residuals* residuals, double radius, Candidates* listed, Control* control) noexcept nogil
