"""The points' side of a search: how far each would go for a new centre, with a summary for each node."""

from libc.math cimport INFINITY

from fairk._core.runtime.control cimport take
from fairk._core.counting.index cimport distance_under, length_above, length_below, quota_for
from fairk._core.counting.float_filter cimport BLOCK, key_above
from fairk._core.runtime.selection cimport weighted_least
from fairk._core.geometry.distances cimport MATRIX, Sites, Space, load_row, prefetch_row, site_distance
from fairk._core.geometry.tree cimport Box, Node, box_of, least_distance


cdef void allocate_crowd(Crowd* crowd, const Index* index, double k, Arena* arena) noexcept nogil:
    """Check `arena.failed`, fill in `reach`, then call `summarise`."""
    crowd.index, crowd.quota = index, quota_for(index, k)
    crowd.reach = <double*>take(arena, index.points.rows.count, sizeof(double))
    crowd.limits = <float*>take(arena, index.points.rows.count + BLOCK, sizeof(float))
    crowd.most = <double*>take(arena, index.points.count, sizeof(double))
    crowd.least = <double*>take(arena, index.points.count, sizeof(double))


cdef void load_distances(const Index* index, const double* distances, double* out) noexcept nogil:
    """Put distances (NULL for all inf) in tree order, with 0 for points of no weight."""
    cdef int64_t i
    for i in range(index.points.rows.count):
        out[i] = 0 if index.weights[i] == 0 else INFINITY if distances == NULL else distances[index.points.order[i]]


cdef inline float limit_of(const Index* index, double reach, double norm) noexcept nogil:
    if reach <= 0:
        return -INFINITY
    return key_above(&index.panel, length_above(&index.space, distance_under(index, reach)), norm)


cdef void summarise_node(Crowd* crowd, int64_t node) noexcept nogil:
    cdef const Node* here = &crowd.index.points.nodes[node]
    cdef double most = 0, least = INFINITY
    cdef int64_t i
    if here.left:
        crowd.most[node] = max(crowd.most[here.left], crowd.most[here.left + 1])
        crowd.least[node] = min(crowd.least[here.left], crowd.least[here.left + 1])
        return
    for i in range(here.start, here.stop):
        most = max(crowd.reach[i], most)
        least = min(crowd.reach[i] if crowd.index.weights[i] else INFINITY, least)
    crowd.most[node] = length_above(&crowd.index.space, most)
    crowd.least[node] = INFINITY if least == INFINITY else length_below(&crowd.index.space, least)


cdef void summarise(Crowd* crowd) noexcept nogil:
    cdef Index index = crowd.index[0]  # a copy, which the compiler can keep in registers
    cdef int64_t i
    for i in range(index.space.points.count):
        crowd.limits[i] = limit_of(&index, crowd.reach[i], index.panel.norms[i])
    for i in range(crowd.index.points.count - 1, -1, -1):
        summarise_node(crowd, i)


cdef void serve_node(Crowd* crowd, int64_t node, const Sites* center, double horizon) noexcept nogil:
    cdef const Index* index = crowd.index
    cdef const Node* here = &index.points.nodes[node]
    cdef double distance = least_distance(index.space.metric, index.points.rows.width, box_of(&index.points, node),
                                          Box(center.vectors, center.vectors))
    cdef Space space = index.space
    cdef int64_t i
    if distance >= crowd.most[node] or distance > horizon:
        return
    if here.left:
        serve_node(crowd, here.left, center, horizon)
        serve_node(crowd, here.left + 1, center, horizon)
    else:
        for i in range(here.start, here.stop):
            prefetch_row(&space.points, index.points.order[min(i + 24, space.points.count - 1)])
            distance = site_distance(&space, index.points.order[i], center, 0)
            if distance < crowd.reach[i]:
                crowd.reach[i] = distance
                crowd.limits[i] = limit_of(index, distance, index.panel.norms[i])
    summarise_node(crowd, node)


cdef void serve(Crowd* crowd, int64_t candidate, double horizon, double* site) noexcept nogil:
    """Open a centre: cut each reach to the distance to it, at least within the horizon. `site` is scratch."""
    cdef Sites center = Sites(1, site, &candidate)
    if crowd.index.space.metric != MATRIX:
        load_row(&crowd.index.space.candidates, candidate, site)
    serve_node(crowd, 0, &center, length_above(&crowd.index.space, horizon))


cdef double final_radius(const Crowd* crowd, Pair* scratch) noexcept nogil:
    """No violation lies at or past this radius, where the points still uncaptured stop being large."""
    cdef int64_t i, n = crowd.index.points.rows.count
    for i in range(n):
        scratch[i] = Pair(-crowd.reach[i], crowd.index.weights[i])
    return -weighted_least(scratch, n, crowd.quota)
