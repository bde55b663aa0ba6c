"""What `residuals` does, in many dimensions: the unrouted points become an instance of their own, on which the
counting engine's float32 tiles and samples clear the candidates.

Keys cannot see that a tie or a far outlier lies just outside a ball. The pivot shows when that matters, since its ball
is known to hold too little. If the keys do not clear it, whatever they leave is counted exactly too.
"""

from libc.math cimport pow
from libc.stdlib cimport free
from libc.string cimport memcpy

from fairk._core.audits.residuals cimport Residuals, clear_exactly
from fairk._core.audits.candidates cimport CLEARED, drop_cleared
from fairk._core.counting.counter cimport Counter, keep_possible
from fairk._core.counting.index cimport COARSE_SHIFT
from fairk._core.counting.reaches cimport load_distances, summarise_reaches
from fairk._core.counting.samples cimport Sample, Samples, can_sample, copy_reaches, draw_sample, gather, plan_samples
from fairk._core.geometry.tree cimport LEAF
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, parallel
from fairk._core.settings cimport BUDGET_GROWTH, COUNTING_NANOSECONDS, FEW, FLAT_LEAF

cdef struct KeyJob:
    Candidates doubtful  # those that a larger sample may clear
    char* is_large  # by position, whether a sample suggests that none will
    double radius
    int64_t batch  # candidates that share a walk of the points' tree
    double* budgets  # for each worker, the nanoseconds that it may still spend, roughly
    Sample* points
    bint is_blind


cdef int key_task(void* context, int64_t item, int worker) noexcept nogil:
    """Count for a batch of the doubtful candidates."""
    cdef KeyJob* job = <KeyJob*>context
    cdef Counter* counter = &job.points.counters[worker]
    cdef int64_t* doubtful = job.doubtful.positions + item * job.batch
    cdef int64_t[LEAF] positions, surpluses
    cdef double[LEAF] radii
    cdef int64_t j, found = 0, count = min(job.batch, job.doubtful.count - item * job.batch)
    cdef int64_t ample = <int64_t>((counter.plainly_large - counter.reaches.quota) >> COARSE_SHIFT)
    if job.budgets[worker] < 0:
        return OK
    for j in range(count):
        positions[j], radii[j] = doubtful[j], job.radius
    counter.effort = 0
    cdef int64_t possible = keep_possible(counter, positions, radii, count, surpluses)
    job.budgets[worker] -= counter.effort
    for j in range(count):
        if found == possible or positions[found] != doubtful[j]:
            doubtful[j] = CLEARED
            continue
        if counter.is_sampled and surpluses[found] >= ample and not job.is_blind:
            job.is_large[doubtful[j]], doubtful[j] = True, CLEARED
        found += 1
    return OK


cdef bint is_spent(const KeyJob* job, const Control* control) noexcept nogil:
    cdef int worker
    for worker in range(control.workers):
        if job.budgets[worker] < 0:
            return True
    return False


cdef int count_on(KeyJob* job, Sample* points, Control* control) noexcept nogil:
    cdef Residuals residuals = Residuals(index=&points.index, divisions=NULL, of_node=points.index.node_weights,
                                         of_point=NULL, needed=points.reaches.quota)
    job.points = points
    cdef int status = parallel(control, key_task, job, (job.doubtful.count + job.batch - 1) // job.batch,
                               0.1 * job.doubtful.count * points.index.points.rows.count)
    drop_cleared(&job.doubtful)
    if status or not job.is_blind or not job.doubtful.count:
        return status
    return clear_exactly(&residuals, job.radius, &job.doubtful, control)


cdef int count_on_sample(KeyJob* job, Samples* samples, int j, Control* control) noexcept nogil:
    """Draw a sample, count on it and free it."""
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef int status = draw_sample(samples, j, &arena, control)
    if status == OK:
        copy_reaches(&samples.items[j], samples.reaches)
        status = count_on(job, &samples.items[j], control)
    release(&arena)
    return status


cdef int count_on_samples(KeyJob* job, Sample* unrouted, int attempt, Arena* arena, Control* control) noexcept nogil:
    """Count on growing samples of the unrouted points, and then on all of them. The samples are drawn afresh, since
    this flow depends on what earlier ones left. A later attempt skips those that an earlier one has tried."""
    cdef Samples samples
    cdef int j, status = OK
    samples.count = 0
    if can_sample(&unrouted.reaches, job.doubtful.count, control):
        status = plan_samples(&samples, &unrouted.reaches, &unrouted.index.candidates, 1, arena, control)
    for j in range(min(attempt, samples.count), samples.count + 1):
        if status == OK and job.doubtful.count and not is_spent(job, control):
            status = (count_on_sample(job, &samples, j, control) if j < samples.count
                      else count_on(job, unrouted, control))
    return status


cdef int clear_by_keys(const Index* index, Weight* amounts, Weight needed, double radius, int64_t pivot,
                       int attempt, Candidates* listed, bint* is_cut_short, Control* control) noexcept nogil:
    """Drop from a list candidates that have under `needed` of the unrouted weight within a radius, as the pivot, at a
    position, does. `amounts` is that weight, by position; this frees it before it samples. It needs coordinates.

    It is cut short once it has cost as much as a few flows, since a narrower window might clear the rest for less.
    `attempt` counts how often that has happened in this window, and each time allows more.
    """
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Sample* unrouted = <Sample*>take(&arena, 1, sizeof(Sample))
    cdef KeyJob job = KeyJob(
        doubtful=Candidates(positions=<int64_t*>take(&arena, listed.count, sizeof(int64_t)), count=listed.count),
        is_large=<char*>take(&arena, index.candidates.rows.count, sizeof(char)), radius=radius, points=NULL,
        budgets=<double*>take(&arena, control.workers, sizeof(double)), is_blind=False,
        batch=FLAT_LEAF if index.points.rows.width <= FEW else LEAF)
    cdef double budget = COUNTING_NANOSECONDS * index.points.rows.count * index.points.rows.width
    cdef int64_t j
    cdef int status = NO_MEMORY
    if not arena.failed:
        for j in range(control.workers):
            job.budgets[j] = budget * pow(BUDGET_GROWTH, attempt) / control.workers
        memcpy(job.doubtful.positions, listed.positions, listed.count * sizeof(int64_t))
        status = gather(unrouted, index, &index.candidates, amounts, needed, &arena, control)
    free(amounts)
    if status == OK:
        load_distances(&unrouted.index, NULL, unrouted.reaches.reach)
        summarise_reaches(&unrouted.reaches)
        unrouted.counters[0].tree_skips = 1  # boxes would measure a single candidate in float64
        job.is_blind = keep_possible(&unrouted.counters[0], &pivot, &radius, 1, NULL)
        status = count_on_samples(&job, unrouted, attempt, &arena, control)
        is_cut_short[0] = is_spent(&job, control)
    if status == OK:
        for j in range(job.doubtful.count):
            job.is_large[job.doubtful.positions[j]] = True
        for j in range(listed.count):
            if not job.is_large[listed.positions[j]]:
                listed.positions[j] = CLEARED
        drop_cleared(listed)
    release(&arena)
    return status
