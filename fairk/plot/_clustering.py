"""Points, their centres and an audit's coalition."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.centers import read_centers
from fairk._input.data import Data
from fairk._input.instance import Instance, read_like
from fairk._proportional.audits.reports import Audit, CoreAudit, JRAudit, ProportionalAudit
from fairk._proportional.audits.witnesses import Auditor
from fairk._results import Clustering, counted, number, percent
from fairk._types import Array, ArrayLike, Indices
from fairk.plot._figure import draw_map
from fairk.plot._names import name_of_site, read_names
from fairk.plot._places import read_places
from fairk.plot._plane import Plane
from fairk.plot._scene import Coalition, Scene, thinned
from fairk.plot._style import expect, plain

Witness = ProportionalAudit | CoreAudit | JRAudit


def _witness_of(audit: Audit | Witness) -> Witness:
    """Of a whole audit, the group that is short of centres if there is one, and else the core's coalition."""
    if not isinstance(audit, Audit):
        return audit
    return audit.core if audit.proportional is None or audit.proportional.satisfied else audit.proportional


def _title(witness: Witness) -> str:
    if isinstance(witness, CoreAudit):
        return f"Core factor {number(witness.alpha)} (k = {witness.k})"
    if isinstance(witness, JRAudit):
        return f"Justified representation is {'satisfied' if witness else 'violated'} (k = {witness.k})"
    head = f"Shortfall {witness.shortfall:,} (k = {witness.k:,})"
    if witness._figures is None or witness.deserved is None:
        return f"{head}: every group has its share of the centres"
    share, deserved = 100 * witness._figures.share, counted(witness.deserved, "centre")
    return f"{head}: {share:.3g}% of the weight\ndeserves {deserved}, and has {witness.received or 'none'}"


def _is_received(data: Data, centers: Array, members: Array, radius: float) -> Array:
    """Which centres are within the radius of some member. One at a time, so that memory stays linear."""
    values = read_centers(data, centers, "centers").values
    return np.array([data.table(center[None], Run())[0][members].min() <= radius for center in values], bool)


def _summary(result: Clustering) -> str:
    """The title of a map with no audit."""
    service, title = result._service, counted(len(result.centers), "centre")
    mean = service.overall()["mean"]
    if not np.isnan(mean):
        title += f": mean distance {number(mean)}{result._layout.unit}"
    if result.unreached:
        title += f"\n{percent(service.shares[~service.is_reached].sum())} of the weight reaches no centre"
    return title


def _coalition(
    data: Data, result: Clustering, witness: Witness, plane: Plane, rows: Indices, names: Any
) -> Coalition | None:
    """The witness as it is drawn among these rows. A matrix's ball has no outline."""
    figures = witness._figures
    if figures is None or witness.candidate is None:
        return None
    if witness.members.max() >= data.n_points:
        raise ValueError(f"audit names point {witness.members.max()}, but X has {data.n_points} rows")
    if data.is_matrix != (figures.site is None) or (
        data.is_matrix and witness.candidate >= data.n_candidates
    ):
        raise ValueError("audit is of other data than X: its site is none of X's candidates")
    if figures.site is None:
        site = plane.data.centers_at(np.array([witness.candidate]))
    else:
        place = figures.site[:: 1 if figures.latitude == data.layout.latitude else -1]
        site = data.layout.rows([place], "audit's site", "X")
    received = np.zeros(len(result.centers), bool)
    if isinstance(witness, ProportionalAudit) and witness.received and witness.radius is not None:
        received = _is_received(data, result.centers, witness.members, witness.radius)
    site_label = "site it wants"
    if not data.candidate_ids.are_positions:
        site_label += f": {plain(name_of_site(names, figures.site_id))}"
    found = Coalition(np.isin(rows, witness.members), "coalition", plane.place(site)[0], site_label, received)
    if isinstance(witness, CoreAudit) or not witness.radius:
        return found
    within = f"within {number(witness.radius)}{witness._unit} of"
    if data.is_matrix:
        return found._replace(label=f"coalition, {within} the site")
    label = f"{within} it" + (" (projected)" if plane.is_projection else "")
    return found._replace(outline=plane.outline(site, witness.radius), outline_label=label)


def clustering(
    X: ArrayLike | Instance,
    result: Clustering,
    audit: Audit | ProportionalAudit | CoreAudit | JRAudit | Literal[False] | None = None,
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

    Fixed centres are squares and the others are circles, with areas that follow their loads. A proportional
    or JR witness also has a ball round the site, which is drawn in the metric's own shape. The centres that a
    proportional coalition receives are marked: they are within the radius of some member, and so may lie
    outside the ball.

    More than two features are shown on their two principal axes. The ball is then its shadow, which covers
    points that are outside it too. Over 50,000 points are thinned.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        What was clustered.
    result : Clustering
    audit : Audit, ProportionalAudit, CoreAudit, JRAudit or False, optional
        Whose witness to show. Of a whole `Audit`, the shortfall's if it is over 0, and else the core's. By
        default the core audit of `result` is run. False shows none.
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
            audit, "audit", Audit | Witness | None, "fairk.audit, audit_proportional, audit_core or audit_jr"
        )
    zoom, written = checks.flag(zoom, "zoom"), read_names(names, result)
    data, places = _read(X, result, coordinates, candidates, metric, sample_weight)
    if audit is None:
        audit = Auditor(data, result.centers, result.k, result.labels, Run()).core()
    witness = None if audit is False else _witness_of(audit)
    plane, service = Plane(places), result._service
    rows = thinned(plane.points)
    scene = Scene(
        points=plane.points[rows],
        labels=result.labels[rows],
        weights=data.weights[rows] / data.weights.max(),
        centers=plane.place(places.centers_at(result.centers) if data.is_matrix else result.centers),
        loads=service.loads(service.shares),
        pinned=result._pinned,
        coalition=None if witness is None else _coalition(data, result, witness, plane, rows, names),
        aspect=plane.aspect,
    )
    title = _summary(result) if witness is None else _title(witness)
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
