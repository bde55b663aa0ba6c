"""The sites that are worth opening: those whose points no other site covers too, for no more cost."""

from libc.stdint cimport INT64_MAX, int64_t, uint8_t

from fairk._core.coverage.lists cimport lists_of
from fairk._core.geometry.sparse cimport Compressed, first_from, length_of_line
from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

cdef enum:
    REMEMBERED = 4  # points that told a site from its latest rivals, and are tried first on the next

cdef struct Reach:
    Compressed by_point
    Compressed by_site
    const double* costs


cdef int64_t rarest_point(const Reach* reach, int64_t site) noexcept nogil:
    """Of a site's points, the one that the fewest sites cover. There must be one."""
    cdef int64_t stored, point, rarest = -1, fewest = INT64_MAX
    for stored in range(reach.by_site.starts[site], reach.by_site.starts[site + 1]):
        point = reach.by_site.indices[stored]
        if length_of_line(&reach.by_point, point) < fewest:
            rarest, fewest = point, length_of_line(&reach.by_point, point)
    return rarest


cdef int64_t point_left_out(const Reach* reach, int64_t site, int64_t rival) noexcept nogil:
    """A point that a site covers and its rival does not; -1 if there is none."""
    cdef Compressed lists = reach.by_site
    cdef int64_t ours, point, theirs = lists.starts[rival], stop = lists.starts[rival + 1]
    for ours in range(lists.starts[site], lists.starts[site + 1]):
        point = lists.indices[ours]
        while theirs < stop and lists.indices[theirs] < point:
            theirs += 1
        if theirs == stop or lists.indices[theirs] != point:
            return point
    return -1


cdef bint covers_all(const Reach* reach, int64_t site, const int64_t* points, int64_t count) noexcept nogil:
    cdef int64_t j, stored
    for j in range(count):
        stored = first_from(&reach.by_site, site, points[j])
        if stored == reach.by_site.starts[site + 1] or reach.by_site.indices[stored] != points[j]:
            return False
    return True


cdef bint is_dominated(const Reach* reach, int64_t site, const uint8_t* kept) noexcept nogil:
    """Whether a kept site that is no dearer covers all the points of this one."""
    cdef int64_t[REMEMBERED] telling
    cdef int64_t stored, rival, point, told = 0, rarest = rarest_point(reach, site)
    for stored in range(reach.by_point.starts[rarest], reach.by_point.starts[rarest + 1]):
        rival = reach.by_point.indices[stored]
        if not kept[rival] or reach.costs[rival] > reach.costs[site]:
            continue
        if covers_all(reach, rival, telling, min(told, REMEMBERED)):
            point = point_left_out(reach, site, rival)
            if point < 0:
                return True
            telling[told % REMEMBERED], told = point, told + 1
    return False


def undominated(by_site, const double[::1] costs, Run run):
    """A mask of the columns of a CSC array that have an entry, and whose rows no other that is as cheap has all of.

    Of equal columns with equal costs it keeps the first. The array must have some entry, and sorted int32 indices.
    """
    by_point, sizes = by_site.tocsr(), np.diff(by_site.indptr)
    site_starts, point_starts = by_site.indptr.astype(np.int64), by_point.indptr.astype(np.int64)
    cdef Reach reach = Reach(by_point=lists_of(point_starts, by_point.indices),
                             by_site=lists_of(site_starts, by_site.indices), costs=&costs[0])
    cdef int64_t[::1] largest_first = np.lexsort([costs, -sizes])[:np.count_nonzero(sizes)]
    cdef uint8_t[::1] kept = np.zeros(len(sizes), np.uint8)
    cdef int64_t j
    cdef int status = OK
    with nogil:
        for j in range(largest_first.shape[0]):
            kept[largest_first[j]] = not is_dominated(&reach, largest_first[j], &kept[0])
            status = check(&run.control)
            if status:
                break
    run.finish(status)
    return kept.base.view(bool)
