"""Classifiers in which the class is a parent of every column."""
