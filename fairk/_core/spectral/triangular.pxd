# Small symmetric and lower-triangular matrices, held row by row in d × d doubles. Upper triangles are unused.

from libc.math cimport sqrt


cdef inline void add_outer(double* matrix, const double* vector, double weight, int d) noexcept nogil:
    """matrix += weight · vector vectorᵀ."""
    cdef double scaled
    cdef int a, b
    for a in range(d):
        scaled = weight * vector[a]
        for b in range(a + 1):
            matrix[a * d + b] += scaled * vector[b]


cdef inline void make_whitener(double* matrix, int d) noexcept nogil:
    """Replace a positive definite matrix by the inverse of its Cholesky factor."""
    cdef double total
    cdef int a, b, c
    for a in range(d):
        for b in range(a + 1):
            total = matrix[a * d + b]
            for c in range(b):
                total -= matrix[a * d + c] * matrix[b * d + c]
            if b < a:
                matrix[a * d + b] = total / matrix[b * d + b]
            else:  # the floor keeps rounding from making a pivot negative
                matrix[a * d + a] = sqrt(max(total, 1e-16 * matrix[a * d + a]))
    for a in range(d):
        for b in range(a):
            total = 0
            for c in range(b, a):
                total -= matrix[a * d + c] * matrix[c * d + b]
            matrix[a * d + b] = total / matrix[a * d + a]
        matrix[a * d + a] = 1 / matrix[a * d + a]


cdef inline double whitened_square(const double* whitener, const double* vector, int d) noexcept nogil:
    """‖whitener · vector‖²."""
    cdef double entry, total = 0
    cdef int a, b
    for a in range(d):
        entry = 0
        for b in range(a + 1):
            entry += whitener[a * d + b] * vector[b]
        total += entry * entry
    return total
