import numpy as np
import pytest

from fairk._spectral import settings
from fairk._spectral.linear import smallest, spectra, squared_spectral_norms


def test_ties_among_the_smallest_go_to_the_lowest_position():
    scores = np.random.default_rng(0).integers(0, 5, 500).astype(float)
    for size in (1, 7, 250, 500):
        assert smallest(scores, size).tolist() == sorted(np.argsort(scores, kind="stable")[:size])


@pytest.mark.parametrize("width", [1, 6, 40])
def test_stacked_spectra_are_those_of_each_cluster(width):
    rng = np.random.default_rng(0)
    clusters = [rng.normal(size=(size, width)) for size in (1, 2, 5, 90)]
    clusters = [points - points.mean(axis=0) for points in clusters]
    assert np.allclose(squared_spectral_norms(clusters), [np.linalg.norm(c, 2) ** 2 for c in clusters])
    for points, (variances, axes) in zip(clusters, spectra(clusters), strict=True):
        assert len(variances) == np.linalg.matrix_rank(points) and (np.diff(variances) <= 0).all()
        assert np.allclose(axes * variances @ axes.T, points.T @ points / len(points))


def test_the_norms_of_clusters_too_wide_to_decompose(monkeypatch):
    monkeypatch.setattr(settings, "DENSE_LIMIT", 30)
    points = np.random.default_rng(0).normal(size=(90, 80))
    norms = squared_spectral_norms([points, np.zeros((90, 80))])
    assert norms == pytest.approx([np.linalg.norm(points, 2) ** 2, 0])
