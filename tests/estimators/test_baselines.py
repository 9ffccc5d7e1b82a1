import numpy as np
import pandas as pd
import pytest
import zoo
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from skbnswarm import baselines
from skbnswarm.metrics import description_length

BASELINES = [learner for learner in zoo.LEARNERS if zoo.name(learner) in baselines.__all__]
OTHER_VALUES = {
    "tabu_length": 0,
    "heuristic": "simple",
    "order": list("nmlkjihgfedcba"),
    "temperature": 100.0,
    "cooling": 0.1,
    "n_trials": 50,
    "max_changes": 2,
    "n_particles": 7,
    "inertia": 0.1,
    "cognitive": 0.1,
    "social": 0.1,
    "max_velocity": 0.5,
    "bit_threshold": 0.5,
    "population_size": 7,
    "crossover_rate": 0.1,
    "mutation_rate": 0.3,
    "n_islands": 3,
    "migration_interval": 100,
    "n_ants": 7,
    "evaporation": 0.9,
    "random_state": 1,
}


@pytest.fixture(scope="module")
def wide(make_frame):
    return make_frame([3, 2, 3, 2, 4, 3, 2] * 2, 2000, seed=1)[1]


@pytest.mark.parametrize("learner", BASELINES, ids=zoo.name)
def test_the_history_ends_at_the_networks_score(learner, wide):
    model = clone(learner).fit(wide)
    assert model.history_["fitness"].is_monotonic_increasing
    assert model.history_["fitness"].iloc[-1] == pytest.approx(
        -description_length(model.network_, wide)
    )


@pytest.mark.parametrize("learner", BASELINES, ids=zoo.name)
def test_each_parameter_of_a_search_changes_it(learner, wide):
    def trace(**change):
        history = clone(learner).set_params(**budget | change).fit(wide).history_
        return history[["fitness", "n_evaluations"]].to_numpy().tolist()

    budget = {"max_iter": 60} if "max_iter" in learner.get_params() else {"max_parents": 2}
    shared = set(baselines.GreedyThickThinning().get_params()) | {"max_iter", "n_iter_no_change"}
    assert trace() == trace() != trace(max_parents=1)
    for name in set(learner.get_params()) - shared:
        assert trace(**{name: OTHER_VALUES[name]}) != trace(), name


def test_thinning_removes_an_edge_that_later_ones_explain():
    """z says most about x at first, but nothing once its causes are known."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 5000))
    x, z = (np.where(rng.random(5000) < p, a + b, rng.integers(3, size=5000)) for p in (0.7, 0.9))
    X = pd.DataFrame({"a": a, "b": b, "z": z, "x": x})
    forbidden = [(p, c) for place, p in enumerate(X) for c in X.columns[:place]]
    model = baselines.GreedyThickThinning(forbidden_edges=forbidden).fit(X)
    assert sorted(model.network_.edges) == [("a", "x"), ("a", "z"), ("b", "x"), ("b", "z")]
    assert (np.diff(model.history_["fitness"]) > 0).all()
    assert ("z", "x") in baselines.K2().fit(X).network_.edges


def test_k2_follows_its_order_by_name_or_position(rows):
    X, y = rows[0].assign(a="constant"), rows[1]
    order = list("gcfadbe")
    edges = baselines.K2(order=order).fit(X, y).network_.edges
    assert edges
    assert all(order.index(parent) < order.index(child) for parent, child in edges)
    positions = np.array([ord(name) - ord("a") for name in order])
    assert baselines.K2(order=positions).fit(X, y).network_.edges == edges
    assert all(parent < child for parent, child in baselines.K2().fit(X).network_.edges)
    assert all(child != "g" for _, child in baselines.K2().fit(X, y).network_.edges)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": list("abcde")}, "'f' 0 times"),
        ({"order": [*"abcdef", 0]}, "'a' 2 times"),
        ({"order": list("abcdez")}, "order names 'z'"),
        ({"order": list("abcdef"), "required_edges": [("d", "b")]}, "order puts 'b' first"),
    ],
)
def test_k2_names_what_is_wrong_with_an_order(options, message, rows):
    with pytest.raises(ValueError, match=message):
        baselines.K2(**options).fit(rows[0])


def test_a_star_refuses_what_is_too_large_and_its_advice_works():
    X = np.random.default_rng(0).integers(2, size=(20_000, 25))
    with pytest.raises(ValueError, match="25 nodes; the limit is 24"):
        baselines.AStar().fit(X)
    X[:, 24] = X[:, 0]
    assert {"x0", "x24"} in map(set, baselines.AStar(max_parents=1).fit(X).network_.edges)
    with pytest.raises(ValueError, match=r"10,485,760 families.*Lower max_parents"):
        baselines.AStar(fitness="k2", max_time=5).fit(X[:, :20])
    assert baselines.AStar(fitness="k2", max_parents=2).fit(X[:, :20]).n_features_in_ == 20


def test_a_star_says_when_time_ran_out(rows):
    with pytest.warns(ConvergenceWarning, match="max_time") as caught:
        baselines.AStar(max_time=1e-9).fit(rows[0])
    assert caught[0].filename == __file__


def test_annealing_stops_once_it_is_frozen(wide):
    assert 5 < baselines.SimulatedAnnealing(random_state=0, cooling=0.5).fit(wide).n_iter_ < 50
