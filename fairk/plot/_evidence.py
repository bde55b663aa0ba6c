"""The evidence for the number of clusters."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fairk._spectral.find_k.result import ClusterCount
from fairk.plot._style import ALERT, axes_or_new, expect, legend


def evidence(result: ClusterCount, *, ax: Axes | None = None) -> Axes:
    """The evidence for k: for each further cluster, or the curve that "elbow" or "gap" read.

    Parameters
    ----------
    result : ClusterCount
        From `fairk.find_k`.
    ax : matplotlib Axes, optional
    """
    expect(result, "result", ClusterCount, "fairk.find_k")
    ks, scores = np.array(list(result.scores)), np.array(list(result.scores.values()))
    ax = axes_or_new(ax)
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
    legend(ax, [chosen], ["k found"])
    return ax
