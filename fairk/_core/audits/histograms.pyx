"""A histogram of keys for every candidate. Points are added and taken off in batches, since each batch passes all
the histograms through the cache."""

from libc.float cimport FLT_MAX
from libc.string cimport memcpy

from fairk._core.counting.float_filter cimport (
    BLOCK, FloatFilter, finite_key, key_above, length_of_key, offset_of, screen_tiles, store_point, store_site
)
from fairk._core.geometry.metrics cimport candidates_are_points, distance_of_raw, has_coordinates, length_above, raw_of
from fairk._core.geometry.rows cimport Rows, __builtin_prefetch, entry, has_dense_rows
from fairk._core.geometry.tree cimport LEAF
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport NO_MEMORY, OK, instruction_set, parallel
from fairk._core.settings cimport CHUNK, KEY_ROUNDING, MATRIX_CHUNK

cdef enum:
    STRIDE = CHUNK + BLOCK  # between rows of keys, so that they do not collide in the cache


cdef Binning binning_for(double first, double last, int32_t size) noexcept nogil:
    """The finest bins that span the keys from `first` to `last` in a histogram of this size."""
    cdef int32_t origin = key_bits(<float>min(first, last)), span = key_bits(<float>last) - origin, shift = 0
    while span >> shift >= size - 1:
        shift += 1
    return Binning(origin=origin, shift=shift, last=(span >> shift) + 1, size=size)


cdef double radius_under(const Index* index, int64_t bits, double norm) noexcept nogil:
    """A radius within which a site of this norm has only keys whose bits are under these; or -1.

    What `key_above` adds to a plain key grows with the length. So it is enough to take off what it adds at the edge.
    """
    cdef const FloatFilter* filter = &index.filter
    cdef double edge = key_of_bits(<int32_t>min(bits, key_bits(FLT_MAX))) * (1 - KEY_ROUNDING)
    cdef double key = 2 * edge - key_above(filter, length_of_key(filter, edge), norm)
    if key < 0:
        return -1
    cdef double radius = distance_of_raw(index.space.metric, index.space.radius,
                                         raw_of(index.space.metric, length_of_key(filter, key)))
    return radius if key_bits(key_above(filter, length_above(&index.space, radius), norm)) < bits else -1


cdef int sites_task(void* context, int64_t item, int worker) noexcept nogil:
    """Store LEAF candidates for the tiles."""
    cdef Histograms* histograms = <Histograms*>context
    cdef const Index* index = histograms.index
    cdef int64_t j
    for j in range(item * LEAF, min((item + 1) * LEAF, index.candidates.rows.count)):
        histograms.norms[j] = store_site(&index.filter, &index.candidates, j, histograms.sites + j * index.filter.row)
    return OK


cdef int start_histograms(Histograms* histograms, const Index* index, Arena* arena, Control* control) noexcept nogil:
    """Allocate empty histograms. The caller has set `binning`."""
    cdef int64_t j, room = 2 * (index.points.rows.count + BLOCK), m = index.candidates.rows.count
    cdef int64_t width = index.points.rows.width, row = index.filter.row
    histograms.index, histograms.count = index, 0
    histograms.members = <int64_t*>take(arena, m, sizeof(int64_t))
    histograms.norms = <double*>take(arena, m, sizeof(double))
    histograms.bins = <int32_t*>take(arena, (m + 1) * histograms.binning.size, sizeof(int32_t))
    histograms.positions = <int64_t*>take(arena, room, sizeof(int64_t))
    histograms.weights = <int32_t*>take(arena, room, sizeof(int32_t))
    histograms.earliest = <int32_t*>take(arena, room, sizeof(int32_t))
    histograms.chunk = BlockList(
        points=<float*>take(arena, CHUNK * row, sizeof(float)), width=width, row=row, form=index.filter.form, count=0,
        blocks=<int64_t*>take(arena, CHUNK, sizeof(int64_t)), weights=<int32_t*>take(arena, CHUNK, sizeof(int32_t)),
        limits=<float*>take(arena, CHUNK, sizeof(float)), unpacked=NULL, in_hand=NULL)
    histograms.sites = <float*>take(arena, (m + LEAF) * row, sizeof(float))
    histograms.keys = <float*>take(arena, control.workers * LEAF * STRIDE, sizeof(float))
    histograms.gathered = <float*>take(arena, control.workers * LEAF * row, sizeof(float))
    histograms.transposed = <int32_t*>take(arena, control.workers * CHUNK * histograms.binning.size, sizeof(int32_t))
    if arena.failed:
        return NO_MEMORY
    if not has_coordinates(index.space.metric):
        return OK
    for j in range(CHUNK):
        histograms.chunk.blocks[j], histograms.chunk.limits[j] = j, FLT_MAX
    return parallel(control, sites_task, histograms, (m + LEAF - 1) // LEAF, m * width)


cdef inline void apply_keys(const Histograms* histograms, int64_t candidate, const float* keys, int64_t start,
                            int64_t count) noexcept nogil:
    """Apply `count` updates of the queue, from `start` on, to one candidate, given their keys for it."""
    bin_tiles(instruction_set()).add_keys(keys, histograms.weights + start, histograms.earliest + start, count,
                                          histograms.binning, histogram_of(histograms, candidate))


# From coordinates

cdef void pack_chunk(Histograms* histograms) noexcept nogil:
    """Gather the chunk's points into blocks of their own. A pair gets the same key in any lane of any tile, so a
    point is taken off the very bin that it was added to."""
    cdef const FloatFilter* filter = &histograms.source.filter
    cdef int64_t j
    histograms.chunk.count = (histograms.stop - histograms.start) // BLOCK
    for j in range(histograms.stop - histograms.start):
        store_point(filter, histograms.positions[histograms.start + j],
                    <float*>histograms.chunk.points + offset_of(filter, j))


cdef const float* sites_of(const Histograms* histograms, const int64_t* members, int64_t count,
                           int worker) noexcept nogil:
    """These candidates' sites, one after another."""
    cdef int64_t j, row = histograms.chunk.row
    cdef float* gathered = histograms.gathered + worker * LEAF * row
    if members[count - 1] - members[0] < count:
        return histograms.sites + members[0] * row
    for j in range(count):
        memcpy(gathered + j * row, histograms.sites + members[j] * row, row * sizeof(float))
    return gathered


cdef int chunk_task(void* context, int64_t item, int worker) noexcept nogil:
    """Apply the chunk to LEAF members. If the queue is symmetric, candidates before the chunk are skipped, and
    those after it are also added to the chunk's own histograms, as points."""
    cdef const Histograms* histograms = <Histograms*>context
    cdef int64_t j, first = item * LEAF, count = min(LEAF, histograms.member_count - first)
    cdef int64_t size = histograms.stop - histograms.start
    cdef float* keys = histograms.keys + worker * LEAF * STRIDE
    if histograms.symmetric and first < histograms.start:
        return OK
    cdef const int64_t* members = histograms.members + first
    screen_tiles(instruction_set()).keys(&histograms.chunk, sites_of(histograms, members, count, worker), count, keys,
                                         STRIDE)
    for j in range(count):
        apply_keys(histograms, members[j], keys + j * STRIDE, histograms.start, size)
    if histograms.symmetric and first >= histograms.stop:
        for j in range(count):
            bin_tiles(instruction_set()).add_entries(
                keys + j * STRIDE, True, keys + j * STRIDE, size, histograms.weights[first + j],
                histograms.earliest[first + j], histograms.binning,
                histograms.transposed + worker * CHUNK * histograms.binning.size)
    return OK


cdef void add_transposed(Histograms* histograms, int workers) noexcept nogil:
    """Move what the workers have collected into the chunk's own histograms."""
    cdef int32_t* bins = histogram_of(histograms, histograms.start)
    cdef int64_t j, worker, size = CHUNK * histograms.binning.size
    for worker in range(workers):
        for j in range(size):
            bins[j] += histograms.transposed[worker * size + j]
            histograms.transposed[worker * size + j] = 0


cdef bint is_every_candidate(const Histograms* histograms) noexcept nogil:
    """Whether the queue lists the candidates, in order, and is for all of them. A key is the same both ways, so half
    of them will do."""
    cdef const Index* index = histograms.index
    cdef int64_t j
    if not (candidates_are_points(&index.space) and histograms.source == index
            and histograms.count == histograms.member_count == index.points.rows.count):
        return False
    for j in range(histograms.count):
        if histograms.positions[j] != j:
            return False
    return True


# From a matrix

cdef void add_column(const Histograms* histograms, int64_t column) noexcept nogil:
    """Apply the chunk to one candidate, reading down its column."""
    cdef Rows matrix = histograms.index.space.points
    cdef float[MOST_ADDED] keys
    cdef int64_t j, row, count, start = histograms.start
    while start < histograms.stop:
        count = min(MOST_ADDED, histograms.stop - start)
        for j in range(count):
            row = histograms.positions[start + j]
            __builtin_prefetch(matrix.data + row * matrix.row_stride
                               + min(column + 1, matrix.width - 1) * matrix.column_stride)
            keys[j] = finite_key(entry(&matrix, row, column))
        apply_keys(histograms, column, keys, start, count)
        start += count


cdef int band_task(void* context, int64_t item, int worker) noexcept nogil:
    """Apply the chunk to a band of columns, narrow enough that their histograms stay in the cache. Entries are read
    along the rows where those are contiguous, and otherwise down the columns."""
    cdef const Histograms* histograms = <Histograms*>context
    cdef const BinTiles* tiles = bin_tiles(instruction_set())
    cdef const int64_t* rows = histograms.positions
    cdef Rows matrix = histograms.index.space.points
    cdef int64_t j, first = item * MOST_ADDED, count = min(MOST_ADDED, matrix.width - first)
    cdef int64_t along = count // BLOCK * BLOCK if has_dense_rows(&matrix) else 0
    cdef const char* band = matrix.data + first * matrix.column_stride
    if along:
        for j in range(histograms.start, histograms.stop):
            tiles.add_entries(band + rows[j] * matrix.row_stride, matrix.single,
                              band + rows[min(j + 2, histograms.stop - 1)] * matrix.row_stride, along,
                              histograms.weights[j], histograms.earliest[j], histograms.binning,
                              histogram_of(histograms, first))
    for j in range(first + along, first + count):
        add_column(histograms, j)
    return OK


cdef int apply_updates(Histograms* histograms, Control* control) noexcept nogil:
    """Apply the queue to its members' histograms, and empty it."""
    cdef bint tiled = has_coordinates(histograms.index.space.metric)
    cdef int64_t m = histograms.member_count
    cdef double effort
    cdef int status = OK
    control.histogram_updates += 1
    histograms.symmetric = is_every_candidate(histograms)
    while histograms.count % (2 * BLOCK):  # the tiles take two blocks at a time
        queue_update(histograms, histograms.positions[0], 0, histograms.binning.last)
    histograms.stop = 0
    while m and histograms.stop < histograms.count and status == OK:
        histograms.start = histograms.stop
        histograms.stop = min(histograms.count, histograms.start + (CHUNK if tiled else MATRIX_CHUNK))
        effort = m * (histograms.stop - histograms.start) * (0.5 + 0.01 * histograms.chunk.width)
        if tiled:
            pack_chunk(histograms)
            status = parallel(control, chunk_task, histograms, (m + LEAF - 1) // LEAF, effort)
            if histograms.symmetric and histograms.stop < m:
                add_transposed(histograms, control.workers)
        else:
            status = parallel(control, band_task, histograms, (m + MOST_ADDED - 1) // MOST_ADDED, effort)
    histograms.count = 0
    return status
