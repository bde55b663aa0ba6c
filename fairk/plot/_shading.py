"""Colours for points by a figure: their distance, or its change."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize

from fairk._input import checks
from fairk._types import Floats

NO_FIGURE = "#d4d4d4"
FAR = LinearSegmentedColormap.from_list("far", ["#e3e9a0", "#7fcdbb", "#2b9bc2", "#25479e", "#0b1140"])
CHANGE = LinearSegmentedColormap.from_list(
    "change",
    [
        (0, "#08306b"),
        (0.25, "#3585c0"),
        (0.5, "#b3d7ee"),
        (0.5, "#fdd9a0"),
        (0.75, "#f08a1c"),
        (1, "#6b2c04"),
    ],
)
ON_THE_SCALE = 0.99  # of the weight, so that a few remote points do not leave all the others pale


class Shading(NamedTuple):
    """A figure for each point that is drawn, or NaN for grey, and the colour bar that explains it."""

    values: Floats
    cmap: Colormap
    norm: Normalize
    label: str
    extend: Literal["neither", "max", "both"]


def by_distance(distances: Floats, weights: Floats, vmax: Any, unit: str) -> Shading:
    values = np.where(distances < np.inf, distances, np.nan)
    top = _top(values, weights, vmax)
    label = f"distance to the centre{_bracketed(unit)}"
    extend: Literal["max", "neither"] = "max" if (values > top).any() else "neither"
    return Shading(values, FAR.with_extremes(bad=NO_FIGURE), Normalize(0, top), label, extend)


def by_change(growth: Floats, weights: Floats, vmax: Any, unit: str) -> Shading:
    """Those who come within reach, or fall out of it, are past the ends of the scale."""
    values = np.where(growth == 0, np.nan, growth)
    top = _top(np.abs(values), weights, vmax)
    values = np.where(np.isinf(values), np.sign(values) * 2 * top, values)
    label = f"nearer        change in distance{_bracketed(unit)}        farther"
    extend: Literal["both", "neither"] = "both" if (np.abs(values) > top).any() else "neither"
    return Shading(values, CHANGE.with_extremes(bad=NO_FIGURE), Normalize(-top, top), label, extend)


def _top(sizes: Floats, weights: Floats, vmax: Any) -> float:
    """The end of the scale."""
    if vmax is not None:
        if not 0 < (top := checks.real_number(vmax, "vmax", 0)) < math.inf:
            raise ValueError(f"vmax must be a finite distance over 0, not {vmax!r}")
        return top
    counted = np.isfinite(sizes) & (sizes > 0) & (weights > 0)
    if not counted.any():
        return 1.0
    return float(np.quantile(sizes[counted], ON_THE_SCALE, weights=weights[counted], method="inverted_cdf"))


def _bracketed(unit: str) -> str:
    return f" ({unit.strip()})" if unit else ""
