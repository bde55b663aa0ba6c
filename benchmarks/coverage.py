"""Covers of real maps, and siting on a road network. See docs/performance/travel-times.md."""

import time
from typing import Any, ClassVar

import numpy as np

import fairk

from . import datasets
from .bound import gap_of
from .measure import QUICK, Ratios


def with_sites(places: Any, people: Any, sites: Any) -> fairk.Instance:
    return fairk.Instance(places, metric="great_circle", candidates=places[sites], sample_weight=people)


class NewMexico(Ratios):
    """Its peopled block groups, with every fourth as a site, within 15 km. A plan must be proved best."""

    unit = "people or sites"

    def setup(self) -> None:
        places, people = datasets.block_groups("35")
        self.state = with_sites(places[people > 0], people[people > 0], slice(None, None, 4))

    def proved(self, **asked: Any) -> Any:
        plan = fairk.cover(self.state, 15, **asked)
        assert plan.optimal
        return plan

    def track_people_for_20_sites(self) -> float:
        """Target: 1,675,379."""
        return float(self.proved(k=20).covered)

    def track_sites_for_nine_tenths(self) -> int:
        """Target: 39."""
        return len(self.proved(share=0.9).centers)

    def track_people_for_a_budget(self) -> float:
        """Target: 1,891,436."""
        return float(self.proved(budget=40, costs=1 + np.arange(self.state.n_candidates) % 3).covered)


class Gaps(Ratios):
    """Block groups, with some of them at random as sites."""

    cases: ClassVar = {  # the state's code, the number of sites, the distance in km, and k
        "US": ("", 8000, 30, 500),
        "Georgia": ("13", 2000, 15, 60),
        "Ohio": ("39", 1000, 15, 50),
        "Washington": ("53", 1500, 20, 30),
    }
    params = list(cases)[-1:] if QUICK else list(cases)
    param_names = ("state",)

    def setup(self, state: str) -> None:
        code, count, within, k = ("32", 100, 20, 5) if QUICK else self.cases[state]
        places, people = datasets.block_groups(code)
        sites = np.sort(np.random.default_rng(0).permutation(len(places))[:count])
        start = time.process_time()
        self.plan: Any = fairk.cover(with_sites(places, people, sites), within, k=k)
        self.seconds = time.process_time() - start

    def track_proved_gap(self, state: str) -> float:
        """Target for the US: 0.01."""
        return float(self.plan.cover_bound / self.plan.covered - 1)

    def track_seconds(self, state: str) -> float:
        return self.seconds

    track_seconds.unit = "seconds"  # type: ignore[attr-defined]


class Chicago(Ratios):
    """Its links, with the trips that start at each node as weights and any node as a site, at k = 20."""

    unit = "miles"

    def setup(self) -> None:
        self.links = datasets.read("chicago_links.csv")
        self.trips = datasets.read("chicago_nodes.csv").set_index("node").trips

    def plan(self) -> Any:
        links = self.links.from_node, self.links.to_node, self.links.miles
        return fairk.cluster(
            fairk.Instance.from_network(*links, sample_weight=self.trips), 20, jr=False, bound=True
        )

    def track_mean_journey(self) -> float:
        """Target: 5.94."""
        return float(self.plan().summary()["mean"])

    def track_proved_gap(self) -> float:
        return gap_of(self.plan())

    track_proved_gap.unit = "ratio"  # type: ignore[attr-defined]
