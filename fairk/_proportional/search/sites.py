"""The sites that one move tries: in the broken cuts, near the centres, and near the costly points."""

from __future__ import annotations

import numpy as np

from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import cluster_means
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import draw
from fairk._objectives.settings import FAR_BIAS
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import Cut, CutPool
from fairk._types import Array, Floats, Indices


def sites_to_try(sample: Sample, free: Array, cuts: CutPool, crowded: Indices, repairing: bool) -> Array:
    """Free centres that might take the place of these. If `repairing`, only such as may help a broken cut."""
    problem, rng = sample.problem, sample.problem.rng
    count, centers = settings.MOVE_SITES.at(problem.k), problem.centers(free)
    broken = _some_of(cuts.within(0), count // settings.CUT_SITES, rng)
    labels, distances = sample.nearest(centers)
    # A centre on its own site meets any cut, but a set that lacks several is then short next door.
    candidates = [np.array([cut.site for cut in broken if cut.need < settings.SMALL_NEED], np.int64), crowded]
    if not repairing:
        costly = sample.rows[draw(_costs(sample, distances), count // 3, rng)[0]]
        candidates.append(problem.candidates_near(costly))
    members = _some_members(broken, [settings.CUT_SITES + int(cut.excess) for cut in broken], rng)
    if not problem.objective.anywhere:
        near = sample.rows[draw(_nearness(labels, distances), count, rng)[0]]
        candidates += [problem.candidates_near(np.append(members, near)), problem.some_candidates(count // 6)]
        return rng.permutation(np.concatenate(candidates))
    means = cluster_means(problem.data.points[sample.rows], labels, len(centers), sample.cost_weights)
    pulling = broken if repairing else _some_of(cuts.within(settings.TIGHT), count // settings.CUT_SITES, rng)
    sites = [problem.free_at(np.concatenate(candidates))]
    if pulling:
        sites.append(_steps_into(cuts, pulling, members, centers, means))
    if not repairing:
        masses = np.bincount(labels, sample.cost_weights, len(centers))
        sites += [means, _steps_back(problem, free, means[problem.pinned :], masses[problem.pinned :])]
    return rng.permutation(np.concatenate(sites))


def _steps_into(pool: CutPool, cuts: list[Cut], members: Indices, centers: Floats, means: Floats) -> Floats:
    """The means of some cuts, and steps of centres towards those and towards the `members`.

    The centre that steps is a member's own, or one of the nearest that could lend the cut more. A third of
    the steps also lead towards the centre's own mean, which is the way round a cut.
    """
    data, rng, run = pool.problem.data, pool.problem.rng, pool.problem.run
    middles = np.array([cut.weights @ data.points[cut.rows] / cut.weights.sum() for cut in cuts])
    gaps = np.where(pool.lend_fully(centers, cuts), np.inf, Data(data.layout, centers).table(middles, run))
    lacking = np.array([max(int(cut.excess), 0) for cut in cuts])
    choices = np.clip((gaps < np.inf).sum(axis=1), 1, settings.CUT_SITES // 2 + lacking)
    each = max(settings.CUT_SITES, settings.MOVE_SITES.base // len(cuts))
    of_cut = np.repeat(np.arange(len(cuts)), each + 2 * lacking)
    owners = np.argsort(gaps, axis=1, kind="stable")[of_cut, rng.integers(choices[of_cut])]
    targets = np.concatenate([middles[of_cut], data.points[members]])
    if len(members):
        owners = np.append(owners, Data(data.layout, data.points[members]).labels(centers, run))
    ends = centers[owners] + _steps(targets - centers[owners], rng)
    ends[::3] += _steps((means - centers)[owners[::3]], rng)
    return np.concatenate([middles, ends])


def _steps_back(problem: Problem, centers: Floats, means: Floats, masses: Array) -> Floats:
    """Steps of centres towards their means, most for those that the cuts cost most.

    Half of them veer at random, so that a centre can slide along the edge of a cut.
    """
    rng, ways = problem.rng, means - centers
    chances = np.sqrt(masses) * np.linalg.norm(ways, axis=1)
    if not chances.any():
        return means[:0]
    held = rng.choice(len(centers), settings.BACK_STEPS.at(problem.k), p=chances / chances.sum())
    steps = _steps(ways[held], rng)
    veers = rng.normal(size=steps[::2].shape) / np.sqrt(steps.shape[1])
    steps[::2] += veers * np.linalg.norm(steps[::2], axis=1, keepdims=True)
    ends: Floats = centers[held] + steps
    return ends


def _steps(ways: Floats, rng: np.random.Generator) -> Floats:
    """A part of each way, whose logarithm is uniform."""
    steps: Floats = ways * settings.SHORTEST_STEP ** rng.random((len(ways), 1))
    return steps


def _some_of(cuts: list[Cut], count: int, rng: np.random.Generator) -> list[Cut]:
    return [cuts[cut] for cut in rng.permutation(len(cuts))[:count]]


def _some_members(cuts: list[Cut], counts: list[int], rng: np.random.Generator) -> Indices:
    """So many members of each cut, at random."""
    drawn = (
        cut.rows[rng.integers(len(cut.rows), size=count)] for cut, count in zip(cuts, counts, strict=True)
    )
    return np.concatenate([np.empty(0, np.int64), *drawn])


def _costs(sample: Sample, distances: Floats) -> Floats:
    """About what each point costs. One that reaches no centre counts as the farthest."""
    objective, scaled = sample.problem.objective, distances * sample.scales
    longest = scaled.max(where=scaled < np.inf, initial=0) or 1
    power = objective.power if objective.is_sum else FAR_BIAS
    costs: Floats = sample.weights * np.minimum(scaled / longest, 1) ** power
    return costs


def _nearness(labels: Indices, distances: Floats) -> Floats:
    """Chances that favour the points near a centre, and add up to 1 in each cluster."""
    clusters, distances = labels + 1, np.where(labels < 0, 0, distances)
    means = np.bincount(clusters, distances) / np.maximum(np.bincount(clusters), 1)
    chances = 1 / (settings.SHORTEST_STEP + distances / np.where(means > 0, means, 1)[clusters])
    relative: Floats = chances / np.bincount(clusters, chances)[clusters]
    return relative
