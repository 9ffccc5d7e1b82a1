"""The most probable assignments, by the exact search and by swarms."""

import itertools

import numpy as np
import pandas as pd
import pyagrum
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from skbnswarm import BayesianNetwork

SEARCHES = ["exact", pytest.param("osi", marks=pytest.mark.slow)]


@pytest.fixture(scope="module")
def chain():
    """Each node copies the one before, so no change of one node alone is possible."""
    tables = {"x0": {"a": 0.2, "b": 0.5, "c": 0.3}}
    for k in range(1, 12):
        index = pd.Index(list("abc"), name=f"x{k - 1}")
        tables[f"x{k}"] = pd.DataFrame(np.eye(3), index, list("abc"))
    return BayesianNetwork.from_tables(tables)


@pytest.mark.parametrize("search", SEARCHES)
def test_rows_are_labelled_and_have_their_own_likelihood(mixed, search):
    evidence = {"age": 33, "rooms": [1, 4]}
    best = mixed.most_probable(evidence, 6, search, random_state=0)
    assert best.columns.tolist() == [*mixed.nodes, "log_probability"]
    logs = best.pop("log_probability")
    assert_allclose(np.exp(logs), [mixed.probability(row) for _, row in best.iterrows()])
    shares = mixed.query(mixed.nodes, evidence).nlargest(6)
    assert list(best.itertuples(index=False)) == shares.index.tolist()
    alone = mixed.most_probable(evidence, search=search, random_state=0)
    assert alone.tolist() == best.iloc[0].tolist()


def test_all_the_assignments_add_up_to_the_evidence(mixed):
    evidence = {"age": pd.Interval(5, 8), "owner": True}  # a part of one bin
    logs = mixed.most_probable(evidence, n=10**12)["log_probability"]
    assert np.exp(logs).sum() == pytest.approx(mixed.probability(evidence))


@pytest.mark.parametrize("search", SEARCHES)
def test_only_possible_assignments_are_listed(chain, search):
    best = chain.most_probable(n=100, search=search, random_state=0)
    assert best["x11"].tolist() == ["b", "c", "a"]
    assert_allclose(np.exp(best["log_probability"]), [0.5, 0.3, 0.2])
    everything = dict.fromkeys(chain.nodes, "a")
    assert len(chain.most_probable(everything, 3, search, random_state=0)) == 1
    for impossible in {"x0": "a", "x11": "b"}, everything | {"x5": "c"}:
        with pytest.raises(ValueError, match="is impossible"):
            chain.most_probable(impossible, search=search, random_state=0)


def test_the_n_best_lead_pyagrums_joint_posterior(data):
    path = data / "networks" / "sachs.bif"
    net = BayesianNetwork.from_bif(path)
    evidence = {"Akt": "HIGH", "PIP2": "LOW"}
    unknown = [node for node in net.nodes if node not in evidence]
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(path)))
    engine.setEvidence(evidence)
    engine.addJointTarget(set(unknown))
    joint = engine.jointPosterior(set(unknown))
    best = net.most_probable(evidence, n=50)
    shares = np.exp(best["log_probability"]) / engine.evidenceProbability()
    assert_allclose(shares, np.sort(joint.toarray(), axis=None)[:-51:-1], rtol=1e-5)
    assert_allclose(shares, [joint[row] for row in best[unknown].to_dict("records")], rtol=1e-5)


@pytest.mark.slow
def test_swarms_find_the_optimum_and_repeat_it(alarm):
    evidence = alarm.sample(1, random_state=0).iloc[0, ::5]
    assert_series_equal(
        alarm.most_probable(evidence, search="osi", random_state=0), alarm.most_probable(evidence)
    )
    first, second = (alarm.most_probable(evidence, 40, "osi", random_state=1) for _ in range(2))
    assert_frame_equal(first, second)


@pytest.mark.slow
def test_swarms_answer_where_the_exact_search_refuses():
    """Every pair of thirty causes has a sign that they agree, and the first leans to yes."""
    causes = [f"x{k}" for k in range(30)]
    tables = {cause: {False: 0.5, True: 0.5} for cause in causes} | {"x0": {False: 0.4, True: 0.6}}
    for pair in itertools.combinations(causes, 2):
        index = pd.MultiIndex.from_product([[False, True]] * 2, names=pair)
        agree = np.array([0.6, 0.4, 0.4, 0.6])
        tables["=".join(pair)] = pd.DataFrame({False: 1 - agree, True: agree}, index)
    net = BayesianNetwork.from_tables(tables)
    evidence = dict.fromkeys(net.nodes[30:], True)
    with pytest.raises(ValueError, match=r'too large.*search="osi"'):
        net.most_probable(evidence)
    best = net.most_probable(evidence, 2, "osi", random_state=0)
    assert best[causes].to_numpy().tolist() == [[True] * 30, [False] * 30]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"n": n}, "n must be a whole number") for n in (0, -1, 2.0, True, "3")),
        ({"search": "swarm"}, 'search must be "exact" or "osi"'),
        ({"n": 10**9}, "The answer would have .* Lower n"),
        ({"n": 1001, "search": "osi"}, "would keep 1,001 assignments; the limit is 1,000"),
    ],
)
def test_bad_requests_are_refused(build, options, message):
    with pytest.raises(ValueError, match=message):
        build([f"x{k}" for k in range(40)], [[]] * 40).most_probable(**options)


def test_a_node_is_not_overwritten_by_the_column_of_logs(build):
    with pytest.raises(ValueError, match="A node is named 'log_probability'"):
        build(["log_probability"], [[]]).most_probable(n=1)
