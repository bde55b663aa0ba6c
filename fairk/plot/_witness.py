"""An audit's witness, as a map shows it."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.centers import read_centers
from fairk._input.data import Data
from fairk._proportional.audits.reports import Audit, CoreAudit, JRAudit, ProportionalAudit
from fairk._results.clustering import Clustering
from fairk._results.wording import counted, number
from fairk._types import Array, Indices
from fairk.plot._names import name_of_site
from fairk.plot._plane import Plane
from fairk.plot._scene import Coalition
from fairk.plot._style import plain

Witness = ProportionalAudit | CoreAudit | JRAudit


def witness_of(audit: Audit | Witness) -> Witness:
    """Of a whole audit, the group that is short of centres if there is one, and else the core's coalition."""
    if not isinstance(audit, Audit):
        return audit
    return audit.core if audit.proportional is None or audit.proportional.satisfied else audit.proportional


def title_of(witness: Witness) -> str:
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
