from libc.stdint cimport int64_t

from fairk._core.audits.balls cimport Discrepancy
from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites
from fairk._core.runtime.control cimport Control

cdef int largest_discrepancy(const Index* index, const Sites* centers, int64_t k, Discrepancy* found,
                             Control* control) noexcept nogil
