import re

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris, make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_validate
from sklearn.naive_bayes import GaussianNB

from skbnswarm import compare
from skbnswarm._evaluation.fold_curves import GRID, measure_confidence

X, y = make_classification(200, 6, flip_y=0.3, weights=[0.3], random_state=0)
WORDS = np.array(["bad", "good"])[y]
CV = StratifiedKFold(3)
NAMES = ["recall", "precision", "f1", "jaccard", "average_precision", "roc_auc", "f1_macro"]
NAMES += ["neg_brier_score", "positive_likelihood_ratio", "neg_negative_likelihood_ratio"]
SCORING = {name: name for name in NAMES} | {"f2": metrics.make_scorer(metrics.fbeta_score, beta=2)}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("classes", "asked", "positive"),
    [
        (WORDS, None, "good"),
        (WORDS, "bad", "bad"),
        (y, None, 1),
        (y, 0, 0),
        (y + 1, None, 1),
        (y * 2.0 + 2, "2", 2.0),
        (y == 1, False, False),
    ],
)
@pytest.mark.slow
def test_metrics_are_those_of_the_positive_class(classes, asked, positive):
    report = compare([GaussianNB()], X, classes, cv=CV, scoring=SCORING, positive=asked)
    splits = list(CV.split(X, classes))
    peer = cross_validate(GaussianNB(), X, 1 * (classes == positive), cv=splits, scoring=SCORING)
    assert report.summary["mean"].tolist() == pytest.approx(
        [peer[f"test_{name}"].mean() for name in SCORING]
    )
    assert f'The positive class is "{positive}".' in str(report)


def test_a_scorers_own_label_stays_and_no_scorer_is_changed():
    own = metrics.make_scorer(metrics.recall_score, pos_label="bad")
    plain = metrics.make_scorer(metrics.recall_score)
    before = repr(plain)
    found = compare([GaussianNB()], X, WORDS, scoring={"own": own, "plain": plain}).summary["mean"]
    expected = compare([GaussianNB()], X, WORDS, scoring="recall", positive="bad").summary["mean"]
    assert found[0] == expected[0] != found[1]
    assert repr(plain) == before


def test_several_data_sets():
    sets = {"p": (X, WORDS), "q": (X, y), "iris": load_iris(return_X_y=True)}
    report = compare([GaussianNB()], sets, cv=2, positive={"p": "bad"})
    assert 'The positive class is "bad" in p and "1" in q.' in str(report)
    with pytest.raises(ValueError, match="q: The positive class must be 0 or 1, not 'bad'"):
        compare([GaussianNB()], sets, positive="bad")
    with pytest.raises(ValueError, match="positive names 'r'"):
        compare([GaussianNB()], sets, positive={"r": 1})
    del sets["q"]
    assert '"bad" in p.' in str(compare([GaussianNB()], sets, cv=2, positive="bad"))
    with pytest.raises(ValueError, match="needs two classes, and there are 3"):
        compare([GaussianNB()], *sets["iris"], positive=1)


@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier()])
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_the_curves_enclose_the_areas_that_the_scorers_give(model, positive):
    _, curves = measure_confidence(model.fit(X, WORDS), X, WORDS, positive)
    hits = 1 * (positive == WORDS)
    model.fit(X, hits)
    roc, precision = (
        metrics.get_scorer(n)(model, X, hits) for n in ("roc_auc", "average_precision")
    )
    assert (curves.roc_auc, curves.average_precision) == pytest.approx((roc, precision))
    assert np.trapezoid(curves.true_positive_rates, GRID) == pytest.approx(roc, abs=0.005)
    assert np.trapezoid(curves.precisions, GRID) == pytest.approx(precision, abs=0.005)


def test_the_page_is_about_the_positive_class():
    scoring = ["roc_auc", "average_precision"]
    report = compare([GaussianNB()], X, WORDS, cv=CV, scoring=scoring, positive="bad")
    page = report.to_html()
    assert re.findall(r'<figcaption>(.*) for "bad"', page) == ["ROC", "Precision-recall"]
    assert "<td>{:.3f}</td><td>{:.3f}</td>".format(*report.summary["mean"]) in page
    chances = cross_val_predict(GaussianNB(), X, WORDS, cv=CV, method="predict_proba")[:, 0]
    gaps = np.bincount((chances * 10).astype(int), chances - (WORDS == "bad"))
    assert f"error {np.abs(gaps).sum() / len(y):.3f}" in page


def test_a_positive_class_that_a_fold_lacks():
    report = compare([GaussianNB()], X, np.arange(200) == 0, cv=2)
    assert report.errors.empty
    assert "<td>0.500</td>" in report.to_html()
