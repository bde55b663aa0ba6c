"""Points, their centres and an audit's coalition."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.data import Data
from fairk._input.instance import Instance, read_like
from fairk._proportional.audits.reports import AnywhereAudit, Audit, Witness
from fairk._proportional.audits.witnesses import Auditor
from fairk._results.clustering import Clustering
from fairk._results.wording import counted, number, percent
from fairk._types import ArrayLike
from fairk.plot._figure import draw_map
from fairk.plot._names import read_names
from fairk.plot._places import read_places
from fairk.plot._plane import Plane
from fairk.plot._scene import Scene, thinned
from fairk.plot._style import expect
from fairk.plot._witness import coalition_of, title_of, witness_of


def _summary(result: Clustering) -> str:
    """The title of a map with no audit."""
    service, title = result._service, counted(len(result.centers), "centre")
    mean = service.overall()["mean"]
    if not np.isnan(mean):
        title += f": mean distance {number(mean)}{result._layout.unit}"
    if result.unreached:
        title += f"\n{percent(service.shares[~service.is_reached].sum())} of the weight reaches no centre"
    return title


def clustering(
    X: ArrayLike | Instance,
    result: Clustering,
    audit: Audit | AnywhereAudit | Witness | Literal[False] | None = None,
    *,
    coordinates: Any = None,
    candidates: Any = None,
    metric: str | None = None,
    sample_weight: ArrayLike | None = None,
    names: Any = False,
    zoom: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """A map of points by cluster and their centres, with an audit's coalition and the site that it wants.

    Fixed centres are squares and the others are circles, with areas that follow their loads. Any witness
    but the core's also has a ball round the site, which is drawn in the metric's own shape. For a discrepancy
    the centres inside it are marked. For a shortfall it is those that the coalition receives: they are within
    the radius of some member, and so may lie outside the ball.

    More than two features are shown on their two principal axes. The ball is then its shadow, which covers
    points that are outside it too. Over 50,000 points are thinned.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        What was clustered.
    result : Clustering
    audit : Audit, AnywhereAudit, DiscrepancyAudit, ProportionalAudit, CoreAudit, JRAudit or False, optional
        Whose witness to show. Of a whole `Audit`, that of its `anywhere` if the report leads with it; else
        the shortfall's if it is over 0, and else the core's. By default the core audit of `result` is run.
        False shows none.
    coordinates : array-like, mapping or GeoPandas points, optional
        Where the points of a precomputed matrix lie. A mapping or a pandas index is matched to their ids.
    candidates : array-like, optional
        As for the clustering. For a matrix, where its candidates lie, unless `coordinates` has them too.
    metric : str, optional
        Of `coordinates`. By default "great_circle" if their CRS or their columns' names say so.
    sample_weight : array-like of shape (n,), optional
        By default the clustering's. A point's area follows its weight.
    names : bool, mapping or list, default False
        Names to write beside the centres: True for their ids, a mapping or Series by id, or one for each.
    zoom : bool, default False
        Show only the close-up: of the coalition if that is small on the map, or else of the most crowded
        centres. With neither, the whole map is shown.
    ax : matplotlib Axes, optional
        By default a new figure is made, with the legend and any close-up beside the map.
    """
    expect(result, "result", Clustering, "a function such as fairk.cluster")
    if audit is not False:
        expect(
            audit,
            "audit",
            Audit | AnywhereAudit | Witness | None,
            "fairk.audit, audit_discrepancy, audit_proportional, audit_core or audit_jr",
        )
    zoom, written = checks.flag(zoom, "zoom"), read_names(names, result)
    data, places = _read(X, result, coordinates, candidates, metric, sample_weight)
    if audit is None:
        audit = Auditor(data, result.centers, result.k, result.labels, Run()).core()
    witness = None if audit is False else witness_of(audit)
    plane, service = Plane(places), result._service
    rows = thinned(plane.points)
    scene = Scene(
        points=plane.points[rows],
        labels=result.labels[rows],
        weights=data.weights[rows] / data.weights.max(),
        centers=plane.place(places.centers_at(result.centers) if data.is_matrix else result.centers),
        loads=service.loads(service.shares),
        pinned=result._pinned,
        coalition=None if witness is None else coalition_of(data, result, witness, plane, rows, names),
        aspect=plane.aspect,
    )
    title = _summary(result) if witness is None else title_of(witness)
    scale = f"Area shows load, up to {number(service.busiest)}" if service.busiest else ""
    return draw_map(scene, plane, ax, zoom=zoom, names=written, title=title, scale=scale)


def _read(
    X: Any, result: Clustering, coordinates: Any, candidates: Any, metric: str | None, weights: Any
) -> tuple[Data, Data]:
    """What was clustered, and its points and candidates with coordinates: itself, unless it is a matrix."""
    is_matrix = result._layout.metric.is_matrix
    if not is_matrix and (coordinates is not None or metric is not None):
        raise ValueError("coordinates and metric are for a precomputed matrix; this X is drawn at its own")
    data = read_like(
        X, result._layout, "the X that was clustered", None if is_matrix else candidates, weights
    )
    if len(result.labels) != data.n_points:
        raise ValueError(f"result is for {len(result.labels)} points, but X has {data.n_points} rows")
    if data.point_ids.is_shuffle_of(result._point_ids):
        raise ValueError("X has the points of result in another order; pass X as it was clustered")
    if data.given_weights is None and result._weights is not None:
        data = data.with_weights(result._weights)
    return data, read_places(data, coordinates, candidates, metric) if is_matrix else data
