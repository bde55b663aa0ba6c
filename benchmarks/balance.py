"""Balanced clustering at k = 10, against scikit-learn's KMeans with ten starts and the textbook LP."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import fairk

from . import datasets
from .measure import QUICK, Ratios, kmeans, ratio, rows, seconds
from .sizes import calls_on, mixture

K = 10


def cost_over_kmeans(X: Any, groups: Any, parity: float = 0.8, objective: str | None = None) -> float:
    bounds = fairk.Parity(parity)
    result = fairk.balanced_cluster(X, K, groups, bounds=bounds, objective=objective)
    assert fairk.audit_balance(result.labels, groups, bounds)
    return result.cost.means / kmeans(X, K, n_init=10).inertia_


def full_program(X: Any, centers: Any, groups: Any) -> float:
    """The fractional assignment under Parity(0.8), with a variable for every point and centre."""
    members = np.unique(groups)[:, None] == groups
    shares = members.mean(axis=1, keepdims=True)
    bounds = sparse.kron(np.vstack([0.8 * shares - members, members - shares / 0.8]), sparse.eye(K))
    once = sparse.kron(sparse.eye(len(X)), np.ones((1, K)))
    costs = cdist(X, centers, "sqeuclidean").ravel()
    result = linprog(costs, bounds, np.zeros(bounds.shape[0]), once, np.ones(len(X)))
    assert result.status == 0
    return float(result.fun)


class Adult(Ratios):
    def setup(self) -> None:
        self.X, self.people = datasets.adult()

    def track_cost_by_sex(self) -> float:
        return cost_over_kmeans(self.X, self.people.sex)

    def track_cost_by_sex_at_95(self) -> float:
        return cost_over_kmeans(self.X, self.people.sex, 0.95)

    def track_cost_by_race(self) -> float:
        return cost_over_kmeans(self.X, self.people.race)

    def track_cost_by_sex_and_race(self) -> float:
        return cost_over_kmeans(self.X, self.people[["sex", "race"]])

    def track_time_by_sex(self) -> float:
        return ratio(
            lambda: fairk.balanced_cluster(self.X, K, self.people.sex), lambda: kmeans(self.X, K, n_init=10)
        )

    def core_factor(self, objective: str | None) -> float:
        result = fairk.balanced_cluster(self.X, K, self.people.sex, objective=objective)
        return fairk.audit_core(self.X, result.centers, K, labels=result.labels).alpha

    def track_core_factor_by_default(self) -> float:
        return self.core_factor(None)

    def track_core_factor_as_objective(self) -> float:
        return self.core_factor("core")

    def track_cost_of_core_objective(self) -> float:
        return cost_over_kmeans(self.X, self.people.sex, objective="core")


class AdultByAge:
    """Adult in 20 clusters that each mirror its 49 ages, from 17 to 65 and over."""

    unit = "seconds"

    def setup(self) -> None:
        self.X, self.ages = datasets.adult()[0][:, 1:], datasets.read("adult.csv").age.clip(upper=65)

    def track_seconds(self) -> float:
        return seconds(lambda: fairk.balanced_cluster(self.X, 3 if QUICK else 20, self.ages))


class AdultAssignment(Ratios):
    def setup(self) -> None:
        self.X, people = datasets.adult()
        self.sex, self.centers = people.sex.to_numpy(), kmeans(self.X, K, n_init=10).cluster_centers_

    def assign(self) -> fairk.Clustering:
        return fairk.balanced_assign(self.X, self.centers, self.sex)

    def track_cost_over_bound(self) -> float:
        result = self.assign()
        return result.cost.means / result.assignment_bound

    def track_bound_over_full_program(self) -> float:
        return self.assign().assignment_bound / full_program(self.X, self.centers, self.sex)

    def track_time_over_full_program(self) -> float:
        return ratio(self.assign, lambda: full_program(self.X, self.centers, self.sex))


class Bank(Ratios):
    def setup(self) -> None:
        self.X, self.people = datasets.bank()

    def track_cost_by_marital(self) -> float:
        return cost_over_kmeans(self.X, self.people.marital)


class TenThousandRows(Ratios):
    """Two groups in the mixture of `sizes`, at k = 12, against one KMeans fit."""

    params = (2, 10)
    param_names = ("width",)

    def track_time(self, width: int) -> float:
        return ratio(*calls_on(mixture(rows(10_000), width))["balanced_cluster"])


class Large(Ratios):
    """Ten unit Gaussians in ten dimensions, in which one group's share runs from 10% to 90%."""

    params = (2, 5)
    param_names = ("spread_of_means",)

    def setup(self, spread: float) -> None:
        rng, n = np.random.default_rng(0), rows(2_500_000)
        blobs = rng.integers(K, size=n)
        self.X = spread * rng.normal(size=(K, 10))[blobs] + rng.normal(size=(n, 10))
        self.groups = rng.random(n) < np.linspace(0.1, 0.9, K)[blobs]

    def track_time(self, spread: float) -> float:
        return ratio(
            lambda: fairk.balanced_cluster(self.X, K, self.groups), lambda: kmeans(self.X, K, n_init=10)
        )


SIZES = {  # points, clusters, each attribute's groups, and the objective
    "two groups": (100_000, 50, [2], "means"),
    "median": (100_000, 50, [10], "median"),
    "center": (100_000, 50, [10], "center"),
    "core": (100_000, 50, [2], "core"),
    "two attributes": (100_000, 100, [2, 5], "means"),
    "many points": (1_000_000, 100, [5], "means"),
    "many groups": (4000, 10, [400], "means"),
    "many of both": (20_000, 100, [40], "means"),
    "many clusters": (5000, 1000, [2], "means"),
    "near two limits": (20_000, 500, [8], "means"),
}


class Sizes:
    """Up to 30 unit Gaussians in five dimensions, each with a make-up of its own."""

    unit, timeout = "seconds", 600
    params = ["two attributes"] if QUICK else list(SIZES)
    param_names = ("case",)

    def track_seconds(self, case: str) -> float:
        n, k, widths, objective = SIZES[case]
        rng, n, k = np.random.default_rng(0), rows(n), 3 if QUICK else k
        count = min(k, 30)
        blobs = rng.integers(count, size=n)
        X = 2 * rng.normal(size=(count, 5))[blobs] + rng.normal(size=(n, 5))
        groups = {}
        for attribute, width in enumerate(widths):
            column = (rng.normal(size=(count, width))[blobs] + rng.gumbel(size=(n, width))).argmax(axis=1)
            if n < 8 * k * width:  # with so few to a cluster, only groups of equal size can be balanced
                column[np.argsort(column + rng.random(n))] = np.arange(n) * width // n
            groups[attribute] = column
        return seconds(lambda: fairk.balanced_cluster(X, k, groups, objective=objective))
