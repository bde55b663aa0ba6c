"""Points, their centres and an audit's coalition."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from fairk._input import checks
from fairk._input.instance import Instance
from fairk._proportional.audits.reports import AnywhereAudit, Audit, Witness
from fairk._results.clustering import Clustering
from fairk._results.wording import counted, number, percent
from fairk._types import Array, ArrayLike, MetricName
from fairk.plot._colors import cluster_colors
from fairk.plot._figure import draw_map
from fairk.plot._names import read_names
from fairk.plot._places import read_clustered
from fairk.plot._plane import Plane
from fairk.plot._scene import EXISTING, NEW, Scene, thinned
from fairk.plot._shading import Shading, by_distance
from fairk.plot._style import expect
from fairk.plot._witness import coalition_of, title_of, witness_of


def _summary(result: Clustering) -> str:
    """The title of a map with no audit."""
    service, title = result._service, counted(len(result.centers), "centre")
    if 0 < result._pinned < len(result.centers):
        title += f", {len(result.centers) - result._pinned:,} of them new"
    mean = service.overall()["mean"]
    if not np.isnan(mean):
        title += f": average distance {number(mean)}{result._layout.unit}"
    if result.unreached:
        share = percent(service.shares[~service.is_reached].sum())
        title += f"\n{share} of the {service.noun} have no centre in reach"
    return title


def clustering(
    X: ArrayLike | Instance,
    result: Clustering,
    audit: Audit | AnywhereAudit | Witness | Literal[False] | None = None,
    *,
    shade: Literal["cluster", "distance"] = "cluster",
    vmax: float | None = None,
    coordinates: Any = None,
    candidates: Any = None,
    metric: MetricName | None = None,
    sample_weight: ArrayLike | None = None,
    names: Any = False,
    zoom: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """A map of points and their centres, and of the group that an audit found, if one is given.

    Fixed centres are white squares and the others are red discs, larger for larger loads. An audit's
    coalition is a tint or an outline, with a star at its site. Any witness but the core's also has a
    ball round the site, which is drawn in the metric's own shape. Rings mark the centres that a shortfall's
    coalition receives: they are within the radius of some member, and so may lie outside the ball.

    More than two features are shown on their two principal axes. The ball is then its shadow, which covers
    points that are outside it too. Over 50,000 points are thinned. Latitudes and longitudes are drawn in
    degrees. They and a projected CRS get a scale bar, which is true across the middle of the view.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        What was clustered.
    result : Clustering
    audit : Audit, AnywhereAudit, DiscrepancyAudit, ProportionalAudit, CoreAudit or JRAudit, optional
        Whose witness to show. Of a whole `Audit`, that of its `anywhere` if the report leads with it; else
        the shortfall's if it is over 0, and else the core's. None and False show none.
    shade : "cluster" or "distance", default "cluster"
        What a point's colour shows: its centre, or with a colour bar its distance to that centre.
    vmax : float, optional
        The distance that has the darkest colour. By default, one that 99% of those who travel do not exceed.
        Give maps the same one to compare them.
    coordinates : array-like, mapping or GeoPandas points, optional
        Where the points of a precomputed matrix lie. A mapping or a pandas index is matched to their ids.
        Where `from_pairs` sorted the ids it must be one of those, so a polars or Arrow table is refused.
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
        By default a new figure is made, with the legend and any close-up beside the map. Axes that have a
        map on them already, such as boundaries from GeoPandas, keep its shape and any limits that were set.
        The legend then goes inside them, and a colour bar takes a strip of their width.
    """
    expect(result, "result", Clustering, "a function such as fairk.cluster")
    audit = None if audit is False else audit
    expect(
        audit,
        "audit",
        Audit | AnywhereAudit | Witness | None,
        "fairk.audit, audit_discrepancy, audit_proportional, audit_core or audit_jr",
    )
    if checks.one_of(shade, "shade", ("cluster", "distance")) == "cluster" and vmax is not None:
        raise ValueError('vmax is the end of the scale of distances; pass shade="distance" with it')
    zoom, written = checks.flag(zoom, "zoom"), read_names(names, result._center_names.tolist())
    data, places = read_clustered(X, result, coordinates, candidates, metric, sample_weight)
    witness = None if audit is None else witness_of(audit)
    plane, service = Plane(places, ax), result._service
    rows = thinned(plane.points)
    if shade == "distance":
        rows = rows[result.distances[rows].argsort(kind="stable")]  # those who travel far lie on top
    points, weights = plane.points[rows], data.weights[rows] / data.weights.max()
    centers = plane.place(places.centers_at(result.centers) if data.is_matrix else result.centers)
    colors: Array | Shading
    if shade == "distance":
        colors = by_distance(result.distances[rows], weights, vmax, result._layout.unit)
    else:
        colors = cluster_colors(points, result.labels[rows], centers)
    is_mixed = 0 < result._pinned < len(centers)
    scene = Scene(
        points=points,
        weights=weights,
        colors=colors,
        is_lost=(result.labels[rows] < 0) & (weights > 0),
        centers=centers,
        kinds=np.where(np.arange(len(centers)) < result._pinned, EXISTING, NEW),
        labels={EXISTING: "existing centre", NEW: "new centre"} if is_mixed else {},
        aspect=plane.aspect,
        loads=service.loads(service.shares),
        coalition=None if witness is None else coalition_of(data, result, witness, plane, rows, names),
    )
    title = _summary(result) if witness is None else title_of(witness)
    heading = f"Larger centres serve more:\nup to {service.so_many(service.busiest)}"
    return draw_map(
        scene, plane, ax, zoom=zoom, names=written, title=title, heading=heading if service.busiest else ""
    )
