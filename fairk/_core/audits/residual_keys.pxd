from libc.stdint cimport int64_t

from fairk._core.audits.residuals cimport Residuals
from fairk._core.audits.candidates cimport Candidates
from fairk._core.runtime.control cimport Control

cdef int clear_by_keys(const Residuals* residuals, double radius, int64_t pivot, int attempt, Candidates* listed,
                       bint* is_cut_short, Control* control) noexcept nogil
