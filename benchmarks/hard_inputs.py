"""Inputs that are hard for pruning, against a vectorised brute force."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

import fairk

from .measure import Ratios, peak_megabytes, ratio, rows, seconds

Case = tuple[Any, int, dict[str, Any]]  # X, k, keywords


def _lattice(n: int) -> Any:
    side = int(n**0.5)
    return np.column_stack(np.divmod(np.arange(n), side)).astype(float)


def _ring(n: int) -> Any:
    angles = 2 * np.pi * np.arange(n) / n
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _sorted(X: Any) -> Any:
    return X[np.argsort(X[:, 0])]


CASES: dict[str, Callable[[np.random.Generator, int], Case]] = {
    "uniform": lambda rng, n: (rng.random((n, 2)), 10, {}),
    "lattice": lambda rng, n: (_lattice(n), 10, {}),
    "ring": lambda rng, n: (_ring(n), 10, {}),
    "20_distinct_rows": lambda rng, n: (rng.normal(size=(20, 2))[rng.integers(0, 20, n)], 10, {}),
    "one_heavy_weight": lambda rng, n: (
        rng.normal(size=(n, 2)),
        10,
        {"sample_weight": np.r_[n - 1, np.ones(n - 1)]},
    ),
    "log_normal": lambda rng, n: (rng.lognormal(sigma=2, size=(n, 2)), 10, {}),
    "sorted_rows": lambda rng, n: (_sorted(rng.normal(size=(n, 2))), 10, {}),
    "k_1": lambda rng, n: (rng.normal(size=(n, 2)), 1, {}),
    "k_2": lambda rng, n: (rng.normal(size=(n, 2)), 2, {}),
    "k_tenth_of_n": lambda rng, n: (rng.normal(size=(n, 2)), n // 10, {}),
    "100_candidates": lambda rng, n: (rng.normal(size=(n, 2)), 10, {"candidates": rng.normal(size=(100, 2))}),
    "100_points": lambda rng, n: (rng.normal(size=(100, 2)), 10, {"candidates": rng.normal(size=(n, 2))}),
    "manhattan": lambda rng, n: (rng.normal(size=(n, 2)), 10, {"metric": "manhattan"}),
    "chebyshev": lambda rng, n: (rng.normal(size=(n, 2)), 10, {"metric": "chebyshev"}),
}


def brute_force_seconds(X: Any, k: int, keywords: dict[str, Any]) -> float:
    """Every candidate's distances and one selection among them, timed on a slice and scaled up.

    This is one round of a brute force, so it flatters it: Greedy Capture needs a round for each centre.
    """
    candidates = keywords.get("candidates", X)
    metric = keywords.get("metric", "euclidean").replace("manhattan", "cityblock")
    part, rank = candidates[: 1 + 4_000_000 // len(X)], -(-len(X) // k) - 1
    best = min(seconds(lambda: cdist(part, X, metric).partition(rank, axis=1)) for _ in range(3))
    return best * len(candidates) / len(part)


class HardInputs(Ratios):
    params = (list(CASES), sorted({rows(100_000), rows(1_000_000)}))
    param_names = ("case", "n")

    def setup(self, case: str, n: int) -> None:
        self.X, self.k, self.keywords = CASES[case](np.random.default_rng(0), n)
        candidates = self.keywords.get("candidates", self.X)
        self.centers = np.random.default_rng(0).choice(candidates, self.k, replace=False)

    def track_greedy_capture(self, case: str, n: int) -> float:
        ours = seconds(lambda: fairk.greedy_capture(self.X, self.k, **self.keywords))
        return ours / brute_force_seconds(self.X, self.k, self.keywords)

    def track_audit_core(self, case: str, n: int) -> float:
        ours = seconds(lambda: fairk.audit_core(self.X, self.centers, self.k, **self.keywords))
        return ours / brute_force_seconds(self.X, self.k, self.keywords)

    def track_bytes_a_row(self, case: str, n: int) -> float:
        """The larger peak of Greedy Capture and of all the audits."""
        capture = peak_megabytes(fairk.greedy_capture, self.X, self.k, **self.keywords)
        audit = peak_megabytes(fairk.audit, self.X, self.centers, self.k, **self.keywords)
        return 1e6 * max(capture, audit) / n

    track_bytes_a_row.unit = "bytes"  # type: ignore[attr-defined]


class WideRows(Ratios):
    """A few points with very many features, against computing all their distances once."""

    params = ([(50, 100_000), (400, 20_000)],)
    param_names = ("shape",)

    def setup(self, shape: tuple[int, int]) -> None:
        self.X = np.random.default_rng(0).normal(size=(shape[0], rows(shape[1])))

    def track_audit(self, shape: tuple[int, int]) -> float:
        return ratio(lambda: fairk.audit(self.X, self.X[:5], 5), lambda: cdist(self.X, self.X))

    def track_greedy_capture(self, shape: tuple[int, int]) -> float:
        return ratio(lambda: fairk.greedy_capture(self.X, 5), lambda: cdist(self.X, self.X))


class HugeOutlier(Ratios):
    """One ball that must reach a row at 1e20, which the float32 filter cannot see, against all distances."""

    params = ([1, 2],)
    param_names = ("workers",)

    def track_greedy_capture(self, workers: int) -> float:
        X = np.random.default_rng(0).normal(size=(rows(3000), 70))
        X[0] = 1e20
        return ratio(lambda: fairk.greedy_capture(X, 1, workers=workers), lambda: cdist(X, X))
