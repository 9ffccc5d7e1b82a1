"""What must hold for any table, on seeded ones that mix every kind of column."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import zoo
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skbnswarm import BayesianNetwork, load, save

pytestmark = [
    pytest.mark.filterwarnings(
        "error", "ignore:This network does not give", "ignore:.*has no known value"
    ),
    pytest.mark.parametrize("estimator", zoo.WITH_BINS, ids=zoo.name),
    pytest.mark.parametrize("seed", range(8)),
]
KINDS = [
    lambda signal: signal,
    lambda signal: np.round(signal),
    lambda signal: np.where(np.abs(signal) > 2, signal * np.inf, signal * 1e300),
    lambda signal: signal > 1,
    lambda signal: [f"(é, {value:.0f}]" for value in signal],
    lambda signal: [f"{value:.1f}%" for value in signal],
    lambda signal: [round(value) if value > 0 else "low" for value in signal],
    lambda signal: pd.Categorical(np.sign(signal), [1, 0, -1], ordered=True),
    lambda signal: pd.to_datetime(np.round(signal * 99), unit="h", utc=True),
    lambda signal: pd.to_timedelta(np.round(signal * 9), unit="s"),
    lambda signal: ["same"] * len(signal),
    lambda signal: [f"id{row}" for row in range(len(signal))],
]


def generate(estimator, seed):
    """An estimator with random settings and constraints, a table, and its classes."""
    rng = np.random.default_rng([seed, *zoo.name(estimator).encode()])

    def pick(*options):
        return options[rng.integers(len(options))]

    n_rows, n_columns = pick(3, 20, 100, 300), rng.integers(1, 7)
    y, X = rng.integers(pick(1, 2, 2, 3, 7), size=n_rows), {}
    signal = y
    for column in range(n_columns):
        signal = pick(signal, y) * pick(0, 1, -1) + rng.normal(size=n_rows)
        X[f"c{column}"] = pd.Series(pick(*KINDS)(signal))
    X = pd.DataFrame(X).mask(
        rng.random((n_rows, n_columns)) < rng.choice([0, 0, 0.2, 1], n_columns)
    )
    pairs = [
        tuple(map(str, pair)) for pair in itertools.combinations(rng.permutation(X.columns), 2)
    ]
    settings = {
        "missing": pick("state", "unknown"),
        "binning": pick(estimator.binning, "entropy"),
        "n_bins": pick(2, 5, 9),
        "max_categories": pick(2, 12, None),
        "smoothing": pick("backoff", 0.5),
        "random_state": seed,
        "n_networks": pick(1, 3),
        "node_weights": pick(True, False),
        "local_search": pick(True, False),
        "max_samples": pick(10, None),
        "max_parents": pick(1, 2, 3),
        "required_edges": pairs[: pick(0, 1)],
        "forbidden_edges": [pick(pair, pair[::-1]) for pair in pairs[1:] if rng.random() < 0.4],
    }
    settings = {name: value for name, value in settings.items() if name in estimator.get_params()}
    return clone(estimator).set_params(**settings), X, y


def with_unknowns(X, seed):
    rng = np.random.default_rng(seed)
    return X[:30].astype(object).mask(rng.random(X[:30].shape) < 0.3)


def test_graphs_obey_and_probabilities_add_up(estimator, seed):
    model, X, y = generate(estimator, seed)
    limits = model.fit(X, y).get_params()
    for network in model.networks_:
        graph = nx.DiGraph(network.edges)
        assert nx.is_directed_acyclic_graph(graph)
        assert set(limits.get("required_edges", ())) <= set(graph.edges)
        assert not set(limits.get("forbidden_edges", ())) & set(graph.edges)
        most = limits.get("max_parents", 1) + (estimator in zoo.CLASSIFIERS)
        assert all(n_parents <= most for _, n_parents in graph.in_degree)
    for table in X, with_unknowns(X, seed):
        logs = model.predict_log_proba(table)
        assert np.isfinite(logs).all()
        assert_allclose(np.exp(logs).sum(axis=1), 1)
        assert_array_equal(model.predict(table), model.classes_[logs.argmax(axis=1)])
        assert_allclose(model.explain(table).sum(axis=1, skipna=False), logs.ravel(), atol=1e-9)
    shares = model.feature_importances_
    assert (shares >= 0).all() and shares.sum() in (0, pytest.approx(1))


@pytest.mark.slow
def test_weights_equal_copies_in_any_order(estimator, seed):
    model, X, y = generate(estimator, seed)
    rng = np.random.default_rng(seed)
    weights = np.append(2, rng.integers(4, size=len(X) - 1)) if seed % 2 else np.ones(len(X), int)
    if seed % 2:  # Whole weights on rows that already repeat would be taken for importance.
        model.set_params(weighting="counts")
    copies = rng.permutation(np.repeat(np.arange(len(X)), weights))
    model, repeated = model.fit(X, y, weights), clone(model).fit(X.iloc[copies], y[copies])
    for one, other in zip(model._model.members, repeated._model.members, strict=True):
        assert one.parents == other.parents
        assert [c.states for c in one.columns] == [c.states for c in other.columns]
        assert all(map(np.array_equal, one.counts, other.counts))
    assert_allclose(model.history_["fitness"], repeated.history_["fitness"], atol=1e-9)
    assert_allclose(model.predict_proba(X), repeated.predict_proba(X))


@pytest.mark.slow
def test_files_give_back_the_same_answers(estimator, seed, tmp_path):
    model, X, y = generate(estimator, seed)
    network, X = model.set_params(weighting="counts").fit(X, y).network_, with_unknowns(X, seed)
    save(model, tmp_path / "model.skbn")
    assert_array_equal(load(tmp_path / "model.skbn").predict_proba(X), model.predict_proba(X))
    network.to_bif(tmp_path / "network.bif")
    read = BayesianNetwork.from_bif(tmp_path / "network.bif")
    assert read.edges == network.edges
    assert_allclose(read.log_likelihood(X), network.log_likelihood(X), atol=1e-12)
