"""The points' side of a search: how near a new centre must be to interest each, with a summary for each node."""

from libc.math cimport INFINITY

from fairk._core.counting.float_filter cimport BLOCK, key_above
from fairk._core.counting.index cimport distance_under, quota_for
from fairk._core.geometry.distances cimport Sites, site_distance
from fairk._core.geometry.metrics cimport Space, has_coordinates, is_sparse, least_length, length_above, length_below
from fairk._core.geometry.rows cimport Box, load_row, prefetch_row
from fairk._core.geometry.sparse cimport Compressed, value_at
from fairk._core.geometry.tree cimport Node, box_of
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.selection cimport weighted_least
from fairk._core.settings cimport PREFETCH_ROWS


cdef void allocate_reaches(Reaches* reaches, const Index* index, double k, Arena* arena) noexcept nogil:
    """Make room. The caller then checks `arena.failed`, fills in `reach` and calls `summarise_reaches`."""
    reaches.index, reaches.quota = index, quota_for(index, k)
    reaches.reach = <double*>take(arena, index.points.rows.count, sizeof(double))
    reaches.limits = <float*>take(arena, index.points.rows.count + BLOCK, sizeof(float))
    reaches.longest = <double*>take(arena, index.points.count, sizeof(double))
    reaches.shortest = <double*>take(arena, index.points.count, sizeof(double))


cdef void load_distances(const Index* index, const double* distances, double* out) noexcept nogil:
    """Copy a distance for each row (NULL for all inf) to `out` by position, with 0 for points of no weight."""
    cdef int64_t i
    for i in range(index.points.rows.count):
        if index.weights[i] == 0:
            out[i] = 0
        else:
            out[i] = INFINITY if distances == NULL else distances[index.points.order[i]]


cdef inline float limit_of(const Index* index, double reach, double norm) noexcept nogil:
    """At least the key of every candidate that is within the reach of a point with this norm."""
    if reach <= 0:
        return -INFINITY
    return key_above(&index.filter, length_above(&index.space, distance_under(index, reach)), norm)


cdef void summarise_node(Reaches* reaches, int64_t node) noexcept nogil:
    """Set a node's `longest` and `shortest`, from its children's or its points'."""
    cdef const Node* here = &reaches.index.points.nodes[node]
    cdef double longest = 0, shortest = INFINITY
    cdef int64_t i
    if here.left:
        reaches.longest[node] = max(reaches.longest[here.left], reaches.longest[here.left + 1])
        reaches.shortest[node] = min(reaches.shortest[here.left], reaches.shortest[here.left + 1])
        return
    for i in range(here.start, here.stop):
        longest = max(reaches.reach[i], longest)
        shortest = min(reaches.reach[i] if reaches.index.weights[i] else INFINITY, shortest)
    reaches.longest[node] = length_above(&reaches.index.space, longest)
    reaches.shortest[node] = INFINITY if shortest == INFINITY else length_below(&reaches.index.space, shortest)


cdef void summarise_reaches(Reaches* reaches) noexcept nogil:
    """Bring `limits`, `longest` and `shortest` up to date with `reach`."""
    cdef Index index = reaches.index[0]  # a copy, which the compiler can keep in registers
    cdef int64_t i
    for i in range(index.space.points.count):
        reaches.limits[i] = limit_of(&index, reaches.reach[i], index.filter.norms[i])
    for i in range(reaches.index.points.count - 1, -1, -1):
        summarise_node(reaches, i)


cdef void shorten_in_node(Reaches* reaches, int64_t node, const Sites* center, double horizon) noexcept nogil:
    cdef const Index* index = reaches.index
    cdef const Node* here = &index.points.nodes[node]
    cdef double distance = least_length(index.space.metric, index.points.rows.width, box_of(&index.points, node),
                                        Box(center.vectors, center.vectors))
    cdef Space space = index.space
    cdef int64_t i
    if distance >= reaches.longest[node] or distance > horizon:
        return
    if here.left:
        shorten_in_node(reaches, here.left, center, horizon)
        shorten_in_node(reaches, here.left + 1, center, horizon)
    else:
        for i in range(here.start, here.stop):
            prefetch_row(&space.points, index.points.order[min(i + PREFETCH_ROWS, space.points.count - 1)])
            distance = site_distance(&space, index.points.order[i], center, 0)
            if distance < reaches.reach[i]:
                reaches.reach[i] = distance
                reaches.limits[i] = limit_of(index, distance, index.filter.norms[i])
    summarise_node(reaches, node)


cdef void shorten_in_column(Reaches* reaches, int64_t column) noexcept nogil:
    """For a sparse matrix. Its searches read no keys, and its one node's `longest` stays an upper bound."""
    cdef Compressed columns = reaches.index.space.sparse.by_column
    cdef int64_t stored, row
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        row = columns.indices[stored]
        reaches.reach[row] = min(reaches.reach[row], value_at(&columns, stored))


cdef void shorten_reaches(Reaches* reaches, int64_t candidate, double horizon, double* site) noexcept nogil:
    """Open a centre at a candidate's row: cut each reach to the distance to it. Points farther from it than
    `horizon` may be left as they are. `site` is scratch for one row."""
    cdef Sites center = Sites(count=1, vectors=site, columns=&candidate)
    if is_sparse(&reaches.index.space):
        shorten_in_column(reaches, candidate)
        return
    if has_coordinates(reaches.index.space.metric):
        load_row(&reaches.index.space.candidates, candidate, site)
    shorten_in_node(reaches, 0, &center, length_above(&reaches.index.space, horizon))


cdef double final_radius(const Reaches* reaches, Weighted* scratch) noexcept nogil:
    """The radius at which the points that reach farther stop being large, so that no violation lies at or past it.
    `scratch` has room for every point."""
    cdef int64_t i, n = reaches.index.points.rows.count
    for i in range(n):
        scratch[i] = Weighted(-reaches.reach[i], reaches.index.weights[i])
    return -weighted_least(scratch, n, reaches.quota)
