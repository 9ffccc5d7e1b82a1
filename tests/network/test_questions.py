"""Interventions, marginals, soft evidence, posterior samples, independence and sensitivity."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.stats import chisquare

from skbnswarm import BayesianNetwork, NaiveBayesClassifier, read_network
from skbnswarm._encoding.columns import Categories
from skbnswarm._inference import elimination


@pytest.fixture(scope="module", params=["asia", "alarm", "insurance", "hepar2"])
def twins(request, data):
    """A network, and pyAgrum's with the same tables: its own reader keeps only seven digits."""
    import pyagrum

    net, theirs = read_network(data / "networks" / f"{request.param}.bif"), pyagrum.BayesNet()
    for node in net.nodes:
        theirs.add(pyagrum.LabelizedVariable(node, "", net.states(node)))
    for node, own, table in zip(net.nodes, net._coded.parents, net._coded.tables):
        for parent in reversed(own):
            theirs.addArc(net.nodes[parent], node)
        theirs.cpt(node).fillWith(table.ravel().tolist())
    return net, theirs


def infer(theirs, evidence):
    import pyagrum

    engine = pyagrum.LazyPropagation(theirs)
    engine.setEvidence(evidence)
    return engine


def some_values(net, seed, count):
    return net.sample(1, random_state=seed).iloc[0].sample(count, random_state=seed).to_dict()


@pytest.mark.parametrize("seed", range(3))
def test_marginals_and_soft_evidence_agree_with_pyagrum(twins, seed):
    (net, theirs), rng = twins, np.random.default_rng(seed)
    values = some_values(net, seed, 5)
    hard = dict(list(values.items())[:seed])
    soft = {node: rng.uniform(0, 9, len(net.states(node))).tolist() for node in list(values)[3:]}
    likelihoods = {node: dict(zip(net.states(node), own)) for node, own in soft.items()}
    ours, engine = net.marginals(hard, likelihoods=likelihoods), infer(theirs, hard | soft)
    for node in net.nodes:
        assert ours[node].index.tolist() == net.states(node)
        assert_allclose(ours[node], engine.posterior(node).toarray(), atol=1e-9)
        assert_allclose(net.query(node, hard, likelihoods=likelihoods), ours[node], atol=1e-12)


def test_interventions_agree_with_pyagrums_do_calculus(data):
    import pyagrum

    path = data / "networks" / "asia.bif"
    net, model = read_network(path), pyagrum.CausalModel(pyagrum.loadBN(str(path)))
    pairs = [("lung", "dysp"), ("bronc", "dysp"), ("either", "dysp"), ("bronc", "lung")]
    for cause, effect in pairs:
        values = {cause: "yes"}
        impact = pyagrum.causalImpact(model, on=effect, doing=cause, values=values)[1]
        assert_allclose(net.do(values).query(effect), impact.toarray(), atol=1e-6)
        assert not np.allclose(net.query(effect, values), impact.toarray(), atol=1e-3)


def test_do_cuts_the_parents_and_leaves_the_original(mixed):
    edges, forced = mixed.edges, mixed.do({"age": 30, 2: True})
    assert forced.edges == [edge for edge in edges if edge[1] not in ("age", "owner")]
    assert forced.query("age").tolist() == [0, 0, 1, 0] and mixed.edges == edges
    assert_allclose(forced.query("town"), mixed.query("town"))
    assert_allclose(forced.query("rooms"), mixed.table("rooms").loc[True])
    for value in ("maybe", None, [True]):
        with pytest.raises(ValueError, match="'owner' has no state"):
            mixed.do({"owner": value})


@pytest.mark.parametrize("value", [7, 3, 1.4, -1, "7", "false", np.inf])
def test_a_number_that_is_no_state_is_not_taken_for_the_nearest(mixed, value):
    """Rooms are 1, 2 or 4."""
    for ask in (
        lambda: mixed.effect("rooms", "since", (1, value)),
        lambda: mixed.effect("owner", "rooms", (False, True), state=value),
        lambda: mixed.do({"rooms": {value: 1}}),
        lambda: mixed.query("owner", {"rooms": value}),
        lambda: mixed.probability({"rooms": [2, value]}),
    ):
        with pytest.raises(ValueError, match=r"'rooms' has no state .* 1, 2, 4"):
            ask()


@pytest.mark.parametrize("value", [1.0, "1", " 1.0", True, "true", np.float32(1), 0.1 * 3 / 0.3])
def test_any_spelling_of_a_number_finds_its_state(mixed, value):
    assert mixed.query("rooms", {"rooms": value}).tolist() == [1, 0, 0]


def test_marginals_too_large_for_one_pass_are_found_node_by_node(build):
    """Each pair of 30 roots has a child: together they form one clique, but no node needs it."""
    pairs = [[a, b] for a in range(30) for b in range(a)]
    net = build([f"n{n}" for n in range(30 + len(pairs))], [[]] * 30 + pairs)
    first, second = (net.table(node).iloc[0] for node in (1, 0))
    assert_allclose(net.marginals()["n30"], np.outer(first, second).ravel() @ net.table(30))


def test_marginals_keep_each_nodes_own_labels():
    net = BayesianNetwork.from_tables({"z": {True: 0.3, False: 0.7}, "a": {0: 0.1, 1: 0.9}})
    result = net.marginals({"z": False})
    assert [str(state) for _, state in result.index] == ["True", "False", "0", "1"]
    assert result.index.names == ["node", "state"] and result["a"].loc[1] == pytest.approx(0.9)
    assert result["z"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({True: 1}, "lack False"),
        ({True: 1, False: -1}, "0 or more"),
        ({True: 1, False: np.nan}, "finite"),
        ({True: 0, False: 0}, "all 0"),
        ({True: 1, "True": 2}, "two weights"),
        ({"perhaps": 1}, "no state 'perhaps'"),
        ({True: 0, False: 1}, "impossible"),
    ],
)
def test_bad_likelihoods(mixed, weights, message):
    with pytest.raises(ValueError, match=message):
        mixed.marginals({"owner": True}, likelihoods={"owner": weights})


def test_samples_follow_the_posterior(mixed, monkeypatch):
    evidence, free = {"rooms": 4, "town": "Oslo"}, ["age", "owner", "since"]
    rows = mixed.sample(20_000, evidence=evidence, random_state=0)
    assert set(rows["rooms"]) == {4} and set(rows["town"]) == {"Oslo"}
    expected = mixed.query(free, evidence)
    counts = rows[free].astype(object).replace({np.nan: "(missing)"}).value_counts().to_dict()
    seen = [counts.get(states, 0) for states in expected.index]
    assert chisquare(seen, expected * len(rows)).pvalue > 0.01
    few = mixed.sample(50, evidence=evidence, random_state=0)
    monkeypatch.setattr(elimination, "_CODES_PER_CHUNK", 42)
    assert_frame_equal(mixed.sample(50, evidence=evidence, random_state=0), few)
    assert mixed.sample(0, evidence=evidence).shape == (0, 6)


def test_samples_given_rare_evidence(alarm):
    leaves = [node for node in alarm.nodes if node not in dict(alarm.edges)]
    evidence = {node: alarm.query(node).idxmin() for node in leaves}
    assert alarm.log_likelihood(pd.DataFrame([evidence]))[0] < np.log(1e-8)
    rows = alarm.sample(10_000, evidence=evidence, random_state=np.random.default_rng(0))
    shares = [rows[node].value_counts(normalize=True, sort=False) for node in alarm.nodes]
    assert_allclose(np.concatenate(shares), alarm.marginals(evidence), atol=0.02)


def test_impossible_evidence_is_refused_by_every_question():
    net = BayesianNetwork.from_tables({"a": {"x": 1, "y": 0}, "b": {"x": 0.5, "y": 0.5}})
    for ask in (net.marginals, net.sensitivity, net.sample):
        with pytest.raises(ValueError, match="impossible"):
            ask(*[1] * (ask != net.marginals), evidence={"a": "y"})


def test_independence_agrees_with_bnlearn(alarm, data, run_r, tmp_path):
    rng = np.random.default_rng(0)
    cases = [rng.permutation(alarm.nodes)[: rng.integers(2, 9)].tolist() for _ in range(300)]
    (tmp_path / "cases").write_text("".join(" ".join(case) + "\n" for case in cases))
    code = (
        "a <- commandArgs(TRUE); g <- bn.net(read.bif(a[1])); "
        "for (v in strsplit(readLines(a[2]), ' ')) cat(dsep(g, v[1], v[2], v[-(1:2)]), '')"
    )
    theirs = run_r(code, data / "networks" / "alarm.bif", tmp_path / "cases").split()
    ours = [alarm.is_independent(a, b, given) for a, b, *given in cases]
    assert ours == [word == "TRUE" for word in theirs] and 50 < sum(ours) < 250


def test_independence_takes_one_node_or_several(mixed):
    assert mixed.is_independent("alone", ["town", 1]) and not mixed.is_independent([5, 0], "age")
    assert mixed.is_independent("town", "rooms", given="owner")
    assert not mixed.is_independent("town", "rooms", given={"owner": True, "since": None})
    with pytest.raises(ValueError, match="two of them have 'age'"):
        mixed.is_independent("town", "age", ["age"])


def test_sensitivity_is_the_fall_in_entropy(twins):
    net, theirs = twins
    *evidence, (target, _) = some_values(net, 1, 3).items()
    evidence = dict(evidence)
    ours = net.sensitivity(target, evidence)
    assert ours.is_monotonic_decreasing and set(ours.index) == set(net.nodes) - {target}
    expected = pd.Series(0.0, ours.index)
    others = [node for node in ours.index if node not in evidence]
    before = infer(theirs, evidence)
    expected[others] = [before.posterior(node).entropy() for node in others]
    for state, chance in zip(net.states(target), before.posterior(target).toarray()):
        if chance:
            after = infer(theirs, evidence | {target: state})
            expected[others] -= [chance * after.posterior(node).entropy() for node in others]
    assert_allclose(ours, expected * np.log(2), atol=1e-9)


def test_a_question_about_the_class_gives_the_caveat(build):
    net = build("aby", [[2], [2], []], caveat="Not the whole model.")
    about_the_class = [
        lambda: net.query(["a", "y"]),
        lambda: net.do({"a": "no"}).query("y"),
        lambda: net.predict(pd.DataFrame({"a": ["no"]}), "y"),
        lambda: net.sensitivity("y"),
        lambda: net.marginals(),
        lambda: net.most_probable(),
    ]
    for ask in about_the_class:
        with pytest.warns(UserWarning, match="Not the whole model") as caught:
            ask()
        assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        net.query("a"), net.marginals({"y": "no"})
        NaiveBayesClassifier().fit([[0], [1]], [0, 1]).network_.query("class")


def test_impute_gives_a_row_that_the_network_allows():
    soil = pd.Index(["sand", "clay", "loam"], name="soil")
    water = pd.DataFrame({"dry": [1, 0, 0], "wet": [0, 1, 1]}, soil)
    net = BayesianNetwork.from_tables({"soil": pd.Series([0.4, 0.3, 0.3], soil), "water": water})
    X = pd.DataFrame({"soil": [None, "clay", None], "water": [None, None, "dry"]})
    assert [net.predict(X, node)[0] for node in X] == ["sand", "wet"]
    assert net.impute(X).to_numpy().tolist() == [["sand", "dry"], ["clay", "wet"], ["sand", "dry"]]


def test_impute_avoids_a_value_that_leaves_another_gap_without_one():
    columns = [Categories("a", ("x", "y")), Categories("b", ("u",), pooled=("v", "w"))]
    net = BayesianNetwork(columns, [[], [0]], [np.array([0.7, 0.3]), np.array([[0, 1.0], [1, 0]])])
    filled = net.impute(pd.DataFrame({"a": [None, "x"], "b": [None, None]}))
    assert filled.to_numpy().tolist() == [["y", "u"], ["x", "u"]]


def test_imputed_reference_rows_are_possible(twins):
    net, _ = twins
    rows = net.sample(100, random_state=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.7)
    filled = net.impute(rows)
    assert np.isfinite(net.log_likelihood(filled)).all() and filled.notna().all(axis=None)
    assert_frame_equal(filled.mask(rows.isna()), rows)


def test_from_tables_is_the_inverse_of_table(mixed, alarm):
    for net in (mixed, alarm):
        shuffled = {node: net.table(node).sample(frac=1, random_state=0) for node in net.nodes}
        copy = BayesianNetwork.from_tables(shuffled)
        assert copy.edges == net.edges
        for node in net.nodes:
            assert_frame_equal(copy.table(node), net.table(node), check_exact=True)
        rows = net.sample(40, random_state=0)  # With gaps, where those are a state.
        assert_array_equal(copy.log_likelihood(rows), net.log_likelihood(rows))


def test_with_table_reads_labels_keeps_bins_and_can_change_parents(mixed):
    before = mixed.table("owner")
    turned = mixed.with_table("owner", before.swaplevel().iloc[::-1, ::-1])
    assert_allclose(turned.marginals({"age": 30}), mixed.marginals({"age": 30}))
    rounded = pd.DataFrame([[0.33] * 3], columns=[4, 2, 1])
    cut = mixed.with_table("rooms", rounded)
    assert ("owner", "rooms") in set(mixed.edges) - set(cut.edges)
    assert_allclose(cut.query("rooms"), 1 / 3)
    assert_frame_equal(mixed.table("owner"), before)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.iloc[:1], "one row for a='yes'; it has 0"),
        (lambda t: t.iloc[[0, 0, 1]], "one row for a='no'; it has 2"),
        (lambda t: t.rename(index={"no": "No?"}), "'a', which has no state 'No\\?'"),
        (lambda t: t.set_axis(["no", "no"], axis=1), "one column for b='no'; it has 2"),
        (lambda t: t.reset_index(drop=True), "index must name each parent"),
        (lambda t: t.rename_axis("z"), "unknown parent. There is no node 'z'"),
        (lambda t: t.rename_axis("c"), "cycle"),
        (lambda t: t.rename_axis("b"), "cycle"),
        (lambda t: t * 100, "sum to 1 in each row; row 'no'"),
        (lambda t: t.assign(no=1.5, yes=-0.5), "has 1.5, -0.5"),
        (lambda t: t.assign(no="half"), "has 'half'"),
    ],
)
@pytest.mark.parametrize("whole", [False, True])
def test_a_bad_table_is_named(build, spoil, message, whole):
    net = build("abc", [[], [0], [1]])
    tables = {node: net.table(node) for node in net.nodes} | {"b": spoil(net.table("b"))}
    with pytest.raises(ValueError, match=message):
        BayesianNetwork.from_tables(tables) if whole else net.with_table("b", tables["b"])
