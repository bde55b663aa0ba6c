# cython: freethreading_compatible=True
"""A package of its own that calls fairk without the GIL."""

from fairk cimport cython_api as fk

import numpy as np


cdef raise_for(int status):
    if status == fk.NO_MEMORY:
        raise MemoryError
    if status != fk.OK:
        raise ValueError(f"fairk returned error code {status}")


cdef int new_instance(const double[:, ::1] X, int metric, fk.Instance* instance) noexcept nogil:
    """With metric -1, X is a matrix of distances."""
    if metric < 0:
        return fk.instance_from_matrix(&X[0, 0], X.shape[0], X.shape[1], NULL, instance)
    return fk.instance_new(&X[0, 0], X.shape[0], X.shape[1], NULL, 0, NULL, metric, instance)


def shortfall(const double[:, ::1] X, const double[:, ::1] centers, long long k, int metric=fk.EUCLIDEAN):
    """The proportional audit of centres that are given as coordinates, and its coalition."""
    cdef const double* coordinates = &centers[0, 0] if len(centers) else NULL
    cdef unsigned char[::1] members = np.empty(len(X), np.uint8)
    cdef fk.ProportionalAudit audit
    cdef fk.Instance instance = NULL
    cdef int status
    with nogil:
        status = (new_instance(X, metric, &instance)
                  or fk.audit_proportional(instance, coordinates, len(centers), k, 1, &audit, &members[0]))
        fk.instance_free(instance)
    raise_for(status)
    return audit, np.flatnonzero(members)


def shortfall_of_candidates(const double[:, ::1] X, const long long[::1] centers, long long k, int metric=fk.EUCLIDEAN):
    """The same for centres that are given as candidate indices, without the coalition."""
    cdef const long long* indices = &centers[0] if len(centers) else NULL
    cdef fk.ProportionalAudit audit
    cdef fk.Instance instance = NULL
    cdef int status
    with nogil:
        status = (new_instance(X, metric, &instance)
                  or fk.audit_proportional_candidates(instance, indices, len(centers), k, 1, &audit, NULL))
        fk.instance_free(instance)
    raise_for(status)
    return audit


def discrepancy(const double[:, ::1] X, centers, long long k, int metric=fk.EUCLIDEAN):
    """The ball that lacks most centres, and its points. The centres are rows of coordinates, or candidate indices."""
    cdef bint are_indices = centers.ndim == 1
    cdef const long long[::1] indices = centers if are_indices else None
    cdef const double[:, ::1] rows = None if are_indices else centers
    cdef unsigned char[::1] members = np.empty(len(X), np.uint8)
    cdef fk.DiscrepancyAudit audit
    cdef fk.Instance instance = NULL
    cdef int status
    with nogil:
        status = new_instance(X, metric, &instance)
        if are_indices:
            status = status or fk.audit_discrepancy_candidates(instance, &indices[0], len(indices), k, 1, &audit,
                                                               &members[0])
        else:
            status = status or fk.audit_discrepancy(instance, &rows[0, 0], len(rows), k, 1, &audit, &members[0])
        fk.instance_free(instance)
    raise_for(status)
    return audit, np.flatnonzero(members)


def open_and_audit(const double[:, ::1] X, const double[:, ::1] centers, long long k, int metric=fk.EUCLIDEAN):
    """Audit the centres, then let Greedy Capture add what they lack. With metric -1, X is a matrix."""
    cdef long long n = X.shape[0], wanted, violated_at, worst, count
    cdef long long[::1] labels = np.empty(n, np.longlong), opened = np.empty(k, np.longlong)
    cdef long long[::1] columns = np.asarray(centers[:, 0]).astype(np.longlong)
    cdef double[::1] distances = np.empty(n)
    cdef unsigned char[:, ::1] members = np.empty((2, n), np.uint8)
    cdef double core, radius, individual, own_radius
    cdef fk.Instance instance = NULL
    cdef int status
    with nogil:
        status = new_instance(X, metric, &instance)
        if metric < 0:
            status = status or fk.nearest_candidate(instance, &columns[0], len(columns), 1, &labels[0], &distances[0])
        else:
            status = status or fk.nearest(instance, &centers[0, 0], len(centers), 1, &labels[0], &distances[0])
        status = (status
                  or fk.audit_core(instance, &distances[0], k, 1, &core, &wanted, &members[0, 0])
                  or fk.audit_jr(instance, &distances[0], k, 1, &violated_at, &radius, &members[1, 0])
                  or fk.audit_individual(instance, &distances[0], k, 1, &individual, &worst, &own_radius)
                  or fk.greedy_capture(instance, &distances[0], k, 1, &opened[0], &count))
        fk.instance_free(instance)
    raise_for(status)
    return {
        "labels": list(labels),
        "core": (core, wanted, list(np.flatnonzero(members[0]))),
        "jr": (radius, violated_at, list(np.flatnonzero(members[1]))),
        "individual": (individual, worst, own_radius),
        "opened": list(opened[:count]),
    }
