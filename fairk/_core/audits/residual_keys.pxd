from libc.stdint cimport int64_t

from fairk._core.audits.candidates cimport Candidates
from fairk._core.counting.index cimport Index
from fairk._core.runtime.control cimport Control
from fairk._core.runtime.weight cimport Weight

cdef int clear_by_keys(const Index* index, Weight* amounts, Weight needed, double radius, int64_t pivot,
                       int attempt, Candidates* listed, bint* is_cut_short, Control* control) noexcept nogil
