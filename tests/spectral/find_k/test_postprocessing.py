import numpy as np
from reference.clouds import blobs

from fairk._core.runtime.control import Run
from fairk._spectral.conditions.boundaries import BoundaryFinder
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.postprocessing import merge_unsupported, move_far_points
from fairk._spectral.labels import rows_by_label

X, LABELS = blobs(30, 40, apart=14)
TRUTH = sorted(rows.tolist() for rows in rows_by_label(LABELS, 30))


def mended(mend, labels):
    sampler = CleaningSampler(X, 7, np.random.default_rng(0))
    return sorted(rows.tolist() for rows in mend(sampler, rows_by_label(labels, labels.max() + 1), Run()))


def merge(sampler, clusters, run):
    return merge_unsupported(BoundaryFinder(sampler), clusters, 0, run)


def test_the_halves_of_a_cluster_are_joined():
    cut = np.where((LABELS == 0) & (X[:, 0] > X[:40, 0].mean()), 30, LABELS)
    assert mended(merge, cut) == TRUTH


def test_leftovers_swallow_no_cluster():
    assert mended(merge, np.where(np.arange(1200) % 20, LABELS, 30)) == TRUTH


def test_misplaced_points_move_to_their_cluster():
    assert mended(move_far_points, np.where(np.arange(1200) % 10, LABELS, (LABELS + 1) % 30)) == TRUTH
