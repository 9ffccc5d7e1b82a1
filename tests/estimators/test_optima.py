"""Given enough iterations, every search finds what trying every graph finds."""

from functools import cache, partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import twins
import zoo
from sklearn.base import clone

from skbnswarm import (
    BayesianNetwork,
    IBPSOStructureLearner,
    OSIBayesClassifier,
    OSIStructureLearner,
    PSOBayesClassifier,
    baselines,
)
from skbnswarm.metrics import description_length

N_STATES = [3, 2, 3, 4, 2]
PATIENT = {"random_state": 0, "n_iter_no_change": None}
SEARCHES = [
    IBPSOStructureLearner(random_state=0),
    OSIStructureLearner(random_state=0),
    baselines.HillClimbing(tabu_length=1000, n_iter_no_change=1000),
    baselines.SimulatedAnnealing(n_trials=3000, random_state=0),
    baselines.BinaryPSO(max_velocity=1.0, max_iter=2000, **PATIENT),
    baselines.GeneticAlgorithm(mutation_rate=0.2, max_iter=1000, **PATIENT),
    baselines.IslandGA(max_iter=10, random_state=0),
    baselines.K2ACO(max_iter=30, random_state=0),
]
# With no local search and their usual pull to the best, these can stay at a local optimum for
# thousands of iterations. So they get a weaker pull, and four nodes.
WEAK_VACCINE = {"vaccine_share": 0.2, "max_iter": 1000, "random_state": 0}
PLAIN_SWARMS = [
    IBPSOStructureLearner.as_published(**WEAK_VACCINE),
    IBPSOStructureLearner.as_published(bit_threshold="random", **WEAK_VACCINE),
    OSIStructureLearner(
        local_search=False, inertia=0.7, n_particles=1, position_noise=1.0, max_iter=2000, **PATIENT
    ),
]


def parents_in(network, names):
    edges = [(names.index(p), names.index(c)) for p, c in network.edges if p in names]
    return tuple(tuple(sorted(p for p, c in edges if c == child)) for child in range(len(names)))


@pytest.fixture(scope="module", params=[(0, "mdl"), (1, "mdl"), (2, "k2"), (3, "bdeu")], ids=str)
def solved(request, make_frame):
    seed, fitness = request.param
    table, X = make_frame(N_STATES, 800, seed)
    return table, X, fitness, twins.brute_force(5, partial(twins.family_score, table, name=fitness))


@pytest.mark.parametrize("learner", SEARCHES, ids=zoo.name)
def test_a_learner_reaches_the_optimum(learner, solved):
    table, X, fitness, best = solved
    model = clone(learner).set_params(fitness=fitness).fit(X)
    found = twins.graph_score(table, parents_in(model.network_, list(X)), fitness)
    assert found == pytest.approx(best, abs=1e-7)
    assert model.history_["fitness"].iloc[-1] == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("learner", PLAIN_SWARMS, ids=zoo.name)
@pytest.mark.parametrize("seed", range(3))
def test_a_swarm_alone_reaches_the_optimum_of_four_nodes(learner, seed, make_frame):
    table, X = make_frame(N_STATES[:4], 800, seed)
    found = twins.graph_score(table, parents_in(clone(learner).fit(X).network_, list(X)))
    assert found == pytest.approx(
        twins.brute_force(4, partial(twins.family_score, table)), abs=1e-7
    )


def test_k2_reaches_the_optimum_from_its_order(solved):
    table, X, fitness, best = solved
    exact = baselines.AStar(fitness=fitness).fit(X).network_
    order = list(nx.topological_sort(exact.to_networkx()))
    found = baselines.K2(order=order, fitness=fitness).fit(X).network_
    assert twins.graph_score(table, parents_in(found, list(X)), fitness) == pytest.approx(best)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [OSIBayesClassifier, PSOBayesClassifier])
@pytest.mark.parametrize("fitness", ["ll", "bic", "cmi", "err"])
def test_a_classifier_reaches_the_optimum(kind, fitness, make_frame):
    table, X = make_frame([3, 2, 3, 2, 2], 150 if fitness == "err" else 1500, seed=1)
    y = X.pop("e")
    name = {"ll": "k2", "bic": "mdl"}.get(fitness, "likelihood")
    score = cache(partial(twins.family_score, table, name=name, given=[4]))

    @cache
    def logs(own, child):
        cells = twins.counts(table, [4, *own, child]) + 1
        return np.log(cells / cells.sum(axis=-1, keepdims=True))[:, *table.codes[[*own, child]]]

    def value(parents):
        if fitness == "cmi":
            gains = [score((p,), c) - score((), c) for p, c in twins.edges_of(parents)]
            return np.mean(gains or [0]) / len(y)
        if fitness == "err":
            scores = np.log(twins.counts(table, [4]) + 1)[:, None] + sum(
                map(logs, parents, range(4))
            )
            return -np.sum(scores.argmax(axis=0) != table.codes[4])
        return sum(map(score, parents, range(4)))

    model = kind.as_published(fitness=fitness, max_iter=500, n_particles=20, random_state=0)
    if fitness == "cmi":  # Its optimum is one edge, and at the paper's inertia graphs drift dense.
        model.set_params(inertia=1.0, max_velocity=3.0)
    found = value(parents_in(model.fit(X, y).network_, list(X)))
    assert found == pytest.approx(max(map(value, twins.all_dags(4))), abs=1e-7)
    assert model.history_["fitness"].iloc[-1] == pytest.approx(found, abs=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_a_star_agrees_with_brute_force(seed, make_frame):
    fitness, max_parents = ["mdl", "k2", "bdeu"][seed % 3], [4, 4, 1, 2][seed % 4]
    table, X = make_frame(N_STATES, 600, seed)
    required, forbidden = ([(4, 0)], [(0, 1), (2, 3)]) if seed > 7 else ([], [])
    if seed % 2:
        gaps = np.random.default_rng(seed).random(X.shape) < 0.1
        X, table = X.mask(gaps), table._replace(codes=np.where(gaps, N_STATES, table.codes.T).T)
    score = cache(partial(twins.family_score, table, name=fitness))

    def legal(own, child):
        edges = {(parent, child) for parent in own}
        complete = all(edge in edges for edge in required if edge[1] == child)
        allowed = complete and len(own) <= max_parents and edges.isdisjoint(forbidden)
        return score(own, child) if allowed else -np.inf

    best = twins.brute_force(5, legal)
    for heuristic in "simple", "groups":
        model = baselines.AStar(heuristic=heuristic, fitness=fitness, max_parents=max_parents)
        model.n_refinements = 0  # A refined graph is the best for other counts.
        model.set_params(required_edges=required, forbidden_edges=forbidden).fit(X)
        found = sum(map(legal, parents_in(model.network_, list(X)), range(5)))
        assert found == pytest.approx(best, abs=1e-7)


def test_a_star_finds_parents_that_help_only_together():
    bits = np.random.default_rng(0).integers(2, size=(500, 3))
    X = np.column_stack([bits, bits.sum(axis=1) % 2])
    assert baselines.HillClimbing(tabu_length=0).fit(X).network_.edges == []
    edges = baselines.AStar().fit(X).network_.edges
    assert (len(edges), len({child for _, child in edges})) == (3, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["asia", "sachs", "child"])
def test_the_default_learner_finds_a_stars_optimum(name, data):
    true = BayesianNetwork.from_bif(data / "networks" / f"{name}.bif")
    X = true.sample(5000, random_state=0)
    best = description_length(baselines.AStar().fit(X).network_, X)
    assert best <= description_length(true, X) + 1e-6
    for seed in range(3):
        found = IBPSOStructureLearner(families="table", random_state=seed).fit(X).network_
        assert description_length(found, X) == pytest.approx(best, abs=1e-6)


def rows_with_a_faint_edge(n_rows):
    """A chain that few rows show, and a last link that takes thousands."""
    rng = np.random.default_rng(0)
    columns = [rng.integers(4, size=n_rows)]
    for share in 0.7, 0.7, 0.7, 0.7, 0.07:
        copied = rng.random(n_rows) < share
        columns.append(np.where(copied, columns[-1], rng.integers(4, size=n_rows)))
    return pd.DataFrame(dict(zip("abcdef", columns))).astype("category")


@pytest.mark.parametrize("kind", [IBPSOStructureLearner, OSIStructureLearner])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_local_search_finds_what_the_swarms_sample_is_too_small_for(kind, is_weighted):
    X = rows_with_a_faint_edge(8000)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(X)) if is_weighted else None
    learner = kind(families="table", swarm_samples=300, random_state=0)
    edges = learner.fit(X, sample_weight=weights).network_.edges
    assert sorted(map(sorted, edges)) == [list(pair) for pair in zip("abcde", "bcdef")]
    assert -learner.history_["fitness"].iloc[-1] < 400 * 6 * np.log(4)
