import numpy as np
import pandas as pd
import pytest
from reference.clouds import same_partition

import fairk


def vectors(places):
    latitude, longitude = np.radians(places).T
    return np.c_[np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]


def degrees(points):
    x, y, z = points.T
    return np.degrees(np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


def around(towns, spread, seed=0):
    """200 places near each town, `spread` degrees off in each direction, and their labels."""
    labels = np.repeat(np.arange(len(towns)), 200)
    return degrees(np.random.default_rng(seed).normal(vectors(towns)[labels], np.radians(spread))), labels


TOWNS = {
    "on the date line": ([[-17, 180]], 1),
    "across the date line": ([[-17, 180], [-17, 170], [-10, -172]], 1),
    "on a pole": ([[90, 0]], 3),
    "round a pole": ([[-90, 0], [-80, 0], [-80, 120], [-80, -120]], 1),
    "antipodes": ([[90, 0], [-90, 0]], 10),
    "the whole globe": ([[90, 0], [-90, 0], [0, 0], [0, 90], [0, 180], [0, -90]], 4),
    "streets": ([[60, 10], [60, 10.002], [60.001, 10]], 1e-4),
}


@pytest.mark.parametrize("name", TOWNS)
def test_towns_anywhere(name):
    towns, spread = TOWNS[name]
    places, labels = around(towns, spread)
    found = fairk.find_k(places, metric="great_circle")
    assert np.array_equal(found.labels, labels)
    assert np.array_equal(found.predict(around(towns, spread, seed=1)[0]), labels)
    assert vectors(found.centers) == pytest.approx(vectors(towns), abs=np.radians(spread) / 3)
    in_radians = fairk.find_k(np.radians(places), metric="haversine")
    assert np.array_equal(in_radians.labels, labels)
    assert vectors(np.degrees(in_radians.centers)) == pytest.approx(vectors(found.centers))


def test_a_ring_round_a_pole_is_one_cluster():
    rng = np.random.default_rng(0)
    ring = np.c_[rng.normal(70, 0.7, 800), rng.uniform(-180, 180, 800)]
    found = fairk.find_k(np.vstack([ring, around([[90, 0]], 2)[0]]), metric="great_circle")
    assert same_partition(found.labels, np.arange(1000) < 800)


def test_an_evenly_covered_globe_is_one_cluster():
    assert (
        fairk.find_k(degrees(np.random.default_rng(0).normal(size=(3000, 3))), metric="great_circle").k == 1
    )


def test_columns_go_by_name_and_lengths_are_kilometres():
    towns = [[40, -100], [45, -90]]
    frame = pd.DataFrame(around(towns, 0.5)[0], columns=["lat", "lon"])
    found = fairk.find_k(frame[["lon", "lat"]], metric="great_circle")
    assert found.centers[:, ::-1] == pytest.approx(np.array(towns), abs=0.2)
    assert np.array_equal(found.predict(frame), found.labels)
    assert found.niceness.sigma == pytest.approx(55.6, rel=0.15)


def test_auto_measures_on_the_globe():
    places = around(*TOWNS["across the date line"])[0]
    assert fairk.cluster(places, metric="great_circle", sample_weight=1 + np.arange(600) % 3).k == 3
