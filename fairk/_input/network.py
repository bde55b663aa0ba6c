"""A network of links, as the matrix of its shortest paths from points to candidates."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

from fairk._input import arrays, checks, frames
from fairk._input.guesses.places import refuse_padded_ids
from fairk._input.ids import Ids, read_ids, type_clash
from fairk._input.matrices import BLOCK_ENTRIES
from fairk._input.pairs import DENSE_SHARE, Pairs, distance_column, id_codes, weights_by_id
from fairk._input.row_labels import matched_rows
from fairk._input.sparse import SparseMatrix, finite_entries
from fairk._types import Floats, Indices

MOST_PAIRS = 10**9  # of a point and a candidate, which without `within` take 8 bytes each


def read_network(
    from_nodes: Any,
    to_nodes: Any,
    lengths: Any,
    sample_weight: Any,
    candidates: Any,
    directed: bool,
    within: float | None,
) -> Pairs:
    """Nothing in the result depends on the order of the links."""
    limit = math.inf if within is None else checks.real_number(within, "within", 0)
    nodes, tails, heads, values = _links(from_nodes, to_nodes, lengths)
    points, weights = weights_by_id(sample_weight)
    places = points if candidates is None else _candidate_ids(candidates)
    origins = nodes.locate(points.values, "sample_weight", "node")
    destinations = nodes.locate(places.values, "candidates", "node")
    if limit == math.inf and points.count * places.count > MOST_PAIRS:
        raise ValueError(
            f"{points.count:,} points and {places.count:,} candidates make over {MOST_PAIRS:,} pairs. Pass "
            "within, the longest journey that counts, or fewer candidates"
        )
    if not directed:
        tails, heads, values = np.append(tails, heads), np.append(heads, tails), np.append(values, values)
    graph = _graph(tails, heads, values, nodes.count)
    return Pairs(_shortest_paths(graph, origins, destinations, limit), points, places, weights)


def is_in_order(candidates: Any) -> bool:
    """Whether the user gave these candidates in an order of their own."""
    return candidates is not None and not isinstance(candidates, Set)


def _links(from_nodes: Any, to_nodes: Any, lengths: Any) -> tuple[Ids, Indices, Indices, Floats]:
    """The nodes, each link's two ends as places among them, and its length."""
    from_nodes, to_nodes = frames.plain(from_nodes, "from_nodes"), frames.plain(to_nodes, "to_nodes")
    lengths = frames.plain(lengths, "lengths")
    matched_rows(from_nodes=from_nodes, to_nodes=to_nodes, lengths=lengths)
    starts, tails = id_codes(from_nodes, "from_nodes", "link")
    stops, heads = id_codes(to_nodes, "to_nodes", "link")
    values = distance_column(lengths, "lengths").astype(np.float64)
    if not len(tails) == len(heads) == len(values):
        raise ValueError(
            f"from_nodes, to_nodes and lengths have {len(tails):,}, {len(heads):,} and {len(values):,} rows; "
            "they must be columns of one table"
        )
    if clash := type_clash(starts.at(0), "from_nodes", stops.at(0), "to_nodes"):
        raise TypeError(f"from_nodes and to_nodes name the same nodes. {clash}")
    refuse_padded_ids(from_nodes=starts.values, to_nodes=stops.values, if_distinct="rename one")
    if (is_bad := ~(values >= 0)).any():
        row = arrays.first_row(is_bad)
        raise ValueError(
            f"lengths is {'negative' if values[row] < 0 else 'missing'} in row {row}, from "
            f"{starts.name(tails[row])} to {stops.name(heads[row])}: {values[row]:g}. If that link is "
            "closed, drop the row or put inf"
        )
    nodes, places = id_codes([*starts.values.tolist(), *stops.values.tolist()], "from_nodes", "link")
    return nodes, places[tails], places[starts.count + heads], values


def _candidate_ids(candidates: Any) -> Ids:
    if isinstance(candidates, Mapping):
        raise TypeError("candidates must be a list of nodes, not a mapping; pass list(candidates)")
    listed = read_ids(list(candidates) if isinstance(candidates, Set) else candidates, "candidates")
    if not listed:
        raise ValueError("candidates has no nodes")
    ids = Ids.of(listed) if is_in_order(candidates) else id_codes(listed, "candidates", "node")[0]
    if (repeated := ids.first_repeated()) is not None:
        raise ValueError(f"candidates has the node {ids.name(repeated)} more than once; list each once")
    return ids


def _graph(tails: Indices, heads: Indices, lengths: Floats, count: int) -> Any:
    """A CSR array with the shortest of each set of parallel links, which SciPy would add up."""
    from scipy.sparse import csr_array

    order = np.argsort(lengths)
    kept = order[np.unique((tails * count + heads)[order], return_index=True)[1]]
    kept = kept[lengths[kept] < np.inf]
    ends = tails[kept].astype(np.int32), heads[kept].astype(np.int32)
    return csr_array((lengths[kept], ends), (count, count))  # a stored 0 is a link to `dijkstra`


def _shortest_paths(graph: Any, origins: Indices, destinations: Indices, limit: float) -> Any:
    """The matrix, dense or sparse. The searches start from whichever side has fewer nodes."""
    from scipy import sparse

    is_reversed = len(destinations) < len(origins)
    if is_reversed:
        graph, origins, destinations = graph.T.tocsr(), destinations, origins
    if limit == math.inf:
        matrix = np.empty((len(origins), len(destinations)))
        for start, block in _searches(graph, origins, destinations, limit):
            matrix[start : start + len(block)] = block
        return matrix.T if is_reversed else matrix
    blocks = [finite_entries(block) for _, block in _searches(graph, origins, destinations, limit)]
    stored = sparse.vstack(blocks, format="csr")
    found = SparseMatrix(stored.T if is_reversed else stored)
    is_sparse = found.entries < DENSE_SHARE * len(origins) * len(destinations)
    return found if is_sparse else found.dense_rows(range(len(found)))


def _searches(graph: Any, sources: Indices, targets: Indices, limit: float) -> Iterator[tuple[int, Floats]]:
    """The distances from runs of the sources to the targets, each with the position of its first source."""
    from scipy.sparse.csgraph import dijkstra

    step = max(1, BLOCK_ENTRIES // graph.shape[0])
    for start in range(0, len(sources), step):
        yield start, dijkstra(graph, indices=sources[start : start + step], limit=limit).take(targets, axis=1)
