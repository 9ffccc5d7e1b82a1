"""Scores, TAN's tree and TAN's probabilities against pgmpy and pyAgrum."""

import numpy as np
import pandas as pd
import pytest
import twins

from skbnswarm import NaiveBayesClassifier, TANClassifier
from skbnswarm._scoring.family_scores import family_score, make_scorer
from skbnswarm.metrics import description_length

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

TABLE = twins.random_table([3, 2, 4, 3, 2, 3], 700)
NAMES = ["class", *"abcde"]
FRAME = pd.DataFrame(TABLE.codes.T, columns=NAMES).map("s{}".format).astype("category")
X, Y = FRAME.drop(columns="class"), FRAME["class"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mdl", "bdeu", "k2"])
def test_scores_equal_pgmpys(name):
    from pgmpy.estimators import BIC, K2, BDeu

    theirs = {"mdl": BIC(FRAME), "bdeu": BDeu(FRAME, 4), "k2": K2(FRAME)}[name]
    scorer = make_scorer(TABLE, name, sample_size=4)
    # pgmpy's K2 adds a term for parent combinations that never occur; the last family has some.
    for parents, child in [([], 2), ([0], 1), ([1, 2], 5), ([0, 1, 2, 3, 5], 4)][
        : 4 - (name == "k2")
    ]:
        expected = theirs.local_score(NAMES[child], [NAMES[parent] for parent in parents])
        assert family_score(scorer, twins.family(parents), child) == pytest.approx(
            expected, abs=1e-9, rel=0
        )


def test_description_length_is_minus_pgmpys_bic():
    from pgmpy.estimators import BIC
    from pgmpy.models import DiscreteBayesianNetwork

    edges = [("class", "a"), ("a", "b"), ("c", "b"), ("d", "e")]
    expected = -BIC(FRAME).score(DiscreteBayesianNetwork(edges))
    assert description_length(edges, FRAME) == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("root", ["a", "d"])
def test_tans_tree_equals_pgmpys(root):
    from pgmpy.estimators import TreeSearch

    search = TreeSearch(FRAME, root_node=root, n_jobs=1)
    theirs = search.estimate("tan", class_node="class", show_progress=False)
    assert set(TANClassifier(root=root).fit(X, Y).network_.edges) == set(theirs.edges())


@pytest.mark.parametrize(
    "model", [TANClassifier(smoothing=1.0), NaiveBayesClassifier(smoothing=0.5)]
)
def test_probabilities_equal_pyagrums_with_and_without_unknown_values(model):
    import pyagrum

    model.set_params(missing="unknown").fit(X, Y)
    dag = pyagrum.DAG()
    dag.addNodes(len(NAMES))
    for edge in model.network_.edges:
        dag.addArc(*map(NAMES.index, edge))
    learner = pyagrum.BNLearner(FRAME)
    learner.useSmoothingPrior(model.smoothing)
    inference = pyagrum.LazyPropagation(network := learner.learnParameters(dag, False))
    rows = X.head(60).mask(
        np.random.default_rng(0).random((60, 5)) < np.linspace(-0.5, 1, 60)[:, None]
    )
    for (_, row), ours in zip(rows.iterrows(), model.predict_proba(rows)):
        inference.setEvidence(row.dropna().to_dict())
        theirs = dict(
            zip(network.variable("class").labels(), inference.posterior("class").toarray())
        )
        np.testing.assert_allclose(
            ours, [theirs[label] for label in model.classes_], rtol=0, atol=1e-9
        )
