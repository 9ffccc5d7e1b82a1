"""Check the classes, the sample weights and the groups of the training rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from .._jit import Array
from .._limits import MAX_STATES, check_limit
from .cells import Raw, factorize, text_of, to_numbers, to_scalar
from .columns import codes_type
from .sources import plain_array, raw_of

_LARGEST_TARGET = 1e100  # Its square must be a float too.
_MOST_NUMERIC_CLASSES = 50  # More, with few rows each, are amounts.
_FEWEST_ROWS_PER_CLASS = 5


def read_labels(y: Any, n_rows: int) -> Raw:
    """One label per row, still in its own type."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.to_numpy()
    if isinstance(y, pd.Series | pd.api.extensions.ExtensionArray):
        raw = raw_of(y if isinstance(y, pd.Series) else pd.Series(y))
    else:
        raw = raw_of(column_or_1d(plain_array(y), warn=True))
    if len(raw) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows, "
            f"and y has {len(raw)}."
        )
    return raw


def encode_labels(raw: Raw, classes: Array | None = None) -> tuple[Array, Array]:
    """The sorted classes, unless they are given, and each row's position among them."""
    positions, distinct = factorize(raw)
    if len(positions) and positions.min() < 0:
        raise ValueError(
            f"Input y contains NaN: {np.count_nonzero(positions < 0)} rows have a gap where their "
            f"class should be, the first at position {np.argmin(positions)}. Drop or label them."
        )
    seen = np.flatnonzero(np.bincount(positions))
    labels = _as_array([distinct[position] for position in seen], raw)
    if classes is None:
        check_limit(len(labels), MAX_STATES, "y has {} classes")
        classes = np.sort(labels)
    places = {label: place for place, label in enumerate(classes.tolist())}
    strangers = [label for label in labels.tolist() if label not in places]
    if strangers:
        raise ValueError(f"y holds {strangers[:5]}, not among the classes {classes.tolist()}.")
    lookup = np.zeros(len(distinct), dtype=codes_type(len(classes)))
    lookup[seen] = [places[label] for label in labels.tolist()]
    return classes, lookup.take(positions)


def check_not_amounts(classes: Array, labels: Array) -> None:
    """Refuse many whole numbers, most of them rare, that are not a run of codes."""
    if classes.dtype.kind not in "iuf" or len(classes) <= _MOST_NUMERIC_CLASSES:
        return
    are_codes = float(classes[-1]) - float(classes[0]) < 1.25 * len(classes)
    if not are_codes and np.median(np.bincount(labels)) < _FEWEST_ROWS_PER_CLASS:
        raise ValueError(
            f"y looks like an amount, and not like classes: it holds {len(classes):,} different "
            f"numbers from {classes[0]} to {classes[-1]}, most of them in a few rows. To predict "
            "it, use OSIBayesRegressor. If they are classes, pass y.astype(str)."
        )


def _as_array(labels: list[Any], raw: Raw) -> Array:
    labels = [label if pd.api.types.is_scalar(label) else to_scalar(label) for label in labels]
    is_text = [isinstance(label, str) for label in labels]
    if any(is_text) and not all(is_text):
        raise ValueError(f"Unknown label type: y mixes text and numbers, as in {labels[:5]}.")
    if isinstance(raw, np.ndarray) and raw.dtype != object:
        array = np.array(labels, dtype=raw.dtype)
    elif all(type(label) is int for label in labels):
        array = pd.Index(labels).to_numpy()  # NumPy would turn those past 2**63 into floats.
    else:
        array = np.array(labels, dtype=object if any(is_text) else None)
    if array.dtype.kind == "f":
        if np.isinf(array).any():
            raise ValueError("Input y contains infinity, which is no class.")
        if (array != np.floor(array)).any():
            raise ValueError(
                f"Unknown label type: continuous. y holds {array[array != np.floor(array)][0]}, "
                "but a classifier needs classes. To predict a number, use OSIBayesRegressor."
            )
    return array


def read_targets(y: Any, n_rows: int) -> Array:
    """One finite number per row."""
    raw = read_labels(y, n_rows)
    name = getattr(y, "name", None)
    what = f"y ({name!r})" if isinstance(name, str) else "y"
    if raw.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {what}.")
    is_gap = np.asarray(pd.isna(raw))
    if is_gap.any():
        raise ValueError(
            f"Input {what} contains NaN: {is_gap.sum():,} rows have a gap where their target "
            f"should be, the first at position {is_gap.argmax()}. Drop or fill them."
        )
    targets = to_numbers(raw, "number")
    if np.isnan(targets).any():
        row = np.isnan(targets).argmax()
        raise ValueError(
            f"A regressor needs numbers, but {what} holds {to_scalar(raw[row])!r:.60} at position "
            f"{row}. Convert it, or predict classes with OSIBayesClassifier."
        )
    is_huge = np.abs(targets) > _LARGEST_TARGET
    if is_huge.any():
        raise ValueError(
            f"Input {what} contains infinity or a value too large: {targets[is_huge][0]:g} at "
            f"position {is_huge.argmax()}. The limit is {_LARGEST_TARGET:g}."
        )
    return targets


def read_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """One weight per row; None if all are 1."""
    if sample_weight is None:
        return None
    given = np.array(plain_array(sample_weight))
    if given.ndim == 0:
        given = np.full(n_rows, given)
    if given.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {given.shape}, but X has {n_rows} rows.")
    weights = to_numbers(given, "number")
    bad = np.flatnonzero(~((weights >= 0) & (weights <= 1e15)))
    if len(bad):
        raise ValueError(
            f"sample_weight must lie between 0 and 1e15; row {bad[0]} has {given[bad[0]]}."
        )
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be non-zero.")
    return None if (weights == 1).all() else weights


def read_groups(groups: Any, n_rows: int) -> Array | None:
    """Each row's group as a number, in an order that does not depend on that of the rows."""
    if groups is None:
        return None
    given = groups if isinstance(groups, pd.Series) else np.asarray(plain_array(groups))
    if given.ndim == 2 and given.shape[1] == 1:
        given = given[:, 0]
    if given.shape != (n_rows,):
        raise ValueError(
            f"groups has shape {given.shape}, but X has {n_rows} rows. Give one label per row."
        )
    positions, distinct = factorize(raw_of(given))
    if positions.min() < 0:
        raise ValueError(
            f"groups has {np.count_nonzero(positions < 0)} gaps, the first at position "
            f"{np.argmin(positions)}. Give each such row a group, which may be its own."
        )
    seen, positions = np.unique_inverse(positions)
    return np.unique_inverse([text_of(distinct[position]) for position in seen])[1][positions]
