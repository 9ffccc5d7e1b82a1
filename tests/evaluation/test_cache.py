import errno
import os
import subprocess
import sys
import threading

import pytest
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

from skbnswarm import compare
from skbnswarm._evaluation import comparison

X, y = load_iris(return_X_y=True, as_frame=True)

SCRIPT = """
import os, sys
from sklearn.datasets import load_iris
from sklearn.tree import ExtraTreeClassifier
from skbnswarm import compare

class Mortal(ExtraTreeClassifier):
    def fit(self, X, y):
        print("fit", file=sys.stderr, flush=True)
        os.environ["LIVES"] = str(int(os.environ["LIVES"]) - 1)
        if os.environ["LIVES"] == "0":
            os.kill(os.getpid(), 9)
        return super().fit(X, y)

X, y = load_iris(return_X_y=True, as_frame=True)
print(compare({"a": Mortal(), "b": Mortal(max_depth=2)}, X, y.map(str), cache="folds"))
"""


@pytest.fixture
def fitted(monkeypatch, tmp_path):
    """Run a cached comparison, and count the folds that it had to fit."""
    calls, run_fold = [], comparison.run_fold
    monkeypatch.setattr(comparison, "run_fold", lambda task: calls.append(1) or run_fold(task))

    def run(**changes):
        calls.clear()
        given = {"estimators": {"m": GaussianNB()}, "X": X, "y": y, "cv": 2, **changes}
        cached = compare(**given, cache=tmp_path)
        count = len(calls)
        assert_frame_equal(cached.scores, compare(**given).scores)
        return count

    return run


@pytest.mark.slow
def test_a_killed_comparison_resumes_to_the_same_table(tmp_path):
    def run(lives):
        env = {**os.environ, "LIVES": str(lives), "PYTHONHASHSEED": str(lives)}
        command = [sys.executable, "-X", "utf8", "-c", SCRIPT]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf8")

    assert run(lives=12).returncode != 0
    resumed = run(lives=99)
    assert resumed.stderr.split() == ["fit"] * 9
    models = {"a": ExtraTreeClassifier(), "b": ExtraTreeClassifier(max_depth=2)}
    assert resumed.stdout.strip() == str(compare(models, X, y.map(str)))


def test_only_what_changed_is_fitted(fitted):
    assert fitted() == 2
    assert fitted(X=X.copy(), test="corrected_t") == 0
    assert fitted(estimators={"renamed": GaussianNB(), "new": SVC()}) == 2
    edited = X.copy()
    edited.iloc[70, 2] += 1e-9
    for change in [
        {"X": edited},
        {"X": X.add_prefix("_")},
        {"y": 2 - y},
        {"estimators": {"m": GaussianNB(var_smoothing=0.1)}},
        {"random_state": 1},
        {"scoring": "f1_macro"},
    ]:
        assert fitted(**change) == 2, list(change)


@pytest.mark.slow
def test_an_edited_function_or_class_is_a_change(fitted):
    def scaled(source):
        namespace = {"__name__": "notebook", "GaussianNB": GaussianNB}
        exec(source, namespace)
        return {"m": make_pipeline(FunctionTransformer(namespace["f"]), GaussianNB())}

    sources = ["def f(X): return X * 2", "def f(X): return X * 3", "f = lambda X: X * 3"]
    sources += [f"K = {k}\ndef f(X): return X * K" for k in (4, 5)]
    sources += [f"import numpy\nK = numpy.full(4, {k})\ndef f(X): return X * K" for k in (4, 5)]
    sources += [f"f = (lambda k: lambda X: X * k)({k})" for k in (4, 5)]
    sources += [f"class F:\n def __call__(self, X): return X * {k}\nf = F()" for k in (4, 5)]
    assert [fitted(estimators=scaled(source)) for source in sources] == [2] * len(sources)
    assert [fitted(estimators=scaled(source)) for source in sources] == [0] * len(sources)


def test_damaged_and_failed_folds_are_run_again(fitted, tmp_path):
    fitted()
    next(tmp_path.iterdir()).write_bytes(b"\x80")
    assert fitted() == 1
    assert [fitted(estimators=[SVC(C=-1)]) for _ in range(2)] == [2, 2]


def test_another_positive_class_is_a_change(fitted):
    assert [fitted(y=y > 0, positive=label) for label in (None, True, False)] == [2, 0, 2]


def test_a_disk_that_fills_costs_no_result(tmp_path, monkeypatch):
    def full_after_three(descriptor):
        if len(list(tmp_path.iterdir())) > 3:
            raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "fsync", full_after_three)
    with pytest.warns(UserWarning, match="cannot be written .No space left") as caught:
        report = compare([GaussianNB()], X, y, cache=tmp_path)
    assert (len(caught), len(list(tmp_path.iterdir()))) == (1, 3)
    assert_frame_equal(report.scores, compare([GaussianNB()], X, y).scores)


def test_what_cannot_be_fingerprinted_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot tell when the scorers"):
        compare([GaussianNB()], X, y, scoring=lambda *_: lock.locked(), cache=tmp_path)
