"""What sites earn when each point offers a price: the sum of what the prices are over the costs of serving there.

A point costs (factor x distance), or the square of that. Only the pairs under a price are visited. Every array with
an entry for each point is in the order of the strips' lanes.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.strips cimport StripView, Strips, distance_of, pivot_limit
from fairk._core.objectives.nearby cimport list_nearby
from fairk._core.runtime.control cimport OK, Run, check, parallel
from fairk._core.runtime.selection cimport Keyed, sort_keyed

import numpy as np

cdef enum:
    BLOCK = 16  # sites that a thread takes at a time

KEYED = np.dtype([("value", np.float64), ("index", np.int64)])

cdef struct Market:
    const StripView* view
    Sites sites
    int64_t n
    bint squared
    const double* factors
    const double* prices
    const double* limits  # the raw lengths at which costs reach the prices; 0 in spare lanes
    const double* pivot_limits
    Keyed* found  # for each worker, room for every lane
    const double* rents  # for each site
    double* earnings
    Keyed* favorites  # for each worker and lane, the most profit of a site under its price, and that site


cdef inline int64_t list_costs(const Market* market, int64_t site, Keyed* found) noexcept nogil:
    """Write the lanes whose price a site may be under, each with its cost there, and return their number."""
    cdef int64_t j, count = list_nearby(market.view, &market.sites, site, market.limits, market.pivot_limits, found)
    cdef StripView view = market.view[0]
    cdef double cost
    for j in range(count):
        cost = distance_of(&view, found[j].value) * market.factors[found[j].index]
        found[j].value = cost * cost if market.squared else cost
    return count


cdef int earn_block(void* context, int64_t item, int worker) noexcept nogil:
    cdef const Market* market = <Market*>context
    cdef Keyed* found = market.found + worker * market.n
    cdef Keyed* favorites = market.favorites + worker * market.n
    cdef int64_t site, j, count
    cdef double earned, profit
    for site in range(item * BLOCK, min((item + 1) * BLOCK, market.sites.count)):
        count, earned = list_costs(market, site, found), 0
        for j in range(count):
            earned += max(market.prices[found[j].index] - found[j].value, 0.0)
        market.earnings[site], profit = earned, earned - market.rents[site]
        for j in range(count):
            if profit > favorites[found[j].index].value:
                favorites[found[j].index] = Keyed(value=profit, index=site)
    return OK


cdef class Earnings:
    """Some points against some sites. The factors must be positive and finite."""

    cdef Market market
    cdef Strips strips
    cdef Run run
    cdef object sites, factors, found, priced

    def __cinit__(self, Strips strips, sites, const double[::1] factors, bint squared, Run run):
        cdef Keyed[::1] found = np.empty(run.workers * factors.shape[0], KEYED)
        self.strips, self.run, self.sites, self.factors, self.found = strips, run, sites, factors, found
        self.market.view, self.market.sites = &strips.view, strips.geometry.sites_of(sites)
        self.market.n, self.market.squared = factors.shape[0], squared
        self.market.factors, self.market.found = &factors[0], &found[0]

    cdef set_prices(self, const double[::1] prices):
        cdef const StripView* view = self.market.view
        cdef double[::1] limits = np.zeros(view.count * STRIP), pivot_limits = np.zeros(view.groups * STRIP)
        cdef int64_t strip
        with np.errstate(over="ignore", under="ignore"):
            reaches = (np.sqrt(prices) if self.market.squared else np.asarray(prices)) / self.factors
        limits.base[:self.market.n] = self.strips.geometry.raw_limits(reaches)
        for strip in range(view.count):
            pivot_limits[strip] = pivot_limit(view, strip, &limits[0])
        self.priced = prices, limits, pivot_limits
        self.market.prices, self.market.limits, self.market.pivot_limits = &prices[0], &limits[0], &pivot_limits[0]

    def at(self, const double[::1] prices, const double[::1] rents):
        """Each site's earnings; and each point's favourite site, or -1.

        That is the one whose earnings are most over its rent, of those under the point's price; the first on a tie.
        """
        cdef Market* market = &self.market
        cdef double[::1] earnings = np.empty(market.sites.count)
        favorites = np.empty((self.run.workers, market.n), KEYED)
        favorites[:] = -INFINITY, -1
        cdef Keyed[:, ::1] by_worker = favorites
        self.set_prices(prices)
        market.rents, market.earnings, market.favorites = &rents[0], &earnings[0], &by_worker[0, 0]
        with nogil:
            status = parallel(&self.run.control, earn_block, market, (market.sites.count + BLOCK - 1) // BLOCK,
                              market.sites.count * market.n * (0.3 + 0.03 * market.view.width))
        self.run.finish(status)
        is_best = favorites["value"] == favorites["value"].max(axis=0)
        return earnings.base, favorites["index"].min(axis=0, where=is_best, initial=market.sites.count)

    def pairs(self, const double[::1] prices, const int64_t[::1] some):
        """For each point, those of `some` sites that are under its price, cheapest first.

        Returns the starts of the points' lists, and each entry's position in `some` and cost.
        """
        cdef Market* market = &self.market
        cdef int64_t[::1] starts = np.zeros(market.n + 2, np.int64)
        cdef int64_t i, j, position
        self.set_prices(prices)
        with nogil:
            for position in range(some.shape[0]):
                for j in range(list_nearby(market.view, &market.sites, some[position], market.limits,
                                           market.pivot_limits, market.found)):
                    starts[market.found[j].index + 2] += 1
                status = check(&self.run.control)
                if status:
                    break
        self.run.finish(status)
        starts = np.cumsum(starts)
        cdef Keyed[::1] entries = np.empty(starts[market.n + 1] + 1, KEYED)  # an empty list still needs an address
        with nogil:
            for position in range(some.shape[0]):
                for j in range(list_costs(market, some[position], market.found)):
                    i = market.found[j].index + 1
                    entries[starts[i]] = Keyed(value=market.found[j].value, index=position)
                    starts[i] += 1
                status = check(&self.run.control)
                if status:
                    break
            for i in range(0 if status else market.n):
                sort_keyed(&entries[starts[i]], starts[i + 1] - starts[i])
        self.run.finish(status)
        listed = entries.base[:starts[market.n]]
        return starts.base[:market.n + 1], listed["index"].astype(np.int32), listed["value"].copy()
