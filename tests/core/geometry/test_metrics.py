"""What the kernels know of each metric."""

import numpy as np
import pytest

from fairk._core.geometry.distances import Geometry

X = np.eye(3)
REACHES = np.append(np.exp(30 * np.random.default_rng(0).normal(size=500)), 0)


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match="no metric of kind 'canberra'"):
        Geometry("canberra", X, X)


@pytest.mark.parametrize(
    ("kind", "distance"), [("euclidean", np.sqrt), ("manhattan", abs), ("chebyshev", abs), ("matrix", abs)]
)
def test_a_raw_limit_is_the_first_value_out_of_reach(kind, distance):
    limits = Geometry(kind, X, X).raw_limits(REACHES)
    assert (distance(limits) > REACHES).all()
    assert (distance(np.nextafter(limits, 0)) <= REACHES).all()


def test_a_raw_limit_on_the_sphere_is_just_over_the_squared_chord():
    limits = Geometry("sphere", X, X, 2).raw_limits(np.array([np.pi, 2 * np.pi, np.inf]))
    assert (limits > [2, 4, 4]).all()
    assert limits == pytest.approx([2, 4, 4], rel=1e-12)
