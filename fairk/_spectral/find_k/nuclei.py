"""The default `find_k`: divide the rows into the clusters that a sample shows, then each of those, and so on.

One division projects a sample, cuts it by k-means into many small nuclei, and merges them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.bisection import cell_means
from fairk._input.data import Data
from fairk._objectives.k_means import lloyd
from fairk._objectives.solution import Solution
from fairk._running import Report
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import best_cut, compare_samples
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.merging import merge_groups
from fairk._spectral.find_k.postprocessing import nearest_clusters
from fairk._spectral.labels import rows_by_label
from fairk._spectral.linear import blocks, middle_of, spread, squared_norms
from fairk._types import Floats, Indices

QUICK, THOROUGH = 0, 1  # the first two levels of settings.EFFORTS


class Task(NamedTuple):
    """Rows to look for clusters in."""

    rows: Indices
    effort: int  # a level of settings.EFFORTS
    siblings: int  # how many clusters were already told apart from them


def _cells(points: Floats, count: int, run: Run) -> Solution:
    """Rough k-means from a start that draws nothing, so that the same points always give the same cells."""
    return lloyd(Data.euclidean(points), cell_means(points, count), run, tolerance=settings.CELL_TOLERANCE)


def _divide(sampler: CleaningSampler, task: Task, most_axes: int, run: Run) -> list[Indices]:
    """The task's rows, divided into the clusters that a sample of them shows on its leading axes."""
    rows, min_size = task.rows, sampler.min_size
    sample_size, most_nuclei = settings.EFFORTS[task.effort]
    sample = sampler.draw(rows, sample_size)
    projection = sampler.projection(sample, most_axes)
    if len(sample) < 2 * min_size or not projection.axes.size:
        return [rows]
    points = projection.apply(sample)
    nucleus_size = min(max(settings.SMALLEST_NUCLEUS, 1.5 * min_size), 2 * min_size)
    wanted = max(2, int(min(len(points) / nucleus_size, settings.NUCLEI_PER_ROOT * math.sqrt(len(points)))))
    nuclei = _cells(points, min(wanted, most_nuclei), run).labels
    mixture = merge_groups(points, nuclei, min_size, task.siblings, run)
    if mixture is None:
        # Merging may have passed over a sparse cluster, which a plain cut still shows.
        evidence, sides = best_cut(points, min_size)
        mixture = merge_groups(points, sides, min_size, task.siblings, run) if evidence > 0 else None
    if mixture is None:
        return [rows]
    k = len(mixture.means)
    saturated = k >= settings.SATURATED * most_nuclei and (wanted > most_nuclei or len(rows) > sample_size)
    if saturated and task.effort + 1 < len(settings.EFFORTS) and points.shape[1] <= settings.SEARCH_AXES:
        return _divide(sampler, task._replace(effort=task.effort + 1), most_axes, run)
    labels = np.empty(len(rows), np.int64)
    for block in blocks(len(rows), sampler.X.shape[1]):
        labels[block] = mixture.likeliest(projection.apply(sampler.read(rows[block])), 1, run)[:, 0]
    return [rows[part] for part in rows_by_label(labels, k) if len(part)]


def _divide_off_remote(sampler: CleaningSampler, rows: Indices, run: Run) -> list[Indices]:
    """The main part of the rows, then any small far clusters that a sample missed or took for background."""
    sample = sampler.draw(rows, settings.CLUSTER_SAMPLE)
    middle = middle_of(sample)
    squares = squared_norms(sample - middle)
    limit = min(
        settings.REMOTE_RADIUS**2 * np.quantile(squares, settings.REMOTE_QUANTILE),
        settings.TAIL_RADIUS**2 * np.median(squares),
    )
    remote = rows[sampler.squared_distances(rows, middle) > limit]
    if not sampler.min_size <= len(remote) < len(rows) / 2:
        return [rows]
    found = []
    for part in _divide(sampler, Task(remote, effort=QUICK, siblings=0), settings.SEARCH_AXES, run):
        points = sampler.cluster_sample(part)
        if np.linalg.norm(points.mean(axis=0) - middle) > settings.SMALL_SEPARATION * spread(points):
            test = compare_samples(sampler, sample[squares <= limit], points)
            if test.gap > settings.REMOTE_GAP and test.evidence > settings.FIRM_EVIDENCE:
                found.append(part)
    return [np.setdiff1d(rows, np.concatenate(found), assume_unique=True), *found] if found else [rows]


def _divide_into_regions(sampler: CleaningSampler, task: Task, run: Run) -> list[Indices]:
    """The rows cut by k-means into a few regions, if two of those show clusters, and otherwise whole.

    Very many small clusters pass for one even cloud in a sample, but show in a sample of one region.
    """
    rows = task.rows
    count = min(settings.MOST_REGIONS, len(rows) // (2 * settings.CLUSTERS_PER_REGION * sampler.min_size))
    if count < 3:  # so few rows hold no more clusters than a quick search can see
        return [rows]
    sample = sampler.draw(rows, settings.CLUSTER_SAMPLE)
    projection = sampler.projection(sample, settings.SEARCH_AXES)
    if not projection.axes.size:
        return [rows]
    cells = rows_by_label(_cells(projection.apply(sample), count, run).labels, count)
    centers = np.array([sample[cell].mean(axis=0) for cell in cells if len(cell)])
    regions = sorted(nearest_clusters(sampler, rows, centers, run), key=len)

    def shows_clusters(region: Indices) -> bool:
        if len(region) == len(rows):
            return False
        trial = Task(region, effort=QUICK, siblings=task.siblings)
        parts = _divide(sampler, trial, settings.SEARCH_AXES, run)
        if len(parts) >= settings.CLUSTERS_PER_REGION:
            return not sampler.learn_steps(parts)  # a closer look may find only the grid of the values
        return len(_divide_into_regions(sampler, trial, run)) > 1

    median = len(regions) // 2
    return regions if all(map(shows_clusters, regions[median : median + 2])) else [rows]


def _first_division(sampler: CleaningSampler, task: Task, run: Run) -> list[Indices]:
    """The rows as divided by the first of the above ways that finds more than one cluster, or else whole."""
    parts = _divide(sampler, task, settings.SEARCH_AXES, run)
    if len(parts) == 1 and task.effort == THOROUGH and sampler.X.shape[1] > settings.SEARCH_AXES:
        parts = _divide(sampler, task, settings.MANY_AXES, run)
    if len(parts) == 1:
        parts = _divide_off_remote(sampler, task.rows, run)
    return parts if len(parts) > 1 else _divide_into_regions(sampler, task, run)


def nuclei_clusters(sampler: CleaningSampler, required: int, run: Run, report: Report) -> list[Indices]:
    """The rows of each piece. Rows too few for two of the `required` size are left whole.

    The search starts again when a division proves to follow the steps of discrete values, which are then
    blurred.
    """
    start = Task(sampler.rows, effort=THOROUGH, siblings=0)
    waiting, done = [start], 0
    clusters: list[Indices] = []
    while waiting:
        task = waiting.pop()
        divisible = len(task.rows) >= 2 * settings.SURE_SHARE * required
        parts = _first_division(sampler, task, run) if divisible else [task.rows]
        if len(parts) == 1:
            clusters += parts
            done += len(parts[0])
        elif sampler.learn_steps(parts):
            waiting, clusters, done = [start], [], 0
        else:
            siblings = task.siblings + len(parts) - 1
            waiting += [Task(part, effort=QUICK, siblings=siblings) for part in parts]
        report(0.4 + 0.4 * done / len(sampler.rows))
    return clusters
