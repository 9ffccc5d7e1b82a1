"""The tables of rounds, and a regressor's model, written and read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._encoding.columns import Bins, Categories, Column
from .._jit import Array
from .._rounds.model import N_QUANTILES, Noise, RegressionModel
from .._rounds.tables import Tables
from .._terms.linear import Coinciding
from .._terms.term import Axis, Term
from .checks import NUMBER, are_indices, expect, read_fields
from .column_records import from_record, to_record
from .container import Arrays

_LARGEST = 1e210  # A target's variance, with room for sums.


def write_tables(
    tables: Tables, places: Mapping[Column, int]
) -> tuple[dict[str, Any], list[Array]]:
    record = {
        "columns": [places[column] for column in tables.columns],
        "terms": [list(map(int, term.columns)) for term in tables.terms],
    }
    arrays = list(tables.tallies)
    for term in tables.terms:
        arrays += [*(axis.bins for axis in term.axes), term.values]
    return record, arrays


def read_tables(record: Any, pool: Sequence[Column], arrays: Arrays, n_classes: int) -> Tables:
    """With classes, the last column is the class, and each term has an output for each."""
    places, listed = read_fields(record, "the rounds", columns=list, terms=list)
    expect(are_indices(places, len(pool)) and places, "the rounds' columns are not all columns")
    columns = [pool[place] for place in places]
    inputs = columns[: len(columns) - bool(n_classes)]
    expect(all(type(c) in (Bins, Categories) for c in inputs), "a round has a continuous column")
    tallies = [_take(arrays, [column.n_states]) for column in inputs]
    expect(all(tally.min() >= 0 for tally in tallies), "the rounds count fewer than no rows")
    terms = []
    for nodes in listed:
        is_sorted = are_indices(nodes, len(inputs)) and nodes == sorted(set(nodes))
        expect(
            is_sorted and len(nodes) <= 5, "a round's table must be over a few columns, in order"
        )
        axes = []
        for node in nodes:
            bins = _take(arrays, [inputs[node].n_states])
            rises = bins[0] == 0 and np.isin(np.diff(bins), [0, 1]).all()
            expect(rises, "the bins of a round's table must rise in steps of 1")
            axes.append(Axis(node, bins.astype(np.int64)))
        shape = [n_classes or 1, *(int(axis.bins[-1]) + 1 for axis in axes)]
        terms.append(Term(axes, _take(arrays, shape)))
    return Tables(columns, terms, tallies)


def write_regression(model: RegressionModel) -> tuple[dict[str, Any], list[Array]]:
    noise = model.noise
    columns = [*model.tables.columns, noise.log_scale.columns[-1]]
    places = {column: place for place, column in enumerate(columns)}
    tables, arrays = write_tables(model.tables, places)
    places |= {column: place for place, column in enumerate(noise.log_scale.columns)}
    log_scale, noise_arrays = write_tables(noise.log_scale, places)
    arrays += [*noise_arrays, noise.quantiles]
    for group in model.groups:
        arrays += [*group.fitted, *group.shared, group.remainder]
    record = {
        "kind": model.kind,
        "target": model.target_name,
        "weighting": model.weighting,
        "n_rounds": model.n_rounds,
        "columns": [to_record(column) for column in columns],
        "tables": tables,
        "log_scale": log_scale,
        "never_negative": noise.floor == 0,
        "variance": noise.variance,
        "coinciding": [group.columns for group in model.groups],
        "signs": [model.directions.get(node, 0) for node in range(len(columns) - 1)],
    }
    return record, arrays


def read_regression(record: Any, arrays: Arrays) -> RegressionModel:
    read_fields(
        record,
        "the model",
        kind=str,
        target=str,
        weighting=str,
        n_rounds=int,
        columns=list,
        tables=dict,
        log_scale=dict,
        never_negative=bool,
        variance=NUMBER,
        coinciding=list,
        signs=list,
    )
    columns = [from_record(column) for column in record["columns"]]
    tables = read_tables(record["tables"], columns, arrays, 0)
    log_scale = read_tables(record["log_scale"], columns, arrays, 0)
    are_in_order = log_scale.columns == columns == [*tables.columns, *columns[-1:]]
    expect(are_in_order and type(columns[-1]) is Bins, "the model's columns are out of order")
    expect(record["weighting"] in ("counts", "importance"), "the weighting is of no known kind")
    expect(0 <= record["variance"] < _LARGEST, "the variance is out of range")
    signs = record["signs"]
    are_signs = all(type(sign) is int and abs(sign) <= 1 for sign in signs)
    expect(are_signs and len(signs) == len(tables.columns), "each column needs a sign")
    floor = 0.0 if record["never_negative"] else -np.inf
    noise = Noise(log_scale, _take(arrays, [N_QUANTILES]), floor, record["variance"])
    model = RegressionModel(
        record["target"],
        tables,
        [_read_group(nodes, tables.columns, arrays) for nodes in record["coinciding"]],
        noise,
        record["n_rounds"],
        weighting=record["weighting"],
    )
    return replace(model, directions={node: sign for node, sign in enumerate(signs) if sign})


def _read_group(nodes: Any, columns: Sequence[Column], arrays: Arrays) -> Coinciding:
    are_distinct = are_indices(nodes, len(columns)) and 1 < len(nodes) == len(set(nodes))
    expect(are_distinct, "columns that coincide must be distinct columns")
    curves = [_take(arrays, [1, columns[node].n_states]) for node in 2 * nodes]
    return Coinciding(nodes, curves[: len(nodes)], curves[len(nodes) :], _take(arrays, [1, 1]))


def _take(arrays: Arrays, shape: Sequence[int]) -> Array:
    array = arrays.take(shape, "a round's table")
    expect((np.abs(array) < _LARGEST).all(), "a number in a round's table is out of range")
    return array
