"""The time of `fairk.cluster` where a constraint binds."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer

import fairk

from . import datasets
from .measure import QUICK, Ratios, kmeans, ratio, rows

STATES = {"Georgia": "13", "California": "06", "Texas": "48", "US": ""}


def instance(name: str) -> fairk.Instance:
    if name in STATES:
        places, people = datasets.block_groups(STATES[name])
        return fairk.Instance(places, metric="great_circle", sample_weight=people)
    if name in ("bank", "diabetes"):
        return fairk.Instance(getattr(datasets, name)()[0])
    rng = np.random.default_rng(0)
    if name == "form letter":  # 2,100 texts, and 900 near-copies of another
        X = rng.permutation(np.load(datasets.data_path("debian_embeddings.npz"))["X"])
        copies = X[0] + 5e-4 * rng.normal(size=(900, X.shape[1]))
        return fairk.Instance(np.vstack([X[1:2101], copies])[:: 10 if QUICK else 1], metric="angular")
    kind, count = name.split()
    size = rows(int(count)), 2
    return fairk.Instance(rng.lognormal(0, 2, size) if kind == "log-normal" else rng.standard_t(3, size))


class OverDefault(Ratios):
    """Base of the benchmarks that time one keyword against the default call."""

    param_names: ClassVar = ["input, k"]

    def setup(self, case: tuple[str, int]) -> None:
        self.call = partial(fairk.cluster, instance(case[0]), 5 if QUICK else case[1])


class Shortfall(OverDefault):
    """Target: 10, or a second. The search was not tuned on the last four."""

    cases: ClassVar = [
        ("log-normal 300", 60),
        ("log-normal 1000", 100),
        ("bank", 15),
        ("California", 200),
        ("form letter", 40),
        ("US", 435),
        ("Texas", 100),
        ("student 100", 5),
        ("student 100000", 1000),
        ("student 1000000", 50),
    ]
    params: ClassVar = [cases[:1] if QUICK else cases]

    def track_time_over_default(self, case: tuple[str, int]) -> float:
        return ratio(partial(self.call, shortfall=0), self.call, repeats=2)


class Proportional(OverDefault):
    """Target: 4. The discrepancy is not read."""

    cases: ClassVar = [("Georgia", 150), ("bank", 15), ("diabetes", 15)]
    params: ClassVar = [cases[:1] if QUICK else cases]

    def track_time_over_default(self, case: tuple[str, int]) -> float:
        return ratio(partial(self.call, proportional=True), self.call)


class Country(Ratios):
    """The US block groups."""

    params: ClassVar = [[5] if QUICK else [435, 1000]]
    param_names: ClassVar = ["k"]

    def setup(self, k: int) -> None:
        self.places, self.people = datasets.block_groups()
        self.call = partial(fairk.cluster, self.places, k, metric="great_circle", sample_weight=self.people)
        self.states = datasets.read("us_block_groups_2020.csv").geoid.str[:2].to_numpy()

    def track_proportional_time_over_kmeans(self, k: int) -> float:
        """Target: 1.5. The discrepancy is not read."""
        peer = partial(kmeans, datasets.unit_vectors(self.places), k, 1, self.people)
        return ratio(partial(self.call, proportional=True), peer, repeats=1)

    def track_apportioned_time_over_default(self, k: int) -> float:
        """By state. Target: 3."""
        return ratio(partial(self.call, apportion=self.states), self.call, repeats=1)

    def track_apportioned_cost_over_default(self, k: int) -> float:
        return self.call(apportion=self.states).cost.median / self.call().cost.median


class JustifiedRepresentation(Ratios):
    """The default call against `jr=False`. Targets: 5, or a second."""

    def over_plain(self, *arguments: Any, **keywords: Any) -> float:
        call = partial(fairk.cluster, *arguments, **keywords)
        return ratio(call, partial(call, jr=False))

    def track_short_titles(self) -> float:
        """Dense TF-IDF rows of made-up titles, of which over a quarter have no word that is kept."""
        rng, chances = np.random.default_rng(0), np.arange(1, 3001) ** -1.1
        kept = chances[20 : 120 if QUICK else 1520] / chances.sum()
        counts = rng.poisson(3 * kept, (rows(5000), len(kept)))
        return self.over_plain(TfidfTransformer().fit_transform(counts).toarray(), 20)

    def track_five_beside_many(self) -> float:
        """Five new centres beside 141 that stand at random in a sprawling city, and rule JR out."""
        rng = np.random.default_rng(0)
        X = rng.standard_t(2, (rows(7500), 2))
        return self.over_plain(X, 146, objective="median", fixed=rng.uniform(-20, 20, (141, 2)))
