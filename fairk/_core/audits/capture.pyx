"""Greedy Capture and the JR audit."""

from libc.math cimport INFINITY

from fairk._core.runtime.control cimport OK, Run, check, release
from fairk._core.counting.reaches cimport serve
from fairk._core.counting.index cimport Indexed
from fairk._core.audits.histogram_bounds cimport open_ledger
from fairk._core.geometry.distances cimport MATRIX
from fairk._core.audits.violations cimport Search, crowd_changed, next_violation, start_search

import numpy as np

cdef enum:
    # Later centres at first serve only the points within a horizon, which widens as the radius nears it.
    # Otherwise, with centres opening in order along a line, each would update nearly every point.
    SERVED_IN_FULL = 32


cdef int smallest_violation(const Index* index, double k, const double* distances, Violation* found,
                            Control* control) noexcept nogil:
    cdef Search search
    cdef int status = start_search(&search, index, k, distances, control)
    if index.space.metric == MATRIX:  # its columns are too slow to read one by one
        status = status or open_ledger(&search.ledger, &search.counters[0], k, &search.arena, control)
    status = status or next_violation(&search, INFINITY, found)
    release(&search.arena)
    return status


cdef int capture(const Index* index, double k, const double* distances, int64_t* opened, int64_t* count,
                 Control* control) noexcept nogil:
    """While JR is violated, open the candidate of the smallest violation.

    `distances` are to the fixed centres, or NULL. `opened` has room for min(k, m) candidates.
    """
    cdef Search search
    cdef Violation violation
    cdef double horizon = INFINITY
    cdef int64_t j
    cdef int status = (start_search(&search, index, k, distances, control)
                       or open_ledger(&search.ledger, &search.counters[0], k, &search.arena, control))
    count[0] = 0
    while status == OK and count[0] < k:  # each centre captures a large set of its own, so k end it
        status = next_violation(&search, horizon, &violation)
        if status or violation.radius == INFINITY:
            break
        if violation.candidate < 0:
            horizon = 4 * violation.radius
            for j in range(SERVED_IN_FULL, count[0]):
                serve(&search.crowd, opened[j], horizon, search.counters[0].corners)
                status = status or check(control)
                if status:
                    break
        else:
            if count[0] == SERVED_IN_FULL and index.points.rows.width:
                horizon = 4 * violation.radius
            serve(&search.crowd, violation.candidate, horizon, search.counters[0].corners)
            opened[count[0]] = violation.candidate
            count[0] += 1
            control.done = count[0] / k
        crowd_changed(&search)
    release(&search.arena)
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
