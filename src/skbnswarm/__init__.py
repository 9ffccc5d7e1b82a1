"""Bayesian networks and Bayesian network classifiers, learned by swarm search."""

from ._evaluation import FiveByTwoCV, compare
from ._network.charts import plot_convergence
from ._network.network import BayesianNetwork
from ._tables import read_table

__all__ = ["BayesianNetwork", "FiveByTwoCV", "compare", "plot_convergence", "read_table"]
