"""What the searches need of an instance, built once: two trees, the float32 panel and whole-number weights."""

from libc.math cimport ceil, frexp, ldexp
from libc.stdlib cimport free, malloc

from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, parallel, release, take
from fairk._core.counting.float_filter cimport BLOCK, build_panel
from fairk._core.geometry.distances cimport MATRIX, STRIP, Rows, entry, nearest, nearest_among
from fairk._core.geometry.tree cimport LEAF, Box, Node, box_of, build_tree, greatest_distance, least_distance

import numpy as np


cdef int64_t leaf_capacity(int64_t width, int64_t count, int64_t other_count) noexcept nogil:
    """Small leaves where boxes prune well, or where the rows are sparse beside the other tree's.
    Large ones where the tiles do the work, or where too few searches will pass through to repay a deep tree."""
    cdef int64_t most = 48 if width <= 3 else LEAF, least = 1 if width <= 3 else 16 if width <= 16 else 64
    return LEAF if count > 256 * other_count else max(least, min(most, 4 * most * count // other_count))


cdef void fix_weights(Index* index, const double* weights) noexcept nogil:
    """Scale by a power of two and round up. Whole numbers stay exact, and no order of addition matters."""
    cdef int64_t i, node, n = index.points.rows.count
    cdef double largest = 1, total = n, first, second
    cdef int lead, exponent
    cdef const Node* here
    if weights != NULL:
        largest = 0
        for i in range(n):
            largest = max(largest, weights[i])
    frexp(largest, &lead)
    first, second = ldexp(1, -lead // 2), ldexp(1, -lead - -lead // 2)  # 2^-lead may overflow; these do not
    if weights == NULL:
        total *= first * second
    else:
        total = 0
        for i in range(n):
            total += weights[i] * first * second
    frexp(total, &exponent)
    second *= ldexp(1, 61 - exponent)
    for i in range(n):
        if weights == NULL:
            index.weights[i] = <int64_t>(first * second)
        elif weights[index.points.order[i]] > 0:
            index.weights[i] = max(1, <int64_t>(weights[index.points.order[i]] * first * second + 0.5))
        index.coarse[i] = <int32_t>(((index.weights[i] - 1) >> COARSE_SHIFT) + 1)
    for node in range(index.points.count - 1, -1, -1):
        here = &index.points.nodes[node]
        if here.left:
            index.node_weights[node] = index.node_weights[here.left] + index.node_weights[here.left + 1]
        else:
            for i in range(here.start, here.stop):
                index.node_weights[node] += index.weights[i]


cdef bint all_whole(const Rows* rows) noexcept nogil:
    cdef int64_t i, f
    cdef double value
    for i in range(rows.count):
        for f in range(rows.width):
            value = entry(rows, i, f)
            if not (abs(value) < 1e15 and value == <int64_t>value):
                return False
    return True


cdef int build_index(Index* index, const Space* space, const double* weights, Control* control) noexcept nogil:
    """Weights may be NULL for ones. Whatever this returns, `release(&index.arena)` frees the index."""
    cdef Rows points = space.points, candidates = space.candidates
    cdef int64_t n = points.count, m = candidates.count, width = candidates.width
    cdef bint matrix = space.metric == MATRIX
    index.space, index.arena = space[0], Arena(NULL, False)
    points.width = width
    cdef int status = build_tree(&index.points, &points, space.metric, n if matrix else leaf_capacity(width, n, m),
                                 &index.arena, control)
    if status:
        return status
    index.candidates = index.points
    if matrix or candidates.data != points.data or m != n:
        status = build_tree(&index.candidates, &candidates, space.metric,
                            LEAF if matrix else leaf_capacity(width, m, n), &index.arena, control)
    index.weights = <int64_t*>take(&index.arena, n, sizeof(int64_t))
    index.coarse = <int32_t*>take(&index.arena, n + BLOCK, sizeof(int32_t))
    index.node_weights = <int64_t*>take(&index.arena, index.points.count, sizeof(int64_t))
    if status or index.arena.failed:
        return status or NO_MEMORY
    fix_weights(index, weights)
    index.whole = (not matrix and space.metric != SPHERE and all_whole(&points)
                   and (candidates.data == points.data or all_whole(&candidates)))
    return build_panel(&index.panel, space.metric, &index.points, &index.candidates, &index.arena, control)


cdef int64_t quota_for(const Index* index, double k) noexcept nogil:
    """The least weight that is large."""
    return max(1, <int64_t>ceil(index.node_weights[0] * (1 - 1e-12) / k))


cdef struct Assignment:
    const Index* index
    const Sites* sites
    int64_t* everyone
    int64_t* tops  # the nodes that threads share out
    int64_t count
    double* strips
    int64_t* labels
    double* distances


cdef void list_tops(Assignment* job, int64_t node, int64_t most) noexcept nogil:
    cdef const Node* here = &job.index.points.nodes[node]
    if here.left and here.stop - here.start > most:
        list_tops(job, here.left, most)
        list_tops(job, here.left + 1, most)
    else:
        job.tops[job.count] = node
        job.count += 1


cdef int assign_node(Assignment* job, int64_t node, const int64_t* choice, int64_t count,
                     double* strip) noexcept nogil:
    """Drop the sites that another beats throughout the node's box, and pass the rest down."""
    cdef const Tree* tree = &job.index.points
    cdef const Node* here = &tree.nodes[node]
    cdef int64_t j, start = here.start, kept = 0, width = tree.rows.width
    cdef int status = OK, metric = job.index.space.metric
    cdef const double* site
    cdef double enough = INFINITY
    cdef int64_t* survivors = <int64_t*>malloc(count * sizeof(int64_t))
    if survivors == NULL:
        return NO_MEMORY
    for j in range(count):
        site = job.sites.vectors + choice[j] * width
        enough = min(enough, greatest_distance(metric, width, box_of(tree, node), Box(site, site)))
    for j in range(count):
        site, survivors[kept] = job.sites.vectors + choice[j] * width, choice[j]
        kept += least_distance(metric, width, box_of(tree, node), Box(site, site)) <= enough * (1 + 1e-9)
    if here.left and kept > 4:
        status = (assign_node(job, here.left, survivors, kept, strip)
                  or assign_node(job, here.left + 1, survivors, kept, strip))
    else:
        while start < here.stop:
            nearest_among(&job.index.space, tree.order + start, min(here.stop - start, STRIP), job.sites,
                          survivors, kept, strip, job.labels, job.distances)
            start += STRIP
    free(survivors)
    return status


cdef int assign_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef Assignment* job = <Assignment*>context
    return assign_node(job, job.tops[item], job.everyone, job.sites.count,
                       job.strips + worker * STRIP * job.index.points.rows.width)


cdef int assign(const Index* index, const Sites* sites, int64_t* labels, double* distances,
                Control* control) noexcept nogil:
    """`nearest`, through the tree where there are enough sites and few enough dimensions for that to pay."""
    cdef int64_t j, width = index.points.rows.width
    if sites.count < 16 * width or not 0 < width <= 16:
        return nearest(&index.space, sites, labels, distances, control)
    cdef Arena arena = Arena(NULL, False)
    cdef Assignment job = Assignment(index, sites, NULL, NULL, 0, NULL, labels, distances)
    cdef int status = NO_MEMORY
    job.everyone = <int64_t*>take(&arena, sites.count, sizeof(int64_t))
    job.tops = <int64_t*>take(&arena, index.points.count, sizeof(int64_t))
    job.strips = <double*>take(&arena, control.workers * STRIP * width, sizeof(double))
    if not arena.failed:
        for j in range(sites.count):
            job.everyone[j] = j
        list_tops(&job, 0, 16384 if width <= 3 else 1024)
        status = parallel(control, assign_task, &job, job.count, 20.0 * index.points.rows.count)
    release(&arena)
    return status


cdef class Indexed:
    """An Index over a Geometry, which it keeps alive."""

    def __cinit__(self, Geometry geometry, const double[::1] weights, Run run):
        cdef const double* given = NULL if weights is None else <double*>&weights[0]
        self.geometry = geometry
        with nogil:
            status = build_index(&self.index, &geometry.space, given, &run.control)
        run.finish(status)

    def __dealloc__(self):
        release(&self.index.arena)

    def nearest(self, sites, Run run):
        """As `Geometry.nearest`."""
        cdef Sites view = self.geometry.sites_of(sites)
        cdef int64_t[::1] labels = np.empty(self.index.space.points.count, np.int64)
        cdef double[::1] distances = np.empty(self.index.space.points.count)
        with nogil:
            status = assign(&self.index, &view, &labels[0], &distances[0], &run.control)
        run.finish(status)
        return labels.base, distances.base
