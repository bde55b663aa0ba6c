"""What the tiles do for coordinates, for a matrix: its keys are its entries, and a frontier lists its rows."""

from libc.math cimport INFINITY

from fairk._core.runtime.control cimport instruction_set
from fairk._core.counting.float_filter cimport BLOCK, finite_key
from fairk._core.geometry.distances cimport __builtin_prefetch, entry, has_dense_rows
from fairk._core.geometry.tree cimport LEAF


cdef extern from "rows.h" nogil:
    ctypedef struct RowTiles:
        void (*round_entries)(const void*, int, int64_t, double, float*) noexcept nogil
        void (*transpose)(const float*, int64_t, int64_t, float*, int64_t) noexcept nogil
    const RowTiles* row_tiles(int)

cdef enum:
    AHEAD = 24  # rows


cdef inline int64_t row_at(const Frontier* frontier, size_t lane) noexcept nogil:
    return frontier.blocks[lane // BLOCK] * BLOCK + lane % BLOCK


cdef inline bint are_adjacent(const Reading* reading) noexcept nogil:
    cdef int64_t j
    cdef bint adjacent = has_dense_rows(&reading.matrix)
    for j in range(reading.count):
        adjacent &= reading.columns[j] == reading.columns[0] + j
    return adjacent


cdef inline void fetch(const Reading* reading, int64_t row, bint adjacent) noexcept nogil:
    cdef const char* start = reading.matrix.data + row * reading.matrix.row_stride
    cdef int64_t j = reading.count - 1, step = (16 if reading.matrix.single else 8) if adjacent else 1
    __builtin_prefetch(start + reading.columns[0] * reading.matrix.column_stride)
    while j > 0:
        __builtin_prefetch(start + reading.columns[j] * reading.matrix.column_stride)
        j -= step


cdef inline void read_row(const Reading* reading, const Frontier* frontier, int64_t lane, bint adjacent,
                          const RowTiles* tiles, float* keys) noexcept nogil:
    """The keys of one lane of the frontier, or inf for those that do not count."""
    cdef double[LEAF] gathered
    cdef int64_t j, row = row_at(frontier, lane)
    if lane + AHEAD < frontier.count * BLOCK and frontier.weights[lane + AHEAD]:
        fetch(reading, row_at(frontier, lane + AHEAD), adjacent)
    if not (frontier.weights[lane] and reading.reach[row] > reading.low):
        for j in range(reading.count):
            keys[j] = INFINITY
    elif adjacent:
        tiles.round_entries(
            reading.matrix.data + row * reading.matrix.row_stride + reading.columns[0] * reading.matrix.column_stride,
            reading.matrix.single, reading.count, reading.reach[row], keys)
    else:
        for j in range(reading.count):
            gathered[j] = entry(&reading.matrix, row, reading.columns[j])
        tiles.round_entries(gathered, False, reading.count, reading.reach[row], keys)


cdef void read_keys(const Reading* reading, const Frontier* frontier, float* keys, int64_t stride) noexcept nogil:
    """As the tiles' `keys`."""
    cdef Reading source = reading[0]  # a copy, which the compiler can keep in registers
    cdef const RowTiles* tiles = row_tiles(instruction_set())
    cdef bint adjacent = are_adjacent(reading)
    cdef float[BLOCK][LEAF] block
    cdef int64_t start, lane, row
    cdef double value
    for lane in range(frontier.count * BLOCK if source.count == 1 else 0):
        if lane + 2 * AHEAD < frontier.count * BLOCK and frontier.weights[lane + 2 * AHEAD]:
            fetch(&source, row_at(frontier, lane + 2 * AHEAD), False)
        keys[lane], row = INFINITY, row_at(frontier, lane)
        if frontier.weights[lane] and source.reach[row] > source.low:
            value = entry(&source.matrix, row, source.columns[0])
            keys[lane] = finite_key(value) if value < source.reach[row] else INFINITY
    for start in range(frontier.count if source.count > 1 else 0):
        for lane in range(BLOCK):
            read_row(&source, frontier, start * BLOCK + lane, adjacent, tiles, block[lane])
        tiles.transpose(&block[0][0], LEAF, source.count, keys + start * BLOCK, stride)


cdef void count_entries(const Reading* reading, const Frontier* frontier, const float* caps,
                        int32_t* totals) noexcept nogil:
    """As the tiles' `count`."""
    cdef Reading source = reading[0]
    cdef const RowTiles* tiles = row_tiles(instruction_set())
    cdef bint adjacent = are_adjacent(reading)
    cdef float[LEAF] keys
    cdef int64_t j, lane
    cdef int32_t weight
    for j in range(source.count):
        totals[j] = 0
    for lane in range(frontier.count * BLOCK):
        read_row(&source, frontier, lane, adjacent, tiles, keys)
        weight = frontier.weights[lane]
        for j in range(source.count):
            totals[j] += weight & -(keys[j] <= caps[j])
