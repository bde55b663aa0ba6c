"""Rows picked from text embeddings, and how their topics mirror the corpus. See docs/representatives.md."""

from typing import Any, ClassVar

import numpy as np
from sklearn.cluster import KMeans

import fairk

from . import datasets
from .measure import QUICK, kmeans, rows

METHODS = ["random", "kmeans", "default", "shortfall_0", "expanding_approvals"]
SEEDS = 5
RANDOM_SEEDS = 50  # a random sample varies far more, and costs nothing to draw
LETTER_SHARE = 0.3


def debian() -> tuple[Any, Any]:
    """Unit rows in a fixed random order, and the section of each."""
    with np.load(datasets.data_path("debian_embeddings.npz")) as file:
        X, sections = file["X"].astype(np.float32), file["labels"]
    order = np.random.default_rng(0).permutation(len(X))[: rows(len(X))]
    return X[order], sections[order]


def with_form_letter(X: Any, spread: float) -> tuple[Any, int]:
    """3,000 rows, and how many of the first are copies of one text, about `spread` radians from it."""
    X = X[: rows(3000)].copy()
    copies, width = round(LETTER_SHARE * len(X)), X.shape[1]
    X[:copies] = X[0] + np.random.default_rng(0).normal(0, spread / np.sqrt(width), (copies, width))
    return X / np.linalg.norm(X, axis=1, keepdims=True), copies


def pick(method: str, X: Any, k: int, seed: int) -> Any:
    """The indices of k rows."""
    if method == "random":
        return np.random.default_rng(seed).choice(len(X), k, replace=False)
    if method == "kmeans":
        return KMeans(k, n_init=1, random_state=seed).fit_transform(X).argmin(axis=0)
    if method == "expanding_approvals":
        return fairk.expanding_approvals(X, k, metric="angular").center_indices
    shortfall = {"default": None, "shortfall_0": 0}[method]
    return fairk.cluster(X, k, metric="angular", shortfall=shortfall, rng=seed).center_indices


class Picks:
    """Base of the benchmarks below. Each figure is a mean over the seeds."""

    timeout = 1800

    def draw(self, method: str, X: Any, k: int) -> None:
        seeds = {"random": RANDOM_SEEDS, "expanding_approvals": 1}.get(method, SEEDS)
        self.X, self.k = X, k
        self.picks = [pick(method, X, k, seed) for seed in range(1 if QUICK else seeds)]

    def mean_angle(self) -> float:
        cosines = [(self.X @ self.X[chosen].T).max(axis=1) for chosen in self.picks]
        return float(np.arccos(np.clip(cosines, -1, 1)).mean())

    def shortfall(self) -> int:
        """Of the first seed alone, since an audit of random rows takes many seconds."""
        return fairk.audit_proportional(self.X, self.X[self.picks[0]], self.k, metric="angular").shortfall


class TopicShares(Picks):
    """50 of Debian's package descriptions. No method sees the sections."""

    params: ClassVar = [METHODS]
    param_names: ClassVar = ["method"]

    def setup(self, method: str) -> None:
        X, sections = debian()
        self.draw(method, X, 50)
        self.shares = np.bincount(sections) / len(X)
        self.counts = np.array([np.bincount(sections[p], minlength=len(self.shares)) for p in self.picks])

    def share_of(self, ranks: slice) -> float:
        """The share of the picks that are from some sections, which are ranked from the largest."""
        return float(self.counts[:, np.argsort(-self.shares)[ranks]].sum(axis=1).mean() / self.k)

    def track_share_of_largest(self, method: str) -> float:
        return self.share_of(slice(0, 1))

    def track_share_of_second(self, method: str) -> float:
        return self.share_of(slice(1, 2))

    def track_share_of_third(self, method: str) -> float:
        return self.share_of(slice(2, 3))

    def track_share_of_smallest_eight(self, method: str) -> float:
        return self.share_of(slice(-8, None))

    def track_misplaced_share(self, method: str) -> float:
        """The share of the picks that would have to change section, to match the corpus."""
        return float(np.abs(self.counts / self.k - self.shares).sum(axis=1).mean() / 2)

    def track_sections_with_a_pick(self, method: str) -> float:
        return float((self.counts > 0).sum(axis=1).mean())

    def track_mean_angle(self, method: str) -> float:
        return self.mean_angle()

    def track_shortfall(self, method: str) -> int:
        return self.shortfall()


class FormLetter(Picks):
    """40 of 3,000 texts, of which 30% are near copies of one. They deserve 12."""

    params: ClassVar = [METHODS]
    param_names: ClassVar = ["method"]

    def setup(self, method: str) -> None:
        X, self.copies = with_form_letter(debian()[0], spread=0.1)
        self.draw(method, X, 40)

    def track_copies_picked(self, method: str) -> float:
        return float(np.mean([(chosen < self.copies).sum() for chosen in self.picks]))

    def track_fewest_copies_picked(self, method: str) -> int:
        return int(min((chosen < self.copies).sum() for chosen in self.picks))

    def track_mean_angle(self, method: str) -> float:
        return self.mean_angle()

    def track_shortfall(self, method: str) -> int:
        return self.shortfall()


class TopicLeftOut:
    """On how many of ten text sets an audit passes KMeans' centres that were fitted without one large topic.

    Target: `audit` finds nothing on at most 2, without the largest. The second largest was not tuned on.
    """

    params: ClassVar = [["largest", "second"]]
    param_names: ClassVar = ["topic"]
    timeout = 1800

    def setup(self, topic: str) -> None:
        self.reports: list[Any] = []
        for path in sorted(datasets.data_path("how-many-text").glob("*_raw.npz"))[: 1 if QUICK else None]:
            with np.load(path) as file:
                X, labels = file["X"].astype(np.float64), file["labels"]
            topics, sizes = np.unique(labels, return_counts=True)
            left_out, k = topics[np.argsort(-sizes, kind="stable")[int(topic == "second")]], 2 * len(topics)
            self.reports.append(fairk.audit(X, kmeans(X[labels != left_out], k).cluster_centers_, k))

    def track_jr_holds_at_the_rows(self, topic: str) -> int:
        return sum(report.jr.satisfied for report in self.reports)

    def track_jr_holds_at_the_means_too(self, topic: str) -> int:
        return sum(bool(report.jr and report.anywhere.jr) for report in self.reports)

    def track_nothing_found_at_the_rows(self, topic: str) -> int:
        return sum(map(finds_nothing, self.reports))

    def track_nothing_found(self, topic: str) -> int:
        return sum(finds_nothing(report) and finds_nothing(report.anywhere) for report in self.reports)


def finds_nothing(report: Any) -> bool:
    return bool(report.proportional and report.jr and report.core.alpha == 1)
