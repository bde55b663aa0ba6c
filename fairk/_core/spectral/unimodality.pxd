cdef double log_concave(const double* counts, int bins) noexcept nogil
cdef double two_gaussians(const double* counts, int bins, double cut, double* gap) noexcept nogil
cdef double one_gaussian(const double* counts, int bins) noexcept nogil
cdef double deepest_valley(const double* counts, int bins, double left, double right) noexcept nogil
cdef (int, int) occupied(const double* counts, int bins) noexcept nogil
