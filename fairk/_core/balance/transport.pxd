from libc.stdint cimport int32_t, int64_t

from fairk._core.runtime.control cimport Run
from fairk._core.runtime.heap cimport Heap


cdef struct Member:  # a point, or a part of one
    int32_t point
    float regret  # its entry in the table, for the cluster that it is in
    double mass

cdef struct Cell:  # the members of one stratum in one cluster
    int64_t size
    double mass
    Member* members
    int64_t leaves  # a power of two, or 0 before the first member arrives
    int64_t leaf_members
    int64_t width  # of a node: k, or with shortlists the room in `neighbors`
    double* tree  # node j holds `width` numbers from tree[(j - 1) * width]; the root is node 1
    int32_t* neighbors  # with shortlists, the cluster that each of a node's first `degree` numbers is for
    int64_t degree

cdef class Transport:
    cdef const float[:, ::1] table
    cdef const int32_t[:, ::1] ends
    cdef bint listed, weighted
    cdef int64_t k, stratum_count
    cdef double[:, ::1] price
    cdef double negligible
    cdef Cell* cells
    cdef int32_t[::1] parts  # into how many members each point is split
    cdef int64_t[::1] column  # of each neighbour of the cell last passed to `index_neighbors`
    cdef Run run
    # What the last search found: the clusters in the order they were scanned, and each one's path.
    cdef int64_t[::1] order, previous, leaver
    cdef double[::1] length
    cdef int64_t scanned
    cdef Heap frontier
    cdef int64_t frontier_room
    cdef bint out_of_memory
    # Of the stratum that `meet` is working on: each cluster's range, and the mass in it that is aimed for.
    cdef double[::1] lowest, highest, target
    cdef double[::1] blocked

    cdef int place(self, const int64_t[::1] strata, const double[::1] masses,
                   const int64_t[::1] labels) noexcept nogil
    cdef float regret(self, int64_t point, int64_t cluster) noexcept nogil
    cdef void index_neighbors(self, const Cell* cell) noexcept nogil
    cdef int add_neighbors(self, Cell* cell, int64_t point) noexcept nogil
    cdef void refresh_leaf(self, Cell* cell, int64_t leaf) noexcept nogil
    cdef void refresh(self, Cell* cell, int64_t slot) noexcept nogil
    cdef int rebuild(self, Cell* cell) noexcept nogil
    cdef int64_t cheapest_member(self, const Cell* cell, int64_t to) noexcept nogil
    cdef int64_t find_part(self, const Cell* cell, int64_t point, int64_t other) noexcept nogil
    cdef int join_cell(self, Cell* cell, Member member) noexcept nogil
    cdef int move(self, int64_t stratum, int64_t home, int64_t slot, int64_t to, double mass) noexcept nogil
    cdef void begin_paths(self, int64_t source) noexcept nogil
    cdef void reach(self, int64_t cluster, double length, int64_t previous) noexcept nogil
    cdef int64_t scan(self, int64_t stratum) noexcept nogil
    cdef int64_t scan_listed(self, int64_t stratum) noexcept nogil
    cdef void raise_prices(self, int64_t stratum, double length) noexcept nogil
    cdef int augment(self, int64_t stratum, int64_t end, double* mass) noexcept nogil
    cdef int drain(self, int64_t stratum, int64_t source, double tolerance) noexcept nogil
    cdef int fill(self, int64_t stratum, double tolerance) noexcept nogil
