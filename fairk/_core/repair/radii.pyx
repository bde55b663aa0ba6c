"""The smallest ball round a site that holds a given weight."""

from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.strips cimport StripView, Strips, distance_of
from fairk._core.repair.lengths cimport measure_lanes
from fairk._core.runtime.control cimport OK, Run, parallel
from fairk._core.runtime.selection cimport weighted_least

import numpy as np

cdef enum:
    STRIDE = 16  # one lane in this many goes into the first guess at a radius

cdef struct Measuring:
    const StripView* view
    Sites sites
    const int64_t* weights
    int64_t quota
    double* lengths  # for each worker, one for every lane, as is the next
    Weighted* scratch
    double* radii


cdef double radius_holding(const double* lengths, const int64_t* weights, int64_t count, int64_t quota,
                           Weighted* scratch) noexcept nogil:
    """The least of the lengths at or under which the weights reach a positive quota, or inf.

    A few lanes give a guess that is likely to be a little long, and then only the lanes within it are selected from.
    """
    cdef int64_t lane, kept = 0, held = 0
    for lane in range(count // STRIDE):
        scratch[lane] = Weighted(lengths[lane * STRIDE], weights[lane * STRIDE])
    cdef double guess = weighted_least(scratch, count // STRIDE, 1 + 2 * (quota // STRIDE))
    for lane in range(count):
        if lengths[lane] <= guess:
            scratch[kept] = Weighted(lengths[lane], weights[lane])
            kept, held = kept + 1, held + weights[lane]
    if held >= quota:
        return weighted_least(scratch, kept, quota)
    for lane in range(count):
        scratch[lane] = Weighted(lengths[lane], weights[lane])
    return weighted_least(scratch, count, quota)


cdef int measure_site(void* context, int64_t site, int worker) noexcept nogil:
    cdef Measuring* job = <Measuring*>context
    cdef int64_t count = job.view.count * STRIP
    cdef double* lengths = job.lengths + worker * count
    measure_lanes(job.view, &job.sites, site, lengths)
    cdef double raw = radius_holding(lengths, job.weights, count, job.quota, job.scratch + worker * count)
    job.radii[site] = distance_of(job.view, raw)
    return OK


def ball_radii(Strips strips, weights, int64_t quota, sites, Run run):
    """For each site, the least distance within which the strips' rows have `quota` of these whole weights, or inf."""
    cdef int64_t count = strips.view.count * STRIP
    cdef int64_t[::1] lane_weights = strips.spread(weights)
    cdef double[::1] lengths = np.zeros(run.workers * count), radii = np.empty(len(sites))
    cdef int64_t[:, ::1] scratch = np.empty((run.workers * count, sizeof(Weighted) // 8), np.int64)
    cdef Measuring job = Measuring(
        view=&strips.view, sites=strips.geometry.sites_of(sites), weights=&lane_weights[0], quota=quota,
        lengths=&lengths[0], scratch=<Weighted*>&scratch[0, 0], radii=&radii[0])
    with nogil:
        status = parallel(&run.control, measure_site, &job, job.sites.count, 2.0 * job.sites.count * count)
    run.finish(status)
    return radii.base
