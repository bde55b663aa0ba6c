"""Pictures of results. Each function draws on the axes given, or on new ones, and returns them.

They need the `plot` extra.
"""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fairk._balance.audit import BalanceAudit
from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.data import Data
from fairk._input.instance import Instance, read_data, read_like
from fairk._proportional.audits.reports import Audit, CoreAudit, JRAudit
from fairk._proportional.audits.witnesses import Auditor
from fairk._proportional.search.radii import radii_among
from fairk._results import Clustering, number
from fairk._spectral import ClusterCount
from fairk._types import Array, ArrayLike

__all__ = ["balance", "clustering", "evidence", "individual"]

MOST_POINTS = 50_000  # drawn in a scatter plot
MOST_RADII = 2000  # computed for a histogram
MOST_BARS = 2000
MOST_GROUPS = 20
ALERT = "#c1121f"


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(figsize=(8, 5), layout="constrained")[1] if ax is None else ax


def _expect(value: Any, name: str, kind: Any, source: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be what {source} returns, not a {type(value).__name__}")


def _plain(text: object) -> str:
    """A user's label, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def _legend(ax: Axes, handles: list[Any], labels: list[str], columns: int = 1) -> None:
    """Labels are set afterwards, since matplotlib may drop one that starts with an underscore."""
    legend = ax.legend(handles, ["."] * len(labels), loc="upper right", ncols=columns, fontsize="small")
    for text, handle, label in zip(legend.get_texts(), legend.legend_handles, labels, strict=True):
        text.set_text(label)
        if isinstance(handle, PathCollection):
            handle.set_sizes([60])


def _flatten(data: Data, rows: Array, *others: Array) -> tuple[list[Array], list[str]]:
    """Each array of coordinates in the plane of the picture, and the names of its two axes."""
    arrays, layout = [data.points[rows], *others], data.layout
    if data.metric.is_geographic:
        return [layout.latitude_first(array)[:, ::-1] for array in arrays], ["longitude", "latitude"]
    if layout.width <= 2:
        names = [_plain(name) for name in layout.columns or ("feature 0", "feature 1")]
        names[layout.width :] = [""] * (2 - layout.width)
        return [np.pad(array, [(0, 0), (0, 2 - layout.width)]) for array in arrays], names
    arrays = [data.sites(array) for array in arrays]
    mean = arrays[0].mean(axis=0)
    sample = arrays[0][:: 1 + len(rows) // 2000] - mean
    directions = np.linalg.svd(np.vstack([sample, 0 * mean]), full_matrices=False)[2][:2]
    return [(array - mean) @ directions.T for array in arrays], ["principal axis 1", "principal axis 2"]


def clustering(
    X: ArrayLike | Instance,
    result: Clustering,
    audit: Audit | CoreAudit | JRAudit | None = None,
    *,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Points by cluster and their centres, with the blocking coalition and the site that it wants.

    More than two features are shown on their two principal axes, and over 50,000 points are thinned.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        What was clustered. A precomputed matrix has no coordinates to draw.
    result : Clustering
    audit : Audit, CoreAudit or JRAudit, optional
        Whose witness to show. By default the core audit of `result` is run.
    candidates, sample_weight
        As they were for the clustering. A point's area follows its weight.
    ax : matplotlib Axes, optional
    """
    _expect(result, "result", Clustering, "a function such as fairk.cluster")
    _expect(audit, "audit", Audit | CoreAudit | JRAudit | None, "fairk.audit, audit_core or audit_jr")
    data = read_like(X, result._layout, "the X that was clustered", candidates, sample_weight)
    if data.candidates is None:
        raise ValueError("a precomputed matrix has no coordinates to draw")
    if len(result.labels) != data.n_points:
        raise ValueError(f"result is for {len(result.labels)} points, but X has {data.n_points} rows")
    witness = audit.core if isinstance(audit, Audit) else audit
    if witness is None:
        witness = Auditor(data, result.centers, result.k, result.labels, Run()).core()
    rows = np.arange(data.n_points)[:: 1 + data.n_points // MOST_POINTS]
    place = witness._figures and witness._figures.site
    wanted = result.centers[:0] if place is None else result._layout.rows([place], "audit's site", "X")
    (points, centers, site), names = _flatten(data, rows, result.centers, wanted)
    weights = data.weights / data.weights.max()
    sizes = np.clip(weights[rows] / weights.mean() * np.clip(8000 / len(rows), 1, 30), 0.3, 150)
    colors = plt.get_cmap("Set2" if len(centers) <= 8 else "tab20")(np.arange(20))
    colors = colors[:8] if len(centers) <= 8 else np.delete(colors, [6, 7], axis=0)  # red is the coalition's
    ax = _axes(ax)
    ax.scatter(points[:, 0], points[:, 1], s=sizes, c=colors[result.labels[rows] % len(colors)], linewidths=0)
    marks = {
        "centre": ax.scatter(
            centers[:, 0], centers[:, 1], s=70, marker="X", c="black", edgecolors="white", zorder=3
        )
    }
    if len(site):
        inside = np.isin(rows, witness.members)
        marks["coalition"] = ax.scatter(
            points[inside, 0], points[inside, 1], s=sizes[inside], c=ALERT, linewidths=0
        )
        marks["site it wants"] = ax.scatter(
            site[:, 0], site[:, 1], s=170, marker="*", c="gold", edgecolors="black", zorder=4
        )
    if isinstance(witness, CoreAudit):
        title = f"Core factor {number(witness.alpha)}"
    else:
        title = f"Justified representation is {'satisfied' if witness else 'violated'}"
    ax.set(xlabel=names[0], ylabel=names[1], title=f"{title} (k = {witness.k})")
    ax.set_aspect("equal", adjustable="datalim")
    _legend(ax, list(marks.values()), list(marks))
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
    rows = crowd = np.flatnonzero(weights)
    shares, sampled = weights[rows] / weights.sum(), len(rows) > MOST_RADII
    if sampled:
        rows, counts = np.unique(checks.generator(0).choice(rows, MOST_RADII, p=shares), return_counts=True)
        shares = counts / MOST_RADII
    radii = radii_among(case.data, rows, crowd, weights[crowd] * (case.k / weights.sum()), case.run)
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
