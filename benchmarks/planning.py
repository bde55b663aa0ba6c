"""From a routing engine's long table to an instance."""

from typing import Any

import numpy as np
import pandas as pd

import fairk

from .datasets import read
from .measure import Ratios, ratio, rows


def from_pairs_over_pivot(table: pd.DataFrame, people: Any) -> float:
    return ratio(
        lambda: fairk.Instance.from_pairs(
            table.from_id, table.to_id, table.travel_time, sample_weight=people
        ),
        lambda: table.pivot(index="from_id", columns="to_id", values="travel_time"),
        repeats=5,
    )


class BeloHorizonte(Ratios):
    """Travel times between 898 cells with text ids: all 748,437, and those of at most 45 minutes."""

    params = (120, 45)
    param_names = ("minutes",)

    def setup(self, minutes: int) -> None:
        self.table = read("belo_horizonte_minutes.csv.gz").query(f"travel_time <= {minutes}")
        self.people = read("belo_horizonte_cells.csv").set_index("id").population

    def track_from_pairs_over_pivot(self, minutes: int) -> float:
        """Target: 3."""
        return from_pairs_over_pivot(self.table, self.people)


class ShuffledPairs(Ratios):
    """20,000 origins with integer ids and 50 of 500 destinations each, in no order."""

    def setup(self) -> None:
        rng, n = np.random.default_rng(0), rows(20_000)
        pairs = rng.choice(n * 500, n * 50, replace=False)
        self.table = pd.DataFrame(
            {"from_id": 7 * (pairs // 500), "to_id": pairs % 500, "travel_time": rng.random(len(pairs))}
        )

    def track_from_pairs_over_pivot(self) -> float:
        return from_pairs_over_pivot(self.table, None)


def by_income_decile() -> pd.DataFrame:
    """Twenty centres for Belo Horizonte, where a journey of over 45 minutes does not count."""
    trips = read("belo_horizonte_minutes.csv.gz").query("travel_time <= 45")
    cells = read("belo_horizonte_cells.csv").set_index("id")
    city = fairk.Instance.from_pairs(
        trips.from_id, trips.to_id, trips.travel_time, sample_weight=cells.population
    )
    return pd.DataFrame(fairk.cluster(city, 20).table(by=cells.income_decile))
