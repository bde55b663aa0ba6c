"""The searches' own `Problem`, for tests of their parts."""

from dataclasses import replace

import numpy as np

from fairk._core.runtime.control import Run
from fairk._objectives.catalog import read_objective
from fairk._objectives.problem import Problem


def problem_of(instance, k, objective="median", rng=0, **fields):
    """Centres lie on candidates, and none is fixed unless `fields` say so."""
    data = instance._data
    objective = read_objective(data, objective, True)
    return replace(Problem(data, k, objective, data.no_centers, np.random.default_rng(rng), Run()), **fields)
