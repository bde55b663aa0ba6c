"""From many small groups of points to a few clusters.

The kernel of this name merges the neighbours that are clearly one cluster. The doubtful pairs that it leaves
are judged here, all together. Points are projected, and label -1 is the mixture's uniform background.
"""

from __future__ import annotations

import math

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.merging import merge_clear_pairs
from fairk._core.spectral.mixture import Mixture
from fairk._spectral import settings
from fairk._spectral.labels import spanning_forest
from fairk._types import Floats, Indices

Pair = tuple[int, int]
Tests = dict[Pair, tuple[float, float]]  # the evidence and the gap between neighbours


def _weak_merges(tests: Tests, k: int) -> list[Pair]:
    """The weakest boundary of each set of touching components whose boundaries together lack evidence."""
    touching = [
        pair
        for pair, (evidence, gap) in tests.items()
        if gap < settings.TOUCHING_GAP or evidence < settings.FIRM_EVIDENCE
    ]
    forest, root = spanning_forest(sorted(touching, key=tests.__getitem__), k)
    pairs = []
    for tree in sorted({root[a] for a, _ in forest}):
        edges = [edge for edge in forest if root[edge[0]] == tree]
        evidence = [tests[edge][0] for edge in edges]
        # Among many faint boundaries some fall short by chance, so there the typical one speaks for all.
        faint = [
            value
            for (a, _), (value, _) in tests.items()
            if root[a] == tree and value < settings.SAFE_EVIDENCE
        ]
        typical = float(np.median(faint)) if len(faint) >= settings.FAINT_BOUNDARIES else -math.inf
        if max(evidence[0], typical) < settings.LEAST_EVIDENCE or sum(evidence) < settings.FIRM_EVIDENCE:
            pairs.append(edges[0])
    return pairs


def _refitted(points: Floats, labels: Indices, run: Run) -> tuple[Indices, Indices, float]:
    return Mixture(points, labels).fit(settings.EM_TRIAL_STEPS, True, run)


def _without_redundant(
    points: Floats, labels: Indices, seconds: Indices, tests: Tests, run: Run
) -> Indices | None:
    """Labels without the smallest doubtful component, if it adds less likelihood than its penalty, or None.

    Such a component is a patch where the tails of several clusters meet.
    """
    doubtful = {j for pair, (evidence, _) in tests.items() if evidence < settings.SAFE_EVIDENCE for j in pair}
    if not doubtful:
        return None
    d, sizes = points.shape[1], np.bincount(labels + 1)[1:]
    penalty = settings.COMPONENT_PENALTY + settings.PARAMETER_PENALTY * (d + 1) * (d + 2) / 2
    j = min(doubtful, key=lambda j: sizes[j])
    trial = np.where(labels == j, seconds, labels)
    fewer, _, likelihood = _refitted(points, trial - (trial > j), run)
    return fewer if likelihood > _refitted(points, labels, run)[2] - penalty else None


def merge_groups(points: Floats, labels: Indices, min_size: int, run: Run) -> Mixture | None:
    """The mixture that is left when all neighbours are told apart, or None if it would have one component.

    Groups under `min_size` are dissolved.
    """
    while fit := merge_clear_pairs(
        points, labels, min_size, settings.EM_STEPS, settings.MERGE_COST_RANGE, run
    ):
        mixture, labels, seconds, tests = fit
        if (fewer := _without_redundant(points, labels, seconds, tests, run)) is not None:
            labels = fewer
        elif pairs := _weak_merges(tests, len(mixture.means)):
            for kept, absorbed in pairs:
                labels[labels == absorbed] = kept
        else:
            return mixture
    return None
