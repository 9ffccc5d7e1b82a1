"""An estimator's encoding parameters, and the columns that its parameters name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._encoding.learning import EncodingSettings
from .._limits import MAX_STATES


def encoding_settings_of(estimator: Any, names: Sequence[str]) -> EncodingSettings:
    """The estimator's encoding parameters, with columns found by position."""
    binning = getattr(estimator, "binning", "quantile")
    n_bins = getattr(estimator, "n_bins", "auto")
    cuts = {}
    if isinstance(binning, Mapping):
        cuts = {find_node(key, names, "binning"): points for key, points in binning.items()}
        binning = type(estimator).binning
    return EncodingSettings(
        binning,
        None if n_bins == "auto" else int(n_bins),
        int(estimator.max_categories or MAX_STATES + 1),
        estimator.missing == "state",
        find_columns(estimator.categorical_features, names, "categorical_features"),
        cuts,
        estimator.weighting,
    )


def find_columns(chosen: Any, names: Sequence[str], parameter: str) -> frozenset[int]:
    """The positions of the columns that a parameter gives by name, by position or as a mask."""
    chosen = [] if chosen is None else list(chosen)
    if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != len(names):
            raise ValueError(
                f"{parameter} is a mask of {len(chosen)}, but X has {len(names)} columns."
            )
        chosen = np.flatnonzero(chosen).tolist()
    return frozenset(find_node(item, names, parameter) for item in chosen)


def find_node(node: Any, names: Sequence[str], parameter: str) -> int:
    """The position of a node that a parameter gives by name or by position."""
    if isinstance(node, str) and node in names:
        return names.index(node)
    if isinstance(node, int | np.integer) and 0 <= node < len(names):
        return int(node)
    choices = ", ".join(map(repr, names[:50])) + ", ..." * (len(names) > 50)
    raise ValueError(
        f"{parameter} names {node!r}, which is not among the valid choices: {choices}, "
        f"or a position from 0 to {len(names) - 1}."
    )
