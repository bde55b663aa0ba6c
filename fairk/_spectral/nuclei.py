"""The default `find_k`: project, plant many nuclei, merge and grow them, and look again in each cluster."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives import kmeans
from fairk._running import Report
from fairk._spectral.boundaries import best_cut, between
from fairk._spectral.labels import rows_by_label
from fairk._spectral.linear import blocks, middle_of, spread, squared_norms
from fairk._spectral.merging import CLEAR, FIRM, settle
from fairk._spectral.sampler import BODY, SAMPLE, Sampler
from fairk._spectral.tidying import LEEWAY, nearest_clusters, rehomed, with_supported_boundaries
from fairk._spectral.ties import has_tied_column
from fairk._types import Indices

AXES = 10
OTHER_AXES = (2, 32)  # if those show nothing: noise may drown a faint gap, or many clusters need more room
SMALLEST_NUCLEUS = 8
NUCLEI_PER_ROOT = 2.5  # times the root of the sample's size
# (Sample size, most nuclei). A search that keeps many of its nuclei had too few, and takes the next.
EFFORTS = ((2000, 10), (10_000, 150), (40_000, 500))
GLANCE, SEARCH = 0, 1
CROWDED = 0.4
OVERSIZED = 4  # a cluster this many times as large as its typical sibling is searched, not glanced at
TILES = 8
GRAINS = 3  # the clusters that each of two tiles must show
REMOTE = 1.5  # times the radius that holds 99% of a cluster
REMOTE_GAP = 10.0
REMOTE_SEPARATION = 3.0  # in its own σ. Scattered outliers can show a wide gap, but not this


class Task(NamedTuple):
    """Rows to look for clusters in."""

    rows: Indices
    effort: int
    siblings: int  # how many clusters were already told apart from them


def _divide(sampler: Sampler, task: Task, most_axes: int, run: Run) -> list[Indices]:
    """The clusters that one projection of the rows shows."""
    rows, effort, siblings = task
    size, most = EFFORTS[effort]
    sample = sampler.draw(rows, size)
    center, axes = sampler.view(sample, most_axes)
    if len(sample) < 2 * sampler.least or not axes.size:
        return [rows]
    points = (sample - center) @ axes
    nucleus = min(max(SMALLEST_NUCLEUS, 1.5 * sampler.least), 2 * sampler.least)
    allowed = max(2, int(min(len(points) / nucleus, NUCLEI_PER_ROOT * math.sqrt(len(points)))))
    labels = kmeans(Data.euclidean(points), min(allowed, most), sampler.rng, run, starts=1).labels
    grown = settle(points, labels, sampler.least, siblings, run)
    if grown is None:
        # Merging may have passed over a sparse cluster, which a plain cut still shows.
        evidence, sides = best_cut(points, sampler.least)
        grown = settle(points, sides, sampler.least, siblings, run) if evidence > 0 else None
    if grown is None:
        return [rows]
    k = len(grown.model.means)
    crowded = k >= CROWDED * most and (allowed > most or len(rows) > size)
    if crowded and effort + 1 < len(EFFORTS) and points.shape[1] <= AXES:
        return _divide(sampler, task._replace(effort=effort + 1), most_axes, run)
    labels = np.empty(len(rows), np.int64)
    for block in blocks(len(rows), len(center)):
        labels[block] = grown.model.shortlist((sampler.read(rows[block]) - center) @ axes, 1, run)[0][:, 0]
    return [rows[part] for part in rows_by_label(labels, k) if len(part)]


def _remote_apart(sampler: Sampler, rows: Indices, run: Run) -> list[Indices]:
    """The rows, less any far clusters that a sample missed or took for background, and then those."""
    sample = sampler.draw(rows, SAMPLE)
    middle = middle_of(sample)
    squares = squared_norms(sample - middle)
    limit = min(REMOTE**2 * np.quantile(squares, 0.99), BODY**2 * np.median(squares))
    remote = rows[sampler.squares(rows, middle) > limit]
    if not sampler.least <= len(remote) < len(rows) / 2:
        return [rows]
    found = []
    for part in _divide(sampler, Task(remote, GLANCE, 0), AXES, run):
        points = sampler.body(part)
        if np.linalg.norm(points.mean(axis=0) - middle) > REMOTE_SEPARATION * spread(points):
            verdict = between(sampler, sample[squares <= limit], points)
            if verdict.gap > REMOTE_GAP and verdict.evidence > FIRM:
                found.append(part)
    return [np.setdiff1d(rows, np.concatenate(found), assume_unique=True), *found] if found else [rows]


def _tiles(sampler: Sampler, task: Task, run: Run) -> list[Indices]:
    """The rows cut into tiles, if those show clusters: too many at once pass for one even cloud."""
    rows = task.rows
    count = min(TILES, len(rows) // (2 * GRAINS * sampler.least))
    if count < 3:  # so few rows hold no more clusters than a glance can see
        return [rows]
    centers = kmeans(Data.euclidean(sampler.draw(rows, SAMPLE)), count, sampler.rng, run, starts=1).centers
    tiles = sorted(nearest_clusters(sampler, rows, centers, run), key=len)

    def grainy(tile: Indices) -> bool:
        if len(tile) == len(rows) or has_tied_column(sampler.draw(tile, SAMPLE)):
            return False  # a closer look would find the grid of the values
        probe = Task(tile, GLANCE, task.siblings)
        return len(_divide(sampler, probe, AXES, run)) >= GRAINS or len(_tiles(sampler, probe, run)) > 1

    return tiles if all(map(grainy, tiles[len(tiles) // 2 :][:2])) else [rows]


def _parts(sampler: Sampler, task: Task, run: Run) -> list[Indices]:
    """The rows divided, by the first way of looking at them that shows more than one cluster."""
    (rows, effort, _), d = task, sampler.X.shape[1]
    views = [(AXES, effort)]
    if effort == SEARCH:
        views += [(OTHER_AXES[0], GLANCE)] * (d > OTHER_AXES[0]) + [(OTHER_AXES[1], SEARCH)] * (d > AXES)
    for most_axes, own_effort in views:
        if len(parts := _divide(sampler, task._replace(effort=own_effort), most_axes, run)) > 1:
            return parts
    parts = _remote_apart(sampler, rows, run)
    return parts if len(parts) > 1 else _tiles(sampler, task, run)


def nuclei_clusters(sampler: Sampler, required: int, run: Run, report: Report) -> list[Indices]:
    """The rows of each cluster. Rows too few for two clusters of the `required` size are left whole."""
    n = len(sampler.X)
    waiting = [Task(np.arange(n), SEARCH, 0)]
    clusters: list[Indices] = []
    divisions = done = 0
    while waiting:
        task = waiting.pop()
        parts = _parts(sampler, task, run) if len(task.rows) >= 2 * LEEWAY * required else [task.rows]
        if len(parts) > 1:
            usual = OVERSIZED * sorted(map(len, parts))[(len(parts) - 1) // 2]
            siblings = task.siblings + len(parts) - 1
            waiting += [Task(part, SEARCH if len(part) > usual else GLANCE, siblings) for part in parts]
            divisions += 1
        else:
            clusters += parts
            done += len(parts[0])
        report(0.4 + 0.4 * done / n)
    if divisions < 2:
        return clusters
    # An early cut may have gone through a cluster that its projection did not show.
    return rehomed(sampler, with_supported_boundaries(sampler, clusters, CLEAR, run), run)
