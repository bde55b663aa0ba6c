"""From many small groups of points to a few clusters.

Each round fits a mixture with a component for each group, and merges neighbours that the test in `evidence`
does not tell apart. Points are projected, and label -1 is the mixture's uniform background.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.mixture import Mixture
from fairk._spectral import settings
from fairk._spectral.conditions.evidence import Comparison, compare
from fairk._spectral.labels import rows_by_label, spanning_forest
from fairk._types import Floats, Indices

Pairs = list[tuple[int, int]]
Comparisons = dict[tuple[int, int], Comparison]


class MixtureFit(NamedTuple):
    model: Mixture
    labels: Indices  # each point's likeliest component, or -1
    second_choices: Indices
    likelihood: float


def _fit(points: Floats, labels: Indices, steps: int, run: Run) -> MixtureFit:
    """The mixture after `steps` of EM from a component for each label."""
    model = Mixture(points, labels)
    choices = model.likeliest(points, settings.EM_CHOICES, run)
    for step in range(steps):
        likelihood = model.em_step(choices, score=step == steps - 1)
    first, second, in_background = model.best_two(choices)
    return MixtureFit(
        model=model,
        labels=np.where(in_background, -1, first),
        second_choices=second,
        likelihood=likelihood,
    )


def _renumbered(labels: Indices, min_size: int) -> Indices:
    """Labels from 0 up, with -1 for the points of groups under `min_size`."""
    kept = np.bincount(labels + 1, minlength=2)[1:] >= min_size
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[labels]


def _merged(labels: Indices, pairs: Pairs) -> Indices:
    """The labels with the second of each disjoint pair replaced by the first."""
    target = np.append(np.arange(labels.max() + 1), -1)
    for first, second in pairs:
        target[second] = first
    return target[labels]


def _neighbors_by_cost(fit: MixtureFit, sizes: Indices) -> list[tuple[float, int, int]]:
    """(Ward's cost of merging, a, b) for the components that share a border, cheapest first."""
    means, k = fit.model.means, len(sizes)
    border = np.bincount((fit.labels * k + fit.second_choices)[fit.labels >= 0], minlength=k * k)
    close = border.reshape(k, k) > settings.NEIGHBOR_SHARE * sizes[:, None]
    a, b = np.nonzero(np.triu(close | close.T, 1))
    costs = np.square(means[a] - means[b]).sum(axis=1) / (1 / sizes[a] + 1 / sizes[b])
    return sorted(zip(costs.tolist(), a.tolist(), b.tolist(), strict=True))


def _clear_merges(points: Floats, fit: MixtureFit) -> tuple[Pairs, Comparisons]:
    """Cheap disjoint pairs that are clearly one cluster, and the tests made: all, if no pair is."""
    k = len(fit.model.means)
    members, seconds = rows_by_label(fit.labels, k), rows_by_label(fit.second_choices, k)
    pairs: Pairs = []
    tests: Comparisons = {}
    taken: set[int] = set()
    limit = math.inf
    for cost, a, b in _neighbors_by_cost(fit, np.array([len(rows) for rows in members])):
        if cost > limit:
            break
        if a in taken or b in taken:
            continue
        near = np.concatenate([seconds[a], seconds[b]])
        near = near[(fit.labels[near] != a) & (fit.labels[near] != b)]
        test = tests[a, b] = compare(points[members[a]], points[members[b]], points[near])
        if test.evidence < settings.CLEARLY_ONE or test.gaussian_evidence < 0:
            pairs.append((a, b))
            taken |= {a, b}
            limit = min(limit, settings.MERGE_COST_RANGE * cost)
    return pairs, tests


def _weak_merges(tests: Comparisons, k: int, siblings: int) -> Pairs:
    """The weakest boundary of each set of touching components whose boundaries together lack evidence."""
    touching = [
        pair
        for pair, test in tests.items()
        if test.gap < settings.TOUCHING_GAP or test.evidence < settings.FIRM_EVIDENCE
    ]
    forest, root = spanning_forest(sorted(touching, key=lambda pair: tests[pair].evidence), k)
    # The more separate clusters are tested, the likelier it is that one shows a gap by chance.
    tested = len(set(root.tolist())) + siblings
    needed = settings.FIRM_EVIDENCE + settings.MULTIPLE_TESTING * math.log(max(1, tested / 2))
    pairs = []
    for tree in sorted({root[a] for a, _ in forest}):
        edges = [edge for edge in forest if root[edge[0]] == tree]
        evidence = [tests[edge].evidence for edge in edges]
        # Among many faint boundaries some fall short by chance, so there the typical one speaks for all.
        faint = [
            test.evidence
            for (a, _), test in tests.items()
            if root[a] == tree and test.evidence < settings.SAFE_EVIDENCE
        ]
        typical = float(np.median(faint)) if len(faint) >= settings.FAINT_BOUNDARIES else -math.inf
        if max(evidence[0], typical) < settings.LEAST_EVIDENCE or sum(evidence) < needed:
            pairs.append(edges[0])
    return pairs


def _without_redundant(points: Floats, fit: MixtureFit, tests: Comparisons, run: Run) -> Indices | None:
    """Labels without a component that adds less likelihood than its penalty, or None if there is none.

    Such a component is a patch where the tails of several clusters meet.
    """
    doubtful = {j for pair, test in tests.items() if test.evidence < settings.SAFE_EVIDENCE for j in pair}
    if not doubtful:
        return None
    k, d = fit.model.means.shape
    sizes = np.bincount(fit.labels + 1)[1:]
    penalty = settings.COMPONENT_PENALTY + settings.PARAMETER_PENALTY * (d + 1) * (d + 2) / 2
    likelihood = _fit(points, fit.labels, settings.EM_TRIAL_STEPS, run).likelihood
    for j in sorted(doubtful, key=lambda j: sizes[j])[: min(settings.REMOVAL_TRIALS, k - 1)]:
        trial = np.where(fit.labels == j, fit.second_choices, fit.labels)
        fewer = _fit(points, _renumbered(trial, 1), settings.EM_TRIAL_STEPS, run)
        if fewer.likelihood > likelihood - penalty:
            return fewer.labels
    return None


def merge_groups(points: Floats, labels: Indices, min_size: int, siblings: int, run: Run) -> Mixture | None:
    """The mixture that is left when all neighbours are told apart, or None if it would have one component.

    Groups under `min_size` are dissolved. `siblings` counts the clusters that were already told apart from
    these points: each was a chance to err, so more of them ask for more evidence.
    """
    while True:
        labels = _renumbered(labels, min_size)
        if labels.max() <= 0:
            return None
        fit = _fit(points, labels, settings.EM_STEPS, run)
        k, labels = len(fit.model.means), fit.labels
        if np.bincount(labels + 1, minlength=k + 1)[1:].min() < min_size:
            continue
        pairs, tests = _clear_merges(points, fit)
        if pairs:
            labels = _merged(labels, pairs)
        elif (fewer := _without_redundant(points, fit, tests, run)) is not None:
            labels = fewer
        elif pairs := _weak_merges(tests, k, siblings):
            labels = _merged(labels, pairs)
        else:
            return fit.model
