"""Greedy Capture and the JR audit."""

from libc.math cimport INFINITY

from fairk._core.audits.violations cimport (
    ViolationSearch, next_violation, reaches_changed, start_search, use_histograms
)
from fairk._core.counting.index cimport Indexed
from fairk._core.counting.reaches cimport shorten_reaches
from fairk._core.geometry.metrics cimport has_coordinates
from fairk._core.runtime.arena cimport release
from fairk._core.runtime.control cimport OK, Run, check
from fairk._core.settings cimport CENTERS_IN_FULL, HORIZON_FACTOR

import numpy as np


cdef int smallest_violation(const Index* index, double k, const double* distances, Violation* found,
                            Control* control) noexcept nogil:
    """The violation of JR with the smallest radius, and then the lowest candidate, given each point's distance to
    its centre."""
    cdef ViolationSearch search
    cdef int status = start_search(&search, index, k, distances, 1, control)
    if not has_coordinates(search.reaches.index.space.metric):  # columns are too slow to read one by one
        status = status or use_histograms(&search, k)
    status = status or next_violation(&search, INFINITY, found)
    release(&search.arena)
    return status


# With centres opening in order along a line, each would shorten nearly every point's reach. So after the first few,
# a centre shortens only the reaches of points within a *horizon* of it. That is enough to find the violations up to
# that radius, and the horizon is widened when there are no more of those.

cdef struct Capture:
    ViolationSearch search
    int64_t* opened
    int64_t count
    double horizon


cdef void open_center(Capture* state, Violation violation) noexcept nogil:
    """Open the violation's candidate, and shorten the reaches of the points within the horizon of it."""
    cdef ViolationSearch* search = &state.search
    if state.count == CENTERS_IN_FULL and has_coordinates(search.reaches.index.space.metric):
        state.horizon = HORIZON_FACTOR * violation.radius
    shorten_reaches(&search.reaches, violation.candidate, state.horizon, search.counters[0].corners)
    reaches_changed(search)
    state.opened[state.count] = violation.candidate
    state.count += 1


cdef int widen_horizon(Capture* state, double radius) noexcept nogil:
    """Move the horizon well past a radius, and apply the centres that it limited again."""
    cdef ViolationSearch* search = &state.search
    cdef int64_t j
    cdef int status = OK
    state.horizon = HORIZON_FACTOR * radius
    for j in range(CENTERS_IN_FULL, state.count):
        shorten_reaches(&search.reaches, state.opened[j], state.horizon, search.counters[0].corners)
        status = check(search.control)
        if status:
            break
    reaches_changed(search)
    return status


cdef int find_violation(Capture* state, Violation* found) noexcept nogil:
    """The smallest violation that the open centres leave, at any radius."""
    cdef int status = next_violation(&state.search, state.horizon, found)
    while status == OK and found.candidate < 0 and found.radius < INFINITY:
        status = widen_horizon(state, found.radius) or next_violation(&state.search, state.horizon, found)
    return status


cdef int capture(const Index* index, double k, const double* distances, int64_t* opened, int64_t* count,
                 Control* control) noexcept nogil:
    """Greedy Capture: while JR is violated, open the candidate of the smallest violation.

    `distances` are to the fixed centres, or NULL. It writes `count` candidates to `opened`, which has room for
    min(k, m).
    """
    cdef Capture state
    cdef Violation violation
    state.opened, state.count, state.horizon = opened, 0, INFINITY
    cdef double most = min(k, index.space.candidates.count)
    cdef int status = (start_search(&state.search, index, k, distances, most, control)
                       or use_histograms(&state.search, k))
    while status == OK and state.count < k:  # each centre captures a large set of its own, so k leave no violation
        status = find_violation(&state, &violation)
        if status or violation.candidate < 0:
            break
        open_center(&state, violation)
        control.done = state.count / k
    count[0] = state.count
    release(&state.search.arena)
    return status


def greedy_capture(Indexed indexed, double k, const double[::1] distances, Run run):
    """The candidates opened, in order. `distances` are to the fixed centres, or None."""
    cdef int64_t[::1] opened = np.empty(int(min(k, indexed.index.space.candidates.count)), np.int64)
    cdef const double* given = NULL if distances is None else <double*>&distances[0]
    cdef int64_t count
    with nogil:
        status = capture(&indexed.index, k, given, &opened[0], &count, &run.control)
    run.finish(status)
    return opened.base[:count].copy()


def jr_violation(Indexed indexed, double k, const double[::1] distances, Run run):
    """(candidate, radius) of the smallest violation; (-1, inf) if there is none."""
    cdef Violation found
    with nogil:
        status = smallest_violation(&indexed.index, k, &distances[0], &found, &run.control)
    run.finish(status)
    return found.candidate, found.radius
