"""Capacities, weights and equal sizes, against known optima, k-means-constrained and KMeans."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import milp
from scipy.spatial.distance import cdist

import fairk

from . import datasets
from .measure import QUICK, Ratios, kmeans, peak_megabytes, ratio, rows, seconds


class CapacitatedMedians:
    """OR-Library's ten capacitated p-median problems. Demand fills capacity, but does not weight the cost."""

    unit, timeout = "percent", 600

    def setup(self) -> None:
        paths = sorted(datasets.data_path("or-library").glob("pmedcap*.npz"))
        self.problems = [dict(np.load(path)) for path in paths[: 1 if QUICK else None]]

    def solve(self, problem: dict[str, Any]) -> fairk.Clustering:
        return fairk.balanced_cluster(
            problem["distances"] / problem["demand"][:, None],
            int(problem["k"]),
            bounds=fairk.Load(upper=problem["capacity"]),
            metric="precomputed",
            sample_weight=problem["demand"],
        )

    def gaps(self) -> list[float]:
        return [100 * (self.solve(problem).cost.median / problem["optimum"] - 1) for problem in self.problems]

    def track_mean_gap(self) -> float:
        return float(np.mean(self.gaps()))

    def track_worst_gap(self) -> float:
        return float(max(self.gaps()))

    def track_longest(self) -> float:
        return max(seconds(lambda problem=problem: self.solve(problem)) for problem in self.problems)

    track_longest.unit = "seconds"


def over_optimum(distances: Any, weights: Any, seats: Any) -> float:
    """The cost of `balanced_assign` over a lower bound: its own, or if that is 1% off, HiGHS's."""
    n, k = distances.shape
    result = fairk.balanced_assign(
        distances, range(k), bounds=fairk.Load(upper=seats), metric="precomputed", sample_weight=weights
    )
    bound = result.assignment_bound
    if result.cost.median > 1.01 * bound:
        once, loads = sparse.kron(sparse.eye(n), np.ones((1, k))), sparse.kron(weights[None], sparse.eye(k))
        costs, rules = (distances * weights[:, None]).ravel(), [(once, 1, 1), (loads, 0, seats)]
        fits, options = (weights[:, None] <= seats).ravel(), {"mip_rel_gap": 3e-3, "time_limit": 5}
        solved = milp(costs, integrality=1, bounds=(0, fits), constraints=rules, options=options)
        bound = max(bound, solved.mip_dual_bound)
    return float(result.cost.median / bound)


class FarHall(Ratios):
    """One large school among small ones, which fits only a hall in the far corner."""

    params = (((500, 20), (5000, 100)),)
    param_names = ("size",)

    def track_cost_over_optimum(self, size: tuple[int, int]) -> float:
        rng, (n, k) = np.random.default_rng(0), size
        schools, halls, weights, seats = rng.random((n, 2)), rng.random((k, 2)), np.ones(n), np.full(k, 100)
        schools[0], halls[0], weights[0], seats[0] = 0, 1, 120, 120
        return over_optimum(cdist(schools, halls), weights, seats)


class HeavyPoints(Ratios):
    """200 cases of 40 to 400 points, with log-normal weights and seats, and 5% of room or more."""

    def case(self, seed: int) -> tuple[Any, Any, Any]:
        rng = np.random.default_rng(seed)
        n, k = rng.integers(40, 400), rng.integers(4, 21)
        while True:
            weights, seats = (
                rng.lognormal(0, rng.uniform(0.5, 1.8), n),
                rng.lognormal(0, rng.uniform(0.3, 1.2), k),
            )
            seats *= weights.sum() * rng.uniform(1.05, 1.3 if seed % 4 else 2) / seats.sum()
            if weights.max() <= seats.max():
                return cdist(rng.random((n, 2)), rng.random((k, 2))), weights, seats

    def track_worst_cost_over_optimum(self) -> float:
        ratios = []
        for seed in range(1000, 1002 if QUICK else 1200):
            try:
                ratios.append(over_optimum(*self.case(seed)))
            except fairk.ConstraintError as error:  # the heaviest few may not fit together
                assert error.proved
        return max(ratios)


class Lattice(Ratios):
    """Seven sites on a 9 × 9 lattice, whose candidates hold 3, 6 or 15 points."""

    def track_center_over_median(self) -> float:
        """The worst ratio of the two objectives' largest distances."""
        points, ratios = np.array(list(np.ndindex(9, 9)), float), []
        for seed in range(1 if QUICK else 10):
            seats = fairk.Load(upper=np.random.default_rng(seed).choice([3, 6, 15], 81, p=[0.5, 0.3, 0.2]))
            center, median = (
                fairk.balanced_cluster(
                    points, 7, bounds=seats, metric="manhattan", objective=name
                ).cost.center
                for name in ("center", "median")
            )
            ratios.append(center / median)
        return max(ratios)


class GeorgiaAt150(Ratios):
    """150 sites among all of Georgia's block groups, with loads up to 1.2 times the mean."""

    params = (False, True)
    param_names = ("proportional",)

    def track_time_over_uncapped(self, proportional: bool) -> float:
        places, people = self.state
        instance, k = (
            fairk.Instance(places, metric="great_circle", sample_weight=people),
            10 if QUICK else 150,
        )
        cap = fairk.Load(upper=1.2, relative=True)
        return ratio(
            lambda: fairk.balanced_cluster(instance, k, bounds=cap, proportional=proportional),
            lambda: fairk.cluster(instance, k, jr=False, proportional=proportional),
        )

    def setup(self, proportional: bool) -> None:
        self.state = datasets.block_groups("13")


class Georgia(Ratios):
    """Forty sites for Georgia's peopled block groups, among every 12th of the first 7,200."""

    def setup(self) -> None:
        places, people = datasets.block_groups("13")
        places, self.people = places[people > 0], people[people > 0]
        self.sites = places[:7200:12]
        self.instance = fairk.Instance(
            places, metric="great_circle", candidates=self.sites, sample_weight=self.people
        )

    def capped(self) -> fairk.Clustering:
        return fairk.balanced_cluster(self.instance, 40, bounds=fairk.Load(upper=1.25, relative=True))

    def track_mean_distance(self) -> float:
        return self.capped().cost.median / self.people.sum()

    track_mean_distance.unit = "km"

    def track_time_over_uncapped(self) -> float:
        return ratio(self.capped, lambda: fairk.cluster(self.instance, 40, jr=False))

    def own_capacities(self) -> fairk.Clustering:
        """Fifteen sites are fixed, and each candidate holds from 0.75 to 1.75 times the mean load."""
        rng = np.random.default_rng(0)
        bounds = fairk.Load(upper=rng.uniform(0.75, 1.75, len(self.sites)), relative=True)
        return fairk.balanced_cluster(
            self.instance, 40, bounds=bounds, fixed=rng.choice(self.sites, 15, replace=False)
        )

    def track_cost_over_bound_with_own_capacities(self) -> float:
        result = self.own_capacities()
        return result.cost.median / result.assignment_bound

    def track_mean_distance_with_scarce_capacities(self) -> float:
        """Each candidate holds from 0.3 to 1.6 times the mean load, so the choice of sizes matters."""
        bounds = fairk.Load(upper=np.random.default_rng(0).uniform(0.3, 1.6, len(self.sites)), relative=True)
        return fairk.balanced_cluster(self.instance, 40, bounds=bounds).cost.median / self.people.sum()

    track_mean_distance_with_scarce_capacities.unit = "km"


class Schools(Ratios):
    """Twelve schools for a state, with 10% of spare seats and the largest three times the smallest.

    The two groups are made up: one's share runs from about 10% in the west to 60% in the east, with noise.
    """

    params = ("32", "13")
    param_names = ("state",)

    def setup(self, state: str) -> None:
        rng, (places, people) = np.random.default_rng(0), datasets.block_groups(state)
        east = places[:, 1].argsort().argsort() / len(places)
        first = rng.binomial(
            people.astype(int), np.clip(0.1 + 0.5 * east + rng.normal(0, 0.1, len(east)), 0, 1)
        )
        self.places, self.heads = places, fairk.HeadCounts({"first": first, "second": people - first})
        self.schools = rng.choice(places, 12, replace=False, p=people / people.sum())
        seats = np.linspace(1, 3, 12)
        self.bounds = [fairk.Parity(0.8), fairk.Load(upper=1.1 * people.sum() * seats / seats.sum())]

    def assign(self) -> fairk.Clustering:
        return fairk.balanced_assign(
            self.places, self.schools, self.heads, bounds=self.bounds, metric="great_circle"
        )

    def track_cost_over_bound(self, state: str) -> float:
        result = self.assign()
        return result.cost.median / result.assignment_bound

    def track_seconds(self, state: str) -> float:
        return seconds(self.assign)

    track_seconds.unit = "seconds"


class EqualAdult(Ratios):
    """The first 10,000 rows of Adult in 20 clusters of equal size, against one k-means-constrained start."""

    def setup(self) -> None:
        self.X = datasets.adult()[0][: rows(10_000)]

    def ours(self) -> float:
        return fairk.balanced_cluster(self.X, 20).cost.means

    def peer(self) -> float:
        from k_means_constrained import KMeansConstrained

        sizes = len(self.X) // 20, -(-len(self.X) // 20)
        labels = KMeansConstrained(20, *sizes, n_init=1, random_state=0).fit(self.X).labels_
        return sum(float(self.X[labels == c].var(axis=0).sum() * (labels == c).sum()) for c in range(20))

    def track_time(self) -> float:
        return ratio(self.ours, self.peer)

    def track_cost(self) -> float:
        return self.ours() / self.peer()


class EqualLogNormal(Ratios):
    """Equal sizes for 5,000 log-normal points in the plane, against the uncapped call."""

    params = [50] if QUICK else [50, 100, 200, 350, 500]
    param_names = ("k",)

    def track_time_over_uncapped(self, k: int) -> float:
        X = np.random.default_rng(0).lognormal(size=(rows(5000), 2))
        return ratio(lambda: fairk.balanced_cluster(X, k), lambda: fairk.cluster(X, k, jr=False))


def gaussians_16d(count: int) -> Any:
    """100,000 points from unit Gaussians whose means have deviation 2."""
    rng, n = np.random.default_rng(0), rows(100_000)
    return 2 * rng.normal(size=(count, 16))[rng.integers(count, size=n)] + rng.normal(size=(n, 16))


class EqualBatches(Ratios):
    """400 clusters of equal size, against one KMeans fit. The more Gaussians, the sooner that converges."""

    params = [30] if QUICK else [1, 30, 400]
    param_names = ("gaussians",)
    k = 20 if QUICK else 400

    def setup(self, gaussians: int) -> None:
        self.X = gaussians_16d(gaussians)

    def track_time(self, gaussians: int) -> float:
        return ratio(lambda: fairk.balanced_cluster(self.X, self.k), lambda: kmeans(self.X, self.k))

    def track_cost(self, gaussians: int) -> float:
        return fairk.balanced_cluster(self.X, self.k).cost.means / kmeans(self.X, self.k).inertia_


class ManyBatches:
    """Equal sizes for the 30 Gaussians. Memory should not grow with k."""

    unit, timeout = "MB", 600
    params = [20] if QUICK else [400, 2000]
    param_names = ("k",)

    def track_memory(self, k: int) -> float:
        return peak_megabytes(fairk.balanced_cluster, gaussians_16d(30), k)
