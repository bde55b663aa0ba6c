"""What `plot.clustering` shows of centres, loads, names and a matrix's places."""

import geopandas as gpd
import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

import fairk

matplotlib.use("Agg")
import matplotlib.pyplot as plt

from fairk import plot

HOMES = pd.DataFrame({"lat": [40, 40.1, 41, 41.1, 45], "lon": [5, 5.1, 6, 6.1, 9]}, list("vwxyz"))
SITES = pd.DataFrame({"lon": [6, 5, 5.5], "lat": [41, 40, 40.5]}, ["quay", "$a^$", "ford"])
PAIRS = [
    (home, site, 100 * abs(HOMES.lat[home] - SITES.lat[site])) for home in "vwxy" for site in SITES.index
]
TOWN = fairk.Instance.from_pairs(
    *zip(*PAIRS, strict=True), sample_weight=pd.Series([6, 6, 3, 3, 1], HOMES.index)
)


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    for number in plt.get_fignums():
        plt.figure(number).draw_without_rendering()
    plt.close("all")


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def geo(frame):
    return gpd.GeoSeries(gpd.points_from_xy(frame.lon, frame.lat), frame.index, crs=4326)


@pytest.mark.parametrize(
    "places",
    [
        {"coordinates": HOMES[::-1], "candidates": SITES},
        {"coordinates": geo(HOMES), "candidates": geo(SITES)},
        {"coordinates": pd.concat([SITES, HOMES])},
        {"coordinates": dict(pd.concat([HOMES, SITES]).iterrows()), "metric": "great_circle"},
        {"coordinates": HOMES.to_numpy()[:, ::-1], "candidates": SITES.sort_index().to_numpy()},
    ],
)
def test_a_matrix_is_drawn_at_the_coordinates_of_its_ids(places):
    result = fairk.cluster(TOWN, 2, fixed=["$a^$"])
    ax = plot.clustering(TOWN, result, False, names=True, **places)
    points, existing, new, lost = ax.collections
    assert np.array_equal(points.get_offsets(), HOMES[["lon", "lat"]])
    assert [marks.get_offsets().tolist() for marks in (existing, new, lost)] == [
        [[5, 40]],
        [[6, 41]],
        [[9, 45]],
    ]
    assert legend_of(ax) == ["existing centre", "new centre", "no centre in reach"]
    assert existing.get_sizes() == pytest.approx(2 * np.pi / 4 * new.get_sizes())  # twice the load
    assert new.get_zorder() > existing.get_zorder() > points.get_zorder()
    assert [text.get_text() for text in ax.texts] == [r"\$a^\$", "quay"]


def test_a_matrix_s_witness_has_no_ball():
    audit = fairk.audit_jr(TOWN, ["quay"], 2)
    ax = plot.clustering(TOWN, fairk.assign(TOWN, ["quay"]), audit, coordinates=HOMES, candidates=SITES)
    assert legend_of(ax)[1:3] == ["the underserved group,\nwithin 10 of the star", "a better site for it"]
    assert not ax.lines


@pytest.mark.parametrize(
    ("places", "message"),
    [
        ({}, "pass coordinates="),
        ({"coordinates": HOMES}, "as candidates="),
        ({"coordinates": HOMES, "candidates": pl.from_pandas(SITES)}, "candidates has no ids"),
        ({"coordinates": HOMES[1:], "candidates": SITES}, "for 'v'; index it"),
        ({"coordinates": HOMES, "candidates": SITES.reset_index(drop=True)}, "set_index"),
        ({"coordinates": HOMES.to_numpy()[1:], "candidates": SITES}, "4 rows, but X has 5 points"),
        ({"coordinates": HOMES, "candidates": SITES, "names": ["a", "b"]}, "2 entries for 1 centre"),
        ({"coordinates": HOMES, "candidates": SITES, "names": {1: "a"}}, "none of the centres' ids"),
    ],
)
def test_places_that_do_not_match_are_refused(places, message):
    with pytest.raises(ValueError, match=message):
        plot.clustering(TOWN, fairk.assign(TOWN, ["quay"]), **places)


X = np.random.default_rng(0).random((3000, 2))


def test_a_square_matrix_needs_only_its_points_coordinates():
    matrix = cdist(X[:50], X[:50])
    result = fairk.cluster(matrix, 3, metric="precomputed")
    ax = plot.clustering(matrix, result, coordinates=X[:50])
    assert np.array_equal(ax.collections[1].get_offsets(), X[result.centers])


@pytest.mark.parametrize("k", [9, 80])
def test_neighbouring_clusters_differ_in_colour(k):
    result = fairk.assign(X, X[:k])
    colors = plot.clustering(X, result, False).collections[0].get_facecolors()
    for triangle in Delaunay(X).simplices:
        if np.ptp(X[triangle], axis=0).max() < 0.1:
            assert len(np.unique(colors[triangle], axis=0)) == len(set(result.labels[triangle]))


def test_light_and_remote_points_stay_visible():
    rows, weights = np.vstack([np.tile(X, (20, 1)), [[9, 9]]])[np.r_[0, -1, 1:60_000]], np.ones(60_001)
    weights[1] = 1e-9
    points = plot.clustering(rows, fairk.assign(rows, X[:3], sample_weight=weights), False).collections[0]
    assert len(points.get_offsets()) <= 50_000
    assert points.get_offsets()[1].tolist() == [9, 9] and points.get_sizes()[1] >= 2


def test_a_small_coalition_has_a_close_up_and_hides_nothing():
    rows = np.vstack([X[:300], 60 * X[300:340]])
    result = fairk.assign(rows, rows[[0, 1, *range(300, 308)]])
    audit = fairk.audit_proportional(rows, result.centers, 10)
    ax = plot.clustering(rows, result, audit, names=list("abcdefghij"))
    close_up = ax.figure.axes[-1]
    points, centers, *marks = ax.collections
    assert ax.patches[0].get_zorder() < points.get_zorder()
    assert all(mark.get_zorder() < centers.get_zorder() for mark in marks[:-1])  # but the star
    assert np.array_equal(
        points.get_facecolors(), plot.clustering(rows, result).collections[0].get_facecolors()
    )
    assert sorted(text.get_text() for text in close_up.texts) == ["a", "b"] and len(ax.texts) == 8
    assert plot.clustering(rows, result, audit, zoom=True).get_xlim() == close_up.get_xlim()


@pytest.mark.parametrize(
    ("rows", "centers"), [([[1, 1]], [[1, 1]]), ([[1, 1]] * 5, [[1, 1]] * 4), (X[:9], [])]
)
def test_maps_of_next_to_nothing(rows, centers):
    ax = plot.clustering(rows, fairk.assign(rows, centers, 2), names=True)
    assert len(ax.collections[0].get_offsets()) == len(rows)


def test_a_country_on_the_date_line_is_in_one_piece():
    fiji = pd.DataFrame({"lat": [-18, -17, -16, -18], "lon": [177, 179, -179.5, -178]})
    ax = plot.clustering(fiji, fairk.assign(fiji, fiji[2:3], metric="great_circle"), False)
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [177, 179, 180.5, 182]
    assert ax.collections[1].get_offsets().tolist() == [[180.5, -16]]
    assert ax.xaxis.get_major_formatter().format_ticks([179, 181]) == ["179", "\N{MINUS SIGN}179"]


def test_a_projection_s_axes_have_its_unit():
    homes = geo(HOMES).to_crs(32631)
    ax = plot.clustering(homes, fairk.assign(homes, homes[:2]), False)
    assert (ax.get_ylabel(), ax.yaxis.get_major_formatter()(4.5e6)) == ("y (m)", "4,500,000")


def test_names_by_id_name_the_wanted_site_too():
    audit, names = fairk.audit_jr(TOWN, ["quay"], 2), {"quay": "Quay", "$a^$": "Mill"}
    result = fairk.assign(TOWN, ["quay"])
    ax = plot.clustering(TOWN, result, audit, coordinates=HOMES, candidates=SITES, names=names)
    assert "a better site for it: Mill" in legend_of(ax)


def test_points_in_another_order_than_the_result_s_are_refused():
    with pytest.raises(ValueError, match="another order"):
        plot.clustering(HOMES[::-1], fairk.assign(HOMES, HOMES[:2]))


@pytest.mark.parametrize("zoom", [False, True])
@pytest.mark.parametrize("sharing", ["both", "x", "y", "twin"])
def test_maps_on_shared_axes(sharing, zoom):
    X = np.vstack([np.random.default_rng(0).normal(size=(40, 2)), [[100, 100]]])
    axes = plt.subplots(1, 2, sharex=sharing in ("both", "x"), sharey=sharing in ("both", "y"))[1]
    for ax in [axes[0].twinx()] if sharing == "twin" else axes:
        plot.clustering(X, fairk.cluster(X, 5), ax=ax, zoom=zoom, names=True)
    ax.figure.canvas.draw()
    across, up = np.diff(ax.transData.transform([[0, 0], [1, 1]]), axis=0)[0]
    assert across == pytest.approx(up, 0.02)


def test_a_matrix_may_be_drawn_in_any_projection():
    def mercator(frame):
        return gpd.GeoSeries(gpd.points_from_xy(frame.lon, frame.lat), frame.index, crs=4326).to_crs(3857)

    ax = plot.clustering(
        TOWN, fairk.cluster(TOWN, 2), coordinates=mercator(HOMES), candidates=mercator(SITES)
    )
    assert ax.get_xlabel() == "x (m)"


def test_a_map_with_no_centre():
    title = plot.clustering(HOMES, fairk.assign(HOMES, [], 1), False).get_title()
    assert title == "0 centres\n100% of the points have no centre in reach"


def test_a_wide_map_has_its_close_up_beneath_it():
    X = np.vstack([np.random.default_rng(0).normal(size=(40, 2)), [[400, 50]]])
    ax = plot.clustering(X, fairk.cluster(X, 5), False)
    assert all(other.get_position().y1 < ax.get_position().y0 for other in ax.figure.axes[1:])


def test_maps_refuse_what_does_not_belong_together():
    result, plain = fairk.assign(TOWN, ["ford"]), fairk.assign(HOMES, ["z"])
    places = {"coordinates": HOMES, "candidates": SITES}
    unweighted = fairk.Instance.from_pairs(*zip(*PAIRS, strict=True))
    for message, X, clustering, keywords in [
        ("drawn at its own", HOMES, plain, {"coordinates": HOMES}),
        ("is for 5 points, but X has 3", HOMES[:3], plain, {}),
        ("several names", HOMES, plain, {"names": pd.Series(["a", "b"], ["z", "z"])}),
        ("here X means coordinates", TOWN, result, places | {"coordinates": HOMES * np.nan}),
        ("of other data", TOWN, result, places | {"audit": fairk.audit_jr(HOMES, ["z"], 3)}),
        (
            "has no ids",
            unweighted,
            fairk.assign(unweighted, ["ford"]),
            {"coordinates": pl.from_pandas(HOMES)},
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            plot.clustering(X, clustering, **keywords)


def test_points_are_shaded_by_distance_with_the_farthest_on_top():
    result = fairk.assign(TOWN, ["quay"])
    ax = plot.clustering(TOWN, result, shade="distance", vmax=95, coordinates=HOMES, candidates=SITES)
    points = ax.collections[0]
    assert points.get_array().tolist() == pytest.approx([0, 10, 90, 100, None])
    assert np.array_equal(points.get_offsets(), HOMES.loc[list("xywvz"), ["lon", "lat"]])
    assert (points.get_clim(), points.colorbar.extend) == ((0, 95), "max")


def test_a_remote_point_does_not_set_the_scale():
    rows = np.vstack([X[:300], [[99, 99]]])
    ax = plot.clustering(rows, fairk.assign(rows, rows[:3]), shade="distance", ax=plt.subplots()[1])
    assert ax.collections[0].get_clim()[1] < 1.5
    assert plot.clustering(X[:3], fairk.assign(X[:3], X[:3]), shade="distance").collections[0].get_clim() == (
        0,
        1,
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"shade": "far"}, "shade"), ({"vmax": 3}, "pass shade"), ({"shade": "distance", "vmax": 0}, "over 0")],
)
def test_a_bad_shading_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        plot.clustering(HOMES, fairk.assign(HOMES, ["z"]), **keywords)


def scale_bar(ax):
    """The length that it states, and that between its ends in the map's coordinates."""
    ax.figure.draw_without_rendering()
    (bar,) = ax.artists
    ends = ax.transLimits.inverted().transform(bar.line.get_xydata())
    ends[:, 1] = np.mean(ax.get_ylim())
    return bar.text.get_text(), ends


@pytest.mark.parametrize("crs", [4326, 3857, 2263])  # degrees; a scale that is far off; feet
def test_the_scale_bar_is_true_on_the_ground_and_follows_the_limits(crs):
    homes = geo(HOMES.assign(lon=HOMES.lon - 80)).to_crs(crs)
    ax = plot.clustering(homes, fairk.assign(homes, homes[:2], metric=None if crs == 4326 else "euclidean"))
    for unit, metres in [("km", 1000), ("m", 1)]:
        text, ends = scale_bar(ax)
        ends = gpd.GeoSeries(gpd.points_from_xy(*ends.T), crs=crs).to_crs(4326)
        assert text.split()[1] == unit
        length = ends.crs.get_geod().line_length(ends.x, ends.y)
        assert length == pytest.approx(metres * float(text.split()[0]), rel=0.01)
        ax.set(adjustable="box", xlim=ax.get_xlim()[0] + np.array([0, 1e-3 * np.ptp(ax.get_xlim())]))


def test_the_scale_bar_is_only_on_maps_and_keeps_clear_of_the_legend():
    assert not plot.clustering(X[:9], fairk.assign(X[:9], X[:2])).artists
    ax = plot.clustering(geo(HOMES), fairk.assign(geo(HOMES), ["z"]), ax=plt.subplots()[1])
    ax.get_legend().set_loc("lower left")
    assert scale_bar(ax)[1][:, 0].min() > np.mean(ax.get_xlim())


def test_a_map_sits_on_the_user_s_boundaries():
    ax = gpd.GeoSeries.from_wkt(["POLYGON ((-180 -20, -170 -20, -170 0, -180 0, -180 -20))"], crs=4326).plot()
    ax.set(xlim=(-181, -175), ylim=(-20, -15))
    view = ax.axis(), ax.get_aspect()
    fiji = np.radians([[-18, 177], [-16, 180.5]])
    plot.clustering(fiji, fairk.assign(fiji, fiji[:1], metric="haversine"), shade="distance", ax=ax)
    ax.figure.draw_without_rendering()
    land, points, _ = ax.collections
    assert (ax.axis(), ax.get_aspect()) == view and points.get_zorder() > land.get_zorder()
    assert np.allclose(points.get_offsets(), [[-183, -18], [-179.5, -16]])


def test_boundaries_in_other_units_are_refused():
    with pytest.raises(ValueError, match=r"boundaries.to_crs\(4326\)"):
        plot.clustering(geo(HOMES), fairk.assign(geo(HOMES), ["z"]), ax=geo(HOMES).to_crs(32631).plot())


def test_a_change_shows_gains_losses_and_the_centres_that_differ():
    fewer = [pair for pair in PAIRS if pair[1] != "$a^$"]  # so that the columns are other ones
    earlier = fairk.Instance.from_pairs(
        *zip(*fewer, strict=True), sample_weight=pd.Series(TOWN.weights, HOMES.index)
    )
    before, after = fairk.assign(earlier, ["quay", "ford"]), fairk.assign(TOWN, ["$a^$", "ford"])
    ax = plot.change(TOWN, before, after, coordinates=HOMES, candidates=SITES, names=True)
    points, *centers, _ = ax.collections
    by_latitude = dict(zip(points.get_offsets()[:, 1].tolist(), points.get_array().tolist(), strict=True))
    assert by_latitude == pytest.approx({40: -50, 40.1: -30, 41: 50, 41.1: 50, 45: None})
    assert [marks.get_offsets().tolist() for marks in centers] == [[[5.5, 40.5]], [[6, 41]], [[5, 40]]]
    assert legend_of(ax)[:3] == ["centre that stays", "centre that closes", "centre that opens"]
    assert sorted(text.get_text() for text in ax.texts) == [r"\$a^\$", "quay"]
    assert ax.get_title().startswith("63.2% of the people are nearer to a centre, and 31.6% farther")
    with pytest.raises(ValueError, match="none of X's candidates"):
        plot.change(earlier, after, before, coordinates=HOMES, candidates=SITES)


def test_a_change_from_nothing_and_across_column_orders():
    after = fairk.assign(geo(HOMES), ["v"])
    points = plot.change(geo(HOMES), fairk.assign(geo(HOMES), [], 1), after).collections[0]
    assert (points.get_array() < points.get_clim()[0]).all()
    same = fairk.assign(HOMES, ["v"], metric="great_circle")
    assert legend_of(plot.change(geo(HOMES), same, after)) == ["centre that stays"]


def test_a_change_has_its_shares_where_the_weights_sum_past_the_floats():
    heavy = fairk.Instance([[0, 0], [1, 0], [2, 0], [9, 0]], sample_weight=[1e308] * 4)
    ax = plot.change(heavy, fairk.assign(heavy, [[9, 0]]), fairk.assign(heavy, [[1, 0]]))
    assert ax.get_title().startswith("75% of the people are nearer to a centre, and 25% farther")


def test_a_view_off_the_globe_has_no_scale_bar():
    homes = geo(HOMES).to_crs("+proj=ortho +lat_0=40 +lon_0=0")
    ax = plot.clustering(homes, fairk.assign(homes, homes[:2], metric="euclidean"))
    assert scale_bar(ax)[0]
    ax.set(adjustable="box", xlim=(1e8, 2e8), ylim=(1e8, 2e8))
    assert not ax.artists[0]._place()
    ax.figure.draw_without_rendering()


def test_a_whole_audit_is_drawn_by_its_shortfall():
    rows, centers = X[:200], X[:200][np.argsort(X[:200, 0])[:4]]
    result, audit = fairk.assign(rows, centers), fairk.audit(rows, centers, 4)
    assert audit.anywhere is None and audit.proportional.shortfall
    whole, part = (plot.clustering(rows, result, each) for each in (audit, audit.proportional))
    assert whole.get_title() == part.get_title() and legend_of(whole) == legend_of(part)


def test_a_discrepancy_cannot_be_drawn_on_a_matrix_without_distances_between_sites():
    square = cdist(HOMES, HOMES)
    audit = fairk.audit_discrepancy(square, [0], 5, metric="precomputed")
    other = fairk.Instance(square + 1, metric="precomputed")
    with pytest.raises(ValueError, match="no distances between candidates"):
        plot.clustering(other, fairk.assign(other, [0]), audit, coordinates=HOMES, candidates=HOMES)
