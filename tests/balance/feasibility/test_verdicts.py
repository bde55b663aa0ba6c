import re

import numpy as np
import pytest
from reference.balance_reference import random_request, terms_of, valid_labelings

import fairk
from fairk import Balance, Counts, Parity, Shares
from fairk._balance.assignment.local_search import LocalSearch
from fairk._balance.feasibility.patterns import plan, smallest_patterns


def counts_for(groups, k, bounds, slack=0, occupied=True):
    """The cluster sizes of a call that chooses its centres, or else is given them."""
    X = np.random.default_rng(0).normal(size=(len(groups) + k, 2))
    call, centers = (fairk.balanced_cluster, k) if occupied else (fairk.balanced_assign, X[:k])
    labels = call(X[k:], centers, groups, bounds=bounds, slack=slack).labels
    assert fairk.audit_balance(labels, groups, bounds, k=k).violation <= slack + 1e-9
    assert not occupied or len(set(labels)) == k
    return np.bincount(labels)


@pytest.fixture(autouse=True)
def one_start(monkeypatch):
    monkeypatch.setattr("fairk._balance.settings.MOST_STARTS", 0)
    monkeypatch.setattr("fairk._balance.settings.MOST_STEPS", 1)


def without_repairs(monkeypatch):
    def unchanged(search, labels, *_):
        return labels if search.limits.rule.accepts(labels, search.limits.k) else None

    monkeypatch.setattr(LocalSearch, "repaired", unchanged)


def population(**sizes):
    return np.repeat(list(sizes), list(sizes.values()))


@pytest.mark.parametrize("local_search", [True, False])
@pytest.mark.parametrize("occupied", [True, False])
def test_verdicts_match_enumeration_and_suggestions_work(occupied, local_search, monkeypatch):
    if not local_search:
        without_repairs(monkeypatch)
    refused = 0
    for seed in range(200):
        _, k, groups, bounds, slack = random_request(seed, (3, 9), 3)
        if len(valid_labelings(groups, bounds, k, slack, occupied)):
            if seed % 10 == 0:
                counts_for(groups, k, bounds, slack, occupied)
            continue
        if (refused := refused + 1) > 12:
            continue
        with pytest.raises(fairk.ConstraintError, match="group") as caught:
            counts_for(groups, k, bounds, slack, occupied)
        assert caught.value.proved
        advice = str(caught.value).split("It can be met with")[1]
        counts_for(groups, k, bounds, float(re.search(r"slack=(.*)\.$", advice)[1]), occupied)
        if other := re.search(r"\bk=(\d+)", advice):
            counts_for(groups, int(other[1]), bounds, slack)
    assert refused > 5


@pytest.mark.parametrize(
    ("groups", "k", "bounds"),
    [
        (population(a=37 * 31, b=63 * 31), 30, Parity(1)),
        (population(a=3231, b=6537), 12, Parity(0.999)),
        (population(a=3, b=5000, c=4000), 3, Parity(0.8)),
        (population(a=275 * 26, b=421 * 26), 12, Balance(275 / 421)),
        (population(a=201, b=201), 100, Shares({"a": 0.5})),
        (population(a=3, b=4), 7, Counts(upper=1)),
        (np.tile([[0, 0], [0, 1], [1, 1], [1, 2], [1, 0]], (61, 1)), 30, Parity(1)),
        # Added up in floating point, the types' sixths of a point fall just short of a whole one.
        (np.column_stack([np.tile(np.arange(6), 6), np.arange(36) // 6]), 6, Parity(1)),
    ],
)
def test_tight_requests_that_can_be_met(groups, k, bounds):
    assert counts_for(groups, k, bounds).sum() == len(groups)


@pytest.mark.parametrize(
    ("groups", "k", "bounds", "message"),
    [
        (
            population(f=50000, m=50000, other=3),
            10,
            Parity(),
            r"'other' has 3 members.*at least 1.*k=3, .*slack=0",
        ),
        (population(f=10771, m=21790), 2, Parity(1), r"needs at least 10,771.*k=1.*slack="),
        (population(f=37 * 9, m=63 * 9), 10, Parity(1), "k=9"),
        (
            population(f=30, m=70),
            4,
            Shares({"f": 0.4}),
            r"'f' has 30 members.*need 40.*slack=",
        ),
        (population(f=30, m=70), 4, Counts(upper=10), r"'m' has 70 members.*at most 10.*k=7"),
        (population(f=30, m=70), 4, Counts(lower=10), r"'f' has 30 members.*at least 10.*k=3"),
        (population(f=30, m=70), 2, Balance(0.5), r"'f' has 30.*slack="),
        (population(F=50, M=49, m=1), 3, Parity(), "'m' has 1 member"),
        (population(F=500, M=490, m=1), 2, Parity(1), "'m' has 1 member"),
        (population(F=30, M=700, m=1), 4, Parity(0.95), "'m' has 1 member"),
        (population(F=50, M=49, m=1), 3, Balance(0.5), "'m' has 1 member"),
        (population(F=50, M=49, m=1), 3, Balance(0.02), "'m' has 1 member"),
        (population(F=50, M=49, m=1), 3, Shares(lower=0.01), "'m' has 1 member"),
        (population(F=50, M=49, m=1), 3, Counts(lower=20), "'m' has 1 member"),
        (population(f=2, m=2), 5, Parity(), "only 4 points.*k=2"),
    ],
)
def test_refusals_name_the_group_and_what_would_work(groups, k, bounds, message):
    with pytest.raises(fairk.ConstraintError, match=message) as caught:
        counts_for(groups, k, bounds)
    assert caught.value.proved


def planted(seed):
    """The groups of k small clusters, and the tightest bounds of some kind that those clusters meet."""
    rng = np.random.default_rng(seed)
    k, widths = int(rng.integers(2, 25)), rng.integers(2, 5, size=rng.integers(1, 4))
    sizes = rng.choice(rng.integers(4, 14, size=3), k)
    parts = [np.column_stack([rng.permutation(size) % width for width in widths]) for size in sizes]
    tallies = [np.array([np.bincount(part[:, a]) for part in parts]) for a in range(len(widths))]
    if seed % 2:
        return np.vstack(parts), k, Balance(min((t.min(axis=1) / t.max(axis=1)).min() for t in tallies))
    lower, upper = (
        {a: dict(enumerate(side(tally / sizes[:, None], axis=0))) for a, tally in enumerate(tallies)}
        for side in (np.min, np.max)
    )
    return np.vstack(parts), k, Shares(lower, upper)


@pytest.mark.parametrize("seed", range(6))
def test_planted_clusters_are_never_refused(seed):
    groups, k, bounds = planted(seed)
    assert counts_for(groups, k, bounds).sum() == len(groups)


def test_patterns_that_are_not_listed_refute_nothing():
    for seed in range(8):
        groups, k, bounds = planted(seed)
        rule = terms_of(groups, k, bounds).rule().for_whole_points(True)
        found = plan(rule, k, smallest_patterns(rule, k, 1 + seed // 4))
        assert found.clusters.sum() == k


ODD_CYCLE = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])


@pytest.mark.parametrize("bounds", [Parity(1), Counts(lower=1)])
def test_attributes_that_divide_alone_may_not_divide_together(bounds):
    counts_for(ODD_CYCLE[:, :2], 2, bounds)
    with pytest.raises(fairk.ConstraintError) as caught:
        counts_for(ODD_CYCLE, 2, bounds)
    assert caught.value.proved


def test_a_solvers_error_is_no_proof(monkeypatch):
    monkeypatch.setattr("highspy.Highs.run", lambda self: None)
    with pytest.raises(fairk.ConstraintError, match=r"No way was found.*hard to divide") as caught:
        counts_for(ODD_CYCLE, 2, Parity(1))
    assert not caught.value.proved
