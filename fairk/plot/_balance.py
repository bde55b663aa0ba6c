"""Each cluster's make-up and load against its bounds."""

from __future__ import annotations

from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, PercentFormatter

from fairk._balance.audit import BalanceAudit
from fairk._results.wording import number
from fairk._types import Array
from fairk.plot._style import ALERT, axes_or_new, expect, legend, plain

MOST_BARS = 2000
MOST_GROUPS = 20


class _Bars(NamedTuple):
    """Bars of one colour, with a height and an allowed range for each cluster."""

    label: str
    color: Any
    heights: Array
    lower: Array
    upper: Array
    outside: Array

    def times(self, factor: Any) -> _Bars:
        return self._replace(
            heights=self.heights * factor, lower=self.lower * factor, upper=self.upper * factor
        )


def balance(audit: BalanceAudit, attribute: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each group's share of each cluster, and its load, with allowed ranges and a cross where one is outside.

    With one group it shows the loads alone. With more, it adds them on a second scale if they are bounded.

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
            f"{len(counts):,} clusters x {len(groups):,} groups are too many to draw: "
            f"the limits are {MOST_GROUPS} groups and {MOST_BARS:,} bars"
        )
    ax, loads = axes_or_new(ax), _loads(audit)
    has_loads = bool(audit.lower_loads.any() or (audit.upper_loads < np.inf).any())
    if len(groups) == 1 and (has_loads or len(audit.counts) == 1):
        bars, subject, axis = [loads], "Loads", "load"
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    else:
        bars, axis = _shares(audit, attribute), "share of the cluster"
        subject = "Make-up" + (f" by {plain(attribute)}" if isinstance(attribute, str) else "")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        if has_loads:
            tallest = max(loads.heights.max(), loads.upper.max()) or 1
            scale = max(each.upper.max() for each in bars) / tallest
            bars, subject = [*bars, loads.times(scale)], f"{subject} and loads"
            right = ax.secondary_yaxis("right", functions=(lambda y: y / scale, lambda y: y * scale))
            right.set_ylabel("load")
    handles, labels = _draw(ax, bars)
    ticks = np.arange(len(counts))[:: 1 + len(counts) // (25 if len(counts) < 25 else 12)]
    ax.set_xticks(ticks, [plain(audit.clusters[row]) for row in ticks])
    is_missed = any(each.outside.any() for each in bars)
    ax.set(
        xlabel="cluster",
        ylabel=axis,
        title=f"{subject}: {'some bounds are missed' if is_missed else 'every bound is met'}",
        ylim=(0, ax.get_ylim()[1] * (1.1 + 0.02 * len(labels))),
    )
    if bars[0] is not loads:
        ax.set_yticks([tick for tick in ax.get_yticks() if tick <= min(1, ax.get_ylim()[1])])
    legend(ax, handles, labels, columns=4)
    return ax


def _bars(
    audit: BalanceAudit, label: str, color: Any, held: Array, lower: Array, upper: Array, top: Array
) -> _Bars:
    """For counts in people. A range with no upper bound, or one that says nothing, is drawn up to `top`."""
    outside = np.maximum(lower - held, held - upper) > audit._tolerance
    return _Bars(label, color, held, np.maximum(lower, 0), np.minimum(upper, np.maximum(top, lower)), outside)


def _loads(audit: BalanceAudit) -> _Bars:
    lower, upper = audit.lower_loads, audit.upper_loads
    for attribute, groups in audit.groups.items():
        if len(groups) == 1:  # its count is the load
            lower = np.maximum(lower, audit.lower[attribute][:, 0])
            upper = np.minimum(upper, audit.upper[attribute][:, 0])
    top = np.where(upper < np.inf, audit.loads.sum(), audit.loads.max())
    return _bars(audit, "load", "grey", audit.loads, lower, upper, top)


def _shares(audit: BalanceAudit, attribute: Any) -> list[_Bars]:
    groups, sizes = audit.groups[attribute], np.where(audit.loads > 0, audit.loads, max(audit.loads.max(), 1))
    colors = plt.get_cmap("tab10" if len(groups) <= 10 else "tab20")
    held, lower, upper = audit.counts[attribute], audit.lower[attribute], audit.upper[attribute]
    return [
        _bars(audit, plain(group), colors(j), held[:, j], lower[:, j], upper[:, j], sizes).times(1 / sizes)
        for j, group in enumerate(groups)
    ]


def _draw(ax: Axes, bars: list[_Bars]) -> tuple[list[Any], list[str]]:
    """Draw the bars side by side in each cluster, and return the legend's handles and labels."""
    heights, lower, upper, outside = (np.column_stack(part) for part in list(zip(*bars, strict=True))[2:])
    width = 0.8 / len(bars)
    x = np.arange(len(heights))[:, None] + (np.arange(len(bars)) - (len(bars) - 1) / 2) * width
    handles: list[Any] = [
        ax.bar(x[:, j], each.heights, width, color=each.color, alpha=0.6) for j, each in enumerate(bars)
    ]
    middles, halves = (lower + upper).ravel() / 2, abs(upper - lower).ravel() / 2
    handles.append(
        ax.errorbar(x.ravel(), middles, halves, fmt="none", ecolor="black", elinewidth=1, capsize=2)
    )
    labels = [*(each.label for each in bars), "allowed range"]
    if outside.any():
        handles.append(ax.scatter(x[outside], heights[outside], marker="x", c=ALERT, zorder=3, clip_on=False))
        labels.append("outside it")
    return handles, labels
