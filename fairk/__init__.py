"""Clustering that is fair, and can prove it."""

import importlib
from importlib.util import find_spec
from typing import TYPE_CHECKING

if find_spec("fairk._cython_support") is None:
    raise ImportError(
        "fairk was imported from its source folder, which has no compiled kernels. Install it with "
        "`pip install .`, then start Python in another folder or with `python -P`."
    )

# Each name is imported on first use, and no package of fairk imports its own modules. Python locks a module
# before its package, so a package that did would deadlock with a thread that unpickles one of their classes.
_HOMES = {
    "_assign": ("assign",),
    "_balance.audit": ("BalanceAudit", "audit_balance"),
    "_balance.bounds.groups": ("GroupsLike",),
    "_balance.bounds.head_counts": ("HeadCounts",),
    "_balance.bounds.kinds": ("Balance", "Counts", "Parity", "Shares"),
    "_balance.bounds.load": ("Load",),
    "_balance.bounds.terms": ("Bounds",),
    "_balanced_cluster": ("balanced_assign", "balanced_cluster"),
    "_cluster": ("cluster",),
    "_cover": ("cover",),
    "_input.instance": ("Instance",),
    "_proportional.apportionment": ("Apportionment",),
    "_proportional.audits.calls": (
        "audit",
        "audit_core",
        "audit_discrepancy",
        "audit_individual",
        "audit_jr",
        "audit_proportional",
        "in_core",
    ),
    "_proportional.expanding_approvals": ("expanding_approvals",),
    "_proportional.greedy_capture": ("greedy_capture",),
    "_proportional.audits.reports": (
        "AnywhereAudit",
        "Audit",
        "CoreAudit",
        "DiscrepancyAudit",
        "IndividualAudit",
        "JRAudit",
        "ProportionalAudit",
    ),
    "_results.clustering": ("Clustering", "ConstraintError", "Cost"),
    "_results.comparison": ("compare",),
    "_spectral.conditions.boundaries": ("Boundary",),
    "_spectral.conditions.nice": ("Niceness", "check_nice"),
    "_spectral.conditions.nlsc": ("NLSC", "check_nlsc"),
    "_spectral.conditions.sigma": ("sigma",),
    "_spectral.find_k.count": ("find_k",),
    "_spectral.find_k.result": ("ClusterCount",),
    "_spectral.find_k.tree": ("ClusterTree",),
    "_spectral.subsets.tight_partition": ("TightPartition", "tight_partition"),
    "_spectral.subsets.tight_subset": ("TightSubset", "tight_subset"),
    "_worst_group": ("WorstGroup",),
}

if TYPE_CHECKING:
    from fairk._assign import assign
    from fairk._balance.audit import BalanceAudit, audit_balance
    from fairk._balance.bounds.groups import GroupsLike
    from fairk._balance.bounds.head_counts import HeadCounts
    from fairk._balance.bounds.kinds import Balance, Counts, Parity, Shares
    from fairk._balance.bounds.load import Load
    from fairk._balance.bounds.terms import Bounds
    from fairk._balanced_cluster import balanced_assign, balanced_cluster
    from fairk._cluster import cluster
    from fairk._cover import cover
    from fairk._input.instance import Instance
    from fairk._proportional.apportionment import Apportionment
    from fairk._proportional.audits.calls import (
        audit,
        audit_core,
        audit_discrepancy,
        audit_individual,
        audit_jr,
        audit_proportional,
        in_core,
    )
    from fairk._proportional.audits.reports import (
        AnywhereAudit,
        Audit,
        CoreAudit,
        DiscrepancyAudit,
        IndividualAudit,
        JRAudit,
        ProportionalAudit,
    )
    from fairk._proportional.expanding_approvals import expanding_approvals
    from fairk._proportional.greedy_capture import greedy_capture
    from fairk._results.clustering import Clustering, ConstraintError, Cost
    from fairk._results.comparison import compare
    from fairk._spectral.conditions.boundaries import Boundary
    from fairk._spectral.conditions.nice import Niceness, check_nice
    from fairk._spectral.conditions.nlsc import NLSC, check_nlsc
    from fairk._spectral.conditions.sigma import sigma
    from fairk._spectral.find_k.count import find_k
    from fairk._spectral.find_k.result import ClusterCount
    from fairk._spectral.find_k.tree import ClusterTree
    from fairk._spectral.subsets.tight_partition import TightPartition, tight_partition
    from fairk._spectral.subsets.tight_subset import TightSubset, tight_subset
    from fairk._worst_group import WorstGroup

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":  # meson.build is the one place that states it
            return importlib.import_module("importlib.metadata").version("fairk")
        if name in ("estimators", "plot"):
            return importlib.import_module(f"fairk.{name}")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(importlib.import_module(f"fairk.{home}"), name)
                return value
        raise AttributeError(f"module 'fairk' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "NLSC",
    "AnywhereAudit",
    "Apportionment",
    "Audit",
    "Balance",
    "BalanceAudit",
    "Boundary",
    "Bounds",
    "ClusterCount",
    "ClusterTree",
    "Clustering",
    "ConstraintError",
    "CoreAudit",
    "Cost",
    "Counts",
    "DiscrepancyAudit",
    "GroupsLike",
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
    "WorstGroup",
    "assign",
    "audit",
    "audit_balance",
    "audit_core",
    "audit_discrepancy",
    "audit_individual",
    "audit_jr",
    "audit_proportional",
    "balanced_assign",
    "balanced_cluster",
    "check_nice",
    "check_nlsc",
    "cluster",
    "compare",
    "cover",
    "expanding_approvals",
    "find_k",
    "greedy_capture",
    "in_core",
    "sigma",
    "tight_partition",
    "tight_subset",
]
