"""Cuts, and the kernel that finds them, against plain versions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from reference import shortfall
from reference.enumeration import is_occupied
from reference.instances import both_forms, random_problem, seeds, stored
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._core.geometry.strips import Strips
from fairk._core.repair.coalitions import coalition_weights
from fairk._core.repair.sweep import Flows
from fairk._core.runtime.control import Run
from fairk._objectives.sample import Sample
from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.cuts import Cut, CutPool, reach_of
from fairk._proportional.search.heuristic import Heuristic
from fairk._proportional.search.moves import Mover
from fairk._proportional.search.verifier import Verifier


@pytest.mark.parametrize("bound", [1, 1.1, 1.9, 1 + 2**0.5])
def test_a_reach_is_the_last_distance_within_the_bound(bound):
    lengths = np.random.default_rng(0).lognormal(0, 20, 5000)
    reaches = reach_of(lengths, bound)
    assert (reaches / lengths <= bound).all()
    assert (np.nextafter(reaches, np.inf) / lengths > bound).all()


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
@settings(max_examples=25)
@given(seed=seeds)
def test_coalition_weights_are_the_heaviest_violations(metric, seed):
    case = random_problem(seed, metric, largest=100)
    problem = problem_of(case.instance, case.k)
    sample, now = Sample.of_shares(problem), case.now
    rows, shares = sample.rows, np.bincount(sample.rows, sample.weights, len(now))
    sites = problem.sites(np.arange(case.matrix.shape[1]))
    found = coalition_weights(sample.strips, sample.weights, now[rows], sites, True, 0.5, Run())[0]
    for weight, there in zip(found, case.matrix.T, strict=True):
        lengths = np.append(there[rows], now[rows])
        lengths = np.log2(lengths[(lengths > 0) & (lengths < np.inf)])
        step = 2 ** (np.ptp(lengths) / 100) if len(lengths) else 1  # over a bin of radii
        heaviest, lasting = (
            (((there <= there[:, None]) & (span * there[:, None] < now)) @ shares).max() for span in (1, step)
        )
        assert lasting - 1e-6 <= weight <= max(heaviest + 1e-6, 0.5)


def test_raw_limits_keep_ties():
    X = np.random.default_rng(0).integers(0, 9, (300, 3)) * 0.1
    squares = cdist(X[:1], X, "sqeuclidean")[0]
    limits = fairk.Instance(X)._data.geometry.raw_limits(np.sqrt(squares))
    assert np.array_equal(squares < limits[:, None], np.sqrt(squares) <= np.sqrt(squares)[:, None])


@pytest.mark.parametrize("form", ["manhattan", "matrix", "sparse"])
@settings(max_examples=15)
@given(seed=seeds)
def test_no_swap_improves_cost_plus_penalties(form, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 30, (150, 2))
    matrix = cdist(X, X, "cityblock")
    if form != "manhattan":
        matrix[matrix > 45] = np.inf
        X = matrix if form == "matrix" else stored(matrix)
    instance = fairk.Instance(X, metric=form if form == "manhattan" else "precomputed")
    problem = problem_of(instance, int(rng.integers(1, 7)), rng=rng)
    cuts, pool = [], CutPool(Sample(problem, np.arange(100), np.ones(100)))  # which some members are not in
    for site in rng.integers(0, 60, 12):
        rows = np.argsort(matrix[site])[: rng.integers(1, 70)]
        weights, reaches = np.full(len(rows), 1 / 16), np.minimum(matrix[rng.choice(rows), rows], 45)
        cuts.append(Cut(site, rows, weights, reaches, len(rows) / 32, 0, rng.choice([1, np.inf])))
    rates, margin_rate = rng.lognormal(3, 2, len(cuts)), 20
    pool.add(cuts)
    sample = Sample.of_all(problem)

    def penalty(free):
        deficits = np.zeros(len(cuts))
        for j, cut in enumerate(cuts):
            supports = np.minimum((matrix[np.ix_(free, cut.rows)] <= cut.reaches) @ cut.weights, cut.most)
            is_on_site = np.isin(cut.site, free) or (form == "manhattan" and not matrix[cut.site, free].all())
            deficits[j] = 0 if is_on_site else max(cut.need + margins[j] - supports.sum(), 0)
        breaches = np.where(deficits >= margins, deficits - margins + 0.2, 0)
        return np.minimum(rates, margin_rate) @ np.minimum(deficits, margins) + rates @ breaches

    def total(free):
        return np.minimum(matrix[:, free].min(axis=1), sample.cap).sum() + penalty(free)

    search = SwapSearch(sample, sample.seeds(), np.arange(40), pool.penalties)
    margins = pool._needs(pool._margins()) - pool._needs(0)
    assert (margins > 0).all()
    search.swaps.penalties.rates[:] = rates
    search.swaps.penalties.set_margin_rate(margin_rate)
    before = penalty(search.free)
    search.swaps.descend(search.movable, 10**6, repairing=True)
    assert search.swaps.penalty <= before * (1 + 1e-12)
    search.descend(1000)
    assert search.swaps.cost + search.swaps.penalty == pytest.approx(total(search.free))
    swapped = [
        total([*np.delete(search.free, slot), site]) for slot in range(problem.k) for site in search.pool
    ]
    assert min(swapped) == pytest.approx(total(search.free))


@settings(max_examples=30)
@given(seed=seeds)
def test_coalitions_weigh_the_same_in_a_sparse_matrix(seed):
    case, instance = both_forms(seed)
    rng, (n, m) = np.random.default_rng(seed), case.matrix.shape
    rows = np.sort(rng.permutation(n)[: rng.integers(1, n + 1)])
    shares, limits = rng.random(len(rows)), case.now[rows]
    dense, found = (
        coalition_weights(
            Strips(data.geometry, rows, Run()), shares, limits, np.arange(m), seed % 2, 0.0, Run()
        )[0]
        for data in (case.instance._data, instance._data)
    )
    assert np.array_equal(found, dense)


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
@settings(max_examples=25)
@given(seed=seeds)
def test_the_sweep_finds_nearly_the_shortest_set(metric, seed):
    """Between two flows a ball gains a little weight, or half of what it lacks, so the weights are alike."""
    case, rng = random_problem(seed, metric, largest=40), np.random.default_rng(seed)
    (n, m), k, data = case.matrix.shape, min(case.k, 13), case.instance._data.with_weights(None)
    problem = replace(problem_of(case.instance, k), data=data)
    sample, free = Sample.of_shares(problem), rng.integers(m, size=min(k, 4))
    flows = Flows(sample.strips_in_order, sample.weights, len(free), problem.run)
    flows.move(np.arange(len(free)), problem.sites(free))
    free[0] = rng.integers(m)
    flows.move(np.arange(1), problem.sites(free[:1]))
    table, centers = case.matrix[:, free], data.centers_at(free)
    radii, lacks, members = flows.sweep(problem.sites(np.arange(m)), np.full(m, float(k)), 1 - 1e-6)
    for site in np.flatnonzero(lacks):
        assert (case.matrix[members[site], site] <= radii[site]).all()
        supports = np.minimum((table[members[site]] <= radii[site]).sum(axis=0) * k / n, 1)
        assert members[site].sum() * k / n - supports.sum() == pytest.approx(lacks[site])
    occupied = is_occupied(case, centers)
    largest = lacks[~occupied].max(initial=0) + 1e-6
    expected = shortfall.shortfall(case.matrix, table, occupied, np.ones(n), k)[0]
    assert int(largest) <= expected <= 1.5 * largest


def test_the_search_soon_gives_up_on_a_point_whose_nearest_candidate_is_too_far(monkeypatch):
    moves, move = [], Mover.move

    def counted(self, free, repairing):
        moves.append(free)
        return move(self, free, repairing)

    monkeypatch.setattr(Mover, "move", counted)
    with pytest.raises(fairk.ConstraintError):
        fairk.cluster([[0], [1], [50], [51]], 2, candidates=[[10], [50], [70]], individual=2)
    assert 0 < len(moves) < 50


def test_a_cut_keeps_a_member_where_the_sample_is_one_heavy_point():
    weights = np.append(1e9, np.ones(7999))
    X = np.random.default_rng(0).lognormal(0, 1.5, (len(weights), 2))
    result = fairk.cluster(X, 4, objective="center", core=1, sample_weight=weights)
    assert fairk.audit_core(X, result.centers, 4, sample_weight=weights).alpha == 1


def test_a_full_pool_keeps_a_permanent_cut_however_much_it_has_to_spare():
    pool = CutPool(Sample.of_shares(problem_of(fairk.Instance(np.arange(400.0)[:, None]), 2)))
    cuts = [Cut(row, np.array([row]), np.ones(1), np.ones(1), 0, 0) for row in range(400)]
    pool.add(cuts[:-1])
    pool.add(cuts[-1:], permanent=True)
    pool.update(-np.arange(400.0), np.zeros(400))
    sites = {cut.site for cut in pool.within(np.inf)}
    assert sites == {*range(len(sites) - 1), 399}
    assert len(sites) < 400


def test_nothing_is_repaired_where_fair_centers_are_cheaper_than_the_fair_plain_ones():
    verifier = Verifier(problem_of(fairk.Instance([[0], [1], [2], [10], [11], [12]]), 2))
    heuristic = Heuristic(verifier, np.array([0, 4]), False, lambda: None)
    cheaper = verifier.enter(np.array([1, 4]))
    heuristic.cheapen({JR: 1})
    assert verifier.meets(heuristic.plain, {JR: 1})
    assert verifier.cheapest({JR: 1}) is cheaper
