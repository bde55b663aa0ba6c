"""From a solution of the relaxation to a subset: its members' vectors have large inner products."""

from __future__ import annotations

import numpy as np

from fairk._spectral import settings
from fairk._spectral.subsets.local_search import best_tightened
from fairk._types import Array, Floats, Indices


def _sweep_cut(graph: Floats) -> tuple[float, tuple[Indices, Indices]]:
    """The conductance and the sides of Cheeger's sweep cut, for an adjacency matrix with no empty row."""
    degrees = graph.sum(axis=1)
    roots = np.sqrt(degrees)
    # With the known first eigenvector removed, the last is Fiedler's even if the graph is disconnected.
    walk = graph / np.outer(roots, roots) - 2 * np.outer(roots, roots) / degrees.sum()
    order = np.argsort(np.linalg.eigh(walk)[1][:, -1] / roots, kind="stable")
    volumes = np.cumsum(degrees[order])[:-1]
    cuts = volumes - 2 * np.cumsum(np.tril(graph[np.ix_(order, order)]).sum(axis=1))[:-1]
    conductances = cuts / np.minimum(volumes, degrees.sum() - volumes)
    cut = int(conductances.argmin())
    return conductances[cut], (order[: cut + 1], order[cut + 1 :])


def well_connected(edges: Array) -> Indices:
    """The nodes left of a boolean adjacency matrix by keeping the denser side of each sparse sweep cut."""
    nodes = np.arange(len(edges))
    while True:
        nodes = nodes[edges[np.ix_(nodes, nodes)].any(axis=1)]
        if len(nodes) <= 2:
            return nodes
        graph = edges[np.ix_(nodes, nodes)].astype(float)
        conductance, sides = _sweep_cut(graph)
        if conductance >= settings.LEAST_CONDUCTANCE:
            return nodes
        nodes = nodes[np.sort(max(sides, key=lambda side: graph[np.ix_(side, side)].sum() / len(side)))]


def rounded(points: Floats, gram: Floats, size: int) -> Indices:
    """`size` rows, grown or trimmed from a well-connected part of the graph of large entries of `gram`."""
    products = gram - np.diag(gram.diagonal())
    parts = [well_connected(products > level * max(products.max(), 0)) for level in settings.EDGE_LEVELS]
    starts = [part for part in parts if len(part)] or [np.argsort(-gram.diagonal(), kind="stable")[:size]]
    return best_tightened(points, starts, size)
