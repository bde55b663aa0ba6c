"""`find_k` on labelled public sets: convex clusters, shapes, and embeddings of text.

Every third set of each collection, by sorted name, is held aside. Never tune on those.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score, silhouette_score

import fairk

from . import datasets
from .measure import QUICK, Ratios, kmeans, ratio, seconds

COLLECTIONS = {
    "convex": ("how-many", "*.npz"),
    "shapes": ("how-many-shapes", "*.npz"),
    "text": ("how-many-text", "*_raw.npz"),
    "umap": ("how-many-text", "*_umap.npz"),
}
PARTS = ["tuning", "held aside"]
SEEDS = range(2 if QUICK else 5)


class LabelledSet(NamedTuple):
    name: str
    X: Any
    labellings: list[Any]  # all that are accepted; -1 is noise

    def is_right(self, labels: Any) -> bool:
        return any(len(set(labels[labels >= 0])) == len(set(y[y >= 0])) for y in self.labellings)

    def adjusted_rand(self, labels: Any) -> float:
        """Against the nearest accepted labelling, without its noise."""
        return float(max(adjusted_rand_score(y[y >= 0], labels[y >= 0]) for y in self.labellings))


def labelled_sets(collection: str, part: str) -> list[LabelledSet]:
    folder, pattern = COLLECTIONS[collection]
    paths = sorted(datasets.data_path(folder).glob(pattern))
    paths = [path for i, path in enumerate(paths) if (i % 3 == 2) == (part == "held aside")]
    step, sets = 20 if QUICK else 1, []
    for path in paths[: 1 if QUICK else None]:
        with np.load(path) as file:
            labellings = [file[key][::step] for key in file if key.startswith("labels")]
            sets.append(LabelledSet(path.stem, file["X"][::step].astype(float), labellings))
    return sets


def by_silhouette(X: Any) -> Any:
    """Of KMeans(n_init=10) for k from 2 to 60, the labels with the best silhouette on up to 2,000 rows."""
    fits = (kmeans(X, k, 10).labels_ for k in range(2, 4 if QUICK else 61))
    return max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=2000, random_state=0))


METHODS: dict[str, Callable[[Any], Any]] = {
    "find_k": lambda X: fairk.find_k(X).labels,
    "silhouette": by_silhouette,
    "HDBSCAN": lambda X: HDBSCAN(min_cluster_size=15, copy=True).fit_predict(X),
}


class Accuracy(Ratios):
    """Targets in all: 25 right and 0.92 on "convex", 14 and 0.67 on "shapes", 0.69 and 0.72 on text."""

    params: ClassVar = [list(METHODS), list(COLLECTIONS), PARTS]
    param_names: ClassVar = ["method", "collection", "part"]

    def setup(self, method: str, collection: str, part: str) -> None:
        self.answers = [(data, METHODS[method](data.X)) for data in labelled_sets(collection, part)]

    def track_right_k(self, *_: str) -> int:
        return sum(data.is_right(labels) for data, labels in self.answers)

    def track_mean_adjusted_rand(self, *_: str) -> float:
        return float(np.mean([data.adjusted_rand(labels) for data, labels in self.answers]))

    track_right_k.unit = "sets"  # type: ignore[attr-defined]
    track_mean_adjusted_rand.unit = "index"  # type: ignore[attr-defined]


class Trust(Ratios):
    """Targets over both parts: 0.9 steady; `weak` on 0.75 of wrong answers, under 0.25 of right ones."""

    unit = "share"
    params: ClassVar = PARTS
    param_names: ClassVar = ["part"]

    def setup(self, part: str) -> None:
        self.sets = [data for collection in COLLECTIONS for data in labelled_sets(collection, part)]

    def weak_share(self, right: bool) -> float:
        answers = [(data, fairk.find_k(data.X)) for data in self.sets]
        weak = [found.weak for data, found in answers if data.is_right(found.labels) == right]
        return sum(weak) / max(1, len(weak))

    def track_same_k_for_five_seeds(self, _: str) -> float:
        answers = [{fairk.find_k(data.X, rng=seed).k for seed in SEEDS} for data in self.sets]
        return float(np.mean([len(ks) == 1 for ks in answers]))

    def track_weak_among_wrong(self, _: str) -> float:
        return self.weak_share(right=False)

    def track_weak_among_right(self, _: str) -> float:
        return self.weak_share(right=True)


class AllSets(Ratios):
    """Target for the 77 sets together: a fifth of the time of fairk 0.2.0."""

    unit = "seconds"

    def setup(self) -> None:
        self.tables = [data.X for name in COLLECTIONS for part in PARTS for data in labelled_sets(name, part)]

    def track_seconds(self) -> float:
        return seconds(lambda: [fairk.find_k(X) for X in self.tables])


class Speed(Ratios):
    """Target: at most 0.35, on the convex sets."""

    def setup(self) -> None:
        self.tables = [data.X for part in PARTS for data in labelled_sets("convex", part)]

    def track_time_over_kmeans_sweep(self) -> float:
        return ratio(
            lambda: [fairk.find_k(X) for X in self.tables],
            lambda: [kmeans(X, k) for X in self.tables for k in range(2, 4 if QUICK else 61)],
        )
