from collections import Counter

import numpy as np
import pytest
import twins
import zoo
from sklearn.base import clone

from skbnswarm import (
    IBPSOStructureLearner,
    OSIBayesClassifier,
    OSIStructureLearner,
    PSOBayesClassifier,
    TANClassifier,
)

CONSTRAINED = [
    *zoo.having("required_edges"),
    IBPSOStructureLearner.as_published(max_iter=20, random_state=0),
    OSIStructureLearner(local_search=False, max_iter=10, random_state=0),
    OSIBayesClassifier.as_published(fitness="ll", max_iter=5, random_state=0),
    OSIBayesClassifier(local_search=True, n_networks=2, max_iter=2, random_state=0),
    PSOBayesClassifier.as_published(fitness="bic", max_iter=5, random_state=0),
    TANClassifier(n_networks=4, random_state=0),
]
every = pytest.mark.parametrize("estimator", CONSTRAINED, ids=zoo.name)


def fitted_edges(estimator, X, y, **limits):
    """Each network's edges between columns."""
    limits = {key: value for key, value in limits.items() if key in estimator.get_params()}
    model = clone(estimator).set_params(**limits).fit(X, y)
    return [{edge for edge in net.edges if y.name not in edge} for net in model.networks_]


@every
@pytest.mark.parametrize("max_parents", [1, 2])
def test_constraints_hold_against_the_data(estimator, max_parents, rows):
    X, y = rows
    X = X.assign(noise=np.random.default_rng(0).permutation(X["a"]))
    X.insert(0, "constant", 1)  # A search does not see it, so its nodes are numbered otherwise.
    required = {("noise", "a"), ("f", "noise"), ("e", "b")}
    forbidden = set.union(*fitted_edges(estimator, X, y)) - required
    assert forbidden
    by_position = [tuple(map(X.columns.get_loc, edge)) for edge in forbidden]
    limits = {"required_edges": required, "forbidden_edges": by_position}
    for edges in fitted_edges(estimator, X, y, max_parents=max_parents, **limits):
        assert required <= edges
        assert not forbidden & edges
        assert max(Counter(child for _, child in edges).values()) <= max_parents
        assert twins.is_dag(edges)


@every
def test_constraints_that_leave_no_choice(estimator, rows):
    X, y = rows[0][["a", "b", "c"]].assign(constant="x"), rows[1]
    required = {("c", "a"), ("a", "constant")}
    others = {(one, other) for one in X for other in X if one != other} - required
    found = fitted_edges(estimator, X, y, required_edges=required, forbidden_edges=others)
    assert all(edges == required for edges in found)
    if "max_parents" in estimator.get_params():
        assert not any(fitted_edges(estimator, X, y, max_parents=0))


@pytest.mark.parametrize("learner", zoo.LEARNERS, ids=zoo.name)
def test_a_learners_constraints_may_name_the_class(learner, rows):
    forbidden = [(column, "g") for column in rows[0]]
    model = clone(learner).set_params(required_edges=[("g", "a")], forbidden_edges=forbidden)
    edges = model.fit(*rows).network_.edges
    assert ("g", "a") in edges
    assert not set(forbidden) & set(edges)


@pytest.mark.parametrize("estimator", zoo.having("required_edges"), ids=zoo.name)
@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"required_edges": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle.*'a', 'b'"),
        ({"required_edges": [("a", "a")]}, "cycle"),
        ({"required_edges": [("a", "b")], "forbidden_edges": [(0, 1)]}, "both.*'a', 'b'"),
        ({"required_edges": [("a", "c"), ("b", "c")], "max_parents": 1}, "'c' 2 parents"),
        ({"forbidden_edges": [("a", "z")]}, "forbidden_edges names 'z'"),
        ({"required_edges": [(0, 99)]}, "required_edges names 99"),
    ],
)
def test_impossible_constraints_are_named(estimator, limits, message, rows):
    with pytest.raises(ValueError, match=message):
        fitted_edges(estimator, *rows, **limits)


@pytest.mark.parametrize("classifier", zoo.CLASSIFIERS[:3], ids=zoo.name)
def test_a_classifiers_constraints_may_not_name_the_class(classifier, rows):
    with pytest.raises(ValueError, match="names the class"):
        fitted_edges(classifier, *rows, forbidden_edges=[("g", "a")])
