from libc.stdint cimport int32_t, int64_t

from fairk._core.audits.histogram_bounds cimport HistogramBounds
from fairk._core.counting.counter cimport Counter
from fairk._core.counting.index cimport Index
from fairk._core.counting.reaches cimport Reaches
from fairk._core.counting.samples cimport Samples
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control
from fairk._core.runtime.heap cimport Entry, Heap

cdef struct CandidateBound:  # what is known of one candidate
    double bound  # it has no violation at a smaller radius; inf if it has none at all
    double step  # the width of its next window
    int64_t bracketed_in  # the epoch in which it was bracketed, or 0
    bint exact  # whether, in that epoch, it has a violation at its bound
    int false_alarms  # brackets that held no violation, since it was last exact

cdef struct BoxState:
    double width  # of the next window to try on boxes alone
    double tile_width  # of a leaf's next window for the tiles, where that is more than its size
    int64_t histogram_version  # of the histogram bounds that a leaf's candidates reflect
    bint listed  # whether a leaf's candidates have bounds of their own yet

cdef struct Estimates:  # one thread's guesses, which change the effort and never the answer
    double target  # the radius of the smallest violation
    double least_bracketed  # the least bound of a bracketed candidate
    double step  # a good first window for a candidate that has had none

cdef struct ViolationSearch:
    Reaches reaches
    Counter* counters  # for each worker
    Samples samples
    Estimates* estimates  # for each worker
    int32_t* bins  # scratch for the samples: LEAF histograms for each worker
    Control* control
    Heap heap  # of boxes, by lower bound
    Entry* round  # the boxes that are being refined
    BoxState* boxes  # for each node of the candidates' tree
    CandidateBound* candidates  # by position
    HistogramBounds bounds
    int64_t epoch  # rises whenever the reaches change
    int64_t refined  # boxes, in this epoch
    double last  # no violation lies beyond this radius
    double effort  # nanoseconds to refine a box, lately
    double effort_at_last  # when `last` was updated
    Arena arena

cdef struct Violation:
    int64_t candidate  # -1 for none
    double radius

cdef int start_search(ViolationSearch* search, const Index* index, double k, const double* distances,
                      double witnesses, Control* control) noexcept nogil
cdef int use_histograms(ViolationSearch* search, double k) noexcept nogil
cdef int next_violation(ViolationSearch* search, double horizon, Violation* found) noexcept nogil
cdef int64_t exclude_found(ViolationSearch* search) noexcept nogil
cdef void reaches_changed(ViolationSearch* search) noexcept nogil
