"""Primal-dual steps on the linear relaxation of k-median, after Chambolle and Pock (2011).

Each site is open by a fraction, and each point has a price. A price rises while the sites under it add up to less
than one whole centre, and falls while they add up to more. A site opens further while it earns more than the rent,
which is set so that the fractions add up to the number of centres. A region at one of its bounds has its own rent.

If some weight may be stranded, each point also has a site of its own, which stands for that. Those earn the point's
price for each unit of its weight, and have a rent that keeps their openings to the weight that may be stranded.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

cdef enum:
    BISECTIONS = 30  # for a rent
    STEPS_PER_STRIDE = 10  # after which the sites' strides are worked out again

cdef double LEAST_OPENING = 0.2  # a site's stride is in proportion to its opening plus this

cdef struct Points:
    int64_t count
    const int64_t* starts  # of each point's list, which has the cheapest site first
    const int32_t* sites
    const double* costs
    const double* weights
    const double* ceilings
    const double* strides  # what a price gains in a step if no site under it is open
    double* prices

cdef struct Pool:
    int64_t count
    double* openings
    double* strides  # how much further a site opens for each unit of profit
    double* earnings
    double* earlier  # those of the step before
    double* bids  # the rent at which a site would close in this step
    double* least_rents  # under this, its region would have too many centres
    double* most_rents  # and over this, too few


cdef Pool pool_of(double[::1] openings, double[:, ::1] room):
    room[4, :], room[5, :] = -INFINITY, INFINITY
    return Pool(count=openings.shape[0], openings=&openings[0], strides=&room[0, 0], earnings=&room[1, 0],
                earlier=&room[2, 0], bids=&room[3, 0], least_rents=&room[4, 0], most_rents=&room[5, 0])


cdef void move_prices(const Points* points, const Pool* pool, const Pool* own, double pace) noexcept nogil:
    """Take a proximal step in each price, which never jumps past a cost that it should stop at. Add up the earnings."""
    cdef int64_t i, j, stop
    cdef double price, stride
    memset(pool.earnings, 0, pool.count * sizeof(double))
    for i in range(points.count):
        stride, stop = pace * points.strides[i], points.starts[i]
        price = points.prices[i] + stride * (1 - own.openings[i] / points.weights[i])
        while stop < points.starts[i + 1] and points.costs[stop] < price:
            price -= stride * pool.openings[points.sites[stop]]
            stop += 1
        price = max(price, points.costs[stop - 1] if stop > points.starts[i] else 0.0)
        points.prices[i] = price = min(price, points.ceilings[i])
        own.earnings[i] = price / points.weights[i]
        for j in range(points.starts[i], stop):
            pool.earnings[points.sites[j]] += max(price - points.costs[j], 0.0)


cdef void set_strides(const Points* points, const Pool* pool, const Pool* own, double least_load) noexcept nogil:
    """Give the sites strides that keep the steps stable: short where points' prices answer to many sites."""
    cdef int64_t i, j, stop
    cdef double nearby, left
    memset(pool.strides, 0, pool.count * sizeof(double))
    for i in range(points.count):
        nearby = left = own.openings[i] / points.weights[i] + LEAST_OPENING
        stop = points.starts[i]
        while stop < points.starts[i + 1] and points.costs[stop] <= points.prices[i] + points.strides[i]:
            nearby += pool.openings[points.sites[stop]] + LEAST_OPENING
            stop += 1
        for j in range(points.starts[i], stop):
            pool.strides[points.sites[j]] += nearby * points.strides[i]
        own.strides[i] = points.weights[i] * points.weights[i] * left / (nearby * points.strides[i])
    for j in range(pool.count):
        pool.strides[j] = (pool.openings[j] + LEAST_OPENING) / max(pool.strides[j], least_load)


cdef void make_bids(const Pool* pool) noexcept nogil:
    """The earnings are extrapolated, without which the steps would circle round the optimum."""
    cdef int64_t site
    for site in range(pool.count):
        pool.bids[site] = pool.openings[site] / pool.strides[site] + 2 * pool.earnings[site] - pool.earlier[site]
        pool.earlier[site] = pool.earnings[site]


cdef inline double rent_of(const Pool* pool, int64_t site, double rent) noexcept nogil:
    return min(max(rent, pool.least_rents[site]), pool.most_rents[site])


cdef inline double opening_at(const Pool* pool, int64_t site, double rent) noexcept nogil:
    return max((pool.bids[site] - rent_of(pool, site, rent)) * pool.strides[site], 0.0)


cdef double rent_for(const Pool* pool, int64_t start, int64_t stop, double wanted) noexcept nogil:
    """The highest rent at which some sites' openings add up to `wanted`."""
    cdef double low = INFINITY, high = -INFINITY, middle, total, enough = -INFINITY
    cdef int64_t site, _step
    for site in range(start, stop):
        middle = pool.bids[site] - wanted / pool.strides[site]  # where this site is enough, if its region has room
        low, high = min(low, middle), max(high, pool.bids[site])
        enough = max(enough, middle if middle >= pool.least_rents[site] else -INFINITY)
    low = max(low, enough)
    for _step in range(BISECTIONS):
        middle, total = (low + high) / 2, 0
        for site in range(start, stop):
            total += opening_at(pool, site, middle)
        low, high = (middle, high) if total >= wanted else (low, middle)
    return low


cdef void limit_rents(const Pool* pool, int64_t start, int64_t stop, int64_t lower, int64_t upper,
                      int64_t centers) noexcept nogil:
    """Find the rents between which a region is within its bounds."""
    cdef int64_t site
    for site in range(start, stop):
        pool.least_rents[site], pool.most_rents[site] = -INFINITY, INFINITY
    cdef double least = rent_for(pool, start, stop, upper) if upper < centers else -INFINITY
    cdef double most = rent_for(pool, start, stop, lower) if lower > 0 else INFINITY
    for site in range(start, stop):
        pool.least_rents[site], pool.most_rents[site] = least, most


cdef double open_sites(const Pool* pool, double wanted) noexcept nogil:
    """Move the openings so that they add up to `wanted`, and return the rent at which they do."""
    cdef double rent = rent_for(pool, 0, pool.count, wanted)
    cdef int64_t site
    for site in range(pool.count):
        pool.openings[site] = opening_at(pool, site, rent)
    return rent


def take_steps(pairs, double[::1] prices, const double[::1] ceilings, const double[::1] strides,
               double[::1] openings, int64_t centers, regions, stranding, int64_t steps, double least_load, Run run):
    """Move the `prices` and the `openings` in place, and return each region's rent.

    `pairs` is from `Earnings.pairs` at the ceilings, with the sites region by region. `regions` has where each one's
    sites start, and the end of the last, and then their lower and upper bounds. `stranding` has the points' weights,
    the part of each that is stranded, which moves too, and what those may add up to. Strides and weights must be far
    from underflow. `least_load` stands for the sum of the strides of a site's points, where that is smaller.
    """
    cdef const int64_t[::1] starts = pairs[0], firsts = regions[0], lower = regions[1], upper = regions[2]
    cdef const int32_t[::1] sites = np.append(pairs[1], np.int32(0))  # an empty list still needs an address
    cdef const double[::1] costs = np.append(pairs[2], 0), weights = stranding[0]
    cdef double[::1] rents = np.empty(lower.shape[0])
    cdef Points points = Points(count=prices.shape[0], starts=&starts[0], sites=&sites[0], costs=&costs[0],
                                weights=&weights[0], ceilings=&ceilings[0], strides=&strides[0], prices=&prices[0])
    by_site, by_point = np.zeros((6, openings.shape[0])), np.zeros((6, points.count))
    cdef Pool pool = pool_of(openings, by_site), own = pool_of(stranding[1], by_point)
    cdef int64_t step, region
    cdef double rent = 0, stranded = stranding[2]
    cdef int status = OK
    with nogil:
        move_prices(&points, &pool, &own, 0)
    by_site[2], by_point[2] = by_site[1], by_point[1]
    with nogil:
        for step in range(steps):
            if step % STEPS_PER_STRIDE == 0:
                set_strides(&points, &pool, &own, least_load)
            move_prices(&points, &pool, &own, 1)
            make_bids(&pool)
            for region in range(lower.shape[0]):
                limit_rents(&pool, firsts[region], firsts[region + 1], lower[region], upper[region], centers)
            rent = open_sites(&pool, centers)
            if stranded > 0:
                make_bids(&own)
                open_sites(&own, stranded)
            status = check(&run.control)
            if status:
                break
    run.finish(status)
    for region in range(lower.shape[0]):
        rents[region] = rent_of(&pool, firsts[region], rent) if firsts[region] < firsts[region + 1] else rent
    return rents.base
