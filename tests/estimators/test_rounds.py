"""Rounds in the classifiers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss

from skbnswarm import OSIBayesClassifier, load, save
from skbnswarm._estimators.base import model_of

MONOTONE = {"calls": 1, "minutes": 1}


def customers(n_rows, seed=0):
    """Minutes matter only on one plan, and calls only among the young."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["minutes", "calls", "age"])
    X["plan"] = rng.choice(["basic", "gold", "roam"], n_rows)
    logits = 5.0 * ((X["plan"] == "roam") & (X["minutes"] > 0))
    logits += 5.0 * ((X["calls"] > 0.5) & (X["age"] < 0))
    return X, rng.random(n_rows) < expit(logits - 3)


X, y = customers(3000)
X_TEST, Y_TEST = customers(3000, seed=1)


def osi(**parameters):
    return OSIBayesClassifier(**{"n_networks": 4, "random_state": 0, **parameters})


@pytest.fixture(scope="module")
def model():
    return osi(monotonic_cst=MONOTONE).fit(X, y)


def test_monotone_columns_keep_their_order_and_gain_their_pairs(model):
    without = osi(monotonic_cst=MONOTONE, n_rounds=0).fit(X, y)
    found, before = (log_loss(Y_TEST, m.predict_proba(X_TEST)) for m in (model, without))
    assert found < 0.85 * before
    for rows in X_TEST[:100], X_TEST[:100].assign(age=np.nan):
        for name in MONOTONE:
            scores = [
                model.decision_function(rows.assign(**{name: v})) for v in np.arange(-3, 3, 0.2)
            ]
            assert np.diff(scores, axis=0).min() > -1e-9


def test_a_coin_flip_gets_no_rounds():
    flips = np.random.default_rng(0).integers(2, size=(5, 600))
    assert sum(model_of(osi().fit(X[:600], flip)).rounds is None for flip in flips) >= 4


def test_unknown_values_reasons_and_explanations_add_up(model):
    rows = X_TEST[:60].mask(np.random.default_rng(0).random((60, 4)) < 0.3)
    assert_allclose(model.reasons(rows).sum(axis=1), model.decision_function(rows))
    assert_allclose(model.reasons(rows).to_numpy()[:, :4][rows.isna()], 0, atol=1e-9)
    assert_allclose(model.explain(rows).sum(axis=1), model.predict_log_proba(rows).ravel())
    assert model.predict_proba(rows[:1].map(lambda _: None))[0, 1] == pytest.approx(
        y.mean(), abs=1e-3
    )


def test_a_later_batch_may_bring_a_category_and_gaps_and_all_is_saved(model, tmp_path):
    save(model, tmp_path / "churn.skbn")
    copy = load(tmp_path / "churn.skbn")
    assert_array_equal(copy.predict_proba(X_TEST), model.predict_proba(X_TEST))
    batch = X_TEST[:40].assign(plan=["family", "gold"] * 20, age=np.nan)
    copy.partial_fit(batch, Y_TEST[:40])
    assert_allclose(copy.reasons(batch).sum(axis=1), copy.decision_function(batch))
    assert np.abs(copy.predict_proba(X_TEST) - model.predict_proba(X_TEST)).mean() < 0.01
    save(copy, tmp_path / "churn.skbn")
    assert_array_equal(
        load(tmp_path / "churn.skbn").predict_proba(batch), copy.predict_proba(batch)
    )
