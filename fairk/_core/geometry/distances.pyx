"""Points, candidates and the exact distances between them."""

from libc.math cimport INFINITY

from fairk._core.runtime.control cimport NO_MEMORY, OK, Arena, Run, instruction_set, parallel, release, take

import numpy as np

CODES = {
    "euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "chebyshev": CHEBYSHEV, "sphere": SPHERE, "matrix": MATRIX
}


cdef void load_strip(const Rows* rows, const int64_t* chosen, int64_t count, double* strip) noexcept nogil:
    """Lay up to STRIP rows out feature by feature. Spare lanes keep what they held."""
    cdef int64_t lane, feature
    cdef Rows source = rows[0]
    for lane in range(count):
        for feature in range(source.width):
            strip[feature * STRIP + lane] = entry(&source, chosen[lane], feature)


cdef void nearest_among(const Space* space, const int64_t* points, int64_t count, const Sites* sites,
                        const int64_t* choice, int64_t choices, double* strip, int64_t* labels,
                        double* distances) noexcept nogil:
    """For up to STRIP points, set labels[point] and distances[point] to the nearest of the chosen sites."""
    cdef int64_t[STRIP] label
    cdef double[STRIP] first, second
    cdef int64_t lane, j, point, width = space.points.width
    cdef double value
    if space.metric != MATRIX:
        load_strip(&space.points, points, count, strip)
        exact_tiles(instruction_set()).nearest(
            space.metric, strip, width, sites.vectors, choice, choices, label, first, second)
    for lane in range(count):
        point = points[lane]
        # Chords rank arcs, unless two of them agree to within rounding.
        if space.metric == MATRIX or (space.metric == SPHERE and second[lane] <= first[lane] * (1 + 1e-9)):
            label[lane], first[lane] = -1, INFINITY
            for j in range(choices):
                value = site_distance(space, point, sites, choice[j])
                if value < first[lane]:
                    label[lane], first[lane] = choice[j], value
        elif space.metric == SPHERE:
            first[lane] = site_distance(space, point, sites, label[lane])
        labels[point], distances[point] = label[lane], first[lane]


cdef struct Job:
    const Space* space
    const Sites* sites
    int64_t batch  # points an item
    int64_t* choice
    double* strips
    int64_t* labels
    double* out


cdef int nearest_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t[STRIP] points
    cdef int64_t lane, start = item * job.batch, stop = min(start + job.batch, job.space.points.count)
    while start < stop:
        for lane in range(STRIP):
            points[lane] = start + lane
        nearest_among(job.space, points, min(stop - start, STRIP), job.sites, job.choice, job.sites.count,
                      job.strips + worker * STRIP * job.space.candidates.width, job.labels, job.out)
        start += STRIP
    return OK


cdef int table_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef const Space* space = job.space
    cdef int64_t[STRIP] points
    cdef double[STRIP] found
    cdef int64_t lane, site, lanes, width = space.candidates.width, n = space.points.count
    cdef int64_t start = item * job.batch, stop = min(start + job.batch, n)
    cdef double* strip = job.strips + worker * STRIP * width
    cdef bint tiled = space.metric != MATRIX and space.metric != SPHERE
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
    cdef Arena arena = Arena(NULL, False)
    cdef int64_t j, n = space.points.count, effort = (sites.count + 1) * (space.candidates.width + 4)
    cdef Job job = Job(space, sites, STRIP * (1 + 20_000 // effort), NULL, NULL, labels, out)
    cdef int status = NO_MEMORY
    job.choice = <int64_t*>take(&arena, sites.count, sizeof(int64_t))
    job.strips = <double*>take(&arena, control.workers * STRIP * space.candidates.width, sizeof(double))
    if not arena.failed:
        for j in range(sites.count):
            job.choice[j] = j
        status = parallel(control, table_task if labels == NULL else nearest_task, &job,
                          (n + job.batch - 1) // job.batch, 0.1 * n * effort)
    release(&arena)
    return status


cdef int nearest(const Space* space, const Sites* sites, int64_t* labels, double* distances,
                 Control* control) noexcept nogil:
    """Each point's nearest site (the earliest on a tie, -1 if none is reachable), by trying them all."""
    return all_pairs(space, sites, labels, distances, control)


cdef Rows rows_of(array) except *:
    cdef size_t address = array.__array_interface__["data"][0]
    return Rows(<const char*>address, array.shape[0], array.shape[1], array.strides[0], array.strides[1],
                array.itemsize == 4)


cdef class Geometry:
    """A Space over aligned float32 or float64 arrays, which it keeps alive.

    `sites` are a C-contiguous float64 array of vectors, or for a matrix an int64 array of columns.
    """

    def __cinit__(self, kind, points, candidates, double radius=1):
        self.owners = points, candidates
        self.space.metric, self.space.radius, self.space.points = CODES[kind], radius, rows_of(points)
        if self.space.metric == MATRIX:
            self.space.candidates = Rows(NULL, points.shape[1], 0, 0, 0, False)
        else:
            self.space.candidates = rows_of(candidates)

    cdef Sites sites_of(self, sites) except *:
        cdef const double[:, ::1] vectors
        cdef const int64_t[::1] columns
        if len(sites) == 0:
            return Sites(0, NULL, NULL)
        if self.space.metric == MATRIX:
            columns = sites
            return Sites(len(sites), NULL, &columns[0])
        vectors = sites
        return Sites(len(sites), &vectors[0, 0], NULL)

    def nearest(self, sites, Run run):
        """Labels and distances, both of shape (n,)."""
        cdef Sites view = self.sites_of(sites)
        cdef int64_t[::1] labels = np.empty(self.space.points.count, np.int64)
        cdef double[::1] distances = np.empty(self.space.points.count)
        if self.space.points.count:
            with nogil:
                status = nearest(&self.space, &view, &labels[0], &distances[0], &run.control)
            run.finish(status)
        return labels.base, distances.base

    def table(self, sites, Run run):
        """Every distance, of shape (sites, n)."""
        cdef Sites view = self.sites_of(sites)
        cdef double[:, ::1] out = np.empty((view.count, self.space.points.count))
        if view.count and self.space.points.count:
            with nogil:
                status = all_pairs(&self.space, &view, NULL, &out[0, 0], &run.control)
            run.finish(status)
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
