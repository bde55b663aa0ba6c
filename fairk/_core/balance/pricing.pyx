"""Passes over the points x clusters table of a balanced assignment.

A person of type t pays table[point, c] + prices[t, c] to be in cluster c. An infinite entry forbids the pair.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from fairk._core.balance.passes cimport look_for_interrupt, prices_paid

import numpy as np


def regret_table(const double[:, ::1] distances, double unit, bint squared, double radius, double tie,
                 double ceiling):
    """What each point pays over its nearest centre, of shape (n, k); the nearest distances; the largest entry.

    `distances` has shape (k, n). Those over `radius` are forbidden, and those within the share `tie` of the
    nearest equal it. A cost is a distance divided by `unit`, then squared if asked. No finite entry is over
    `ceiling`. Rounding to float32 halves the memory, and hides the last bits that a change of units alters.
    """
    cdef int64_t k = distances.shape[0], n = distances.shape[1], point, cluster
    cdef float[:, ::1] table = np.empty((n, k), np.float32)
    cdef double[::1] nearest = np.empty(n)
    cdef double distance, regret, least, largest = 0
    with nogil:
        for point in range(n):
            look_for_interrupt(point, k)
            least = INFINITY
            for cluster in range(k):
                least = min(least, distances[cluster, point])
            nearest[point] = least
            for cluster in range(k):
                distance = distances[cluster, point]
                if distance > radius or distance == INFINITY:
                    table[point, cluster] = INFINITY
                    continue
                regret = (distance - least) / unit
                if squared:
                    regret *= (distance + least) / unit
                regret = min(regret, ceiling) if distance - least > tie * least else 0
                table[point, cluster], largest = regret, max(largest, regret)
    return table.base, nearest.base, largest


def best_moves(const float[:, ::1] table, const int64_t[::1] types, const double[:, ::1] shares,
               const double[:, ::1] prices, const int64_t[::1] labels):
    """Each point's cheapest cluster besides its own, and how much more it would pay there (inf if none).

    `shares` are as for `prices_paid`.
    """
    cdef int64_t n = table.shape[0], point, cluster, home, best
    cdef int64_t[::1] others = np.empty(n, np.int64)
    cdef double[::1] margins = np.empty(n), mixed = np.empty(table.shape[1])
    cdef const double* price
    cdef double value, least
    with nogil:
        for point in range(n):
            look_for_interrupt(point, table.shape[1])
            price, home = prices_paid(point, types, shares, prices, &mixed[0]), labels[point]
            least, best = INFINITY, home
            for cluster in range(table.shape[1]):
                value = table[point, cluster] + price[cluster]
                if value < least and cluster != home:
                    least, best = value, cluster
            others[point], margins[point] = best, least - (table[point, home] + price[home])
    return others.base, margins.base


def least_prices(const float[:, ::1] table, const int64_t[::1] types, const double[:, ::1] shares,
                 const double[:, ::1] prices):
    """Each point's lowest price among the clusters that it may join. `shares` are as for `prices_paid`."""
    cdef int64_t point, cluster
    cdef double[::1] paid = np.empty(table.shape[0]), mixed = np.empty(table.shape[1])
    cdef const double* price
    cdef double least
    with nogil:
        for point in range(table.shape[0]):
            look_for_interrupt(point, table.shape[1])
            price, least = prices_paid(point, types, shares, prices, &mixed[0]), INFINITY
            for cluster in range(table.shape[1]):
                if table[point, cluster] < INFINITY:
                    least = min(least, price[cluster])
            paid[point] = least
    return paid.base


def number_keys(const int64_t[::1] keys):
    """Number the distinct keys in ascending order: each row's number, and each number's first row.

    Hashing is several times quicker than sorting every row, as there are few distinct keys.
    """
    cdef int64_t n = keys.shape[0], row = 0, count = 0, place, bits = 12
    cdef int64_t[::1] numbers = np.empty(n, np.int64), firsts = np.empty(n, np.int64), slots
    while row < n:  # the table is half full: start again with a larger one
        bits, row, count = bits + 3, 0, 0
        slots = np.full(1LL << bits, -1, np.int64)
        with nogil:
            while row < n and 2 * count < slots.shape[0]:
                place = <uint64_t>keys[row] * 0x9E3779B97F4A7C15ULL >> (64 - bits)
                while slots[place] >= 0 and keys[firsts[slots[place]]] != keys[row]:
                    place = (place + 1) & (slots.shape[0] - 1)
                if slots[place] < 0:
                    slots[place], firsts[count] = count, row
                    count += 1
                numbers[row] = slots[place]
                row += 1
    found = firsts.base[:count]
    order = np.argsort(np.asarray(keys)[found])
    return np.argsort(order)[numbers.base], found[order]


def aggregate_sums(const float[:, ::1] table, const double[::1] masses, const int64_t[::1] aggregates,
                   int64_t count):
    """The rows of the table, times any masses, added up by each point's aggregate, of which there are `count`."""
    cdef double[:, ::1] sums = np.zeros((count, table.shape[1]))
    cdef int64_t point, cluster
    cdef double mass
    with nogil:
        for point in range(table.shape[0]):
            look_for_interrupt(point, table.shape[1])
            mass = 1 if masses is None else masses[point]
            for cluster in range(table.shape[1]):
                sums[aggregates[point], cluster] += mass * table[point, cluster]
    return sums.base


def laplacians(const int64_t[::1] starts, const int64_t[::1] types, const int64_t[::1] ends,
               const double[::1] scaling, int64_t type_count, int64_t k):
    """How fast each type's counts fall as its prices rise, of shape (types, k, k).

    Aggregate a has the routes from starts[a] up to starts[a + 1], and shares itself among their `ends` in
    proportion to their `scaling`. Summing over pairs of routes subtracts nothing, so loses no digits.
    """
    cdef double[:, :, ::1] result = np.zeros((type_count, k, k))
    cdef int64_t aggregate, one, other
    cdef double total, link
    cdef double* row
    with nogil:
        for aggregate in range(types.shape[0]):
            total = 0
            for one in range(starts[aggregate], starts[aggregate + 1]):
                total += scaling[one]
            for one in range(starts[aggregate], starts[aggregate + 1]):
                row = &result[types[aggregate], ends[one], 0]
                for other in range(starts[aggregate], starts[aggregate + 1]):
                    if other != one:
                        link = scaling[one] * scaling[other] / total
                        row[ends[other]] -= link
                        row[ends[one]] += link
    return result.base


def charge_gains(double[:, ::1] penalties, const double[:, ::1] distances, const double[::1] to_site,
                 double target):
    """Add from 0 to 1 to each of the (k, n) penalties, as its gain goes from 90% of `target` to all of it.

    An entry's gain is its distance over the point's distance `to_site`.
    """
    cdef int64_t cluster, point
    cdef const double* row
    cdef const double* site = &to_site[0]
    cdef double* penalty
    cdef double ramp, slope = 10 / target
    with nogil:
        for cluster in range(distances.shape[0]):
            look_for_interrupt(cluster, distances.shape[1])
            row, penalty = &distances[cluster, 0], &penalties[cluster, 0]
            for point in range(distances.shape[1]):
                ramp = row[point] / site[point] * slope - 9
                ramp = 1 if ramp > 1 else ramp
                penalty[point] += ramp if ramp > 0 else 0  # 0 / 0 is no gain
