"""Naive Bayes, and naive Bayes with a tree."""

from typing import Any, ClassVar, Self

import numpy as np

from .._encoding.training import Training
from .._ensemble.member_fitting import MemberSettings
from .base import with_parameters
from .constraints import Knowledge, read_constraints
from .ensemble import EnsembleClassifier
from .parameters import COLUMN, NONE, PARAMETERS, Parameter, documented
from .training import find_node


@documented
@with_parameters
class NaiveBayesClassifier(EnsembleClassifier):
    """Naive Bayes on raw columns: the class is each column's only parent.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbnswarm import NaiveBayesClassifier
    >>> X = pd.DataFrame({"sky": ["sun", "sun", "rain", None], "wind": [3, 5, 30, 30]})
    >>> model = NaiveBayesClassifier().fit(X, ["play", "play", "stay", "stay"])
    >>> model.predict(pd.DataFrame({"sky": ["fog"], "wind": [28]})).tolist()
    ['stay']
    """

    n_networks: int = 1
    node_weights: bool = False
    gaussian: bool = False
    class_prior: Any = None
    monotonic_cst: Any = None
    # From columns to states and tables
    n_bins: int | str = 5
    binning: Any = "quantile"
    categorical_features: Any = None
    max_categories: int | None = 64
    missing: str = "state"
    weighting: str = "auto"
    smoothing: str | float = "backoff"
    # Running
    random_state: Any = None
    n_jobs: int | None = None

    def _member_settings(self, training: Training) -> MemberSettings:
        constraints = read_constraints(training, Knowledge(max_parents=0), True, self.n_networks)
        return MemberSettings(constraints, self.smoothing, bool(self.node_weights), self.n_networks)


@documented
@with_parameters
class TANClassifier(EnsembleClassifier):
    """Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt).

    Besides the class, each column has at most one parent, from the Chow-Liu tree of conditional
    mutual information. With required or forbidden edges the tree becomes a maximum branching. At
    the defaults, ``network_`` gives the model's own probabilities, and so does its export.

    Examples
    --------
    >>> from skbnswarm import TANClassifier
    >>> from skbnswarm.datasets import make_tictactoe
    >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
    >>> len(TANClassifier().fit(X, y).network_.edges)  # Nine from the class, eight in the tree.
    17
    """

    root: str | int | None = None
    n_networks: int = 1
    node_weights: bool = False
    gaussian: bool = False
    class_prior: Any = None
    monotonic_cst: Any = None
    # What you know of the graph
    required_edges: Any = None
    forbidden_edges: Any = None
    # From columns to states and tables
    n_bins: int | str = 5
    binning: Any = "quantile"
    categorical_features: Any = None
    max_categories: int | None = 64
    missing: str = "state"
    weighting: str = "auto"
    smoothing: str | float = "backoff"
    # Running
    random_state: Any = None
    n_jobs: int | None = None

    _parameters: ClassVar[dict[str, Parameter]] = {
        **PARAMETERS,
        "root": (
            COLUMN | NONE,
            "The column that has no parent but the class. By default the first, or with "
            "constraints whichever allows the best tree.",
        ),
    }

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """TAN as the OSI paper runs it: Laplace smoothing and five bins of equal frequency.

        Parameters
        ----------
        **overrides
            Any parameters to set differently.

        Returns
        -------
        TANClassifier

        Examples
        --------
        >>> from skbnswarm import TANClassifier
        >>> TANClassifier.as_published().smoothing
        1.0
        """
        published = {
            "smoothing": 1.0,
            "binning": "quantile",
            "n_bins": 5,
            "max_categories": 64,
            "node_weights": False,
            "n_networks": 1,
            "weighting": "counts",
        }
        return cls(**{**published, **overrides})

    def _member_settings(self, training: Training) -> MemberSettings:
        knowledge = Knowledge(1, self.required_edges, self.forbidden_edges)
        constraints = read_constraints(training, knowledge, True, self.n_networks)
        root = None
        if self.root is not None:
            position = find_node(self.root, training.names[:-1], "root")
            root = next(iter(np.flatnonzero(constraints.active == position).tolist()), None)
            if any(child == root for _, child in constraints.required):
                raise ValueError(f"required_edges give a parent to the root, {self.root!r}.")
        return MemberSettings(
            constraints, self.smoothing, bool(self.node_weights), self.n_networks, root
        )
