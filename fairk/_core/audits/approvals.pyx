"""Expanding approvals: k times, open the unopened place whose smallest ball holds a large budget, and charge a quota
to the points of that ball, nearest first.

Such a ball is a violation of JR with no centres, if the weights are the budgets. So this runs the JR search on a copy
of the index whose weights it lowers. That only raises radii, and the search keeps its bounds from one centre to the
next.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fairk._core.audits.violations cimport (
    Violation, ViolationSearch, exclude_found, next_violation, reaches_changed, start_search, use_histograms
)
from fairk._core.counting.counter cimport NONE, list_within
from fairk._core.counting.float_filter cimport BLOCK
from fairk._core.counting.index cimport Index, Indexed, coarsen, to_candidates
from fairk._core.counting.reaches cimport Reaches, summarise_node
from fairk._core.geometry.rows cimport Rows, entry
from fairk._core.geometry.tree cimport Node
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Control, Run
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.runtime.weight cimport Weight

import numpy as np


cdef void* copy_of(const void* values, int64_t count, size_t size, Arena* arena) noexcept nogil:
    cdef void* copy = take(arena, count, size)
    if copy != NULL:
        memcpy(copy, values, count * size)
    return copy


cdef Index with_own_weights(const Index* index, Arena* arena) noexcept nogil:
    """A copy of an index that shares all but its weights. The caller checks `arena.failed`."""
    cdef Index copy = index[0]
    cdef int64_t n = index.points.rows.count
    copy.weights = <Weight*>copy_of(index.weights, n, sizeof(Weight), arena)
    copy.coarse = <int32_t*>copy_of(index.coarse, n + BLOCK, sizeof(int32_t), arena)
    copy.node_weights = <Weight*>copy_of(index.node_weights, index.points.count, sizeof(Weight), arena)
    return copy


cdef Weight spend(Index* budgets, Reaches* reaches, int64_t position, Weight most) noexcept nogil:
    """Take up to `most` from a point's budget, and return how much."""
    cdef Weight amount = min(most, budgets.weights[position])
    budgets.weights[position] -= amount
    if budgets.weights[position]:
        budgets.coarse[position] = <int32_t>coarsen(budgets.weights[position])
    else:  # its coarse weight stays, for the histograms to take off again
        reaches.reach[position], reaches.limits[position] = 0, -INFINITY
    return amount


cdef void update_nodes(Index* budgets, Reaches* reaches, int64_t node, const Keyed* points,
                       int64_t count) noexcept nogil:
    """Bring a node and those under it up to date with the budgets of these points, which are in order of position."""
    cdef const Node* here = &budgets.points.nodes[node]
    cdef int64_t position, on_left = 0
    if not count:
        return
    if here.left:
        while on_left < count and points[on_left].index < budgets.points.nodes[here.left].stop:
            on_left += 1
        update_nodes(budgets, reaches, here.left, points, on_left)
        update_nodes(budgets, reaches, here.left + 1, points + on_left, count - on_left)
        budgets.node_weights[node] = budgets.node_weights[here.left] + budgets.node_weights[here.left + 1]
    else:
        budgets.node_weights[node] = 0
        for position in range(here.start, here.stop):
            budgets.node_weights[node] += budgets.weights[position]
    summarise_node(reaches, node)


cdef void charge(Index* budgets, ViolationSearch* search, int64_t position, double radius, Keyed* rim) noexcept nogil:
    """Charge a quota to a candidate's smallest large ball. The points inside it hold less than that and pay all they
    have; those on its rim pay the rest, the lowest row first. `rim` is scratch for every point."""
    cdef const Keyed* ball = search.counters[0].neighbors
    cdef int64_t j, on_rim = 0
    cdef Weight owed = search.reaches.quota
    cdef int64_t count = list_within(&search.counters[0], position, 0, radius, NONE)
    for j in range(count):
        if ball[j].value < radius:
            owed -= spend(budgets, &search.reaches, ball[j].index, owed)
        else:
            rim[on_rim] = Keyed(value=budgets.points.order[ball[j].index], index=ball[j].index)
            on_rim += 1
    sort_keyed(rim, on_rim)
    for j in range(on_rim):
        owed -= spend(budgets, &search.reaches, rim[j].index, owed)
    update_nodes(budgets, &search.reaches, 0, ball, count)
    reaches_changed(search)


cdef bint is_open(const Rows* candidates, int64_t row, const int64_t* opened, int64_t count) noexcept nogil:
    """Whether a candidate is a copy of one that is open. The columns of a matrix are all distinct places."""
    cdef int64_t j, feature
    if not candidates.width:
        return False
    for j in range(count):
        for feature in range(candidates.width):
            if entry(candidates, row, feature) != entry(candidates, opened[j], feature):
                break
        else:
            return True
    return False


cdef int open_all(const Index* index, Index* budgets, double k, Keyed* rim, int64_t* opened, int64_t* count,
                  Control* control) noexcept nogil:
    cdef ViolationSearch search
    cdef Violation ball
    cdef int64_t position
    cdef int status = start_search(&search, budgets, k, NULL, k, control) or use_histograms(&search, k)
    while status == OK and count[0] < k:
        status = next_violation(&search, INFINITY, &ball)
        if status or ball.candidate < 0:
            break
        position = exclude_found(&search)
        if not is_open(&index.space.candidates, ball.candidate, opened, count[0]):
            charge(budgets, &search, position, ball.radius, rim)
            opened[count[0]] = ball.candidate
            count[0] += 1
            control.done = count[0] / k
    release(&search.arena)
    return status


def expanding_approvals(Indexed indexed, double k, Run run):
    """The candidates opened, in order: k, unless the places or the budget within reach of one run out."""
    cdef const Index* index = &indexed.index
    cdef int64_t[::1] opened = np.empty(int(min(k, index.space.candidates.count)), np.int64)
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Index budgets = with_own_weights(to_candidates(index), &arena)
    cdef Keyed* rim = <Keyed*>take(&arena, index.space.points.count, sizeof(Keyed))
    cdef int64_t count = 0
    cdef int status = NO_MEMORY
    with nogil:
        if not arena.failed:
            status = open_all(index, &budgets, k, rim, &opened[0], &count, &run.control)
        release(&arena)
    run.finish(status)
    return opened.base[:count].copy()
