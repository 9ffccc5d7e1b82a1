"""Intervals around a network's answers, and resampling by groups and weights."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skbnswarm import (
    IBPSOStructureLearner,
    ParameterLearner,
    TANClassifier,
    bootstrap_edges,
    bootstrap_query,
)


def coins(n_rows=400):
    return pd.DataFrame({"heads": np.random.default_rng(0).random(n_rows) < 0.5})


def heads(net):
    return net.query("heads")[True]


def width(X, **options):
    found = bootstrap_query(ParameterLearner(), X, heads, random_state=0, **options)
    assert found.index.tolist() == ["value"]
    return (found["upper"] - found["lower"]).item()


def test_an_interval_is_as_wide_as_the_binomials():
    assert width(coins()) == pytest.approx(2 * 1.96 * 0.025, rel=0.15)
    assert width(coins(), level=0.5) == pytest.approx(2 * 0.674 * 0.025, rel=0.2)


def test_groups_are_drawn_whole():
    X = coins().loc[np.arange(400).repeat(9)]
    assert width(X, groups=X.index) == pytest.approx(2 * 1.96 * 0.025, rel=0.15)


def test_survey_weights_stay_with_their_rows():
    weights = 1000 * np.random.default_rng(1).lognormal(0, 0.7, 400)
    n_effective = weights.sum() ** 2 / (weights @ weights)
    assert width(coins(), sample_weight=weights) == pytest.approx(1.96 / n_effective**0.5, rel=0.2)


def test_bins_keep_their_labels_and_threads_change_nothing(capsys):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=300)})
    X["y"] = X["x"] + rng.normal(size=300) > 0
    settings = {"n_resamples": 12, "random_state": 0}
    learner = IBPSOStructureLearner()
    one, two = (
        bootstrap_query(learner, X, lambda net: net.query("x", {"y": True}), **settings, **more)
        for more in ({}, {"n_jobs": 2, "verbose": True})
    )
    assert_frame_equal(one, two)
    assert one.index.tolist() == learner.fit(X).network_.states("x")
    assert one.eval("lower < estimate < upper").all()
    assert "12/12" in capsys.readouterr().err


@pytest.mark.slow
def test_a_persons_coin_has_no_edges_once_people_are_groups(data):
    X = pd.read_csv(data / "panels" / "males.csv.gz")
    people = pd.factorize(X["nr"])[0]
    flips = np.random.default_rng(0).random((people.max() + 1, 1)) < 0.5
    X = X.drop(columns="nr").join(pd.DataFrame(flips[people]).add_prefix("coin"))
    found = bootstrap_edges(
        IBPSOStructureLearner(), X, groups=people, n_resamples=12, random_state=0
    )
    is_coin = [any(node.startswith("coin") for node in edge) for edge in found.index]
    assert found["strength"].max() == 1
    assert not (found["strength"][is_coin] >= 0.5).any()


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"learner": TANClassifier()}, TypeError, "learner must be"),
        ({"question": "heads"}, TypeError, "question must be a function"),
        ({"question": lambda net: net.nodes}, TypeError, "question must return a number"),
        ({"level": 95}, ValueError, "level must be"),
        ({"n_resamples": 0}, ValueError, "n_resamples must be"),
    ],
)
def test_refusals(changes, error, message):
    with pytest.raises(error, match=message):
        bootstrap_query(
            **{"learner": ParameterLearner(), "X": coins(), "question": heads, **changes}
        )


def test_a_resample_that_lacks_the_number_asked_about_gives_no_answer():
    X = pd.DataFrame({"dose": np.repeat([0, 1, 2], [60, 39, 1]), "well": [0, 1] * 50})
    learner = ParameterLearner(edges=[("dose", "well")])

    def share(net):
        return net.probability({"dose": 2})

    with pytest.warns(UserWarning, match="Some resamples gave no number"):
        found = bootstrap_query(learner, X, share, n_resamples=20, random_state=0)
    assert 0 < found["lower"].item() <= found["upper"].item() < 0.1
