"""What the pictures share: axes, legends, colours, and users' text kept as text."""

from __future__ import annotations

from typing import Any, Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

ALERT = "#c1121f"


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(figsize=(8, 5), layout="constrained")[1] if ax is None else ax


def expect(value: Any, name: str, kind: Any, source: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be what {source} returns, not a {type(value).__name__}")


def plain(text: object) -> str:
    """A user's label, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def legend(ax: Axes, handles: list[Any], labels: list[str], columns: int = 1, left: bool = False) -> None:
    """Labels are set afterwards, since matplotlib may drop one that starts with an underscore."""
    corner: Literal["upper left", "upper right"] = "upper left" if left else "upper right"
    box = ax.legend(handles, ["."] * len(labels), loc=corner, ncols=columns, fontsize="small")
    for text, handle, original, label in zip(
        box.get_texts(), box.legend_handles, handles, labels, strict=True
    ):
        text.set_text(label)
        if isinstance(handle, PathCollection):
            handle.set_sizes([60])
            handle.set_linewidth(np.max(original.get_linewidth()))
