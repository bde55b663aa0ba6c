import matplotlib
import numpy as np
import pandas as pd
import pytest

import fairk
from fairk._core.runtime.control import Run

matplotlib.use("Agg")
import matplotlib.pyplot as plt
from matplotlib.path import Path

from fairk import plot

X = np.random.default_rng(0).normal(size=(200, 5)) + 9 * np.eye(5)[np.arange(200) % 2]


@pytest.fixture
def ax():
    figure, axes = plt.subplots()
    yield axes
    figure.canvas.draw()
    plt.close(figure)


@pytest.mark.parametrize(
    ("width", "metric"), [(1, "euclidean"), (2, "great_circle"), (5, "l1"), (5, "angular")]
)
def test_clustering_shows_the_coalition_and_its_site(ax, width, metric):
    rows = X[:, :width]
    result = fairk.greedy_capture(rows, 1, metric=metric)
    report = fairk.audit_core(rows, result.centers, 4, metric=metric)
    assert plot.clustering(rows, result, report, ax=ax) is ax
    assert [len(marks.get_offsets()) for marks in ax.collections] == [200, 1, 1]
    tint = ax.patches[0].get_path().to_polygons()
    for member in ax.collections[0].get_offsets()[report.members]:
        assert any(Path(disc).contains_point(member) for disc in tint)


def test_clustering_draws_no_audit_unless_given_one(ax):
    result = fairk.greedy_capture(X[:, :2], 3)
    assert "average distance" in plot.clustering(X[:, :2], result, ax=ax).get_title()
    assert not ax.patches and len(ax.collections) == 2


@pytest.mark.parametrize("audit", [fairk.audit_core, fairk.audit_jr])
def test_a_title_says_in_plain_words_that_an_audit_passes(ax, audit):
    plot.clustering(X[:5], fairk.assign(X[:5], X[:5]), audit(X[:5], X[:5], 5), ax=ax)
    assert ax.get_title().startswith("No large group")


def test_individual_holds_all_the_weight_and_marks_the_factor(ax):
    plot.individual(X, X[:2], 5, sample_weight=np.arange(200), ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)
    assert (
        ax.lines[-1].get_xdata()[0] == fairk.audit_individual(X, X[:2], 5, sample_weight=np.arange(200)).alpha
    )


def test_labels_stay_text(ax):
    groups = pd.DataFrame({"$a^$": ["$10^-$20", "_hidden", "_hidden", "_hidden"]})
    plot.balance(fairk.audit_balance(["$x^$", "$x^$", "y", "y"], groups), ax=ax)
    assert [bar.get_height() for bar in ax.patches] == [0.5, 0, 0.5, 1]
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == [r"\$10^-\$20", "_hidden"]


@pytest.mark.parametrize("method", ["nuclei", "gap"])
def test_evidence_marks_k(ax, method):
    result = fairk.find_k(X, method=method, max_k=5)
    assert plot.evidence(result, ax=ax).lines[-1].get_xdata()[0] == result.k


@pytest.mark.parametrize("groups", [1, 4])
def test_each_level_crosses_as_many_branches(ax, groups):
    means = np.array([[0, 0], [0, 12], [500, 0], [500, 12]])[:groups]
    result = fairk.find_k(np.random.default_rng(0).normal(np.repeat(means, 60, axis=0)))
    plot.levels(result, ax=ax)
    assert sorted(line.get_ydata()[0] for line in ax.lines) == list(result.levels)
    heights = [path[:, 1] for path in ax.collections[0].get_segments()]
    for k in range(1, groups + 1):
        assert sum(np.count_nonzero(np.diff(y > k)) for y in heights) == k


def test_mismatched_arguments_are_named(ax):
    frame = pd.DataFrame(X[:20, :2], columns=["a", "b"])
    result = fairk.greedy_capture(frame, 3)
    with pytest.raises(ValueError, match="column names"):
        plot.clustering(frame[["b", "a"]], result, ax=ax)
    with pytest.raises(TypeError, match="audit must be"):
        plot.clustering(frame, result, fairk.audit_individual(frame, result.centers, 3), ax=ax)
    with pytest.raises(TypeError, match="audit_balance"):
        plot.balance(result, ax=ax)
    with pytest.raises(TypeError, match="find_k"):
        plot.evidence(result, ax=ax)


def test_the_site_drawn_is_the_audits_own(ax):
    X = np.random.default_rng(0).normal(size=(30, 2))
    audit = fairk.audit_jr(X, [], 3, candidates=[[9, 9], [0.25, 0.5]])
    plot.clustering(X, fairk.greedy_capture(X, 3), audit, ax=ax)
    assert ax.collections[-1].get_offsets().tolist() == [[0.25, 0.5]]


def lopsided(rows, k=6, **keywords):
    """Centres at one end of the first feature, and their proportional audit."""
    result = fairk.cluster(rows, 2, fixed=rows[np.argsort(rows[:, 0])[:2]], jr=False, **keywords)
    return result, fairk.audit_proportional(rows, result.centers, k, **keywords)


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("width", "metric", "scale"),
    [
        (1, "euclidean", 1),
        (2, "euclidean", 1),
        (2, "manhattan", 1),
        (2, "chebyshev", 1),
        (2, "angular", 1),
        (2, "great_circle", 7),
        (2, "haversine", 0.1),
    ],
)
def test_the_ball_is_the_metrics_own(ax, width, metric, scale):
    rows = scale * X[:, :width]
    result, report = lopsided(rows, metric=metric)
    plot.clustering(rows, result, report, ax=ax)
    outline = ax.lines[0].get_xydata()[:, :width]
    outline = np.radians(outline) if metric == "haversine" else outline
    outline = outline[:, ::-1] if metric in ("great_circle", "haversine") else outline
    outline = outline[np.isfinite(outline).all(axis=1)]
    outline = outline[[1, -2]] if metric == "angular" else outline  # the ends of the sector's arc
    distances = fairk.Instance(outline, metric=metric)._data.nearest(rows[[report.candidate]], Run())[1]
    assert distances == pytest.approx(report.radius)
    assert "projected" not in legend_of(ax)[-1]


@pytest.mark.parametrize(("metric", "area"), [("euclidean", np.pi), ("manhattan", 2), ("chebyshev", 4)])
def test_the_ball_is_whole(ax, metric, area):
    result, report = lopsided(X[:, :2], metric=metric)
    x, y = plot.clustering(X[:, :2], result, report, ax=ax).lines[0].get_data()
    assert (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 == pytest.approx(area * report.radius**2, rel=1e-3)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "angular"])
def test_a_projected_ball_says_so_and_covers_its_members(ax, metric):
    result, report = lopsided(X, metric=metric)
    plot.clustering(X, result, report, ax=ax)
    assert legend_of(ax)[-1].endswith("(projected)")
    assert ax.lines[0].get_path().contains_points(ax.collections[0].get_offsets()[report.members]).all()


@pytest.mark.parametrize("west", [-180, 0])
def test_a_ball_on_a_map_follows_its_longitudes(ax, west):
    rows = np.random.default_rng(0).normal([-17, 180], 2, (100, 2))
    rows[-3:, 1] = -90, 0, 90  # so that the map spans the globe
    rows[:, 1] = west + (rows[:, 1] - west) % 360
    result, report = lopsided(rows, metric="great_circle")
    longitudes = plot.clustering(rows, result, report, ax=ax).lines[0].get_xdata()
    assert np.isnan(longitudes).sum() == (2 if west else 0)
    assert np.nanmax(np.abs(np.diff(longitudes))) < 1
    assert west - 1 < np.nanmin(longitudes) < np.nanmax(longitudes) < west + 361


def test_the_title_and_the_received_centers(ax):
    rows, centers = np.array([[0], [1], [2], [3], [4], [5], [100], [200]]), [[2], [100], [150], [200]]
    result = fairk.cluster(rows, 4, fixed=centers, jr=False)
    plot.clustering(rows, result, fairk.audit_proportional(rows, centers, 4), ax=ax)
    assert ax.get_title() == ("75% of the points are due 3 centres, and have 1 nearby\nShortfall 2 (k = 4)")
    assert legend_of(ax)[2:] == ["centre near the group", "middle of its circle", "within 3 of the star"]
    assert ax.collections[2].get_offsets().tolist() == [[2, 0]]


def test_the_centers_inside_a_discrepancys_ball(ax):
    rows, centers = np.array([[0], [1], [2], [3], [4], [5], [100], [200]]), [[2], [7], [150], [200]]
    result = fairk.cluster(rows, 4, fixed=centers, jr=False)
    plot.clustering(rows, result, fairk.audit_discrepancy(rows, centers, 4), ax=ax)
    assert ax.get_title().startswith("75% of the points are due 3 centres, and have 1 in their circle")
    assert "centre in its circle" not in legend_of(ax) and not ax.patches  # the outline shows it
    wide, sites = (np.pad(each, [(0, 0), (0, 2)]) for each in (rows, centers))
    plot.clustering(wide, fairk.assign(wide, sites), fairk.audit_discrepancy(wide, sites, 4), ax=ax)
    assert "centre in its circle" in legend_of(ax) and len(ax.collections[-2].get_offsets()) == 1
    plot.clustering(rows, result, fairk.audit_discrepancy(rows, rows, 8), ax=ax)
    assert "Discrepancy 0" in ax.get_title()


def test_a_mean_that_the_points_hide_is_shown(ax):
    rows = np.random.default_rng(0).normal(size=(200, 100))
    result = fairk.cluster(rows, 4, fixed=0.5 * rows[:4], jr=False)
    report = fairk.audit(rows, result.centers, 4)
    for audit in (report, report.anywhere, report.anywhere.core):
        ax.clear()
        assert "(a group's mean)" in str(legend_of(plot.clustering(rows, result, audit, ax=ax)))


def test_a_satisfied_audit_has_no_coalition(ax):
    result = fairk.expanding_approvals(X, 6)
    plot.clustering(X, result, fairk.audit_proportional(X, result.centers, 6), ax=ax)
    assert "Shortfall 0" in ax.get_title()
    assert legend_of(ax) == ["centre"]


def test_a_whole_audit_shows_a_shortfall_before_the_core(ax):
    short, fair = lopsided(X)[0], fairk.expanding_approvals(X, 6)
    for result, head in [(short, "Shortfall"), (fair, "Core factor")]:
        assert head in plot.clustering(X, result, fairk.audit(X, result.centers, 6), ax=ax).get_title()


def test_an_audit_of_more_points_is_refused(ax):
    with pytest.raises(ValueError, match="audit names point"):
        plot.clustering(X[:20], fairk.greedy_capture(X[:20], 2), lopsided(X)[1], ax=ax)


def test_balance_shows_loads_against_their_bounds(ax):
    audit = fairk.audit_balance([0, 0, 1], bounds=fairk.Load(upper=[40, 90]), sample_weight=[20, 30, 60])
    plot.balance(audit, ax=ax)
    assert [bar.get_height() for bar in ax.patches] == [50, 60]
    assert ax.collections[-1].get_offsets().tolist() == [[0, 50]]
    assert ax.get_title() == "Loads: some bounds are missed"


def test_balance_adds_loads_to_the_make_up(ax):
    heads = fairk.HeadCounts([[10, 10], [30, 30]])
    plot.balance(fairk.audit_balance([0, 1], heads, [fairk.Parity(), fairk.Load(upper=60)]), ax=ax)
    *shares, small, large = (bar.get_height() for bar in ax.patches)
    assert shares == [0.5] * 4
    assert large == pytest.approx(3 * small)
    assert ax.get_title() == "Make-up and loads: every bound is met"


def test_balance_refuses_what_it_cannot_draw():
    with pytest.raises(ValueError, match=r"attribute must be one of \[0\]"):
        plot.balance(fairk.audit_balance([0, 1], ["a", "b"]), "sex")
    with pytest.raises(ValueError, match="21 groups are too many"):
        plot.balance(fairk.audit_balance([0] * 21, np.arange(21)))


def test_the_individual_histogram_samples_and_says_what_is_off_the_scale():
    ax = plot.individual(np.repeat([[0], [1]], 1500, axis=0), [[0]], 2)
    assert ax.get_ylabel().endswith("in a sample") and "is off the scale" in ax.get_title()
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(0.5, abs=0.05)


def test_the_plots_are_listed():
    assert set(plot.__all__) <= set(dir(plot))
