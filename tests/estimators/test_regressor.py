"""The regressor: its predictions, intervals, readings and files."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.utils.estimator_checks import parametrize_with_checks

from skbnswarm import OSIBayesClassifier, OSIBayesRegressor, load, save
from skbnswarm._counts.table import make_table
from skbnswarm._encoding.columns import Categories
from skbnswarm._rounds.ridge import fit_ridge
from skbnswarm._terms.linear import values_of


def osi(**parameters):
    return OSIBayesRegressor(**{"random_state": 0, **parameters})


def houses(n_rows, seed=0):
    """The rows, their prices, and the prices without noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({
        "area": rng.uniform(40, 200, n_rows),
        "age": rng.uniform(0, 80, n_rows).round(),
        "town": rng.choice(["Ely", "Ulm", "Oslo"], n_rows),
        "noise": rng.normal(size=n_rows),
    })  # fmt: skip
    truth = X["area"] * np.where(X["town"] == "Oslo", 3, 1) + 40 * np.sin(X["age"] / 10) + 100
    return X, (truth + rng.normal(0, X["area"] / 8)).rename("price"), truth


X, y, _ = houses(2000)
X_TEST, Y_TEST, TRUTH = houses(3000, seed=1)


@pytest.fixture(scope="module")
def model():
    return osi().fit(X, y)


@parametrize_with_checks([osi(n_rounds=2, n_networks=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_rounds_find_the_curve_and_the_pair_that_the_start_lacks(model):
    assert rmse(TRUTH, model.predict(X_TEST)) < 8
    assert rmse(TRUTH, osi(n_rounds=0).fit(X, y).predict(X_TEST)) > 30
    assert set(model.interactions().iloc[0, :2]) == {"area", "town"}
    assert osi(max_parents=0).fit(X, y).interactions().empty


def test_the_swarms_never_lower_a_networks_fitness_and_sometimes_raise_it(model):
    gains = model.history_.groupby("member")["fitness"].agg(lambda f: f.iloc[-1] - f.iloc[0])
    assert gains.min() >= 0 < gains.max()


def test_noise_is_predicted_by_its_mean():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(900, 30))
    assert osi().fit(rows[:400], rng.normal(size=400)).predict(rows[400:]).std() < 0.15


def test_intervals_cover_and_widen_with_the_noise(model):
    ranges = model.predict_interval(X_TEST)
    is_inside = Y_TEST.between(ranges["lower"], ranges["upper"])
    widths = ranges["upper"] - ranges["lower"]
    is_large = X_TEST["area"] > 120
    assert is_inside.groupby(is_large).mean().between(0.85, 0.95).all()
    assert widths[is_large].mean() > 1.5 * widths[~is_large].mean()
    with pytest.raises(ValueError, match="level must lie between"):
        model.predict_interval(X_TEST, level=90)


@pytest.mark.filterwarnings("ignore:Column")
def test_reasons_add_up_and_an_unknown_value_is_averaged(model):
    rows = X_TEST[:50].assign(town=["Rome", "Ely"] * 25)
    rows.loc[:9, "area"] = np.nan
    reasons = model.reasons(rows)
    assert_allclose(reasons.sum(axis=1), model.predict(rows))
    assert_allclose(reasons["town"][::2], 0, atol=1e-9)
    shares = X["town"].value_counts(normalize=True)
    mean = sum(share * model.predict(rows.assign(town=town)) for town, share in shares.items())
    assert_allclose(model.predict(rows)[::2], mean[::2])


def test_effects_are_in_the_targets_units_with_intervals(model):
    age = model.effects().query("column == 'age'")
    truth = 40 * np.sin(age["high"].clip(upper=80) / 10)
    truth -= truth @ age["share"]
    assert truth.between(age["lower"], age["upper"]).mean() > 0.8
    assert (age["upper"] - age["lower"]).max() < 15
    assert model.feature_importances_.argmin() == 3


def test_pictures_and_the_page(model):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    assert "price" in model.plot_effects(["area", ("area", "town")]).get_suptitle()
    assert model.plot_explanation(X.iloc[0]).get_title() == f"price: {model.predict(X[:1])[0]:.1f}"
    pyplot.close("all")
    assert "log-odds" not in model.to_html(X=X_TEST, y=Y_TEST)


def test_a_saved_or_pickled_model_answers_the_same(model, tmp_path):
    edited = model.with_effect("town", {"Ely": 0.0})
    save(edited, tmp_path / "price.skbn")
    for copy in load(tmp_path / "price.skbn"), pickle.loads(pickle.dumps(edited)):
        assert_array_equal(copy.predict(X_TEST), edited.predict(X_TEST))
        assert_array_equal(copy.predict_interval(X_TEST), edited.predict_interval(X_TEST))
        pd.testing.assert_frame_equal(copy.effects(), edited.effects())
        assert copy.n_rounds_ == model.n_rounds_ > 0


def test_threads_scales_and_copies_change_nothing(model):
    expected = model.predict(X_TEST)
    assert_array_equal(osi(n_jobs=2).fit(X, y).predict(X_TEST), expected)
    assert_allclose(osi().fit(X, y, sample_weight=1000).predict(X_TEST), expected)
    twice = np.arange(2000).repeat(2)
    assert_allclose(osi().fit(X.iloc[twice], y.iloc[twice]).predict(X_TEST), expected)
    assert rmse(TRUTH, osi().fit(X, y * 1e-12).predict(X_TEST) * 1e12) < 8


@pytest.mark.parametrize("given", [True, False])
def test_snapshots_do_no_harm(given):
    house = np.arange(2000).repeat(3)
    rows = X.iloc[house].assign(month=np.arange(6000) % 3)
    model = osi().fit(rows, y.iloc[house], groups=house if given else None)
    assert rmse(TRUTH, model.predict(X_TEST.assign(month=0))) < 8


def test_a_monotone_column_keeps_its_order_and_its_pair():
    model = osi(monotonic_cst={"area": 1, "noise": -1}).fit(X, y)
    for name, sign in ("area", 1), ("noise", -1):
        grid = np.linspace(X[name].min(), X[name].max(), 40)
        found = np.array([model.predict(X_TEST[:200].assign(**{name: at})) for at in grid])
        assert (sign * np.diff(found, axis=0) >= -1e-9).all()
    assert rmse(TRUTH, model.predict(X_TEST)) < 25


def test_a_few_wild_targets_are_tamed_with_a_warning():
    with pytest.warns(UserWarning, match="3 values of the target 'price'"):
        model = osi().fit(X, y.mask(X.index < 3, [1e9, -1e7, 1e6, *[0] * 1997]))
    assert rmse(TRUTH, model.predict(X_TEST)) < 16


@pytest.mark.filterwarnings("error")
def test_skewed_counts_and_a_constant():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(X["area"] / 50 - 4 + rng.normal(size=2000)))
    model = osi().fit(X, counts)
    assert model.predict(X).mean() == pytest.approx(counts.mean(), rel=0.05)
    assert model.predict_interval(X)["lower"].min() == 0
    constant = osi().fit(X, np.full(2000, 7.5))
    assert_allclose(constant.predict(X), 7.5)
    assert_allclose(constant.predict_interval(X), 7.5)


@pytest.mark.parametrize(
    ("cell", "message"),
    [(None, r"y \('price'\) contains NaN.*position 5"), ("n/a", "holds 'n/a' at position 5")],
)
def test_a_gap_or_text_in_the_target_is_named(cell, message):
    with pytest.raises(ValueError, match=message):
        osi().fit(X, y.astype(object).mask(y.index == 5, cell))


@pytest.mark.parametrize("amounts", [y, y.round() * 10])
def test_a_classifier_points_an_amount_to_the_regressor(amounts):
    with pytest.raises(ValueError, match="OSIBayesRegressor"):
        OSIBayesClassifier().fit(X, amounts)


def test_the_start_is_ridge_regression_with_exact_leave_one_out():
    rng = np.random.default_rng(0)
    table = make_table(rng.integers(3, size=(4, 60)).astype(np.uint8), [3] * 4, None)
    targets = table.codes[0] + rng.normal(size=60)
    targets -= targets.mean()
    columns = [Categories(name, (0, 1, 2)) for name in "abcd"]
    fit = fit_ridge(table, columns, {}, targets, np.ones(60), {})
    design = values_of(fit.variables, table.codes).T
    penalty = fit.slopes @ design.T @ (targets - design @ fit.slopes) / (fit.slopes @ fit.slopes)
    assert_allclose(Ridge(penalty).fit(design, targets).coef_, fit.slopes, atol=1e-8)
    for row in range(0, 60, 7):
        others = np.arange(60) != row
        expected = Ridge(penalty).fit(design[others], targets[others]).predict(design[[row]])
        assert fit.scores[row] == pytest.approx(expected[0])


@pytest.mark.filterwarnings("error")
def test_far_targets_that_a_column_predicts_are_kept():
    is_palace = np.arange(2000) < 30
    model = osi().fit(X.assign(palace=is_palace), y + 20_000 * is_palace)
    assert model.predict(X[:30].assign(palace=True)).mean() == pytest.approx(20_300, rel=0.02)


def test_a_skewed_column_keeps_its_straight_line():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 2, (1500, 1))
    assert osi().fit(x, 3 * x[:, 0] + rng.normal(size=1500)).score(x, 3 * x[:, 0]) > 0.98


@pytest.mark.filterwarnings("ignore:Column")
def test_intervals_widen_for_what_the_model_is_not_told(model):
    blank = model.predict_interval(X_TEST.assign(area=np.nan))
    for ranges in blank, model.without("area").predict_interval(X_TEST):
        assert Y_TEST.between(ranges["lower"], ranges["upper"]).mean() > 0.8


def test_more_columns_of_noise_than_can_be_used_are_not_believed():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 300))
    assert osi(n_rounds=0).fit(rows[:100], rng.normal(size=100)).predict(rows[100:]).std() < 0.3
