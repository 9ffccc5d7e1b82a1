"""Which states a column gets: in one network, on few rows, from its dtype, and in a score."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skbnswarm import IBPSOStructureLearner, OSIBayesClassifier, ParameterLearner, TANClassifier
from skbnswarm._encoding.frames import encode, raw_columns
from skbnswarm._encoding.learning import EncodingSettings
from skbnswarm._encoding.training import read_training
from skbnswarm.baselines import HillClimbing
from skbnswarm.metrics import description_length

pytestmark = pytest.mark.filterwarnings("error")


def one_network(seed):
    return OSIBayesClassifier(n_networks=1, node_weights=False, random_state=seed)


def test_one_network_is_no_lottery(data):
    X = pd.read_csv(data / "uci" / "hypothyroid.csv.gz")
    y, bins = X.pop("class"), set()
    for seed in range(10):
        model = one_network(seed).fit(X[::2], y[::2])
        assert model.score(X[1::2], y[1::2]) >= 0.98
        bins.add(repr([model.network_.states(column) for column in X]))
    assert len(bins) == 1


def test_one_network_sees_columns_that_matter_only_together():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = X.prod(axis=1) > 0
    assert one_network(0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9


@pytest.mark.parametrize(("n_rows", "n_bins"), [(20, 3), (159, 3), (160, 4), (250, 5), (5000, 5)])
def test_few_rows_get_fewer_bins_unless_their_number_is_given(n_rows, n_bins):
    X = pd.DataFrame({"many": np.arange(n_rows), "five": np.arange(n_rows) % 5})
    network = HillClimbing().fit(X).network_
    assert (len(network.states("many")), network.states("five")) == (n_bins, [0, 1, 2, 3, 4])
    assert len(HillClimbing(n_bins=5).fit(X).network_.states("many")) == 5
    assert (
        len(HillClimbing(weighting="counts").fit(X, sample_weight=20).network_.states("many")) == 5
    )


def test_a_short_table_of_marks_gives_a_connected_graph(data):
    marks = pd.read_csv(data / "continuous" / "marks.csv.gz")
    network = IBPSOStructureLearner(random_state=0).fit(marks).network_
    assert nx.is_weakly_connected(network.to_networkx())


@pytest.mark.parametrize(("step", "n", "r"), [(1, 200, 10), (0.1, 30, 10), (1, 400, 40)])
def test_a_score_keeps_the_values_of_a_discrete_number(step, n, r):
    a = np.arange(n) % r
    X = pd.DataFrame({"a": a * step, "b": a % 2})
    assert description_length([("a", "b")], X) < description_length([], X)
    assert description_length([("a", "b")], X) == pytest.approx(
        n * np.log(r) + (r - 1 + r) / 2 * np.log(n)
    )


def test_a_score_says_which_columns_it_bins(rows):
    X = rows[0]
    with pytest.warns(UserWarning, match="cut the columns 'wind' into bins"):
        found = description_length(HillClimbing().fit(X).network_.edges, X)
    assert found == pytest.approx(description_length(HillClimbing().fit(X).network_, X))


def test_a_score_uses_a_networks_own_states(rows):
    X = rows[0]
    network = HillClimbing(binning={"wind": [1, 3]}).fit(X).network_
    by_hand = X.assign(wind=pd.cut(X["wind"], [-np.inf, 1, 3, np.inf]))
    expected = description_length(network.edges, by_hand)
    for form in X, X.iloc[:, ::-1], X.to_numpy():
        assert description_length(network, form) == pytest.approx(expected)
    with pytest.warns(UserWarning, match="'sky' is ignored for 1 of 300"):
        description_length(network, X.assign(sky=X["sky"].mask(X.index == 0, "hail")))


def declaring(X, unseen, ordered=False):
    return X.astype({"sky": pd.CategoricalDtype(["sun", *unseen, "rain", "fog"], ordered)})


@pytest.mark.parametrize(
    ("unseen", "ordered", "states"),
    [
        (["hail"], False, ["fog", "hail", "rain", "sun"]),
        (["hail"], True, ["sun", "hail", "rain", "fog"]),
        (list("abcdefghi"), False, ["fog", "rain", "sun", "(other)"]),
    ],
)
@pytest.mark.parametrize("gap_state", [False, True])
def test_declared_categories_get_states_that_no_row_holds(unseen, ordered, states, gap_state, rows):
    X = declaring(rows[0], unseen, ordered).mask(rows[0].index.to_series() < 5, axis=0)
    training = read_training(X, None, None, EncodingSettings(gap_state=gap_state)).with_declared()
    columns = training.columns
    assert list(columns[0].states) == states + ["(missing)"] * gap_state
    assert_array_equal(training.table.codes, encode(columns, raw_columns(X), len(X)))


@pytest.mark.parametrize("learner", [HillClimbing(), ParameterLearner(edges=[("sky", "road")])])
@pytest.mark.parametrize("n_gaps", [0, 30])
def test_a_declared_category_is_improbable_and_another_draws_a_warning(learner, n_gaps, rows):
    X = rows[0].assign(road=rows[0]["road"].mask(rows[0].index < n_gaps))
    edges = learner.fit(X).network_.edges
    learner.fit(declaring(X, ["hail", "snow"]))
    assert learner.network_.edges == edges
    assert -9 < learner.network_.log_likelihood({"sky": "hail"})[0] < -4
    for method in learner.score_samples, learner.network_.log_likelihood:
        with pytest.warns(UserWarning, match="'sky' is ignored for 1 of 300"):
            method(X.assign(sky=X["sky"].mask(X.index == 0, "sleet")))


def test_a_classifier_leaves_a_declared_category_unknown(rows):
    X, y = declaring(rows[0], ["hail"]), rows[1]
    model = TANClassifier().fit(X, y)
    assert_allclose(
        model.predict_proba(X[:1].assign(sky="hail")), model.predict_proba(X[:1].assign(sky=None))
    )
