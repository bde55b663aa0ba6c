import numpy as np
import pytest
from reference.balance_reference import random_request, terms_of
from scipy.spatial.distance import cdist

from fairk._balance.assignment.aggregation import single_points
from fairk._balance.assignment.costs import Costs
from fairk._balance.assignment.interior import interior_flow
from fairk._balance.assignment.programs import best_flow
from fairk._balance.bounds.limits import Limits
from fairk._objectives.k_medoids import MEDIAN


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_highs(seed):
    X, k, groups, bounds, slack = random_request(seed, (20, 60), 5)
    rng, penalty = np.random.default_rng(seed), 100.0
    rule = terms_of(groups, k, bounds, slack).rule()
    distances = cdist(X[:k], X)
    distances[1:][rng.random(distances[1:].shape) < 0.4 * (seed % 2)] = np.inf
    costs = Costs.of(distances, rule.people, 1, MEDIAN)
    multiplicity = rng.uniform(1, 1.2, len(rule.groups.type_sizes)) if seed % 3 == 0 else None
    program = single_points(costs, distances.argmin(axis=0)), Limits(rule, k, multiplicity), 1.0, penalty
    expected, found = best_flow(*program), interior_flow(*program, 1e-10)
    assert found.change + penalty * found.excess == pytest.approx(
        expected.change + penalty * expected.excess, rel=1e-6, abs=1e-5
    )
    assert found.counts.sum(axis=0) == pytest.approx(rule.groups.type_sizes)
    assert found.multipliers.min() >= 0
