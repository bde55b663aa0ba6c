"""The greedy rule for covering: open the site that covers the most new weight for its cost, again and again.

A site's gain only falls as others open, so it is worked out afresh only when the site comes to the top of a heap.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from fairk._core.coverage.lists cimport lists_of
from fairk._core.geometry.sparse cimport Compressed
from fairk._core.runtime.control cimport OK, Run, check
from fairk._core.runtime.heap cimport Entry, Heap, pop, precedes, push

import numpy as np


cdef double gain_of(const Compressed* lists, int64_t site, const double* uncovered) noexcept nogil:
    cdef int64_t stored
    cdef double gain = 0
    for stored in range(lists.starts[site], lists.starts[site + 1]):
        gain += uncovered[lists.indices[stored]]
    return gain


def greedy_order(by_site, weights, const double[::1] costs, double budget, Run run):
    """The columns of a CSC array that the rule opens, in order, and the weight that each adds.

    It goes on until no site that adds any is within what is left of the budget. The array must have some entry, and
    int32 indices.
    """
    starts = by_site.indptr.astype(np.int64)
    cdef Compressed lists = lists_of(starts, by_site.indices)
    cdef double[::1] uncovered = np.array(weights), gains = np.empty(costs.shape[0])
    cdef int64_t[::1] opened = np.empty(costs.shape[0], np.int64)
    cdef double[:, ::1] room = np.empty((costs.shape[0], sizeof(Entry) // sizeof(double)))
    cdef Heap heap = Heap(entries=<Entry*>&room[0, 0], count=0)
    cdef Entry entry
    cdef int64_t site, stored, count = 0
    cdef double gain
    cdef int status = OK
    with nogil:
        for site in range(costs.shape[0]):
            push(&heap, Entry(bound=-INFINITY, rank=site, node=site))
        while heap.count and status == OK:
            status, site = check(&run.control), pop(&heap).node
            gain = gain_of(&lists, site, &uncovered[0]) if costs[site] <= budget else 0
            if gain == 0:
                continue
            entry = Entry(bound=-gain / costs[site], rank=site, node=site)
            if heap.count and precedes(heap.entries[0], entry):
                push(&heap, entry)
                continue
            opened[count], gains[count] = site, gain
            count, budget = count + 1, budget - costs[site]
            for stored in range(lists.starts[site], lists.starts[site + 1]):
                uncovered[lists.indices[stored]] = 0
    run.finish(status)
    return opened.base[:count], gains.base[:count]
