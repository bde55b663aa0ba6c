import numpy as np
from reference.clouds import blobs

from fairk._spectral.conditions.boundaries import BoundaryFinder
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.postprocessing import merge_unsupported
from fairk._spectral.labels import rows_by_label

X, LABELS = blobs(30, 40, apart=14)
TRUTH = sorted(rows.tolist() for rows in rows_by_label(LABELS, 30))


def merged(labels):
    finder = BoundaryFinder(CleaningSampler(X, None, 7, np.random.default_rng(0)))
    clusters = merge_unsupported(finder, rows_by_label(labels, labels.max() + 1), 0)
    return sorted(rows.tolist() for rows in clusters)


def test_the_halves_of_a_cluster_are_joined():
    cut = np.where((LABELS == 0) & (X[:, 0] > X[:40, 0].mean()), 30, LABELS)
    assert merged(cut) == TRUTH
