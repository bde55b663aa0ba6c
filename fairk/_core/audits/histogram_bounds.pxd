from libc.stdint cimport int32_t, int64_t, uint8_t

from fairk._core.audits.histograms cimport Histograms
from fairk._core.counting.counter cimport Counter
from fairk._core.counting.reaches cimport Reaches
from fairk._core.counting.samples cimport Samples
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control

cdef struct Level:  # a sample, or all the points
    const Reaches* reaches
    int32_t* ends  # for each point, the bin from which it has been taken off

cdef struct HistogramBounds:
    const Reaches* reaches
    Counter* counter
    double k
    Histograms histograms
    Level* levels  # the samples from the smallest up, and then all the points
    int top  # the last level
    uint8_t* level_of  # by position, the level whose points a candidate's histogram holds
    double* cleared  # by position, how far that histogram was last found to clear it
    double norm  # `radii` hold for the candidates of no greater norm
    double* radii  # for each bin, a radius within which every key falls in an earlier bin; or -1
    int64_t filled_with  # how many points were not captured when the bins were last chosen
    int64_t version  # rises whenever the histograms change; 0 if they are not in use
    double current_to  # the radius up to which no points need to be taken off; reset to -1 when reaches fall
    double promoted_to  # the radius up to which the samples clear all the candidates that are still on them

cdef int start_bounds(HistogramBounds* bounds, Counter* counter, const Samples* samples, double k, Arena* arena,
                      Control* control) noexcept nogil
cdef int update_bounds(HistogramBounds* bounds, double radius, Control* control) noexcept nogil
cdef double cleared_radius(const HistogramBounds* bounds, int64_t position, double bound) noexcept nogil


cdef inline void leave_unused(HistogramBounds* bounds) noexcept nogil:
    """Make `update_bounds` do nothing, unless `start_bounds` is called."""
    bounds.version = 0


cdef inline double last_radius(const HistogramBounds* bounds) noexcept nogil:
    """The radius past which the bins say nothing."""
    return bounds.radii[bounds.histograms.binning.last] if bounds.version else -1
