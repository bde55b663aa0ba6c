"""Pictures of results. Each function draws on the axes given, or on new ones, and returns them.

They need the `plot` extra.
"""

from __future__ import annotations

from typing import Any, Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fairk._balance.audit import BalanceAudit
from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.centers import read_centers
from fairk._input.data import Data
from fairk._input.instance import Instance, read_data, read_like
from fairk._proportional.audits.reports import Audit, CoreAudit, JRAudit, ProportionalAudit
from fairk._proportional.audits.witnesses import Auditor
from fairk._proportional.search.radii import radii_among
from fairk._results import Clustering, counted, number
from fairk._spectral import ClusterCount
from fairk._types import Array, ArrayLike

__all__ = ["balance", "clustering", "evidence", "individual"]

MOST_POINTS = 50_000  # drawn in a scatter plot
MOST_RADII = 2000  # computed for a histogram
MOST_BARS = 2000
MOST_GROUPS = 20
MOST_AXIS_ROWS = 2000  # from which the principal axes are found
MOST_STRETCH = 5  # of a map's latitudes against its longitudes
ALERT = "#c1121f"
CROSS = {"s": 70, "marker": "X", "zorder": 3}  # a centre

# The directions in which a ball's outline is traced. None lies along an axis, where a square has no one
# farthest point. The last repeats the first.
BEARINGS = np.radians(np.arange(361) + 0.5)

Witness = ProportionalAudit | CoreAudit | JRAudit


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(figsize=(8, 5), layout="constrained")[1] if ax is None else ax


def _expect(value: Any, name: str, kind: Any, source: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be what {source} returns, not a {type(value).__name__}")


def _plain(text: object) -> str:
    """A user's label, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def _legend(ax: Axes, handles: list[Any], labels: list[str], columns: int = 1, left: bool = False) -> None:
    """Labels are set afterwards, since matplotlib may drop one that starts with an underscore."""
    corner: Literal["upper left", "upper right"] = "upper left" if left else "upper right"
    legend = ax.legend(handles, ["."] * len(labels), loc=corner, ncols=columns, fontsize="small")
    for text, handle, label in zip(legend.get_texts(), legend.legend_handles, labels, strict=True):
        text.set_text(label)
        if isinstance(handle, PathCollection):
            handle.set_sizes([60])


def _scatter(ax: Axes, places: Array, **style: Any) -> PathCollection:
    return ax.scatter(places[:, 0], places[:, 1], **style)


def _small_circle(site: Array, angle: float) -> Array:
    """The places on the globe at an angle from a site, each as (longitude, latitude). All in radians."""
    longitude, latitude = site
    north, east = np.sin(angle) * np.cos(BEARINGS), np.sin(angle) * np.sin(BEARINGS)
    height = np.cos(angle) * np.sin(latitude) + north * np.cos(latitude)
    outward = np.cos(angle) * np.cos(latitude) - north * np.sin(latitude)
    return np.column_stack(
        [longitude + np.arctan2(east, outward), np.arctan2(height, np.hypot(east, outward))]
    )


def _farthest_in_ball(kind: str, site: Array, radius: float, directions: Array) -> Array:
    """For each unit direction, the vector within the radius of the site that lies farthest along it."""
    if kind == "euclidean":
        steps = directions
    elif kind == "chebyshev":
        steps = np.sign(directions)
    elif kind == "manhattan":
        longest = np.abs(directions).argmax(axis=1, keepdims=True)
        steps = np.sign(directions) * (np.arange(len(site)) == longest)
    else:  # on the sphere, the site turns towards the direction
        along = directions @ site[:, None]
        across = directions - along * site
        lengths = np.linalg.norm(across, axis=1, keepdims=True)
        turn = np.minimum(radius, np.arctan2(lengths, along))
        return np.asarray(np.cos(turn) * site + np.sin(turn) * across / np.where(lengths > 0, lengths, 1))
    return np.asarray(site + radius * steps)


class _Plane:
    """The plane of a picture of some rows of the data: a map, the space itself, or two principal axes."""

    def __init__(self, data: Data, rows: Array) -> None:
        self.data, width = data, data.layout.width
        self.is_projection, self.aspect = width > 2, 1.0
        self.degree = 1.0 if data.metric.name == "great_circle" else np.pi / 180  # in a map's own unit
        self.origin, self.axes = np.zeros(width), np.eye(2, width)
        if self.is_projection:
            sample = data.sites(data.points[rows[:: 1 + len(rows) // MOST_AXIS_ROWS]])
            self.origin = sample.mean(axis=0)
            self.axes = np.linalg.svd(np.vstack([sample - self.origin, 0 * self.origin]), False)[2][:2]
        self.points = self.place(data.points[rows])
        self.middle = (self.points.min(axis=0) + self.points.max(axis=0)) / 2
        if self.is_projection:
            self.names = ["principal axis 1", "principal axis 2"]
        elif data.metric.is_geographic:
            self.names = ["longitude", "latitude"]
            self.aspect = 1 / max(np.cos(np.radians(self.middle[1] / self.degree)), 1 / MOST_STRETCH)
        else:
            self.names = [*map(_plain, data.layout.columns or ("feature 0", "feature 1")[:width]), ""]

    def place(self, coordinates: Array) -> Array:
        """Where rows in X's layout lie in the picture."""
        if self.data.metric.is_geographic:
            return self.data.layout.latitude_first(coordinates)[:, ::-1]
        return self._project(self.data.sites(coordinates) if self.is_projection else coordinates)

    def _project(self, vectors: Array) -> Array:
        return np.asarray((vectors - self.origin) @ self.axes.T)

    def outline(self, site: Array, radius: float) -> Array:
        """The edge of the ball round a site (one row in X's layout), or of its shadow in a projection."""
        metric, (place,) = self.data.metric, self.place(site)
        if metric.is_geographic:
            return self._on_map(place, radius / metric.radius)
        if metric.name == "angular" and not self.is_projection:  # a sector, out to the longest row
            angles = np.arctan2(place[1], place[0]) + np.linspace(-radius, radius, len(BEARINGS))
            arc = np.hypot(*self.points.T).max() * np.column_stack([np.cos(angles), np.sin(angles)])
            return np.vstack([[0, 0], arc, [0, 0]])
        if self.data.layout.width == 1:
            return np.asarray(place + radius * np.array([[-1, 0], [1, 0]]))
        directions = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)]) @ self.axes
        return self._project(_farthest_in_ball(metric.kind, self.data.sites(site)[0], radius, directions))

    def _on_map(self, place: Array, angle: float) -> Array:
        """A small circle in the map's unit and longitudes, with a row of NaN where it crosses the edge."""
        circle = np.degrees(_small_circle(np.radians(place / self.degree), angle))
        west = self.middle[0] / self.degree - 180
        circle[:, 0] = west + (circle[:, 0] - west) % 360
        crossings = 1 + np.flatnonzero(np.abs(np.diff(circle[:, 0])) > 180)
        return np.insert(circle, crossings, np.nan, axis=0) * self.degree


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
    _expect(result, "result", Clustering, "a function such as fairk.cluster")
    _expect(audit, "audit", Audit | Witness | None, "fairk.audit, audit_proportional, audit_core or audit_jr")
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
    plane = _Plane(data, rows)
    points, centers = plane.points, plane.place(result.centers)
    weights = data.weights / data.weights.max()
    sizes = np.clip(weights[rows] / weights.mean() * np.clip(8000 / len(rows), 1, 30), 0.3, 150)
    colors = plt.get_cmap("Set2" if len(centers) <= 8 else "tab20")(np.arange(20))
    colors = colors[:8] if len(centers) <= 8 else np.delete(colors, [6, 7], axis=0)  # red is the coalition's
    ax = _axes(ax)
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
    _legend(ax, list(marks.values()), list(marks), left=left)
    return ax


def individual(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    *,
    labels: ArrayLike | None = None,
    metric: str | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A histogram of each point's distance over its own radius, with the exact individual factor marked.

    Over 2,000 points of positive weight, the bars are from a sample drawn by weight.

    Parameters
    ----------
    X, centers, k, labels, metric, sample_weight
        As for `fairk.audit_individual`.
    ax : matplotlib Axes, optional
    """
    case = Auditor(read_data(X, metric, None, sample_weight), centers, k, labels, Run())
    worst, weights = case.individual().alpha, case.data.weights / case.data.weights.max()
    rows = weighted = np.flatnonzero(weights)
    shares, sampled = weights[rows] / weights.sum(), len(rows) > MOST_RADII
    if sampled:
        rows, counts = np.unique(checks.generator(0).choice(rows, MOST_RADII, p=shares), return_counts=True)
        shares = counts / MOST_RADII
    radii = radii_among(case.data, rows, weighted, weights[weighted] * (case.k / weights.sum()), case.run)
    now = case.distances[rows]
    with np.errstate(all="ignore"):
        ratios = np.where((now == 0) | (radii == np.inf), 0, now / radii)
    finite = np.isfinite(ratios)
    top = max(1.1, ratios[finite].max(initial=0), worst if worst < np.inf else 0)
    ax = _axes(ax)
    ax.hist(ratios[finite], bins=40, range=(0, top), weights=shares[finite], color="#6c8ebf")
    marks = {"a centre within\nits own radius": ax.axvline(1, color="black", linestyle=":")}
    title = f"Individual factor {number(worst)} (k = {case.k})"
    if worst < np.inf:
        marks["worst point"] = ax.axvline(worst, color=ALERT)
    else:
        title += f": {shares[~finite].sum():.1%} is off the scale"
    ax.set(xlabel="distance to its centre / own radius", title=title, ylim=(0, 1.2 * ax.get_ylim()[1]))
    ax.set_ylabel("share of the weight" + (", in a sample" if sampled else ""))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax, list(marks.values()), list(marks))
    return ax


def balance(audit: BalanceAudit, attribute: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each group's share of each cluster, with its allowed range, and a cross where it is outside.

    Parameters
    ----------
    audit : BalanceAudit
        From `fairk.audit_balance`, with at most 20 groups and 2,000 clusters × groups.
    attribute : optional
        Which column of a table of groups to show. By default the first.
    ax : matplotlib Axes, optional
    """
    _expect(audit, "audit", BalanceAudit, "fairk.audit_balance")
    attribute = next(iter(audit.counts)) if attribute is None else attribute
    if attribute not in audit.counts:
        raise ValueError(f"attribute must be one of {list(audit.counts)}, not {attribute!r}")
    counts, groups = audit.counts[attribute], audit.groups[attribute]
    if counts.size > MOST_BARS or len(groups) > MOST_GROUPS:
        raise ValueError(
            f"{len(counts):,} clusters × {len(groups):,} groups are too many to draw: "
            f"the limits are {MOST_GROUPS} groups and {MOST_BARS:,} bars"
        )
    sizes = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    lower, upper = audit.lower[attribute], audit.upper[attribute]
    shares, width = counts / sizes, 0.8 / len(groups)
    x = np.arange(len(counts))[:, None] + (np.arange(len(groups)) - (len(groups) - 1) / 2) * width
    low, high = np.maximum(lower, 0) / sizes, np.minimum(upper, np.maximum(sizes, lower)) / sizes
    ax = _axes(ax)
    colors = plt.get_cmap("tab10" if len(groups) <= 10 else "tab20")
    handles: list[Any] = [
        ax.bar(x[:, j], shares[:, j], width, color=colors(j), alpha=0.6) for j in range(len(groups))
    ]
    handles.append(
        ax.errorbar(
            x.ravel(),
            ((low + high) / 2).ravel(),
            (abs(high - low) / 2).ravel(),
            fmt="none",
            ecolor="black",
            elinewidth=1,
            capsize=2,
        )
    )
    labels = [*map(_plain, groups), "allowed range"]
    outside = (counts < lower - 1e-9) | (counts > upper + 1e-9)
    if outside.any():
        handles.append(ax.scatter(x[outside], shares[outside], marker="x", c=ALERT, zorder=3, clip_on=False))
        labels.append("outside it")
    ticks = np.arange(len(counts))[:: 1 + len(counts) // 25]
    ax.set_xticks(ticks, [_plain(audit.clusters[row]) for row in ticks])
    named = f" by {_plain(attribute)}" if isinstance(attribute, str) else ""
    title = f"Make-up{named}: {'some bounds are missed' if outside.any() else 'every bound is met'}"
    ax.set(
        xlabel="cluster",
        ylabel="share of the cluster",
        title=title,
        ylim=(0, ax.get_ylim()[1] * (1.1 + 0.02 * len(labels))),
    )
    ax.set_yticks([tick for tick in ax.get_yticks() if tick <= min(1, ax.get_ylim()[1])])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax, handles, labels, columns=4)
    return ax


def evidence(result: ClusterCount, *, ax: Axes | None = None) -> Axes:
    """The evidence for k: for each further cluster, or the curve that "elbow" or "gap" read.

    Parameters
    ----------
    result : ClusterCount
        From `fairk.find_k`.
    ax : matplotlib Axes, optional
    """
    _expect(result, "result", ClusterCount, "fairk.find_k")
    ks, scores = np.array(list(result.scores)), np.array(list(result.scores.values()))
    ax = _axes(ax)
    if result.method in ("elbow", "gap"):
        ax.plot(ks, scores, marker="o", color="#6c8ebf")
        ax.set_ylabel("k-means cost / that at k = 1" if result.method == "elbow" else "gap statistic")
    else:
        ax.set_yscale("symlog", linthresh=10)  # first, so that the margins are set on this scale
        ax.bar(ks, scores, color=["#6c8ebf" if k <= result.k else "#bbbbbb" for k in ks])
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set_ylabel("evidence for a k-th cluster (negative is against)")
    chosen = ax.axvline(result.k, color=ALERT, linestyle=":")
    ax.set(xlabel="k", title=f"k = {result.k}" + (", weakly supported" if result.weak else ""))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend(ax, [chosen], ["k found"])
    return ax
