import os

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.datasets import make_classification
from sklearn.tree import ExtraTreeClassifier

import skbnswarm
from skbnswarm import compare
from skbnswarm.datasets import make_tictactoe

pytestmark = pytest.mark.slow

X, y = make_classification(400, 10, random_state=0)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    with LocalCluster(**options, dashboard_address=None) as cluster, Client(cluster) as client:
        yield client


def test_folds_run_on_the_workers(client):
    models = {"deep": ExtraTreeClassifier(), "shallow": ExtraTreeClassifier(max_depth=2)}
    scoring = {"accuracy": "accuracy", "pid": lambda *_: os.getpid()}
    with joblib.parallel_config(backend="dask"):
        scores = compare(models, X, y, scoring=scoring).scores
    assert set(scores.query("metric == 'pid'")["value"]) == set(client.run(os.getpid).values())
    remote = scores.query("metric == 'accuracy'").reset_index(drop=True)
    assert_frame_equal(remote, compare(models, X, y).scores)


def executed(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_ensemble_members_run_on_the_workers(client):
    X, y = make_tictactoe(return_X_y=True, as_frame=True)
    local = skbnswarm.OSIBayesClassifier(random_state=0).fit(X, y)
    before = executed(client)
    with joblib.parallel_config(backend="dask"):
        remote = skbnswarm.OSIBayesClassifier(n_jobs=2, random_state=0).fit(X, y)
    assert executed(client) > before
    assert [n.edges for n in remote.networks_] == [n.edges for n in local.networks_]
    np.testing.assert_array_equal(remote.predict_proba(X), local.predict_proba(X))


def test_bootstrap_resamples_run_on_the_workers(client):
    learner, rows = skbnswarm.IBPSOStructureLearner(max_iter=5), X[:, :6]
    local = skbnswarm.bootstrap_edges(learner, rows, n_resamples=6, random_state=0)
    before = executed(client)
    with joblib.parallel_config(backend="dask"):
        remote = skbnswarm.bootstrap_edges(learner, rows, n_resamples=6, random_state=0, n_jobs=2)
    assert executed(client) > before
    assert len(local) > 0
    assert_frame_equal(remote, local)


def test_killing_a_worker_loses_nothing(client, tmp_path):
    victim, log = min(client.run(os.getpid).values()), tmp_path / "folds"
    assert victim != os.getpid()

    def fatal_accuracy(model, X, y):
        if os.getpid() == victim:
            with log.open("a") as file:
                file.write("x")
            if log.read_text() == "xx":  # Its second fold, with one result already sent.
                os.kill(victim, 9)
        return model.score(X, y)

    models = {depth: ExtraTreeClassifier(max_depth=depth) for depth in (2, 4, 8)}
    with joblib.parallel_config(backend="dask"):
        report = compare(models, X, y, scoring={"accuracy": fatal_accuracy})
    assert log.read_text() == "xx"
    assert_frame_equal(report.scores, compare(models, X, y).scores)
