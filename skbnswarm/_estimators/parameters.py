"""Every parameter, once: what it accepts and what it means.

Estimators are dataclasses that pick their fields from here. This table checks their values and
writes the Parameters section of their docstrings, so a name means the same everywhere.
"""

import inspect
import math
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from .._limits import MAX_PARENTS, MAX_PSEUDO_COUNT, MAX_STATES
from .._network.edge_lists import edge_list
from .._search.overlap import OVERLAPS

_T = TypeVar("_T", bound=type)


@dataclass(frozen=True)
class Kind:
    """A set of values, with its description. Kinds combine with ``|``."""

    text: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Kind") -> "Kind":
        return Kind(f"{self.text} or {other.text}", lambda v: self.accepts(v) or other.accepts(v))


def whole(low: int, high: float = math.inf) -> Kind:
    text = f"int >= {low}" if high == math.inf else f"int in [{low}, {high}]"
    return Kind(text, lambda v: _is(v, Integral) and low <= v <= high)


def number(low: float, high: float = math.inf, ends: str = "[)") -> Kind:
    def accepts(v: Any) -> bool:
        v = v.item() if isinstance(v, np.generic) else v  # A narrow float would round the ends.
        return _is(v, Real) and (
            low < v < high or (v == low and ends[0] == "[") or (v == high and ends[1] == "]")
        )

    return Kind(f"float in {ends[0]}{low:g}, {high:g}{ends[1]}", accepts)


def one_of(*options: str) -> Kind:
    text = ", ".join(f'"{option}"' for option in options)
    return Kind(f"{{{text}}}" if options[1:] else text, lambda v: _is(v, str) and v in options)


def _is(value: Any, kind: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _is_list(value: Any) -> bool:
    if isinstance(value, str | Mapping) or getattr(value, "ndim", 1) == 0:
        return False
    return isinstance(value, Collection)


def _is_edge(edge: Any) -> bool:
    return _is_list(edge) and len(edge) == 2 and all(map(COLUMN.accepts, edge))


def _are_edges(value: Any) -> bool:
    edges = edge_list(value)
    return _is_list(edges) and all(map(_is_edge, edges))


NONE = Kind("None", lambda v: v is None)
FLAG = Kind("bool", lambda v: isinstance(v, bool | np.bool_))
COLUMN = Kind("str or int", lambda v: _is(v, str | Integral))
POSITIVE = number(0, ends="()")
SHARE = number(0, 1, "[]")
_LIST = Kind("list", _is_list)
_DICT = Kind("dict", lambda v: isinstance(v, Mapping))
EDGES = Kind("list of (parent, child), DataFrame of two columns, network", _are_edges) | NONE
CUTS = Kind("dict of lists", lambda v: isinstance(v, Mapping) and all(map(_is_list, v.values())))
_STATE = Kind("RandomState", lambda v: isinstance(v, np.random.RandomState))

Parameter = tuple[Kind, str]

PARAMETERS: dict[str, Parameter] = {
    "n_particles": (whole(1, 100_000), "The number of particles in a swarm."),
    "n_flights": (whole(1), "The OSI paper's L: each swarm's flights between competitions."),
    "overlap": (
        one_of(*OVERLAPS),
        "Which swarms search an edge: only its child's, so that none compete; those of its two "
        "endpoints, as in the OSI paper; or also that of one neighbour of each endpoint.",
    ),
    "inertia": (number(0), "The share of its velocity that a particle keeps."),
    "cognitive": (number(0), "The pull towards a particle's own best position."),
    "social": (number(0), "The pull towards the swarm's best position."),
    "max_velocity": (POSITIVE | NONE, "The limit on a velocity's size."),
    "position_noise": (
        POSITIVE,
        "The OSI paper's σ: a bit is set where a draw from N(2·sigmoid(v), σ) exceeds 0.5.",
    ),
    "bit_threshold": (
        number(0, 1, "()") | one_of("random"),
        "The IBPSO paper's ρ: a bit is set where sigmoid(v) exceeds it. "
        '"random" draws it afresh each time, as Kennedy and Eberhart do.',
    ),
    "elitist": (
        FLAG,
        "Whether the global network takes a swarm's best position as soon as that helps, and "
        "refuses agreed edges that hurt. False is the paper's rule.",
    ),
    "max_iter": (whole(0), "The most iterations. With 0, the search's start is returned."),
    "n_iter_no_change": (whole(1) | NONE, "Stop after this many iterations without a gain."),
    "max_time": (
        POSITIVE | NONE,
        "Seconds, not counting compiling, after which the search returns its best so far. The "
        "result then depends on the machine's speed.",
    ),
    "local_search": (FLAG, "Whether local moves improve what the swarm finds."),
    "max_candidates": (
        whole(1) | NONE,
        "Particles have bits for the edges to each node's most relevant neighbours: this many, "
        "and those that chose it. None means all.",
    ),
    "max_samples": (
        whole(1) | NONE,
        "Past this many distinct rows, the search scores a sample. The tables use every row.",
    ),
    "max_parents": (
        whole(0, MAX_PARENTS) | NONE,
        "The most parents of a node. In a classifier the class is not counted.",
    ),
    "required_edges": (EDGES, "Edges that the network must have, by name or position."),
    "forbidden_edges": (EDGES, "Edges that it must not have. Their reverses stay allowed."),
    "tiers": (
        Kind("list of lists", lambda v: _is_list(v) and all(map(_is_list, v))) | NONE,
        "Groups of nodes, earliest first. No edge runs from a later group to an earlier one. A "
        "node that is in no group is free.",
    ),
    "initial_edges": (EDGES, "A graph to start from. The search may remove its edges."),
    "smoothing": (
        one_of("backoff") | number(1e-12, MAX_PSEUDO_COUNT, "[]"),
        '"backoff" shrinks each estimate towards the one with a parent fewer. In a classifier it '
        "also shrinks rare states, joins rare numbers to their neighbours, and gives special "
        "codes their own bins. A number is a Dirichlet pseudo-count; 1 is Laplace smoothing.",
    ),
    "node_weights": (
        FLAG,
        "Whether to fit a power for each column's factor, and an offset for each class, to the "
        "leave-one-out predictions. Redundant columns then count once. Each network then holds out "
        "a quarter of the rows, which decide how far its edges are believed.",
    ),
    "gaussian": (
        FLAG,
        "Whether numeric columns also get linear Gaussian factors, which are weighed beside the "
        "networks by held-out predictions. They add to the columns' effects, and are no part "
        "of ``network_``. It needs ``node_weights``.",
    ),
    "n_rounds": (
        whole(0, 1000),
        "The most rounds of small tables that are fitted to what the held-out scores leave "
        "unexplained. Unseen rows decide how many are kept. It needs ``node_weights``.",
    ),
    "n_networks": (
        whole(1, 1000),
        "The size of the ensemble, whose log-probabilities are averaged.",
    ),
    "class_prior": (
        _LIST | _DICT | one_of("balanced") | NONE,
        "Probabilities to use in place of the counted ones, by class or in the order of "
        '``classes_``. "balanced" gives every class the same.',
    ),
    "monotonic_cst": (
        _DICT | _LIST | NONE,
        "With two classes, 1 for a column whose rise must never lower the probability of "
        "``classes_[1]``, -1 for one whose rise must never raise it, and 0 for a free one: by name "
        "or position, or one for each column. Such a column has no edge but the class's.",
    ),
    "categorical_features": (
        _LIST | NONE,
        "Numeric columns to treat as categories: names, positions or a boolean mask. Text, "
        "boolean and categorical columns always are.",
    ),
    "binning": (
        one_of("quantile", "entropy", "jittered", "mixed") | CUTS,
        "How numbers are cut: into bins of equal frequency; where the class changes (MDLP, on a "
        "bootstrap sample in an ensemble); at randomly shifted quantiles; or either of the last "
        "two, drawn for each network and column. A dict gives cut points by column, and leaves "
        "the other columns to the estimator's default.",
    ),
    "n_bins": (
        whole(2, MAX_STATES - 1),
        "The number of quantile bins. A column with no more values gets one state for each.",
    ),
    "max_categories": (
        whole(2, MAX_STATES) | NONE,
        "Past this many, a column's rarest values are pooled into one state.",
    ),
    "missing": (
        one_of("state", "unknown"),
        "Whether a gap is a state of its own, or an unknown value that is summed out.",
    ),
    "weighting": (
        one_of("auto", "counts", "importance"),
        'What sample weights mean. With "counts", a weight of 3 is three independent rows, and so '
        'are three equal rows. With "importance", only the weights\' ratios matter, and copied '
        'rows count once. "auto" takes whole weights and repeated rows for counts where chance '
        "could have repeated the rows so often, as in a table of counts.",
    ),
    "n_jobs": (
        Kind("nonzero int", lambda v: _is(v, Integral) and v != 0) | NONE,
        "The number of threads, or of joblib's workers; -1 uses every core. It does not change "
        "the result.",
    ),
    "random_state": (whole(0) | _STATE | NONE, "Fixes the result."),
    "verbose": (FLAG | whole(0), "Whether to show a progress bar."),
}


def check_parameters(estimator: Any) -> None:
    """Raise for the first parameter with a value that it does not accept."""
    for name in estimator._checked_parameters():
        kind = estimator._parameters[name][0]
        value = getattr(estimator, name)
        if not kind.accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{kind.text}. Got {value!r} instead."
            )


def documented(cls: _T) -> _T:
    """Put an estimator's parameters and fitted attributes into its docstring."""
    estimator: Any = cls
    lines = ["Parameters", "----------"]
    for field in fields(estimator):
        kind, meaning = estimator._parameters[field.name]
        default = repr(field.default).replace("'", '"')
        lines += [f"{field.name} : {kind.text}, default={default}"]
        lines += textwrap.wrap(meaning, 92, initial_indent="    ", subsequent_indent="    ")
    sections = "\n".join(lines) + "\n\n" + inspect.cleandoc(estimator._attributes)
    cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace(
        "Examples\n--------", f"{sections}\n\nExamples\n--------"
    )
    return cls
