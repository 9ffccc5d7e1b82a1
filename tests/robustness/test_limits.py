"""Past a limit comes a refusal that names it, before the memory is spent."""

import json
import sys

import numpy as np
import pytest
import zoo

from skbnswarm import NaiveBayesClassifier

SCRIPT = """
    import json, resource
    import numpy as np, zoo
    from skbnswarm import TANClassifier
    from sklearn.base import clone

    def counting(n_states, n_columns):
        return np.tile(np.arange(2 * n_states, dtype=np.int16)[:, None] // 2, n_columns)

    def fit(model, X, y=None, **settings):
        settings = {"categorical_features": range(X.shape[1]), "max_categories": None, **settings}
        if "families" in model.get_params():  # A regression would need no table.
            settings["families"] = "table"
        return model.set_params(**settings).fit(X, np.arange(len(X)) % 2 if y is None else y)

    def grow(model, X, y):
        fit(model, X[:1].repeat(len(X), axis=0), y, n_networks=1).partial_fit(X, y)

    def star(n_parents, n_children):
        children = range(n_parents, n_parents + n_children)
        return [(parent, child) for parent in range(n_parents) for child in children]

    anyone, classifiers, searchers = zoo.ESTIMATORS, zoo.CLASSIFIERS, zoo.having("max_parents")
    many = counting(1000, 40).repeat(2, axis=0), np.arange(4000)
    cases = {
        "columns": (anyone, lambda m: fit(m, counting(2, 10_001))),
        "categories": (anyone, lambda m: fit(m, counting(10_001, 1))),
        "bins": (anyone, lambda m: fit(
            m, counting(2, 1), binning={0: range(10_000)}, categorical_features=None
        )),
        "classes": (anyone, lambda m: fit(m, counting(10_001, 1), np.arange(20_002) // 2)),
        "parents": (searchers, lambda m: fit(
            m, counting(2, 26), required_edges=star(25, 1), max_parents=None
        )),
        "table": (searchers, lambda m: fit(m, counting(300, 3), required_edges=star(2, 1))),
        "required tables": (searchers, lambda m: fit(
            m, counting(200, 40), required_edges=star(2, 38)
        )),
        "class tables": (classifiers, lambda m: fit(m, *many)),
        "learned tables": ([TANClassifier()], lambda m: fit(m, counting(2000, 2), n_networks=20)),
        "new categories": (classifiers, lambda m: grow(m, counting(10_001, 1), [0, 1] * 10_001)),
        "grown tables": (classifiers, lambda m: grow(m, *many)),
    }
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
    messages = {name: {} for name in cases}
    for name, (estimators, attempt) in cases.items():
        for estimator in estimators:
            try:
                messages[name][zoo.name(estimator)] = repr(attempt(clone(estimator)))
            except ValueError as error:
                messages[name][zoo.name(estimator)] = str(error)
    print(json.dumps(messages))
"""
IN_ALL = "cells in all; the limit is 134,217,728."
EXPECTED = {
    "columns": "X has 10,001 columns; the limit is 10,000.",
    "categories": "'x0' has 10,001 categories; the limit is 10,000.",
    "bins": "'x0' has 10,001 bins; the limit is 10,000.",
    "classes": "y has 10,001 classes; the limit is 10,000.",
    "parents": "give 'x25' 25 parents, but the limit (max_parents) is 24",
    "table": ",000,000 cells; the limit is 16,777,216.",
    "required tables": IN_ALL,
    "class tables": IN_ALL,
    "learned tables": "TANClassifier(",  # It fits, without the edge that would pass the limit.
    "new categories": "'x0' has 10,001 categories; the limit is 10,000.",
    "grown tables": IN_ALL,
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_refusals_under_a_cap_of_two_gigabytes(start_python, output_of):
    # Each thread reserves address space, and there would be one per core.
    threads = {"OPENBLAS_NUM_THREADS": 1, "OMP_NUM_THREADS": 1, "MALLOC_ARENA_MAX": 1}
    messages = json.loads(output_of(start_python(SCRIPT, **threads)))
    assert "cells in all; the limit is 67,108,864." in messages["class tables"].pop(
        "AODEClassifier"
    )
    assert len(messages["columns"]) == len(zoo.ESTIMATORS)
    for case, expected in EXPECTED.items():
        for estimator, message in messages[case].items():
            assert expected in message, (case, estimator)


def test_a_column_at_the_limit_of_states_is_learned():
    X = np.arange(20_000)[:, None] // 2
    model = NaiveBayesClassifier(categorical_features=[0], max_categories=None, weighting="counts")
    model.fit(X, X[:, 0] % 2)
    assert len(model.network_.states("x0")) == 10_000
    assert model.score(X, X[:, 0] % 2) == 1


def test_the_default_search_keeps_within_the_limit_on_a_model(monkeypatch):
    from skbnswarm import OSIBayesClassifier
    from skbnswarm._ensemble import member_fitting
    from skbnswarm.datasets import make_tictactoe

    def cells():
        model = OSIBayesClassifier(n_networks=2, random_state=0)
        networks = model.fit(*make_tictactoe(return_X_y=True, as_frame=True)).networks_
        return sum(network.table(node).size for network in networks for node in network.nodes)

    assert cells() > 400
    monkeypatch.setattr(member_fitting, "MAX_MODEL_CELLS", 400)
    assert cells() <= 400


@pytest.mark.parametrize(
    ("n_columns", "max_samples", "n_searched"),
    [
        (10, "auto", 4000),  # the root of 800 times 20,000
        (9, "auto", 15_000),  # Few distinct rows are quick, so none is left out but a fold.
        (10, 4000, 15_000),  # A number counts distinct rows.
    ],
)
def test_a_long_table_is_sampled_though_its_rows_repeat(
    monkeypatch, n_columns, max_samples, n_searched
):
    from skbnswarm import OSIBayesClassifier
    from skbnswarm._ensemble import member_fitting
    from skbnswarm._estimators import swarm_classifiers

    searched = []
    make_blocks = member_fitting.make_blocks

    def watched(table, *rest):
        searched.append(table.weights.sum())
        return make_blocks(table, *rest)

    monkeypatch.setattr(member_fitting, "make_blocks", watched)
    monkeypatch.setattr(swarm_classifiers, "_USUAL_ROWS", 800)
    X = np.random.default_rng(0).integers(2, size=(20_000, n_columns))
    model = OSIBayesClassifier(n_networks=4, max_iter=1, max_samples=max_samples, random_state=0)
    model.fit(X, X[:, 0] ^ X[:, 1])
    assert np.mean(searched) == pytest.approx(n_searched, rel=0.1)
