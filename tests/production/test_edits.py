"""`with_effect` and `without`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss

import skbnswarm as bn
from skbnswarm._estimators.base import model_of
from skbnswarm._saving.edit_records import with_edits


def log_odds(model, X):
    return np.diff(model.predict_log_proba(X)).ravel()


def curve(model, column, **sides):
    return model.effects(**sides).query("column == @column").set_index("value")["effect"]


@pytest.fixture(scope="module")
def edited(model):
    edited = model.with_effect("job", {"(missing)": 0.0}).without("debt", ("age", "region"))
    return edited.with_effect("income", {pd.Interval(30_001.5, 41_234.5): 1.0})


def test_an_effect_is_set_and_nothing_else_moves(model, loans, with_unknowns):
    before = curve(model, "job")
    edited = model.with_effect("job", {"(missing)": 0.0})
    assert before["(missing)"] > 0.5
    assert_allclose(curve(edited, "job"), before.where(before.index != "(missing)", 0), atol=1e-12)
    assert_allclose(curve(edited, "age"), curve(model, "age"), atol=1e-12)
    for X in loans[0], with_unknowns:
        change = -before["(missing)"] * X["job"].isna()
        assert_allclose(log_odds(edited, X) - log_odds(model, X), change, atol=1e-9)
        moved = edited.reasons(X) - model.reasons(X)
        assert_allclose(moved.pop("job"), change, atol=1e-9)
        assert_allclose(moved, 0, atol=1e-9)
    assert curve(model, "job").equals(before)


@pytest.mark.parametrize("closed", ["right", "left", "both", "neither"])
@pytest.mark.parametrize(("column", "low", "high"), [("debt", 0.123, 0.789), ("age", 33, 61)])
def test_an_interval_changes_just_its_own_values(model, loans, closed, column, low, high):
    interval = pd.Interval(low, high, closed)
    edited = model.with_effect(column, {interval: 3.0})
    step = 1 if column == "age" else 1e-9
    values = [end + side * step for end in (low, high) for side in (-1, 0, 1)]
    rows = loans[0].iloc[[1] * 6].assign(**{column: values})
    changed = np.abs(log_odds(edited, rows) - log_odds(model, rows)) > 1e-9
    assert changed.tolist() == [value in interval for value in values]
    effects = edited.effects().query("column == @column")
    assert_allclose(effects.query("low >= @low and high < @high")["effect"], 3)
    assert effects["share"].sum() == pytest.approx(1)


def test_an_interval_of_dates():
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200, tz="Europe/Oslo")})
    model = bn.NaiveBayesClassifier().fit(X, np.arange(200) % 3 == 0)
    edited = model.with_effect("day", {pd.Interval(X["day"][50], X["day"][60], "left"): 2.0})
    changed = np.abs(log_odds(edited, X) - log_odds(model, X)) > 1e-9
    assert np.flatnonzero(changed).tolist() == list(range(50, 60))


@pytest.mark.parametrize("column", ["income", "age", "job"])
def test_a_removed_column_never_matters(model, loans, with_unknowns, column):
    edited = model.with_effect("job", {"none": 2.0}).without(column)
    for X in loans[0].head(150), with_unknowns:
        for other in X[column].to_numpy()[::-1], None:
            assert_allclose(log_odds(edited, X.assign(**{column: other})), log_odds(edited, X))
        assert_allclose(edited.reasons(X)[column], 0, atol=1e-12)
    assert_allclose(curve(edited, "debt"), curve(model, "debt"), atol=1e-12)
    assert column not in edited.interactions()[["first", "second"]].to_numpy()


def test_a_removed_column_is_averaged_over_its_training_values(model, loans):
    X = loans[0].head(50)
    shares = loans[0]["region"].value_counts(normalize=True)
    mean = sum(share * log_odds(model, X.assign(region=name)) for name, share in shares.items())
    assert_allclose(log_odds(model.without("region"), X), mean)


def test_a_column_that_coincides_with_another_can_be_edited_and_removed():
    rng = np.random.default_rng(0)
    length = rng.normal(size=2000)
    X = pd.DataFrame({"length": length, "width": length + rng.normal(0, 0.05, 2000)})
    y = 2 * length + 20 * (X["width"] - length) + rng.logistic(size=2000) > 0
    model = bn.OSIBayesClassifier(n_networks=2, random_state=0).fit(X, y)
    assert model_of(model).gaussian.coinciding
    refitted = clone(model).fit(X[["length"]], y).predict_proba(X[["length"]])
    assert log_loss(y, model.without("width").predict_proba(X)) < log_loss(y, refitted) + 0.02
    edited = model.with_effect("width", {pd.Interval(1, np.inf): 0.5})
    effects = edited.effects().query("column == 'width' and low >= 1")
    assert_allclose(effects[["effect", "lower", "upper"]], 0.5)
    assert_allclose(edited.reasons(X).sum(axis=1), log_odds(edited, X), atol=1e-9)


def test_a_removed_pair_leaves_its_columns_additive(model, loans):
    def interaction(model):
        X = loans[0].head(50)
        corners = [(25, "north", 1), (25, "south", -1), (70, "north", -1), (70, "south", 1)]
        return sum(sign * log_odds(model, X.assign(age=a, region=r)) for a, r, sign in corners)

    edited = model.without(("region", "age"))
    assert np.abs(interaction(model)).min() > 1
    assert_allclose(interaction(edited), 0, atol=1e-9)
    assert_allclose(edited.effects()["effect"], model.effects()["effect"], atol=1e-12)


def test_every_reading_and_file_agrees(edited, loans, with_unknowns, tmp_path):
    X = pd.concat([loans[0].head(100), with_unknowns])
    assert_allclose(edited.reasons(X).sum(axis=1), log_odds(edited, X), atol=1e-9)
    assert_allclose(edited.explain(X).sum(axis=1), edited.predict_log_proba(X).ravel(), atol=1e-9)
    assert_allclose(edited.explain(X)["debt"], 0, atol=1e-12)
    bn.save(edited, tmp_path / "edited.skbn")
    for copy in bn.load(tmp_path / "edited.skbn"), pickle.loads(pickle.dumps(edited)):
        assert_allclose(copy.predict_proba(X), edited.predict_proba(X), atol=1e-12)
        assert copy.to_html() == edited.to_html()


def test_edits_hold_through_partial_fit_and_not_through_fit(edited, loans):
    X, y = loans
    updated = pickle.loads(pickle.dumps(edited))
    updated.partial_fit(X.assign(job=X["job"].replace("none", "a new one")), y)
    assert curve(updated, "job")["(missing)"] == pytest.approx(0, abs=1e-12)
    assert_allclose(curve(updated, "debt"), 0, atol=1e-12)
    assert curve(updated.fit(X, y), "job")["(missing)"] > 0.5


@pytest.mark.parametrize("kind", [bn.TANClassifier, bn.baselines.HillClimbing])
def test_one_class_of_three(kind, tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = kind().fit(X, y)
    edited = model.with_effect(2, {pd.Interval(5.55, np.inf): -4.0}, label=2, versus=1)
    assert curve(edited, X.columns[2], label=2, versus=1).iloc[-1] == pytest.approx(-4)
    assert_allclose(log_odds(edited, X)[::2], log_odds(model, X)[::2], atol=1e-9)
    with pytest.warns(UserWarning, match="lacks the model's edits"):
        edited.network_.to_bif(tmp_path / "network.bif")


def test_a_monotone_column_stays_monotone(loans, with_unknowns):
    model = bn.OSIBayesClassifier(n_networks=2, monotonic_cst={"income": -1}, random_state=0)
    model.fit(*loans)
    with pytest.raises(ValueError, match=r"'income' breaks its monotone constraint.*could rise"):
        model.with_effect("income", {pd.Interval(40_000, np.inf): 1.0})
    level = model.effects().query("column == 'income' and low < 25000")["effect"].iloc[-1]
    edited = model.with_effect("income", {pd.Interval(25_000, np.inf): level})
    X = pd.concat([loans[0].head(20), with_unknowns.head(30)])
    along = np.array([log_odds(edited, X.assign(income=v)) for v in np.geomspace(4e3, 2e5, 60)])
    assert np.diff(along, axis=0).max() < 1e-9
    assert_allclose(along[-1], along[-15], atol=1e-9)


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("wage", {"a": 1}, "names 'wage'"),
        ("job", {"Fixed": 1}, "has no value 'Fixed'"),
        ("job", {"fixed": np.nan}, "must be a finite number"),
        ("job", {}, "must map"),
        ("job", {pd.Interval(0, 1): 1}, "no values in"),
        ("income", {20_000: 1}, "or give a pandas.Interval"),
        ("income", {"(missing)": 1}, "no state for gaps"),
        ("income", {pd.Interval(0, 9): 1, pd.Interval(8, 20): 2}, "two effects"),
    ],
)
def test_a_wrong_edit_is_refused(model, column, values, message):
    with pytest.raises(ValueError, match=message):
        model.with_effect(column, values)


def test_a_model_that_is_no_sum_of_tables_is_refused(loans):
    model = bn.AODEClassifier().fit(*loans)
    for call in lambda: model.without("age"), lambda: model.to_sql("t"), model.to_onnx:
        with pytest.raises(ValueError, match="not a sum of terms"):
            call()


SET = {"column": 0, "places": [[1.0, None]], "effects": [0.5], "output": 1, "versus": 0}


@pytest.mark.parametrize(
    "record",
    [
        {"without": [6]},
        {"without": [1, 1]},
        SET | {"column": 3},
        SET | {"column": -1},
        SET | {"versus": 1},
        SET | {"effects": []},
        SET | {"places": ["no such state"]},
        SET | {"places": [[2.0, 1.0]]},
        "an edit",
    ],
)
def test_a_damaged_edit_in_a_file_is_refused(model, record):
    assert with_edits(model_of(model), [SET], 2).edits
    with pytest.raises(ValueError, match="an edit"):
        with_edits(model_of(model), [record], 2)
