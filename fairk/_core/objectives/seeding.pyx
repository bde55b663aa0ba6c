"""First centres, chosen among the points: greedy k-means++, and farthest-first. They need coordinates."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t

from fairk._core.runtime.control cimport OK, Run, check
from fairk._core.geometry.distances cimport STRIP, Sites, load_row
from fairk._core.geometry.strips cimport StripView, Strips, pivot_limit, strips_in_range, lowest_bit, lanes_within

import numpy as np


cdef struct Seeding:
    const StripView* view
    const double* weights
    bint farthest
    double* nearest  # each lane's raw distance to the centres so far; 0 in spare lanes
    double* pivot_limits
    double* potentials  # each strip's sum of weight x raw distance; for farthest-first, the largest


cdef void add_center(Seeding* state, const Sites* sites, int64_t site) noexcept nogil:
    """Open a site: shorten the distances of the lanes that it is nearest to, and their strips' potentials."""
    cdef double[STRIP] raw
    cdef int64_t group, strip, i
    cdef uint32_t strips
    cdef double potential
    for group in range(state.view.groups):
        strips = strips_in_range(state.view, group, sites, site, state.pivot_limits)
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            if not lanes_within(state.view, strip, sites, site, state.nearest, raw):
                continue
            potential = 0
            for i in range(strip * STRIP, (strip + 1) * STRIP):
                state.nearest[i] = min(state.nearest[i], raw[i - strip * STRIP])
                if state.farthest:
                    potential = max(potential, state.nearest[i])
                else:
                    potential += state.weights[i] * state.nearest[i]
            state.potentials[strip] = potential
            state.pivot_limits[strip] = pivot_limit(state.view, strip, state.nearest)


cdef void weigh_trials(Seeding* state, const Sites* trials, double* savings, uint32_t* in_range) noexcept nogil:
    """What each trial would save. A strip meets all of them while it is in the cache."""
    cdef double[STRIP] raw
    cdef int64_t group, strip, trial, i
    cdef uint32_t lanes
    cdef double saving
    for trial in range(trials.count):
        savings[trial] = 0
    for group in range(state.view.groups):
        for trial in range(trials.count):
            in_range[trial] = strips_in_range(state.view, group, trials, trial, state.pivot_limits)
        for strip in range(group * STRIP, min((group + 1) * STRIP, state.view.count)):
            for trial in range(trials.count):
                if not in_range[trial] >> (strip % STRIP) & 1:
                    continue
                lanes, saving = lanes_within(state.view, strip, trials, trial, state.nearest, raw), 0
                while lanes:
                    i = strip * STRIP + lowest_bit(lanes)
                    saving += state.weights[i] * (state.nearest[i] - raw[lowest_bit(lanes)])
                    lanes &= lanes - 1
                savings[trial] += saving


cdef int64_t drawn_lane(Seeding* state, double target) noexcept nogil:
    """The lane at which the running potential passes the target, or else the last that has any."""
    cdef int64_t i, strip = 0, lane = -1
    for i in range(state.view.count):
        if state.potentials[i] > 0:
            strip = i
            if target < state.potentials[i]:
                break
            target -= state.potentials[i]
    for i in range(strip * STRIP, (strip + 1) * STRIP):
        if state.weights[i] * state.nearest[i] > 0:
            lane = i
            target -= state.weights[i] * state.nearest[i]
            if target < 0:
                break
    return lane


cdef int64_t farthest_lane(Seeding* state) noexcept nogil:
    """The first lane at the greatest distance from the centres."""
    cdef int64_t i, lane = -1, strip = 0
    for i in range(state.view.count):
        if state.potentials[i] > state.potentials[strip]:
            strip = i
    for i in range(strip * STRIP, (strip + 1) * STRIP):
        if lane < 0 and state.nearest[i] == state.potentials[strip] > 0:
            lane = i
    return lane


def seed(Strips strips, weights, sites, const double[:, ::1] draws, Run run):
    """Points to add to `sites` (one or more), one for each row of `draws` until every point is a centre.

    A row of uniform draws proposes that many points, in proportion to weight x raw distance, and the one that
    saves most is taken. With no columns in `draws`, the farthest point is.
    """
    cdef const StripView* view = &strips.view
    cdef Sites given = strips.geometry.sites_of(sites)
    cdef int64_t j, best, count = 0, tries = max(1, draws.shape[1])
    cdef double[::1] lane_weights = strips.spread(weights)
    cdef double[::1] nearest = strips.spread(np.full(len(weights), INFINITY))
    cdef double[::1] pivot_limits = np.zeros(view.groups * STRIP), potentials = np.zeros(view.count)
    cdef double[::1] vectors = np.empty(tries * view.width), savings = np.zeros(tries)
    cdef uint32_t[::1] in_range = np.empty(tries, np.uint32)
    cdef int64_t[::1] lanes = np.empty(tries, np.int64), chosen = np.empty(draws.shape[0], np.int64)
    cdef Seeding state = Seeding(view=view, weights=&lane_weights[0], farthest=draws.shape[1] == 0,
                                 nearest=&nearest[0], pivot_limits=&pivot_limits[0], potentials=&potentials[0])
    cdef Sites trials = Sites(count=tries, vectors=&vectors[0], columns=NULL)
    cdef double total
    cdef int status = OK
    pivot_limits[:view.count] = INFINITY
    with nogil:
        for j in range(given.count):
            add_center(&state, &given, j)
            status = status or check(&run.control)
            if status != OK:
                break
        while count < draws.shape[0] and status == OK:
            total, best = 0, 0
            for j in range(view.count):
                total += potentials[j]
            if total == 0:
                break
            for j in range(tries):
                lanes[j] = (farthest_lane(&state) if state.farthest
                            else drawn_lane(&state, total * draws[count, j]))
                load_row(&view.space.points, view.rows[lanes[j]], &vectors[j * view.width])
            if tries > 1:
                weigh_trials(&state, &trials, &savings[0], &in_range[0])
            for j in range(tries):
                if savings[j] > savings[best]:
                    best = j
            add_center(&state, &trials, best)
            chosen[count] = view.rows[lanes[best]]
            count += 1
            status = check(&run.control)
    run.finish(status)
    return chosen.base[:count]
