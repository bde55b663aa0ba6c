"""Ten clinics exist and two are to be added, given travel times and populations. The region is made up.

Routing software would supply the matrix: a row for each neighbourhood, and a column for each possible site.
"""

import numpy as np

import fairk

rng = np.random.default_rng(0)

# A city that has outgrown its clinics, and a thinly settled countryside across a river.
homes = np.vstack([rng.normal([12, 30], 3, (250, 2)), rng.uniform([0, 0], [90, 60], (150, 2))])
population = np.concatenate([rng.integers(400, 1600, 250), rng.integers(300, 900, 150)])
sites = homes[np.concatenate([np.arange(20), np.arange(250, 275)])]
minutes = 2 + 1.5 * np.abs(homes[:, None] - sites).sum(axis=2)
minutes += 15 * ((homes[:, None, 0] > 45) != (sites[:, 0] > 45))  # the ferry
existing = [0, 1, 2, 3, 20, 21, 22, 23, 24, 25]

region = fairk.Instance(minutes, metric="precomputed", sample_weight=population)
K = len(existing) + 2


def describe(title, result):
    print(f"\n{title}: open sites {result.centers[len(existing) :].tolist()}")
    print(f"Mean journey {result.summary()['mean']:.1f} minutes.")
    print(fairk.audit_proportional(region, result.centers, K))
    print(fairk.audit_core(region, result.centers, K))


describe("Shortest journeys", fairk.cluster(region, K, fixed=existing, jr=False))
describe("In proportion", fairk.cluster(region, K, fixed=existing, proportional=True))
describe("Smallest shortfall", fairk.cluster(region, K, fixed=existing, shortfall="best"))
describe("Smallest core factor", fairk.cluster(region, K, fixed=existing, core="best"))

# Badly placed clinics can put a constraint out of reach. The error says whether that is proved.
try:
    describe("A shortfall of 0", fairk.cluster(region, K, fixed=existing, shortfall=0))
except fairk.ConstraintError as error:
    print(f"\nA shortfall of 0 (proved impossible: {error.proved}): {error}")
