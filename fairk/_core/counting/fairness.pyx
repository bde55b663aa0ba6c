"""The rule for "large" and the gain ratio of fairness.pxd, for Python."""

import numpy as np

LARGE_SHARE = least_large(1, 1)  # a set is large when k * its weight >= LARGE_SHARE * the total weight


def gains(now, there):
    """The gain, now / there, of each pair in two arrays of distances, which are broadcast together.

    It is 0 where `now` is 0 or `there` is inf, and otherwise inf where `there` is 0 or `now` is inf.
    """
    cdef const double[:] nows, theres
    cdef double[:] ratios
    cdef Py_ssize_t i
    chunks = np.nditer([now, there, None], ["external_loop", "buffered", "grow_inner", "zerosize_ok"],
                       [["readonly", "aligned"], ["readonly", "aligned"], ["writeonly", "allocate"]],
                       [np.float64] * 3, order="C")
    with chunks:
        for nows, theres, ratios in chunks:
            for i in range(ratios.shape[0]):
                ratios[i] = gain(nows[i], theres[i])
        return chunks.operands[2]
