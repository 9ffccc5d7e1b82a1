"""`score` and `export`, weights and groups, and a numeric target."""

import io
import re
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import skbnswarm as bn


@pytest.fixture
def sales(command):
    rng = np.random.default_rng(0)
    n = 400
    table = pd.DataFrame(
        {
            "size": rng.normal(size=n).round(2),
            "town": rng.choice(["Ayr", "Bath"], n),
            "shop": rng.integers(40, size=n),
            "units": rng.integers(1, 5, n),
        }
    )
    table["price"] = (50 + 9 * table["size"] + rng.normal(size=n)).round(2)
    table["sold"] = (table["size"] + rng.normal(size=n) > 0).astype(int)
    table.to_csv("sales.csv", index=False)
    table.assign(size=table["size"] + 1).to_csv("new.csv", index=False)
    return table


@pytest.fixture
def classifier(ok, sales):
    ok("fit sales.csv --model tan --drop price -o sold.skbn")
    return bn.load("sold.skbn")


def test_weights_and_groups_reach_the_fit(ok, sales):
    ok("fit sales.csv --drop price --weights units --groups shop --set n_networks=2 -o m.skbn")
    X = sales[["size", "town"]]
    model = bn.OSIBayesClassifier(n_networks=2, random_state=0)
    model.fit(X, sales["sold"], sample_weight=sales["units"], groups=sales["shop"])
    assert_allclose(bn.load("m.skbn").predict_proba(X), model.predict_proba(X))


def test_score_prints_the_figures_and_writes_the_page(ok, sales, classifier):
    out = ok("score sold.skbn new.csv --positive 0 -o page.html")
    X = pd.read_csv("new.csv")[classifier.feature_names_in_]
    assert f"{roc_auc_score(sales['sold'], classifier.predict_proba(X)[:, 1]):.3f}" in out
    assert "Thresholds for 0" in out
    assert re.search(rf"unseen\n +size +{classifier.drift(X)['psi'].max():.3f}", out)
    assert Path("page.html").read_text("utf-8") == classifier.to_html(X=X, y=sales["sold"], label=0)


def test_export_writes_what_python_does(ok, classifier):
    query = classifier.to_sql(("s", "t"), "duckdb", True, "average", keep=["id"], label=0) + "\n"
    line = "export sold.skbn --schema s --table t --dialect duckdb --reasons --positive 0 --keep id"
    assert ok(f"{line} --unknown average") == query
    assert ok(f"{line} --unknown average -o m.sql -o m.onnx") == ""
    assert Path("m.sql").read_text("utf-8") == query
    assert onnx.load("m.onnx") == classifier.to_onnx(unknown="average")


def test_a_number_is_fitted_predicted_scored_and_exported(ok, sales):
    out = ok("fit sales.csv --target price --drop sold -o price.skbn -o price.html")
    assert 'a number to predict in "price"' in out
    model = bn.load("price.skbn")
    X = sales[model.feature_names_in_]
    result = pd.read_csv(io.StringIO(ok("predict price.skbn sales.csv --interval 0.8 --reasons 1")))
    assert_allclose(result["prediction"], model.predict(X))
    assert_allclose(result[["lower", "upper"]], model.predict_interval(X, 0.8))
    largest = model.reasons(X).iloc[:, :-1].apply(lambda row: max(row, key=abs), axis=1)
    assert_allclose(result["effect 1"], largest)
    rmse = root_mean_squared_error(sales["price"], model.predict(X))
    assert re.search(rf"RMSE +{rmse:.4g}", ok("score price.skbn sales.csv"))
    assert ok("export price.skbn --table t") == model.to_sql("t") + "\n"


@pytest.mark.slow
def test_a_number_is_compared_by_regressors(ok, sales):
    out = ok("compare sales.csv --target price --folds 2")
    assert re.findall(r"^  (\w+) +-[\d.]+ ±", out, re.M) == ["osi", "ridge", "forest", "boosting"]
    assert "neg_root_mean_squared_error" in out


def test_the_task_can_be_named_where_whole_numbers_leave_it_open(run, ok, sales):
    assert "--task regress" in run("compare sales.csv --target shop --models nb --folds 2")[2]
    assert "a number" in ok("compare sales.csv --target shop --task regress --models ridge")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("export sold.skbn", "--table"),
        ("export sold.skbn -o m.onnx --reasons", "are for SQL"),
        ("score sold.skbn new.csv --target town", "the model's classes are 0, 1"),
        ("score sold.skbn new.csv --target cost", "no column 'cost'"),
        ("predict sold.skbn new.csv --interval 0.9", "needs a regressor"),
        ("fit sales.csv --weights town -o m.skbn", "must hold numbers"),
        ("fit sales.csv --target price --model tan -o m.skbn", "the target is a number"),
        ("fit sales.csv --target price -o m.bif", "no one network"),
        ("fit sales.csv --target price --positive 1 -o m.html", "the target is a number"),
        ("compare sales.csv --target price --models nb", "Choose among osi, forest"),
    ],
)
def test_a_refusal_names_its_cause(run, classifier, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
