"""The ball round one candidate that lacks most centres, counted exactly.

A ball's weight only grows with its radius. So between one centre's distance and the next, it lacks most just short of
the next, and the points need only be sorted into those intervals.
"""

from libc.math cimport INFINITY

from fairk._core.counting.counter cimport THROUGHOUT, list_within
from fairk._core.geometry.distances cimport site_distance
from fairk._core.geometry.metrics cimport distance, has_coordinates
from fairk._core.geometry.rows cimport dense_rows, load_row
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.selection cimport Weighted, sort_keyed, weighted_least


cdef void allocate_balls(Balls* balls, const Index* index, const Sites* centers, Counter* counter,
                         Arena* arena) noexcept nogil:
    """Start a search with no incumbent. The caller checks `arena.failed`."""
    balls[0] = Balls(
        counter=counter, space=&index.space, centers=centers[0], quota=counter.reaches.quota,
        best=Discrepancy(lacking=0, candidate=-1, radius=-INFINITY, inside=0),
        site=<double*>take(arena, index.space.candidates.width, sizeof(double)),
        distances=<Keyed*>take(arena, centers.count, sizeof(Keyed)),
        weights=<Weight*>take(arena, centers.count + 1, sizeof(Weight)))


cdef void offer(Discrepancy* best, Discrepancy ball) noexcept nogil:
    """Make a ball the incumbent if it lacks more; or as many with a smaller radius, or else a lower candidate."""
    if ball.lacking != best.lacking:
        if ball.lacking > best.lacking:
            best[0] = ball
    elif ball.radius < best.radius or (ball.radius == best.radius and ball.candidate < best.candidate):
        best[0] = ball


cdef int64_t sort_centers(Balls* balls, int64_t position, double low, double high, Keyed* distances,
                          int64_t* inside) noexcept nogil:
    """List the distances from the centres to a candidate that are over `low` and at most `high`, ascending, and return
    how many. `inside` gets the number of nearer centres. In a matrix, a centre's distances are in its own row."""
    cdef int64_t center, count = 0, row = balls.counter.tree.order[position]
    cdef Sites column = Sites(count=1, vectors=NULL, columns=&row)
    cdef Space of_centers = balls.space[0]
    cdef double value
    if has_coordinates(of_centers.metric):
        of_centers.points = dense_rows(balls.centers.vectors, balls.centers.count, of_centers.points.width)
        load_row(&of_centers.candidates, row, balls.site)
    inside[0] = 0
    for center in range(balls.centers.count):
        if has_coordinates(of_centers.metric):
            value = distance(&of_centers, center, balls.site)
        else:
            value = site_distance(balls.space, balls.centers.columns[center], &column, 0)
        distances[count] = Keyed(value, center)
        count += low < value <= high
        inside[0] += value <= low
    sort_keyed(distances, count)
    return count


cdef inline int64_t count_up_to(const Keyed* ascending, int64_t count, double value) noexcept nogil:
    """How many of the items are at most the value. It bisects without branches."""
    cdef int64_t half, first = 0
    while count > 1:
        half = count // 2
        first += half & -(ascending[first + half - 1].value <= value)
        count -= half
    return first + (count > 0 and ascending[first].value <= value)


cdef void count_exactly(Balls* balls, int64_t position, double low, double high) noexcept nogil:
    """Offer the smallest of a candidate's balls that lack most, among those with a radius from `low` to `high`."""
    cdef Counter* counter = balls.counter
    cdef const Weight* weights = counter.reaches.index.weights
    cdef int64_t j, inside, listed = list_within(counter, position, low, high, THROUGHOUT)
    cdef Weight weight = counter.sure
    for j in range(listed):
        counter.weighted[j] = Weighted(counter.neighbors[j].value, weights[counter.neighbors[j].index])
        weight += counter.weighted[j].weight
    if weight < max(balls.best.lacking, 1) * balls.quota:
        return

    cdef int64_t centers = sort_centers(balls, position, low, high, balls.distances, &inside)
    for j in range(centers + 1):
        balls.weights[j] = 0
    for j in range(listed):
        balls.weights[count_up_to(balls.distances, centers, counter.weighted[j].value)] += counter.weighted[j].weight

    cdef Discrepancy ball = Discrepancy(lacking=0, candidate=counter.tree.order[position], radius=low, inside=0)
    weight = counter.sure
    for j in range(centers + 1):
        weight += balls.weights[j]
        if weight // balls.quota - (inside + j) > ball.lacking:
            ball.lacking, ball.inside = weight // balls.quota - (inside + j), inside + j
    if ball.lacking < max(balls.best.lacking, 1):
        return
    weight = (ball.lacking + ball.inside) * balls.quota - counter.sure
    if weight > 0:
        ball.radius = max(low, weighted_least(counter.weighted, listed, weight))
    offer(&balls.best, ball)
