"""The public Cython API: check plain pointers, then call the kernels that Python calls. See cython_api.pxd."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from fairk._core.audits cimport capture, factors
from fairk._core.audits.balls cimport Discrepancy
from fairk._core.audits.discrepancy cimport largest_discrepancy
from fairk._core.audits.shortfall cimport Shortfall, largest_shortfall
from fairk._core.audits.violations cimport Violation
from fairk._core.counting.fairness cimport gain
from fairk._core.counting.index cimport Index, assign, build_index
from fairk._core.geometry cimport metrics, sphere
from fairk._core.geometry.distances cimport Sites, site_distance
from fairk._core.geometry.metrics cimport Space, has_coordinates, is_curved
from fairk._core.geometry.rows cimport Rows, dense_rows, entry, load_row
from fairk._core.geometry.scale cimport typical_difference
from fairk._core.geometry.snapping cimport Rounding, find_magnitudes, match_centers
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport Control, plain_control
from fairk._core.settings cimport (
    EARTH_RADIUS, LARGEST_MAGNITUDE, MOST_CENTERS, MOST_QUOTAS, SMALLEST_DIFFERENCE, STORED_FLOATS
)

cdef struct Owner:  # what an Instance points to
    Index index  # first, so that an Instance is also a pointer to it
    int64_t width  # of a row as the caller gives it
    sphere.Chart chart  # these two are for the metrics on the sphere
    sphere.Places places
    double* magnitudes  # for the rounding rule
    Arena arena


cdef bint all_within(const double* values, int64_t count, double lowest, double highest) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        if not lowest <= values[i] <= highest:
            return False
    return True


cdef int read_metric(int metric, int64_t width, Space* space, sphere.Chart* chart) noexcept nogil:
    """Set a space's metric and radius, and the chart, from one of the API's metrics."""
    space.metric, space.radius = metrics.SPHERE, 1
    if metric == EUCLIDEAN:
        space.metric = metrics.EUCLIDEAN
    elif metric == MANHATTAN:
        space.metric = metrics.MANHATTAN
    elif metric == CHEBYSHEV:
        space.metric = metrics.CHEBYSHEV
    elif metric == ANGULAR:
        chart[0] = sphere.DIRECTIONS
    elif metric == GREAT_CIRCLE and width == 2:
        chart[0], space.radius = sphere.DEGREES, EARTH_RADIUS
    elif metric == HAVERSINE and width == 2:
        chart[0] = sphere.RADIANS
    else:
        return BAD_ARGUMENT
    return OK


cdef int read_rows(const Owner* owner, int metric, const double* data, int64_t count, int fault, Rows* vectors,
                   Arena* arena) noexcept nogil:
    """Check the caller's rows, and copy them to the arena as the vectors that the kernels measure. If a row is bad,
    returns `fault`."""
    cdef Rows rows = dense_rows(data, count, owner.width)
    cdef int64_t width = sphere.vector_width(owner.chart, owner.width) if is_curved(metric) else owner.width
    if not all_within(data, count * owner.width, -LARGEST_MAGNITUDE, LARGEST_MAGNITUDE):
        return fault
    if is_curved(metric) and sphere.first_invalid_row(owner.chart, &rows) >= 0:
        return fault
    cdef double* copy = <double*>take(arena, count * width, sizeof(double))
    if copy == NULL:
        return NO_MEMORY
    if is_curved(metric):
        sphere.embed(owner.chart, &rows, copy)
    elif count:
        memcpy(copy, data, count * width * sizeof(double))
    vectors[0] = dense_rows(copy, count, width)
    return OK


cdef int prepare_rounding(Owner* owner, const Space* space) noexcept nogil:
    """What the Python gate does about rounding: refuse underflow, and merge the ways of writing one place."""
    cdef Control control = plain_control(1)
    cdef int status = OK
    if space.metric == metrics.EUCLIDEAN:
        if 0 < typical_difference(&space.points, &space.candidates) < SMALLEST_DIFFERENCE:
            return BAD_POINTS
    if is_curved(space.metric):
        status = sphere.merge_places(&owner.places, &space.points, &space.candidates, &owner.arena, &control)
    owner.magnitudes = <double*>take(&owner.arena, 2 * space.points.width, sizeof(double))
    if owner.arena.failed:
        return NO_MEMORY
    find_magnitudes(space, owner.magnitudes)
    return status


cdef int hand_over(Owner* owner, const Space* space, const double* weights, int status, Instance* out) noexcept nogil:
    """Given the status so far, check the weights and build the index. On any error the owner is freed."""
    cdef Control control = plain_control(1)
    if status == OK and weights != NULL:
        if not all_within(weights, space.points.count, 0, DBL_MAX) or all_within(weights, space.points.count, 0, 0):
            status = BAD_WEIGHTS
    status = status or build_index(&owner.index, space, weights, STORED_FLOATS, &control)
    out[0] = NULL if status else owner
    if status:
        instance_free(owner)
    return status


cdef int instance_new(const double* points, long long n, long long d, const double* candidates, long long m,
                      const double* weights, int metric, Instance* out) noexcept nogil:
    if points == NULL or out == NULL or n < 1 or d < 1 or (candidates != NULL and m < 1):
        return BAD_ARGUMENT
    cdef Owner* owner = <Owner*>calloc(1, sizeof(Owner))
    if owner == NULL:
        return NO_MEMORY
    cdef Space space
    space.points, space.sparse, owner.width = dense_rows(NULL, 0, 0), NULL, d
    cdef int status = (read_metric(metric, d, &space, &owner.chart)
                       or read_rows(owner, space.metric, points, n, BAD_POINTS, &space.points, &owner.arena))
    space.candidates = space.points
    if status == OK and candidates != NULL:
        status = read_rows(owner, space.metric, candidates, m, BAD_CANDIDATES, &space.candidates, &owner.arena)
    return hand_over(owner, &space, weights, status or prepare_rounding(owner, &space), out)


cdef int instance_from_matrix(const double* matrix, long long n, long long m, const double* weights,
                              Instance* out) noexcept nogil:
    if matrix == NULL or out == NULL or n < 1 or m < 1:
        return BAD_ARGUMENT
    cdef Owner* owner = <Owner*>calloc(1, sizeof(Owner))
    if owner == NULL:
        return NO_MEMORY
    cdef Space space = metrics.matrix_space(dense_rows(matrix, n, m))
    return hand_over(owner, &space, weights, OK if all_within(matrix, n * m, 0, INFINITY) else BAD_POINTS, out)


cdef void instance_free(Instance instance) noexcept nogil:
    cdef Owner* owner = <Owner*>instance
    if owner != NULL:
        release(&owner.index.arena)
        release(&owner.arena)
        free(owner)


cdef int read_centers(const Owner* owner, const double* centers, int64_t count, Sites* sites, Arena* arena,
                      Control* control) noexcept nogil:
    """Check centres that are given as coordinates, and make sites of them under the rounding rule."""
    cdef const Space* space = &owner.index.space
    if not has_coordinates(space.metric) or count < 0 or (count and centers == NULL):
        return BAD_ARGUMENT
    cdef Rows rows
    cdef int status = read_rows(owner, space.metric, centers, count, BAD_CENTERS, &rows, arena)
    cdef int64_t* targets = <int64_t*>take(arena, count, sizeof(int64_t))
    cdef unsigned char* is_candidate = <unsigned char*>take(arena, count, sizeof(unsigned char))
    if status or arena.failed:
        return status or NO_MEMORY
    cdef double* vectors = <double*>rows.data
    if is_curved(space.metric):
        sphere.align_sites(&owner.places, vectors, count)
    cdef Rounding rounding = Rounding(magnitudes=owner.magnitudes, single=False, last_place_only=False)
    status = match_centers(space, vectors, count, rounding, targets, is_candidate, control)
    if status:
        return status
    cdef int64_t j
    for j in range(count):
        if targets[j] >= 0:
            load_row(&space.points, targets[j], vectors + j * rows.width)
    sites[0] = Sites(count=count, vectors=vectors, columns=NULL)
    return OK


cdef int read_candidates(const Space* space, const long long* centers, int64_t count, Sites* sites,
                         Arena* arena) noexcept nogil:
    """Check centres that are given as candidate indices, and make sites of them."""
    if count < 0 or (count and centers == NULL):
        return BAD_ARGUMENT
    cdef double* vectors = <double*>take(arena, count * space.candidates.width, sizeof(double))
    if vectors == NULL:
        return NO_MEMORY
    cdef int64_t j
    for j in range(count):
        if not 0 <= centers[j] < space.candidates.count:
            return BAD_CENTERS
        load_row(&space.candidates, centers[j], vectors + j * space.candidates.width)
    sites[0] = Sites(count=count, vectors=vectors, columns=<const int64_t*>centers)
    return OK


cdef int nearest(Instance instance, const double* centers, long long count, int workers, long long* labels,
                 double* distances) noexcept nogil:
    if instance == NULL or workers < 1 or labels == NULL or distances == NULL:
        return BAD_ARGUMENT
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Control control = plain_control(workers)
    cdef Sites sites
    cdef int status = (read_centers(<Owner*>instance, centers, count, &sites, &arena, &control)
                       or assign(<Index*>instance, &sites, <int64_t*>labels, distances, &control))
    release(&arena)
    return status


cdef int nearest_candidate(Instance instance, const long long* centers, long long count, int workers,
                           long long* labels, double* distances) noexcept nogil:
    if instance == NULL or workers < 1 or labels == NULL or distances == NULL:
        return BAD_ARGUMENT
    cdef const Index* index = <Index*>instance
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Control control = plain_control(workers)
    cdef Sites sites
    cdef int status = (read_candidates(&index.space, centers, count, &sites, &arena)
                       or assign(index, &sites, <int64_t*>labels, distances, &control))
    release(&arena)
    return status


cdef int check_shortfall(Instance instance, long long count, long long k, int workers,
                         const ProportionalAudit* out) noexcept nogil:
    if instance == NULL or out == NULL or workers < 1 or not 1 <= k <= MOST_QUOTAS or count > MOST_CENTERS:
        return BAD_ARGUMENT
    return OK


cdef int audit_sites(const Index* index, const Sites* sites, long long k, ProportionalAudit* out,
                     unsigned char* members, Control* control) noexcept nogil:
    """Find the shortfall of checked centres, and write it out in the API's form."""
    cdef Shortfall found
    cdef int status = largest_shortfall(index, sites, k, 0, False, 0, &found, members, control)
    out[0] = ProportionalAudit(shortfall=found.shortfall, deserved=found.received + found.shortfall,
                               received=found.received, candidate=found.candidate, radius=found.radius)
    return status


cdef int audit_proportional(Instance instance, const double* centers, long long count, long long k, int workers,
                            ProportionalAudit* out, unsigned char* members) noexcept nogil:
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Control control = plain_control(workers)
    cdef Sites sites
    cdef int status = (check_shortfall(instance, count, k, workers, out)
                       or read_centers(<Owner*>instance, centers, count, &sites, &arena, &control)
                       or audit_sites(<Index*>instance, &sites, k, out, members, &control))
    release(&arena)
    return status


cdef int audit_proportional_candidates(Instance instance, const long long* centers, long long count, long long k,
                                       int workers, ProportionalAudit* out, unsigned char* members) noexcept nogil:
    cdef const Index* index = <Index*>instance
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Control control = plain_control(workers)
    cdef Sites sites
    cdef int status = (check_shortfall(instance, count, k, workers, out)
                       or read_candidates(&index.space, centers, count, &sites, &arena)
                       or audit_sites(index, &sites, k, out, members, &control))
    release(&arena)
    return status


cdef int check_discrepancy(Instance instance, long long k, int workers, const DiscrepancyAudit* out) noexcept nogil:
    if instance == NULL or out == NULL or workers < 1 or not 1 <= k <= MOST_QUOTAS:
        return BAD_ARGUMENT
    return OK if has_point_distances(&(<Index*>instance).space) else NO_POINT_DISTANCES


cdef int audit_balls(const Index* index, const Sites* sites, long long k, DiscrepancyAudit* out,
                     unsigned char* members, Control* control) noexcept nogil:
    """Find the discrepancy of checked centres, and write it out in the API's form."""
    cdef Discrepancy found
    cdef int status = largest_discrepancy(index, sites, k, &found, control)
    if status:
        return status
    out[0] = DiscrepancyAudit(discrepancy=found.lacking, due=found.inside + found.lacking, inside=found.inside,
                              candidate=found.candidate, radius=found.radius if found.lacking else INFINITY)
    return flag_members(index, NULL, found.candidate, 0, found.radius, members)


cdef int audit_discrepancy(Instance instance, const double* centers, long long count, long long k, int workers,
                           DiscrepancyAudit* out, unsigned char* members) noexcept nogil:
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Control control = plain_control(workers)
    cdef Sites sites
    cdef int status = (check_discrepancy(instance, k, workers, out)
                       or read_centers(<Owner*>instance, centers, count, &sites, &arena, &control)
                       or audit_balls(<Index*>instance, &sites, k, out, members, &control))
    release(&arena)
    return status


cdef int audit_discrepancy_candidates(Instance instance, const long long* centers, long long count, long long k,
                                      int workers, DiscrepancyAudit* out, unsigned char* members) noexcept nogil:
    cdef const Index* index = <Index*>instance
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Control control = plain_control(workers)
    cdef Sites sites
    cdef int status = (check_discrepancy(instance, k, workers, out)
                       or read_candidates(&index.space, centers, count, &sites, &arena)
                       or audit_balls(index, &sites, k, out, members, &control))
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
    cdef Control control = plain_control(workers)
    if opened == NULL or count == NULL:
        return BAD_ARGUMENT
    return (check_search(instance, distances, k, workers)
            or capture.capture(&(<Owner*>instance).index, k, distances, <int64_t*>opened, <int64_t*>count, &control))


cdef int flag_members(const Index* index, const double* distances, long long candidate, double alpha, double radius,
                      unsigned char* members) noexcept nogil:
    """Flag the points that gain at least alpha at the candidate, or that a violation at the radius passes over. With
    no `distances`, those are all the points in the ball."""
    if members == NULL:
        return OK
    memset(members, 0, index.space.points.count)
    if candidate < 0:
        return OK
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Sites site
    cdef int64_t i, point
    cdef double there, now
    cdef int status = read_candidates(&index.space, &candidate, 1, &site, &arena)
    for i in range(index.space.points.count):
        point = index.points.order[i]
        if status == OK and index.weights[i]:
            there = site_distance(&index.space, point, &site, 0)
            now = INFINITY if distances == NULL else distances[point]
            members[point] = gain(now, there) >= alpha if alpha else there <= radius < now
    release(&arena)
    return status


cdef int audit_core(Instance instance, const double* distances, long long k, int workers, double* alpha,
                    long long* candidate, unsigned char* members) noexcept nogil:
    cdef Control control = plain_control(workers)
    cdef const Index* index = <Index*>instance
    cdef factors.Factor found = factors.Factor(alpha=1, witness=-1, radius=0)
    if distances == NULL or alpha == NULL or candidate == NULL:
        return BAD_ARGUMENT
    cdef int status = (check_search(instance, distances, k, workers)
                       or factors.core_factor(index, k, distances, 1, False, &found, &control))
    alpha[0], candidate[0] = found.alpha, found.witness
    return status or flag_members(index, distances, found.witness, found.alpha, 0, members)


cdef int audit_jr(Instance instance, const double* distances, long long k, int workers, long long* candidate,
                  double* radius, unsigned char* members) noexcept nogil:
    cdef Control control = plain_control(workers)
    cdef const Index* index = <Index*>instance
    cdef Violation found = Violation(candidate=-1, radius=INFINITY)
    if distances == NULL or candidate == NULL or radius == NULL:
        return BAD_ARGUMENT
    cdef int status = (check_search(instance, distances, k, workers)
                       or capture.smallest_violation(index, k, distances, &found, &control))
    candidate[0], radius[0] = found.candidate, found.radius
    return status or flag_members(index, distances, found.candidate, 0, found.radius, members)


cdef bint has_point_distances(const Space* space) noexcept nogil:
    if has_coordinates(space.metric):
        return True
    if space.candidates.count != space.points.count:
        return False
    cdef int64_t i
    for i in range(space.points.count):
        if entry(&space.points, i, i) != 0:
            return False
    return True


cdef int audit_individual(Instance instance, const double* distances, long long k, int workers, double* alpha,
                          long long* point, double* radius) noexcept nogil:
    cdef Control control = plain_control(workers)
    cdef const Index* index = <Index*>instance
    cdef factors.Factor found = factors.Factor(alpha=0, witness=-1, radius=0)
    if distances == NULL or alpha == NULL or point == NULL or radius == NULL:
        return BAD_ARGUMENT
    cdef int status = (check_search(instance, distances, k, workers)
                       or (OK if has_point_distances(&index.space) else NO_POINT_DISTANCES)
                       or factors.individual_factor(index, k, distances, &found, &control))
    alpha[0], point[0], radius[0] = found.alpha, found.witness, found.radius
    return status
