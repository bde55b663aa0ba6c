"""What the searches need of an instance, built once: two trees, the float32 filter and whole-number weights.
With them, each point's nearest site is found without trying every site."""

from libc.math cimport INFINITY, ceil, frexp, ldexp
from libc.stdlib cimport free, malloc

from fairk._core.counting.fairness cimport least_large
from fairk._core.counting.float_filter cimport BLOCK, build_filter, narrow_filter
from fairk._core.geometry.distances cimport STRIP, nearest, nearest_among
from fairk._core.geometry.metrics cimport (
    candidates_are_points, greatest_length, has_coordinates, is_straight, least_length, matrix_space
)
from fairk._core.geometry.rows cimport Box, dense_rows, entry
from fairk._core.geometry.tables cimport tabulate
from fairk._core.geometry.tree cimport LEAF, Node, box_of, build_tree, narrow_tree
from fairk._core.runtime.arena cimport release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, parallel
from fairk._core.settings cimport (
    BLURRING_FEATURES, FLAT, FLAT_LEAF, LENGTH_SLACK, LOPSIDED, POINTS_PER_FLAT_SUBTREE, POINTS_PER_SUBTREE, SEVERAL,
    SITES_PER_FEATURE, SITES_TO_SCAN, STORED_FLOATS, TABLE_FEATURES, TABLE_RATIO, TABLE_ROWS, WHOLE_COORDINATES
)

import numpy as np


cdef int64_t leaf_capacity(int64_t width, int64_t count, int64_t other_count) noexcept nogil:
    """The most rows in a leaf, for a tree of `count` rows that is searched against one of `other_count`.

    Leaves are small where boxes prune well, or where the rows are sparse beside the other tree's. They are large
    where the tiles do the work, or where too few searches will pass through to repay a deep tree.
    """
    cdef int64_t least = LEAF // 2, most = LEAF
    if count > LOPSIDED * other_count:
        return LEAF
    if width <= FLAT:
        least, most = 1, FLAT_LEAF
    elif width <= SEVERAL:
        least = BLOCK
    return max(least, min(most, 4 * most * count // other_count))


cdef int build_trees(Index* index, Arena* arena, Control* control) noexcept nogil:
    cdef const Space* space = &index.space
    cdef Rows points = space.points
    cdef int64_t n = points.count, m = space.candidates.count, width = space.candidates.width
    cdef int64_t point_leaf = n, candidate_leaf = LEAF  # no box divides a matrix's rows
    if has_coordinates(space.metric):
        point_leaf, candidate_leaf = leaf_capacity(width, n, m), leaf_capacity(width, m, n)
    points.width = width
    cdef int status = build_tree(&index.points, &points, space.metric, point_leaf, arena, control)
    if candidates_are_points(space):
        index.candidates = index.points
        return status
    return status or build_tree(&index.candidates, &space.candidates, space.metric, candidate_leaf, arena, control)


cdef void set_weights(Index* index, const double* weights) noexcept nogil:
    """Scale the weights (NULL for ones) by a power of two, and round them to whole numbers, a positive one to at
    least 1. That changes no weight over 2^-72 of the total, and no order of addition changes a sum."""
    cdef int64_t i, n = index.points.rows.count
    cdef double largest = 1, total = n, first, second
    cdef int exponent
    if weights != NULL:
        largest = 0
        for i in range(n):
            largest = max(largest, weights[i])
    frexp(largest, &exponent)
    # The scale is first * second, since 2^-exponent may overflow where its halves do not.
    first, second = ldexp(1, -exponent // 2), ldexp(1, -exponent - -exponent // 2)
    if weights == NULL:
        total *= first * second
    else:
        total = 0
        for i in range(n):
            total += weights[i] * first * second
    frexp(total, &exponent)
    second *= ldexp(1, WEIGHT_BITS - exponent)
    cdef Weight one = <Weight>(first * second) if weights == NULL else 0
    for i in range(n):
        if weights == NULL:
            index.weights[i] = one
        elif weights[index.points.order[i]] > 0:
            index.weights[i] = max(1, <Weight>(weights[index.points.order[i]] * first * second + 0.5))
        index.coarse[i] = <int32_t>coarsen(index.weights[i])


cdef void weigh_nodes(Index* index) noexcept nogil:
    cdef int64_t i, node
    cdef const Node* here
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
            if not (abs(value) < WHOLE_COORDINATES and value == <int64_t>value):
                return False
    return True


cdef void allocate_weights(Index* index, Arena* arena) noexcept nogil:
    index.weights = <Weight*>take(arena, index.points.rows.count, sizeof(Weight))
    index.coarse = <int32_t*>take(arena, index.points.rows.count + BLOCK, sizeof(int32_t))
    index.node_weights = <Weight*>take(arena, index.points.count, sizeof(Weight))


cdef int fill_index(Index* index, const Space* space, const double* weights, int64_t stored_floats, Arena* arena,
                    Control* control) noexcept nogil:
    """Build the trees, the weights and the filter, which the arena owns."""
    index.space = space[0]
    index.whole = (is_straight(space.metric) and all_whole(&space.points)
                   and (candidates_are_points(space) or all_whole(&space.candidates)))
    cdef int status = build_trees(index, arena, control)
    if status:
        return status
    allocate_weights(index, arena)
    if arena.failed:
        return NO_MEMORY
    set_weights(index, weights)
    weigh_nodes(index)
    return build_filter(&index.filter, space.metric, &index.points, &index.candidates, stored_floats, arena, control)


cdef int index_subset(Index* index, const Index* whole, const int64_t* sources, int64_t count, const Weight* amounts,
                      Weight scale, const Tree* sites, Arena* arena) noexcept nogil:
    """Index the points at some ascending positions of an index, with one of its trees as the candidates. Their
    fixed-point weights are `scale` times the amounts at those positions. It shares the whole's coordinates and boxes,
    and the arena owns the rest."""
    cdef int64_t position
    index[0] = whole[0]
    index.space.candidates, index.candidates, index.space.points.count = sites.rows, sites[0], count
    narrow_tree(&index.points, sources, count, arena)
    narrow_filter(&index.filter, &index.points, sources, arena)
    allocate_weights(index, arena)
    if arena.failed:
        return NO_MEMORY
    for position in range(count):
        index.weights[position] = amounts[sources[position]] * scale
        index.coarse[position] = <int32_t>coarsen(index.weights[position])
    weigh_nodes(index)
    return OK


cdef bint is_worth_tabulating(const Space* space) noexcept nogil:
    """Whether the rows are so few and so wide that it is fastest to compute each distance once and keep it. The
    float32 filter's error grows with the width, and a search must measure a few whole balls however good that is.
    A table has no more entries than the points have."""
    cdef int64_t width = space.candidates.width, rows = max(space.points.count, space.candidates.count)
    return ((rows <= TABLE_ROWS and width >= max(TABLE_FEATURES, TABLE_RATIO * rows))
            or width >= max(BLURRING_FEATURES, rows))


cdef int index_table(Index** out, const Space* space, const Rows* sites, const double* weights, Arena* arena,
                     Control* control) noexcept nogil:
    """Index the matrix of distances from the points to the sites."""
    cdef double* entries = <double*>take(arena, space.points.count * sites.count, sizeof(double))
    cdef Space matrix = matrix_space(dense_rows(entries, space.points.count, sites.count))
    out[0] = <Index*>take(arena, 1, sizeof(Index))
    if arena.failed:
        return NO_MEMORY
    return tabulate(space, sites, entries, control) or fill_index(out[0], &matrix, weights, 0, arena, control)


cdef int build_index(Index* index, const Space* space, const double* weights, int64_t stored_floats,
                     Control* control) noexcept nogil:
    """Index a space and its weights (NULL for ones), with `stored_floats` as for `build_filter`. Whatever this
    returns, `release(&index.arena)` frees it."""
    cdef Arena* arena = &index.arena
    index.arena, index.candidate_table, index.point_table = Arena(newest=NULL, failed=False), NULL, NULL
    cdef int status = fill_index(index, space, weights, stored_floats, arena, control)
    if status or not is_worth_tabulating(space):
        return status
    status = index_table(&index.candidate_table, space, &space.candidates, weights, arena, control)
    if candidates_are_points(space):
        index.point_table = index.candidate_table
        return status
    return status or index_table(&index.point_table, space, &space.points, weights, arena, control)


cdef Weight quota_for(const Index* index, double k) noexcept nogil:
    """The least weight that is large, in the index's fixed point."""
    return max(1, <Weight>ceil(least_large(index.node_weights[0], k)))


cdef struct NearestJob:
    const Index* index
    const Sites* sites
    int64_t* all_sites  # 0, 1, 2, ...
    int64_t* subtrees  # the nodes that threads share out
    int64_t count
    double* strips  # scratch, one for each worker
    int64_t* labels
    double* distances


cdef void list_subtrees(NearestJob* job, int64_t node, int64_t most) noexcept nogil:
    """List the highest nodes, from this one down, that are leaves or hold at most `most` points."""
    cdef const Node* here = &job.index.points.nodes[node]
    if here.left and here.stop - here.start > most:
        list_subtrees(job, here.left, most)
        list_subtrees(job, here.left + 1, most)
    else:
        job.subtrees[job.count] = node
        job.count += 1


cdef int assign_node(NearestJob* job, int64_t node, const int64_t* choice, int64_t count,
                     double* strip) noexcept nogil:
    """Assign a node's points among the sites in `choice`. A site that another beats throughout the node's box is
    dropped, and the rest are passed down."""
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
        enough = min(enough, greatest_length(metric, width, box_of(tree, node), Box(site, site)))
    for j in range(count):
        site, survivors[kept] = job.sites.vectors + choice[j] * width, choice[j]
        kept += least_length(metric, width, box_of(tree, node), Box(site, site)) <= enough * (1 + LENGTH_SLACK)
    if here.left and kept > SITES_TO_SCAN:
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
    cdef NearestJob* job = <NearestJob*>context
    return assign_node(job, job.subtrees[item], job.all_sites, job.sites.count,
                       job.strips + worker * STRIP * job.index.points.rows.width)


cdef int assign(const Index* index, const Sites* sites, int64_t* labels, double* distances,
                Control* control) noexcept nogil:
    """`nearest`, through the tree where there are enough sites and few enough dimensions for that to pay."""
    cdef int64_t j, width = index.points.rows.width
    if sites.count < SITES_PER_FEATURE * width or not 0 < width <= SEVERAL:
        return nearest(&index.space, sites, labels, distances, control)
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef NearestJob job = NearestJob(index=index, sites=sites, all_sites=NULL, subtrees=NULL, count=0, strips=NULL,
                                     labels=labels, distances=distances)
    cdef int status = NO_MEMORY
    job.all_sites = <int64_t*>take(&arena, sites.count, sizeof(int64_t))
    job.subtrees = <int64_t*>take(&arena, index.points.count, sizeof(int64_t))
    job.strips = <double*>take(&arena, control.workers * STRIP * width, sizeof(double))
    if not arena.failed:
        for j in range(sites.count):
            job.all_sites[j] = j
        list_subtrees(&job, 0, POINTS_PER_FLAT_SUBTREE if width <= FLAT else POINTS_PER_SUBTREE)
        status = parallel(control, assign_task, &job, job.count, 20.0 * index.points.rows.count)
    release(&arena)
    return status


cdef class Indexed:
    """An Index over a Geometry, which it keeps alive."""

    def __cinit__(self, Geometry geometry, const double[::1] weights, Run run, int64_t stored_floats=STORED_FLOATS):
        cdef const double* given = NULL if weights is None else <double*>&weights[0]
        self.geometry = geometry
        with nogil:
            status = build_index(&self.index, &geometry.space, given, stored_floats, &run.control)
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
