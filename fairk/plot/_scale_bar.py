"""A map's scale bar."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.transforms import Bbox, offset_copy

from fairk._results.wording import number

# Shares of the axes
LONGEST, INSET = 0.25, 0.04


class ScaleBar(Artist):
    """A round distance, true across the middle of the view. It follows the limits, whenever they are set.

    `kilometres` gives the length on the ground of one unit of x, at a place.
    """

    zorder = 7

    def __init__(self, ax: Axes, kilometres: Callable[[float, float], float]) -> None:
        super().__init__()
        self.map, self.kilometres = ax, kilometres
        halo: dict[str, Any] = {"path_effects": [withStroke(linewidth=3, foreground="white")]}
        self.line = Line2D([], [], color="black", linewidth=1.2, marker="|", transform=ax.transAxes, **halo)
        figure: Any = ax.figure
        above = offset_copy(ax.transAxes, figure, x=2, y=4, units="points")
        self.text = Text(fontsize="small", transform=above, **halo)
        for part in self.get_children():
            part.set_figure(figure)
        self.set_in_layout(False)
        self._place()

    def get_children(self) -> list[Artist]:
        return [self.line, self.text]

    def draw(self, renderer: Any) -> None:
        if self.get_visible() and self._place():
            self.line.draw(renderer)
            self.text.draw(renderer)

    def _place(self) -> bool:
        """Fit the bar to the view, in a lower corner that the legend leaves free. False off the globe."""
        view, legend = self.map.viewLim, self.map.get_legend()
        across = abs(view.width) * self.kilometres(view.x0 + view.width / 2, view.y0 + view.height / 2)
        if not 0 < across < math.inf:
            return False
        power = 10.0 ** math.floor(math.log10(LONGEST * across))
        length = power * max(step for step in (1, 2, 5) if step == 1 or step * power <= LONGEST * across)
        width, left = length / across, INSET
        corner = Bbox.from_bounds(0, 0, INSET + width, 2 * INSET).transformed(self.map.transAxes)
        if legend is not None and legend.get_window_extent().overlaps(corner):
            left = 1 - INSET - width
        self.line.set_data([left, left + width], [INSET, INSET])
        self.text.set_position((left, INSET))
        self.text.set_text(f"{number(length)} km" if length >= 1 else f"{number(1000 * length)} m")
        return True
