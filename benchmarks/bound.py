"""The proved gap, proved optima, and the worst group. See docs/performance/bound.md."""

import time
from typing import Any, ClassVar

import numpy as np

import fairk

from . import datasets
from .measure import QUICK, Ratios, rows


def gap_of(result: Any) -> float:
    return float(result.cost.median / result.lower_bound - 1)


def timed(instance: fairk.Instance, k: int, **keywords: Any) -> tuple[Any, float]:
    """A k-median result without constraints, and its processor time."""
    start = time.process_time()
    result = fairk.cluster(instance, k, **{"objective": "median", "jr": False, **keywords})
    return result, time.process_time() - start


class States(Ratios):
    """Block groups, weighted by population, with any as a site."""

    cases: ClassVar = {  # the state's code, and k
        "Nevada": ("32", 40),
        "Arizona": ("04", 40),
        "New York": ("36", 40),
        "Georgia": ("13", 150),
        "Ohio": ("39", 25),
        "Texas": ("48", 100),
    }
    params = list(cases)[:1] if QUICK else list(cases)
    param_names = ("state",)

    def setup(self, state: str) -> None:
        code, k = self.cases[state]
        places, people = datasets.block_groups(code)
        instance = fairk.Instance(places, metric="great_circle", sample_weight=people)
        self.plain_seconds = timed(instance, k)[1]
        self.result, self.seconds = timed(instance, k, bound=True)

    def track_proved_gap(self, state: str) -> float:
        """Target: 0.005."""
        return gap_of(self.result)

    def track_time_over_the_plain_call(self, state: str) -> float:
        """Target: 50, or 5 seconds."""
        return self.seconds / self.plain_seconds


class Plane(Ratios):
    """1,300 points in 25 Gaussian clusters of different widths."""

    params = (5, 500) if QUICK else (5, 10, 20, 50, 100, 200, 300, 500)
    param_names = ("k",)

    def track_worst_proved_gap(self, k: int) -> float:
        """Of three draws. Target: 0.003."""
        gaps = []
        for rng in map(np.random.default_rng, range(1 if QUICK else 3)):
            middles, labels = rng.uniform(0, 100, (25, 2)), rng.integers(25, size=rows(1300))
            X = middles[labels] + rng.normal(size=(len(labels), 2)) * rng.uniform(1, 5, 25)[labels, None]
            gaps.append(gap_of(timed(fairk.Instance(X), k, bound=True)[0]))
        return max(gaps)


class Exact(Ratios):
    """1,000 evenly spaced block groups with people, as points and as sites, at k = 25."""

    unit = "seconds"
    codes: ClassVar = {"Nevada": "32", "Arizona": "04", "New York": "36", "Georgia": "13", "Ohio": "39"}
    params = list(codes)[:1] if QUICK else list(codes)
    param_names = ("state",)

    def setup(self, state: str) -> None:
        places, people = datasets.block_groups(self.codes[state])
        peopled = np.flatnonzero(people)
        some = peopled[np.linspace(0, len(peopled) - 1, 100 if QUICK else 1000).astype(int)]
        self.instance = fairk.Instance(places[some], metric="great_circle", sample_weight=people[some])

    def track_seconds_to_prove(self, state: str) -> float:
        result, seconds = timed(self.instance, 25, exact=True)
        assert result.optimal
        return seconds


class IncomeDeciles(Ratios):
    """Belo Horizonte's journeys by public transport, at k = 20."""

    unit = "minutes"

    def setup(self) -> None:
        trips = datasets.read("belo_horizonte_minutes.csv.gz")
        cells = datasets.read("belo_horizonte_cells.csv").set_index("id")
        pairs = trips.from_id, trips.to_id, trips.travel_time
        self.city = fairk.Instance.from_pairs(*pairs, sample_weight=cells.population)
        self.deciles = cells.income_decile

    def worst_mean(self, **keywords: Any) -> float:
        return float(timed(self.city, 20, **keywords)[0].table(self.deciles)["mean"].max())

    def track_worst_mean_by_default(self) -> float:
        return self.worst_mean()

    def track_worst_mean(self) -> float:
        """Target: 17.0."""
        return self.worst_mean(objective=fairk.WorstGroup(self.deciles))

    def track_bound_on_the_worst_mean(self) -> float:
        return float(
            timed(self.city, 20, objective=fairk.WorstGroup(self.deciles), bound=True)[0].lower_bound
        )


class Counties(Ratios):
    """A state's block groups, with its counties as the groups."""

    unit = "km"
    cases: ClassVar = {  # the state's code, and k
        "New Mexico": ("35", 15),
        "Colorado": ("08", 30),
        "Kansas": ("20", 25),
        "Texas": ("48", 50),
    }
    params = (list(cases)[:1] if QUICK else list(cases), ["median", "center", "WorstGroup"])
    param_names = ("state", "objective")

    def setup(self, state: str, objective: str) -> None:
        code, self.k = self.cases[state]
        places, people = datasets.block_groups(code)
        self.instance = fairk.Instance(places, metric="great_circle", sample_weight=people)
        self.counties = datasets.read("us_block_groups_2020.csv", code).geoid.str[:5].to_numpy()

    def track_worst_mean(self, state: str, objective: str) -> float:
        goal = fairk.WorstGroup(self.counties) if objective == "WorstGroup" else objective
        return float(timed(self.instance, self.k, objective=goal)[0].table(self.counties)["mean"].max())
