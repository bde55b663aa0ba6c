"""One cluster or two? The test along the line that best separates two groups of points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._core.spectral.evidence import compare_rows
from fairk._types import Floats


class Comparison(NamedTuple):
    """The outcome of the test on two groups."""

    evidence: float  # positive for two clusters
    gap: float  # between the means, in the groups' root-mean-square spread on the line
    counts: Floats  # each group's histogram on the line, of shape (2, bins)
    edges: Floats  # of the bins, in units of that spread, from the first mean


def compare(first: Floats, second: Floats) -> Comparison:
    """Test whether two groups of points, in at most 32 dimensions, are two clusters."""
    points = np.ascontiguousarray(np.concatenate([first, second]))
    evidence, gap, counts, edges = compare_rows(points, len(first), len(points))
    return Comparison(evidence, gap, counts[:2], edges)
