"""A histogram of keys for every candidate, to which points are posted in batches."""

from libc.float cimport FLT_MAX

from fairk._core.runtime.control cimport NO_MEMORY, OK, instruction_set, parallel, take
from fairk._core.counting.float_filter cimport BLOCK, finite_key, screen_tiles, store_site
from fairk._core.geometry.distances cimport MATRIX, Rows, __builtin_prefetch, entry, has_dense_rows
from fairk._core.geometry.tree cimport LEAF

cdef enum:
    CHUNK = 256  # points in a batch
    MATRIX_CHUNK = 16384
    STRIDE = CHUNK + BLOCK  # between rows of keys, so that they do not collide in the cache


cdef int sites_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef Histograms* histograms = <Histograms*>context
    cdef const Index* index = histograms.index
    cdef int64_t j
    for j in range(item * LEAF, min((item + 1) * LEAF, index.candidates.rows.count)):
        histograms.norms[j] = store_site(&index.panel, &index.candidates, j, histograms.sites + j * index.panel.row)
    return OK


cdef int start_histograms(Histograms* histograms, const Index* index, Arena* arena, Control* control) noexcept nogil:
    """Empty ones, of the size that `binning` has."""
    cdef int64_t j, room = 2 * (index.points.rows.count + BLOCK), m = index.candidates.rows.count
    cdef int64_t width = index.points.rows.width, row = index.panel.row
    histograms.index, histograms.count = index, 0
    histograms.norms = <double*>take(arena, m, sizeof(double))
    histograms.bins = <int32_t*>take(arena, (m + 1) * histograms.binning.size, sizeof(int32_t))
    histograms.positions = <int64_t*>take(arena, room, sizeof(int64_t))
    histograms.weights = <int32_t*>take(arena, room, sizeof(int32_t))
    histograms.earliest = <int32_t*>take(arena, room, sizeof(int32_t))
    histograms.chunk = Frontier(
        <float*>take(arena, CHUNK * row, sizeof(float)), width, row, index.panel.form, 0,
        <int64_t*>take(arena, CHUNK, sizeof(int64_t)), <int32_t*>take(arena, CHUNK, sizeof(int32_t)),
        <float*>take(arena, CHUNK, sizeof(float)))
    histograms.sites = <float*>take(arena, (m + LEAF) * row, sizeof(float))
    histograms.keys = <float*>take(arena, control.workers * LEAF * STRIDE, sizeof(float))
    histograms.mirrors = <int32_t*>take(arena, control.workers * CHUNK * histograms.binning.size, sizeof(int32_t))
    if arena.failed:
        return NO_MEMORY
    for j in range(CHUNK):
        histograms.chunk.blocks[j], histograms.chunk.limits[j] = j, FLT_MAX
    return parallel(control, sites_task, histograms, (m + LEAF - 1) // LEAF if width else 0, m * width)


cdef inline void post_keys(const Histograms* histograms, int64_t candidate, const float* keys, int64_t start,
                           int64_t count) noexcept nogil:
    bin_tiles(instruction_set()).post(keys, histograms.weights + start, histograms.earliest + start, count,
                                      histograms.binning, histogram_of(histograms, candidate))


cdef void pack_chunk(Histograms* histograms) noexcept nogil:
    """A pair gets the same key in any lane of any tile, so a posting can be undone."""
    cdef int64_t j, f, point, row = histograms.chunk.row
    cdef float* panel = <float*>histograms.chunk.panel
    cdef const float* blocks = histograms.index.panel.blocks
    histograms.chunk.count = (histograms.stop - histograms.start) // BLOCK
    for j in range(histograms.stop - histograms.start):
        point = histograms.positions[histograms.start + j]
        for f in range(row):
            panel[(j // BLOCK * row + f) * BLOCK + j % BLOCK] = (
                blocks[(point // BLOCK * row + f) * BLOCK + point % BLOCK])


cdef int chunk_task(void* context, int64_t item, int worker) noexcept nogil:
    """Post the chunk to a leaf's worth of candidates, and if it is mirrored, later ones to the chunk."""
    cdef const Histograms* histograms = <Histograms*>context
    cdef int64_t j, first = item * LEAF, count = min(LEAF, histograms.index.candidates.rows.count - first)
    cdef int64_t size = histograms.stop - histograms.start
    cdef float* keys = histograms.keys + worker * LEAF * STRIDE
    if histograms.mirrored and first < histograms.start:
        return OK
    screen_tiles(instruction_set()).keys(&histograms.chunk, histograms.sites + first * histograms.chunk.row, count,
                                         keys, STRIDE)
    for j in range(count):
        post_keys(histograms, first + j, keys + j * STRIDE, histograms.start, size)
    for j in range(count if histograms.mirrored and first >= histograms.stop else 0):
        bin_tiles(instruction_set()).post_entries(
            keys + j * STRIDE, True, keys + j * STRIDE, size, histograms.weights[first + j],
            histograms.earliest[first + j], histograms.binning,
            histograms.mirrors + worker * CHUNK * histograms.binning.size)
    return OK


cdef void add_mirrors(Histograms* histograms, int workers) noexcept nogil:
    cdef int32_t* bins = histogram_of(histograms, histograms.start)
    cdef int64_t j, worker, size = CHUNK * histograms.binning.size
    for worker in range(workers):
        for j in range(size):
            bins[j] += histograms.mirrors[worker * size + j]
            histograms.mirrors[worker * size + j] = 0


cdef bint is_every_candidate(const Histograms* histograms) noexcept nogil:
    """Whether the postings are the candidates, in order. A key is the same both ways, so half of them will do."""
    cdef const Index* index = histograms.index
    cdef int64_t j
    cdef bint same = index.candidates.order == index.points.order and histograms.count == index.points.rows.count
    for j in range(histograms.count if same else 0):
        same &= histograms.positions[j] == j
    return same


cdef void post_column(const Histograms* histograms, int64_t column) noexcept nogil:
    cdef Rows matrix = histograms.index.space.points
    cdef float[POSTED] keys
    cdef int64_t j, row, count, start = histograms.start
    while start < histograms.stop:
        count = min(POSTED, histograms.stop - start)
        for j in range(count):
            row = histograms.positions[start + j]
            __builtin_prefetch(matrix.data + row * matrix.row_stride
                               + min(column + 1, matrix.width - 1) * matrix.column_stride)
            keys[j] = finite_key(entry(&matrix, row, column))
        post_keys(histograms, column, keys, start, count)
        start += count


cdef int band_task(void* context, int64_t item, int worker) noexcept nogil:
    """Post rows of a matrix to a band of columns, narrow enough that their histograms stay in the cache.
    They are read along the rows where those are contiguous, and otherwise down the columns."""
    cdef const Histograms* histograms = <Histograms*>context
    cdef const BinTiles* tiles = bin_tiles(instruction_set())
    cdef const int64_t* rows = histograms.positions
    cdef Rows matrix = histograms.index.space.points
    cdef int64_t j, first = item * POSTED, count = min(POSTED, matrix.width - first)
    cdef int64_t along = count // BLOCK * BLOCK if has_dense_rows(&matrix) else 0
    cdef const char* band = matrix.data + first * matrix.column_stride
    for j in range(histograms.start, histograms.stop if along else 0):
        tiles.post_entries(band + rows[j] * matrix.row_stride, matrix.single,
                           band + rows[min(j + 2, histograms.stop - 1)] * matrix.row_stride, along,
                           histograms.weights[j], histograms.earliest[j], histograms.binning,
                           histogram_of(histograms, first))
    for j in range(first + along, first + count):
        post_column(histograms, j)
    return OK


cdef int post(Histograms* histograms, Control* control) noexcept nogil:
    """Enter the postings that are queued."""
    cdef bint matrix = histograms.index.space.metric == MATRIX
    cdef int64_t m = histograms.index.candidates.rows.count
    cdef double effort
    cdef int status = OK
    histograms.mirrored = is_every_candidate(histograms)
    while histograms.count % (2 * BLOCK):
        queue(histograms, histograms.positions[0], 0, histograms.binning.last)
    histograms.stop = 0
    while histograms.stop < histograms.count and status == OK:
        histograms.start = histograms.stop
        histograms.stop = min(histograms.count, histograms.start + (MATRIX_CHUNK if matrix else CHUNK))
        effort = m * (histograms.stop - histograms.start) * (0.5 + 0.01 * histograms.chunk.width)
        if matrix:
            status = parallel(control, band_task, histograms, (m + POSTED - 1) // POSTED, effort)
        else:
            pack_chunk(histograms)
            status = parallel(control, chunk_task, histograms, (m + LEAF - 1) // LEAF, effort)
            if histograms.mirrored and histograms.stop < m:
                add_mirrors(histograms, control.workers)
    histograms.count = 0
    return status
