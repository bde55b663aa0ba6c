from libc.stdint cimport int64_t, uint8_t

from fairk._core.audits.unrouted cimport FlowBounds, Cell
from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites
from fairk._core.runtime.weight cimport Weight

cdef struct CellList:
    Cell* items  # from malloc
    int64_t count

cdef void find_occupied(const Index* index, const Sites* centers, uint8_t* occupied) noexcept nogil
cdef int all_cells(FlowBounds* bounds, const uint8_t* occupied, CellList* cells) noexcept nogil
cdef int copy_cells(CellList cells, CellList* copy) noexcept nogil
cdef bint is_single(CellList cells) noexcept nogil
cdef void drop_cleared(CellList* cells, Weight needed) noexcept nogil
cdef int split_wide(FlowBounds* bounds, const uint8_t* occupied, CellList* cells, double widest,
                    bint* is_split) noexcept nogil
