"""`skbnswarm fit`, `predict` and `learn`."""

import errno
import io
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from skbnswarm import (
    BayesianNetwork,
    IBPSOStructureLearner,
    NaiveBayesClassifier,
    baselines,
    load,
    read_table,
    save,
)
from skbnswarm._cli import models
from skbnswarm._cli.outputs import Outputs


@pytest.fixture
def chain(ok):
    """In chain.csv, a decides b and b decides c, while d is noise."""
    flips = np.random.default_rng(0).random((4, 500)) < [[0.5], [0.05], [0.15], [0.5]]
    flips[:3] = np.logical_xor.accumulate(flips[:3])
    frame = pd.DataFrame(np.where(flips.T, "on", "off"), columns=list("abcd"))
    frame.to_csv("chain.csv", index=False)
    return frame


def parsed(text):
    return pd.read_csv(io.StringIO(text), dtype=str)


@pytest.mark.parametrize("name", models.OURS)
def test_fit_then_predict_gives_the_estimators_own_numbers(ok, name):
    out = ok(f"fit dated.csv --model {name} --dates day --seed 3 -o m.skbn")
    assert '120 rows, 6 columns (4 numeric, 2 categorical), 2 classes in "kind"' in out
    X = read_table("dated.csv", dtype={"day": "datetime64[ns]"})
    y, model = X.pop("kind"), models.make_model(name)
    if "random_state" in model.get_params():
        model.set_params(random_state=3)
    result = parsed(ok("predict m.skbn dated.csv --probabilities"))
    assert list(result) == ["prediction", "P(big)", "P(small)"]
    np.testing.assert_array_equal(result.iloc[:, 1:].map(float), model.fit(X, y).predict_proba(X))
    assert result["prediction"].tolist() == model.predict(X).tolist()


TYPED = {
    "codes that look like numbers": (["007", "7", "x"], ["007", "7"]),
    "numbers among words": (["1.50", "1.5", "none"], ["1.50", "1.5"]),
    "truth values": ([True, False], ["TRUE", "false"]),
    "numbers": ([1.5, 9.5], ["1,6", "9"]),
    "numbers as categories": (pd.Categorical([1.5, 2.0]), ["1,50", "2,0"]),
    "dates": (pd.to_datetime(["2024-01-01", "2024-06-01"]), ["2024-01-02", "2024-05-30"]),
    "durations": (pd.to_timedelta(["1h", "9h"]), ["02:00:00", "1 days"]),
}


@pytest.mark.parametrize("kind", TYPED)
def test_predict_reads_a_column_as_fit_did(ok, kind):
    trained, written = TYPED[kind]
    X = pd.DataFrame({"v": trained})
    save(NaiveBayesClassifier().fit(X, ["p", "q", "r"][: len(X)]), "m.skbn")
    Path("new.csv").write_text("v;id\n{};01\n{};02\n".format(*written))
    assert ok("predict m.skbn new.csv --decimal , --keep id") == "id,prediction\n01,p\n02,q\n"


def test_columns_go_by_name_and_others_are_not_parsed(ok, chain):
    ok("fit chain.csv --target b --model nb -o m.skbn")
    other = chain[["d", "c", "a"]].assign(price="$12", prediction="old")
    other.to_csv("new.csv", index=False)
    result = parsed(ok("predict m.skbn new.csv --keep prediction"))
    assert result["prediction_"].tolist() == load("m.skbn").predict(chain[list("acd")]).tolist()
    assert set(result["prediction"]) == {"old"}


def test_columns_without_names_go_by_position(ok, run, chain):
    chain.to_csv("all.data", index=False, header=False)
    chain[list("bcd")].to_csv("new.data", index=False, header=False)
    ok("fit all.data --no-header --target x0 --model nb -o m.skbn")
    save(NaiveBayesClassifier().fit(chain[list("bcd")].to_numpy(), chain["a"]), "array.skbn")
    expected = ok("predict m.skbn all.data --no-header")
    assert (parsed(expected)["prediction"] == chain["a"]).mean() > 0.9
    assert ok("predict m.skbn new.data --no-header") == expected
    assert ok("predict array.skbn chain.csv --drop a") == expected
    assert "has 4 columns and the model takes 3" in run("predict array.skbn chain.csv")[2]


def test_unseen_values_get_a_warning_only_if_they_look_like_a_mistake(ok, run, chain):
    ok("fit chain.csv --model nb -o m.skbn")
    new = chain.assign(a="yes", b=["new", *chain["b"][1:]], c=["ON", *chain["c"][1:]])
    new.to_csv("n.csv", index=False)
    status, _, err = run("predict m.skbn n.csv")
    assert (status, err.count("\n")) == (0, 2)
    assert "warning: Column 'a' is ignored" in err
    assert "Column 'c' has 'ON', which is unknown: training spelled it 'on'" in err


def test_predictions_stay_text_in_csv_and_exact_in_parquet(ok):
    labels = ["=1+1", "-", "-1", 'a"b,é']
    pd.DataFrame({"@v": list("pqrs"), "y": labels}).to_parquet("s.parquet")
    ok("fit s.parquet --target y --model nb -o m.skbn")
    assert ok("predict m.skbn s.parquet --keep @v -o p.csv -o p.parquet") == ""
    assert (
        Path("p.csv").read_text("utf-8") == """'@v,prediction\np,'=1+1\nq,-\nr,-1\ns,"a""b,é"\n"""
    )
    assert pd.read_parquet("p.parquet")["prediction"].tolist() == labels
    sys.stdout.reconfigure(encoding="ascii")
    assert ok("predict m.skbn s.parquet --keep @v") == Path("p.csv").read_text("utf-8")


def test_a_network_predicts_any_column(ok, run, chain):
    ok("learn chain.csv -o learner.skbn")
    network = load("learner.skbn").network_
    save(network, "network.skbn")
    chain.drop(columns="b").to_csv("new.csv", index=False)
    for name in ("learner.skbn", "network.skbn"):
        result = parsed(ok(f"predict {name} new.csv --target b"))
        assert result["prediction"].tolist() == network.predict(chain, "b").tolist()
    assert "--target" in run("predict learner.skbn new.csv")[2]
    assert "needs a model with a class" in run("predict network.skbn t.csv --target b --prob")[2]


def test_settings_reach_the_estimator(ok, chain):
    words = "--set max_iter=2 --set fitness=bdeu --set local_search=false --set inertia=0.5"
    words += """ --set n_iter_no_change=None --set "required_edges=[('d', 'a')]" --seed 7"""
    assert "d -> a" in ok(f"learn chain.csv {words} -o m.skbn")
    expected = IBPSOStructureLearner(
        max_iter=2, fitness="bdeu", local_search=False, inertia=0.5, n_iter_no_change=None
    ).set_params(required_edges=[("d", "a")], random_state=7, n_jobs=1)
    assert load("m.skbn").get_params() == expected.get_params()


def test_jobs_do_not_change_the_result(ok):
    for jobs in (1, 2):
        ok(f"fit t.csv --jobs {jobs} -o {jobs}.skbn")
    assert load("2.skbn").n_jobs == 2
    assert ok("predict 1.skbn t.csv --probabilities") == ok("predict 2.skbn t.csv --probabilities")


def test_learn_offers_every_baseline():
    assert set(baselines.__all__) < {kind.__name__ for kind in models.LEARNERS.values()}


@pytest.mark.parametrize("name", models.LEARNERS)
def test_every_learner_finds_the_chain(ok, chain, name):
    out = ok(f"learn chain.csv --model {name} -o n.bif")
    edges = BayesianNetwork.from_bif("n.bif").edges
    assert sorted("".join(sorted(edge)) for edge in edges) == ["ab", "bc"]
    assert all(f"{parent} -> {child}" in out for parent, child in edges)


def test_the_extension_picks_the_form(ok, chain):
    ok("learn chain.csv -o n.skbn -o n.dot -o n.PNG -o n.svg -o n.pdf")
    assert Path("n.dot").read_text("utf-8") == load("n.skbn").network_.to_dot()
    assert Path("n.PNG").read_bytes().startswith(b"\x89PNG")
    assert Path("n.pdf").read_bytes().startswith(b"%PDF")
    assert ElementTree.parse("n.svg").getroot().tag.endswith("svg")


def test_a_graph_with_no_edges(ok, chain):
    assert ok("learn chain.csv --drop b c").endswith("found 0 edges\n")


def test_exporting_an_ensemble_says_what_is_lost(run, chain):
    status, _, err = run("fit chain.csv --set n_networks=2 -o n.bif -o n.dot")
    assert (status, err.count("\n")) == (0, 1)
    assert "n_networks=1" in err


@pytest.mark.parametrize("name", ["fit", "learn"])
def test_progress_shows_on_a_terminal(run, chain, monkeypatch, name):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "%|" in run(f"{name} chain.csv -o m.skbn")[2]
    assert not load("m.skbn").verbose


def failing_bif(monkeypatch, failure):
    def write_half(self, path):
        Path(path).write_text("network unk")
        raise failure

    monkeypatch.setattr(BayesianNetwork, "to_file", write_half)
    Path("n.bif").write_text("old")
    return set(Path().iterdir())


@pytest.mark.parametrize("name", ["learn", "fit --model tan --set smoothing=1"])
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space"), RuntimeError("No space")])
def test_a_failed_write_costs_no_other_file_and_no_result(run, chain, monkeypatch, name, failure):
    before = failing_bif(monkeypatch, failure)
    status, out, err = run(f"{name} chain.csv -o n.skbn -o n.bif -o n.dot")
    assert (status, err.splitlines()[-1]) == (1, "skbnswarm: error: n.bif: No space")
    assert out.startswith("chain.csv: 500 rows")
    assert "found 2 edges" in out or name != "learn"
    assert "written to" not in out
    assert Path("n.bif").read_text() == "old"
    assert set(Path().iterdir()) - before == {Path("n.skbn"), Path("n.dot")}
    assert load("n.skbn").network_.edges


def test_an_interrupted_write_leaves_the_old_file(run, chain, monkeypatch):
    before = failing_bif(monkeypatch, KeyboardInterrupt())
    assert run("learn chain.csv -o n.bif")[::2] == (130, "skbnswarm: interrupted\n")
    assert (Path("n.bif").read_text(), set(Path().iterdir())) == ("old", before)


@pytest.mark.parametrize(
    "line",
    [
        "fit chain.csv --model nb -o out/m.skbn",
        "learn chain.csv -o out/n.bif",
        "predict m.skbn chain.csv -o out/p.csv",
        "compare chain.csv --models nb --report out/r.md",
    ],
)
def test_a_file_whose_folder_vanishes_is_written_elsewhere(ok, run, chain, monkeypatch, line):
    ok("fit chain.csv --model nb -o m.skbn")
    Path("out").mkdir()
    check = Outputs.check
    with monkeypatch.context() as patch:
        patch.setattr(Outputs, "check", lambda *given: (check(*given), Path("out").rmdir()))
        status, _, err = run(line)
    name = line.split()[-1]
    kept = re.fullmatch(rf"skbnswarm: error: {name}: No such .* \(written to (.*) instead\)\n", err)
    assert status == 1
    Path("out").mkdir()
    ok(line)
    if name.endswith(".skbn"):
        assert (
            load(kept[1]).predict(chain[list("abc")]) == load(name).predict(chain[list("abc")])
        ).all()
    else:
        assert Path(kept[1]).read_bytes() == Path(name).read_bytes()


def test_a_kept_cell_with_a_line_break_stays_one_cell(ok, chain):
    ok("fit chain.csv --model nb -o m.skbn")
    chain.head(1).assign(note="hi\r=2+2").to_parquet("new.parquet")
    ok("predict m.skbn new.parquet --keep note -o p.csv")
    assert Path("p.csv").read_bytes().startswith(b'note,prediction\n"hi\r=2+2",o')


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit t.csv", "-o/--output"),
        ("fit t.csv -o m.pkl", ".skbn, .bif"),
        ("fit t.csv -o m.skbn --model forest", "invalid choice"),
        ("fit t.csv -o m.skbn --target size", "The target 'size' has 1 gap"),
        ("fit t.csv -o m.skbn --set n_bins", "NAME=VALUE"),
        ("fit t.csv -o m.skbn --set bins=3", "no parameter 'bins'. It has binning"),
        ("fit t.csv -o m.skbn --set n_bins=many", "'n_bins' parameter"),
        ("fit t.csv -o m.skbn --set required_edges=[(id,day)]", "need quotes"),
        ("fit t.csv -o m.skbn --set required_edges=[(0,1),(1,0)]", "cycle"),
        ("learn t.csv --sep |", "--sep"),
        ("learn t.csv -o gone/n.bif", "no folder gone"),
        ("predict gone.skbn t.csv -o p.csv", "gone.skbn: No such file"),
        ("predict t.csv m.skbn -o p.csv", "t.csv is not"),
        ("predict m.skbn t.csv -o t.csv", "overwritten"),
        ("predict m.skbn chain.csv -o p.csv", "no column 'id'"),
        ("predict m.skbn bad.csv -o p.csv", "Column 'site' has 'north' on line 2"),
        ("predict m.skbn t.csv -o p.csv --drop site", "needs the column 'site'"),
        ("predict m.skbn t.csv -o p.csv --keep ID", "no column 'ID'"),
        ("predict m.skbn t.csv -o p.csv --target site", "predicts only 'kind'"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(ok, run, chain, line, message):
    ok("fit t.csv --model nb -o m.skbn")
    pd.read_csv("t.csv").assign(site="north").to_csv("bad.csv", index=False)
    Path("p.csv").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(line)
    assert status in (1, 2)
    assert (out, err.count("\n")) == ("", 1)
    assert err.startswith("skbnswarm: error: ")
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
