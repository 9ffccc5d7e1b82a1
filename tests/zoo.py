"""Every estimator, with a budget small enough for tests. Clone one before fitting it."""

from skbnswarm import (
    AODEClassifier,
    IBPSOStructureLearner,
    NaiveBayesClassifier,
    OSIBayesClassifier,
    OSIStructureLearner,
    ParameterLearner,
    PSOBayesClassifier,
    TANClassifier,
    baselines,
)

_SHORT = {"max_iter": 3, "random_state": 0}

CLASSIFIERS = [
    OSIBayesClassifier(n_networks=2, max_iter=2, random_state=0),
    PSOBayesClassifier(n_networks=2, n_particles=4, max_iter=2, random_state=0),
    TANClassifier(),
    NaiveBayesClassifier(),
    AODEClassifier(),
]
LEARNERS = [
    IBPSOStructureLearner(n_particles=3, n_newcomers=1, **_SHORT),
    OSIStructureLearner(n_particles=3, **_SHORT),
    baselines.GreedyThickThinning(),
    baselines.HillClimbing(),
    baselines.K2(),
    baselines.SimulatedAnnealing(temperature=2, n_trials=200, **_SHORT),
    baselines.AStar(),
    baselines.BinaryPSO(n_particles=20, **_SHORT),
    baselines.GeneticAlgorithm(population_size=20, **_SHORT),
    baselines.IslandGA(population_size=3, n_islands=2, migration_interval=2, **_SHORT),
    baselines.K2ACO(n_ants=3, **_SHORT),
    IBPSOStructureLearner(continuous_features="auto", n_particles=3, n_newcomers=1, **_SHORT),
]
ESTIMATORS = CLASSIFIERS + LEARNERS
WITH_BINS = ESTIMATORS[:-1]  # all but the one whose numbers are continuous nodes
# These keep the graph that they are given, so they learn nothing about a test's class.
GIVEN_A_GRAPH = [ParameterLearner(), ParameterLearner(edges=[("H", 0)], latent={"H": 2}, **_SHORT)]


def name(estimator):
    """For pytest's ``ids``."""
    is_continuous = getattr(estimator, "continuous_features", None) is not None
    return type(estimator).__name__ + "-continuous" * is_continuous


def having(parameter):
    """The estimators that take this parameter."""
    return [estimator for estimator in ESTIMATORS if parameter in estimator.get_params()]
