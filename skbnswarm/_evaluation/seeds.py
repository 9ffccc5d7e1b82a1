"""Give each unseeded part of a model or splitter a seed of its own."""

import copy
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from .wrappers import nested_parts


def seeded(model: Any, seed: int) -> Any:
    """A copy of an estimator or splitter, with each ``random_state`` that was None set.

    No two are alike, or the members of a vote would be copies of one another.
    """
    model = copy.deepcopy(model)
    parts = [part for part in nested_parts(model) if _is_random(part)]
    states = [getattr(part, "random_state", None) for part in parts]
    seeds = _new_seeds(seed, {int(state) for state in states if isinstance(state, Integral)})
    for part, state in zip(parts, states):
        if state is None and hasattr(part, "set_params"):
            part.set_params(random_state=next(seeds))
        elif state is None:
            part.random_state = next(seeds)
    return model


def _is_random(part: Any) -> bool:
    if hasattr(part, "get_params"):
        return "random_state" in part.get_params(deep=False)
    return hasattr(part, "random_state") and getattr(part, "shuffle", True)


def _new_seeds(first: int, taken: set[int]) -> Iterator[int]:
    """Distinct seeds. They start at `first`, so that a lone model is easy to fit again by hand."""
    rng = np.random.default_rng(first)
    seed = first
    while True:
        if seed not in taken:
            taken.add(seed)
            yield seed
        seed = int(rng.integers(2**31 - 1))
