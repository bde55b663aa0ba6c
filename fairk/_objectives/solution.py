"""What is minimised, and what a search returns."""

from __future__ import annotations

from typing import NamedTuple

from fairk._input import checks
from fairk._input.data import Data
from fairk._types import Array, Floats, Indices

OBJECTIVES = ("means", "median", "center")


class Objective(NamedTuple):
    name: str  # one of OBJECTIVES, and so a field of Cost
    anywhere: bool  # whether centres may lie anywhere, rather than on candidates


def read_objective(data: Data, objective: str | None, medoids: bool) -> Objective:
    """The user's `objective` and `medoids`, with their defaults filled in."""
    euclidean = data.metric.is_euclidean
    if objective is None:
        objective = "means" if euclidean else "median"
    name = checks.one_of(objective, "objective", OBJECTIVES)
    return Objective(name, euclidean and name == "means" and not medoids and data.given_candidates is None)


class Solution(NamedTuple):
    """Centres, with the fixed ones first, and the points' nearest."""

    centers: Array  # as users get them: coordinates, or columns of a matrix
    indices: Indices | None  # as Clustering.center_indices
    labels: Indices
    distances: Floats
    cost: float  # of the objective that was minimised
