from libc.stdint cimport int64_t

from fairk._core.audits.violations cimport Violation
from fairk._core.counting.index cimport Index
from fairk._core.runtime.control cimport Control

cdef int smallest_violation(const Index* index, double k, const double* distances, Violation* found,
                            Control* control) noexcept nogil
cdef int capture(const Index* index, double k, const double* distances, int64_t* opened, int64_t* count,
                 Control* control) noexcept nogil
