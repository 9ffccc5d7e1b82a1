"""Learners of general Bayesian networks, in which a class is one more node."""
