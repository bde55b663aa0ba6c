"""The tree above the pieces. The kernel `linkage` finds its merges, and scores its cuts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairk._results.frozen import Result
from fairk._results.wording import counted
from fairk._types import Floats, Indices


class Moments(NamedTuple):
    """All that the tree needs of some clusters."""

    sizes: Floats
    means: Floats
    variances: Floats  # summed over the columns


def cut(merges: Indices, k: int) -> Indices:
    """Each leaf's cluster when k are left, numbered in the order of their first leaves."""
    roots = np.arange(len(merges) + 1)
    for a, b in merges[: len(roots) - k][::-1].tolist():
        roots[b] = roots[a]
    return np.unique(roots, return_inverse=True)[1]


@dataclass(frozen=True, eq=False, repr=False)
class ClusterTree(Result):
    """The finest clusters that `find_k` found, and the order in which they merge.

    Attributes
    ----------
    leaves : ndarray of shape (n,)
        Each point's leaf, numbered in order of first appearance.
    merges : ndarray of shape (leaves - 1, 2)
        Each row (a, b) joins the cluster whose first leaf is b to the one whose first leaf is a.
    """

    leaves: Indices
    merges: Indices

    def labels(self, k: int) -> Indices:
        """Each point's cluster when k are left, numbered in order of first appearance."""
        return cut(self.merges, k)[self.leaves]

    def __str__(self) -> str:
        return (
            f"A tree of {counted(len(self.merges) + 1, 'piece')} over {counted(len(self.leaves), 'point')}."
        )
