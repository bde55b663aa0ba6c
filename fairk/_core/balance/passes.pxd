# What the passes over a table of costs share.
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

from fairk._core.balance.settings cimport ENTRIES_PER_POLL


cdef inline int look_for_interrupt(int64_t row, int64_t width) except -1 nogil:
    """Raise a pending Ctrl-C. Asked at every row of a table, it looks once in ENTRIES_PER_POLL entries."""
    if ((row + 1) * width) & (ENTRIES_PER_POLL - 1) < width:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline const double* prices_paid(int64_t point, const int64_t[::1] types, const double[:, ::1] shares,
                                      const double[:, ::1] prices, double* mixed) noexcept nogil:
    """The k prices that one of a point's people pays, on average.

    Without `shares` they are its type's. With them, each type's are mixed by its share of the point, in `mixed`.
    """
    cdef int64_t type_, cluster
    if shares is None:
        return &prices[types[point], 0]
    for cluster in range(prices.shape[1]):
        mixed[cluster] = 0
    for type_ in range(prices.shape[0]):
        for cluster in range(prices.shape[1]):
            mixed[cluster] += shares[point, type_] * prices[type_, cluster]
    return mixed
