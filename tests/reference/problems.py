"""The searches' own `Problem`, for tests of their parts."""

import numpy as np

from fairk._core.runtime.control import Run
from fairk._objectives.catalog import read_objective
from fairk._objectives.problem import Problem


def problem_of(instance, k, objective="median", rng=0):
    """Centres lie on candidates, and none is fixed."""
    data = instance._data
    objective = read_objective(data, objective, True)
    return Problem(data, k, objective, data.no_centers, np.random.default_rng(rng), Run())
