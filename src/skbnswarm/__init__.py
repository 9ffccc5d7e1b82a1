"""Bayesian networks and Bayesian network classifiers, learned by swarm search."""

from . import baselines, datasets, metrics
from ._classifiers.aode import AODEClassifier
from ._classifiers.swarms import OSIBayesClassifier, PSOBayesClassifier
from ._classifiers.trees import NaiveBayesClassifier, TANClassifier
from ._evaluation import FiveByTwoCV, compare
from ._evaluation.bootstrap import bootstrap_edges
from ._learners.swarms import IBPSOStructureLearner, OSIStructureLearner
from ._network.charts import plot_convergence
from ._network.network import BayesianNetwork
from ._persistence import load, save
from ._tables import read_table
from ._version import __version__

__all__ = [
    "AODEClassifier",
    "BayesianNetwork",
    "FiveByTwoCV",
    "IBPSOStructureLearner",
    "NaiveBayesClassifier",
    "OSIBayesClassifier",
    "OSIStructureLearner",
    "PSOBayesClassifier",
    "TANClassifier",
    "__version__",
    "baselines",
    "bootstrap_edges",
    "compare",
    "datasets",
    "load",
    "metrics",
    "plot_convergence",
    "read_table",
    "save",
]
