"""What `cluster` promises, by brute force on an `instances.Problem`."""

import itertools

import numpy as np

from reference import definitions


def distances_to(problem, centers):
    """n × c, from the definition of the metric."""
    instance = problem.instance
    if instance.metric == "precomputed":
        return problem.matrix[:, centers]
    return definitions.distances(instance.points, centers, instance.metric)


def is_occupied(problem, centers):
    """For each candidate, whether one of these centres stands on it."""
    instance = problem.instance
    if instance.candidates is None:
        return np.isin(np.arange(instance.n_candidates), centers)
    rows = np.vstack([instance.points, instance.candidates, centers])
    if instance.metric in ("angular", "great_circle"):
        rows = definitions.merged(definitions.unit_vectors(rows, instance.metric))
    places = np.unique(rows + 0.0, axis=0, return_inverse=True)[1].ravel()[instance.n_points :]
    return np.isin(*np.split(places, [instance.n_candidates]))


def findings(problem, now, names):
    """What `verified` must hold."""
    arguments = now, problem.instance.weights, problem.k
    audits = {
        "jr": lambda: definitions.jr(problem.matrix, *arguments)[0] is None,
        "core": lambda: definitions.core(problem.matrix, *arguments)[0],
        "individual": lambda: definitions.individual(problem.between, *arguments)[0],
    }
    return {name: audits[name]() for name in names}


def meets(found, asked):
    return all(
        found[name] if name == "jr" else bound == "best" or found[name] <= bound
        for name, bound in asked.items()
    )


def rank(problem, now, objective):
    """The weight that reaches no centre, and the cost of the rest, with the largest weight as 1."""
    weights = problem.instance.weights / problem.instance.weights.max()
    lost = float(f"{weights[now == np.inf].sum():.12g}")
    now = np.where((weights > 0) & (now < np.inf), now, 0)
    return lost, {"means": weights @ now**2, "median": weights @ now, "center": now.max()}[objective]


def optimum(problem, objective, asked, fixed=None):
    """The least ("best" factor, unreached weight, cost) of any centres that meet what is asked, or None."""
    to_fixed = np.inf if fixed is None else distances_to(problem, fixed).min(axis=1, initial=np.inf)
    scores = []
    free = problem.k - (0 if fixed is None else len(fixed))
    for chosen in itertools.combinations(range(problem.matrix.shape[1]), free):
        now = np.minimum(problem.matrix[:, chosen].min(axis=1, initial=np.inf), to_fixed)
        if meets(found := findings(problem, now, asked), asked):
            scores.append(score(problem, now, objective, asked, found))
    return min(scores, default=None)


def score(problem, now, objective, asked, found):
    factor = next((found[name] for name, bound in asked.items() if bound == "best"), 0)
    return factor, *rank(problem, now, objective)


def random_request(problem, rng):
    """Keywords for `cluster`: the constraints that are asked for, and fixed centres."""
    asked = {"jr": True} if rng.random() < 0.6 else {}
    names = ["core", "individual"][: 1 + (problem.between is not None)]
    for name in rng.permutation(names)[: rng.integers(3)].tolist():
        best = rng.random() < 0.4 and "best" not in asked.values()
        asked[name] = "best" if best else float(rng.choice([1, 1.1, 1.5, 2, 3]))
    fixed = problem.centers[: rng.integers(problem.k + 1)] if rng.random() < 0.3 else None
    return asked, fixed


def with_room(problem, rng, most):
    """The problem with a k that its candidates can fill."""
    return problem._replace(k=int(rng.integers(1, min(most, problem.matrix.shape[1]) + 1)))
