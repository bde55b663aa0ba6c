from libc.stdint cimport int32_t, int64_t

from fairk._core.audits.histograms cimport Histograms
from fairk._core.counting.counter cimport Counter
from fairk._core.counting.reaches cimport Reaches
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control

cdef struct HistogramBounds:
    const Reaches* reaches
    Counter* counter
    double k
    Histograms histograms
    double norm  # `radii` hold for the candidates of no greater norm
    double* radii  # for each bin, a radius within which every key falls in an earlier bin; or -1
    int32_t* ends  # for each point, the bin from which it has been taken off
    int64_t filled_with  # how many points the histograms were last filled with
    int64_t version  # rises whenever the histograms change; 0 if they are not in use
    double current_to  # the radius up to which they need no update; reset to -1 when reaches fall

cdef int start_bounds(HistogramBounds* bounds, Counter* counter, double k, Arena* arena,
                      Control* control) noexcept nogil
cdef int update_bounds(HistogramBounds* bounds, double radius, Control* control) noexcept nogil
cdef double cleared_radius(const HistogramBounds* bounds, int64_t position, double bound) noexcept nogil


cdef inline void leave_unused(HistogramBounds* bounds) noexcept nogil:
    """Make `update_bounds` do nothing, unless `start_bounds` is called."""
    bounds.version = 0
