"""All the exact distances between very wide rows, which are taken a run of features at a time to stay in the cache."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from fairk._core.geometry.distances cimport STRIP, exact_tiles, load_strip
from fairk._core.geometry.metrics cimport distance_of_sums, is_curved
from fairk._core.geometry.rows cimport features_of, load_row
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, instruction_set, parallel
from fairk._core.settings cimport FEATURE_RUN, TABLE_SITES

cdef struct Scratch:  # one worker's
    double[FEATURE_RUN * STRIP] strip
    double[FEATURE_RUN] site
    double[TABLE_SITES][STRIP] raw
    double[TABLE_SITES][STRIP] opposite  # the same to each site's antipode, where distances are arcs

cdef struct Table:
    const Space* space
    const Rows* sites
    int64_t strips
    Scratch* scratch
    double* out


cdef void add_run(int metric, const Rows* sites, int64_t first, int64_t count, Scratch* scratch) noexcept nogil:
    """Extend the sums for `count` sites by one run of features, which `sites` views and the scratch strip holds."""
    cdef int64_t j, f
    for j in range(count):
        load_row(sites, first + j, scratch.site)
        exact_tiles(instruction_set()).extend(metric, scratch.strip, sites.width, scratch.site, scratch.raw[j])
        if is_curved(metric):
            for f in range(sites.width):
                scratch.site[f] = -scratch.site[f]
            exact_tiles(instruction_set()).extend(metric, scratch.strip, sites.width, scratch.site, scratch.opposite[j])


cdef int block_task(void* context, int64_t item, int worker) noexcept nogil:
    """Fill in the distances from one strip of points to TABLE_SITES sites."""
    cdef const Table* table = <Table*>context
    cdef const Space* space = table.space
    cdef Scratch* scratch = &table.scratch[worker]
    cdef int64_t start = item % table.strips * STRIP, lanes = min(STRIP, space.points.count - start)
    cdef int64_t first = item // table.strips * TABLE_SITES, count = min(TABLE_SITES, table.sites.count - first)
    cdef int64_t lane, j, feature = 0
    cdef int64_t[STRIP] chosen
    cdef Rows points, sites
    for lane in range(lanes):
        chosen[lane] = start + lane
    memset(scratch, 0, sizeof(Scratch))
    while feature < space.points.width:
        points, sites = features_of(&space.points, feature, FEATURE_RUN), features_of(table.sites, feature, FEATURE_RUN)
        load_strip(&points, chosen, lanes, scratch.strip)
        add_run(space.metric, &sites, first, count, scratch)
        feature += FEATURE_RUN
    for lane in range(lanes):
        for j in range(count):
            table.out[(start + lane) * table.sites.count + first + j] = distance_of_sums(
                space, scratch.raw[j][lane], scratch.opposite[j][lane])
    return OK


cdef int tabulate(const Space* space, const Rows* sites, double* out, Control* control) noexcept nogil:
    """Write the distance from each point to each site, as a dense points x sites matrix. Features are added in order,
    so each entry has the bits of `distance`. The space must have coordinates."""
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Table table = Table(space=space, sites=sites, strips=(space.points.count + STRIP - 1) // STRIP,
                             scratch=<Scratch*>take(&arena, control.workers, sizeof(Scratch)), out=out)
    cdef int64_t blocks = table.strips * ((sites.count + TABLE_SITES - 1) // TABLE_SITES)
    if arena.failed:
        return NO_MEMORY
    cdef int status = parallel(control, block_task, &table, blocks,
                               0.1 * space.points.count * sites.count * sites.width)
    release(&arena)
    return status
