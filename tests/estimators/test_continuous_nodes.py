"""Learning networks of tables and linear Gaussians. Regression nodes are in test_families."""

import io
import os
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import norm

from skbnswarm import IBPSOStructureLearner, ParameterLearner, bootstrap_edges, compare, load, save
from skbnswarm._counts.table import make_table, values_by_node
from skbnswarm._estimators.running import running
from skbnswarm._learning.em import row_per_draw
from skbnswarm._learning.gaussian_likelihood import GaussianLikelihood
from skbnswarm._learning.structure import StructureLearning, sample_of
from skbnswarm.baselines import HillClimbing
from skbnswarm.metrics import cpdag, description_length, structural_hamming_distance

KNOWN = {
    "gaussian-test": {"C": "AB", "D": "B", "F": "ADEG"},
    "clgaussian-test": {"D": "AH", "E": "BD", "F": "BC", "G": "ADEF"},
}
EDGES = [("g", "k"), ("g", "x"), ("x", "y"), ("g", "y")]
BNLEARN = """
library(bnlearn); arguments = commandArgs(TRUE)
rows = read.csv(arguments[1], stringsAsFactors = TRUE); graph = model2network(arguments[2])
fit = bn.fit(graph, rows); show = function(x) cat(sprintf("%.12g", x), "\n")
show(-score(graph, rows))
for (node in names(rows)[sapply(rows, is.numeric)]) {
  show(fit[[node]]$coefficients); show(fit[[node]]$sd)
}
"""


def edges_of(name):
    return [(parent, child) for child, own in KNOWN[name].items() for parent in own]


def read(data, name):
    return pd.read_csv(data / "continuous" / f"{name}.csv.gz")


def make_rows(n_rows=600):
    rng = np.random.default_rng(0)
    g = rng.random(n_rows) < 0.4
    x = 2 * g + rng.normal(size=n_rows)
    y = 1 + np.where(g, 1.5, -1) * x + rng.normal(size=n_rows)
    k = np.where(g ^ (rng.random(n_rows) < 0.2), "u", "v")
    return pd.DataFrame({"g": np.where(g, "b", "a"), "k": k, "x": x, "y": y})


def fitted(X, edges=EDGES, chosen="auto", **options):
    return ParameterLearner(
        edges=edges, families="table", continuous_features=chosen, **options
    ).fit(X)


@pytest.mark.slow
@pytest.mark.parametrize("name", KNOWN)
def test_the_default_search_finds_the_known_class(data, name):
    X = read(data, name)
    net = IBPSOStructureLearner(continuous_features="auto", random_state=0).fit(X).network_
    known = description_length(edges_of(name), X, continuous_features="auto")
    assert description_length(net, X) == pytest.approx(known, abs=1e-6)
    assert set(cpdag(net)) == set(cpdag(edges_of(name)))


@pytest.mark.parametrize("name", KNOWN)
def test_parameters_and_score_agree_with_bnlearn(data, absent, name, tmp_path):
    if not (rscript := shutil.which(os.environ.get("SKBNSWARM_RSCRIPT", "Rscript"))):
        absent("R with bnlearn")
    X = read(data, name)
    X.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "fit.R").write_text(BNLEARN)
    graph = "".join(f"[{n}{'|' * (n in KNOWN[name])}{':'.join(KNOWN[name].get(n, ''))}]" for n in X)
    command = [rscript, tmp_path / "fit.R", tmp_path / "rows.csv", graph]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = (np.array(line.split(), float) for line in io.StringIO(output))
    net = fitted(X, edges_of(name)).network_
    assert_allclose(description_length(net, X), next(lines), rtol=1e-9)
    for node in X.select_dtypes("number"):
        table = net.table(node)
        if table.index.nlevels > 1:  # In R the first parent varies fastest.
            table = table.swaplevel().sort_index()
        assert_allclose(table.iloc[:, :-1].to_numpy().ravel(), next(lines), atol=1e-6)
        assert_allclose(table["sd"], next(lines), atol=1e-6)


@pytest.mark.parametrize("chosen", ["auto", ["x", "y"], [2, "y"], np.arange(6) // 2 == 1], ids=str)
def test_ways_to_choose_columns(chosen):
    X = make_rows().assign(few=np.arange(600) % 3, day=pd.date_range("2020", periods=600))
    net = fitted(X, chosen=chosen).network_
    assert [node for node in net.nodes if not net.states(node)] == ["x", "y"]


def test_a_weight_is_so_many_copies():
    X = make_rows(200).mask(np.random.default_rng(1).random((200, 4)) < 0.1)
    weights, model = (
        np.arange(200) % 3,
        ParameterLearner(edges=EDGES, families="table", continuous_features="auto"),
    )
    weighted = model.fit(X, sample_weight=weights).network_.table("y")
    assert_allclose(weighted, fitted(X.loc[X.index.repeat(weights)]).network_.table("y"))


def test_em_undoes_gaps_that_depend_on_a_known_number():
    full, rng = make_rows(6000), np.random.default_rng(1)
    lost = (full["y"] > 1).to_numpy()[:, None] & (rng.random((6000, 4)) < [0.5, 0.5, 0.5, 0])
    model, whole = fitted(X := full.mask(lost), smoothing=0), fitted(full).network_
    for node in full:
        assert_allclose(model.network_.table(node), whole.table(node), atol=0.06)
    assert abs(fitted(X.dropna()).network_.query("g") - whole.query("g")).max() > 0.2
    history = model.history_["fitness"]
    assert history.is_monotonic_increasing
    assert history.iloc[-1] == pytest.approx(model.score_samples(X).sum(), abs=0.1)


def test_a_search_takes_gaps_and_declared_categories():
    X = make_rows().mask(np.random.default_rng(1).random((600, 4)) < 0.1)
    X["g"] = pd.Categorical(X["g"], ["a", "b", "c"])
    net = HillClimbing(continuous_features="auto").fit(X).network_
    assert {frozenset(edge) for edge in net.edges} == {frozenset(edge) for edge in EDGES}
    assert net.states("g") == ["a", "b", "c"]
    assert not net.impute(X).isna().any(axis=None)


def test_a_latent_node_gives_a_mixture_of_regressions():
    X, options = make_rows(), {"latent": {"g": 2}, "random_state": 0, "max_iter": 3}
    net = fitted(X.drop(columns="g"), **options).network_
    assert_allclose(np.sort(net.table("y")["x"]), [-1, 1.5], atol=0.2)
    again = fitted(X.drop(columns="g"), net, None, **options).network_
    assert_allclose(again.table("y"), net.table("y"), atol=0.02)


def test_a_given_network_keeps_its_continuous_nodes():
    net = fitted(X := make_rows()).network_
    assert_allclose(fitted(X.iloc[:, ::-1], net, None).network_.table("y"), net.table("y"))


def test_a_class_is_predicted_explained_and_saved(tmp_path):
    rows = make_rows()
    X, y = rows[["x", "y"]], rows["g"]
    model = ParameterLearner(edges=EDGES[1:], families="table", continuous_features="auto").fit(
        X, y
    )
    first, second = (model.network_.table(node).to_dict("series") for node in X)
    x, v = X.to_numpy().T[:, :, None]
    logs = np.log(model.network_.table("g").to_numpy())
    logs = logs + norm.logpdf(x, first["intercept"], first["sd"])
    logs += norm.logpdf(
        v, second["intercept"].to_numpy() + second["x"].to_numpy() * x, second["sd"]
    )
    save(model, tmp_path / "model.skbn")
    for copy in model, load(tmp_path / "model.skbn"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.predict_proba(X), softmax(logs, axis=1))
    assert model.score(X, y) > 0.85
    X = X.head(5).mask(np.eye(5, 2, dtype=bool))
    parts = model.explain(X)
    assert_allclose(parts.sum(axis=1), model.predict_log_proba(X).ravel(), atol=1e-12)
    assert not parts.loc[0, "x"].any()
    assert model.plot_explanation(X[:1]).patches
    for reading in model.effects, model.to_html:
        with pytest.raises(ValueError, match="continuous nodes"):
            reading()
    assert not hasattr(model, "feature_importances_")


@pytest.mark.parametrize("share_blank", [0, 0.05])
def test_duplicated_collinear_and_rare_give_finite_answers(share_blank):
    X = make_rows(120).eval("copy = x").eval("total = x + y").eval("far = 1e9 + y / 1000")
    X.loc[:1, "g"] = "rare"
    X = X.mask(np.random.default_rng(1).random(X.shape) < share_blank)
    edges = [*EDGES, ("x", "copy"), ("copy", "y"), ("x", "total"), ("y", "total"), ("y", "far")]
    for model in fitted(X, edges), HillClimbing(continuous_features="auto").fit(X):
        assert np.isfinite(model.score_samples(X)).all()
        assert np.isfinite(model.network_.marginals({"total": 1.0})).all()
        assert np.isfinite(model.edge_strengths_).all()
    rare = fitted(X, edges).network_.table("x").loc["rare"]
    assert_allclose(rare, [X["x"].mean(), X["x"].std(ddof=0)])


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (3.0, {}, "'x' cannot be a continuous node, because its values are all 3"),
        (np.nan, {}, "'x'"),
        ([np.inf, *range(599)], {}, "'x' has the value inf"),
        ("word", {}, "'x', which is not a column of numbers"),
        (range(600), {"categorical_features": ["x"]}, "categorical_features names too"),
        (range(600), {"fitness": "bdeu"}, "'x' can be scored only by"),
        (range(600), {"fitness": np.sum}, "not by a function"),
        (range(600), {"required_edges": [("x", "g")]}, "continuous parent"),
    ],
)
def test_refusals_name_the_column(column, options, message):
    with pytest.raises(ValueError, match=message):
        HillClimbing(continuous_features=["x"], **options).fit(make_rows().assign(x=column))


def test_a_table_takes_no_continuous_parent():
    with pytest.raises(ValueError, match="'g' the continuous parent 'x'"):
        fitted(make_rows(), [("x", "g")])
    with pytest.raises(ValueError, match="'g' the continuous parent 'x'"):
        description_length([("x", "g")], make_rows(), continuous_features="auto")


def test_resamples_keep_the_same_continuous_nodes():
    X = make_rows().assign(rare=np.pad(np.arange(1.0, 7), (0, 594)), once=np.eye(600)[0])
    for chosen in "auto", ["x", "y", "once"]:
        learner = HillClimbing(continuous_features=chosen)
        edges = bootstrap_edges(learner, X, n_resamples=6, random_state=0)
        assert edges.loc[("g", "x")].tolist() == [1, 1]


def test_densities_compare_only_with_densities():
    X, dense = make_rows(), HillClimbing(continuous_features="auto")
    alone = ParameterLearner(continuous_features=["x", "y"])
    assert compare({"dense": dense, "alone": alone}, X, cv=2) is not None
    with pytest.raises(ValueError, match="'x' is continuous, with a density, only in 'dense'"):
        compare({"dense": dense, "bins": HillClimbing()}, X, cv=2)


@pytest.mark.parametrize(("n_distinct", "copies", "total"), [(50, 1000, 50_000), (500, 4, 1000)])
def test_repeated_rows_are_sampled_unless_few_are_distinct(n_distinct, copies, total):
    codes = np.arange(n_distinct, dtype=np.uint16)[None]
    table = make_table(codes, [n_distinct], np.full(n_distinct, float(copies)))
    sample = sample_of(table, 1000, np.random.default_rng(0))
    assert sample.weights.sum() == pytest.approx(total, rel=0.1)


def test_a_few_tied_values_do_not_make_a_group_certain():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"g": ["rare"] * 4 + ["a", "b"] * 500, "x": rng.gamma(5, 1000, 1004)})
    X.loc[:3, "x"] = 0
    squares = (X["x"] - X.groupby("g")["x"].transform("mean")) ** 2
    sd = fitted(X, [("g", "x")]).network_.table("x").loc["rare", "sd"]
    assert sd == pytest.approx(np.sqrt(squares.mean() / 3))


def test_a_column_of_mostly_one_value_is_named():
    X = make_rows().assign(debt=np.arange(600.0).clip(400))
    with pytest.warns(UserWarning, match="Most rows share one value in 'debt'. ") as caught:
        fitted(X, chosen=["debt"])
    assert [warning.filename for warning in caught] == [__file__]


def test_auto_leaves_bins_to_the_columns_that_a_gaussian_cannot_hold():
    X = make_rows().assign(debt=np.arange(600.0).clip(400))
    X.loc[0, "y"] = np.inf
    network = fitted(X, edges=[]).network_
    assert list(network.query("x").index) == ["mean", "sd"]
    assert network.query("y").sum() == pytest.approx(network.query("debt").sum()) == 1


def test_em_does_not_close_in_on_tied_values():
    X = make_rows().assign(g=lambda rows: rows["g"].where(rows.index >= 8, "rare"))
    X.loc[:5, "x"], X.loc[6:7, "x"] = 0.0, np.nan
    assert fitted(X, [("g", "x"), ("x", "y")]).network_.table("x").loc["rare", "sd"] > 0.3


def test_a_value_that_every_group_determines_stays_certain():
    X = pd.DataFrame({"g": ["a", "b", "c"] * 20, "x": [1.0, 1.01, 900.0] * 20})
    net = fitted(X, [("g", "x")], chosen=["x"]).network_
    assert net.query("g", {"x": 1.01})["b"] > 0.99


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("share_blank", [0.01, 0.25])
@pytest.mark.slow
def test_gaps_add_no_edges(name, share_blank, data):
    X = read(data, name)
    X = X.mask(np.random.default_rng(0).random(X.shape) < share_blank)
    found = IBPSOStructureLearner(continuous_features="auto", random_state=0).fit(X).network_
    assert structural_hamming_distance(found, edges_of(name)) == 0


@pytest.mark.parametrize(("name", "column"), [("gaussian-test", "F"), ("clgaussian-test", "G")])
def test_a_mostly_blank_column_keeps_its_parents(name, column, data):
    X = read(data, name)
    X.loc[250:, column] = np.nan
    found = IBPSOStructureLearner(continuous_features="auto", random_state=0).fit(X).network_
    assert {(parent, column) for parent in KNOWN[name][column]} <= set(found.edges)


@pytest.mark.parametrize("chosen", ["auto", None])
def test_blank_rows_leave_the_graph_alone(chosen):
    X = make_rows(300)
    learner = HillClimbing(continuous_features=chosen, n_bins=3)
    edges = learner.fit(X).network_.edges
    assert learner.fit(X.reindex(range(9000))).network_.edges == edges != []


def test_the_first_climb_stands_if_time_ends_before_gaps_are_drawn(monkeypatch):
    X = make_rows().mask(np.random.default_rng(1).random((600, 4)) < 0.1)
    climbed = HillClimbing(continuous_features="auto", n_refinements=0).fit(X).network_.edges
    monkeypatch.setattr(StructureLearning, "_filled", lambda *given: given[-1].limit(deadline=0))
    assert HillClimbing(continuous_features="auto").fit(X).network_.edges == climbed != []


@pytest.mark.parametrize(("n_refinements", "expected"), [(0, [True]), (9, [False] * 2)])
def test_refining_scores_only_whole_rows_and_ends_when_the_graph_stays(n_refinements, expected):
    saw_gaps = []

    class Watched(HillClimbing):
        def _search(self, problem, nodes):
            saw_gaps.append(problem.fitness.table.has_gaps.any())
            return super()._search(problem, nodes)

    X = make_rows().mask(np.random.default_rng(1).random((600, 4)) < 0.1)
    Watched(continuous_features="auto", n_refinements=n_refinements).fit(X)
    assert saw_gaps == expected


def test_drawn_gaps_have_the_expected_counts_and_products():
    X = make_rows(300).mask(np.random.default_rng(1).random((300, 4)) < 0.3)
    learner = HillClimbing(continuous_features="auto", weighting="counts")
    with running("test", learner._run_settings(), 1) as run:
        training = learner._read(X, None, np.full(300, 399.5), None)
        parents = [[X.columns.get_loc(a) for a, b in EDGES if b == node] for node in X]
        arguments = training.columns, parents
        gappy = GaussianLikelihood(*arguments, training.table, 0.5, run.progress())
        first = gappy.expect(gappy.first_guess())
        expected = gappy.iterate(first).statistics
        filled = gappy.fill_in(first, np.random.default_rng(0))
    assert not filled.has_gaps.any() and filled.weights.sum() == pytest.approx(300 * 399.5)
    values = gappy.scales.standardised(values_by_node(filled))
    # EM does not count the gaps of a node with no child, so compare the rows that hold it.
    known = row_per_draw(gappy.table).codes < filled.n_states[:, None]
    k, y = X.columns.get_indexer(["k", "y"])
    with_k, with_y = (gappy._tally(filled.codes, values, filled.weights * known[n]) for n in (k, y))
    assert_allclose(with_k.counts[k], expected.counts[k], atol=300)
    assert_allclose(with_y.products[y], expected.products[y], atol=300)
