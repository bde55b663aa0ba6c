from libc.stdint cimport int64_t

from fairk._core.runtime.control cimport Run


cdef struct Cell:  # the points of one type in one cluster
    int64_t size
    int64_t leaves  # a power of two, or 0 before the first point arrives
    int64_t* members
    double* tree  # node j holds k numbers from tree[(j - 1) * k]; the root is node 1

cdef class Transport:
    cdef const float[:, ::1] table
    cdef int64_t k, type_count
    cdef int64_t[::1] label, slot
    cdef double[:, ::1] price
    cdef double total
    cdef Cell* cells
    cdef Run run
    # What the last search found: the clusters in the order they were scanned, and each one's path.
    cdef int64_t[::1] order, previous
    cdef double[::1] length
    cdef int64_t scanned

    cdef void refresh_leaf(self, Cell* cell, int64_t home, int64_t leaf) noexcept nogil
    cdef void refresh(self, Cell* cell, int64_t home, int64_t slot) noexcept nogil
    cdef int reserve(self, Cell* cell, int64_t size) noexcept nogil
    cdef void rebuild(self, Cell* cell, int64_t home) noexcept nogil
    cdef int64_t cheapest_member(self, Cell* cell, int64_t home, int64_t to) noexcept nogil
    cdef int move(self, int64_t type_, int64_t point, int64_t to) noexcept nogil
    cdef void begin_paths(self, int64_t source) noexcept nogil
    cdef int64_t scan(self, int64_t type_, bint inward) noexcept nogil
    cdef int augment(self, int64_t type_, int64_t end) noexcept nogil
    cdef int shift(self, int64_t type_, int64_t source, int64_t end) noexcept nogil
