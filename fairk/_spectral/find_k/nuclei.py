"""The default `find_k`: divide the rows into the clusters that a sample shows, then each of those, and so on.

One division projects a sample, cuts it by k-means into many small nuclei, and merges them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.bisection import bisect
from fairk._running import Report
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import best_cut, compare_samples
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.merging import merge_groups
from fairk._spectral.find_k.routing import Beyond, Likeliest, Nearest, Router, Rule, choices
from fairk._spectral.find_k.shapes import is_bell
from fairk._spectral.labels import groups_of
from fairk._spectral.linear import mean_of, middle_of, spread, squared_norms
from fairk._spectral.sampler import Sampler
from fairk._types import Floats, Indices

QUICK, THOROUGH = 0, 1  # places in settings.SEARCH_SAMPLES and settings.MOST_NUCLEI


class Task(NamedTuple):
    """Rows to look for clusters in."""

    rows: Indices
    intensity: int  # QUICK, THOROUGH, or one more


def _draw(sampler: CleaningSampler, task: Task) -> Floats:
    return sampler.draw(task.rows, settings.SEARCH_SAMPLES[task.intensity])


def _mixture_rule(
    sampler: CleaningSampler, task: Task, sample: Floats, most_axes: int, run: Run
) -> Likeliest | None:
    """The clusters that a sample of the task's rows shows on its leading axes, or None if it shows one."""
    rows, min_size = task.rows, sampler.min_size
    sample_size, most_nuclei = settings.SEARCH_SAMPLES[task.intensity], settings.MOST_NUCLEI[task.intensity]
    if len(sample) < 2 * min_size:
        return None
    projection = sampler.projection(sample, most_axes)
    if not projection.axes.size:
        return None
    points = projection.apply(sample)
    nucleus_size = min(max(settings.SMALLEST_NUCLEUS, 1.5 * min_size), 2 * min_size)
    wanted = max(2, int(min(len(points) / nucleus_size, settings.NUCLEI_PER_ROOT * math.sqrt(len(points)))))
    mixture = merge_groups(points, bisect(points, min(wanted, most_nuclei)), min_size, run)
    if mixture is None and task.intensity != QUICK:
        # Merging may have passed over a faint boundary, which a plain cut still shows.
        evidence, sides = best_cut(points, min_size)
        mixture = merge_groups(points, sides, min_size, run) if evidence > 0 else None
    if mixture is None:
        return None
    is_cramped = wanted > most_nuclei or len(rows) > sample_size
    saturated = is_cramped and len(mixture.means) >= settings.SATURATED * most_nuclei
    is_hardest = task.intensity + 1 == len(settings.MOST_NUCLEI)
    if saturated and not is_hardest and points.shape[1] <= settings.SEARCH_AXES:
        harder = task._replace(intensity=task.intensity + 1)
        return _mixture_rule(sampler, harder, _draw(sampler, harder), most_axes, run)
    return Likeliest(projection, (mixture.means, mixture.whiteners, mixture.multipliers))


def _parts(sampler: CleaningSampler, rows: Indices, rule: Rule, run: Run) -> list[Indices]:
    """The rows as a rule would divide them."""
    return [rows[part] for part in groups_of(choices(rule, sampler.X, rows, run))]


def _divide(
    sampler: CleaningSampler, router: Router, task: Task, sample: Floats, most_axes: int
) -> list[Indices]:
    rule = _mixture_rule(sampler, task, sample, most_axes, router.run)
    return [task.rows] if rule is None else list(router.divide(task.rows, rule).values())


def _divide_off_remote(
    sampler: CleaningSampler, router: Router, rows: Indices, sample: Floats
) -> list[Indices]:
    """The main part of the rows, then any small far clusters that a sample missed or took for background."""
    middle = middle_of(sample)
    squares = np.sort(squared_norms(sample - middle))
    limit = min(
        settings.REMOTE_RADIUS**2 * squares[int(settings.REMOTE_QUANTILE * (len(squares) - 1))],
        settings.TAIL_RADIUS**2 * squares[len(squares) // 2],
    )
    beyond = Beyond(middle, limit)
    if not sampler.min_size <= choices(beyond, sampler.X, rows, router.run).sum() < len(rows):
        return [rows]
    inner, remote = router.divide(rows, beyond).values()
    # The gap is judged by rows, whatever they weigh, or the far edge of a light background would have one.
    main, found = sampler.blurred(sampler.read(Sampler.choose(sampler, inner, settings.CLUSTER_SAMPLE))), []
    task = Task(remote, intensity=QUICK)
    for part in _divide(sampler, router, task, _draw(sampler, task), settings.SEARCH_AXES):
        points = sampler.cluster_sample(part)
        if np.linalg.norm(points.mean(axis=0) - middle) > settings.SMALL_SEPARATION * spread(points):
            test = compare_samples(sampler, main, points)
            if test.gap > settings.REMOTE_GAP and test.evidence > settings.FIRM_EVIDENCE:
                found.append(part)
    return [np.setdiff1d(rows, np.concatenate(found), assume_unique=True), *found] if found else [rows]


def _finer_cells(sampler: CleaningSampler, task: Task, sample: Floats, run: Run) -> Nearest | None:
    """A cut of the rows into a few Voronoi cells, if two of those show clusters.

    Very many small clusters pass for one even cloud in a sample, but show in a sample of one cell.
    """
    rows = task.rows
    count = min(settings.MOST_CELLS, len(rows) // (2 * settings.CLUSTERS_PER_CELL * sampler.min_size))
    if count < 3:  # so few rows hold no more clusters than a quick search can see
        return None
    projection = sampler.projection(sample, settings.SEARCH_AXES)
    points = projection.apply(sample)
    if not points.size or (task.intensity == QUICK and is_bell(points)):
        return None
    means = np.array([mean_of(sample[part]) for part in groups_of(bisect(points, count))])
    rule = Nearest(means, np.arange(len(means)))
    cells = sorted(_parts(sampler, rows, rule, run), key=len)

    def shows_clusters(cell: Indices) -> bool:
        trial = Task(cell, intensity=QUICK)
        sample = _draw(sampler, trial)
        mixture = _mixture_rule(sampler, trial, sample, settings.SEARCH_AXES, run)
        parts = [] if mixture is None else _parts(sampler, cell, mixture, run)
        if len(parts) >= settings.CLUSTERS_PER_CELL:
            return not sampler.learn_steps(parts)  # a closer look may find only the grid of the values
        return _finer_cells(sampler, trial, sample, run) is not None

    median = len(cells) // 2
    return rule if median and all(map(shows_clusters, cells[median : median + 2])) else None


def _first_division(sampler: CleaningSampler, router: Router, task: Task) -> tuple[list[Indices], int]:
    """The rows as divided by the first of the above ways that finds more than one cluster, or else whole.

    Also returns the intensity with which to search the parts.
    """
    sample = _draw(sampler, task)
    parts = _divide(sampler, router, task, sample, settings.SEARCH_AXES)
    if len(parts) == 1 and task.intensity == THOROUGH and sample.shape[1] > settings.SEARCH_AXES:
        parts = _divide(sampler, router, task, sample, settings.MANY_AXES)
    if len(parts) == 1:
        parts = _divide_off_remote(sampler, router, task.rows, sample)
    if len(parts) == 1 and (rule := _finer_cells(sampler, task, sample, router.run)) is not None:
        return list(router.divide(task.rows, rule).values()), THOROUGH
    return parts, QUICK


def nuclei_clusters(
    sampler: CleaningSampler, router: Router, required: float, report: Report
) -> list[Indices]:
    """The rows of each piece. Rows too few or too light for two of the `required` weight are left whole.

    The search starts again when a division proves to follow the steps of discrete values, which are then
    blurred.
    """
    start = Task(sampler.rows, intensity=THOROUGH)
    waiting, done = [start], 0
    clusters: list[Indices] = []
    while waiting:
        task = waiting.pop()
        is_heavy = sampler.weight(task.rows) >= 2 * settings.SURE_SHARE * required
        divisible = is_heavy and len(task.rows) >= 2 * sampler.min_size
        parts, intensity = _first_division(sampler, router, task) if divisible else ([task.rows], QUICK)
        if len(parts) == 1:
            clusters += parts
            done += len(parts[0])
        elif sampler.learn_steps(parts):
            waiting, clusters, done = [start], [], 0
            router.restart()
        else:
            waiting += [Task(part, intensity) for part in parts]
        report(0.4 + 0.4 * done / len(sampler.rows))
    return clusters
