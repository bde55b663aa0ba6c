from libc.stdint cimport int64_t

from fairk._core.counting.index cimport Index
from fairk._core.runtime.control cimport Control

cdef struct Factor:
    double alpha
    int64_t witness  # the row of a candidate or a point; -1 for none
    double radius  # of the point's ball, for the individual factor

cdef int core_factor(const Index* index, double k, const double* distances, double floor, bint first_only,
                     Factor* found, Control* control) noexcept nogil
cdef int individual_factor(const Index* index, double k, const double* distances, Factor* found,
                           Control* control) noexcept nogil
