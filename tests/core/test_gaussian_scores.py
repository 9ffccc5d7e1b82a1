"""Gaussian family scores, against least squares and bnlearn, and the searches on them."""

import itertools
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import twins
from scipy.stats import norm

from skbnswarm._counts.moments import sum_products
from skbnswarm._counts.table import Numbers, distinct, make_table, unit_rows
from skbnswarm._graph.families import make_graph
from skbnswarm._graph.rules import FREE, REQUIRED
from skbnswarm._scoring.family_scores import family_score, fork, make_scorer, score_additions
from skbnswarm._scoring.fitness import evaluate
from skbnswarm._scoring.gaussian import find_weakest, rank_additions


def table_of(frame, weights=None):
    continuous = (frame.dtypes == "float64").to_numpy()
    codes, n_states = frame.isna().to_numpy().T.astype(np.uint8), np.ones(frame.shape[1], int)
    for node in np.flatnonzero(~continuous):
        own, states = pd.factorize(frame.iloc[:, node])
        codes[node], n_states[node] = np.where(own < 0, len(states), own), len(states)
    places = np.where(continuous, np.cumsum(continuous) - 1, -1)
    numbers = Numbers(np.ascontiguousarray(frame.loc[:, continuous].to_numpy().T), places)
    return make_table(codes, n_states, weights)._replace(numbers=numbers)


def mixed_rows(n_rows=300):
    rng = np.random.default_rng(0)
    a, b, noise = rng.integers(3, size=n_rows), rng.integers(2, size=n_rows), rng.normal
    x = 1e6 + a + noise(size=n_rows)
    y = 1e-3 * (x * b + noise(size=n_rows) - 1e6 * b)
    return pd.DataFrame({"x": x, "a": a, "y": y, "b": b, "z": 500 * y + noise(size=n_rows)})


def plain_score(frame, parents, child, total):
    """BIC by least squares, on the rows in which the family is known."""
    rows = frame[[*parents, child]].dropna()
    numeric = [name for name in parents if frame[name].dtype == "float64"]
    discrete = [name for name in parents if name not in numeric]
    score = -0.5 * np.log(total) * frame[discrete].nunique().prod() * (len(numeric) + 2)
    for _, group in rows.groupby(discrete) if discrete else [(None, rows)]:
        group = group[[*numeric, child]] - group[[*numeric, child]].mean()
        slopes = np.linalg.lstsq(group[numeric], group[child])[0]
        residuals = group[child] - group[numeric].to_numpy() @ slopes
        sd = np.sqrt((residuals**2).sum() / (len(group) - len(numeric) - 1))
        score += norm.logpdf(residuals, 0, sd).sum()
    return score


def family(parents):
    return np.array([len(parents), *parents], dtype=np.int32)


@pytest.mark.parametrize("gaps", [False, True])
def test_every_family_against_least_squares(gaps):
    frame = mixed_rows()
    if gaps:
        frame = frame.astype({"a": "Int64"})
        frame.loc[:40, "x"], frame.loc[30:60, "a"] = np.nan, pd.NA
    scorer, names = make_scorer(table_of(frame), "mdl"), frame.columns
    for child in (0, 2, 4):
        for parents in twins.subsets([node for node in range(5) if node != child]):
            own, name = names[list(parents)].tolist(), names[child]
            known = frame.dropna(subset=[*own, name])
            gain = plain_score(frame, own, name, 300) - plain_score(known, [], name, 300)
            expected = plain_score(frame, [], name, 300) + gain * 300 / len(known)
            found = family_score(scorer, family(parents), child)
            assert found == pytest.approx(expected, abs=1e-6)
            if parents:
                fresh = fork(scorer)._replace(cache=np.zeros_like(scorer.cache))
                extras = np.array(parents[:1], dtype=np.int32)
                score_additions(fresh, family(parents[1:]), child, extras, out := np.empty(1))
                assert out[0] == found


def test_equivalent_graphs_tie_exactly():
    scorer = make_scorer(table_of(mixed_rows().astype(float)), "mdl")
    orders = itertools.permutations([0, 2, 3, 4])
    graphs = (make_graph(5, 4, itertools.combinations(order, 2)) for order in orders)
    assert len({evaluate(scorer, graph, False) for graph in graphs}) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_shortcuts_rank_parents_as_their_scores_do(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(200, 10)) @ (np.eye(10) + 0.15 * rng.normal(size=(10, 10)))
    scorer, own = make_scorer(table_of(pd.DataFrame(values)), "mdl"), [1, 3, 4, 8]
    extras, exact, quick = np.array([0, 5, 6, 7, 9], np.int32), *np.empty((2, 5))
    score_additions(scorer, family(own), 2, extras, exact)
    rank_additions(scorer.gaussian, family(own), 2, extras, quick)
    assert quick.argsort().tolist() == exact.argsort().tolist()
    assert ((quick > 0) == (exact > family_score(scorer, family(own), 2))).all()
    without = [family_score(scorer, family([p for p in own if p != out]), 2) for out in own]
    status = np.full(10, FREE, dtype=np.int8)
    for weakest in np.argsort(without)[:-3:-1]:
        assert find_weakest(scorer.gaussian, family(own), 2, status) == weakest + 1
        status[own[weakest]] = REQUIRED


def test_a_weight_is_so_many_copies():
    weighted = table_of(mixed_rows(), 1.0 + np.arange(300) % 3)
    copies = unit_rows(weighted, 1000)
    assert len(copies.weights) == 600 and len(distinct(copies).weights) == 300
    one, other = (
        family_score(make_scorer(t, "mdl"), family([0, 1, 3]), 2) for t in (weighted, copies)
    )
    assert one == pytest.approx(other, abs=1e-6)


def test_degenerate_columns_and_tiny_groups_score_finitely():
    frame = mixed_rows(40).drop(columns=["z", "b"])
    frame = frame.assign(copy=frame["x"], sum=frame["x"] + frame["y"], constant=1e300)
    frame["rare"] = np.arange(40) // 2
    scorer = make_scorer(table_of(frame), "mdl")
    for child in (0, 2, 3, 4, 5):
        for parents in twins.subsets([node for node in range(7) if node != child]):
            assert np.isfinite(family_score(scorer, family(parents), child))
    alone, copied, both, rare = (family_score(scorer, family(p), 3) for p in ([], [0], [0, 2], [6]))
    assert rare < alone < both < copied


def test_sums_and_products():
    rng = np.random.default_rng(0)
    values, cells, weights = rng.normal(size=(2, 50)), rng.choice([0, 2, 3], 50), rng.random(50)
    terms, chosen = np.vstack([np.ones(50), values]), weights * (cells == np.arange(3)[:, None])
    expected = np.einsum("cr,ir,jr->cij", chosen, terms, terms)
    np.testing.assert_allclose(sum_products(values, cells, 3, weights), expected)


@pytest.mark.parametrize(
    ("name", "kind", "graph"),
    [
        ("gaussian-test", "bic-g", "[A][B][E][G][C|A:B][D|B][F|A:D:E:G]"),
        ("clgaussian-test", "bic-cg", "[A][B][C][H][D|A:H][E|B:D][F|B:C][G|A:D:E:F]"),
    ],
)
def test_against_bnlearn(name, kind, graph, data, absent):
    if not (rscript := shutil.which(os.environ.get("SKBNSWARM_RSCRIPT", "Rscript"))):
        absent("needs R with bnlearn")
    path = data / "continuous" / f"{name}.csv.gz"
    script = (
        f"library(bnlearn); d <- read.csv('{path}', stringsAsFactors=TRUE); "
        f"cat(sprintf('%.9f', score(model2network('{graph}'), d, type='{kind}')))"
    )
    expected = float(subprocess.check_output([rscript, "-e", script]))
    frame = pd.read_csv(path)
    families = [own.replace("|", ":").split(":") for own in graph[1:-1].split("][")]
    place = frame.columns.get_loc
    edges = [(place(parent), place(own[0])) for own in families for parent in own[1:]]
    found = evaluate(
        make_scorer(table_of(frame), "mdl"), make_graph(frame.shape[1], 4, edges), False
    )
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("child", [0, 2])
def test_an_exact_fit_is_charged_one_typical_error(child):
    frame = mixed_rows()[["y", "a", "z"]]
    frame.loc[:5, "a"], frame.loc[:5, "z"] = 3, 500 * frame["y"]
    name, other = frame.columns[[child, 2 - child]]
    lines = (np.polyfit(own[other], own[name], 1, full=True) for _, own in frame[6:].groupby("a"))
    variance = sum(line[1][0] for line in lines) / 300 / 4
    exact = -0.5 * (6 * np.log(2 * np.pi * variance) + 4 + 3 * np.log(300))
    found = family_score(make_scorer(table_of(frame), "mdl"), family(sorted([1, 2 - child])), child)
    assert found == pytest.approx(plain_score(frame[6:], ["a", other], name, 300) + exact, abs=1e-6)
