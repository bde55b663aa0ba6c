"""Sparse travel times, and the people whom a cut-off strands. See docs/performance/travel-times.md."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.spatial import KDTree

import fairk

from . import datasets
from .measure import QUICK, Ratios, peak_megabytes, ratio, seconds

EARTH_KM = 6371.0088
MINUTES_PER_KM = 1.2  # as the crow flies: 65 km/h on roads that are 1.3 times as long
CUT_OFF = 60
SEEDS = 5


def minutes_of(chords: Any) -> Any:
    return 2 * np.arcsin(chords / 2) * EARTH_KM * MINUTES_PER_KM


def places_and_sites(state: str, count: int | None) -> tuple[Any, Any, Any]:
    """Block groups as unit vectors, `count` of them at random (None for all), and their populations."""
    places, people = datasets.block_groups(state)
    vectors = datasets.unit_vectors(places)
    chosen = np.random.default_rng(0).permutation(len(vectors))[:count]
    return vectors, vectors[np.sort(chosen)], people


def within_an_hour(state: str, count: int | None) -> tuple[Any, Any]:
    """A state's sparse matrix of minutes, cut off at an hour, and its populations."""
    vectors, sites, people = places_and_sites(state, count)
    chord = 2 * np.sin(CUT_OFF / MINUTES_PER_KM / EARTH_KM / 2)
    pairs = KDTree(vectors).sparse_distance_matrix(KDTree(sites), chord, output_type="ndarray")
    shape = len(vectors), len(sites)
    return sparse.csr_array((minutes_of(pairs["v"]), (pairs["i"], pairs["j"])), shape), people


def fifty_nearest(state: str, count: int) -> tuple[Any, Any]:
    """The minutes from each block group to its 50 nearest of `count` sites, and the populations."""
    vectors, sites, people = places_and_sites(state, count)
    chords, nearest = KDTree(sites).query(vectors, 50)
    starts = np.arange(0, nearest.size + 1, 50, dtype=np.int32)
    parts = minutes_of(chords).ravel(), nearest.ravel().astype(np.int32), starts
    return sparse.csr_array(parts, (len(vectors), len(sites))).sorted_indices(), people


def belo_horizonte(cut_off: float) -> tuple[Any, Any]:
    """The sparse minutes by public transport between the city's cells, and their populations."""
    cells = pd.read_csv(datasets.data_path("belo_horizonte_cells.csv"), index_col="id")
    pairs = pd.read_csv(datasets.data_path("belo_horizonte_minutes.csv.gz"))
    pairs = pairs[pairs.travel_time <= cut_off]
    ends = cells.index.get_indexer(pairs.from_id), cells.index.get_indexer(pairs.to_id)
    X = sparse.coo_array((pairs.travel_time.to_numpy(float), ends), (len(cells), len(cells)))
    return X.tocsr(), cells.population.to_numpy(float)


def dense(X: Any) -> Any:
    stored, matrix = X.tocoo(), np.full(X.shape, np.inf)
    matrix[stored.coords] = stored.data
    return matrix


def cluster_and_audit(X: Any, k: int, people: Any) -> object:
    instance = fairk.Instance(X, metric="precomputed", sample_weight=people)
    return fairk.audit(instance, fairk.cluster(instance, k).centers, k)


def jr_cuts(matrix: Any, people: Any, centers: Any, k: int) -> list[Any]:
    """For each candidate at which these centres violate JR, a row c with c @ x ≥ 1 for all fair centres x.

    Fair centres serve enough of the coalition, within its radius, to leave it less than large. The people
    must be whole numbers.
    """
    now, most, cuts = matrix[:, centers].min(axis=1), np.ceil(people.sum() / k) - 1, []
    for there in matrix.T:
        rows = np.flatnonzero(there < now)
        if people[rows].sum() > most:
            radii = there[rows, None]
            coalitions = (there[rows] <= radii) & (radii < now[rows])
            heaviest = (coalitions @ people[rows]).argmax()
            members = rows[coalitions[heaviest]]
            if (excess := people[members].sum() - most) > 0:
                cuts.append(np.minimum(people[members] @ (matrix[members] <= radii[heaviest]) / excess, 1))
    return cuts


def fewest_stranded(X: Any, k: int, people: Any, jr: bool = False) -> float:
    """HiGHS's lower bound, within 0.1%, on the weight that k centres leave unreached, under JR if asked.

    This is the maximal covering program of Church and ReVelle (1974), with like points merged. JR's cuts are
    added until the optimum breaks none.
    """
    matrix = dense(X)
    reaches, group = np.unique(matrix < np.inf, axis=0, return_inverse=True)
    n, m = reaches.shape
    is_site = np.repeat([1, 0], [m, n])
    constraints = [(sparse.hstack([sparse.csr_array(reaches), sparse.eye_array(n)]), 1), (is_site, k, k)]
    while True:
        found = optimize.milp(
            np.append(np.zeros(m), np.bincount(group.ravel(), people)),
            integrality=is_site,
            bounds=(0, 1),
            constraints=[optimize.LinearConstraint(*each) for each in constraints],
            options={"mip_rel_gap": 1e-3},
        )
        assert found.status == 0
        if not jr or not (cuts := jr_cuts(matrix, people, np.flatnonzero(found.x[:m] > 0.5), k)):
            return float(found.mip_dual_bound)
        constraints.append((np.pad(cuts, [(0, 0), (0, n)]), 1))


class SparseOverDense(Ratios):
    """Belo Horizonte's journeys of up to 45 minutes, at k = 20."""

    def setup(self) -> None:
        self.X, self.people = belo_horizonte(10 if QUICK else 45)

    def track_cluster_and_audit(self) -> float:
        """Target: 1."""
        calls = (partial(cluster_and_audit, X, 20, self.people) for X in (self.X, dense(self.X)))
        return ratio(*calls, repeats=5)


class WholeCountry(Ratios):
    """Every US block group's 50 nearest of 8,000 sites, at k = 1,000."""

    def setup(self) -> None:
        self.X, self.people = fifty_nearest("32", 200) if QUICK else fifty_nearest("", 8000)
        self.k = self.X.shape[1] // 8

    def track_memory_over_matrix(self) -> float:
        """Target: 4. The matrix itself is counted."""
        size = (self.X.data.nbytes + self.X.indices.nbytes + self.X.indptr.nbytes) / 1e6
        return float(1 + peak_megabytes(cluster_and_audit, self.X, self.k, self.people) / size)

    def track_seconds(self) -> float:
        return seconds(partial(cluster_and_audit, self.X, self.k, self.people))

    track_seconds.unit = "seconds"  # type: ignore[attr-defined]


class Stranding(Ratios):
    """The most that five seeds strand, over the least that is possible. Target: 1.01."""

    cases: ClassVar = {  # the state's code, the number of sites, k, and whether JR is required
        "Nevada": ("32", None, 20, False),
        "Nebraska": ("31", None, 25, False),
        "Colorado": ("08", 600, 30, False),
        "Minnesota": ("27", 400, 30, False),
        "Texas": ("48", 400, 60, False),
        "California": ("06", 400, 40, False),
        "Oregon": ("41", 200, 25, False),
        "Oklahoma": ("40", 150, 22, False),
        "Montana, JR": ("30", 300, 20, True),
        "New Mexico, JR": ("35", 400, 20, True),
        "Kansas, JR": ("20", 250, 25, True),
        "Iowa, JR": ("19", 200, 20, True),
        "Minnesota, JR": ("27", 100, 20, True),
        "Utah, JR": ("49", 80, 12, True),
        "Wisconsin, JR": ("55", 80, 15, True),
    }
    params = list(cases)[-1:] if QUICK else list(cases)
    param_names = ("state",)

    def setup(self, state: str) -> None:
        code, sites, self.k, self.jr = ("32", 20, 4, True) if QUICK else self.cases[state]
        X, people = within_an_hour(code, sites)
        self.instance = fairk.Instance(X, metric="precomputed", sample_weight=people)
        self.least = fewest_stranded(X, self.k, people, self.jr)

    def track_worst_over_least(self, state: str) -> float:
        results = (fairk.cluster(self.instance, self.k, jr=self.jr, rng=seed) for seed in range(SEEDS))
        return max(result.unreached for result in results) / self.least
