"""The public Cython API: check plain pointers, then call the kernels that Python calls. See cython_api.pxd."""

from libc.math cimport INFINITY, M_PI, cos, fabs, sin, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from fairk._core.audits cimport capture, factors
from fairk._core.geometry cimport distances as space
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport Control, plain_control
from fairk._core.counting.index cimport Index, assign, build_index
from fairk._core.geometry.snapping cimport Places, measure_places, snap
from fairk._core.geometry.distances cimport Rows, Sites, Space
from fairk._core.audits.violations cimport Violation

cdef struct Owner:
    Index index  # first, so that an Instance is also a pointer to it
    int metric
    Places places
    Arena arena


cdef inline Control threads(int workers) noexcept nogil:
    return plain_control(workers)


cdef inline Rows dense(const double* data, int64_t count, int64_t width) noexcept nogil:
    return Rows(<const char*>data, count, width, width * sizeof(double), sizeof(double), False)


cdef bint all_within(const double* values, int64_t count, double lowest, double highest) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        if not lowest <= values[i] <= highest:
            return False
    return True


cdef bint to_direction(const double* row, int64_t width, double* out) noexcept nogil:
    cdef double largest = 0, total = 0
    cdef int64_t f
    for f in range(width):
        largest = max(largest, fabs(row[f]))
    for f in range(width):
        out[f] = row[f] / largest
        total += out[f] * out[f]
    for f in range(width):
        out[f] /= sqrt(total)
    return largest > 0


cdef bint to_globe(const double* row, double radians, double* out) noexcept nogil:
    cdef double latitude = row[0] * radians, longitude = row[1] * radians
    out[0], out[1], out[2] = cos(latitude) * cos(longitude), cos(latitude) * sin(longitude), sin(latitude)
    return fabs(latitude) <= M_PI / 2


cdef int embed(int metric, const Rows* rows, Rows* vectors, int fault, Arena* arena) noexcept nogil:
    """Check rows, and give the vectors that the kernels measure."""
    cdef const double* data = <const double*>rows.data
    cdef int64_t i, width = 3 if metric > ANGULAR else rows.width
    if not all_within(data, rows.count * rows.width, -1e100, 1e100):
        return fault
    vectors[0] = rows[0]
    if metric < ANGULAR:
        return OK
    cdef double* out = <double*>take(arena, rows.count * width, sizeof(double))
    if out == NULL:
        return NO_MEMORY
    vectors[0] = dense(out, rows.count, width)
    for i in range(rows.count):
        if not (to_direction(data + i * width, width, out + i * width) if metric == ANGULAR
                else to_globe(data + 2 * i, M_PI / 180 if metric == GREAT_CIRCLE else 1, out + 3 * i)):
            return fault
    return OK


cdef Rows copy_rows(const double* data, int64_t count, int64_t width, Arena* arena) noexcept nogil:
    cdef double* copy = <double*>take(arena, count * width, sizeof(double))
    if copy != NULL and count:
        memcpy(copy, data, count * width * sizeof(double))
    return dense(copy, count, width)


cdef int finish(Owner* owner, const Space* where, const double* weights, int status, Instance* out) noexcept nogil:
    cdef Control control = threads(1)
    cdef int64_t n = where.points.count
    if status == OK and weights != NULL:
        if not all_within(weights, n, 0, 1.7976931348623157e308) or all_within(weights, n, 0, 0):
            status = BAD_WEIGHTS
    status = status or build_index(&owner.index, where, weights, &control)
    out[0] = NULL if status else owner
    if status:
        instance_free(owner)
    return status


cdef int instance_new(const double* points, long long n, long long d, const double* candidates, long long m,
                      const double* weights, int metric, Instance* out) noexcept nogil:
    if (points == NULL or out == NULL or n < 1 or d < 1 or (candidates != NULL and m < 1)
            or not EUCLIDEAN <= metric <= HAVERSINE or (metric > ANGULAR and d != 2)):
        return BAD_ARGUMENT
    cdef Owner* owner = <Owner*>calloc(1, sizeof(Owner))
    if owner == NULL:
        return NO_MEMORY
    cdef Places* places = &owner.places
    owner.metric, places.points = metric, copy_rows(points, n, d, &owner.arena)
    places.candidates = places.points if candidates == NULL else copy_rows(candidates, m, d, &owner.arena)
    places.magnitudes = <double*>take(&owner.arena, 2 * d, sizeof(double))
    cdef Space where = Space(min(metric, space.SPHERE), 6371.0088 if metric == GREAT_CIRCLE else 1, places.points,
                             places.points)
    cdef int status = NO_MEMORY
    if not owner.arena.failed:
        measure_places(places)
        status = embed(metric, &places.points, &where.points, BAD_POINTS, &owner.arena)
        where.candidates = where.points
    if status == OK and candidates != NULL:
        status = embed(metric, &places.candidates, &where.candidates, BAD_CANDIDATES, &owner.arena)
    return finish(owner, &where, weights, status, out)


cdef int instance_from_matrix(const double* matrix, long long n, long long m, const double* weights,
                              Instance* out) noexcept nogil:
    if matrix == NULL or out == NULL or n < 1 or m < 1:
        return BAD_ARGUMENT
    cdef Owner* owner = <Owner*>calloc(1, sizeof(Owner))
    if owner == NULL:
        return NO_MEMORY
    cdef Space where = Space(space.MATRIX, 1, dense(matrix, n, m), dense(NULL, m, 0))
    return finish(owner, &where, weights, OK if all_within(matrix, n * m, 0, INFINITY) else BAD_POINTS, out)


cdef void instance_free(Instance instance) noexcept nogil:
    cdef Owner* owner = <Owner*>instance
    if owner != NULL:
        release(&owner.index.arena)
        release(&owner.arena)
        free(owner)


cdef int nearest(Instance instance, const double* centers, long long count, int workers, long long* labels,
                 double* distances) noexcept nogil:
    cdef const Owner* owner = <Owner*>instance
    if (owner == NULL or owner.index.space.metric == space.MATRIX or count < 0 or (count and centers == NULL)
            or workers < 1 or labels == NULL or distances == NULL):
        return BAD_ARGUMENT
    if not all_within(centers, count * owner.places.points.width, -1e100, 1e100):
        return BAD_CENTERS
    cdef Arena arena = Arena(NULL, False)
    cdef Control control = threads(workers)
    cdef Rows rows = copy_rows(centers, count, owner.places.points.width, &arena), vectors = rows
    cdef int64_t* fates = <int64_t*>take(&arena, count, sizeof(int64_t))
    cdef int status = NO_MEMORY if arena.failed else (
        snap(&owner.places, <double*>rows.data, count, 1e-12, fates, &control)
        or embed(owner.metric, &rows, &vectors, BAD_CENTERS, &arena))
    cdef Sites sites = Sites(count, <const double*>vectors.data, NULL)
    status = status or assign(&owner.index, &sites, <int64_t*>labels, distances, &control)
    release(&arena)
    return status


cdef int nearest_candidate(Instance instance, const long long* centers, long long count, int workers,
                           long long* labels, double* distances) noexcept nogil:
    if (instance == NULL or count < 0 or (count and centers == NULL) or workers < 1 or labels == NULL
            or distances == NULL):
        return BAD_ARGUMENT
    cdef const Index* index = &(<Owner*>instance).index
    cdef const Rows* candidates = &index.space.candidates
    cdef int64_t j
    for j in range(count):
        if not 0 <= centers[j] < candidates.count:
            return BAD_CENTERS
    cdef Arena arena = Arena(NULL, False)
    cdef Control control = threads(workers)
    cdef double* vectors = <double*>take(&arena, count * candidates.width, sizeof(double))
    cdef Sites sites = Sites(count, vectors, <const int64_t*>centers)
    if arena.failed:
        return NO_MEMORY
    for j in range(count):
        space.load_row(candidates, centers[j], vectors + j * candidates.width)
    cdef int status = assign(index, &sites, <int64_t*>labels, distances, &control)
    release(&arena)
    return status


cdef int check_search(Instance instance, const double* distances, long long k, int workers) noexcept nogil:
    if instance == NULL or k < 1 or workers < 1:
        return BAD_ARGUMENT
    if distances != NULL and not all_within(distances, (<Owner*>instance).index.space.points.count, 0, INFINITY):
        return BAD_DISTANCES
    return OK


cdef int greedy_capture(Instance instance, const double* distances, long long k, int workers, long long* opened,
                        long long* count) noexcept nogil:
    cdef Control control = threads(workers)
    if opened == NULL or count == NULL:
        return BAD_ARGUMENT
    return (check_search(instance, distances, k, workers)
            or capture.capture(&(<Owner*>instance).index, k, distances, <int64_t*>opened, <int64_t*>count, &control))


cdef int flag_members(const Index* index, const double* distances, int64_t candidate, double alpha, double radius,
                      unsigned char* members) noexcept nogil:
    """Flag the points that gain at least alpha at the candidate, or that a violation at the radius passes over."""
    cdef int64_t i, point
    cdef double there
    cdef double* site = <double*>calloc(index.space.candidates.width + 1, sizeof(double))
    cdef Sites sites = Sites(1, site, &candidate)
    if site == NULL:
        return NO_MEMORY
    space.load_row(&index.space.candidates, max(candidate, 0), site)
    for i in range(index.space.points.count if members != NULL else 0):
        point = index.points.order[i]
        members[point] = 0
        if candidate >= 0 and index.weights[i]:
            there = space.site_distance(&index.space, point, &sites, 0)
            members[point] = distances[point] / there >= alpha if alpha else there <= radius < distances[point]
    free(site)
    return OK


cdef int audit_core(Instance instance, const double* distances, long long k, int workers, double* alpha,
                    long long* candidate, unsigned char* members) noexcept nogil:
    cdef Control control = threads(workers)
    cdef const Index* index = <Index*>instance
    cdef factors.Factor found = factors.Factor(1, -1, 0)
    if distances == NULL or alpha == NULL or candidate == NULL:
        return BAD_ARGUMENT
    cdef int status = (check_search(instance, distances, k, workers)
                       or factors.core_factor(index, k, distances, 1, False, &found, &control))
    alpha[0], candidate[0] = found.alpha, found.witness
    return status or flag_members(index, distances, found.witness, found.alpha, 0, members)


cdef int audit_jr(Instance instance, const double* distances, long long k, int workers, long long* candidate,
                  double* radius, unsigned char* members) noexcept nogil:
    cdef Control control = threads(workers)
    cdef const Index* index = <Index*>instance
    cdef Violation found = Violation(-1, INFINITY)
    if distances == NULL or candidate == NULL or radius == NULL:
        return BAD_ARGUMENT
    cdef int status = (check_search(instance, distances, k, workers)
                       or capture.smallest_violation(index, k, distances, &found, &control))
    candidate[0], radius[0] = found.candidate, found.radius
    return status or flag_members(index, distances, found.candidate, 0, found.radius, members)


cdef bint has_point_distances(const Space* where) noexcept nogil:
    cdef int64_t i, n = where.points.count
    if where.metric == space.MATRIX:
        for i in range(n):
            if where.candidates.count != n or space.entry(&where.points, i, i) != 0:
                return False
    return True


cdef int audit_individual(Instance instance, const double* distances, long long k, int workers, double* alpha,
                          long long* point, double* radius) noexcept nogil:
    cdef Control control = threads(workers)
    cdef const Index* index = <Index*>instance
    cdef factors.Factor found = factors.Factor(0, -1, 0)
    if distances == NULL or alpha == NULL or point == NULL or radius == NULL:
        return BAD_ARGUMENT
    cdef int status = (check_search(instance, distances, k, workers)
                       or (OK if has_point_distances(&index.space) else NO_POINT_DISTANCES)
                       or factors.individual_factor(index, k, distances, &found, &control))
    alpha[0], point[0], radius[0] = found.alpha, found.witness, found.radius
    return status
