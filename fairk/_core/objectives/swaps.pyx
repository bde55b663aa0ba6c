"""Swap search over a pool of sites, after FasterPAM (Schubert and Rousseeuw, 2021), with no distance matrix.

Each point knows its two nearest centres, so one pass over the points prices a site in every slot at once.
A point costs weight x min(cap, max(0, distance - floor)), or that with the squared distance.
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fairk._core.runtime.control cimport INTERRUPTED, OK, Control, Run, check, parallel
from fairk._core.objectives.cover cimport Cover, Cuts, Quote, clear, count_center, relieve, review
from fairk._core.geometry.distances cimport EUCLIDEAN, MATRIX, STRIP, Sites, load_strip, site_distance
from fairk._core.geometry.strips cimport (
    StripView, Strips, distance_of, lanes_within, lowest_bit, pivot_limit, strips_in_range
)

import numpy as np

cdef enum:
    TEAM = 16  # sites priced together, so that a strip or a matrix's cache line is fetched once for all
    BATCH = 8 * TEAM  # sites priced between swaps. It is fixed, so that the thread count changes nothing

cdef struct Window:  # a point's cost is its change from the distance `origin`, clipped to [-1, 1]
    double scale
    double origin

cdef struct Tariff:
    bint squared
    double floor
    double cap
    double scale  # multiplies every distance
    const Window* windows  # NULL, or one for each lane, in place of the three above

cdef struct Lane:
    double weight
    double first_cost
    double second_cost
    int64_t label

cdef struct Offer:
    int64_t site
    int64_t slot
    double change

cdef struct Search:
    const StripView* view
    Sites pool
    Tariff tariff
    Cuts* cuts  # NULL without cuts
    int64_t n  # lanes in use
    int64_t k
    const uint8_t* locked  # the slots that no swap may empty
    int64_t* chosen  # the site in each slot
    uint8_t* taken  # for each site
    double* centers  # the chosen sites' vectors
    Lane* lanes
    double* first  # raw distances
    double* second
    double* limits  # just over `second`; 0 in spare lanes
    double* horizons
    double* losses  # what emptying each slot would cost
    double* closing  # and what it would add to the penalties
    double cost
    double penalty
    int64_t* listed  # room for every lane
    double* strip
    double* scratch  # for each worker, (TEAM + 2) x k
    Offer* offers
    int64_t offer_count


cdef double clipped_cost(const Window* window, bint squared, double distance) noexcept nogil:
    cdef double change = 0 if distance == window.origin else (distance - window.origin) * window.scale
    if squared and change != 0:
        change *= (distance + window.origin) * window.scale
    return max(-1.0, min(change, 1.0)) + (window.origin > 0)  # the last term keeps costs from being negative


cdef inline double cost_of(const StripView* view, Tariff tariff, int64_t lane, double raw) noexcept nogil:
    if tariff.windows != NULL:
        return clipped_cost(&tariff.windows[lane], tariff.squared, distance_of(view, raw))
    if tariff.squared and view.metric == EUCLIDEAN:
        return min(raw * tariff.scale * tariff.scale, tariff.cap)
    cdef double distance = max(distance_of(view, raw) - tariff.floor, 0.0) * tariff.scale
    return min(distance * distance if tariff.squared else distance, tariff.cap)


cdef inline void price_lane(Search* search, int64_t i) noexcept nogil:
    search.lanes[i].first_cost = cost_of(search.view, search.tariff, i, search.first[i])
    search.lanes[i].second_cost = cost_of(search.view, search.tariff, i, search.second[i])
    search.limits[i] = search.second[i] * (1 + 1e-15) + DBL_MIN


cdef inline void meet(Search* search, int64_t i, int64_t slot, double raw) noexcept nogil:
    search.second[i] = min(search.second[i], max(search.first[i], raw))
    if raw < search.first[i]:
        search.first[i], search.lanes[i].label = raw, slot


cdef void measure_listed(Search* search, int64_t start, int64_t count) noexcept nogil:
    """Find the two nearest centres afresh for up to STRIP of the listed lanes."""
    cdef const StripView* view = search.view
    cdef int64_t[STRIP] rows, label
    cdef double[STRIP] first, second
    cdef int64_t j, i, slot
    for j in range(count):
        rows[j] = view.rows[search.listed[start + j]]
    if view.metric != MATRIX:
        load_strip(&view.space.points, rows, count, search.strip)
        view.tiles.two_nearest(view.metric, search.strip, view.width, search.centers, search.k, label, first,
                               second)
    for j in range(count):
        i = search.listed[start + j]
        if view.metric == MATRIX:
            search.first[i], search.second[i], search.lanes[i].label = INFINITY, INFINITY, 0
            for slot in range(search.k):
                meet(search, i, slot, site_distance(view.space, rows[j], &search.pool, search.chosen[slot]))
        else:
            search.first[i], search.second[i], search.lanes[i].label = first[j], second[j], label[j]
        price_lane(search, i)


cdef void add_up(Search* search) noexcept nogil:
    cdef int64_t i
    cdef const Lane* lane
    cdef double cost = 0
    memset(search.losses, 0, search.k * sizeof(double))
    for i in range(search.n):
        lane = &search.lanes[i]
        cost += lane.weight * lane.first_cost
        search.losses[lane.label] += lane.weight * (lane.second_cost - lane.first_cost)
    search.cost = cost
    if search.cuts != NULL:
        memset(search.closing, 0, search.k * sizeof(double))
        memset(search.scratch, 0, search.k * sizeof(double))
        search.penalty = review(search.cuts, search.closing, search.scratch)


cdef void seat(Search* search, int64_t slot, int64_t site) noexcept nogil:
    cdef int64_t width = search.view.width
    search.chosen[slot], search.taken[site] = site, True
    if width:
        memcpy(search.centers + slot * width, search.pool.vectors + site * width, width * sizeof(double))
    if search.cuts != NULL:
        count_center(search.cuts, &search.pool, site, slot, 1)


cdef int start_over(Search* search, Control* control) noexcept nogil:
    cdef int64_t i, strip
    memset(search.taken, 0, search.pool.count)
    if search.cuts != NULL:
        clear(search.cuts)
    for i in range(search.k):
        seat(search, i, search.chosen[i])
    for i in range(search.n):
        search.listed[i] = i
    for strip in range(search.view.count):
        measure_listed(search, strip * STRIP, min(search.n - strip * STRIP, STRIP))
        search.horizons[strip] = pivot_limit(search.view, strip, search.limits)
        if strip % 32 == 31 and check(control) != OK:
            return INTERRUPTED
    add_up(search)
    return OK


cdef void swap(Search* search, int64_t slot, int64_t site) noexcept nogil:
    cdef const StripView* view = search.view
    cdef double[STRIP] raw
    cdef int64_t group, strip, i, count = 0, closed = search.chosen[slot]
    cdef uint32_t strips, orphans, lanes
    search.taken[closed] = False
    if search.cuts != NULL:
        count_center(search.cuts, &search.pool, closed, slot, -1)
    seat(search, slot, site)
    for group in range(view.groups):
        strips = (strips_in_range(view, group, &search.pool, closed, search.horizons)
                  | strips_in_range(view, group, &search.pool, site, search.horizons))
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            orphans = lanes_within(view, strip, &search.pool, closed, search.limits, raw)
            lanes = lanes_within(view, strip, &search.pool, site, search.limits, raw) | orphans
            while lanes:
                i = strip * STRIP + lowest_bit(lanes)
                if orphans & lanes & -lanes:
                    search.listed[count] = i
                    count += 1
                else:
                    meet(search, i, slot, raw[lowest_bit(lanes)])
                    price_lane(search, i)
                lanes &= lanes - 1
    for i in range((count + STRIP - 1) // STRIP):
        measure_listed(search, i * STRIP, min(count - i * STRIP, STRIP))
    for i in range(count):
        strip = search.listed[i] // STRIP
        if i == 0 or strip != search.listed[i - 1] // STRIP:
            search.horizons[strip] = pivot_limit(view, strip, search.limits)
    add_up(search)


cdef inline double tally(const Search* search, int64_t strip, int64_t site, double* changes) noexcept nogil:
    """Add what the site spares a strip's points if their centre closes. Returns what they gain anyway."""
    cdef double[STRIP] raw
    cdef uint32_t lanes = lanes_within(search.view, strip, &search.pool, site, search.limits, raw)
    cdef const Lane* lane
    cdef StripView view = search.view[0]
    cdef Tariff tariff = search.tariff
    cdef double cost, kept, gain = 0
    while lanes:
        lane = &search.lanes[strip * STRIP + lowest_bit(lanes)]
        cost = cost_of(&view, tariff, strip * STRIP + lowest_bit(lanes), raw[lowest_bit(lanes)])
        kept = max(cost, lane.first_cost)
        gain += lane.weight * (kept - cost)
        changes[lane.label] += lane.weight * (kept - lane.second_cost)
        lanes &= lanes - 1
    return gain


cdef inline double rounding(const Search* search, int64_t slot) noexcept nogil:
    """Changes that differ by less are tied. Rounding depends on the units, so it must not break a tie."""
    return 1e-10 * (search.cost + search.penalty) + 1e-13 * (search.losses[slot] + search.closing[slot])


cdef inline void pick_slot(const Search* search, Offer* offer, const double* changes,
                           double gain) noexcept nogil:
    cdef int64_t slot
    cdef double least = INFINITY
    offer.slot = 0
    for slot in range(search.k):
        if changes[slot] >= least or search.locked[slot]:
            continue
        if changes[slot] < least - rounding(search, slot):
            offer.slot, least = slot, changes[slot]
    offer.change = least - gain


cdef void price_offers(const Search* search, Offer* offers, int64_t count, double* changes) noexcept nogil:
    """For up to TEAM sites, the best slot and the change in cost plus penalties, exact if negative."""
    cdef uint32_t[TEAM] sight
    cdef double[TEAM] gains
    cdef Quote quote
    cdef int64_t j, group, strip, slot, k = search.k
    cdef uint32_t strips
    for j in range(count):
        gains[j] = 0
        memcpy(changes + j * k, search.losses, k * sizeof(double))
    for group in range(search.view.groups):
        strips = 0
        for j in range(count):
            sight[j] = strips_in_range(search.view, group, &search.pool, offers[j].site, search.horizons)
            strips |= sight[j]
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            for j in range(count):
                if sight[j] & strips & -strips:
                    gains[j] += tally(search, strip, offers[j].site, changes + j * k)
            strips &= strips - 1
    for j in range(count):
        pick_slot(search, &offers[j], changes + j * k, gains[j])
        if offers[j].change < search.penalty and search.cuts != NULL:
            quote = Quote(gains[j], changes + j * k, changes + TEAM * k, changes + (TEAM + 1) * k)
            for slot in range(k):
                quote.floors[slot] = quote.changes[slot]
                quote.changes[slot] += search.closing[slot]
            relieve(search.cuts, &search.pool, offers[j].site, &quote)
            pick_slot(search, &offers[j], quote.changes, quote.gain)


cdef int price_team(void* context, int64_t item, int worker) noexcept nogil:
    cdef Search* search = <Search*>context
    price_offers(search, search.offers + item * TEAM, min(search.offer_count - item * TEAM, TEAM),
                 search.scratch + worker * (TEAM + 2) * search.k)
    return OK


cdef inline bint is_a_saving(const Search* search, const Offer* offer) noexcept nogil:
    """Whether the change is more than the rounding of the sums behind it, so that swaps cannot cycle."""
    return not search.taken[offer.site] and offer.change < -rounding(search, offer.slot)


cdef int descend(Search* search, const int64_t* order, int64_t count, int64_t most, int64_t* tried,
                 Control* control) noexcept nogil:
    """Go round the sites in `order` until a whole round saves nothing, or `most` have been tried."""
    cdef Offer[BATCH] offers
    cdef Offer* best
    cdef int64_t j, quiet = 0
    cdef int status = OK
    search.offers = offers
    while quiet < count and tried[0] < most and status == OK:
        search.offer_count = min(count - quiet, BATCH)
        for j in range(search.offer_count):
            offers[j].site = order[(tried[0] + j) % count]
        status = parallel(control, price_team, search, (search.offer_count + TEAM - 1) // TEAM,
                          search.offer_count * search.n * (0.3 + 0.03 * search.view.width))
        tried[0] += search.offer_count
        quiet += search.offer_count
        while status == OK:
            best = NULL
            for j in range(search.offer_count):
                if is_a_saving(search, &offers[j]) and (
                        best == NULL or offers[j].change < best.change - rounding(search, offers[j].slot)):
                    best = &offers[j]
            if best == NULL:
                break
            if quiet == 0:  # an earlier swap has made the offer stale
                price_offers(search, best, 1, search.scratch)
            if is_a_saving(search, best):
                swap(search, best.slot, best.site)
                quiet = 0
            best.change = 0
            status = check(control)
    return status


cdef class Swaps:
    """Centres in k slots, each a site of the pool. No swap empties a slot that is set in `locked`.

    Call `reprice` and `place` first.
    """

    cdef Search search
    cdef Strips strips
    cdef Run run
    cdef readonly Cover cover
    cdef readonly object locked
    cdef object owners, slots, windows

    def __cinit__(self, Strips strips, pool, int64_t k, Cover cover, Run run):
        cdef const StripView* view = &strips.view
        cdef Search* search = &self.search
        cdef int64_t size = view.count * STRIP
        cdef double[:, ::1] by_lane = np.zeros((3, size)), lanes = np.zeros((size, sizeof(Lane) // 8))
        cdef double[::1] horizons = np.zeros(view.groups * STRIP), losses = np.zeros(2 * k)
        cdef double[::1] vectors = np.zeros((k + STRIP) * view.width + 1)
        cdef double[::1] scratch = np.zeros(run.workers * (TEAM + 2) * k)
        cdef int64_t[::1] chosen = np.zeros(k, np.int64), listed = np.empty(size, np.int64)
        cdef uint8_t[::1] taken = np.zeros(len(pool), np.uint8), locked = np.zeros(k, np.uint8)
        self.strips, self.run, self.cover = strips, run, cover
        self.slots, self.locked = chosen.base, locked.base.view(bool)
        self.owners = pool, by_lane, lanes, horizons, losses, vectors, scratch, listed, taken
        search.view, search.pool = view, strips.geometry.sites_of(pool)
        search.cuts = NULL if cover is None else &cover.cuts
        search.n, search.k, search.locked = len(strips.order), k, &locked[0]
        search.chosen, search.taken, search.listed = &chosen[0], &taken[0], &listed[0]
        search.centers, search.strip = &vectors[0], &vectors[k * view.width]
        search.first, search.second, search.limits = &by_lane[0, 0], &by_lane[1, 0], &by_lane[2, 0]
        search.lanes, search.horizons = <Lane*>&lanes[0, 0], &horizons[0]
        search.losses, search.closing, search.scratch = &losses[0], &losses[k], &scratch[0]

    def reprice(self, const double[::1] weights, bint squared, double floor, double cap, double unit=1):
        """Set the weight of each of the strips' rows, and what a distance costs."""
        cdef const int64_t[::1] order = self.strips.order
        cdef int64_t i
        self.search.tariff = Tariff(squared=squared, floor=floor, cap=cap, scale=1 / unit, windows=NULL)
        for i in range(self.search.n):
            self.search.lanes[i].weight = weights[order[i]]
            price_lane(&self.search, i)
        add_up(&self.search)

    def clip_costs(self, bint squared, scales, origins):
        """Charge each row the change in its scaled distance (or its square) from its origin, up to ±1."""
        cdef double[:, ::1] windows = np.column_stack([scales, origins])[self.strips.order]
        cdef int64_t i
        self.windows = windows
        self.search.tariff = Tariff(squared=squared, floor=0, cap=1, scale=1, windows=<Window*>&windows[0, 0])
        for i in range(self.search.n):
            self.search.lanes[i].weight = 1
            price_lane(&self.search, i)
        add_up(&self.search)

    def place(self, chosen):
        """Put these sites in the slots."""
        self.slots[:] = chosen
        with nogil:
            status = start_over(&self.search, &self.run.control)
        self.run.finish(status)

    def descend(self, const int64_t[::1] order, int64_t most):
        """Swap in sites from `order` while that saves, up to about `most`. Returns how many it tried."""
        cdef int64_t tried = 0
        cdef int status = OK
        if order.shape[0]:
            with nogil:
                add_up(&self.search)
                status = descend(&self.search, &order[0], order.shape[0], most, &tried, &self.run.control)
        self.run.finish(status)
        return tried

    def force(self, int64_t site):
        """Swap a site in at any cost and lock its slot; False if all are locked. Not for use with cuts."""
        cdef Offer offer = Offer(site, 0, 0)
        price_offers(&self.search, &offer, 1, self.search.scratch)
        if offer.change == INFINITY:
            return False
        swap(&self.search, offer.slot, site)
        self.locked[offer.slot] = True
        return True

    def distances(self):
        """From each of the strips' rows to its nearest centre."""
        cdef const int64_t[::1] order = self.strips.order
        cdef double[::1] out = np.empty(self.search.n)
        cdef int64_t i
        for i in range(self.search.n):
            out[order[i]] = distance_of(self.search.view, self.search.first[i])
        return out.base

    def distances_from(self, int64_t point):
        """From a point of the geometry to every site of the pool."""
        cdef double[::1] out = np.empty(self.search.pool.count)
        cdef int64_t site
        with nogil:
            for site in range(out.shape[0]):
                out[site] = site_distance(self.search.view.space, point, &self.search.pool, site)
        return out.base

    def loads(self):
        """The weight of the rows that are nearest to each slot's centre."""
        cdef double[::1] out = np.zeros(self.search.k)
        cdef int64_t i
        for i in range(self.search.n):
            out[self.search.lanes[i].label] += self.search.lanes[i].weight
        return out.base

    @property
    def chosen(self):
        return self.slots.copy()

    @property
    def cost(self):
        return self.search.cost

    @property
    def penalty(self):
        return self.search.penalty
