"""Primal-dual steps on a linear program with one knapsack row, after Chambolle and Pock (2011).

The program is to minimise objective @ x, with matrix @ x >= sides, sizes @ x <= room and 0 <= x <= 1. Each row of the
matrix has a price, which rises while the row is missed. A variable rises while it earns more at those prices than it
adds to the objective and pays in rent for its size. The rent is set so that the knapsack row always holds.

Each step is reflected, and then drawn back towards the first point, which stops the steps from circling round the
optimum (Halpern's iteration).
"""

from libc.float cimport DBL_MIN
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

cdef enum:
    RENT_TRIALS = 60

cdef double ROOM_TOLERANCE = 1e-9

cdef struct Columns:
    int64_t count
    const int32_t* starts
    const int32_t* rows
    const float* entries
    const double* sizes
    const double* strides
    double* bids  # what each variable would become with no rent and no limits


cdef inline double value_at(const Columns* columns, int64_t j, double rent) noexcept nogil:
    return min(max(columns.bids[j] - rent * columns.strides[j] * columns.sizes[j], 0.0), 1.0)


cdef double rent_for(const Columns* columns, double room, double rent) noexcept nogil:
    """The least rent at which the variables fit in the room: Newton's method from a guess, within a bracket."""
    cdef double low = -DBL_MIN, high = DBL_MIN, excess, slope, value
    cdef int64_t j, _trial
    for j in range(columns.count):
        if columns.sizes[j] > 0 and columns.bids[j] > high * columns.strides[j] * columns.sizes[j]:
            high = columns.bids[j] / (columns.strides[j] * columns.sizes[j])
    for _trial in range(RENT_TRIALS):
        excess, slope = -room, 0
        for j in range(columns.count):
            value = value_at(columns, j, rent)
            excess += columns.sizes[j] * value
            slope += (0 < value < 1) * columns.strides[j] * columns.sizes[j] * columns.sizes[j]
        if excess <= ROOM_TOLERANCE * room and (rent == 0 or excess >= -ROOM_TOLERANCE * room):
            break
        low, high = (rent, high) if excess > 0 else (low, min(rent, high))
        rent = max(rent + excess / slope, 0.0) if slope else 0
        if not low < rent < high:
            rent = (low + high) / 2
    return rent


cdef inline double earnings_of(const Columns* columns, int64_t j, const double* prices) noexcept nogil:
    """Four sums, so that no addition waits for the one before."""
    cdef double first = 0, second = 0, third = 0, fourth = 0
    cdef int64_t at = columns.starts[j], stop = columns.starts[j + 1]
    while at + 4 <= stop:
        first += columns.entries[at] * prices[columns.rows[at]]
        second += columns.entries[at + 1] * prices[columns.rows[at + 1]]
        third += columns.entries[at + 2] * prices[columns.rows[at + 2]]
        fourth += columns.entries[at + 3] * prices[columns.rows[at + 3]]
        at += 4
    for at in range(at, stop):
        first += columns.entries[at] * prices[columns.rows[at]]
    return (first + second) + (third + fourth)


cdef inline void take_from(const Columns* columns, int64_t j, double amount, double* missing) noexcept nogil:
    cdef int64_t at
    if amount:
        for at in range(columns.starts[j], columns.starts[j + 1]):
            missing[columns.rows[at]] -= amount * columns.entries[at]


def take_steps(matrix, const double[::1] sides, const double[::1] objective, const double[::1] sizes, double room,
               start, strides, int64_t steps, Run run):
    """The variables and the prices after some steps from those in `start`, with `strides` for each.

    The matrix is a CSC array of float32 values, with some entry. The strides must be positive.
    """
    cdef const int32_t[::1] starts = np.asarray(matrix.indptr, np.int32), rows = np.asarray(matrix.indices, np.int32)
    cdef const float[::1] entries = matrix.data
    cdef const double[::1] first_values = start[0], first_prices = start[1]
    cdef const double[::1] value_strides = strides[0], price_strides = strides[1]
    cdef double[::1] values = np.array(start[0]), prices = np.array(start[1])
    cdef double[::1] next_values = values.copy(), next_prices = prices.copy()
    cdef double[::1] bids = values.copy(), missing = prices.copy()
    cdef Columns columns = Columns(count=values.shape[0], starts=&starts[0], rows=&rows[0], entries=&entries[0],
                                   sizes=&sizes[0], strides=&value_strides[0], bids=&bids[0])
    cdef int64_t step, i, j
    cdef double pull, reflected, rent = 0
    cdef int status = OK
    with nogil:
        for step in range(steps):
            pull = 1.0 / (step + 2)
            for j in range(columns.count):
                bids[j] = values[j] + value_strides[j] * (earnings_of(&columns, j, &prices[0]) - objective[j])
            rent = rent_for(&columns, room, rent)
            memcpy(&missing[0], &sides[0], sides.shape[0] * sizeof(double))
            for j in range(columns.count):
                next_values[j] = value_at(&columns, j, rent)
                reflected = 2 * next_values[j] - values[j]
                take_from(&columns, j, reflected, &missing[0])
                values[j] = reflected + pull * (first_values[j] - reflected)
            for i in range(prices.shape[0]):
                next_prices[i] = max(prices[i] + price_strides[i] * missing[i], 0.0)
                reflected = 2 * next_prices[i] - prices[i]
                prices[i] = reflected + pull * (first_prices[i] - reflected)
            status = check(&run.control)
            if status:
                break
    run.finish(status)
    return np.asarray(next_values), np.asarray(next_prices)
