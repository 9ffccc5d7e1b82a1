import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy.stats import chisquare
from sklearn.metrics import mutual_info_score

from skbnswarm import BayesianNetwork
from skbnswarm._encoding.columns import Categories
from skbnswarm._network import filling as module
from skbnswarm._network.strength import edge_strengths


def joint_of(net):
    families = [(table, [*net._coded.parents[v], v]) for v, table in enumerate(net._coded.tables)]
    return np.einsum(*itertools.chain(*families), range(len(families)))


@pytest.fixture
def copycat():
    """b always equals a."""
    columns = [Categories(name, ("no", "yes")) for name in "abc"]
    tables = [np.array([0.4, 0.6]), np.eye(2), np.array([0.5, 0.5])]
    return BayesianNetwork(columns, [[], [0], []], tables)


def test_structure(mixed):
    assert mixed.nodes == ["town", "age", "owner", "rooms", "since", "alone"]
    assert mixed.edges[:3] == [("town", "age"), ("age", "owner"), ("town", "owner")]
    assert mixed.states("age") == ["(-inf, 1]", "(1, 20]", "(20, inf)", "(missing)"]
    assert mixed.states(3) == [1, 2, 4]
    assert mixed.markov_blanket("rooms") == ["age", "owner", "since"]
    assert mixed.markov_blanket("alone") == []
    assert repr(mixed) == "<BayesianNetwork: 6 nodes, 6 edges>"


def test_tables_are_labelled_copies(mixed):
    table = mixed.table("owner")
    assert table.index.names == ["age", "town"] and table.columns.name == "owner"
    assert_array_equal(table.loc[("(1, 20]", "(other)")], mixed._coded.tables[2][1, 2])
    assert mixed.table("alone").shape == (1, 3)
    table.iloc[:] = 0.0
    assert_allclose(mixed.table("owner").sum(axis=1), 1)


@pytest.mark.parametrize(
    ("node", "message"),
    [("agee", "Did you mean 'age'"), ("?", "are 'town', 'age'"), (6, "0 to 5"), (True, "no node")],
)
def test_an_unknown_node_is_named(mixed, node, message):
    with pytest.raises(ValueError, match=message):
        mixed.query("town", {node: 1})


def test_query_takes_values_in_the_users_units(mixed):
    evidence = {"town": "Ulm", "age": 20, "since": pd.Timestamp("1970-03-01")}
    joint = joint_of(mixed)[2, 1, :, :, 1].sum(axis=-1).T
    result = mixed.query(["rooms", "owner"], evidence)
    assert_allclose(result, (joint / joint.sum()).ravel())
    assert result.index.names == ["rooms", "owner"] and result.index[1] == (1, True)
    by_label = {0: "(other)", "age": "(1, 20]", "since": mixed.states("since")[1]}
    assert_series_equal(mixed.query([3, 2], pd.Series(by_label)), result)


def test_a_gap_is_its_state_or_else_unknown(mixed):
    joint = joint_of(mixed)[:, 3].sum(axis=(1, 2, 3, 4))
    assert_allclose(mixed.query("town", {"age": None, "owner": pd.NA}), joint / joint.sum())


def test_an_unseen_value_is_refused_with_the_nearest_state(mixed):
    with pytest.raises(ValueError, match=r"'town' has no state 'Olso'.*Did you mean 'Oslo'"):
        mixed.query("age", {"town": "Olso"})


def test_evidence_on_a_target_holds(mixed):
    both = mixed.query(["town", "owner"], {"owner": True}).unstack()
    assert_allclose(both.loc[mixed.states("town")][True], mixed.query("town", {"owner": True}))


@pytest.mark.parametrize("target", [[], ["age", 1]])
def test_targets_must_be_distinct(mixed, target):
    with pytest.raises(ValueError, match="each once"):
        mixed.query(target)


def test_evidence_must_be_values_by_node(mixed):
    with pytest.raises(TypeError, match="map nodes to values"):
        mixed.query("age", ["Oslo"])
    with pytest.raises(ValueError, match="'town' must be a value, a list or an interval"):
        mixed.query("age", {"town": {"Oslo": 0.5}})


def test_impossible_evidence(copycat):
    evidence = {"a": "no", "b": "yes"}
    for target in "abc":
        with pytest.raises(ValueError, match="impossible"):
            copycat.query(target, evidence)
    with pytest.raises(ValueError, match="impossible"):
        copycat.most_probable(evidence)
    X = pd.DataFrame({"a": ["no", "no"], "b": ["no", "yes"]}, index=["fine", "odd"])
    with pytest.raises(ValueError, match="in row odd is impossible"):
        copycat.predict(X, "c")
    assert_allclose(copycat.log_likelihood(X), [np.log(0.4), -np.inf])


def test_too_many_joint_states_are_refused(alarm):
    with pytest.raises(ValueError, match=r"joint states; the limit is 16,777,216"):
        alarm.query(alarm.nodes)


def test_most_probable(mixed):
    joint = joint_of(mixed)[:, 2:3]
    codes = np.add(np.unravel_index(joint.argmax(), joint.shape), [0, 2, 0, 0, 0, 0])
    expected = {node: mixed.states(node)[code] for node, code in zip(mixed.nodes, codes)}
    assert mixed.most_probable({"age": 33}).to_dict() == expected


@pytest.mark.slow
def test_queries_agree_with_pgmpy(shared):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    # Its reader is slow on these files; test_bif.py checks our reading of them.
    net, _ = shared
    model = DiscreteBayesianNetwork(net.edges)
    model.add_nodes_from(net.nodes)
    for node in net.nodes:
        table = net.table(node)
        parents = [name for name in table.index.names if name]
        states = {member: net.states(member) for member in [node, *parents]}
        sizes = [len(states[parent]) for parent in parents]
        model.add_cpds(TabularCPD(node, table.shape[1], table.to_numpy().T, parents, sizes, states))
    peer, rng = VariableElimination(model), np.random.default_rng(0)
    for n_targets, (_, row) in zip([1, 1, 2], net.sample(3, random_state=0).iterrows()):
        nodes = rng.permutation(net.nodes).tolist()
        targets, evidence = nodes[:n_targets], row[nodes[2:7]].to_dict()
        theirs = peer.query(targets, evidence, show_progress=False)
        expected = theirs.values.transpose([theirs.variables.index(node) for node in targets])
        assert_allclose(net.query(targets, evidence), expected.ravel(), atol=1e-9)


@pytest.mark.slow
def test_every_leaf_as_evidence(shared):
    """The hardest usual case, in which no node can be pruned."""
    net, _ = shared
    row = net.sample(1, random_state=0)
    leaves = sorted(set(net.nodes) - {parent for parent, _ in net.edges})
    evidence, target = row.iloc[0][leaves], net.edges[0][0]
    ratio = net.log_likelihood(row[[*leaves, target]]) - net.log_likelihood(row[leaves])
    assert_allclose(np.log(net.query(target, evidence)[row.at[0, target]]), ratio, atol=1e-9)
    best = net.most_probable(evidence)
    assert best[leaves].tolist() == evidence.tolist()
    assert net.log_likelihood(best.to_frame().T) >= net.log_likelihood(row) - 1e-9


def test_samples_follow_the_joint_distribution(mixed):
    rows = mixed.sample(200_000, random_state=0)
    assert (rows.dtypes == "category").all() and rows["age"].isna().any()
    joint = joint_of(mixed)
    codes = [rows[node].cat.codes % size for node, size in zip(mixed.nodes, joint.shape)]
    seen = np.bincount(np.ravel_multi_index(codes, joint.shape), minlength=joint.size)
    expected = joint.ravel() * len(rows)
    rare = expected < 5
    pooled = [np.append(counts[~rare], counts[rare].sum()) for counts in (seen, expected)]
    assert chisquare(*pooled).pvalue > 1e-3
    assert_allclose(mixed.log_likelihood(rows[:500]), np.log(joint[tuple(codes)][:500]))


def test_samples_are_seeded_and_possible(copycat, build):
    rows = copycat.sample(1000, random_state=np.random.default_rng(0))
    assert rows["a"].equals(rows["b"])
    assert_frame_equal(copycat.sample(9, random_state=1), copycat.sample(9, random_state=1))
    assert copycat.sample(0).shape == (0, 3)
    wide = build([Categories("w", tuple(range(300)))], [[]])
    assert wide.sample(5000, random_state=0)["w"].astype(int).max() > 255
    with pytest.raises(ValueError, match="whole number"):
        copycat.sample(1.5)


def test_columns_match_by_name_and_arrays_by_position(mixed):
    X = pd.DataFrame({"id": [1, 2], "owner": [True, None], "town": ["Oslo", "Paris"]})
    with pytest.warns(UserWarning, match="'id' are not nodes.*'age'"):
        result = mixed.log_likelihood(X)
    assert_allclose(np.exp(result), [joint_of(mixed)[0, :, 1].sum(), 1])
    rows = mixed.sample(20, random_state=0)
    expected = mixed.log_likelihood(rows)
    assert_array_equal(mixed.log_likelihood(rows.to_numpy()), expected)
    assert_array_equal(mixed.log_likelihood(rows.iloc[:, ::-1].assign(id=1)), expected)
    without_target = rows.drop(columns="age").to_numpy()
    assert_series_equal(mixed.predict(without_target, "age"), mixed.predict(rows, "age"))
    with pytest.raises(ValueError, match="5 columns without names"):
        mixed.log_likelihood(without_target)
    with pytest.raises(ValueError, match="None of X's columns"):
        mixed.log_likelihood(X[["id"]])


def test_predict_gives_medians_and_never_a_gap(mixed, monkeypatch):
    monkeypatch.setattr(module, "_CELLS_PER_CHUNK", 28)
    rows = mixed.sample(60, random_state=0).set_axis(range(100, 160))
    answers = [mixed.query("age", row.drop("age")) for _, row in rows.iterrows()]
    assert any(answer.idxmax() == "(missing)" for answer in answers)
    medians = [[0.5, 9.0, 41.5][answer.iloc[:3].argmax()] for answer in answers]
    assert_series_equal(mixed.predict(rows, "age"), pd.Series(medians, rows.index, name="age"))
    assert set(mixed.predict(rows, "town")) == {"Oslo", "Orléans"}


@pytest.mark.parametrize(
    ("node", "dtype", "value"),
    [
        ("town", object, "Ulm"),
        ("town", "string", "Paris"),
        ("town", "category", "Ulm"),
        ("town", "string[pyarrow]", "Ulm"),
        ("age", "float64", 3.25),
        ("age", "float32", 3.25),
        ("age", "Float64", 3.25),
        ("rooms", "Int64", 3),
        ("rooms", "float64", 3),
        ("owner", "boolean", True),
        ("owner", object, True),
        ("since", "datetime64[ns, UTC]", pd.Timestamp("1970-01-05", tz="UTC")),
    ],
)
def test_impute_fills_only_gaps_and_keeps_the_dtype(mixed, node, dtype, value):
    X = mixed.sample(3, random_state=1).assign(note=None).set_axis([5, 5, 2])
    X[node] = pd.array([None, value, None], dtype=dtype)
    before = X.copy()
    filled = mixed.impute(X)
    guesses = mixed.predict(X, node).tolist()
    assert filled[node].tolist() == [guesses[0], value, guesses[2]]
    assert filled[node].dtype.name == X[node].dtype.name
    assert filled.columns.equals(X.columns) and filled["note"].isna().all()
    assert_frame_equal(X, before)


@pytest.mark.parametrize("dtype", ["float64", "Int64", "category"])
@pytest.mark.parametrize("node", ["town", "age", "owner", "since"])
def test_impute_widens_a_dtype_that_cannot_hold_the_answer(mixed, node, dtype):
    X = mixed.sample(30, random_state=1)
    X[node] = pd.Series(np.nan, X.index).astype(dtype)
    filled, guesses = mixed.impute(X)[node].tolist(), mixed.predict(X, node).tolist()
    assert list(map(str, filled)) == list(map(str, guesses))


def test_impute_takes_arrays_and_polars(copycat):
    rows = [["yes", None, "no"], [None, "no", "no"]]
    for X in (rows, pl.DataFrame(rows, schema=list("abc"), orient="row")):
        assert copycat.impute(X).to_numpy().tolist() == [["yes", "yes", "no"], ["no"] * 3]


def test_strength_is_conditional_mutual_information(build):
    counts = [np.ones(2), np.ones(2), np.random.default_rng(0).integers(9, size=(2, 2, 2))]
    net = build("abc", [[], [], [0, 1]], counts=counts)
    expected = [
        sum(mutual_info_score(None, None, contingency=part) * part.sum() for part in parts)
        for parts in (counts[2].swapaxes(0, 1), counts[2])
    ]
    assert_allclose(edge_strengths(net._coded), np.divide(expected, counts[2].sum()))
    exact = edge_strengths(
        build("abc", [[], [], [0, 1]], counts=[*counts[:2], joint_of(net)])._coded
    )
    assert_allclose(edge_strengths(build("abc", [[], [], [0, 1]])._coded), exact, rtol=0.1)


def test_pickles_and_serves_threads(alarm):
    rows = alarm.sample(400, random_state=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)
    expected = alarm.log_likelihood(rows)
    copy = pickle.loads(pickle.dumps(alarm))
    assert "factors" not in vars(copy._coded)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(copy.log_likelihood, [rows] * 8)), [expected] * 8)
