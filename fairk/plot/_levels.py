"""The tree of clusters within clusters."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fairk._spectral.find_k.result import ClusterCount
from fairk._types import Floats, Indices
from fairk.plot._style import ALERT, axes_or_new, expect, legend


def _leaf_positions(merges: Indices, shares: Floats) -> Floats:
    """The middle of each leaf, with the leaves side by side so that no branches cross."""
    orders = [[leaf] for leaf in range(len(shares))]
    for a, b in merges.tolist():
        orders[a] += orders[b]
    positions, widths = np.empty(len(shares)), shares[orders[0]]
    positions[orders[0]] = widths.cumsum() - widths / 2
    return positions


def levels(result: ClusterCount, *, ax: Axes | None = None) -> Axes:
    """The tree from one cluster down to the finest pieces, with a line across each supported level.

    The line at k crosses k branches: the clusters of ``result.at(k)``. Each leaf is as wide as its share of
    the points.

    Parameters
    ----------
    result : ClusterCount
        Its `tree` and `levels` are drawn.
    ax : matplotlib Axes, optional
        By default, new ones.
    """
    expect(result, "result", ClusterCount, "fairk.find_k")
    finest, merges = result.levels[-1], result.tree.merges
    x = _leaf_positions(merges, np.bincount(result.tree.leaves) / len(result.labels))
    y, branches = np.full(finest, finest + 0.5), []
    for k, (a, b) in zip(range(finest, 1, -1), merges.tolist(), strict=True):
        branches.append([(x[a], y[a]), (x[a], k - 0.5), (x[b], k - 0.5), (x[b], y[b])])
        x[a], y[a] = (x[a] + x[b]) / 2, k - 0.5
    branches.append([(x[0], y[0]), (x[0], 0.8)])

    ax = axes_or_new(ax)
    ax.add_collection(LineCollection(branches, colors="#6c8ebf", linewidths=1))
    others = [ax.axhline(k, color="#999999", linestyle=":") for k in result.levels if k != result.k]
    chosen = ax.axhline(result.k, color=ALERT, linestyle="--")
    ax.set(yscale="log", xlim=(0, 1), ylim=(finest + 0.5, 0.8), xlabel="share of the points", ylabel="k")
    ax.set_yticks(result.levels, [f"{k:,}" for k in result.levels])
    ax.set_yticks([], minor=True)
    ax.set_title(f"k = {result.k}" + (", weakly supported" if result.weak else ""))
    legend(ax, [chosen, *others[:1]], ["k found", "other levels"][: 1 + bool(others)])
    return ax
