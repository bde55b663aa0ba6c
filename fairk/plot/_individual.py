"""The histogram behind the individual factor."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.instance import Instance, read_data
from fairk._proportional.audits.witnesses import Auditor
from fairk._proportional.radii import radii_among
from fairk._results.wording import noun_for, number
from fairk._types import ArrayLike, MetricName
from fairk.plot._style import ALERT, axes_or_new, legend

MOST_RADII = 2000  # computed for a histogram


def individual(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    *,
    labels: ArrayLike | None = None,
    metric: MetricName | None = None,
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
    ax = axes_or_new(ax)
    ax.hist(ratios[finite], bins=40, range=(0, top), weights=shares[finite], color="#6c8ebf")
    marks = {"a centre within\nits own radius": ax.axvline(1, color="black", linestyle=":")}
    title = f"Distance against the density round each point\nIndividual factor {number(worst)} (k = {case.k})"
    noun = noun_for(case.data.given_weights)
    if worst < np.inf:
        marks["worst point"] = ax.axvline(worst, color=ALERT)
    else:
        title += f": {shares[~finite].sum():.1%} is off the scale"
    ax.set(xlabel="distance to its centre / own radius", title=title, ylim=(0, 1.2 * ax.get_ylim()[1]))
    ax.set_ylabel(f"share of the {noun}" + (", in a sample" if sampled else ""))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, list(marks.values()), list(marks))
    return ax
