"""The list of objectives, and the one place that reads their names."""

from __future__ import annotations

from dataclasses import replace

from fairk._input import checks
from fairk._input.data import Data
from fairk._objectives.k_center import CENTER
from fairk._objectives.k_medoids import MEANS, MEDIAN
from fairk._objectives.objective import Objective

_BY_NAME = {objective.name: objective for objective in (MEANS, MEDIAN, CENTER)}
OBJECTIVES = tuple(_BY_NAME)


def read_objective(data: Data, name: str | None, on_candidates: bool) -> Objective:
    """The objective that a user named, or the data's default. Euclidean means may put centres anywhere."""
    euclidean = data.metric.is_euclidean
    if name is None:
        objective = MEANS if euclidean else MEDIAN
    else:
        objective = _BY_NAME[checks.one_of(name, "objective", OBJECTIVES)]
    anywhere = objective is MEANS and euclidean and not on_candidates and data.given_candidates is None
    return replace(objective, anywhere=anywhere)
