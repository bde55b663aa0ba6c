"""GeoPandas points give what their coordinates give, under the metric of their CRS."""

import pickle
import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import fairk
from fairk.estimators import BalancedKMeans, FairKMeans, FairKMedoids, GreedyCapture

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
    assert re.search(r": [\d,]+ m on average", str(result))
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
        (lambda: fairk.assign(TOWNS, TOWNS.geometry.iloc[0]), "is one shape"),
        (lambda: fairk.assign(LATLON + 200, TOWNS, metric="precomputed"), "X is a matrix"),
        (lambda: fairk.Instance(TOWNS, metric="precomputed"), "takes a matrix"),
        (lambda: fairk.Instance(TOWNS[:0]), "no rows"),
        (lambda: fairk.sigma(TOWNS), "estimate_utm_crs"),
        (lambda: fairk.cluster(UTM, 2).predict(fairk.Instance(TOWNS.to_crs(26911))), "to_crs"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


OSLO = gpd.GeoSeries(gpd.points_from_xy([10.7, 10.8], [59.9, 59.9]), crs=4326)


@pytest.mark.parametrize("crs", [3857, 4087, "ESRI:54009", 32611])
def test_a_projection_that_distorts_is_refused(crs):
    X = OSLO.to_crs(crs)
    for call in (
        fairk.Instance,
        fairk.find_k,
        fairk.sigma,
        FairKMeans(1).fit,
        FairKMedoids(1).fit,
        lambda X: fairk.Instance(X, metric="l1"),
        lambda X: fairk.Instance(X.get_coordinates(), candidates=X),
    ):
        with pytest.raises(ValueError, match=r"times those on the ground.*\.to_crs\("):
            call(X)
    for cured in (X.to_crs(4326), X.to_crs(X.estimate_utm_crs())):
        assert fairk.greedy_capture(cured, 1).cost.center / (
            1 if cured.crs == 4326 else 1000
        ) == pytest.approx(5.58, 0.01)
    for instance in (fairk.Instance(X, metric="euclidean"), fairk.Instance(X, as_given=True)):
        assert fairk.greedy_capture(instance, 1).cost.center == pytest.approx(X[0].distance(X[1]))
    assert FairKMedoids(2, metric="euclidean").fit(X).predict(X).tolist() in ([0, 1], [1, 0])


@pytest.mark.parametrize(
    ("crs", "lon", "lat"),
    [
        (3857, 36.8, -1.3),
        (2263, -74, 40.7),
        (31281, 10, 47),
        (27572, 2.3, 48.8),
        (5070, -100, 40),
        (7405, -1, 52),
    ],
)
def test_a_projection_that_suits_the_data_is_accepted(crs, lon, lat):
    X = gpd.GeoSeries(gpd.points_from_xy([lon, lon + 0.1], [lat, lat]), crs=4326).to_crs(crs)
    assert fairk.Instance(X).metric == "euclidean"


def test_one_far_point_shows_a_distortion():
    X = gpd.GeoSeries(gpd.points_from_xy(np.zeros(1000), 60.0 * (np.arange(1000) == 7)), crs=4326).to_crs(
        3857
    )
    with pytest.raises(ValueError, match="2 times those on the ground"):
        fairk.Instance(X)
    with pytest.raises(ValueError, match="have no meaning"):
        fairk.Instance(gpd.GeoSeries(gpd.points_from_xy([1e9], [1e9]), crs=32611))


def test_another_body_is_refused():
    mars = OSLO.set_crs("IAU_2015:49900", allow_override=True)
    flat = mars.to_crs("IAU_2015:49910")
    for X in (mars, flat):
        with pytest.raises(ValueError, match=r"radius 3,396 km.*to_crs"):
            fairk.Instance(X)
    assert fairk.Instance(flat, metric="euclidean").n_points == 2


@pytest.mark.parametrize(
    ("model", "objective"),
    [(FairKMeans, "means"), (BalancedKMeans, "means"), (FairKMedoids, "median"), (GreedyCapture, "median")],
)
def test_every_estimator_takes_degrees_with_its_own_objective(model, objective):
    X = gpd.GeoSeries(gpd.points_from_xy([0, 1, 2, 3, 20], [0] * 5), crs=4326)
    fitted = model(1).fit(X)
    assert fitted.cluster_centers_.tolist() == [
        [3 if objective == "means" else 3 if model is GreedyCapture else 2, 0]
    ]
    assert fitted.inertia_ == getattr(fitted.result_.cost, objective) == -fitted.score(X)
    assert fitted.transform(X)[1, 0] == pytest.approx(111.195 * (fitted.cluster_centers_[0, 0] - 1), 1e-4)


def test_find_k_measures_degrees_on_the_globe():
    found = fairk.find_k(TOWNS)
    assert found.centers == pytest.approx(TOWNS.get_coordinates().mean().to_numpy()[None], abs=0.01)
    assert np.array_equal(found.predict(TOWNS), found.labels)
    with pytest.raises(ValueError, match="estimate_utm_crs"):
        fairk.sigma(TOWNS)


def test_a_call_on_a_plane_advises_only_cures_that_it_takes():
    X = TOWNS.to_crs(3857)
    for call in (fairk.sigma, lambda X: fairk.Instance(X, metric="manhattan")):
        with pytest.raises(ValueError, match=r"estimate_utm_crs.*get_coordinates") as caught:
            call(X)
        assert "4326" not in str(caught.value)
        call(X.get_coordinates())
