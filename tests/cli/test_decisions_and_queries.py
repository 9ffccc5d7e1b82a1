"""`skbnswarm query`, network files, the model's page, reasons and thresholds."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skbnswarm import BayesianNetwork, NaiveBayesClassifier, load, read_network, save
from skbnswarm._cli.models import NETWORK_FILES


@pytest.fixture
def rows(ok):
    """rows.csv has row labels and three classes, and m.skbn was fitted on it."""
    rng = np.random.default_rng(0)
    grade = rng.integers(1, 4, 200)
    frame = pd.DataFrame({name: (grade + rng.normal(size=200)).round(1) for name in "ab"})
    frame = frame.assign(c=rng.choice(["p", "q"], 200), grade=grade).rename(index="{:03}".format)
    frame.to_csv("rows.csv")
    ok("fit rows.csv --model nb -o m.skbn")
    return frame.drop(columns="grade")


@pytest.fixture
def lawn(ok):
    rain, level = pd.Index(["no", "yes"], name="rain"), pd.Index(["<7", ">=7"], name="a=b")
    net = BayesianNetwork.from_tables(
        {
            "rain": {"no": 0.8, "yes": 0.2},
            "a=b": pd.DataFrame({"<7": [0.9, 0.2], ">=7": [0.1, 0.8]}, rain),
            "a": pd.DataFrame({"0.0": [0.7, 0.4], "1.0": [0.3, 0.6]}, level),
        }
    )
    net.to_file("lawn.net.gz")
    return net


def parsed(text):
    return pd.read_csv(io.StringIO(text), dtype={"x0": str})


def test_every_network_format_is_written_and_read(ok, rows):
    ok("fit rows.csv --model nb " + " ".join(f"-o n{end.upper()}" for end in NETWORK_FILES))
    network, expected = load("m.skbn").network_, ok("query m.skbn --evidence a=2.5")
    for end in NETWORK_FILES:
        assert read_network(f"n{end.upper()}").table("a").equals(network.table("a"))
        assert ok(f"query n{end.upper()} --evidence a=2.5") == expected
    assert ok("predict n.XDSL.GZ rows.csv --target grade") == ok("predict m.skbn rows.csv")
    ok("query m.skbn --target grade --evidence a=2.5 -o p.parquet")
    assert_allclose(pd.read_parquet("p.parquet")["probability"], network.query("grade", {"a": 2.5}))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--target rain --evidence 'a=b=>=7'", [1 / 3, 2 / 3]),
        ("--target rain --evidence a=1", [0.264 / 0.372, 0.108 / 0.372]),
        ("--target rain a --do 'a=b=>=7'", [0.8, 0.2, 0.4, 0.6]),
        ("--target rain --soft rain=no:1 rain=yes:4", [0.5, 0.5]),
        ("--target rain a=b --joint", [0.72, 0.08, 0.04, 0.16]),
        ("--evidence rain=no", [1, 0, 0.9, 0.1, 0.67, 0.33]),
    ],
)
def test_a_query_gives_the_probabilities_worked_by_hand(ok, lawn, words, expected):
    printed = ok(f"query lawn.net.gz {words} -o p.csv").splitlines()[2:]
    assert_allclose(pd.read_csv("p.csv")["probability"], expected)
    assert_allclose([float(line.split()[-1]) for line in printed], expected, atol=1e-6)


def test_a_saved_model_may_have_any_name(ok, rows):
    save(load("m.skbn"), "m.net")
    assert ok("predict m.net rows.csv") == ok("predict m.skbn rows.csv")


def test_unknown_evidence_is_refused(run, lawn):
    status, out, err = run("query lawn.net.gz --target rain --evidence rain=Yes")
    assert (status, out) == (1, "")
    assert "Node 'rain' has no state 'Yes'. Did you mean 'yes'?" in err


def test_a_network_sums_out_a_node_with_no_column(run, lawn):
    Path("new.csv").write_text("id,a=b\nx,>=7\ny,<7\n")
    status, out, err = run("predict lawn.net.gz new.csv --target rain")
    assert (status, out) == (0, "prediction\nyes\nno\n")
    assert "'a' have no column" in err


def test_the_page_is_about_the_classes_named(ok, rows):
    ok("fit rows.csv --model nb --positive 3 --versus 1 -o m.html -o m.skbn")
    assert Path("m.html").read_text("utf-8") == load("m.skbn").to_html(label=3, versus=1)
    ok("fit rows.csv --model nb -o m.html")
    assert Path("m.html").read_text("utf-8") == load("m.skbn").to_html()


def test_classes_can_be_balanced(ok, rows):
    ok("fit rows.csv --model nb --set class_prior=balanced -o m.skbn")
    assert_allclose(load("m.skbn").network_.query("grade"), 1 / 3)


def test_a_threshold_sets_the_decision_and_reasons_speak_for_it(ok, rows):
    line = "predict m.skbn rows.csv --threshold 0.2 --positive 3 --reasons 9 --keep x0"
    result, model = parsed(ok(line)), load("m.skbn")
    chances = pd.DataFrame(model.predict_proba(rows), columns=model.classes_)
    assert result["x0"].tolist() == rows.index.tolist()
    assert result["prediction"].equals(chances[[1, 2]].idxmax(axis=1).mask(chances[3] >= 0.2, 3))
    assert (result["prediction"] != model.predict(rows)).any()
    for place, row in result.head(30).iterrows():
        label, X = row["prediction"], rows.iloc[[place]]
        versus = chances.loc[place].drop(label).idxmax()
        parts = model.reasons(X, label=label, versus=versus).iloc[0, :-1].nlargest(3)
        parts = parts[parts > 0]
        assert_allclose(row.filter(like="log-odds").dropna().astype(float), parts)
        said = [f"{name} = {X[name].iloc[0]}".removesuffix(".0") for name in parts.index]
        assert row.filter(like="reason").dropna().tolist() == said


def test_a_gap_can_be_a_reason(ok):
    X = pd.DataFrame({"v": ["x", "x", None, None]})
    save(NaiveBayesClassifier().fit(X, list("ppqq")), "m.skbn")
    Path("new.csv").write_text("id,v\n1,\n2,x\n")
    reasons = parsed(ok("predict m.skbn new.csv --reasons 1"))["reason 1"]
    assert reasons.tolist() == ["v is missing", "v = x"]


def test_predict_suggests_no_option_that_it_lacks(run, rows):
    for cell in ("-", "$3", "soon"):
        rows.assign(a=[cell, *rows["a"][1:]]).to_csv("new.csv")
        status, _, err = run("predict m.skbn new.csv")
        assert (status, cell in err, "--text" in err) == (1, True, False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit rows.csv -o m.html --positive 4", "no class '4'"),
        ("fit rows.csv -o m.html --positive 1 --versus 1.0", "different"),
        ("fit rows.csv -o m.html --model aode", "another --model"),
        ("fit rows.csv -o n.skbn --positive 1", "-o model.html"),
        ("fit rows.csv -o n.skbn.gz", ".net[.gz]"),
        ("predict m.skbn rows.csv --threshold 0.5", "needs --positive"),
        ("predict m.skbn rows.csv --positive 1", "needs --threshold"),
        ("predict m.skbn rows.csv --threshold nan --positive 1", "from 0 to 1"),
        ("predict m.skbn rows.csv --reasons 0", "at least 1"),
        ("predict lawn.net.gz rows.csv --target rain --threshold 0", "with a class"),
        ("query lawn.net.gz --target rein", "Did you mean 'rain'"),
        ("query lawn.net.gz --joint", "--target"),
        ("query lawn.net.gz --evidence rain", "then = and a value"),
        ("query lawn.net.gz --evidence rain=no rain=yes", "two values"),
        ("query lawn.net.gz --evidence rain=no --do rain=yes", "impossible"),
        ("query lawn.net.gz --do rain=maybe", "no state 'maybe'"),
        ("query lawn.net.gz --soft rain=0.8", "NODE=STATE:WEIGHT"),
        ("query lawn.net.gz --soft rain=no:1", "lack 'yes'"),
        ("query lawn.net.gz --soft rain=no:1 rain=no:2", "two weights"),
    ],
)
def test_a_refusal_is_one_line_that_names_the_cause(run, rows, lawn, line, message):
    status, out, err = run(line)
    assert (status > 0, out, err.count("\n")) == (True, "", 1)
    assert message in err


def test_effects_with_ranges_and_intervals(ok, run):
    rng = np.random.default_rng(0)
    age = rng.normal(50, 10, 1500).round(1)
    treated = rng.logistic(size=1500) < 0.05 * (age - 50)
    weight = 70 + 0.3 * age - 5 * treated + rng.normal(0, 4, 1500)
    rows = pd.DataFrame({"age": age, "treated": np.where(treated, "yes", "no"), "weight": weight})
    rows.to_csv("trial.csv", index=False)
    tiers = "\"tiers=[['age'],['treated'],['weight']]\""
    ok(f"learn trial.csv --set continuous_features=auto --set {tiers} -o trial.skbn")
    question = "effect trial.skbn --treatment treated --values no yes --outcome weight"
    assert "Mean of weight: first do(treated=no), second do(treated=yes)" in ok(question)
    ok(f"{question} --data trial.csv --resamples 10 -o effect.csv")
    found = pd.read_csv("effect.csv", index_col="quantity").loc["difference"]
    assert found["lower"] < found["estimate"] < found["upper"]
    assert found["estimate"] == pytest.approx(-5, abs=0.5)
    ok(f"{question} --state (85,inf) --evidence age=[49,51] -o heavy.csv")
    assert pd.read_csv("heavy.csv")["estimate"][:2].tolist() == pytest.approx([0.5, 0.11], abs=0.04)
    status, _, error = run(f"{question} --data t.csv")
    assert status == 1 and "t.csv has no column 'age'" in error
