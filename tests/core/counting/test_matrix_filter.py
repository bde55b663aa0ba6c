"""A matrix is read along its rows or down its columns, whichever are contiguous, to the same effect."""

import numpy as np
import pytest

import fairk


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(5, 1), (47, 33), (1100, 70), (2500, 9)])
def test_fortran_order_changes_no_result(instruction_set, shape, dtype):
    rng = np.random.default_rng(0)
    matrix = np.where(rng.random(shape) < 0.1, np.inf, rng.integers(200, size=shape)).astype(dtype)
    weights = rng.integers(3, size=len(matrix)) + (np.arange(len(matrix)) == 0)
    found = []
    for order in "CF":
        instance = fairk.Instance(np.array(matrix, order=order), metric="precomputed", sample_weight=weights)
        core, jr = fairk.audit_core(instance, [0], 6), fairk.audit_jr(instance, [0], 6)
        opened = fairk.greedy_capture(instance, 6).centers.tolist()
        found.append((opened, core.alpha, core.candidate, jr.radius, jr.candidate))
    assert found[0] == found[1]
