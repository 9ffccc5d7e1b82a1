"""Tables for a given graph, EM over gaps, and latent nodes."""

import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import zoo
from numpy.testing import assert_allclose
from sklearn.base import clone

from skbnswarm import BayesianNetwork, IBPSOStructureLearner, ParameterLearner, baselines
from skbnswarm._inference import pieces
from skbnswarm._learning import table_likelihood
from skbnswarm._search.progress import Progress

CHAIN = [("a", "b"), ("b", "c"), ("a", "d"), ("c", "d")]
STAR = [("H", child) for child in "abcde"]
searches = pytest.mark.parametrize("search", ["em", "osi"])


def blanked(X, share, seed=0):
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


@pytest.fixture(scope="module")
def gappy(rows):
    return blanked(rows[0][list("abcd")], 0.25)


@pytest.fixture(scope="module")
def mixture():
    """Five noisy copies of H, which is true in 30% of the rows."""
    rng = np.random.default_rng(0)
    hidden = rng.random(3000) < 0.3
    return pd.DataFrame({"H": hidden} | {c: hidden ^ (rng.random(3000) < 0.1) for c in "abcde"})


@pytest.fixture(scope="module")
def patients():
    """The disease is blank for 80% of those without the symptom."""
    rng = np.random.default_rng(0)
    disease = rng.random(20_000) < 0.3
    symptom = rng.random(20_000) < np.where(disease, 0.9, 0.1)
    X = pd.DataFrame({"disease": np.where(disease, "yes", "no"), "symptom": symptom})
    return X.assign(disease=X["disease"].mask(~symptom & (rng.random(20_000) < 0.8)))


def test_no_smoothing_gives_the_shares_and_a_uniform_row_for_unseen_parents():
    X = pd.DataFrame({"a": list("xxxy"), "b": list("pppq"), "c": list("uuvv")})
    net = ParameterLearner(edges=[("a", "c"), ("b", "c")], smoothing=0).fit(X).network_
    assert_allclose(net.table("c"), [[2 / 3, 1 / 3], [0.5, 0.5], [0.5, 0.5], [0, 1]])
    learned = baselines.HillClimbing(smoothing=0, max_parents=0).fit(X).network_
    assert_allclose(learned.table("a"), [[0.75, 0.25]])


@pytest.mark.parametrize("order", [["disease", "symptom"], ["symptom", "disease"]])
@pytest.mark.parametrize(
    "learner",
    [
        IBPSOStructureLearner(random_state=0),
        baselines.K2(),
        ParameterLearner(edges=[("disease", "symptom")]),
        ParameterLearner(edges=[("symptom", "disease")]),
    ],
    ids=zoo.name,
)
def test_gaps_that_depend_on_another_column_leave_the_prevalence(learner, order, patients):
    network = clone(learner).fit(patients[order]).network_
    assert network.query("disease")["yes"] == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("smoothing", [0, 1])
def test_em_never_lowers_its_objective_which_is_the_penalised_likelihood(smoothing, gappy):
    model = ParameterLearner(edges=CHAIN, smoothing=smoothing).fit(gappy)
    objective, net = model.history_["fitness"], model.network_
    assert len(objective) > 2 and objective.is_monotonic_increasing
    prior = smoothing and sum(np.log(net.table(node)).sum().sum() for node in net.nodes)
    assert objective.iloc[-1] == pytest.approx(model.score_samples(gappy).sum() + prior, abs=0.01)


@pytest.mark.slow
def test_em_agrees_with_pyagrum(gappy, tmp_path):
    pyagrum = pytest.importorskip("pyagrum")
    gappy.to_csv(tmp_path / "rows.csv", index=False, na_rep="?")
    # Uniform tables: from the complete rows' tables it stops at once, on a "divergence".
    ParameterLearner(edges=CHAIN, smoothing=1e9).fit(gappy.dropna()).network_.to_bif(
        tmp_path / "start.bif"
    )
    start = pyagrum.loadBN(str(tmp_path / "start.bif"))
    learner = pyagrum.BNLearner(str(tmp_path / "rows.csv"), start, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1)
    learner.useEM(1e-7, 0)
    pyagrum.saveBN(learner.learnParameters(start, False), str(tmp_path / "theirs.bif"))
    theirs = BayesianNetwork.from_bif(tmp_path / "theirs.bif")
    ours = ParameterLearner(edges=theirs, smoothing=1).fit(gappy).network_
    for node in ours.nodes:
        assert_allclose(ours.table(node), theirs.table(node), atol=2e-3)


def test_the_order_of_the_columns_does_not_change_the_tables(gappy):
    one, two = (ParameterLearner(edges=CHAIN).fit(gappy[list(o)]) for o in ("abcd", "dcba"))
    pd.testing.assert_frame_equal(one.network_.table("d"), two.network_.table("d"))


def test_a_network_keeps_its_states_bins_and_axes(rows):
    X = rows[0].assign(x=np.arange(500.0))
    old = ParameterLearner(edges=[*CHAIN, ("x", "a")]).fit(X).network_
    few = X[(X["x"] < 90) & (X["a"] != "s0")].iloc[:, ::-1].assign(extra=1)
    new = ParameterLearner(edges=old, families="table", smoothing=0).fit(few).network_
    for node in old.nodes:
        assert new.table(node).index.equals(old.table(node).index)
        assert new.states(node) == old.states(node)
    assert new.query("x").iloc[0] == 1 and new.query("a")["s0"] == 0


def test_rows_that_do_not_match_the_network(rows):
    X = rows[0]
    learner = ParameterLearner(edges=ParameterLearner(edges=CHAIN).fit(X).network_)
    with pytest.raises(ValueError, match=r"no column.*'a'.*latent=\{'a': 3\}"):
        learner.fit(X.drop(columns="a"))
    with pytest.warns(UserWarning, match="'a'.*'new'"):
        learner.fit(X.assign(a=X["a"].replace("s0", "new")))
    with pytest.warns(UserWarning), pytest.raises(ValueError, match="No value in column 'a'"):
        learner.fit(X.assign(a="new"))


@pytest.mark.parametrize(
    "learner",
    [ParameterLearner(edges=[("H", "a")]), baselines.HillClimbing(required_edges=[("H", "a")])],
    ids=zoo.name,
)
def test_a_blank_column_with_an_edge_points_to_latent(learner, rows):
    with pytest.warns(UserWarning, match=r"'H' has no known value.*latent=\{'H'"):
        clone(learner).fit(rows[0].assign(H=np.nan))


@searches
def test_a_latent_node_is_recovered(search, mixture):
    X = mixture.drop(columns="H")
    model = ParameterLearner(edges=STAR, latent={"H": 2}, search=search, max_iter=3, random_state=0)
    net = model.fit(X).network_
    assert model.n_features_in_ == 5 and model.history_["fitness"].is_monotonic_increasing
    assert_allclose(sorted(net.query("H")), [0.3, 0.7], atol=0.02)
    assert_allclose(net.table("a").max(axis=1), 0.9, atol=0.03)
    for other in pickle.loads(pickle.dumps(model)), clone(model).fit(X):
        np.testing.assert_array_equal(other.score_samples(X), model.score_samples(X))


@searches
def test_a_search_escapes_the_optimum_at_which_one_run_stops(search):
    rng = np.random.default_rng(0)
    centres = rng.random((10, 24)) < 0.5
    X = pd.DataFrame(centres.repeat(30, axis=0))
    edges, gains = [("H", column) for column in X], []
    for seed in range(2):
        model = ParameterLearner(edges=edges, latent={"H": 10}, search=search, random_state=seed)
        objective = model.set_params(max_iter=3).fit(X).history_["fitness"]
        gains.append(objective.iloc[-1] - objective.iloc[0])
    assert min(gains) >= 0 and max(gains) > 10


def test_a_class_comes_after_the_latent_nodes_and_weights_are_copies(mixture):
    X, y = blanked(mixture[list("abcd")], 0.1), mixture["e"]
    weights = np.arange(len(X)) % 3
    copies = np.repeat(np.arange(len(X)), weights)[::-1]
    model = ParameterLearner(
        edges=STAR, latent={"H": 2}, max_iter=0, weighting="counts", random_state=0
    )
    repeated = clone(model).fit(X.iloc[copies], y.iloc[copies])
    assert model.fit(X, y, weights).network_.nodes == list("abcdHe")
    assert model.score(X, y) > 0.85
    assert_allclose(model.predict_proba(X), repeated.predict_proba(X))


def test_a_networks_latent_states_keep_their_meaning(mixture):
    old = ParameterLearner(edges=STAR).fit(mixture.head(100)).network_
    for seed in range(4):
        model = ParameterLearner(edges=old, latent={"H": 2}, random_state=seed)
        net = model.fit(mixture[list("abcd")], mixture["e"]).network_
        assert net.states("H") == [False, True]
        assert net.query("H").iloc[1] == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"edges": STAR}, "'H'.*not among"),
        ({"edges": [("a", "H")], "latent": {"H": 2}}, "'H' has no child"),
        ({"latent": {"a": 2}}, "'a', which is a column"),
        ({"latent": {"H": 1}}, "'latent' parameter"),
        ({"edges": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"edges": [(p, "a") for p in "HK"], "latent": dict.fromkeys("HK", 9000)}, "of 'a' would"),
    ],
)
def test_bad_graphs_are_refused(settings, message, rows):
    with pytest.raises(ValueError, match=message):
        ParameterLearner(**settings).fit(rows[0])


@pytest.mark.parametrize("module", [pieces, table_likelihood])
def test_past_the_limit_there_is_a_warning_and_a_network(module, gappy, monkeypatch):
    exact = baselines.HillClimbing(required_edges=CHAIN).fit(gappy)
    monkeypatch.setattr(module, "MAX_ELIMINATION_CELLS", 8)
    monkeypatch.setattr(table_likelihood, "_CELLS_PER_GAP", 0)
    with pytest.warns(UserWarning, match="Exact EM would pass the limit"):
        limited = clone(exact).fit(gappy)
    assert limited.score(gappy) == pytest.approx(exact.score(gappy), abs=0.1)


def test_refining_on_expected_counts_improves_a_graph_from_many_gaps(data):
    truth = BayesianNetwork.from_bif(data / "networks" / "alarm.bif")
    X, held_out = (
        blanked(truth.sample(1000, random_state=0), 0.3),
        truth.sample(500, random_state=1),
    )
    plain, refined = baselines.HillClimbing(), baselines.HillClimbing()
    plain.n_refinements = 0
    assert refined.fit(X).score(held_out) > plain.fit(X).score(held_out) + 0.1


TIMED = [
    baselines.HillClimbing(),
    ParameterLearner(edges=CHAIN),
    ParameterLearner(edges=STAR[:4], latent={"H": 2}, max_iter=10**9, n_iter_no_change=None),
]
TIMED.append(clone(TIMED[-1]).set_params(search="osi"))


@pytest.mark.filterwarnings("ignore:max_time ran out")
@pytest.mark.parametrize("learner", TIMED, ids=zoo.name)
def test_time_may_run_out_at_any_point_of_em(learner, gappy, monkeypatch):
    """The clock is replaced by a count of how often it was looked at."""
    for n_looks in [0, 2, 5, 8, 11, 14, 20, 30, 50, 120]:
        looks = itertools.count()
        monkeypatch.setattr(Progress, "in_time", lambda _, c=looks, n=n_looks: next(c) < n)
        model = clone(learner).set_params(max_time=60).fit(gappy)
        assert np.isfinite(model.history_["fitness"]).all()
        assert np.isfinite(pickle.loads(pickle.dumps(model)).score(gappy))


def test_no_time_for_a_pass_draws_a_warning(gappy):
    with pytest.warns(UserWarning, match="max_time ran out"):
        ParameterLearner(edges=CHAIN, max_time=1e-9).fit(gappy)


def test_ctrl_c_leaves_an_endless_search_unfitted(gappy, monkeypatch):
    def interrupt_once_under_way(progress):
        if progress.history:
            raise KeyboardInterrupt
        return True

    monkeypatch.setattr(Progress, "in_time", interrupt_once_under_way)
    with pytest.raises(KeyboardInterrupt):
        (model := clone(TIMED[-1])).fit(gappy)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.slow
def test_complete_rows_compile_no_kernel_of_em():
    script = """if True:
        from skbnswarm import ParameterLearner, baselines
        from skbnswarm._inference import pieces, propagation
        for learner in ParameterLearner(edges=[(0, 1)]), baselines.K2():
            learner.fit([[0, 1], [1, 0]])
        kernels = [*vars(pieces).values(), *vars(propagation).values()]
        print(sum(len(k.signatures) for k in kernels if hasattr(k, "signatures")))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "0"
