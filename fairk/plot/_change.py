"""Who gains and who loses between two plans."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fairk._input import checks
from fairk._input.data import Data
from fairk._input.instance import Instance
from fairk._results.clustering import Clustering
from fairk._results.comparison import changes, refuse_unlike
from fairk._results.service import Service
from fairk._results.wording import number, percent
from fairk._types import Array, ArrayLike, Floats, MetricName
from fairk.plot._figure import draw_map
from fairk.plot._names import read_names
from fairk.plot._places import read_clustered
from fairk.plot._plane import Plane
from fairk.plot._scene import CLOSED, EXISTING, NEW, Scene, thinned
from fairk.plot._shading import by_change


def change(
    X: ArrayLike | Instance,
    before: Clustering,
    after: Clustering,
    *,
    vmax: float | None = None,
    coordinates: Any = None,
    candidates: Any = None,
    metric: MetricName | None = None,
    names: Any = False,
    zoom: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """A map of who is nearer to a centre after a change of plan, in blue, and who is farther, in orange.

    Centres that both plans have are squares, those that open are red discs, and those that close are crosses.
    The title has the figures of `fairk.compare`.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        What `after` clustered. If it is a matrix, the centres of `before` must be among its candidates.
    before, after : Clustering
        As for `fairk.compare`.
    vmax : float, optional
        The gain or loss that has the darkest colour. By default, one that 99% of those who are affected do
        not exceed. Those who come within reach, or fall out of it, are darkest too.
    names : bool or mapping, default False
        Names for the centres that open or close: True for their ids, or a mapping or Series by id.
    coordinates, candidates, metric, zoom, ax
        As for `clustering`.
    """
    refuse_unlike(before, after)
    zoom = checks.flag(zoom, "zoom")
    data, places = read_clustered(X, after, coordinates, candidates, metric, None)
    old, new = _centers_in(data, before), np.asarray(after.centers)
    closes, opens = _absent(old, new), _absent(new, old)
    centers, ids = np.concatenate([new, old[closes]]), after._center_names.tolist()
    kinds = np.append(np.where(opens, NEW, EXISTING), np.full(closes.sum(), CLOSED))
    written = np.array(read_names(names, ids + before._center_names[closes].tolist()), object)
    plane, growth = Plane(places, ax), changes(before, after)
    rows = thinned(plane.points)
    rows = rows[np.abs(growth[rows]).argsort(kind="stable")]  # the largest changes lie on top
    weights = data.weights[rows] / data.weights.max()
    scene = Scene(
        points=plane.points[rows],
        weights=weights,
        colors=by_change(growth[rows], weights, vmax, after._layout.unit),
        is_lost=(after.labels[rows] < 0) & (weights > 0),
        centers=plane.place(places.centers_at(centers) if data.is_matrix else centers),
        kinds=kinds,
        labels={EXISTING: "centre that stays", NEW: "centre that opens", CLOSED: "centre that closes"},
        aspect=plane.aspect,
    )
    title = _title(before._service, after._service, growth, after._layout.unit)
    written[kinds == EXISTING] = ""
    heading = "Grey: no change" if (growth == 0).any() else ""
    return draw_map(scene, plane, ax, zoom=zoom, names=written.tolist(), title=title, heading=heading)


def _centers_in(data: Data, before: Clustering) -> Array:
    """Its centres as columns of this matrix, or as coordinates in this layout."""
    if not data.is_matrix:
        centers = np.asarray(before.centers)
        is_swapped = before._layout.latitude != data.layout.latitude
        if is_swapped:
            return centers[:, ::-1]
        return data.layout.conformed(centers, before._layout, "before", "X")
    if (before._layout.columns, before._layout.width) == (data.layout.columns, data.layout.width):
        return np.asarray(before.centers)
    ids = before._center_names.tolist()
    columns = data.candidate_ids.find(ids)
    if (columns < 0).any():
        raise ValueError(
            f"before has the centre {ids[(columns < 0).argmax()]!r}, which is none of X's candidates; make "
            "both plans from an X that has the sites of both"
        )
    return columns


def _absent(ours: Array, theirs: Array) -> Array:
    """Which of our centres are none of theirs."""
    present = {tuple(np.ravel(center).tolist()) for center in theirs}
    return np.array([tuple(np.ravel(center).tolist()) not in present for center in ours], bool)


def _title(before: Service, after: Service, growth: Floats, unit: str) -> str:
    shares = after.shares
    nearer, farther = percent(shares[growth < 0].sum()), percent(shares[growth > 0].sum())
    lines = [f"{nearer} of the {after.noun} are nearer to a centre, and {farther} farther"]
    old, new = before.overall()["mean"], after.overall()["mean"]
    lost = [percent(shares[~plan.is_reached].sum()) for plan in (before, after)]
    if not np.isnan(old + new):
        lines.append(f"Average distance: {number(old)}{unit} before, {number(new)}{unit} after")
    if before.unreached or after.unreached:
        lines.append(f"With no centre in reach: {lost[0]} before, {lost[1]} after")
    return "\n".join(lines)
