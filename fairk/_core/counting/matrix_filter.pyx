"""What the float32 tiles do for coordinates, done for a matrix: a key is an entry, and a BlockList lists rows."""

from libc.math cimport INFINITY

from fairk._core.counting.float_filter cimport BLOCK, finite_key
from fairk._core.geometry.rows cimport __builtin_prefetch, entry, has_dense_rows
from fairk._core.geometry.tree cimport LEAF
from fairk._core.runtime.control cimport instruction_set
from fairk._core.settings cimport PREFETCH_ROWS


cdef extern from "rows.h" nogil:
    ctypedef struct RowTiles:
        void (*round_entries)(const void*, int, int64_t, double, float*) noexcept nogil
        void (*round_each)(const void*, int, int64_t, const double*, float*) noexcept nogil
        void (*transpose)(const float*, int64_t, int64_t, float*, int64_t) noexcept nogil
    const RowTiles* row_tiles(int)

cdef enum:
    RUN = 64 * BLOCK

cdef struct Stretch:  # listed rows that follow each other in the matrix, to be read down its columns
    int64_t lane  # the first
    int64_t lanes  # a multiple of BLOCK, up to RUN
    int64_t row  # the first
    int64_t rows  # fewer than the lanes where the matrix ends
    double[RUN] limits  # each row's reach, or 0 if it does not count


cdef inline int64_t row_at(const BlockList* undecided, size_t lane) noexcept nogil:
    return undecided.blocks[lane // BLOCK] * BLOCK + lane % BLOCK


cdef inline bint are_adjacent(const Reading* reading) noexcept nogil:
    """Whether the columns' entries are next to each other in memory."""
    cdef int64_t j
    cdef bint adjacent = has_dense_rows(&reading.matrix)
    for j in range(reading.count):
        adjacent &= reading.columns[j] == reading.columns[0] + j
    return adjacent


cdef inline void fetch(const Reading* reading, int64_t row, bint adjacent) noexcept nogil:
    """Start loading a row's entries into the cache."""
    cdef const char* start = reading.matrix.data + row * reading.matrix.row_stride
    cdef int64_t j = reading.count - 1, step = (16 if reading.matrix.single else 8) if adjacent else 1
    __builtin_prefetch(start + reading.columns[0] * reading.matrix.column_stride)
    while j > 0:
        __builtin_prefetch(start + reading.columns[j] * reading.matrix.column_stride)
        j -= step


cdef inline void read_row(const Reading* reading, const BlockList* undecided, int64_t lane, bint adjacent,
                          const RowTiles* tiles, float* keys) noexcept nogil:
    """Write the keys of one listed row in all the columns, or inf where it does not count."""
    cdef double[LEAF] gathered
    cdef int64_t j, row = row_at(undecided, lane)
    if lane + PREFETCH_ROWS < undecided.count * BLOCK and undecided.weights[lane + PREFETCH_ROWS]:
        fetch(reading, row_at(undecided, lane + PREFETCH_ROWS), adjacent)
    if not (undecided.weights[lane] and reading.reach[row] > reading.low):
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


cdef void read_column(const Reading* reading, const BlockList* undecided, float* keys) noexcept nogil:
    """`read_keys` for a single column."""
    cdef Reading source = reading[0]  # a copy, which the compiler can keep in registers
    cdef int64_t lane, row, ahead
    cdef double value
    for lane in range(undecided.count * BLOCK):
        ahead = lane + 2 * PREFETCH_ROWS
        if ahead < undecided.count * BLOCK and undecided.weights[ahead]:
            fetch(&source, row_at(undecided, ahead), False)
        keys[lane], row = INFINITY, row_at(undecided, lane)
        if undecided.weights[lane] and source.reach[row] > source.low:
            value = entry(&source.matrix, row, source.columns[0])
            keys[lane] = finite_key(value) if value < source.reach[row] else INFINITY


cdef inline bint has_dense_columns(const Rows* matrix) noexcept nogil:
    """Whether the entries of a column are next to each other in memory, as in Fortran order."""
    return matrix.row_stride == (4 if matrix.single else 8)


cdef bint next_stretch(const Reading* reading, const BlockList* undecided, Stretch* stretch) noexcept nogil:
    """Advance to the next stretch of the list, from one with no lanes at first. False if there is none."""
    cdef int64_t j, left
    stretch.lane += stretch.lanes
    left = undecided.count * BLOCK - stretch.lane
    if left == 0:
        return False
    stretch.row, stretch.lanes = row_at(undecided, stretch.lane), BLOCK
    while (stretch.lanes < min(left, RUN)
           and row_at(undecided, stretch.lane + stretch.lanes) == stretch.row + stretch.lanes):
        stretch.lanes += BLOCK
    stretch.rows = max(0, min(stretch.lanes, reading.matrix.count - stretch.row))
    for j in range(stretch.rows):
        stretch.limits[j] = 0
        if undecided.weights[stretch.lane + j] and reading.reach[stretch.row + j] > reading.low:
            stretch.limits[j] = reading.reach[stretch.row + j]
    return True


cdef inline void read_stretch(const Reading* reading, const Stretch* stretch, int64_t column,
                              float* keys) noexcept nogil:
    """Write the key of each of a stretch's lanes in one of the columns, or inf where it does not count."""
    cdef const Rows* matrix = &reading.matrix
    cdef int64_t j
    row_tiles(instruction_set()).round_each(
        matrix.data + stretch.row * matrix.row_stride + reading.columns[column] * matrix.column_stride, matrix.single,
        stretch.rows, stretch.limits, keys)
    for j in range(stretch.rows, stretch.lanes):
        keys[j] = INFINITY


cdef void read_down_columns(const Reading* reading, const BlockList* undecided, float* keys,
                            int64_t stride) noexcept nogil:
    """`read_keys` for dense columns."""
    cdef Stretch stretch
    cdef int64_t column
    stretch.lane = stretch.lanes = 0
    while next_stretch(reading, undecided, &stretch):
        for column in range(reading.count):
            read_stretch(reading, &stretch, column, keys + column * stride + stretch.lane)


cdef void count_down_columns(const Reading* reading, const BlockList* undecided, const float* caps,
                             int32_t* totals) noexcept nogil:
    """`count_entries` for dense columns, adding to `totals`."""
    cdef Stretch stretch
    cdef float[RUN] keys
    cdef int64_t j, column
    cdef int32_t total
    stretch.lane = stretch.lanes = 0
    while next_stretch(reading, undecided, &stretch):
        for column in range(reading.count):
            read_stretch(reading, &stretch, column, keys)
            total = 0
            for j in range(stretch.lanes):
                total += undecided.weights[stretch.lane + j] & -(keys[j] <= caps[column])
            totals[column] += total


cdef void read_keys(const Reading* reading, const BlockList* undecided, float* keys, int64_t stride) noexcept nogil:
    """Set keys[column * stride + lane] to the key of each listed row, or inf where it does not count."""
    if has_dense_columns(&reading.matrix):
        read_down_columns(reading, undecided, keys, stride)
        return
    if reading.count == 1:
        read_column(reading, undecided, keys)
        return
    cdef Reading source = reading[0]
    cdef const RowTiles* tiles = row_tiles(instruction_set())
    cdef bint adjacent = are_adjacent(reading)
    cdef float[BLOCK][LEAF] block
    cdef int64_t start, lane
    for start in range(undecided.count):
        for lane in range(BLOCK):
            read_row(&source, undecided, start * BLOCK + lane, adjacent, tiles, block[lane])
        tiles.transpose(&block[0][0], LEAF, source.count, keys + start * BLOCK, stride)


cdef void count_entries(const Reading* reading, const BlockList* undecided, const float* caps,
                        int32_t* totals) noexcept nogil:
    """Set totals[column] to the coarse weight of the listed rows that count, with a key of at most caps[column]."""
    cdef Reading source = reading[0]
    cdef const RowTiles* tiles = row_tiles(instruction_set())
    cdef bint adjacent = are_adjacent(reading)
    cdef float[LEAF] keys
    cdef int64_t j, lane
    cdef int32_t weight
    for j in range(source.count):
        totals[j] = 0
    if has_dense_columns(&source.matrix):
        count_down_columns(reading, undecided, caps, totals)
        return
    for lane in range(undecided.count * BLOCK):
        read_row(&source, undecided, lane, adjacent, tiles, keys)
        weight = undecided.weights[lane]
        for j in range(source.count):
            totals[j] += weight & -(keys[j] <= caps[j])
