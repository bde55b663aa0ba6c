"""A map on its axes, and on a new figure the legend and a close-up beside it."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle

from fairk._types import Array
from fairk.plot._names import write_names
from fairk.plot._plane import Plane
from fairk.plot._scale_bar import ScaleBar
from fairk.plot._scene import SITE_AREA, Scene, is_inside
from fairk.plot._shading import Shading
from fairk.plot._style import legend

# In inches
LARGEST_MAP, SMALLEST_MAP = np.array([10, 6]), np.array([3, 2.5])
PANEL = 3.2  # the side of the close-up, and the width of the legend
MARGIN = 1.1  # for the title and the axes' labels, or for a colour bar

COLOR_BAR = (1.02, 0.1, 0.03, 0.8)  # its left, bottom, width and height, as shares of the map
TICK = "{x:,.12g}"
WIDE = 1.5  # times its height: a map so wide has the close-up and the legend beneath it


class Page(NamedTuple):
    """The axes of a figure. Without their own, the legend lies in the map and a colour bar narrows it."""

    map: Axes
    legend: Axes | None = None
    close_up: Axes | None = None
    color_bar: Axes | None = None


def _new_page(extent: Array, has_close_up: bool, has_color_bar: bool) -> Page:
    """A figure that fits a map of this shape."""
    extent = extent + 0.1 * (extent.max() or 1)
    width, height = np.maximum(extent * (LARGEST_MAP / extent).min(), SMALLEST_MAP)
    if not has_close_up:
        parts, widths, heights = "ML", [width, PANEL], [height]
    elif width > WIDE * height:
        parts, widths, heights = "MM;LC", [width - 2 * PANEL, 2 * PANEL], [height, PANEL]
    else:
        parts, widths, heights = "ML;MC", [width, PANEL], [height - PANEL, PANEL]
    size = (sum(widths) + MARGIN * (1 + has_color_bar), sum(heights) + MARGIN)
    axes = plt.subplot_mosaic(
        parts, width_ratios=widths, height_ratios=heights, figsize=size, layout="constrained"
    )[1]
    axes["L"].set_axis_off()
    plt.sca(axes["M"])
    return Page(
        axes["M"], axes["L"], axes.get("C"), axes["M"].inset_axes(COLOR_BAR) if has_color_bar else None
    )


def draw_map(
    scene: Scene, plane: Plane, ax: Axes | None, *, zoom: bool, names: list[str], title: str, heading: str
) -> Axes:
    """Draw a scene, or with `zoom` its close-up. `heading` is the legend's."""
    corners = scene.close_up() if zoom or ax is None else None
    is_close = zoom and corners is not None
    shading = scene.colors if isinstance(scene.colors, Shading) else None
    extent, has_close_up = np.ones(2) if is_close else scene.extent, corners is not None and not zoom
    page = _new_page(extent, has_close_up, shading is not None) if ax is None else Page(ax)
    has_shape = page.map.has_data() and page.map.get_aspect() != "auto"
    in_box = is_inside(scene.centers, corners)
    points, marks = scene.draw(page.map, view=corners) if is_close else scene.draw(page.map, enlarged=corners)
    page.map.set_title(title, fontsize="large" if ax is None else "medium")
    page.map.set(xlabel=plane.names[0], ylabel=plane.names[1])
    inches = int(page.map.bbox.width / page.map.figure.dpi)
    page.map.locator_params(axis="x", nbins=max(4, inches))
    plane.format_ticks(page.map)
    if not has_shape:
        _set_aspect(page.map, scene, "datalim")
    if corners is not None:
        _enlarge(page, scene, corners)
    if shading is not None:
        where: dict[str, Any] = {"shrink": 0.8, "aspect": 30, "pad": 0.02} if page.color_bar is None else {}
        page.map.figure.colorbar(
            points, page.color_bar, page.map, label=shading.label, extend=shading.extend, format=TICK, **where
        )
    for each in (page.map, page.close_up):
        if each is not None and plane.is_map:
            each.add_artist(ScaleBar(each, plane.kilometres))
    _add_legend(page, marks, heading)
    if any(names):
        if ax is None:
            plt.gcf().draw_without_rendering()  # settles the layout, on which the names' places depend
        _name_centers(page.map, scene, names, in_box if is_close else ~in_box)
        if page.close_up is not None:
            _name_centers(page.close_up, scene, names, in_box)
    return page.map


def _enlarge(page: Page, scene: Scene, corners: Array) -> None:
    """Show a box in the close-up, or with none in place of the whole map."""
    ax = page.close_up or page.map
    if page.close_up is not None:
        scene.draw(ax, view=corners)
        ax.set(xticks=[], yticks=[])
        ax.set_title("Close-up of the box", fontsize="small")
        width, height = np.ptp(corners, axis=0)
        page.map.add_patch(Rectangle(tuple(corners[0]), width, height, fill=False, color="#333333", zorder=5))
    ax.set(xlim=corners[:, 0], ylim=corners[:, 1])
    _set_aspect(ax, scene, "box")


def _set_aspect(ax: Axes, scene: Scene, adjustable: Literal["box", "datalim"]) -> None:
    """Keep the map's shape. matplotlib will not move limits that are shared both ways, nor a twin's box."""
    shares = [len(shared.get_siblings(ax)) > 1 for shared in (ax.get_shared_x_axes(), ax.get_shared_y_axes())]
    if any(shares):
        adjustable = "box" if all(shares) else "datalim"
    ax.set_aspect(scene.stretch[1], adjustable=adjustable)


def _add_legend(page: Page, marks: dict[str, object], title: str) -> None:
    legend(page.map, list(marks.values()), list(marks))
    box = page.map.get_legend()
    assert box is not None
    box.set_title(title, FontProperties(size="small"))
    box.set_alignment("left")
    box.set_loc("best" if page.legend is None else "upper left")
    if page.legend is not None:
        box.set_bbox_to_anchor((0, 1), page.legend.transAxes)
        box.set(in_layout=False, frame_on=False)


def _name_centers(ax: Axes, scene: Scene, names: list[str], shown: Array) -> None:
    places, areas = scene.centers[shown], scene.areas[shown]
    names = [names[row] for row in np.flatnonzero(shown)]
    if scene.coalition is not None:  # a mark with no name, which the others keep clear of
        places, areas = np.vstack([places, scene.coalition.site]), np.append(areas, SITE_AREA)
        names.append("")
    write_names(ax, places, areas, names)
