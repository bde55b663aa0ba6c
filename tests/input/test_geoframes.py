"""GeoPandas points give what their coordinates give, under the metric of their CRS."""

import pickle
import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import fairk
from fairk.estimators import FairKMeans, FairKMedoids

LATLON = np.random.default_rng(0).uniform([36, -119], [41, -115], (40, 2))
TOWNS = gpd.GeoDataFrame(
    {"people": np.arange(40) + 1},
    geometry=gpd.points_from_xy(LATLON[:, 1], LATLON[:, 0]),
    index=[f"t{row}" for row in range(40)],
    crs=4326,
)
UTM = TOWNS.to_crs(32611)


@pytest.mark.parametrize("X", [TOWNS, TOWNS.geometry, TOWNS.geometry.values, TOWNS.rename_geometry("at")])
def test_degrees_are_measured_on_the_globe(X):
    result = fairk.cluster(X, 4, fixed=X[:1], sample_weight=TOWNS.people)
    plain = fairk.cluster(LATLON, 4, fixed=LATLON[:1], sample_weight=TOWNS.people, metric="great_circle")
    assert np.array_equal(result.centers, plain.centers[:, ::-1])
    assert np.array_equal(result.distances, plain.distances)
    assert np.array_equal(result.center_indices, plain.center_indices)
    assert fairk.audit(X, result.centers, 4, sample_weight=TOWNS.people).cost == result.cost
    named = pd.DataFrame(LATLON, columns=["lat", "lon"])
    for model, rows in [(result, X), (result, named), (plain, X), (pickle.loads(pickle.dumps(result)), X)]:
        assert np.array_equal(model.predict(rows), result.labels)


def test_a_projection_is_a_plane_with_its_unit():
    xy = UTM.get_coordinates().to_numpy()
    result = fairk.cluster(UTM, 3, candidates=UTM[:9], fixed=UTM[:0])
    assert np.array_equal(result.centers, fairk.cluster(xy, 3, candidates=xy[:9]).centers)
    assert result.center_ids.tolist() == UTM.index[result.center_indices].tolist()
    assert re.search(r"mean [\d,]+ m, ", str(result))
    assert "e+" not in str(fairk.audit(UTM, ["t0"], 5))
    assert fairk.sigma(UTM) == fairk.sigma(xy)
    assert fairk.cluster(UTM, 3, metric="l1").cost == fairk.cluster(xy, 3, metric="l1").cost
    assert np.array_equal(fairk.Instance(UTM.set_crs(None, allow_override=True)).points, xy)


def test_estimators_take_geometry():
    model = FairKMedoids(3, metric="great_circle").fit(TOWNS, sample_weight=TOWNS.people)
    assert np.array_equal(model.predict(TOWNS), fairk.cluster(TOWNS, 3, sample_weight=TOWNS.people).labels)
    assert np.array_equal(FairKMeans(3).fit(UTM.geometry).labels_, fairk.cluster(UTM, 3).labels)


@pytest.mark.parametrize(
    ("X", "centers"),
    [(TOWNS, UTM[:2]), (UTM, TOWNS[:2]), (TOWNS, TOWNS[:2].set_crs(None, allow_override=True))],
)
def test_another_crs_is_refused_with_a_cure(X, centers):
    with pytest.raises(ValueError, match="CRS") as caught:
        fairk.assign(X, centers)
    cured = eval(str(caught.value).split("pass ")[1])
    assert fairk.assign(X, cured).distances == pytest.approx(fairk.assign(X, X[:2]).distances, abs=1e-6)


def test_the_order_of_a_crs_s_axes_is_no_difference():
    assert fairk.assign(TOWNS, TOWNS[:2].to_crs("OGC:CRS84")).center_ids.tolist() == ["t0", "t1"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fairk.Instance(UTM.buffer(5)), r"Polygon in row 0 \(id 't0'\).*representative_point"),
        (
            lambda: fairk.Instance(TOWNS.geometry.where(TOWNS.people != 3)),
            "missing or empty geometry in row 2",
        ),
        (lambda: fairk.Instance(TOWNS.set_crs(None, allow_override=True)), "could be degrees"),
        (lambda: fairk.Instance(TOWNS.to_crs(4807)), r"to_crs\(4326\)"),
        (lambda: fairk.Instance(TOWNS, metric="haversine"), "in degrees"),
        (lambda: fairk.Instance(UTM, metric="great_circle"), "is projected"),
        (lambda: fairk.Instance(LATLON, candidates=TOWNS), "candidates is in degrees"),
        (lambda: fairk.Instance(TOWNS, candidates=UTM), "candidates.to_crs"),
        (lambda: fairk.Instance(list(TOWNS.geometry)), "GeoSeries"),
        (lambda: fairk.Instance(gpd.GeoDataFrame({"a": [1]})), "set_geometry"),
        (lambda: fairk.Instance(TOWNS[:0]), "no rows"),
        (lambda: fairk.sigma(TOWNS), "estimate_utm_crs"),
        (lambda: fairk.cluster(UTM, 2).predict(fairk.Instance(TOWNS.to_crs(3857))), "to_crs"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
