import math

import numpy as np
import pytest
import twins

from skbnswarm._counts.smoothing import probabilities
from skbnswarm._graph.families import make_graph, parent_lists
from skbnswarm._scoring import fastmath
from skbnswarm._scoring.family_scores import family_score, fork, make_scorer, score_additions
from skbnswarm._scoring.fitness import EdgeFitness, evaluate
from skbnswarm._scoring.given_class import information_given_class
from skbnswarm._scoring.pairwise import shortlist

N_STATES = [2, 3, 4, 9, 8, 7, 1, 3]
FAMILIES = [([], 0), ([0], 1), ([1, 6], 2), ([0, 2], 6), ([2, 3, 4], 0), ([0, 3, 4, 5], 1)]


@pytest.mark.parametrize("name", ["mdl", "likelihood", "k2", "bdeu"])
@pytest.mark.parametrize("weights", ["unit", "fractional"])
@pytest.mark.parametrize("gaps", [(), (1, 3)])
@pytest.mark.parametrize("given", [(), (7,)])
def test_family_scores(name, weights, gaps, given):
    table = twins.random_table(N_STATES, 1500, weights=weights, gaps=gaps)
    options = {"sample_size": 2.5, **{"given": node for node in given}}  # noqa: B035
    for parents, child in FAMILIES:
        scorer, family = make_scorer(table, name, **options), twins.family(parents)
        extras = np.setdiff1d(range(7), [*parents, child]).astype(np.int32)
        found = np.empty(len(extras))
        score_additions(scorer, family, child, extras, found)
        sets = [[*parents, extra] for extra in extras] + [parents]
        expected = [twins.family_score(table, own, child, name, given, 2.5) for own in sets]
        found = [*found, family_score(scorer, family, child)]
        np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-7)


def test_counts_past_the_table_of_logarithms():
    table = twins.random_table([2, 2], 300_000)
    found = family_score(make_scorer(table, "mdl"), twins.family([0]), 1)
    assert found == pytest.approx(twins.family_score(table, [0], 1), rel=1e-12)


@pytest.mark.parametrize("name", ["mdl", "k2", "bdeu"])
def test_a_score_is_the_same_to_the_bit_however_it_is_reached(name):
    table, out = twins.random_table(N_STATES, 1500), np.empty(1)
    expected = family_score(make_scorer(table, name), twins.family([2, 3, 4]), 0)
    for extra in 2, 3, 4:
        scorer, rest = make_scorer(table, name), twins.family({2, 3, 4} - {extra})
        score_additions(scorer, rest, 0, np.array([extra], dtype=np.int32), out)
        other = fork(scorer)
        assert out[0] == expected == family_score(other, twins.family([2, 3, 4]), 0)
        assert other.work[0] == 0  # The shared cache answered.


@pytest.mark.parametrize("n_slots", [1, 2**16])
def test_graph_scores_with_any_size_of_cache(n_slots):
    table, rng = twins.random_table(N_STATES, 500), np.random.default_rng(0)
    scorer = make_scorer(table, "mdl", n_slots=n_slots)
    for _ in range(30):
        graph = twins.random_graph(8, 2, rng)
        expected = twins.graph_score(table, parent_lists(graph))
        assert evaluate(scorer, graph, False) == pytest.approx(expected, rel=1e-12)


def test_gaps_do_not_make_a_useless_parent_attractive():
    table = twins.random_table([3, 3], 4000, gaps=[0])
    np.random.default_rng(0).shuffle(table.codes[0])
    scorer = make_scorer(table, "mdl")
    assert family_score(scorer, twins.family([0]), 1) < family_score(scorer, twins.family([]), 1)


@pytest.mark.parametrize("gaps", [(), (1, 2)])
@pytest.mark.parametrize("weights", ["unit", "by class", "a few odd", "all odd"])
@pytest.mark.parametrize("n_rows", [40, 3000])
def test_conditional_mutual_information(gaps, weights, n_rows):
    """The widest column has no masks, and few rows fill no word of one."""
    table = twins.random_table([2, 3, 40, 5, 3], n_rows, gaps=gaps)
    draws = np.random.default_rng(0).random(n_rows)
    by_kind = {
        "unit": np.ones(n_rows),
        "by class": 0.3 + table.codes[-1],
        "a few odd": 0.7 + (draws < 0.1),
        "all odd": draws,
    }
    table = table._replace(weights=by_kind[weights])
    found = information_given_class(table, lambda n: [range(2), range(2, n)])
    for one, other in np.ndindex(4, 4):
        n = twins.counts(table, [4, one, other])
        margins = n.sum(1, keepdims=True) * n.sum(2, keepdims=True) / n.sum((1, 2), keepdims=True)
        expected = (n[n > 0] * np.log(n[n > 0] / margins[n > 0])).sum() * (one != other)
        assert found[one, other] == pytest.approx(expected, abs=1e-8)


def test_mean_information_of_edges():
    rng = np.random.default_rng(0)
    gains, graph = rng.random((6, 6)), twins.random_graph(6, 3, rng)
    expected = np.mean([gains[child, parent] for parent, child in twins.graph_edges(graph)])
    assert evaluate(EdgeFitness(gains), graph, False) == pytest.approx(expected)
    assert evaluate(EdgeFitness(gains), 0 * graph, False) == 0


def test_a_shortlist_holds_each_nodes_best_and_those_that_chose_it():
    gains = np.array([[0, 9, 1, 2], [9, 0, 3, 4], [1, 3, 0, 0], [2, 4, 0, 0]], dtype=float)
    allowed = ~np.eye(4, dtype=bool)
    allowed[1, 3] = allowed[3, 1] = False
    chosen = shortlist(gains, allowed, 1, make_graph(len(gains), 1))
    assert np.argwhere(np.triu(chosen)).tolist() == [[0, 1], [0, 3], [1, 2]]
    assert (chosen == chosen.T).all()


@pytest.mark.parametrize("shape", [(3,), (2, 4), (3, 2, 5), (2, 1, 3, 4, 2), (4, 1)])
def test_smoothing(shape):
    cells, r = np.random.default_rng(0).poisson(1.0, shape) * 0.5, shape[-1]
    laplace = (cells + 0.3) / (cells + 0.3).sum(axis=-1, keepdims=True)
    np.testing.assert_allclose(probabilities(cells, 0.3), laplace)
    theta = 1 / r
    for depth in range(len(shape)):
        level = cells.sum(axis=tuple(range(depth, len(shape) - 1)), keepdims=True)
        m = 2 * math.sqrt(r) if depth else 1
        if not depth or shape[depth - 1] > 1:
            theta = (level + m * theta) / (level.sum(axis=-1, keepdims=True) + m)
    np.testing.assert_allclose(probabilities(cells, "backoff", 2.0), theta)


def test_fast_exp_and_log():
    powers = np.linspace(-60, 0, 3001, dtype=np.float32)
    found = [fastmath.exp(x) for x in powers]
    np.testing.assert_allclose(found, np.exp(powers.astype(float)), rtol=5e-6)
    assert 0 <= fastmath.exp(np.float32(-1e9)) < 1e-25
    numbers = np.append(np.geomspace(1e-37, 1e37, 3001), np.linspace(0.5, 2, 301)).astype("f4")
    found = [fastmath.log(x) for x in numbers]
    np.testing.assert_allclose(found, np.log(numbers.astype(float)), rtol=5e-7, atol=1e-7)
