"""Names beside the centres' markers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from fairk._input import frames
from fairk._input.ids import read_ids
from fairk._types import Array, Floats
from fairk.plot._style import plain

FONT_SIZE = 8
LETTER_WIDTH = 0.65 * FONT_SIZE  # in points, as the rest
SIDES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [1, -1], [-1, 1], [-1, -1]])
GAPS = (3, 12, 24)  # from a marker's edge to its name; past the first, a line joins them


def read_names(names: Any, ids: list[Any]) -> list[str]:
    """A name for each of the centres with these ids, which is empty if it is to have none."""
    if names is None or isinstance(names, bool | np.bool_):
        given = ids if names else [None] * len(ids)
    elif isinstance(names, Mapping) or frames.is_pandas(names):
        given = [names.get(each) for each in ids]
        if any(map(frames.is_pandas, given)):
            raise ValueError("names has several names for one id; keep one, as groupby(level=0).first() does")
        if ids and all(name is None for name in given):
            raise ValueError(
                f"names has none of the centres' ids, such as {ids[0]!r}; index it by them, or pass a list"
            )
    else:
        given = read_ids(names, "names")
        if len(given) != len(ids):
            raise ValueError(
                f"names has {len(given):,} entries for {len(ids):,} centres; give one for each centre, or "
                "a mapping by id"
            )
    return ["" if frames.is_missing(name) else str(name) for name in given]


def name_of_site(names: Any, site_id: Any) -> Any:
    """Its name, if `names` go by id and have one for it; its id, if they are the ids; and else None."""
    if isinstance(names, Mapping) or frames.is_pandas(names):
        return None if frames.is_missing(name := names.get(site_id)) else name
    return site_id if names is True else None


def write_names(ax: Axes, places: Array, areas: Floats, names: list[str]) -> None:
    """Put each name where it covers least of the markers and earlier names, at the axes' present limits."""
    ax.apply_aspect()
    to_points = 72 / ax.figure.dpi
    spots, radii = ax.transData.transform(places) * to_points, np.sqrt(areas) / 2
    frame = np.array(ax.bbox.extents) * to_points
    taken = np.hstack([spots - radii[:, None], spots + radii[:, None]])
    sides, gaps = np.tile(SIDES, (len(GAPS), 1)), np.repeat(GAPS, len(SIDES))
    for row in np.argsort(-areas, kind="stable"):
        if not names[row]:
            continue
        half = np.array([LETTER_WIDTH * len(names[row]), 1.2 * FONT_SIZE]) / 2
        offsets = sides / np.hypot(*sides.T)[:, None] * (radii[row] + gaps)[:, None]
        middles = spots[row] + offsets + sides * half
        boxes = np.hstack([middles - half, middles + half])
        outside = 4 * half.prod() - _overlaps(boxes, frame[None])
        best = np.argmin(_overlaps(boxes, taken) + 10 * outside + gaps)
        taken = np.vstack([taken, boxes[best]])
        across, up = sides[best]
        line = {"arrowstyle": "-", "linewidth": 0.5, "shrinkA": 0, "shrinkB": radii[row]}
        ax.annotate(
            plain(names[row]),
            tuple(places[row]),
            tuple(offsets[best]),
            textcoords="offset points",
            horizontalalignment=("center", "left", "right")[across],
            verticalalignment=("center", "bottom", "top")[up],
            fontsize=FONT_SIZE,
            path_effects=[withStroke(linewidth=2, foreground="white")],
            arrowprops=line if gaps[best] > GAPS[0] else None,
            in_layout=False,
            zorder=6,
        )


def _overlaps(boxes: Array, others: Array) -> Floats:
    """The area that each box, as (left, bottom, right, top), shares with the others."""
    lows, highs = np.maximum(boxes[:, None, :2], others[:, :2]), np.minimum(boxes[:, None, 2:], others[:, 2:])
    return np.asarray(np.maximum(highs - lows, 0).prod(axis=2).sum(axis=1))
