"""Catchments of whole census areas for schools of unequal size, in a made-up, segregated town.

It shows what the schools' capacities, and then a mixed intake, cost in travel and in proportional fairness.
"""

import numpy as np

import fairk

AREAS = 300
SEATS = np.array([900, 1200, 1500, 1500, 2100, 2700])

rng = np.random.default_rng(0)
neighbourhoods = rng.uniform(0, 10, size=(12, 2))  # in km
areas = neighbourhoods[rng.integers(12, size=AREAS)] + rng.normal(scale=0.7, size=(AREAS, 2))
children = rng.integers(10, 50, AREAS)
poor = rng.binomial(children, 0.7 - 0.05 * areas[:, 0])  # the west is poorer
census = fairk.HeadCounts({"low income": poor, "others": children - poor})
schools = neighbourhoods[: len(SEATS)]
town = fairk.Instance(areas, sample_weight=children)


def describe(name: str, plan: fairk.Clustering) -> None:
    report = fairk.audit_balance(plan.labels, census)
    low, fullest = report.counts[0][:, 0] / report.loads, (report.loads / SEATS).max()
    trip = plan.cost.median / children.sum()
    core = fairk.audit_core(town, schools, len(schools), labels=plan.labels)
    print(f"{name:26}{fullest:8.0%}{low.min():8.0%} to {low.max():.0%}{trip:9.2f} km{core.alpha:13.2f}")


def catchments(*bounds: fairk.Load | fairk.Parity, objective: str = "median") -> fairk.Clustering:
    return fairk.balanced_assign(town, schools, census, bounds=bounds, objective=objective)


seats = fairk.Load(lower=SEATS / 2, upper=SEATS)
print(f"{'Plan':26}{'Fullest':>8}{'Low income':>15}{'Mean trip':>12}{'Core factor':>13}")
describe("nearest school", fairk.assign(town, schools))
describe("seats", catchments(seats))
describe("seats, Parity(0.8)", catchments(seats, fairk.Parity(0.8)))
describe("seats, Parity(0.95)", catchments(seats, fairk.Parity(0.95)))
describe("seats, Parity(0.95), core", catchments(seats, fairk.Parity(0.95), objective="core"))
