"""What the page says of test rows, edits and every class."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.datasets import load_iris

import skbnswarm as bn
from skbnswarm._estimators.readable import performance_of


def words(page, section):
    html = re.search(rf'<section id="{section}">(.*?)</section>', page, re.S)[1]
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def test_the_figures_are_scikit_learns(model, loans):
    X, y = loans
    result = performance_of(model, X, y, 1)
    (late,) = result.classes
    p = model.predict_proba(X)[:, 1]
    is_late = y == "late"
    assert result.accuracy == model.score(X, y)
    assert result.log_loss == pytest.approx(metrics.log_loss(is_late, p))
    assert late.auc == pytest.approx(metrics.roc_auc_score(is_late, p))
    for row in late.thresholds:
        assert row.recall == metrics.recall_score(is_late, p >= row.probability)
        assert row.precision == metrics.precision_score(is_late, p >= row.probability)
        assert row.false_alarms == pytest.approx(
            1 - metrics.recall_score(~is_late, p < row.probability)
        )
    top = late.calibration[-1]
    assert top.observed == is_late[np.argsort(p)[-150:]].mean()
    wilson = stats.binomtest(round(150 * top.observed), 150).proportion_ci(method="wilson")
    assert (top.lower, top.upper) == pytest.approx(wilson, abs=1e-4)


def test_the_page_shows_the_test_rows_and_the_edits(model, loans):
    X, y = loans
    edited = model.with_effect("age", {pd.Interval(30, 50): np.log(2)}).without(("age", "region"))
    X = X.assign(debt=X["debt"] + 1)
    page = edited.to_html(X=X, y=y, label="good")
    auc = metrics.roc_auc_score(y == "good", edited.predict_proba(X)[:, 0])
    assert f"(AUC) is {auc:.3f}" in words(page, "performance")
    assert re.search(r"1 of the 6 columns has shifted.* debt [\d.]+ large", words(page, "drift"))
    assert "odds of good against late was set to ÷2 for (30, 50]" in words(page, "edits")
    assert "What age and region do together is ignored" in words(page, "edits")
    assert 'id="performance"' not in edited.to_html(X=X)
    with pytest.raises(ValueError, match="y needs X"):
        model.to_html(y=y)


def test_the_page_is_written_for_an_approver(model, loans):
    page = model.to_html()
    assert "classes_" not in page
    assert f"and not the {(loans[1] == 'late').mean():.1%} of the training rows" in page
    grids = re.findall(r'<table class="heat">(.*?)</table>', page, re.S)
    assert grids
    assert all(set(re.findall(r"[×÷][\d.]+", grid)) != {"×1"} for grid in grids)


def test_every_class_has_its_charts_and_its_figures():
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map({0: "setosa", 1: "versicolor", 2: "virginica"})
    model = bn.TANClassifier().fit(X, y)
    page = model.to_html(X=X[50:], y=y[50:])
    for number, name in enumerate(model.classes_, 1):
        assert words(page, f"columns-{number}").startswith(f"{name}: The columns")
    assert re.findall(r"Finding (\w+)", page) == ["versicolor", "virginica"]
    assert "cannot test setosa" in page
