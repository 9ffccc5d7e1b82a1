import json
import pickle
import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score, f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from skbnswarm import FiveByTwoCV, Report, compare

X, y = load_iris(return_X_y=True)
MODELS = {"bayes": GaussianNB(), "svm": make_pipeline(StandardScaler(), SVC())}
MODELS["guess"] = DummyClassifier()


class Fussy(GaussianNB):
    """Fails whenever it is trained on the first row."""

    def fit(self, rows, y):
        if (rows == X[0]).all(axis=1).any():
            raise RuntimeError("not that row")
        return super().fit(rows, y)


def test_scores_are_those_of_cross_validate():
    scoring = {"accuracy": "accuracy", "f1": make_scorer(f1_score, average="macro")}
    report = compare(MODELS, X, y, scoring=scoring, random_state=4)
    assert list(report.scores) == ["dataset", "model", "repeat", "fold", "metric", "value"]
    assert list(report.summary)[:6] == [
        "dataset",
        "metric",
        "model",
        "mean",
        "std",
        "tied_for_best",
    ]
    assert len(report.p_values) == 2 * 3
    for (model, metric), rows in report.scores.groupby(["model", "metric"]):
        peer = cross_validate(MODELS[model], X, y, scoring=scoring, cv=FiveByTwoCV(random_state=4))
        values = peer[f"test_{metric}"]
        assert rows["value"].tolist() == values.tolist()
        assert list(zip(rows["repeat"], rows["fold"])) == [divmod(i, 2) for i in range(10)]
        summary = report.summary.set_index(["model", "metric"]).loc[model, metric]
        assert [summary["mean"], summary["std"]] == pytest.approx(
            [values.mean(), values.std(ddof=1)]
        )
    assert report.times.shape == (30, 6)
    assert (report.times[["fit_seconds", "predict_seconds"]] > 0).all(axis=None)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_tied_for_best_follows_the_level():
    p = compare(MODELS, X, y).p_values["p_value"][0]
    assert compare(MODELS, X, y, alpha=p * 0.99).summary["tied_for_best"].tolist() == [1, 1, 0]
    summary = compare(MODELS, X, y, alpha=p * 1.01).summary
    assert summary["tied_for_best"].tolist() == (summary["mean"] == summary["mean"].max()).tolist()


def test_one_seed_fixes_everything_nested_and_changes_nothing_given():
    pipeline = make_pipeline(StandardScaler(), DummyClassifier())
    grid = {"dummyclassifier": [ExtraTreeClassifier(max_depth=depth) for depth in (2, 3)]}
    models = {"search": GridSearchCV(pipeline, grid, cv=KFold(2, shuffle=True))}
    cv = ShuffleSplit(4)
    first = compare(models, X, y, cv=cv, random_state=None)
    again = compare(models, X, y, cv=cv, random_state=first.random_state)
    assert_frame_equal(first.scores, again.scores)
    assert cv.random_state is grid["dummyclassifier"][0].random_state is None


def test_each_nested_estimator_gets_a_seed_of_its_own():
    stump = DecisionTreeClassifier(max_depth=1, max_features=1)
    members = [(str(number), stump) for number in range(14)]
    members.append(("own", DecisionTreeClassifier(max_depth=1, max_features=1, random_state=0)))

    def n_seeds(vote, X, y):
        return len({member.random_state for member in vote.estimators_})

    vote = VotingClassifier(members, voting="soft")
    accuracy, seeds = compare([vote], X, y, scoring=["accuracy", n_seeds]).summary["mean"]
    assert seeds == 15
    assert accuracy == pytest.approx(0.72, abs=0.05)  # Fifteen copies of one stump give 0.52.


def test_a_lone_model_gets_the_comparisons_seed():
    report = compare([ExtraTreeClassifier()], X, y, random_state=5)
    assert "ExtraTreeClassifier(random_state=5)" in report.to_html()


def test_pickles_of_the_first_release_load():
    report, cv = pickle.loads((Path(__file__).parent / "fixtures/report-v1.pickle").read_bytes())
    assert repr(cv) == "FiveByTwoCV(random_state=3, stratify=False)"
    assert len(list(cv.split(X))) == 10
    assert report.summary["mean"].tolist() == pytest.approx([0.92, 0.93])
    for text in (str(report), report.to_markdown(), report.to_latex(), report.to_html()):
        assert "gauss has the best mean accuracy (0.930)" in text
        assert "rejects too often" in text
    assert "The network of nb" in report.to_html()


def test_pickles_of_the_second_release_say_what_they_said():
    path = Path(__file__).parent / "fixtures/reports-0.2.0.pickle"
    reports = pickle.loads(path.read_bytes())
    assert {name: str(report) for name, report in reports.items()} == json.loads(
        path.with_suffix(".json").read_text()
    )


def stored_and_new_reports():
    fixtures = Path(__file__).parent / "fixtures"
    yield pickle.loads((fixtures / "report-v1.pickle").read_bytes())[0]
    yield from pickle.loads((fixtures / "reports-0.2.0.pickle").read_bytes()).values()
    yield compare({"fussy": Fussy(), **MODELS}, X, y > 1, groups=np.arange(150) % 4)


def test_a_report_pickles_whole_and_names_nothing_private():
    for report in stored_and_new_reports():
        pickled = pickle.dumps(report)
        assert b"skbnswarm._" not in pickled
        twin = pickle.loads(pickled)
        assert type(twin) is Report
        assert twin.to_markdown() == report.to_markdown()
        assert twin.to_csv() == report.to_csv()
        assert twin.to_html() == report.to_html()
        assert_frame_equal(twin.p_values, report.p_values)


@pytest.mark.parametrize("cv", [None, FiveByTwoCV(random_state=0)])
def test_regressors_are_compared_by_their_errors_on_unstratified_halves(cv):
    amounts = (1000 * X[:, 0]).astype(int) + np.arange(150)
    report = compare({"line": LinearRegression(), "mean": DummyRegressor()}, X, amounts, cv=cv)
    halves = FiveByTwoCV(stratify=False, random_state=0)
    metric = "neg_root_mean_squared_error"
    peer = cross_validate(LinearRegression(), X, amounts, cv=halves, scoring=metric)["test_score"]
    assert report.scores.query("model == 'line'")["value"].tolist() == peer.tolist()
    assert re.match(f"line has the best mean {metric}.*significantly ahead", report.verdict)
    assert "Regressor comparison" in pickle.loads(pickle.dumps(report)).to_html()
    with pytest.raises(ValueError, match="needs numbers"):
        compare([LinearRegression()], X, ["high"] * 150)


def test_a_models_own_seed_is_kept():
    model = ExtraTreeClassifier(max_depth=2, random_state=7)
    peer = cross_validate(model, X, y, cv=FiveByTwoCV(random_state=0))["test_score"]
    assert compare([model], X, y).scores["value"].tolist() == peer.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_back_ends_agree(backend):
    models = {"tree": ExtraTreeClassifier()}
    with joblib.parallel_config(backend=backend):
        parallel = compare(models, X, y, n_jobs=2)
    assert_frame_equal(parallel.scores, compare(models, X, y).scores)


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_groups_never_straddle_a_split(cv):
    groups = np.arange(150) % 12

    def leaked(model, rows, y):
        return len(set(rows[:, 0]) & set(model.steps[0][1].categories_[0]))

    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DummyClassifier())
    report = compare([model], groups[:, None], y, groups=groups, cv=cv, scoring=leaked)
    assert set(report.scores["value"]) == {0}
    assert compare([model], groups[:, None], y, scoring=leaked).scores["value"].min() > 0


def test_other_kinds_of_input():
    expected = compare([SVC(kernel="linear")], X, y).scores
    names = pd.Series(np.array(["a", "b", "c"])[y], dtype="category", index=np.arange(150)[::-1])
    for rows, classes in [
        (X.tolist(), list(y)),
        (sparse.coo_matrix(X), y),
        (pd.DataFrame(X), names),
    ]:
        assert_frame_equal(compare([SVC(kernel="linear")], rows, classes).scores, expected)
    assert_frame_equal(compare([SVC(kernel="precomputed")], X @ X.T, y).scores, expected)


def test_a_failure_is_reported_and_the_rest_is_kept():
    report = compare({"fussy": Fussy(), **MODELS}, X, y)
    assert report.errors["error"].tolist() == ["RuntimeError: not that row"] * 5
    assert report.scores["value"].isna().sum() == 5
    assert_frame_equal(report.summary[1:].reset_index(drop=True), compare(MODELS, X, y).summary)
    assert not report.summary["tied_for_best"][0]
    assert "fussy failed at fit on 5 of 10 folds: RuntimeError: not that row" in str(report)
    assert "(5 of 10 folds)" in str(report)


def test_a_metric_that_fails_leaves_the_others():
    report = compare(MODELS, X, y, scoring=["accuracy", "neg_log_loss"])
    assert set(zip(report.errors["model"], report.errors["step"])) == {("svm", "neg_log_loss")}
    assert report.summary["mean"].isna().tolist() == [0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize("sets", [["p"], ["p", "q"]])
def test_a_report_with_nothing_but_failures(sets):
    report = compare({"a": SVC(C=-1), "b": SVC(C=-2)}, dict.fromkeys(sets, (X, y)))
    assert report.verdict.startswith("No model")
    assert "failed at fit on 10 of 10" in report.to_html()


def test_one_split_cannot_be_tested():
    report = compare(MODELS, X, y, cv=KFold(2, shuffle=True, random_state=0).split(X))
    assert len(report.scores) == 6
    assert "too few" in compare(MODELS, X, y, cv=ShuffleSplit(1)).verdict


def test_a_class_with_one_row_runs_and_is_named():
    report = compare({"tree": ExtraTreeClassifier()}, X, np.r_[9, y[1:]])
    assert report.scores["value"].notna().all()
    assert 'the training rows lack class "9" (5 of 10 folds)' in str(report)


def test_progress_bar(capsys):
    compare(MODELS, X, y, cv=2)
    assert capsys.readouterr().err == ""
    compare(MODELS, X, y, cv=2, verbose=True)
    assert "/6" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": None}, "y is missing"),
        ({"y": np.r_[y[:-1], np.nan]}, "1 gap.*row 150"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": np.zeros(150)}, "at least two"),
        ({"y": y[1:]}, "inconsistent numbers"),
        ({"y": np.array(["a", 1] * 75, dtype=object)}, "mixes text"),
        ({"X": pd.DataFrame(X, columns=list("abca"))}, r"duplicate column names: \['a'\]"),
        ({"X": {"iris": X}, "y": None}, "must be"),
        ({"X": {"iris": (X, X[:, 0])}, "y": None}, "iris: y is continuous"),
        ({"groups": [None] * 150}, "groups have gaps"),
        ({"estimators": {}}, "at least one model"),
        ({"estimators": [SVC(), SVC()]}, "More than one model is called 'SVC'"),
        ({"estimators": {"m": SVC}}, "instance"),
        ({"estimators": [LinearRegression(), SVC()]}, "regressor"),
        ({"scoring": "acuracy"}, "acuracy"),
        ({"scoring": accuracy_score}, "make_scorer"),
        ({"test": "z"}, "test must be one of"),
        ({"alpha": 95}, "alpha"),
        ({"correction": "sidak"}, "correction"),
        ({"cache": "unused", "random_state": None}, "fixed random_state"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(**{"estimators": MODELS, "X": X, "y": y, **change})
