"""`fairk.cluster(proportional=...)` on census block groups: how near to proportion, and for how much travel.

``python -m benchmarks.proportional_cluster`` prints the manual's tables, and draws its curves.
"""

import math
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

import fairk

from . import datasets
from .measure import Ratios

# Each place's prefix in the census ids, and its k. The method was tuned on the first six only.
PLACES = {
    "Georgia": ("13", 150),
    "Arizona": ("04", 100),
    "Nevada": ("32", 40),
    "New York": ("36", 40),
    "California": ("06", 200),
    "US": ("", 435),
    "Massachusetts": ("25", 40),
    "Michigan": ("26", 110),
    "Oregon": ("41", 60),
    "Tennessee": ("47", 99),
    "Utah": ("49", 29),
    "Virginia": ("51", 140),
}
# The mean km of a k-median whose weights were divided by the distance to the 24th nearest of 24k people.
REFERENCE_KM = {
    "Georgia": 7.36,
    "Arizona": 7.03,
    "Nevada": 7.89,
    "New York": 12.25,
    "California": 6.62,
    "US": 26.5,
}
# Atlanta's five core counties, and that of Las Vegas.
CITY_COUNTIES = {"Georgia": ["13121", "13089", "13135", "13067", "13063"], "Nevada": ["32003"]}


def place(name: str) -> tuple[fairk.Instance, int]:
    """A place's block groups, weighted by people, and its k."""
    prefix, k = PLACES[name]
    points, people = datasets.block_groups(prefix)
    return fairk.Instance(points, metric="great_circle", sample_weight=people), k


def target(k: int) -> int:
    return math.ceil(math.sqrt(k) / 2)


def discrepancy(instance: fairk.Instance, result: fairk.Clustering) -> int:
    return fairk.audit_discrepancy(instance, result.centers, result.k).discrepancy


def mean_km(result: fairk.Clustering) -> float:
    return float(result.summary()["mean"])


class Discrepancy(Ratios):
    """Over half the root of k, rounded up. Target: 1."""

    params: ClassVar = [list(PLACES)]
    param_names: ClassVar = ["place"]

    def setup(self, name: str) -> None:
        self.instance, self.k = place(name)

    def track_discrepancy_over_target(self, name: str) -> float:
        result = fairk.cluster(self.instance, self.k, proportional=True)
        return discrepancy(self.instance, result) / target(self.k)


class Travel(Ratios):
    """Target: 1.03."""

    params: ClassVar = [list(REFERENCE_KM)]
    param_names: ClassVar = ["place"]

    def setup(self, name: str) -> None:
        self.instance, self.k = place(name)

    def track_mean_distance_over_reference(self, name: str) -> float:
        return mean_km(fairk.cluster(self.instance, self.k, proportional=True)) / REFERENCE_KM[name]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_places() -> None:
    """The table of docs/performance/proportional.md."""
    print_row("Place", "k", "Plain", "Proportional", "Target", "Plain km", "Proportional km", "÷ reference")
    for name in PLACES:
        instance, k = place(name)
        results = fairk.cluster(instance, k, jr=False), fairk.cluster(instance, k, proportional=True)
        counts, means = [discrepancy(instance, result) for result in results], list(map(mean_km, results))
        over_reference = f"{means[1] / REFERENCE_KM[name]:.2f}" if name in REFERENCE_KM else ""
        print_row(name, k, *counts, target(k), *(f"{mean:.2f}" for mean in means), over_reference)


def compare_calls(name: str, axes: Any) -> None:
    """Print a state's rows of the table in docs/choosing.md, and draw its curve."""
    instance, k = place(name)
    counties = datasets.read("us_block_groups_2020.csv", PLACES[name][0]).geoid.str[:5]
    in_city = counties.isin(CITY_COUNTIES[name]).to_numpy()
    print(f"\n{name}: the city is due {k * np.average(in_city, weights=instance.weights):.1f} of {k} centres")
    print_row("Call", "In the city", "Discrepancy", "Shortfall", "Mean km", "City", "Elsewhere", "Farthest")
    calls: dict[str, dict[str, Any]] = {
        "jr=False": {"jr": False},
        "shortfall=0": {"shortfall": 0},
        "proportional=0.5": {"proportional": 0.5},
        "proportional=True": {"proportional": True},
        "apportion=in_city": {"apportion": in_city},
        'objective="center"': {"objective": "center"},
    }
    spots = {}
    for call, keywords in calls.items():
        result = fairk.cluster(instance, k, **keywords)
        count, mean = spots[call] = discrepancy(instance, result), mean_km(result)
        shortfall = fairk.audit_proportional(instance, result.centers, k).shortfall
        hosted = in_city[result.center_indices].sum()
        elsewhere, city = result.table(by=in_city)["mean"]
        means = (f"{km:.1f}" for km in (mean, city, elsewhere))
        print_row(f"`{call}`", hosted, count, shortfall, *means, f"{result.cost.center:.0f}")

    powers = np.linspace(0, 1, 9)
    results = [fairk.cluster(instance, k, proportional=power) for power in powers]
    curve = np.array([(discrepancy(instance, result), mean_km(result)) for result in results])
    axes.plot(*curve.T, "o-", markersize=4, label="proportional=t")
    for power, spot in zip(powers[::4], curve[::4], strict=True):
        axes.annotate(
            f"t = {power:g}", spot, xytext=(0, -9), textcoords="offset points", ha="right", va="top"
        )
    for call, marker in ("proportional=True", "*"), ("shortfall=0", "s"):
        axes.plot(*spots[call], marker, markersize=9, label=call)
    axes.set(title=f"{name}, k = {k}", xlabel="discrepancy, in centres", ylabel="mean distance, km")
    axes.margins(y=0.2)
    axes.set_xlim(left=0)
    axes.locator_params("x", integer=True)


def draw_trade_off(path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for name, axes in zip(CITY_COUNTIES, panels, strict=True):
        compare_calls(name, axes)
    panels[0].legend()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    print_places()
    draw_trade_off(Path(__file__).parents[1] / "docs" / "trade-off.png")
