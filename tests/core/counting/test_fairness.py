"""The gain ratio, as Python sees it."""

import numpy as np
from reference import definitions

from fairk._core.counting.fairness import gains

ENDS = np.array([0, 5e-324, 1e-200, 1, 3, 1e300, np.inf])


def test_gains_of_every_pair_of_extremes():
    assert np.array_equal(gains(ENDS[:, None], ENDS), definitions.gains(ENDS[:, None], ENDS))


def test_gains_take_any_real_arrays():
    assert gains([6, 0], np.float32(4)).tolist() == [1.5, 0]
    assert gains(np.empty((0, 3)), ENDS[:3]).shape == (0, 3)
