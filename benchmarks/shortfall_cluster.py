"""`fairk.cluster(shortfall=0)` against the default call and expanding approvals."""

from typing import Any, ClassVar

import numpy as np

import fairk

from . import datasets
from .measure import QUICK, Ratios, ratio

STATES = {"Nevada": "32", "New York": "36", "Arizona": "04", "Georgia": "13"}


def state(name: str, size: int | None = None) -> fairk.Instance:
    """A state's block groups, weighted by people; or `size` of those with people, evenly spaced."""
    places, people = datasets.block_groups(STATES[name])
    if size:
        kept = np.flatnonzero(people)
        kept = kept[:: max(1, len(kept) // size)][:size]
        places, people = places[kept], people[kept]
    return fairk.Instance(places, metric="great_circle", sample_weight=people)


def mean_distance(instance: fairk.Instance, result: fairk.Clustering) -> float:
    return float(result.cost.median / instance.weights.sum())


class States(Ratios):
    """At k = 40. Targets: 10 for the time, and 0.85 for the cost over expanding approvals'."""

    params: ClassVar = [list(STATES)]
    param_names: ClassVar = ["state"]

    def setup(self, name: str) -> None:
        self.instance = state(name)

    def fair(self) -> fairk.Clustering:
        return fairk.cluster(self.instance, 40, shortfall=0)

    def track_time_over_default(self, name: str) -> float:
        return ratio(self.fair, lambda: fairk.cluster(self.instance, 40))

    def track_cost_over_default(self, name: str) -> float:
        return self.fair().cost.median / fairk.cluster(self.instance, 40).cost.median

    def track_cost_over_expanding_approvals(self, name: str) -> float:
        return self.fair().cost.median / fairk.expanding_approvals(self.instance, 40).cost.median


class Embeddings(Ratios):
    """Angular, at k = 50. Targets: 1.01 for the cost, and 3 for the time."""

    def setup(self) -> None:
        X = np.load(datasets.data_path("debian_embeddings.npz"))["X"]
        self.instance = fairk.Instance(X[:2000] if QUICK else X, metric="angular")

    def call(self, **keywords: Any) -> float:
        return fairk.cluster(self.instance, 50, **keywords).cost.median

    def track_cost_over_default(self) -> float:
        return self.call(shortfall=0) / self.call()

    def track_time_over_default(self) -> float:
        return ratio(lambda: self.call(shortfall=0), self.call)


class SmallStates(Ratios):
    """On 500 block groups. Targets at k = 10 and 25: 18.44 and 8.32; 22.37 and 11.99; 22.10 and 13.93."""

    unit = "km"
    params: ClassVar = [["Nevada", "New York", "Arizona"], [10, 25]]
    param_names: ClassVar = ["state", "k"]

    def setup(self, name: str, k: int) -> None:
        self.instance = state(name, 500)

    def track_mean_distance(self, name: str, k: int) -> float:
        return mean_distance(self.instance, fairk.cluster(self.instance, k, shortfall=0))
