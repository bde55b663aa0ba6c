import numpy as np

from fairk._spectral.linear import smallest


def test_ties_among_the_smallest_go_to_the_lowest_position():
    scores = np.random.default_rng(0).integers(0, 5, 500).astype(float)
    for size in (1, 7, 250, 500):
        assert smallest(scores, size).tolist() == sorted(np.argsort(scores, kind="stable")[:size])
