"""Regression nodes: their coefficients, the choice of form, and learning with them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit

from skbnswarm import (
    BayesianNetwork,
    IBPSOStructureLearner,
    OSIStructureLearner,
    ParameterLearner,
    load,
    read_network,
    save,
)
from skbnswarm._search.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore:No exact answer", "ignore:For .* of the population")

EDGES = [(parent, child) for parent in ("x", "g") for child in ("ill", "kind", "y")]
NHANES_TIERS = [
    ["age", "sex", "race"],
    ["educ", "income"],
    ["smoked", "active", "alcohol"],
    ["bmi"],
    ["sbp", "hdl", "hba1c"],
    ["diabetes"],
    ["heart_attack", "stroke"],
]


def make_rows(n_rows=2000):
    rng = np.random.default_rng(0)
    x = rng.normal(50, 10, n_rows)
    g = rng.integers(3, size=n_rows)
    logits = np.outer(x - 50, [0, 0.05, -0.04]) + np.outer(g == 1, [0, 1, 0.5])
    return pd.DataFrame({
        "x": x,
        "g": np.array(list("abc"))[g],
        "ill": 1 * (rng.logistic(size=n_rows) < 0.08 * (x - 55) + 0.6 * g),
        "kind": np.array(list("uvw"))[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)],
        "y": 3 + 0.2 * x - g + rng.normal(size=n_rows),
    })  # fmt: skip


def network_of(X, edges=EDGES, weights=None, **settings):
    learner = ParameterLearner(edges=edges, **{"continuous_features": "auto", **settings})
    return learner.fit(X, sample_weight=weights).network_


def confounded(n_rows=3000):
    """The true effect of t on y is -0.106."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(n_rows, 5))
    t = rng.random(n_rows) < expit(0.5 * z.sum(axis=1))
    y = rng.random(n_rows) < expit(-1 + 0.6 * z.sum(axis=1) - 0.7 * t)
    edges = [*((f"z{i}", child) for i in range(5) for child in "ty"), ("t", "y")]
    return pd.DataFrame(z).add_prefix("z").assign(t=t, y=y), edges


def survey(data, name):
    return pd.read_csv(data / "surveys" / f"{name}.csv.gz")


@pytest.mark.parametrize(
    ("node", "model"), [("y", smf.ols), ("ill", smf.logit), ("kind", smf.mnlogit)]
)
def test_coefficients_and_errors_agree_with_statsmodels(node, model):
    X = make_rows()
    ours = network_of(X).coefficients(node)
    theirs = model(f"{node} ~ x + g", X.assign(kind=X["kind"].map("uvw".index))).fit()
    names = {"intercept": "Intercept", "x": "x", "g=b": "g[T.b]", "g=c": "g[T.c]"}
    order = [names[term] for term in ours.index.get_level_values("term")[:4]]
    assert_allclose(ours["coefficient"], theirs.params.loc[order].to_numpy().T.ravel(), rtol=1e-5)
    assert_allclose(ours["standard_error"], theirs.bse.loc[order].to_numpy().T.ravel(), rtol=1e-5)


def test_a_linear_gaussian_has_errors_too_and_a_table_says_why_not():
    X = make_rows()
    net = network_of(X, [("x", "y"), ("g", "ill")])
    theirs = smf.ols("y ~ x", X).fit()
    assert_allclose(net.coefficients("y"), np.column_stack([theirs.params, theirs.bse]), rtol=1e-6)
    with pytest.raises(ValueError, match="'ill' is a table"):
        net.coefficients("ill")
    forced = network_of(X, [("g", "ill")], families="additive").coefficients("ill")
    assert_allclose(forced["coefficient"], smf.logit("ill ~ g", X).fit().params, rtol=1e-5)


def test_a_weight_is_so_many_rows():
    X = make_rows(500)
    weights = 1 + np.arange(500) % 3
    weighted = network_of(X, weights=weights, weighting="counts")
    copied = network_of(X.loc[X.index.repeat(weights)], weighting="counts")
    for node in "ill", "y":
        assert_allclose(weighted.coefficients(node), copied.coefficients(node), rtol=1e-5)


@pytest.mark.parametrize(("chosen", "tolerance"), [(None, 0.03), ("auto", 0.02)])
def test_five_confounders_leave_the_effect(chosen, tolerance):
    net = network_of(*confounded(), continuous_features=chosen)
    assert net.effect("t", "y", (False, True))["difference"] == pytest.approx(-0.106, abs=tolerance)


@pytest.mark.parametrize("chosen", [["wt82_71"], "auto"], ids=str)
@pytest.mark.parametrize(("n_confounders", "kilos"), [(3, 3.06), (5, 3.15), (7, 3.21), (9, 3.35)])
def test_quitting_smoking_adds_weight(data, chosen, n_confounders, kilos):
    X = survey(data, "nhefs")
    edges = [(z, child) for z in X.columns[:n_confounders] for child in ("qsmk", "wt82_71")]
    net = network_of(X, [*edges, ("qsmk", "wt82_71")], continuous_features=chosen)
    assert net.effect("qsmk", "wt82_71", (0, 1))["difference"] == pytest.approx(kilos, abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [None, "auto"])
def test_the_known_risks_in_nhanes(data, chosen):
    required = [(parent, "diabetes") for parent in ("age", "bmi", "sex")] if chosen else None
    learner = IBPSOStructureLearner(
        tiers=NHANES_TIERS, required_edges=required, continuous_features=chosen, random_state=0
    )
    net = learner.fit(survey(data, "nhanes")).network_
    for cause, values in ("age", (30, 70)), ("bmi", (22, 35)), ("hba1c", (5.5, 7)):
        assert net.effect(cause, "diabetes", values)["ratio"] > 1.8
    assert net.effect("smoked", "heart_attack", ("no", "yes"))["ratio"] == pytest.approx(
        1.9, abs=0.4
    )
    assert net.effect("diabetes", "heart_attack", ("no", "yes"))["ratio"] == pytest.approx(
        2.4, abs=0.5
    )
    assert net.query("diabetes", {"hba1c": 9})["yes"] > 0.6


def test_auto_takes_a_table_for_an_interaction_and_a_regression_for_a_sum():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((3000, 3)) < 0.5, columns=list("abc"))
    X["parity"] = (X.sum(axis=1) + (rng.random(3000) < 0.1)) % 2 == 1
    X["sum"] = rng.logistic(size=3000) < X[list("abc")].sum(axis=1) - 1.5
    edges = [(parent, child) for parent in "abc" for child in ("parity", "sum")]
    assert network_of(X, edges).families[["parity", "sum"]].tolist() == ["table", "additive"]
    assert (network_of(X, edges, families="table").families == "table").all()
    assert network_of(X, edges, families="additive").families["parity"] == "additive"


def test_a_tables_empty_row_leans_on_the_regression():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(60_000, 4)), columns=list("abcd")).query("a+b+c+d < 4")
    logits = X.sum(axis=1) - 2 + 0.4 * (X.sum(axis=1) % 2)
    X = X.assign(y=rng.logistic(size=len(X)) < logits)
    leaning, plain = (
        network_of(X, [(p, "y") for p in "abcd"], families=f) for f in ("auto", "table")
    )
    unseen = dict.fromkeys("abcd", 1)
    assert leaning.families["y"] == "table"
    assert leaning.query("y", unseen)[True] > 0.88 > 0.83 > plain.query("y", unseen)[True]


def test_a_curve_is_followed_only_where_there_is_one():
    X = make_rows(4000)
    X["bent"] = np.random.default_rng(1).logistic(size=4000) < ((X["x"] - 50) / 10) ** 2 - 1
    net = network_of(X, [("x", "bent"), ("x", "ill")])
    assert net.coefficients("ill").index.tolist() == ["intercept", "x"]
    found = [net.query("bent", {"x": x})[True] for x in (35, 50, 65)]
    assert_allclose(found, expit([1.25, -1, 1.25]), atol=0.05)


def test_slopes_are_shared_unless_they_differ():
    X = make_rows()
    assert network_of(X).table("y")["x"].std() < 1e-12
    differing = network_of(X.assign(y=X["y"] + 0.1 * X["x"] * (X["g"] == "b")))
    assert_allclose(differing.table("y")["x"], [0.2, 0.3, 0.2], atol=0.015)


def test_skew_gives_no_edges_and_keeps_the_means():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(2000, 10))).add_prefix("n")
    X = X.join(pd.DataFrame(rng.choice(list("abcd"), (2000, 5))).add_prefix("c"))
    net = IBPSOStructureLearner(continuous_features="auto", random_state=0).fit(X).network_
    assert len(net.edges) <= 1
    assert net.coefficients("n0").attrs["response"] == "log(n0)"
    assert net.query("n0")["mean"] == pytest.approx(X["n0"].mean(), rel=0.01)


def test_a_heap_of_zeros_gets_no_tail_past_the_data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ash": np.where(rng.random(1000) < 0.45, 0, rng.normal(120, 30, 1000))})
    found = network_of(X, []).query("ash")
    assert_allclose(found, X["ash"].agg(["mean", "std"]), rtol=0.25)


@pytest.mark.parametrize("column", ["x", "y"])
def test_a_few_wild_cells_bend_no_slope(column):
    X = make_rows()
    clean = network_of(X)
    X.loc[:4, column] = -999
    wild = network_of(X)
    for node in "y", "ill":
        assert_allclose(*(net.coefficients(node).loc["x"] for net in (wild, clean)), rtol=0.02)
    assert wild.query("y", {"x": 65, "g": "a"})["mean"] == pytest.approx(16, abs=0.15)


def test_a_far_group_that_follows_the_line_keeps_its_slope():
    X = make_rows()
    X.loc[:19, ["x", "y"]] += [1000, 200]
    assert network_of(X).query("y", {"x": 1050, "g": "a"})["mean"] == pytest.approx(213, abs=1)


def test_row_numbers_are_no_measurement():
    X = make_rows(300).assign(row=np.random.default_rng(0).permutation(300) + 1)
    net = network_of(X)
    assert [node for node in net.nodes if not net.states(node)] == ["x", "y"]


def test_two_dozen_parents_need_no_table():
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=(3000, 24))
    X = pd.DataFrame(codes.astype(str)).add_prefix("p")
    X["y"] = rng.logistic(size=3000) < (codes == 0).sum(axis=1) - 5
    edges = [(parent, "y") for parent in X.columns[:-1]]
    for learner in ParameterLearner(edges=edges), IBPSOStructureLearner(required_edges=edges):
        net = learner.fit(X).network_
        assert net.query("y")[True] == pytest.approx(X["y"].mean(), abs=0.02)
        assert len(pickle.dumps(learner)) < 200_000
    with pytest.raises(ValueError, match="The table of 'y' would have"):
        net.table("y")
    with pytest.raises(ValueError, match="The table of 'y' would have"):
        network_of(X, edges, families="table")


@pytest.mark.parametrize("chosen", [None, "auto"])
def test_em_undoes_gaps_that_depend_on_the_outcome(chosen):
    X = make_rows(6000)[["x", "g", "ill"]]
    lost = np.random.default_rng(1).random((6000, 3)) < [0.4, 0.4, 0]
    gappy = X.mask(lost & (X[["ill"]] == 1).to_numpy())
    settings = {"continuous_features": chosen, "binning": {} if chosen else {"x": [42, 50, 58]}}
    whole, mended, dropped = (
        network_of(rows, [("x", "ill"), ("g", "ill")], **settings).query(
            "ill", {"x": 55, "g": "b"}
        )[1]
        for rows in (X, gappy, gappy.dropna())
    )
    assert abs(mended - whole) < 0.02 < 0.15 < abs(dropped - whole)


@pytest.mark.parametrize("kind", [IBPSOStructureLearner, OSIStructureLearner])
def test_a_search_gives_a_discrete_node_continuous_parents(kind):
    tiers = [["x", "g"], ["ill", "kind", "y"]]
    learner = kind(continuous_features="auto", tiers=tiers, random_state=0)
    assert set(learner.fit(make_rows()).network_.edges) == set(EDGES)
    learner.set_params(
        forbidden_edges=[("x", "kind")], required_edges=[("y", "ill")], max_parents=2
    )
    edges = learner.fit(make_rows()).network_.edges
    assert ("y", "ill") in edges and ("x", "kind") not in edges
    assert pd.Series([child for _, child in edges]).value_counts().max() == 2


def test_only_mdl_has_regressions():
    X = confounded(1000)[0]
    assert (IBPSOStructureLearner(fitness="bdeu").fit(X).network_.families == "table").all()
    assert (IBPSOStructureLearner(random_state=0).fit(X).network_.families == "additive").any()
    with pytest.raises(ValueError, match="families='additive' can be scored only"):
        IBPSOStructureLearner(fitness="k2", families="additive").fit(X)


@pytest.mark.parametrize("families", ["auto", "table"])
@pytest.mark.parametrize("chosen", [None, "auto"])
def test_a_mostly_blank_hub_keeps_its_children(chosen, families):
    rng = np.random.default_rng(0)
    # Bins of a continuous hub would leave its children truly dependent.
    hub = rng.normal(size=2000) if chosen else rng.integers(3, size=2000)
    X = pd.DataFrame(hub[:, None] + rng.normal(size=(2000, 6))).add_prefix("c")
    X["hub"] = np.where(rng.random(2000) < 0.8, np.nan, hub)
    learner = IBPSOStructureLearner(continuous_features=chosen, families=families, random_state=0)
    assert ["hub" in edge for edge in learner.fit(X).network_.edges] == [True] * 6


@pytest.mark.parametrize("chosen", [None, "auto"])
def test_a_class_is_predicted_and_everything_is_saved(chosen, tmp_path):
    X = make_rows().assign(skewed=lambda rows: np.exp(rows["y"] / 2))
    y = X.pop("ill")
    model = ParameterLearner(edges=[*EDGES, ("x", "skewed")], continuous_features=chosen).fit(X, y)
    rows = X[:20].mask(np.eye(20, 5, dtype=bool))
    expected = model.network_.predict_proba(rows, "ill")
    save(model, tmp_path / "model.skbn")
    save(model.network_, tmp_path / "net.skbn")
    for copy in model, load(tmp_path / "model.skbn"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.predict_proba(rows), expected)
    assert_allclose(model.explain(rows).sum(axis=1), np.log(expected).to_numpy().ravel(), atol=1e-9)
    for node in "ill", "kind", "y", "skewed":
        if model.network_.families[node] == "additive":
            assert_frame_equal(
                load(tmp_path / "net.skbn").coefficients(node), model.network_.coefficients(node)
            )
    assert model.edge_strengths_["x", "y"] > model.edge_strengths_["x", "ill"] > 0.02


def test_a_regression_is_exported_as_its_table(tmp_path):
    net = network_of(make_rows(), continuous_features=None)
    assert net.families["ill"] == "additive"
    net.to_file(tmp_path / "net.xdsl")
    assert_allclose(
        read_network(tmp_path / "net.xdsl").marginals({"ill": 1}), net.marginals({"ill": 1})
    )
    with pytest.raises(
        ValueError, match="'ill' has no table, because it has the continuous parent"
    ):
        network_of(make_rows()).table("ill")


@pytest.mark.parametrize("share_blank", [0, 0.2])
def test_an_experts_tables_count_as_rows(share_blank):
    rain = pd.Index(["no", "yes"], name="rain")
    grass = pd.DataFrame({"dry": [0.9, 0.3], "wet": [0.1, 0.7]}, index=rain)
    expert = BayesianNetwork.from_tables({"rain": {"no": 0.5, "yes": 0.5}, "grass": grass})
    X = pd.DataFrame({"rain": "no", "grass": ["dry"] * 80 + ["wet"] * 20})
    X = pd.concat([X, pd.DataFrame({"rain": "no", "grass": [None] * int(100 * share_blank)})])
    table = network_of(X, expert, prior_rows=200, weighting="counts").table("grass")
    assert_allclose(table["wet"], [(20 + 100 * 0.1) / 200, 0.7], rtol=1e-6)
    with pytest.raises(ValueError, match="prior_rows needs a network"):
        network_of(X, expert.edges, prior_rows=10)


def test_an_experts_regressions_count_as_rows():
    X = make_rows()
    expert = network_of(X)
    X["y"] += 0.2 * (X["x"] - 50)
    slopes = [
        network_of(X, expert, prior_rows=n).coefficients("y").loc["x", "coefficient"]
        for n in (1, 2000, 1e6)
    ]
    assert_allclose(slopes, [0.4, 0.3, 0.2], atol=0.01)


def test_a_latent_node_may_be_a_regressions_parent():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    hidden = rng.random(1000) < expit(2 * x)
    X = pd.DataFrame({"x": x, "y": 5 * hidden + rng.normal(size=1000)})
    net = network_of(X, [("x", "h"), ("h", "y")], latent={"h": 2}, random_state=0, max_iter=2)
    assert abs(net.coefficients("h").loc["x", "coefficient"]) == pytest.approx(2, abs=0.3)


def test_many_coins_get_few_edges():
    X = pd.DataFrame(np.random.default_rng(0).random((100, 150)) < 0.5)
    tables, default = (
        IBPSOStructureLearner(families=families, max_iter=2, random_state=0).fit(X).network_.edges
        for families in ("table", "auto")
    )
    assert len(default) < len(tables) / 10


def test_no_regression_gains_a_term_once_time_is_up(monkeypatch):
    X = make_rows().assign(y=lambda rows: rows["y"] + (rows["x"] - 50) ** 2 / 50)
    assert network_of(X).coefficients("y").index.str.contains("curve").any()
    monkeypatch.setattr(Progress, "in_time", lambda self: False)
    assert not network_of(X).coefficients("y").index.str.contains("curve").any()
