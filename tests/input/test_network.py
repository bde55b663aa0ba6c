"""`Instance.from_network`, against plain shortest paths."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from reference.instances import seeds, stored
from scipy import sparse

import fairk
from fairk._input import network
from fairk._input.by_id import for_each_candidate
from fairk._input.matrices import dense_rows

LINKS = ["a", "b", "c"], ["b", "c", "d"], [1, 2, 4]
PEOPLE = {"d": 5, "a": 3, "b": 1}


def floyd_warshall(count, tails, heads, lengths, directed):
    paths = np.where(np.eye(count), 0, np.inf)
    np.minimum.at(paths, (tails, heads), lengths)
    if not directed:
        paths = np.minimum(paths, paths.T)
    for via in range(count):
        paths = np.minimum(paths, paths[:, [via]] + paths[[via]])
    return paths


@settings(max_examples=150)
@given(seed=seeds)
def test_distances_are_shortest_paths(seed):
    rng = np.random.default_rng(seed)
    count, directed = rng.integers(1, 15), bool(rng.integers(2))
    tails, heads = rng.integers(count, size=(2, rng.integers(1, 40)))  # with loops and parallel links
    lengths = rng.choice([0, 0, 1, 2, 3.5, 7, np.inf], len(tails))
    nodes, within = np.union1d(tails, heads), [None, 0, 3.5, 6][rng.integers(4)]
    points, candidates = (rng.permutation(nodes)[: rng.integers(1, len(nodes) + 1)] for _ in range(2))
    names = rng.permutation(100)[:count].astype(str if seed % 2 else int)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "BLOCK_ENTRIES", 30)
        instance = fairk.Instance.from_network(
            names[tails],
            names[heads],
            lengths,
            sample_weight=dict.fromkeys(names[points], 1),
            candidates=names[candidates],
            directed=directed,
            within=within,
        )
    expected = floyd_warshall(count, tails, heads, lengths, directed)[np.ix_(points, candidates)]
    expected[expected > (np.inf if within is None else within)] = np.inf
    assert np.array_equal(dense_rows(instance._data.points, np.arange(len(points))), expected)
    assert instance.point_ids.tolist() == names[points].tolist()
    assert instance.candidate_ids.tolist() == names[candidates].tolist()
    assert np.array_equal(
        fairk.assign(instance, instance.locate(names[candidates])).distances, expected.min(1)
    )


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series])
def test_the_candidates_are_the_points_by_default(column):
    roads = fairk.Instance.from_network(*map(column, LINKS), sample_weight=pd.Series(PEOPLE), directed=False)
    roads = pickle.loads(pickle.dumps(roads))
    assert roads.points.tolist() == [[0, 7, 6], [7, 0, 1], [6, 1, 0]]
    assert roads.weights.tolist() == [5, 3, 1]
    plan = fairk.cluster(roads, 2)
    assert sorted(plan.center_ids) == ["a", "d"]
    others = fairk.Instance.from_network(*LINKS, sample_weight={"c": 1}, candidates=["d", "b"])
    assert plan.center_ids[plan.predict(others)].tolist() == ["d"]


def test_within_keeps_only_the_pairs_that_are_left():
    nodes = np.arange(3000)
    people = dict.fromkeys(nodes.tolist(), 1)
    line = fairk.Instance.from_network(nodes[:-1], nodes[1:], np.ones(2999), sample_weight=people, within=1)
    assert sparse.issparse(line.points) and line.points.nnz == 5999


def test_values_go_by_position_only_if_the_user_ordered_the_candidates():
    listed = fairk.Instance.from_network(*LINKS, sample_weight=PEOPLE, candidates=["c", "a"])
    assert for_each_candidate(listed._data, [1, 2], "costs") == [1, 2]
    for candidates, ids in [(None, ["d", "a", "b"]), ({"c", "a"}, ["a", "c"])]:
        roads = fairk.Instance.from_network(*LINKS, sample_weight=PEOPLE, candidates=candidates)
        assert roads.candidate_ids.tolist() == ids
        with pytest.raises(ValueError, match="by its id"):
            for_each_candidate(roads._data, [1] * len(ids), "costs")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lengths": [1, -2, 4]}, "negative in row 1, from 'b' to 'c'"),
        ({"lengths": [1, 2, None]}, "missing in row 2"),
        ({"lengths": [1, 2]}, "3, 3 and 2 rows"),
        ({"lengths": np.array([1, 2, 4], "m8[s]")}, "lengths holds time spans"),
        ({"from_nodes": ["a", None, "c"]}, "missing id in row 1"),
        ({"from_nodes": [1, 2, 3]}, "different types"),
        ({"from_nodes": ["a", "b ", "c"]}, "differ only in spaces.*rename one"),
        ({"sample_weight": {"a": 1, "z": 1}}, "sample_weight has 'z', which is no node's id"),
        ({"sample_weight": [1, 2, 3, 4]}, "by its id"),
        ({"sample_weight": None}, "by its id"),
        ({"candidates": ["a", "z"]}, "candidates has 'z', which is no node's id"),
        ({"candidates": ["a", "a"]}, "more than once"),
        ({"candidates": []}, "no nodes"),
        ({"candidates": "a"}, "list of ids"),
        ({"candidates": {"a": 1}}, "not a mapping"),
        ({"within": -1}, "within must be a number"),
        ({"directed": "no"}, "True or False"),
    ],
)
def test_bad_input_is_refused(change, message):
    arguments = dict(zip(["from_nodes", "to_nodes", "lengths"], LINKS, strict=True), sample_weight=PEOPLE)
    with pytest.raises((ValueError, TypeError), match=message):
        fairk.Instance.from_network(**arguments | change)


def test_too_many_pairs_are_refused():
    nodes = np.arange(40_000)
    with pytest.raises(ValueError, match="Pass within"):
        fairk.Instance.from_network(nodes, nodes, nodes, sample_weight=pd.Series(1, nodes))


def test_the_report_suggests_why_most_weight_is_unreached():
    nodes = np.arange(20)
    links, people = (nodes[:-1], nodes[1:], np.ones(19)), pd.Series(1, nodes)
    as_pairs = fairk.Instance.from_pairs(*links, sample_weight=people, symmetric=True)
    assert "use Instance.from_network" in str(fairk.cluster(as_pairs, 2))
    assert "Most of the" not in str(fairk.cluster(as_pairs, 4))
    assert "Most of the" not in str(fairk.assign(as_pairs, [], 1))
    assert "directed=False" in str(
        fairk.assign(fairk.Instance.from_network(*links, sample_weight=people), [3])
    )
    adjacency = stored(np.where(abs(nodes - nodes[:, None]) <= 1, abs(nodes - nodes[:, None]), np.inf))
    assert "use Instance.from_network" in str(fairk.assign(adjacency, [3], metric="precomputed"))
