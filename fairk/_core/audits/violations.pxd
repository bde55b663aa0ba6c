from libc.stdint cimport int64_t

from fairk._core.runtime.control cimport Arena, Control
from fairk._core.counting.counter cimport Counter
from fairk._core.counting.reaches cimport Crowd
from fairk._core.runtime.heap cimport Entry, Heap
from fairk._core.counting.index cimport Index
from fairk._core.audits.histogram_bounds cimport Ledger

cdef struct Lead:  # one candidate
    double bound  # no violation at a smaller radius; inf if none at all
    double step
    int64_t checked  # the epoch in which it became ripe or exact, or 0
    bint exact

cdef struct Notes:  # one box
    double width  # of the next window to try on boxes alone
    double tile_width  # of a leaf's next window for the tiles, where that is more than its size
    int64_t consulted  # the version of the ledger that a leaf's bounds reflect
    bint listed  # whether a leaf's leads are set up

cdef struct Guide:  # one thread's guesses, which change the effort and never the answer
    double front  # at the smallest violation
    double ripest  # the least bound of a ripe candidate
    double step

cdef struct Search:
    Crowd crowd
    Counter* counters
    Guide* guides
    Control* control
    Heap heap
    Entry* round
    Notes* notes
    Lead* leads
    Ledger ledger
    int64_t epoch
    double last  # no violation lies beyond this radius
    double effort  # of the latest box
    double effort_at_census
    Arena arena

cdef struct Violation:
    int64_t candidate  # -1 for none
    double radius

cdef int start_search(Search* search, const Index* index, double k, const double* distances,
                      Control* control) noexcept nogil
cdef int next_violation(Search* search, double horizon, Violation* found) noexcept nogil
cdef void crowd_changed(Search* search) noexcept nogil
