"""From many small nuclei to a few clusters: discard each that belongs with a neighbour, and regrow."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.mixture import Mixture
from fairk._spectral.evidence import LEAST_GAP, Verdict, weigh
from fairk._spectral.labels import rows_by_label, spanning_forest
from fairk._types import Floats, Indices

CHOICES = 4  # the components that may share one point
STEPS = 4  # of EM after each round of merges
TRIAL_STEPS = 12  # of EM before two likelihoods are compared
NEIGHBOURS = 0.08  # two groups are neighbours if one is the second choice of this share of the other
ROUND = 2.0  # a round makes the merges that cost up to this many times its cheapest
CLEAR = -3.0  # evidence under this is acted on at once; the rest waits until all of it is known
FIRM = 4.0  # the evidence that a lone boundary needs, and that touching boundaries need between them
ENOUGH = 2.0  # the evidence that each of those needs
PER_CHANCE = 2.5
DOUBTFUL = 12.0  # evidence under this is checked against the likelihood of the whole mixture
TOUCHING = 5.0  # the gap under which two groups touch
PEERS = 4
SPARSE = math.log(8)  # a component this much less dense than the typical one may be background
PRICE = 7.0  # the log-likelihood that a component must add
PRICE_PER_PARAMETER = 0.6

Verdicts = dict[tuple[int, int], Verdict]


class Grown(NamedTuple):
    model: Mixture
    labels: Indices  # -1 for a stray
    rivals: Indices  # each point's second likeliest component
    likelihood: float


def grow(points: Floats, labels: Indices, steps: int, run: Run) -> Grown:
    """Fit a component to each label from 0 up, and the background to label -1, then take `steps` of EM."""
    model = Mixture(points, labels)
    chosen = model.shortlist(points, CHOICES, run)[0]
    for step in range(steps):
        likelihood = model.improve(chosen, score=step == steps - 1)
    chosen, strays = model.shortlist(points, 2, run)
    return Grown(model, np.where(strays, -1, chosen[:, 0]), chosen[:, -1], likelihood)


def _renumbered(labels: Indices, least: int) -> Indices:
    """Labels from 0 up, with -1 for the points of groups under `least`."""
    sizes = np.bincount(labels + 1, minlength=2)[1:]
    kept = sizes >= least
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[labels]


def _merged(labels: Indices, pairs: list[tuple[int, int]]) -> Indices:
    target = np.append(np.arange(labels.max() + 1), -1)
    for first, second in pairs:
        target[second] = first
    return target[labels]


def _clear_merges(points: Floats, grown: Grown) -> tuple[list[tuple[int, int]], Verdicts]:
    """Disjoint pairs that are clearly one cluster, in Ward's order. If none, every neighbour's verdict."""
    means, held = grown.model.means, grown.labels >= 0
    k = len(means)
    members, seconds = rows_by_label(grown.labels, k), rows_by_label(grown.rivals, k)
    sizes = np.array([len(rows) for rows in members])
    border = np.bincount((grown.labels * k + grown.rivals)[held], minlength=k * k).reshape(k, k)
    close = border > NEIGHBOURS * sizes[:, None]
    firsts, others = np.nonzero(np.triu(close | close.T, 1))
    costs = np.square(means[firsts] - means[others]).sum(axis=1) / (1 / sizes[firsts] + 1 / sizes[others])
    pairs: list[tuple[int, int]] = []
    verdicts: Verdicts = {}
    busy: set[int] = set()
    limit = math.inf
    for cost, a, b in sorted(zip(costs.tolist(), firsts.tolist(), others.tolist(), strict=True)):
        if cost > limit:
            break
        if a in busy or b in busy:
            continue
        near = np.concatenate([seconds[a], seconds[b]])
        near = near[(grown.labels[near] != a) & (grown.labels[near] != b)]
        verdict = verdicts[a, b] = weigh(points[members[a]], points[members[b]], points[near])
        if verdict.evidence < CLEAR or verdict.bells < 0:
            pairs.append((a, b))
            busy |= {a, b}
            limit = min(limit, ROUND * cost)
    return pairs, verdicts


def _weak_merges(verdicts: Verdicts, k: int, siblings: int) -> list[tuple[int, int]]:
    """The weakest boundary of each set of touching groups, unless the set as a whole supports it."""
    touching = [
        pair for pair, verdict in verdicts.items() if verdict.gap < TOUCHING or verdict.evidence < FIRM
    ]
    tree, root = spanning_forest(sorted(touching, key=lambda pair: verdicts[pair].evidence), k)
    pairs, groups = [], set(root.tolist())
    # The more separate clusters are examined, the likelier it is that one shows a gap by chance.
    firm = FIRM + PER_CHANCE * math.log(max(1, (len(groups) + siblings) / 2))
    for group in sorted({root[a] for a, _ in tree}):
        edges = [edge for edge in tree if root[edge[0]] == group]
        evidence = [verdicts[edge].evidence for edge in edges]
        # Among many faint boundaries some fall short by chance, so there the typical one speaks for all.
        faint = [v.evidence for (a, _), v in verdicts.items() if root[a] == group and v.evidence < DOUBTFUL]
        typical = float(np.median(faint)) if len(faint) >= PEERS else -math.inf
        if max(evidence[0], typical) < ENOUGH or sum(evidence) < firm:
            pairs.append(edges[0])
    return pairs


def _without_idle(points: Floats, grown: Grown, verdicts: Verdicts, run: Run) -> Indices | None:
    """The labels without components that the likelihood hardly misses, or None if all earn their place.

    These are patches of background, and patches where the tails of several clusters meet.
    """
    labels, peaks = grown.labels, grown.model.peaks
    k, d = grown.model.means.shape
    sizes = np.bincount(labels + 1)[1:]
    sparse = np.flatnonzero(peaks < np.median(peaks[labels[labels >= 0]]) - SPARSE)
    doubtful = {j for pair, verdict in verdicts.items() if verdict.evidence < DOUBTFUL for j in pair}
    trials = []
    cleared = np.where(np.isin(labels, sparse), -1, labels)
    # Background lies all round the clusters. Sparse points off to one side are a cluster.
    if len(sparse) and weigh(points[cleared < 0], points[cleared >= 0]).gap < LEAST_GAP:
        trials.append((cleared, len(sparse)))
    for j in sorted(doubtful, key=lambda j: sizes[j])[: min(2, k - 1)]:
        trials.append((np.where(labels == j, grown.rivals, labels), 1))
    if not trials:
        return None
    price = PRICE + PRICE_PER_PARAMETER * (d + 1) * (d + 2) / 2
    likelihood = grow(points, labels, TRIAL_STEPS, run).likelihood
    for trial, count in trials:
        fewer = grow(points, _renumbered(trial, 1), TRIAL_STEPS, run)
        if fewer.likelihood > likelihood - count * price:
            return fewer.labels
    return None


def settle(points: Floats, labels: Indices, least: int, siblings: int, run: Run) -> Grown | None:
    """Merge and regrow until all neighbours are told apart. None if fewer than two groups are left.

    `siblings` counts the clusters that were already told apart from these points.
    """
    while (labels := _renumbered(labels, least)).max() > 0:
        grown = grow(points, labels, STEPS, run)
        k, labels = len(grown.model.means), grown.labels
        if np.bincount(labels + 1, minlength=k + 1)[1:].min() < least:
            continue
        pairs, verdicts = _clear_merges(points, grown)
        if pairs:
            labels = _merged(labels, pairs)
        elif (fewer := _without_idle(points, grown, verdicts, run)) is not None:
            labels = fewer
        elif pairs := _weak_merges(verdicts, k, siblings):
            labels = _merged(labels, pairs)
        else:
            return grown
    return None
