import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.tree import DecisionTreeClassifier

from skbnswarm import (
    AODEClassifier,
    IBPSOStructureLearner,
    TANClassifier,
    bootstrap_edges,
    consensus_edges,
)
from skbnswarm.search import StructureLearner


def make_rows(n_rows=600):
    """A collider a -> c <- b, a pair d - e whose direction is hidden, and a weak pair f - g."""
    rng = np.random.default_rng(0)
    a, b, d, f = rng.random((4, n_rows)) < 0.5
    flips = rng.random((3, n_rows)) < [[0.05], [0.1], [0.42]]
    c, e, g = np.array([a | b, d, f]) ^ flips
    return pd.DataFrame(dict(zip("abcdefg", [a, b, c, d, e, f, g])))


X = make_rows()


def run(rows=X, *args, learner=None, **options):
    options = {"n_resamples": 12, "random_state": 0, **options}
    return bootstrap_edges(learner or IBPSOStructureLearner(), rows, *args, **options)


def test_strength_and_direction_tell_what_the_data_support():
    edges = run(n_resamples=40)
    assert edges.index.names == ["parent", "child"]
    assert edges["strength"].is_monotonic_decreasing
    assert edges.loc[("a", "c"), "direction"] > 0.9
    pairs = edges.set_axis(["".join(sorted(pair)) for pair in edges.index])
    assert set(pairs.query("strength == 1").index) == {"ac", "bc", "de"}
    assert pairs.loc["de", "direction"] == pytest.approx(0.5, abs=0.1)
    assert 0.1 < pairs.loc["fg", "strength"] < 0.95
    assert pairs.index.is_unique


@pytest.mark.parametrize(
    "limits", [{"required_edges": [("e", "d")]}, {"forbidden_edges": [(3, 4)]}]
)
def test_a_constraint_fixes_the_direction(limits):
    assert run(learner=IBPSOStructureLearner(**limits)).loc[("e", "d")].tolist() == [1, 1]


def test_an_ensemble_shares_one_vote_and_the_class_is_a_parent():
    edges = run(X[["a", "b", "d", "e"]], X["c"], learner=AODEClassifier())
    assert edges.loc[("c", "a")].tolist() == [1, 1]
    assert edges.loc[("a", "b")].tolist() == [0.5, 0.5]  # Joined under two of four super-parents.


def test_weights_are_frequencies_and_order_does_not_matter():
    rows = X[:200].assign(size=np.arange(200) % 17 + 9.5 * X["a"][:200])
    weights = np.arange(200) % 4
    repeated = rows.loc[rows.index.repeat(weights)].sample(frac=1, random_state=0)
    learner = IBPSOStructureLearner(weighting="counts")
    weighted = run(rows, sample_weight=weights, learner=learner)
    assert_frame_equal(weighted, run(repeated, learner=learner), check_exact=True)


def test_the_seed_alone_decides():
    learner = IBPSOStructureLearner.as_published(max_iter=1)
    alone = run(learner=learner)
    assert_frame_equal(run(learner=learner, n_jobs=2), alone, check_exact=True)
    assert not run(learner=learner, random_state=1).equals(alone)
    assert learner.random_state is None and not hasattr(learner, "n_iter_")


@pytest.mark.slow
def test_dask_workers_share_the_resamples():
    options = {"n_workers": 1, "processes": True, "host": "127.0.0.1", "dashboard_address": None}
    local = run()
    with LocalCluster(**options, threads_per_worker=2) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            remote = run(n_jobs=-1)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert_frame_equal(remote, local, check_exact=True)


def test_an_identifier_gets_no_edges_though_resampling_repeats_it():
    rows = X[["a", "b", "d", "e"]].assign(ticket=[f"t{n}" for n in range(len(X))])
    edges = run(rows, X["c"], learner=TANClassifier())
    assert [pair for pair in edges.index if "ticket" in pair] == [("c", "ticket")]


def test_gaps_dates_mixed_cells_and_a_class_of_one_row():
    rows = pd.DataFrame({
        "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(X["d"] * 50 + X.index % 9, "D"),
        "mixed": X["e"].map({True: 1, False: "no"}).mask(X.index % 7 == 0),
        "count": (X.index % 11).astype(object),
        "empty": None,
    })  # fmt: skip
    y = ["rare", *X["a"][1:].map(str)]
    edges = run(rows, y, learner=TANClassifier(class_prior=[0.4, 0.4, 0.2]))
    assert edges.loc[("mixed", "when"), "strength"] == 1


def test_arrays_and_no_edges():
    assert run(X[["d", "e"]].to_numpy()).index.tolist() == [("x0", "x1")]
    empty = run(X[["a"]])
    assert empty.shape == (0, 2) and empty.index.names == ["parent", "child"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"learner": DecisionTreeClassifier()}, TypeError, "estimator of skbnswarm"),
        ({"learner": TANClassifier()}, ValueError, "requires y"),
        ({"learner": IBPSOStructureLearner(n_bins=0)}, ValueError, "n_bins"),
        ({"n_resamples": 0}, ValueError, "n_resamples"),
        ({"sample_weight": [1, 2]}, ValueError, "sample_weight"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        run(**options)


def make_chain():
    flips = np.random.default_rng(0).random((3, 600)) < [[0.5], [0.15], [0.15]]
    return pd.DataFrame(dict(zip("LEX", np.logical_xor.accumulate(flips))))


class RandomChain(StructureLearner):
    """It takes no parameter of its base, and only sometimes finds the second edge."""

    def __init__(self, chance=0.5):
        self.chance, self.tiers = chance, [["L"], ["E"]]

    def search(self, problem):
        return [("L", "E"), ("E", "X")][: 1 + (problem.rng.random() < self.chance)]


@pytest.mark.parametrize(
    "learner",
    [
        IBPSOStructureLearner(required_edges=pd.DataFrame([("L", "E")])),
        IBPSOStructureLearner(tiers=[["L"], ["E"]]),
        RandomChain(chance=1),
    ],
)
def test_known_directions_propagate(learner):
    edges = run(make_chain(), learner=learner)
    assert edges.loc[("E", "X")].tolist() == [1, 1]
    assert set(consensus_edges(edges)) == {("L", "E"), ("E", "X")}


def test_a_users_own_learner_is_seeded():
    first, second = (run(make_chain(), learner=RandomChain(), n_resamples=40) for _ in range(2))
    assert_frame_equal(first, second, check_exact=True)
    assert 0.2 < first.loc[("E", "X"), "strength"] < 0.8
