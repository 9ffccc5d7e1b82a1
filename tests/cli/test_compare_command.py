import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

from skbnswarm._cli import models


@pytest.fixture
def run(command):
    return partial(command, "compare")


@pytest.mark.slow
def test_with_no_file_it_plays_tictactoe():
    command = [sys.executable, "-m", "skbnswarm", "compare"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("tic-tac-toe: 958 rows, 9 columns")
    assert "osi vs tan" in done.stdout
    assert "failed" not in done.stdout


@pytest.mark.parametrize("model", models.NAMES)
def test_every_model_takes_text_dates_and_gaps(run, model):
    status, _, err = run(
        "dated.csv", "--models", model, "--dates", "day", "--folds", 2, "--report", "r.csv"
    )
    assert (status, err) == (0, "")
    assert pd.read_csv("r.csv")["mean"].item() > 0.7


FORMATS = {
    "adult-first300.data": ("--no-header", 300, 6, 8, 2),
    "breast-cancer-wisconsin.data": ("--no-header --drop x0", 699, 9, 0, 2),
    "house-votes-84.data": ("--no-header --target x0", 435, 0, 16, 2),
    "ecoli.data": ("--no-header --drop x0", 336, 7, 0, 8),
    "horse-colic.data": ("--no-header --drop x2 --target x23", 300, 26, 0, 2),
    "titanic.csv": ("--target Survived", 891, 6, 5, 2),
    "winequality-red.csv": ("--target quality", 1599, 11, 0, 6),
    "breast-cancer.arff": ("", 286, 0, 9, 2),
    "labor.arff": ("", 57, 8, 8, 2),
    "weather.numeric.arff": ("", 14, 2, 2, 2),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.slow
def test_files_as_their_publishers_saved_them(run, data, name):
    words, rows, numeric, text, classes = FORMATS[name]
    path = data / "formats" / name
    status, out, err = run(path, *words.split(), "--models", "nb")
    assert (status, err) == (0, "")
    columns = f"{numeric + text} columns ({numeric} numeric, {text} categorical)"
    assert out.startswith(f"{name}: {rows:,} rows, {columns}, {classes} classes")
    assert "failed" not in out
    if "--no-header" in words:
        assert "--no-header" in run(path)[2]


def test_the_extension_picks_the_form(run, tmp_path):
    starts = {"r.HTML": "<!DOCTYPE html>", "r.md": "nb has", "r.tex": "% nb", "r.csv": "dataset,"}
    assert run("t.csv", "--models", "nb", *(f"--report={name}" for name in starts))[0] == 0
    for name, start in starts.items():
        assert (tmp_path / name).read_text("utf-8").startswith(start)


@pytest.mark.slow
def test_options_reach_the_comparison(run, tmp_path):
    pd.read_csv("t.csv").to_parquet("u.parquet")
    words = "t.csv u.parquet --models nb,tan --metrics accuracy roc_auc --groups site --seed 3"
    words += " --folds 4 --test corrected_t --holm --cache folds --jobs 2 --report r.md"
    status, out, _ = run(*words.split())
    assert status == 0
    for phrase in ["5 columns", "Mean roc_auc", "corrected t-test with Holm", "Wilcoxon"]:
        assert phrase in out
    assert "Seed 3; StratifiedGroupKFold" in (tmp_path / "r.md").read_text("utf-8")
    assert any((tmp_path / "folds").iterdir())
    assert run(*words.split())[1] == out


def test_the_positive_class_is_shown_and_can_be_named(run, data):
    words = [data / "uci" / "credit-g.csv", "--models", "nb", "--metrics", "recall"]
    recalls = {}
    for label, more in [("good", []), ("bad", ["--positive", "bad"])]:
        status, out, err = run(*words, *more, "--report", "r.csv")
        assert (status, err) == (0, "")
        assert f'The positive class is "{label}".' in out
        recalls[label] = pd.read_csv("r.csv")["mean"].item()
    assert recalls["good"] > 0.75 > 0.65 > recalls["bad"] > 0.3


@pytest.mark.parametrize(("labels", "word"), [([0, 1], "0"), ([False, True], "False")])
def test_a_positive_class_need_not_be_text(run, labels, word):
    pd.DataFrame({"x": range(20), "y": labels * 10}).to_parquet("u.parquet")
    assert f'class is "{word}"' in run("u.parquet", "--models=nb", "--positive", word)[1]


def test_a_column_draws_one_warning_for_all_the_folds(run):
    rows = pd.read_csv("t.csv")
    own = "site " + rows["site"].astype(str)
    rows.assign(a=own, b=own).to_csv("u.csv", index=False)
    _, _, err = run("u.csv", "--target", "kind", "--groups", "site", "--models", "nb")
    assert [line.split()[3] for line in err.splitlines()] == ["'a'", "'b'"]


def test_a_cache_that_cannot_be_written_costs_no_result(run):
    status, out, err = run("t.csv", "--models", "nb", "--cache", "dated.csv/folds")
    assert (status, out) == (0, run("t.csv", "--models", "nb")[1])
    assert err.startswith("skbnswarm: warning: The cache dated.csv/folds cannot be written")
    assert err.count("\n") == 1


def test_a_comparison_that_fails_keeps_the_old_report(run, tmp_path):
    (tmp_path / "r.md").write_text("old")
    assert run("t.csv", "--models=logistic", "--folds=2", "--metrics=r2", "--report=r.md")[0] == 1
    assert (tmp_path / "r.md").read_text() == "old"


def test_progress_shows_on_a_terminal(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "/2" in run("t.csv", "--models", "logistic", "--folds", 2)[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nowhere.csv", "nowhere.csv: No such file"),
        ("t.csv --target Kind", "no column 'Kind'. The columns are 'id', 'site'"),
        ("t.csv --target colour", "'colour' has"),
        ("dated.csv --dates day --drop kind", "--target"),
        ("t.csv --sep |", "--sep"),
        ("t.csv --models svm", "Choose among osi"),
        ("t.csv --metrics acuracy", "--metrics"),
        ("t.csv --report r.pdf", ".html, .md, .tex, .csv"),
        ("t.csv --report gone/r.md", "no folder gone"),
        ("t.csv --report t.csv", "overwritten"),
        ("t.csv --folds 3 --test 5x2cv_f", "FiveByTwoCV"),
        ("t.csv --positive huge", "must be 'big' or 'small', not 'huge'"),
        ("t.csv --target site --positive 1", "needs two classes, and there are 8"),
        ("t.csv --folds 1", "--folds"),
        ("t.csv --jobs 0", "--jobs"),
        ("t.csv --seed -1", "--seed"),
        ("t.csv --models logistic --folds 2 --metrics r2", "Every model failed"),
        ("--drop id t.csv", "need a FILE"),
    ],
)
def test_an_error_is_one_line_and_a_failing_status(run, words, message):
    status, _, err = run(*words.split())
    assert status in (1, 2)
    assert err.startswith("skbnswarm: error: ")
    assert message in err
    assert err.count("\n") == 1
