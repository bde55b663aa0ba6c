"""Each cluster's make-up against its bounds."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fairk._balance.audit import BalanceAudit
from fairk.plot._style import ALERT, axes_or_new, expect, legend, plain

MOST_BARS = 2000
MOST_GROUPS = 20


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
    expect(audit, "audit", BalanceAudit, "fairk.audit_balance")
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
    ax = axes_or_new(ax)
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
    labels = [*map(plain, groups), "allowed range"]
    outside = (counts < lower - 1e-9) | (counts > upper + 1e-9)
    if outside.any():
        handles.append(ax.scatter(x[outside], shares[outside], marker="x", c=ALERT, zorder=3, clip_on=False))
        labels.append("outside it")
    ticks = np.arange(len(counts))[:: 1 + len(counts) // 25]
    ax.set_xticks(ticks, [plain(audit.clusters[row]) for row in ticks])
    named = f" by {plain(attribute)}" if isinstance(attribute, str) else ""
    title = f"Make-up{named}: {'some bounds are missed' if outside.any() else 'every bound is met'}"
    ax.set(
        xlabel="cluster",
        ylabel="share of the cluster",
        title=title,
        ylim=(0, ax.get_ylim()[1] * (1.1 + 0.02 * len(labels))),
    )
    ax.set_yticks([tick for tick in ax.get_yticks() if tick <= min(1, ax.get_ylim()[1])])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, handles, labels, columns=4)
    return ax
