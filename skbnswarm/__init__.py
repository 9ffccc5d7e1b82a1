"""Bayesian networks and Bayesian network classifiers, learned by swarm search."""

from . import baselines, datasets, metrics, search
from ._estimators.aode import AODEClassifier
from ._estimators.dynamic import DynamicLearner
from ._estimators.parameter_learner import ParameterLearner
from ._estimators.regressor import OSIBayesRegressor
from ._estimators.swarm_classifiers import OSIBayesClassifier, PSOBayesClassifier
from ._estimators.swarm_learners import IBPSOStructureLearner, OSIStructureLearner
from ._estimators.trees import NaiveBayesClassifier, TANClassifier
from ._evaluation import FiveByTwoCV, Report, compare
from ._evaluation.bootstrap import bootstrap_edges, bootstrap_query, consensus_edges
from ._network.network import BayesianNetwork
from ._network.reading import read_network
from ._plot.charts import plot_convergence
from ._reading import read_table
from ._saving.old_releases import register_pickled_classes as _register_pickled_classes
from ._saving.save_and_load import load, save
from ._version import __version__

__all__ = [
    "AODEClassifier",
    "BayesianNetwork",
    "DynamicLearner",
    "FiveByTwoCV",
    "IBPSOStructureLearner",
    "NaiveBayesClassifier",
    "OSIBayesClassifier",
    "OSIBayesRegressor",
    "OSIStructureLearner",
    "PSOBayesClassifier",
    "ParameterLearner",
    "Report",
    "TANClassifier",
    "__version__",
    "baselines",
    "bootstrap_edges",
    "bootstrap_query",
    "compare",
    "consensus_edges",
    "datasets",
    "load",
    "metrics",
    "plot_convergence",
    "read_network",
    "read_table",
    "save",
    "search",
]

_register_pickled_classes()
