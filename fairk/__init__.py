"""Clustering that is fair, and can prove it."""

import importlib
import threading
from typing import TYPE_CHECKING

from fairk._input.instance import Instance
from fairk._results import Clustering, ConstraintError, Cost

# Each subject is imported on first use, so that a package which embeds one does not wait for the others.
_HOMES = {
    "_assign": ("assign",),
    "_balance.audit": ("BalanceAudit", "audit_balance"),
    "_balance.bounds.head_counts": ("HeadCounts",),
    "_balance.bounds.kinds": ("Balance", "Counts", "Parity", "Shares"),
    "_balance.bounds.load": ("Load",),
    "_balanced_cluster": ("balanced_assign", "balanced_cluster"),
    "_cluster": ("cluster",),
    "_proportional.audits.calls": (
        "audit",
        "audit_core",
        "audit_individual",
        "audit_jr",
        "audit_proportional",
        "in_core",
    ),
    "_proportional.expanding_approvals": ("expanding_approvals",),
    "_proportional.greedy_capture": ("greedy_capture",),
    "_proportional.audits.reports": ("Audit", "CoreAudit", "IndividualAudit", "JRAudit", "ProportionalAudit"),
    "_spectral": (
        "NLSC",
        "Boundary",
        "ClusterCount",
        "ClusterTree",
        "Niceness",
        "TightPartition",
        "TightSubset",
        "check_nice",
        "check_nlsc",
        "sigma",
        "tight_partition",
        "tight_subset",
    ),
    "_spectral.find_k": ("find_k",),
}

if TYPE_CHECKING:
    from fairk._assign import assign
    from fairk._balance.audit import BalanceAudit, audit_balance
    from fairk._balance.bounds.head_counts import HeadCounts
    from fairk._balance.bounds.kinds import Balance, Counts, Parity, Shares
    from fairk._balance.bounds.load import Load
    from fairk._balanced_cluster import balanced_assign, balanced_cluster
    from fairk._cluster import cluster
    from fairk._proportional.audits.calls import (
        audit,
        audit_core,
        audit_individual,
        audit_jr,
        audit_proportional,
        in_core,
    )
    from fairk._proportional.audits.reports import (
        Audit,
        CoreAudit,
        IndividualAudit,
        JRAudit,
        ProportionalAudit,
    )
    from fairk._proportional.expanding_approvals import expanding_approvals
    from fairk._proportional.greedy_capture import greedy_capture
    from fairk._spectral import (
        NLSC,
        Boundary,
        ClusterCount,
        ClusterTree,
        Niceness,
        TightPartition,
        TightSubset,
        check_nice,
        check_nlsc,
        sigma,
        tight_partition,
        tight_subset,
    )
    from fairk._spectral.find_k import find_k
else:
    # Python locks each module, and two threads can lock a package and its module in opposite orders.
    _importing = threading.RLock()

    def _imported(home: str) -> object:
        with _importing:
            return importlib.import_module(f"fairk.{home}")

    def __getattr__(name: str) -> object:
        if name in ("estimators", "plot"):
            return _imported(name)
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(_imported(home), name)
                return value
        raise AttributeError(f"module 'fairk' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "NLSC",
    "Audit",
    "Balance",
    "BalanceAudit",
    "Boundary",
    "ClusterCount",
    "ClusterTree",
    "Clustering",
    "ConstraintError",
    "CoreAudit",
    "Cost",
    "Counts",
    "HeadCounts",
    "IndividualAudit",
    "Instance",
    "JRAudit",
    "Load",
    "Niceness",
    "Parity",
    "ProportionalAudit",
    "Shares",
    "TightPartition",
    "TightSubset",
    "assign",
    "audit",
    "audit_balance",
    "audit_core",
    "audit_individual",
    "audit_jr",
    "audit_proportional",
    "balanced_assign",
    "balanced_cluster",
    "check_nice",
    "check_nlsc",
    "cluster",
    "expanding_approvals",
    "find_k",
    "greedy_capture",
    "in_core",
    "sigma",
    "tight_partition",
    "tight_subset",
]
