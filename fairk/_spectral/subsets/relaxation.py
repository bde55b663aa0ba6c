"""The semidefinite relaxation for a subset of least σ, and the bound that it proves.

With s = size and G ⪰ 0: minimise σ² subject to trace G = s, ΣGᵢⱼ ≥ s², Gᵢᵢ ≤ 1, Gᵢⱼ ≥ 0 and
Σᵢⱼ Gᵢⱼ (aᵢ − aⱼ)(aᵢ − aⱼ)ᵀ ⪯ 2s²σ² I (Bhattacharyya, Kannan and Kumar).
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from fairk._spectral import settings
from fairk._spectral.linear import projection_error, spectrum
from fairk._types import Floats

ROOT2 = math.sqrt(2)


class Relaxation(NamedTuple):
    gram: Floats  # G. Any matrix at all, if the solver stopped early
    bound: float  # no subset of the size has a smaller σ, wherever the solver stopped


def _symmetric(packed: Floats, n: int) -> Floats:
    """The matrix that SCS packs as its upper triangle, row by row, with off-diagonals times √2."""
    matrix = np.zeros((n, n))
    matrix[np.triu_indices(n)] = packed / ROOT2
    np.fill_diagonal(matrix, matrix.diagonal() / ROOT2)
    return matrix + matrix.T


def _problem(differences: Floats, n: int, size: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """SCS's data and cones, from aᵢ − aⱼ for each i ≤ j. The unknowns are G, packed, and then s·σ²."""
    from scipy import sparse

    packed, d = differences.shape
    diagonal = np.equal(*np.triu_indices(n))
    a, b = np.triu_indices(d)
    outer = (differences[:, a] * differences[:, b]).T * np.where(a == b, 1, ROOT2)[:, None] / (ROOT2 * size)
    identity = sparse.eye_array(packed, format="csr")
    rows: list[Any] = [
        diagonal[None].astype(float),  # trace G = s
        -np.where(diagonal, 1, ROOT2)[None] / size,  # ΣGᵢⱼ ≥ s²
        identity[diagonal],  # Gᵢᵢ ≤ 1
        -identity[~diagonal],  # Gᵢⱼ ≥ 0
        -identity,  # G ⪰ 0
        outer,  # the spectral constraint
    ]
    matrix = sparse.vstack([sparse.csr_array(row) for row in rows])
    last = np.zeros((matrix.shape[0], 1))
    last[-len(a) :, 0] = -1.0 * (a == b)
    limits = np.zeros(matrix.shape[0])
    limits[:2], limits[2 : 2 + n] = (size, -size), 1
    whole = sparse.hstack([matrix, sparse.csr_array(last)], format="csc")
    return {"A": whole, "b": limits, "c": np.r_[np.zeros(packed), 1]}, {"z": 1, "l": 1 + packed, "s": [n, d]}


def solve(data: dict[str, Any], cones: dict[str, Any], tolerance: float) -> dict[str, Any]:
    """SCS's solution, converged or not. SCS catches Ctrl-C itself, and reports it as a status."""
    import scs

    solution: dict[str, Any] = scs.solve(
        data,
        cones,
        linear_solver="qdldl",  # on the relaxation it sets up and iterates faster than MKL
        verbose=False,
        eps_abs=tolerance,
        eps_rel=tolerance,
        max_iters=settings.SDP_ITERATIONS,
    )
    if solution["info"]["status_val"] == scs.SIGINT:
        raise KeyboardInterrupt
    return solution


def proved_variance(differences: Floats, n: int, size: int, duals: Floats) -> float:
    """A lower bound on σ², valid for any `duals` at all, and close to the optimum for the optimal ones.

    Take W ⪰ 0 of trace 1, and Cᵢⱼ = (aᵢ − aⱼ)ᵀ W (aᵢ − aⱼ). A subset's indicator z has 2s²σ² ≥ zᵀCz. For any
    N ≥ 0, β and γ, with M = C − N − β11ᵀ + diag γ, that is at least s·λ_min(M) + βs² − (the s largest γ).
    """
    d = differences.shape[1]
    if not np.isfinite(duals).all():
        return 0.0
    values, vectors = np.linalg.eigh(_symmetric(duals[-d * (d + 1) // 2 :], d))
    values = values.clip(0)
    if not values.sum() > 1e-100:
        return 0.0
    duals = duals * (2 * size / values.sum())
    i, j = np.triu_indices(n)
    beta, gamma = duals[1] / size, duals[2 : 2 + n]
    costs = np.square(differences @ vectors) @ (values / values.sum())
    entries = costs - beta
    entries[i != j] -= duals[2 + n : 2 + len(i)].clip(0) / ROOT2
    entries[i == j] += gamma
    matrix = np.empty((n, n))
    matrix[i, j] = matrix[j, i] = entries
    total = size * np.linalg.eigvalsh(matrix)[0] + beta * size**2 - np.sort(gamma)[-size:].sum()
    magnitude = np.abs(entries).max() + np.square(differences).sum(axis=1).max() + abs(beta)
    rounding = 8 * (n + d) * settings.EPSILON * n * size * (magnitude + np.abs(gamma).max())
    return max(0.0, float(total - rounding) / (2 * size**2))


def relax(points: Floats, size: int, scale: float, tolerance: float) -> Relaxation:
    """Solve the relaxation for centred points. `scale` is the positive σ of some subset of that size."""
    n = len(points)
    i, j = np.triu_indices(n)
    most_rows = min(settings.SDP_COEFFICIENTS / len(i), math.sqrt(settings.SDP_FACTORING / len(i)))
    # Leaving out axes and shortening differences only loosen the constraint, so the bound stays valid.
    axes = np.linalg.qr(spectrum(points)[1][:, : int(math.sqrt(2 * most_rows))])[0]
    projected = points @ axes / scale
    differences = projected[i] - projected[j]
    longest = 2 * math.sqrt(2 * size)  # twice what a subset with σ ≤ scale can span; more only slows SCS
    differences *= longest / np.maximum(np.linalg.norm(differences, axis=1, keepdims=True), longest)
    solution = solve(*_problem(differences, n, size), tolerance)
    bound = scale * math.sqrt(proved_variance(differences, n, size, solution["y"]))
    gram = _symmetric(np.nan_to_num(solution["x"][:-1], posinf=0, neginf=0), n)
    return Relaxation(gram=gram, bound=max(0.0, bound - math.sqrt(axes.shape[1]) * projection_error(points)))
