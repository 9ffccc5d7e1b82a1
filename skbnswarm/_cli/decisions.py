"""The class that a command settles on, and why."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.cells import text_of, to_scalar
from .._encoding.columns import Categories
from .._encoding.matching import listing
from .._jit import Array

_ROUNDING = 1e-12  # A part of the log-odds that is no larger is no reason.


def class_place(flag: str, wanted: str, classes: Array) -> int:
    """Where the class that an option names is among the classes."""
    known = tuple(map(to_scalar, classes.tolist()))
    place = Categories("class", known).code_of(wanted)
    if place >= len(known):
        raise ValueError(f"{flag}: there is no class {wanted!r}. The classes are {listing(known)}.")
    return place


def add_class_options(add: Callable[..., Any], about: str) -> None:
    """``--positive`` and ``--versus``, as `named_sides` takes them."""
    add("--positive", metavar="CLASS", help=f"the class that {about} (of two: the later one)")
    add("--versus", metavar="CLASS", help="the class to compare it with (default: the commonest)")


def named_sides(args: argparse.Namespace, classes: Array | None) -> dict[str, Any]:
    """The arguments ``label`` and ``versus`` of a reading, where the options name them."""
    sides = {}
    for side, option in ("label", "positive"), ("versus", "versus"):
        wanted = getattr(args, option)
        if wanted is None:
            continue
        if classes is None:
            raise ValueError(f"--{option} names a class, but the target is a number.")
        sides[side] = classes[class_place(f"--{option}", wanted, classes)]
    if len(set(sides.values())) < len(sides):
        raise ValueError("--positive and --versus must name different classes.")
    return sides


def likeliest_other(logs: Array, places: Any) -> Array:
    """Each row's likeliest class but one."""
    ranked = np.argsort(-logs, axis=1, kind="stable")
    return np.where(ranked[:, 0] == places, ranked[:, 1], ranked[:, 0])


def by_threshold(logs: Array, positive: int, threshold: float) -> Array:
    """The positive class where it is likely enough, and elsewhere the likeliest of the others."""
    is_positive = np.exp(logs[:, positive]) >= threshold
    return np.where(is_positive, positive, likeliest_other(logs, positive))


def top_reasons(
    model: Any, X: pd.DataFrame, names: list[str], chosen: Array, rivals: Array, count: int
) -> dict[str, Any]:
    """The values that speak most for each row's class against its rival, and by how much."""
    parts = np.empty(X.shape)
    for one, other in np.unique(np.column_stack([chosen, rivals]), axis=0):
        rows = np.flatnonzero((chosen == one) & (rivals == other))
        sides = {"label": model.classes_[one], "versus": model.classes_[other]}
        parts[rows] = model.reasons(X.iloc[rows], **sides).to_numpy()[:, :-1]
    return _reason_columns(np.maximum(parts, 0), X, names, count, "log-odds")


def largest_reasons(model: Any, X: pd.DataFrame, names: list[str], count: int) -> dict[str, Any]:
    """The values that move each row's number most, up or down, and by how much."""
    return _reason_columns(model.reasons(X).to_numpy()[:, :-1], X, names, count, "effect")


def _reason_columns(
    parts: Array, X: pd.DataFrame, names: list[str], count: int, unit: str
) -> dict[str, Any]:
    ranked = np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :count]
    columns: dict[str, Any] = {}
    for rank, places in enumerate(ranked.T, 1):
        sizes = parts[np.arange(len(X)), places]
        speaks_for = np.abs(sizes) > _ROUNDING
        texts = np.full(len(X), None)
        for place in np.unique(places[speaks_for]):
            rows = np.flatnonzero(speaks_for & (places == place))
            texts[rows] = [_statement(names[place], cell) for cell in X.iloc[rows, place]]
        columns[f"reason {rank}"] = texts
        columns[f"{unit} {rank}"] = np.where(speaks_for, sizes, np.nan)
    return columns


def _statement(name: str, cell: Any) -> str:
    return f"{name} is missing" if pd.isna(cell) else f"{name} = {text_of(cell)}"
