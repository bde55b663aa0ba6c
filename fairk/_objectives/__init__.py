"""Unconstrained k-means, k-median and k-center. All are heuristics, and nothing here validates its input.

`_solve` picks the search: `_kmeans` for centres that may lie anywhere, and `_medoids` or `_kcenter` for
centres on candidates. Those two swap centres on a `Board`, which sets a `Sample` of the points against a pool
of sites.

Searches are bounded by counted *effort* (see `Problem.pair_effort`) and never by the clock, so a result
depends on the seed alone.
"""

from fairk._objectives.catalog import CENTER, MEANS, MEDIAN, OBJECTIVES, read_objective
from fairk._objectives.cheapest import solve
from fairk._objectives.k_means import kmeans, lloyd
from fairk._objectives.objective import Objective
from fairk._objectives.solution import Solution

__all__ = [
    "CENTER",
    "MEANS",
    "MEDIAN",
    "OBJECTIVES",
    "Objective",
    "Solution",
    "kmeans",
    "lloyd",
    "read_objective",
    "solve",
]
