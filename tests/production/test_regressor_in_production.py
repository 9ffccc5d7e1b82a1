"""A regressor's edits, exports, scorecard, drift and page."""

import pickle

import engines
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import root_mean_squared_error

import skbnswarm as bn


@pytest.fixture(scope="module")
def limits(loans):
    X = loans[0]
    together = np.where((X["age"] > 45) == (X["region"] == "north"), 400, -400)
    noise = np.random.default_rng(0).normal(0, 200, len(X))
    return (X["income"] / 10 + 900 * X["job"].isna() + together + noise).rename("limit")


@pytest.fixture(scope="module")
def fitted(loans, limits):
    model = bn.OSIBayesRegressor(n_rounds=4, monotonic_cst={"income": 1}, random_state=0)
    return model.fit(loans[0], limits)


@pytest.fixture(scope="module")
def edited(fitted):
    edited = fitted.with_effect("job", {"(missing)": 0.0}).without("noise", ("age", "region"))
    return edited.with_effect("age", {pd.Interval(30.5, 50.5): 100.0})


@pytest.fixture(scope="module")
def rows(edited, loans, with_unknowns):
    return pd.concat([with_unknowns, engines.on_the_cuts(edited, loans[0])], ignore_index=True)


def test_an_edit_moves_only_its_own_rows(fitted, with_unknowns):
    X = with_unknowns
    before = fitted.effects().query("value == '(missing)' and column == 'job'")["effect"].item()
    after = fitted.with_effect("job", {"(missing)": 0.0})
    assert_allclose(after.predict(X) - fitted.predict(X), -before * X["job"].isna(), atol=1e-8)
    with pytest.raises(ValueError, match="monotone"):
        fitted.with_effect("income", {pd.Interval(50_000, np.inf): 0.0})


def test_edits_are_read_and_saved(edited, rows, tmp_path):
    assert_allclose(edited.reasons(rows).sum(axis=1), edited.predict(rows))
    other = rows.assign(noise=-rows["noise"])
    assert_allclose(edited.predict(other), edited.predict(rows))
    assert_allclose(edited.predict_interval(other), edited.predict_interval(rows))
    bn.save(edited, tmp_path / "edited.skbn")
    for copy in bn.load(tmp_path / "edited.skbn"), pickle.loads(pickle.dumps(edited)):
        assert_allclose(copy.predict(rows), edited.predict(rows))


def test_sql_answers_every_row(engine, edited, rows):
    dialect, execute = engine
    query = edited.to_sql("rows", dialect, reasons=True, keep=["id"])
    answer = execute(query, rows.assign(id=rows.index)).set_index("id").sort_index()
    assert answer.columns[0] == "prediction"
    assert_allclose(answer, np.c_[edited.predict(rows), edited.reasons(rows)], rtol=0, atol=1e-9)


def test_onnx_answers_every_row(edited, rows):
    assert_allclose(
        engines.in_onnx(edited.to_onnx(), rows), edited.predict(rows), rtol=0, atol=1e-9
    )


def test_the_scorecard_is_in_the_targets_units(edited, loans, limits):
    card = edited.scorecard(loans[0], limits)
    assert "noise" not in card["column"].tolist()
    assert card.query("column == 'job' and value == '(missing)'")["points"].item() == 0
    rmse = root_mean_squared_error(limits, edited.predict(loans[0]))
    assert card.attrs["model_rmse"] == pytest.approx(rmse)
    assert card.attrs["rmse"] == pytest.approx(rmse, rel=0.15)


def test_the_page_has_the_errors_and_the_coverage(edited, loans, limits):
    X = loans[0]
    page = edited.to_html(X=X, y=limits)
    ends = edited.predict_interval(X, 0.9)
    assert f"<td>90%<td>{limits.between(ends['lower'], ends['upper']).mean():.1%}" in page
    assert f"<td>{root_mean_squared_error(limits, edited.predict(X)):.4g}" in page
    assert "<b>+100</b> for (30.5, 50.5]" in page
    assert "odds" not in page


def test_drift_and_its_warning(fitted, loans):
    X = loans[0].assign(income=loans[0]["income"] * 1000)
    assert fitted.drift(X).query("psi > 0.01").index.tolist() == ["income"]
    with pytest.warns(UserWarning, match="'income' has values around"):
        fitted.predict(X)
