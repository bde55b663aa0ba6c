"""Assertions that Greedy Capture and the audits give exactly what the definitions give."""

import numpy as np

import fairk
from reference import definitions


def check_audits(problem, now, labels=None):
    instance, k, centers = problem.instance, problem.k, problem.centers
    report = fairk.audit(instance, centers, k, labels=labels)
    core, jr, individual = report.core, report.jr, report.individual
    assert (core.alpha, core.candidate, list(core.members)) == definitions.core(
        problem.matrix, now, instance.weights, k
    )
    assert (jr.candidate, jr.radius, list(jr.members)) == definitions.jr(
        problem.matrix, now, instance.weights, k
    )
    assert bool(jr) == jr.satisfied == (jr.candidate is None)
    if problem.between is None:
        assert individual is None
    else:
        expected = definitions.individual(problem.between, now, instance.weights, k)
        assert (individual.alpha, individual.point, individual.radius) == expected
    assert fairk.in_core(instance, centers, k, core.alpha, labels=labels)
    assert core.alpha == 1 or not fairk.in_core(
        instance, centers, k, np.nextafter(core.alpha, 0), labels=labels
    )
    assert "Core factor" in str(report)


def check_capture(problem, workers=(1,)):
    fixed = problem.centers[:2]
    now = problem.to_centers[:, :2].min(axis=1, initial=np.inf)
    opened = definitions.greedy_capture(problem.matrix, now, problem.instance.weights, problem.k)
    table = np.column_stack([np.full(len(now), np.inf), problem.to_centers[:, :2], problem.matrix[:, opened]])
    assert len(opened) <= problem.k
    for count in workers:
        result = fairk.greedy_capture(problem.instance, problem.k, fixed=fixed, workers=count)
        assert list(result.center_indices[len(fixed) :]) == opened
        assert np.array_equal(result.distances, table.min(axis=1))
        assert np.array_equal(result.labels, table.argmin(axis=1) - 1)
