"""An audit's witness, as a map shows it."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.centers import read_centers
from fairk._input.data import Data
from fairk._proportional.audits.kernels import are_inside
from fairk._proportional.audits.reports import (
    AnywhereAudit,
    Audit,
    CoreAudit,
    DiscrepancyAudit,
    JRAudit,
    ProportionalAudit,
    Witness,
)
from fairk._results.clustering import Clustering
from fairk._results.wording import counted, number
from fairk._types import Array, Indices
from fairk.plot._names import name_of_site
from fairk.plot._plane import Plane
from fairk.plot._scene import Coalition
from fairk.plot._style import plain


def witness_of(audit: Audit | AnywhereAudit | Witness) -> Witness:
    """Of several audits: what only groups' means show; or else a group that is short of centres; or else the
    core's coalition."""
    if not isinstance(audit, Audit | AnywhereAudit):
        return audit
    if isinstance(audit, Audit) and (hidden := audit._hidden()) is not None:
        return hidden
    return audit.core if audit.proportional is None or audit.proportional.satisfied else audit.proportional


def title_of(witness: Witness) -> str:
    """What the audit found, in plain words, and under that in its own terms."""
    return f"{_finding(witness)}\n{witness._measure()}"


def _finding(witness: Witness) -> str:
    figures = witness._figures
    if figures is None:
        if isinstance(witness, CoreAudit):
            return "No large group would all gain from another site"
        if isinstance(witness, JRAudit):
            return "No large group is left without a centre near it"
        where = "circle" if isinstance(witness, DiscrepancyAudit) else "group"
        return f"Every {where} has its share of the centres"
    if isinstance(witness, CoreAudit):
        return f"{figures.who} would each be nearer to a centre at the star"
    if isinstance(witness, JRAudit):
        return f"{figures.who} are nearer to the star than to their centres"
    if isinstance(witness, DiscrepancyAudit):
        due, has = witness.due, f"{witness.inside or 'none'} in their circle"
    else:
        due, has = witness.deserved, f"{witness.received or 'none'} nearby"
    return f"{figures.who} are due {counted(due or 0, 'centre')}, and have {has}"


def _is_received(data: Data, centers: Array, members: Array, radius: float) -> Array:
    """Which centres are within the radius of some member. One at a time, so that memory stays linear."""
    values = read_centers(data, centers, "centers").values
    return np.array([data.table(center[None], Run())[0][members].min() <= radius for center in values], bool)


def coalition_of(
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
    if isinstance(witness, DiscrepancyAudit) and not data.has_point_distances:
        raise ValueError("audit is of other data than X, which has no distances between candidates")
    if figures.site is None:
        site = plane.data.centers_at(np.array([witness.candidate]))
    else:
        place = figures.site[:: 1 if figures.latitude == data.layout.latitude else -1]
        site = data.layout.rows([place], "audit's site", "X")
    received = np.zeros(len(result.centers), bool)
    if isinstance(witness, ProportionalAudit) and witness.received and witness.radius is not None:
        received = _is_received(data, result.centers, witness.members, witness.radius)
    label, site_label, received_label = (
        "the underserved group",
        "middle of its circle",
        "centre near the group",
    )
    if isinstance(witness, CoreAudit | JRAudit):
        site_label = "a better site for it"
    if isinstance(witness, DiscrepancyAudit) and witness.radius is not None:
        received_label = "centre in its circle"
        if data.is_matrix or plane.is_projection:
            centers = read_centers(data, result.centers, "centers").values
            middle = np.array([witness.candidate]) if data.is_matrix else site
            received = are_inside(data, centers, middle, witness.radius)
        elif witness.radius:  # the outline shows who is inside, and which centres
            label, site_label = "", "middle of the circle"
    if figures.is_mean:
        site_label += " (a group's mean)"
    elif (name := name_of_site(names, figures.site_id)) is not None:
        site_label += f": {plain(name)}"
    found = Coalition(
        np.isin(rows, witness.members), label, plane.place(site)[0], site_label, received, received_label
    )
    if isinstance(witness, CoreAudit) or not witness.radius:
        return found
    within = f"within {number(witness.radius)}{witness._unit} of the star"
    if data.is_matrix:
        return found._replace(label=f"{label},\n{within}")
    label = within + (" (projected)" if plane.is_projection else "")
    return found._replace(outline=plane.outline(site, witness.radius), outline_label=label)
