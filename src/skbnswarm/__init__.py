"""Bayesian networks and Bayesian network classifiers, learned by swarm search."""
