"""Exact distances from many points to many sites, a strip of points at a time."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

from fairk._core.geometry.metrics cimport is_curved, is_straight, matrix_space, metric_code, raw_limit
from fairk._core.geometry.rows cimport Direction, features_of
from fairk._core.geometry.site_filter cimport (
    LABEL, LEAST_DISTANCE, Contenders, SiteFilter, find_contenders, measure_contenders, site_filter, store_sites)
from fairk._core.geometry.sparse cimport value_at
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check, instruction_set, parallel
from fairk._core.settings cimport FEATURE_RUN, FEATURES_PER_TASK, LENGTH_SLACK

import numpy as np


cdef void load_strip(const Rows* rows, const int64_t* chosen, int64_t count, double* strip) noexcept nogil:
    """Copy up to STRIP chosen rows to `strip`, feature by feature, as the tiles read them. Spare lanes keep what
    they held."""
    cdef int64_t lane, feature, start = 0
    cdef double[FEATURE_RUN] values
    cdef Rows run
    while start < rows.width:  # a run of features at a time, so that what is written stays in the cache
        run = features_of(rows, start, FEATURE_RUN)
        if rows.directions == NULL:
            for lane in range(count):
                for feature in range(run.width):
                    strip[(start + feature) * STRIP + lane] = entry(&run, chosen[lane], feature)
        else:
            for lane in range(count):
                load_row(&run, chosen[lane], values)  # which divides several at once
                for feature in range(run.width):
                    strip[(start + feature) * STRIP + lane] = values[feature]
        start += FEATURE_RUN


cdef void nearest_among(const Space* space, const int64_t* points, int64_t count, const Sites* sites,
                        const int64_t* choice, int64_t choices, double* strip, int64_t* labels,
                        double* distances) noexcept nogil:
    """For up to STRIP points, set labels[point] and distances[point] to the nearest of the sites listed in
    `choice`. `strip` is scratch, and `distances` may be NULL."""
    cdef int64_t[STRIP] label
    cdef double[STRIP] first, second
    cdef int64_t lane, j, point, width = space.points.width
    cdef double value
    cdef bint tiled = has_coordinates(space.metric), curved = is_curved(space.metric)
    if tiled:
        load_strip(&space.points, points, count, strip)
        exact_tiles(instruction_set()).nearest(
            space.metric, strip, width, sites.vectors, choice, choices, label, first, second)
    for lane in range(count):
        point = points[lane]
        # Chords rank arcs, unless two of them agree to within rounding.
        if not tiled or (curved and second[lane] <= first[lane] * (1 + LENGTH_SLACK)):
            label[lane], first[lane] = -1, INFINITY
            for j in range(choices):
                value = site_distance(space, point, sites, choice[j])
                if value < first[lane]:
                    label[lane], first[lane] = choice[j], value
        elif curved and distances != NULL:
            first[lane] = site_distance(space, point, sites, label[lane])
        labels[point] = label[lane]
        if distances != NULL:
            distances[point] = first[lane]


cdef struct AllPairs:  # every point against every site
    const Space* space
    const Sites* sites
    int64_t batch  # points in each task
    int64_t* choice  # 0, 1, 2, ...: all the sites
    double* strips  # scratch, one for each worker
    int64_t* labels
    double* out  # the distances; NULL if only labels are wanted
    SiteFilter filter


cdef bint nearest_by_filter(const AllPairs* job, const int64_t* points, int64_t lanes, int worker) noexcept nogil:
    """As `nearest_among` all the sites, measuring only those that the filter leaves. False if it cannot serve."""
    cdef Contenders found
    cdef double[STRIP] first
    cdef int64_t j, lane, site
    cdef double value
    cdef bint curved = is_curved(job.space.metric)
    if not find_contenders(&job.filter, points, lanes, LABEL if job.out == NULL else LEAST_DISTANCE, worker, &found):
        return False
    if not curved:
        measure_contenders(&job.filter, points, &found)
    for lane in range(lanes):
        job.labels[points[lane]], first[lane] = found.label[lane], INFINITY
    for j in range(found.count):
        site, lane = found.pairs[j] // STRIP, found.pairs[j] % STRIP
        value = site_distance(job.space, points[lane], job.sites, site) if curved else sqrt(found.squares[j])
        if value < first[lane]:
            job.labels[points[lane]], first[lane] = site, value
    if job.out != NULL:
        for lane in range(lanes):
            job.out[points[lane]] = first[lane]
    return True


cdef int nearest_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef AllPairs* job = <AllPairs*>context
    cdef int64_t[STRIP] points
    cdef int64_t lane, start = item * job.batch, stop = min(start + job.batch, job.space.points.count)
    while start < stop:
        for lane in range(STRIP):
            points[lane] = start + lane
        if not nearest_by_filter(job, points, min(stop - start, STRIP), worker):
            nearest_among(job.space, points, min(stop - start, STRIP), job.sites, job.choice, job.sites.count,
                          job.strips + worker * STRIP * job.space.candidates.width, job.labels, job.out)
        start += STRIP
    return OK


cdef int table_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef AllPairs* job = <AllPairs*>context
    cdef const Space* space = job.space
    cdef int64_t[STRIP] points
    cdef double[STRIP] found
    cdef int64_t lane, site, lanes, width = space.candidates.width, n = space.points.count
    cdef int64_t start = item * job.batch, stop = min(start + job.batch, n)
    cdef double* strip = job.strips + worker * STRIP * width
    cdef bint tiled = is_straight(space.metric)
    while start < stop:
        lanes = min(stop - start, STRIP)
        for lane in range(lanes):
            points[lane] = start + lane
        if tiled:
            load_strip(&space.points, points, lanes, strip)
        for site in range(job.sites.count):
            if tiled:
                exact_tiles(instruction_set()).measure(
                    space.metric, strip, width, job.sites.vectors + site * width, found)
            for lane in range(lanes):
                job.out[site * n + start + lane] = (
                    found[lane] if tiled else site_distance(space, start + lane, job.sites, site))
        start += STRIP
    return OK


cdef int all_pairs(const Space* space, const Sites* sites, int64_t* labels, double* out,
                   Control* control) noexcept nogil:
    """With labels, each point's nearest site; without, the whole sites x points table."""
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef int64_t j, n = space.points.count, effort = (sites.count + 1) * (space.candidates.width + 4)
    cdef AllPairs job = AllPairs(
        space=space, sites=sites, batch=STRIP * (1 + FEATURES_PER_TASK // effort), choice=NULL, strips=NULL,
        labels=labels, out=out,
        filter=site_filter(space.metric, &space.points, 0 if labels == NULL else sites.count, control.workers, &arena))
    cdef int status = NO_MEMORY
    job.choice = <int64_t*>take(&arena, sites.count, sizeof(int64_t))
    job.strips = <double*>take(&arena, control.workers * STRIP * space.candidates.width, sizeof(double))
    if not arena.failed:
        for j in range(sites.count):
            job.choice[j] = j
        store_sites(&job.filter, sites.vectors)
        status = parallel(control, table_task if labels == NULL else nearest_task, &job,
                          (n + job.batch - 1) // job.batch, 0.1 * n * effort)
    release(&arena)
    return status


cdef int nearest_stored(const Space* space, const Sites* sites, int64_t* labels, double* distances,
                        Control* control) noexcept nogil:
    """`nearest` in a sparse matrix, down the sites' columns."""
    cdef Compressed columns = space.sparse.by_column
    cdef int64_t point, site, stored
    cdef int status = OK
    for point in range(space.points.count):
        labels[point], distances[point] = -1, INFINITY
    for site in range(sites.count):
        for stored in range(columns.starts[sites.columns[site]], columns.starts[sites.columns[site] + 1]):
            point = columns.indices[stored]
            if value_at(&columns, stored) < distances[point]:
                labels[point], distances[point] = site, value_at(&columns, stored)
        status = check(control)
        if status:
            break
    return status


cdef void table_stored(const Space* space, const Sites* sites, double* out) noexcept nogil:
    """The sites x points table of a sparse matrix."""
    cdef Compressed columns = space.sparse.by_column
    cdef int64_t point, site, stored, n = space.points.count
    for site in range(sites.count):
        for point in range(n):
            out[site * n + point] = INFINITY
        for stored in range(columns.starts[sites.columns[site]], columns.starts[sites.columns[site] + 1]):
            out[site * n + columns.indices[stored]] = value_at(&columns, stored)


cdef int nearest(const Space* space, const Sites* sites, int64_t* labels, double* distances,
                 Control* control) noexcept nogil:
    """Each point's nearest site (the earliest on a tie, -1 if none is reachable), by trying them all."""
    if is_sparse(space):
        return nearest_stored(space, sites, labels, distances, control)
    return all_pairs(space, sites, labels, distances, control)


cdef Rows rows_of(array) except *:
    """A view of a 2-d float32 or float64 array, or of the `UnitRows` of _input, which the caller keeps alive."""
    cdef size_t address, directions = 0
    cdef int64_t count = len(array)
    if not isinstance(array, np.ndarray):
        array, directions = array.source, array.directions.__array_interface__["data"][0]
    address = array.__array_interface__["data"][0]
    return Rows(data=<const char*>address, count=count, width=array.shape[1], row_stride=array.strides[0],
                column_stride=array.strides[1], single=array.itemsize == 4, directions=<const Direction*>directions)


cdef Compressed compressed_of(lines) except *:
    """A view of contiguous (starts, indices, values): int64, int32, and float32 or float64. The caller keeps them
    alive."""
    cdef size_t starts, indices, values
    starts, indices, values = [array.__array_interface__["data"][0] for array in lines]
    return Compressed(starts=<const int64_t*>starts, indices=<const int32_t*>indices, values=<const void*>values,
                      single=lines[2].itemsize == 4)


cdef class Geometry:
    """A Space over aligned float32 or float64 arrays, or the `UnitRows` or `SparseMatrix` of _input, which it keeps.

    `sites` are a C-contiguous float64 array of vectors, or for a matrix an int64 array of columns.
    """

    def __cinit__(self, kind, points, candidates, double radius=1):
        self.owners = points, candidates
        cdef int metric = metric_code(kind)
        if has_coordinates(metric):
            self.space = Space(metric=metric, radius=radius, points=rows_of(points), candidates=rows_of(candidates),
                               sparse=NULL)
        elif isinstance(points, np.ndarray):
            self.space = matrix_space(rows_of(points))
        else:
            self.sparse = Sparse(by_row=compressed_of(points.by_row), by_column=compressed_of(points.by_column))
            self.space = matrix_space(Rows(data=NULL, count=points.shape[0], width=points.shape[1], row_stride=0,
                                           column_stride=0, single=False, directions=NULL))
            self.space.sparse = &self.sparse

    cdef Sites sites_of(self, sites) except *:
        cdef const double[:, ::1] vectors
        cdef const int64_t[::1] columns
        if len(sites) == 0:
            return Sites(count=0, vectors=NULL, columns=NULL)
        if not has_coordinates(self.space.metric):
            columns = sites
            return Sites(count=len(sites), vectors=NULL, columns=&columns[0])
        vectors = sites
        return Sites(count=len(sites), vectors=&vectors[0, 0], columns=NULL)

    def nearest(self, sites, Run run):
        """Each point's nearest site and its distance, both of shape (n,). See `nearest` above."""
        cdef Sites view = self.sites_of(sites)
        cdef int64_t[::1] labels = np.empty(self.space.points.count, np.int64)
        cdef double[::1] distances = np.empty(self.space.points.count)
        if self.space.points.count:
            with nogil:
                status = nearest(&self.space, &view, &labels[0], &distances[0], &run.control)
            run.finish(status)
        return labels.base, distances.base

    def labels(self, sites, Run run):
        """The labels of `nearest`, which for wide points take less time than the distances."""
        if is_sparse(&self.space):
            return self.nearest(sites, run)[0]
        cdef Sites view = self.sites_of(sites)
        cdef int64_t[::1] labels = np.empty(self.space.points.count, np.int64)
        if self.space.points.count:
            with nogil:
                status = nearest(&self.space, &view, &labels[0], NULL, &run.control)
            run.finish(status)
        return labels.base

    def table(self, sites, Run run):
        """Every distance, of shape (sites, n)."""
        cdef Sites view = self.sites_of(sites)
        cdef double[:, ::1] out = np.empty((view.count, self.space.points.count))
        if view.count and is_sparse(&self.space):
            with nogil:
                table_stored(&self.space, &view, &out[0, 0])
        elif view.count and self.space.points.count:
            with nogil:
                status = all_pairs(&self.space, &view, NULL, &out[0, 0], &run.control)
            run.finish(status)
        return out.base

    def block(self, sites, const int64_t[::1] points):
        """The distances from some points, of shape (sites, points). It measures one pair at a time."""
        cdef Sites view = self.sites_of(sites)
        cdef double[:, ::1] out = np.empty((view.count, points.shape[0]))
        cdef int64_t i, site
        with nogil:
            for i in range(points.shape[0]):
                for site in range(view.count):
                    out[site, i] = site_distance(&self.space, points[i], &view, site)
        return out.base

    def assigned(self, sites, const int64_t[::1] labels):
        """Each point's distance to the site that its label names; inf for -1."""
        cdef Sites view = self.sites_of(sites)
        cdef double[::1] out = np.empty(self.space.points.count)
        cdef int64_t i
        with nogil:
            for i in range(out.shape[0]):
                out[i] = INFINITY if labels[i] < 0 else site_distance(&self.space, i, &view, labels[i])
        return out.base

    def raw_limits(self, const double[:] reaches):
        """For each distance, the least raw length (see metrics.pxd) that is beyond it, as the scan tiles take it."""
        cdef double[::1] out = np.empty(reaches.shape[0])
        cdef int64_t i
        with nogil:
            for i in range(out.shape[0]):
                out[i] = raw_limit(&self.space, reaches[i])
        return out.base
