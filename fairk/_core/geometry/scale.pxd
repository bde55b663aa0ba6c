from fairk._core.geometry.rows cimport Rows

cdef double typical_difference(const Rows* points, const Rows* candidates) noexcept nogil
