"""Every platform gives the exact results that x86-64 Linux gives, and can print what fairk says."""

import ast
import hashlib
import random
from pathlib import Path

import numpy as np
import pytest
from reference.definitions import lengths
from scipy import sparse

import fairk

# Recorded on x86-64 Linux. The definitions fix these results to the last bit, so no release should change
# them. The metrics on the sphere are left out, since they follow the platform's trigonometry.
DIGESTS = {
    "plane": "10e582ef79ccbf76",
    "weighted": "905468443ee29e97",
    "lattice": "f71fc0b0f5eed26b",
    "manhattan": "d767660afa105fca",
    "chebyshev": "5aab40fb0f50ce0a",
    "float32": "7cdac6031ea446cd",
    "wide": "2c79de961c7daeb4",
    "sampled": "a3547d5007db1bba",
    "matrix": "4fb46d7ed5fdb4e4",
    "sparse": "3da5719f3292ff2c",
}


def uniform(rows, columns, seed):
    """Python promises the same stream in every version, and NumPy does not."""
    source = random.Random(seed)
    return np.array([source.random() for _ in range(rows * columns)]).reshape(rows, columns)


def clumps(rows, columns):
    return uniform(rows, columns, 0) + 3 * uniform(7, columns, 1)[np.arange(rows) ** 2 % 11 % 7]


def instance_of(name):
    if name in ("matrix", "sparse"):
        matrix = lengths(clumps(900, 2), clumps(120, 2))
        stored = matrix if name == "matrix" else sparse.csr_array(np.where(matrix < 1, matrix, 0))
        return fairk.Instance(stored, metric="precomputed")
    X, keywords = {
        "plane": lambda: (clumps(20_000, 2), {}),
        "weighted": lambda: (clumps(3000, 3), {"sample_weight": uniform(3000, 1, 2)[:, 0]}),
        "lattice": lambda: (np.floor(4 * clumps(3000, 2)), {}),
        "manhattan": lambda: (clumps(1500, 6), {"metric": "manhattan"}),
        "chebyshev": lambda: (clumps(1500, 6), {"metric": "chebyshev", "candidates": clumps(200, 6) + 0.1}),
        "float32": lambda: (clumps(1500, 20).astype(np.float32), {}),
        "wide": lambda: (clumps(400, 384), {}),
        "sampled": lambda: (clumps(12_000, 12), {}),
    }[name]()
    return fairk.Instance(X, **keywords)


def exact_results(instance, k=9):
    captured = fairk.greedy_capture(instance, k, workers=2)
    yield from (captured.center_indices, captured.labels, captured.distances)
    report = fairk.audit(instance, captured.centers[:2], k, workers=2)
    assert not report.jr
    yield from (report.core.alpha, report.core.candidate, report.core.members)
    yield from (report.jr.radius, report.jr.candidate, report.jr.members)
    yield report.proportional.shortfall
    if report.individual is not None:
        yield from (report.individual.alpha, report.individual.point, report.individual.radius)


@pytest.mark.parametrize("name", DIGESTS)
def test_exact_results_are_those_of_x86_linux(name, instruction_set):
    figures = np.hstack(list(exact_results(instance_of(name)))).astype("<f8")
    assert hashlib.sha256(figures.tobytes()).hexdigest()[:16] == DIGESTS[name]


def test_reports_and_messages_are_ascii():
    """On Windows, a file or a pipe has a code page, in which printing a Greek letter raises an error."""
    package = Path(__file__).parents[1] / "fairk"
    nodes = [node for path in package.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    assert constants
    assert [text for text in constants if isinstance(text, str) and not text.isascii()] == []
