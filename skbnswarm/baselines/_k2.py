"""The K2 algorithm."""

from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .._counts.table import is_continuous
from .._encoding.training import Training
from .._estimators.base import with_parameters
from .._estimators.learner import LEARNER_PARAMETERS
from .._estimators.parameters import NONE, Kind, Parameter, documented
from .._estimators.searching_learner import NodeNames, SearchingLearner
from .._estimators.training import find_node
from .._graph.constraints import Constraints
from .._jit import Array
from .._scoring.family_scores import Scorer
from .._search import k2
from .._search.problem import Problem

_SEQUENCE = Kind(
    "list", lambda v: isinstance(v, list | tuple | range) or getattr(v, "ndim", 0) == 1
)


@documented
@with_parameters
class K2(SearchingLearner):
    """Cooper and Herskovits's K2: each node greedily takes parents from those before it.

    With ``fitness="k2"`` it also uses their score.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm.baselines import K2
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(K2(order=["sprinkler", "rain", "wet"]).fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    order: Any = None
    fitness: str | Callable[[Array], float] = "mdl"
    penalty: float = 1.0
    equivalent_sample_size: float = 1.0
    max_parents: int | None = None
    # What you know of the graph
    required_edges: Any = None
    forbidden_edges: Any = None
    tiers: Any = None
    # From columns to states and tables
    n_bins: int | str = "auto"
    binning: Any = "quantile"
    categorical_features: Any = None
    continuous_features: Any = None
    max_categories: int | None = 64
    missing: str = "unknown"
    weighting: str = "auto"
    smoothing: str | float = "backoff"
    # How long to search
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **LEARNER_PARAMETERS,
        "order": (
            _SEQUENCE | NONE,
            "Every node once, by name or position, causes first. By default any class and then "
            "the columns, discrete ones first, sorted by tier, "
            "with any required parent moved before its child.",
        ),
    }

    def _check(self, training: Training, constraints: Constraints) -> None:
        if self.order is None:
            return
        names = training.names
        order = self._named_order(names)
        counts = Counter(order)
        wrong = [name for name in names if counts[name] != 1]
        if wrong:
            raise ValueError(
                f"order must name every node once, but has {wrong[0]!r} {counts[wrong[0]]} times."
            )
        for edge in constraints.required:
            parent, child = (names[constraints.active[node]] for node in edge)
            if order.index(parent) > order.index(child):
                raise ValueError(
                    f"required_edges has {(parent, child)}, but order puts {child!r} first."
                )

    def _named_order(self, names: list[str]) -> list[str]:
        return [names[find_node(node, names, "order")] for node in self.order]

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        if self.order is None:
            named = sorted(nodes.everyone, key=lambda name: name != nodes.class_node)
        else:
            named = self._named_order(nodes.everyone)
        places = {name: place for place, name in enumerate(nodes.searched)}
        order = np.array([places[name] for name in named if name in places])
        if self.order is None:
            continuous = is_continuous(problem.fitness.table)
            order = order[np.argsort(continuous[order], kind="stable")]
            in_tiers = nodes.tiers[order] >= 0
            order[in_tiers] = sorted(order[in_tiers], key=nodes.tiers.__getitem__)
        return k2.search(problem, order)
