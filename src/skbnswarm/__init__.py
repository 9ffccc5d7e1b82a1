"""Bayesian networks and Bayesian network classifiers, learned by swarm search."""

from ._network.charts import plot_convergence
from ._network.network import BayesianNetwork

__all__ = ["BayesianNetwork", "plot_convergence"]
