"""Sets that lack centres, found by growing a ball round each of some sites. It guides a search, and proves nothing.

The flow is that of `audits.shortfall`, on a sample of the points: those in the ball supply their weight, and each
centre takes up to a quota from the points within the ball's radius of it. As the radius grows, no edge is lost, so one
flow is kept, and it is augmented only when the weight that it leaves over could matter.

`routing_radii` gives each point a radius from which one flow for all the points routes it. The weight of a ball that
has not reached that radius bounds what the ball's own flow leaves over, which spares most of the flows.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fairk._core.audits.flow cimport Network, allocate_network, bit_of, empty_network, free_network, route, words_for
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Control, Run, check, parallel
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.runtime.weight cimport Weight

import numpy as np

cdef enum:
    BANDS = 4  # the sets that a site may report, each from its own band of radii

cdef double BAND_WIDTH = 1.5  # a band's last radius over its first
cdef double QUOTA = 2.0 ** 36  # as a whole number

cdef struct Edges:  # the points, each with all the centres in order of distance
    int64_t n
    int64_t centers
    const int64_t* weights
    const double* lengths  # n x centers
    const int32_t* targets  # likewise

cdef struct Flow:  # one thread's flow; its classes are single points, in the order in which they were added
    Network network
    int64_t count
    int64_t* points
    Weight* supplies  # not yet routed
    int32_t* degrees  # the edges that are in the mask
    double* next_lengths  # and the length of the first that is not
    uint64_t* masks
    Keyed* ball  # scratch for a sweep
    uint8_t* is_waiting  # for each point, whether it is in the ball and short of its routing radius

cdef struct Sweep:
    Edges edges
    int64_t count  # of sites
    const double* to_sites  # count x n distances
    double widest
    const double* routed_from  # for each point, its routing radius
    const int64_t* by_radius  # the points in order of that
    int64_t least  # a set is reported if more than this is left over
    double growth  # the share by which a ball's weight must grow between two augmentations
    Flow* flows
    double* radii  # sites x BANDS, as are the next two
    double* unrouted
    uint64_t* overfull


cdef void allocate_flow(Flow* flow, const Edges* edges, Arena* arena) noexcept nogil:
    allocate_network(&flow.network, edges.centers, <int64_t>QUOTA, arena)
    flow.points = <int64_t*>take(arena, edges.n, sizeof(int64_t))
    flow.supplies = <Weight*>take(arena, edges.n, sizeof(Weight))
    flow.degrees = <int32_t*>take(arena, edges.n, sizeof(int32_t))
    flow.next_lengths = <double*>take(arena, edges.n, sizeof(double))
    flow.masks = <uint64_t*>take(arena, edges.n * flow.network.words, sizeof(uint64_t))
    flow.ball = <Keyed*>take(arena, edges.n, sizeof(Keyed))
    flow.is_waiting = <uint8_t*>take(arena, edges.n, sizeof(uint8_t))


cdef inline void add_point(Flow* flow, const Edges* edges, int64_t point) noexcept nogil:
    cdef int64_t j = flow.count
    flow.points[j], flow.supplies[j], flow.degrees[j], flow.next_lengths[j] = point, edges.weights[point], 0, 0
    memset(flow.masks + j * flow.network.words, 0, flow.network.words * sizeof(uint64_t))
    flow.count += 1


cdef int64_t augment(Flow* flow, const Edges* edges, double radius, int64_t negligible) noexcept nogil:
    """Add the edges up to a radius, and return the weight that is left over, as `route` does."""
    cdef int64_t j, first, center, degree, words = flow.network.words
    for j in range(flow.count):
        if flow.next_lengths[j] > radius:
            continue
        first, degree = flow.points[j] * edges.centers, flow.degrees[j]
        while degree < edges.centers and edges.lengths[first + degree] <= radius:
            center = edges.targets[first + degree]
            flow.masks[j * words + (center >> 6)] |= bit_of(center)
            degree += 1
        flow.degrees[j] = degree
        flow.next_lengths[j] = edges.lengths[first + degree] if degree < edges.centers else INFINITY
    memset(flow.network.overfull, 0, words * sizeof(uint64_t))  # new edges may lead out of those
    return route(&flow.network, flow.supplies, flow.count, negligible)


cdef int64_t list_ball(const Sweep* job, int64_t site, Keyed* ball) noexcept nogil:
    """List the points of a site's widest ball, nearest first, and return how many."""
    cdef const double* there = job.to_sites + site * job.edges.n
    cdef int64_t point, count = 0
    for point in range(job.edges.n):
        ball[count] = Keyed(value=there[point], index=point)
        count += there[point] <= job.widest
    sort_keyed(ball, count)
    return count


cdef int sweep_site(void* context, int64_t site, int worker) noexcept nogil:
    """Write, for each band, the radius at which most is left over, how much, and the centres that it can reach."""
    cdef Sweep* job = <Sweep*>context
    cdef Flow* flow = &job.flows[worker]
    cdef int64_t j, point, count = list_ball(job, site, flow.ball), words = flow.network.words
    cdef int64_t passed = 0, waiting = 0, left = 0, entered = 0, wait = 0, total = 0, to_beat = job.least, band = -1
    cdef double radius, band_end = -1
    flow.count = 0
    empty_network(&flow.network, flow.masks)
    memset(flow.is_waiting, 0, job.edges.n)
    for j in range(count):
        radius, point = flow.ball[j].value, flow.ball[j].index
        add_point(flow, &job.edges, point)
        left += job.edges.weights[point]
        total += job.edges.weights[point]
        entered += job.edges.weights[point]
        if radius < job.routed_from[point]:
            flow.is_waiting[point] = True
            waiting += job.edges.weights[point]
        while passed < job.edges.n and job.routed_from[job.by_radius[passed]] <= radius:
            waiting -= flow.is_waiting[job.by_radius[passed]] * job.edges.weights[job.by_radius[passed]]
            passed += 1
        if radius > band_end and band < BANDS - 1:
            to_beat = job.least
        if min(left, waiting) <= to_beat or entered < wait or (j + 1 < count and flow.ball[j + 1].value == radius):
            continue
        left, entered = augment(flow, &job.edges, radius, to_beat), 0
        wait = <int64_t>(job.growth * total)
        if flow.network.failed:
            return NO_MEMORY
        if left <= to_beat:
            continue
        if radius > band_end and band < BANDS - 1:
            band, band_end = band + 1, BAND_WIDTH * radius
        to_beat = left
        job.radii[site * BANDS + band], job.unrouted[site * BANDS + band] = radius, left / QUOTA
        memcpy(job.overfull + (site * BANDS + band) * words, flow.network.overfull, words * sizeof(uint64_t))
    return OK


cdef int sweep_all(Sweep* job, Control* control) noexcept nogil:
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef int worker, status = NO_MEMORY
    job.flows = <Flow*>take(&arena, control.workers, sizeof(Flow))
    if job.flows == NULL:
        return status
    for worker in range(control.workers):
        allocate_flow(&job.flows[worker], &job.edges, &arena)
    if not arena.failed:
        status = parallel(control, sweep_site, job, job.count, 200.0 * job.count * job.edges.n)
    for worker in range(control.workers):
        free_network(&job.flows[worker].network)
    release(&arena)
    return status


cdef int route_all(const Edges* edges, const double* radii, int64_t count, double* routed_from,
                   Control* control) noexcept nogil:
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Flow flow
    cdef int64_t point, step
    cdef int status = NO_MEMORY
    allocate_flow(&flow, edges, &arena)
    if not arena.failed:
        flow.count, status = 0, OK
        empty_network(&flow.network, flow.masks)
        for point in range(edges.n):
            add_point(&flow, edges, point)
    for step in range(count):
        if status:
            break
        augment(&flow, edges, radii[step], 0)
        for point in range(edges.n):
            if not flow.supplies[point]:
                routed_from[point] = min(routed_from[point], radii[step])
        status = NO_MEMORY if flow.network.failed else check(control)
    free_network(&flow.network)
    release(&arena)
    return status


cdef class Flows:
    """The flows from points, with `weights` in quotas, to centres at the distances in `table` (centres x points)."""

    cdef Edges edges
    cdef Run run
    cdef object owners

    def __cinit__(self, weights, table, Run run):
        cdef int32_t[:, ::1] targets = np.ascontiguousarray(np.argsort(table.T, axis=1, kind="stable"), np.int32)
        cdef double[:, ::1] lengths = np.ascontiguousarray(np.take_along_axis(table.T, targets.base, axis=1))
        cdef int64_t[::1] whole = np.ceil(weights * QUOTA).astype(np.int64)
        self.run, self.owners = run, (targets, lengths, whole)
        self.edges = Edges(n=whole.shape[0], centers=len(table), weights=&whole[0], lengths=&lengths[0, 0],
                           targets=&targets[0, 0])

    def routing_radii(self, const double[::1] radii):
        """For each point, the first of these finite, rising radii at which a growing flow routes it all, or inf."""
        cdef double[::1] routed_from = np.full(self.edges.n, np.inf)
        with nogil:
            status = route_all(&self.edges, &radii[0], radii.shape[0], &routed_from[0], &self.run.control)
        self.run.finish(status)
        return routed_from.base

    def sweep(self, const double[:, ::1] to_sites, const double[::1] routing_radii, double widest, double least,
              double growth):
        """The balls, of finite radius up to `widest`, whose flows leave over more than `least` quotas: a few for each
        site. `to_sites` is the distances, sites x points.

        A radius is tried only once the ball has gained the share `growth` since the last. Returns, for each ball, its
        site's position, its radius, the quotas left over, and a mask of the centres that those can reach.
        """
        cdef int64_t count = to_sites.shape[0]
        cdef int64_t[::1] by_radius = np.argsort(routing_radii, kind="stable")
        cdef double[:, ::1] found = np.zeros((2, count * BANDS))
        cdef uint64_t[:, ::1] overfull = np.zeros((count * BANDS, words_for(self.edges.centers)), np.uint64)
        cdef Sweep job = Sweep(
            edges=self.edges, count=count, to_sites=&to_sites[0, 0], widest=widest, routed_from=&routing_radii[0],
            by_radius=&by_radius[0], least=<int64_t>(least * QUOTA), growth=growth, flows=NULL,
            radii=&found[0, 0], unrouted=&found[1, 0], overfull=&overfull[0, 0])
        with nogil:
            status = sweep_all(&job, &self.run.control)
        self.run.finish(status)
        radii, unrouted = found.base
        balls, centers = np.flatnonzero(unrouted), np.arange(self.edges.centers, dtype=np.uint64)
        masks = (overfull.base[balls][:, centers // 64] >> centers % 64) % 2 == 1
        return balls // BANDS, radii[balls], unrouted[balls], masks
