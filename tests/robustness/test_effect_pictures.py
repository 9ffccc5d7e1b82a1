"""`plot_effects`, `plot_explanation`, and the page of `to_html` in a real browser."""

import io
import re
import shutil

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import sync_playwright

from skbnswarm import (
    AODEClassifier,
    NaiveBayesClassifier,
    OSIBayesClassifier,
    TANClassifier,
    baselines,
    datasets,
)

NAMES = ["<script>alert(1)</script>", '"><img src=x>', r"$\frac$ & {{ 1 }}", "long" * 60]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def model(make_rows):
    X, y = make_rows()
    X.loc[::10, "wind"] = np.nan
    return OSIBayesClassifier(n_networks=3, required_edges=[("road", "wind")], random_state=0).fit(
        X, y
    )


@pytest.fixture(scope="module")
def awkward():
    """Every kind of column, under names that are markup."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    X = pd.DataFrame(
        {
            NAMES[0]: np.where(x > 0, NAMES[1], NAMES[2]),
            NAMES[1]: np.where(rng.random(400) < 0.1, np.nan, x),
            NAMES[2]: pd.Timestamp("2024", tz="Asia/Tokyo") + pd.to_timedelta(90 * x, "D"),
            NAMES[3]: [f"{NAMES[3]}{level}" for level in rng.integers(40, size=400)],
            "span": pd.to_timedelta(x, "h"),
            "tiny": 1e-200 * x,
            "huge": np.where(x > 1, np.inf, 1e307 * x),
            "few": rng.integers(3, size=400),
            "same": 1,
            "none": None,
        }
    )
    y = pd.Series(np.where(x + rng.normal(size=400) > 0, *NAMES[:2]), name=NAMES[2])
    return TANClassifier(n_networks=2, binning="mixed", random_state=0).fit(X, y), X


@pytest.fixture(scope="module")
def open_page(absent):
    program = shutil.which("chromium") or absent("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        events = []
        for kind in "request", "dialog", "pageerror", "console":
            page.on(kind, lambda event: events.append(event))

        def opened(html, width):
            page.set_viewport_size({"width": width, "height": 700})
            page.set_content(html)
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert not events
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            return page

        yield opened


def test_curves_are_the_effects_in_order_of_importance_on_one_scale(model):
    axes = model.plot_effects(label="car").axes
    names = [ax.get_title("left") for ax in axes]
    assert sorted(names) == sorted(model.feature_names_in_) and names[-1] == "late"
    assert len({ax.get_ylim() for ax in axes}) == 1
    ax, wind = axes[names.index("wind")], model.effects(label="car").query("column == 'wind'")
    band, line = (patch.get_data() for patch in ax.patches[:2])
    assert_allclose(line.values, wind["effect"][:-1])
    assert_allclose(line.edges[1:-1], wind["high"][:-2])
    assert_allclose(band.values - line.values, (wind["upper"] - wind["effect"])[:-1], atol=1e-12)
    (gap,) = (mark for mark in ax.lines if mark.get_marker() == "D")
    assert_allclose(gap.get_ydata(), wind["effect"].iloc[-1])


def test_a_tuple_is_a_heat_map_and_a_list_is_curves(model):
    assert len(model.plot_effects(["wind", "road"], label="car").axes) == 2
    ax = model.plot_effects(("wind", "road"), label="car").axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("wind", "road")
    shares = model.effects(label="car").set_index("column")["share"]
    square = shares["road"].to_numpy() @ ax.collections[0].get_array().data ** 2 @ shares["wind"]
    strengths = model.interactions(label="car").set_index(["first", "second"])["strength"]
    assert_allclose(square**0.5, strengths["road", "wind"])
    for columns, message in ("snow", "'snow'"), ([], "empty"), ((0, "sky"), "two different"):
        with pytest.raises(ValueError, match=message):
            model.plot_effects(columns, label="car")


def test_a_pair_that_adds_nothing_says_so():
    X, y = datasets.make_tictactoe(return_X_y=True, as_frame=True)
    joined = TANClassifier(required_edges=[(0, 4)])
    for model, texts in (NaiveBayesClassifier(), ["The pair adds nothing."]), (joined, []):
        model.fit(X, y)
        assert [text.get_text() for text in model.plot_effects((0, 4)).axes[0].texts] == texts


def test_a_rare_wild_value_runs_off_the_scale_with_its_number():
    X = pd.DataFrame({"kind": ["a", "b"] * 500 + ["rare"] * 3})
    model = TANClassifier(smoothing=1e-6).fit(X, [0, 1, 1, 1, 0, 0, 0, 1] * 125 + [1] * 3)
    ax = model.plot_effects().axes[0]
    assert ax.get_ylim()[1] < 2
    assert [text.get_text() for text in ax.texts] == [f"{model.effects()['effect'][2]:+.1f}"]


def test_the_waterfall_runs_from_the_base_to_the_prediction(model, rows):
    row = rows[0][:1]
    chances = pd.Series(model.predict_proba(row)[0], model.classes_).sort_values()
    versus, label = chances.index[-2:]
    reasons = model.reasons(row, label=label, versus=versus).iloc[0]
    ax = model.plot_explanation(row)
    assert ax.get_title().startswith(f"trip = {label}: {chances[label]:.1%}, against {versus}")
    starts, steps = np.array([(bar.get_x(), bar.get_width()) for bar in ax.patches]).T
    assert_allclose(steps, sorted(reasons[:-1], key=abs, reverse=True))
    assert_allclose(starts, reasons["(base)"] + np.cumsum(steps) - steps)
    assert ax.texts[-1].get_text() == f"{chances[label] / chances[[label, versus]].sum():.1%}"
    assert model.plot_explanation(row.iloc[0], versus, versus=label, ax=ax) is ax


@pytest.mark.parametrize("kind", [AODEClassifier, TANClassifier])
def test_a_wide_waterfall_pools_its_smallest_steps(kind):
    X = np.random.default_rng(0).integers(2, size=(200, 20))
    model = kind().fit(X, X[:, :9].sum(axis=1) > 4)
    ax, logs = model.plot_explanation(X[:1], False), model.predict_log_proba(X[:1])[0]
    assert ax.get_yticklabels()[-2].get_text() == "6 others"
    assert_allclose(ax.patches[-1].get_x() + ax.patches[-1].get_width(), logs[0] - logs[1])
    assert "one: >99.9%" in kind().fit(X, ["one"] * 200).plot_explanation(X[:1]).get_title()


def test_every_kind_of_column_is_drawn(awkward):
    model, X = awkward
    figure = model.plot_effects([*X, (1, 2), (0, 3), ("same", "none")])
    figure.savefig(io.BytesIO(), format="svg")
    model.plot_explanation(X[:1]).figure.savefig(io.BytesIO(), format="svg")
    assert "+09:00" in model.effects().set_index("column")["value"][NAMES[2]].iloc[0]
    assert all(re.fullmatch(r"202\d-..-..", t.get_text()) for t in figure.axes[2].get_xticklabels())


@pytest.mark.slow
def test_the_page_says_what_the_model_holds(model, open_page, tmp_path):
    assert model.to_html(tmp_path / "model.html", label="car") is None
    page = open_page((tmp_path / "model.html").read_text(encoding="utf-8"), 1200)
    assert "odds of car against walk" in page.inner_text("#predicted")
    assert "300 rows" in page.inner_text("#predicted")
    assert len(page.query_selector_all("#columns article")) == 4
    late = model.effects(label="car").query("column == 'late'")["effect"].iloc[1]
    assert f"×{np.exp(late):.2g}" in page.inner_text("#columns article:last-child")
    assert "road and wind" in page.inner_text("#pairs")
    assert "road\twind\t3 of 3" in page.inner_text("#edges")
    assert "n_networks = 3" in page.inner_text("#settings > dl")
    assert 95 <= sum(map(int, re.findall(r"(\d+)%", page.inner_text("#held")))) <= 101


def test_a_users_text_stays_text_and_fits_a_phone(awkward, open_page):
    page = open_page(awkward[0].to_html(), 320)
    assert not page.query_selector_all("script, img")
    assert all(name in page.inner_text("#columns") for name in NAMES)
    assert not re.search(r"\bnan\b", page.content())


def test_three_hundred_columns_on_a_phone(open_page):
    X = np.random.default_rng(0).normal(size=(300, 300))
    model = TANClassifier(monotonic_cst={299: 1}).fit(X, X[:, -1] > 0)
    page = open_page(html := model.to_html(), 360)
    assert len(page.query_selector_all("#columns svg")) == 300
    assert len(page.query_selector_all("#pairs article")) == 10
    assert re.match(r"x299.*never lowers", page.inner_text("#columns article"), re.S)
    assert len(html) < 2**20


def test_a_page_of_every_class_with_test_rows_fits_a_phone(awkward, open_page):
    model, X = awkward[:2]
    y = model.predict(X)
    edited = model.without(NAMES[0])
    page = open_page(edited.to_html(X=X, y=y), 320)
    assert not page.query_selector_all("script, img")
    assert f"{NAMES[0]} is ignored" in page.inner_text("#edits")
    assert NAMES[0] in page.inner_text("#drift")
    assert not re.search(r"\bnan\b", page.content())


def test_a_model_that_uses_nothing_has_a_page():
    model = baselines.HillClimbing().fit([["a"], ["b"]] * 20, [0, 0, 1, 1] * 10)
    assert "each column acts alone" in model.to_html()
