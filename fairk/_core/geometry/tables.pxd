from fairk._core.geometry.metrics cimport Space
from fairk._core.geometry.rows cimport Rows
from fairk._core.runtime.control cimport Control


cdef int tabulate(const Space* space, const Rows* sites, double* out, Control* control) noexcept nogil
