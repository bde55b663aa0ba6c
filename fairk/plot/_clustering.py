"""Points, their centres and an audit's coalition."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

from fairk._core.runtime.control import Run
from fairk._input.centers import read_centers
from fairk._input.data import Data
from fairk._input.instance import Instance, read_like
from fairk._proportional.audits.reports import Audit, CoreAudit, JRAudit, ProportionalAudit
from fairk._proportional.audits.witnesses import Auditor
from fairk._results import Clustering, counted, number
from fairk._types import Array, ArrayLike
from fairk.plot._plane import Plane
from fairk.plot._style import ALERT, axes_or_new, expect, legend

MOST_POINTS = 50_000  # drawn in a scatter plot
CROSS = {"s": 70, "marker": "X", "zorder": 3}  # a centre

Witness = ProportionalAudit | CoreAudit | JRAudit


def _scatter(ax: Axes, places: Array, **style: Any) -> PathCollection:
    return ax.scatter(places[:, 0], places[:, 1], **style)


def _witness_of(audit: Audit | Witness) -> Witness:
    """Of a whole audit, the group that is short of centres if there is one, and else the core's coalition."""
    if not isinstance(audit, Audit):
        return audit
    return audit.core if audit.proportional is None or audit.proportional.satisfied else audit.proportional


def _title(witness: Witness) -> str:
    if isinstance(witness, CoreAudit):
        return f"Core factor {number(witness.alpha)} (k = {witness.k})"
    if isinstance(witness, JRAudit):
        return f"Justified representation is {'satisfied' if witness else 'violated'} (k = {witness.k})"
    head = f"Shortfall {witness.shortfall:,} (k = {witness.k:,})"
    if witness._figures is None or witness.deserved is None:
        return f"{head}: every group has its share of the centres"
    share, deserved = 100 * witness._figures.share, counted(witness.deserved, "centre")
    return f"{head}: {share:.3g}% of the weight\ndeserves {deserved}, and has {witness.received or 'none'}"


def _is_received(data: Data, centers: Array, members: Array, radius: float) -> Array:
    """Which centres are within the radius of some member. One at a time, so that memory stays linear."""
    values = read_centers(data, centers, "centers").values
    return np.array([data.table(center[None], Run())[0][members].min() <= radius for center in values], bool)


def clustering(
    X: ArrayLike | Instance,
    result: Clustering,
    audit: Audit | ProportionalAudit | CoreAudit | JRAudit | None = None,
    *,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Points by cluster and their centres, with an audit's coalition and the site that it wants.

    A proportional or JR witness also has a ball round the site, which is drawn in the metric's own shape. The
    centres that a proportional coalition receives are marked: they are within the radius of some member, and
    so may lie outside the ball.

    More than two features are shown on their two principal axes. The ball is then its shadow, which covers
    points that are outside it too. Over 50,000 points are thinned.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        What was clustered. A precomputed matrix has no coordinates to draw.
    result : Clustering
    audit : Audit, ProportionalAudit, CoreAudit or JRAudit, optional
        Whose witness to show. Of a whole `Audit`, the shortfall's if it is over 0, and else the core's. By
        default the core audit of `result` is run.
    candidates, sample_weight
        As they were for the clustering. A point's area follows its weight.
    ax : matplotlib Axes, optional
    """
    expect(result, "result", Clustering, "a function such as fairk.cluster")
    expect(audit, "audit", Audit | Witness | None, "fairk.audit, audit_proportional, audit_core or audit_jr")
    data = read_like(X, result._layout, "the X that was clustered", candidates, sample_weight)
    if data.candidates is None:
        raise ValueError("a precomputed matrix has no coordinates to draw")
    if len(result.labels) != data.n_points:
        raise ValueError(f"result is for {len(result.labels)} points, but X has {data.n_points} rows")
    if audit is None:
        audit = Auditor(data, result.centers, result.k, result.labels, Run()).core()
    witness = _witness_of(audit)
    if witness.members.max(initial=0) >= data.n_points:
        raise ValueError(f"audit names point {witness.members.max()}, but X has {data.n_points} rows")
    rows = np.arange(data.n_points)[:: 1 + data.n_points // MOST_POINTS]
    plane = Plane(data, rows)
    points, centers = plane.points, plane.place(result.centers)
    weights = data.weights / data.weights.max()
    sizes = np.clip(weights[rows] / weights.mean() * np.clip(8000 / len(rows), 1, 30), 0.3, 150)
    colors = plt.get_cmap("Set2" if len(centers) <= 8 else "tab20")(np.arange(20))
    colors = colors[:8] if len(centers) <= 8 else np.delete(colors, [6, 7], axis=0)  # red is the coalition's
    ax = axes_or_new(ax)
    _scatter(ax, points, s=sizes, c=colors[result.labels[rows] % len(colors)], linewidths=0)
    marks: dict[str, Any] = {"centre": _scatter(ax, centers, c="black", edgecolors="white", **CROSS)}
    left = False
    if witness._figures is not None and witness._figures.site is not None:
        place = witness._figures.site[:: 1 if witness._figures.latitude == data.layout.latitude else -1]
        site = result._layout.rows([place], "audit's site", "X")
        inside = np.isin(rows, witness.members)
        marks["coalition"] = _scatter(ax, points[inside], s=sizes[inside], c=ALERT, linewidths=0)
        if isinstance(witness, ProportionalAudit) and witness.received and witness.radius is not None:
            received = centers[_is_received(data, result.centers, witness.members, witness.radius)]
            marks["centre that it has"] = _scatter(ax, received, c="white", edgecolors="black", **CROSS)
        ((x, y),) = plane.place(site)
        marks["site it wants"] = ax.scatter(x, y, s=170, marker="*", c="gold", edgecolors="black", zorder=4)
        if not isinstance(witness, CoreAudit) and witness.radius:
            label = f"within {number(witness.radius)}{witness._unit} of it"
            label += " (projected)" if plane.is_projection else ""
            outline, ends = plane.outline(site, witness.radius), "|" if data.layout.width == 1 else ""
            (marks[label],) = ax.plot(*outline.T, color="black", linewidth=1, marker=ends, markersize=20)
        left = x > plane.middle[0]  # so that the legend does not hide the coalition
    ax.set(xlabel=plane.names[0], ylabel=plane.names[1], title=_title(witness))
    ax.set_aspect(plane.aspect, adjustable="datalim")
    legend(ax, list(marks.values()), list(marks), left=left)
    return ax
