"""Sets that lack centres, found by growing a ball round each of some sites. It guides a search, and proves nothing.

The flow is the one that defines the shortfall, on a sample of the points: those in the ball supply their weight, and
each centre takes up to a quota from the points within the ball's radius of it. As the radius grows no edge is lost, so
one flow is kept. A point that enters goes to centres with room, and paths are sought only when the weight that this
leaves over could be the most so far.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memset

from fairk._core.audits.flow cimport Network, add_arc, allocate_network, bit_of, empty_network, free_network, route
from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.strips cimport StripView, Strips, distance_of
from fairk._core.repair.radii cimport radius_holding
from fairk._core.repair.lengths cimport measure_lanes
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Control, Run, check, parallel
from fairk._core.runtime.selection cimport Keyed, Weighted, sort_keyed
from fairk._core.runtime.weight cimport Weight

import numpy as np

cdef double QUOTA = 2.0 ** 36  # as a whole number
cdef double GROWTH = 0.005  # of its weight: what a ball gains between two augmentations, or more if it lacks much

cdef struct Edges:  # the lanes, each with all the centres in order of raw length
    const StripView* view
    int64_t n
    int64_t centers
    const int64_t* weights
    double* lengths  # n x centers
    uint16_t* targets  # likewise

cdef struct Flow:  # one thread's flow; its classes are the lanes of `ball`
    Network network
    double* to_site  # for every lane
    Weighted* scratch
    Keyed* ball  # nearest first
    Weight* supplies  # not yet routed
    int32_t* degrees  # the edges that are in the mask
    double* next_lengths  # and the length of the first that is not
    uint64_t* masks

cdef struct Sweep:
    Edges edges
    Sites sites
    const double* sizes  # for each site, the quotas at which its ball stops growing
    int64_t least  # a set is reported if more than this is left over
    Flow* flows
    double* radii  # for each site, as is the next
    double* lacks
    uint8_t* members  # sites x n


cdef void reorder(Edges* edges, int64_t lane, const uint8_t* has_moved, Keyed* moved, int64_t count) noexcept nogil:
    """Merge the new lengths of the centres that have moved into a lane's edges."""
    cdef double* lengths = edges.lengths + lane * edges.centers
    cdef uint16_t* targets = edges.targets + lane * edges.centers
    cdef int64_t place, kept = 0
    for place in range(edges.centers):
        lengths[kept], targets[kept] = lengths[place], targets[place]
        kept += not has_moved[targets[place]]
    sort_keyed(moved, count)
    while count:
        place = kept + count - 1
        if kept and lengths[kept - 1] > moved[count - 1].value:
            kept -= 1
            lengths[place], targets[place] = lengths[kept], targets[kept]
        else:
            count -= 1
            lengths[place], targets[place] = moved[count].value, moved[count].index


cdef void allocate_flow(Flow* flow, const Edges* edges, Arena* arena) noexcept nogil:
    allocate_network(&flow.network, edges.centers, <int64_t>QUOTA, arena)
    flow.to_site = <double*>take(arena, edges.view.count * STRIP, sizeof(double))
    flow.scratch = <Weighted*>take(arena, edges.n, sizeof(Weighted))
    flow.ball = <Keyed*>take(arena, edges.n, sizeof(Keyed))
    flow.supplies = <Weight*>take(arena, edges.n, sizeof(Weight))
    flow.degrees = <int32_t*>take(arena, edges.n, sizeof(int32_t))
    flow.next_lengths = <double*>take(arena, edges.n, sizeof(double))
    flow.masks = <uint64_t*>take(arena, edges.n * flow.network.words, sizeof(uint64_t))


cdef int64_t list_ball(const Sweep* job, int64_t site, Flow* flow) noexcept nogil:
    """List the lanes of a site's widest ball, nearest first, and return how many."""
    cdef int64_t lane, count = 0
    measure_lanes(job.edges.view, &job.sites, site, flow.to_site)
    cdef double widest = radius_holding(flow.to_site, job.edges.weights, job.edges.n,
                                        <int64_t>(job.sizes[site] * QUOTA), flow.scratch)
    for lane in range(job.edges.n):
        if flow.to_site[lane] <= widest and flow.to_site[lane] < INFINITY:
            flow.ball[count] = Keyed(value=flow.to_site[lane], index=lane)
            count += 1
    sort_keyed(flow.ball, count)
    return count


cdef int64_t enter(Flow* flow, const Edges* edges, int64_t j) noexcept nogil:
    """Send the ball's j-th lane to the nearest centres in reach that have room. Returns the weight that is left."""
    cdef int64_t edge, amount, lane = flow.ball[j].index, left = edges.weights[lane]
    cdef const uint16_t* targets = edges.targets + lane * edges.centers
    cdef Weight* spare = flow.network.spare
    for edge in range(edges.centers):
        if not <int64_t>spare[targets[edge]]:  # most are full, and their lengths need not be read
            continue
        if not left or edges.lengths[lane * edges.centers + edge] > flow.ball[j].value:
            break
        amount = min(left, spare[targets[edge]])
        add_arc(&flow.network, j, targets[edge], amount)
        spare[targets[edge]] -= amount
        left -= amount
    flow.supplies[j], flow.degrees[j], flow.next_lengths[j] = left, 0, 0
    return left


cdef int64_t augment(Flow* flow, const Edges* edges, int64_t count, int64_t negligible) noexcept nogil:
    """Add the edges of the ball of the first `count` lanes, and return the weight left over, as `route` does."""
    cdef int64_t j, first, center, degree, words = flow.network.words
    cdef double radius = flow.ball[count - 1].value
    for j in range(count):
        if flow.next_lengths[j] > radius:
            continue
        first, degree = flow.ball[j].index * edges.centers, flow.degrees[j]
        while degree < edges.centers and edges.lengths[first + degree] <= radius:
            center = edges.targets[first + degree]
            flow.masks[j * words + (center >> 6)] |= bit_of(center)
            degree += 1
        flow.degrees[j] = degree
        flow.next_lengths[j] = edges.lengths[first + degree] if degree < edges.centers else INFINITY
    memset(flow.network.overfull, 0, words * sizeof(uint64_t))  # new edges may lead out of those
    return route(&flow.network, flow.supplies, count, negligible)


cdef void mark_members(const Flow* flow, int64_t count, uint8_t* members) noexcept nogil:
    """Mark, of the first `count` lanes of the ball, those with at most one centre that is not overfull."""
    cdef int64_t j, word, others, words = flow.network.words
    cdef uint64_t bits
    for j in range(count):
        others = 0
        for word in range(words):
            bits = flow.masks[j * words + word] & ~flow.network.overfull[word]
            others += (bits != 0) + (bits & (bits - 1) != 0)
        members[flow.ball[j].index] = others <= 1


cdef int sweep_site(void* context, int64_t site, int worker) noexcept nogil:
    """Write the radius at which most is left over, how much, and the set that lacks it."""
    cdef Sweep* job = <Sweep*>context
    cdef Flow* flow = &job.flows[worker]
    cdef int64_t j, count = list_ball(job, site, flow), words = flow.network.words
    cdef int64_t left = 0, total = 0, next_total = 0, most = job.least
    empty_network(&flow.network, flow.masks)
    memset(flow.masks, 0, count * words * sizeof(uint64_t))
    for j in range(count):
        left += enter(flow, &job.edges, j)
        total += job.edges.weights[flow.ball[j].index]
        if left <= most or total < next_total or (j + 1 < count and flow.ball[j + 1].value == flow.ball[j].value):
            continue
        left = augment(flow, &job.edges, j + 1, most)
        next_total = total + max(<int64_t>(GROWTH * total), (most - job.least) // 2)
        if flow.network.failed:
            return NO_MEMORY
        if left > most:
            most = left
            job.radii[site], job.lacks[site] = distance_of(job.edges.view, flow.ball[j].value), left / QUOTA
            mark_members(flow, j + 1, job.members + site * job.edges.n)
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
        status = parallel(control, sweep_site, job, job.sites.count, 50.0 * job.sites.count * job.edges.n)
    for worker in range(control.workers):
        free_network(&job.flows[worker].network)
    release(&arena)
    return status


cdef class Flows:
    """The flows from the rows of unsorted strips, with `weights` in quotas, to fewer than 65,536 centres.

    `move` must place all the centres before the first sweep.
    """

    cdef Edges edges
    cdef Strips strips
    cdef Run run
    cdef object owners

    def __cinit__(self, Strips strips, weights, int64_t centers, Run run):
        cdef int64_t[::1] whole = np.ceil(weights * QUOTA).astype(np.int64)
        cdef double[::1] lengths = np.empty(len(weights) * centers)
        cdef uint16_t[::1] targets = np.zeros(len(weights) * centers, np.uint16)
        self.strips, self.run, self.owners = strips, run, (whole, lengths, targets)
        self.edges = Edges(view=&strips.view, n=whole.shape[0], centers=centers, weights=&whole[0],
                           lengths=&lengths[0], targets=&targets[0])

    def move(self, const int64_t[::1] slots, places):
        """Put the centres with these numbers, one at least, on these sites."""
        cdef Sites sites = self.strips.geometry.sites_of(places)
        cdef int64_t j, lane, count = slots.shape[0]
        cdef double[:, ::1] lengths = np.zeros((count, self.strips.view.count * STRIP + 8))  # 8: no cache aliasing
        cdef int64_t[:, ::1] store = np.empty((count, sizeof(Keyed) // 8), np.int64)
        cdef Keyed* moved = <Keyed*>&store[0, 0]
        cdef uint8_t[::1] has_moved = np.bincount(slots, minlength=self.edges.centers).astype(np.uint8)
        cdef int status = OK
        with nogil:
            for j in range(count):
                measure_lanes(self.edges.view, &sites, j, &lengths[j, 0])
            for lane in range(self.edges.n):
                for j in range(count):
                    moved[j] = Keyed(value=lengths[j, lane], index=slots[j])
                reorder(&self.edges, lane, &has_moved[0], moved, count)
                status = check(&self.run.control) if lane % STRIP == 0 else OK
                if status:
                    break
        self.run.finish(status)

    def sweep(self, sites, const double[::1] sizes, double least):
        """For each site, one at least, the set that lacks most, in the balls of up to about `sizes` quotas.

        Returns each set's radius, the quotas that it lacks, and a mask of its members. A site with no set that lacks
        over `least` has a lack of 0.
        """
        cdef double[::1] radii = np.zeros(len(sites)), lacks = np.zeros(len(sites))
        cdef uint8_t[:, ::1] members = np.zeros((len(sites), self.edges.n), np.uint8)
        cdef Sweep job = Sweep(
            edges=self.edges, sites=self.strips.geometry.sites_of(sites), sizes=&sizes[0],
            least=<int64_t>(least * QUOTA), flows=NULL, radii=&radii[0], lacks=&lacks[0], members=&members[0, 0])
        with nogil:
            status = sweep_all(&job, &self.run.control)
        self.run.finish(status)
        return radii.base, lacks.base, members.base.view(bool)
