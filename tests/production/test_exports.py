"""`to_sql` and `to_onnx`, in the real engines."""

import subprocess
import sys

import engines
import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skbnswarm as bn

NAME = 'it\'s "x"; DROP TABLE t -- %s \\'
TEXTS = ["O'Hara", 'a "b"', "back\\slash\\", "?; --", "été 名", "line\nbreak", "NULL", "007", "7"]


def run(engine, model, X, dialect=None, table="rows", **options):
    """The query's answer, in the order of the rows."""
    name, execute = engine
    query = model.to_sql(table, dialect or name, keep=["id"], **options)
    answer = execute(query, X.assign(id=np.arange(len(X))), table)
    return answer.sort_values("id").drop(columns="id").astype(float)


@pytest.fixture(scope="module")
def awkward():
    """Every type of column, with gaps, and three classes that depend on them all."""
    rng = np.random.default_rng(1)
    n = 600
    seconds = pd.to_timedelta(rng.integers(10**13, size=n), "us").as_unit("us")
    X = pd.DataFrame(
        {
            NAME: rng.choice(TEXTS, n),
            "value0": rng.normal(size=n) * 1e-7,
            "prediction": rng.lognormal(40, 3, n),
            "single": rng.integers(40, size=n).astype(np.float32) / np.float32(10),
            "flag": rng.random(n) < 0.4,
            "bit": rng.integers(2, size=n),
            "code": rng.choice([1.5, 2, 30], n),
            "rare": rng.zipf(1.5, n).astype(str),
            "day": pd.Timestamp("1969-12-01") + seconds,
            "moment": pd.Timestamp("2024-03-01", tz="Europe/Oslo") + seconds[::-1],
            "wait": rng.permutation(seconds),
        }
    )
    y = pd.qcut(X.rank().sum(axis=1), 3, labels=["it's", 'a "b"', "t"]).astype(str)
    X.loc[::7, [NAME, "value0", "code", "day", "wait"]] = None
    X.loc[:40, "prediction"] = np.inf
    model = bn.OSIBayesClassifier(
        n_networks=2, categorical_features=["code"], max_categories=12, random_state=0
    ).fit(X, y)
    return model, pd.concat([X, engines.on_the_cuts(model, X, label="t")], ignore_index=True)


def test_sql_matches_python_on_every_type_and_cut(engine, awkward):
    model, X = awkward
    answer = run(engine, model, X, table=NAME, reasons=True, label="t")
    reasons = model.reasons(X, label="t").add_prefix("reason ")
    assert list(answer.columns) == [*model.classes_, *reasons.columns]
    assert_allclose(answer, np.c_[model.predict_proba(X), reasons], atol=1e-9, rtol=0)


def test_onnx_matches_python_on_every_type_and_cut(awkward):
    model, X = awkward
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    assert [item.name for item in graph.graph.input] == list(X.columns)
    assert_allclose(engines.in_onnx(graph, X), model.predict_proba(X), atol=1e-12, rtol=0)


@pytest.fixture(scope="module")
def edited(model):
    edited = model.with_effect("age", {pd.Interval(30, 50): 1.0})
    return edited.without("income", ("age", "debt"))


def test_plain_sql_runs_everywhere_and_holds_the_edits(engine, edited, loans):
    X = engines.on_the_cuts(edited, loans[0])
    answer = run(engine, edited, X.drop(columns="income"), "ansi", reasons=True)
    assert_allclose(answer, np.c_[edited.predict_proba(X), edited.reasons(X)], atol=1e-9, rtol=0)


def test_a_value_that_would_be_summed_out_gives_null_or_the_average(engine, edited, with_unknowns):
    X = with_unknowns.copy()
    X.loc[1, "job"] = "never seen"
    is_unknown = X[["age", "region"]].isna().any(axis=1) | (X.index == 1)
    expected = np.where(is_unknown.to_numpy()[:, None], np.nan, edited.predict_proba(X))
    answer = run(engine, edited, X, reasons=True)
    assert_allclose(answer.iloc[:, :2], expected, atol=1e-9)
    assert answer[is_unknown].isna().all(axis=None)
    assert_allclose(engines.in_onnx(edited.to_onnx(), X), expected, atol=1e-9)

    averaged = run(engine, edited, X, reasons=True, unknown="average")
    log_odds = np.log(averaged["late"] / averaged["good"])
    assert_allclose(averaged.iloc[:, 2:].sum(axis=1), log_odds, atol=1e-9)
    assert_allclose(averaged["reason age"][::2], 0, atol=1e-9)
    assert_allclose(averaged.iloc[1, :2], edited.without("job").predict_proba(X[1:2])[0])
    assert_allclose(engines.in_onnx(edited.to_onnx(unknown="average"), X), averaged.iloc[:, :2])


def test_nan_is_a_gap_and_text_is_no_number(engine, model, loans):
    name, execute = engine
    X = loans[0].head(5)
    cell = "'high'" if name == "sqlite" else "CAST('NaN' AS DOUBLE PRECISION)"
    source = f'(SELECT income, age, {cell} AS debt, job, region, noise FROM "rows")'
    answer = execute(model.to_sql("other", name).replace('"other"', source), X).astype(float)
    expected = np.nan if name == "sqlite" else model.predict_proba(X.assign(debt=np.nan))
    assert_allclose(answer, np.broadcast_to(expected, (5, 2)), atol=1e-9)


def test_extreme_scores_and_a_model_of_no_columns(engine, model, loans):
    X = loans[0].head(30)
    extreme = model.with_effect("job", {"fixed": 5000.0, "none": -5000.0})
    for edited in extreme, model.without(*X.columns):
        assert_allclose(run(engine, edited, X), edited.predict_proba(X), atol=1e-9)
        assert_allclose(engines.in_onnx(edited.to_onnx(), X), edited.predict_proba(X), atol=1e-9)


def wide(n_columns):
    X = pd.DataFrame(
        np.random.default_rng(0).normal(size=(40, n_columns)), dtype=np.float32
    ).add_prefix("x")
    return bn.NaiveBayesClassifier(n_bins=2).fit(X, np.arange(40) % 2), X


@pytest.mark.slow
def test_more_tables_than_an_expression_may_be_deep(engine):
    model, X = wide(1200)
    assert_allclose(run(engine, model, X), model.predict_proba(X), atol=1e-9)


def test_what_a_database_cannot_hold_is_refused(model, awkward):
    with pytest.raises(ValueError, match="PostgreSQL allows 1,600 columns"):
        wide(1700)[0].to_sql("t", "postgresql")
    with pytest.raises(ValueError, match=r'dates in "day".*dialect='):
        awkward[0].to_sql("t")
    with pytest.raises(ValueError, match=r"cannot tell apart the outputs \['LATE', 'late'\]"):
        model.to_sql("t", "sqlite", keep=["LATE"])
    with pytest.raises(ValueError, match="dialect must be"):
        model.to_sql("t", "oracle")
    with pytest.raises(ValueError, match="unknown must be"):
        model.to_onnx(unknown="zero")


def test_a_missing_column_is_an_error_and_not_a_string(engine, model, loans):
    with pytest.raises(Exception, match="job"):
        run(engine, model, loans[0].drop(columns="job"))


def test_onnx_runs_without_this_package(model, loans, tmp_path):
    model.to_onnx(tmp_path / "model.onnx")
    row = loans[0][1:2].fillna({"job": ""})
    program = f"""
import sys
sys.modules.update(skbnswarm=None, numba=None)
import onnxruntime
print(onnxruntime.InferenceSession("model.onnx").run(None, {row.to_dict("list")})[0][0, 1])
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    assert float(printed) == pytest.approx(model.predict_proba(loans[0][1:2])[0, 1])
