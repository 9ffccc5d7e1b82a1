"""A model's edits, written and read."""

import math
from collections.abc import Sequence
from dataclasses import replace
from types import NoneType
from typing import Any

from .._encoding.columns import Bins, Column
from .._terms.edit_requests import MAX_EFFECT
from .._terms.edits import Edit, Place, Removal, SetEffects
from .checks import are_indices, expect, read_fields

_LATEST = 9e12  # seconds, as for a column's cuts


def write_edits(edits: Sequence[Edit]) -> list[dict[str, Any]]:
    return [
        {"without": list(edit.columns)}
        if isinstance(edit, Removal)
        else edit._asdict() | {"places": list(map(_write_place, edit.places))}
        for edit in edits
    ]


def with_edits(model: Any, records: Any, n_outputs: int) -> Any:
    """The model, with the edits of its file."""
    expect(type(records) is list, "the edits must be a list")
    if not records:
        return model
    expect(not model.why_not_additive, "this kind of model cannot have edits")
    edits = tuple(_read_edit(record, model.inputs, n_outputs) for record in records)
    model = replace(model, edits=edits)
    model.check_edits()
    return model


def _write_place(place: Place) -> Any:
    """JSON has no infinity, so an open end is null."""
    return place if isinstance(place, str) else [None if math.isinf(end) else end for end in place]


def _read_edit(record: Any, columns: Sequence[Column], n_outputs: int) -> Edit:
    if type(record) is dict and "without" in record:
        (nodes,) = read_fields(record, "an edit", without=list)
        fine = are_indices(nodes, len(columns)) and len(set(nodes)) == len(nodes) in (1, 2)
        expect(fine, "an edit must remove a column or a pair")
        return Removal(tuple(nodes))
    node, places, effects, output, versus = read_fields(
        record, "an edit", column=int, places=list, effects=list, output=int, versus=(int, NoneType)
    )
    expect(are_indices([node], len(columns)), "an edit's column is not among the columns")
    fine = are_indices([output, versus or 0], n_outputs) and output != versus
    expect(fine, "an edit's classes are not among the classes")
    fine = all(type(effect) is float and abs(effect) < MAX_EFFECT for effect in effects)
    expect(fine and len(effects) == len(places), "an edit needs a number for each of its values")
    places = [_read_place(place, columns[node]) for place in places]
    return SetEffects(node, places, effects, output, versus)


def _read_place(place: Any, column: Column) -> Place:
    if type(place) is str:
        expect(column.code_of(place) < column.n_states, "an edit names an unknown value")
        return place
    expect(isinstance(column, Bins) and type(place) is list, "an edit's range needs numbers")
    largest = _LATEST if getattr(column, "unit", "") in ("date", "duration") else math.inf
    fine = all(end is None or (type(end) is float and abs(end) < largest) for end in place)
    expect(fine and len(place) == 2, "an edit's range must have two ends")
    low = -math.inf if place[0] is None else place[0]
    high = math.inf if place[1] is None else place[1]
    expect(low < high, "an edit's range is empty")
    return low, high
