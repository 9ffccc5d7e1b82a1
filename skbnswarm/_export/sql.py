"""A term model as one SELECT.

Each subquery takes one step: read the cells, turn them into codes, look up and add the tables,
and apply the link. Only the first and the last use the user's names.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from .._encoding.columns import Bins, Categories, Column
from .._terms.model import TermModel
from .._terms.term import Term
from .portable import Portable, codes_by_number, codes_by_text, takes_numbers
from .sql_dialects import DIALECTS, Ansi

# Expressions are trees with so many branches, because databases limit their depth.
_CASE_BRANCHES = 8
_SUM_BRANCHES = 32
_MAX_CLASSES = 500  # Finding the highest score is a chain as deep as there are classes.
_LEAST_EXPONENT = -700  # PostgreSQL raises an error where EXP would underflow.

Step = dict[str, str]  # A subquery's expressions, by their names.


def write_sql(
    portable: Portable,
    table: str | Sequence[str],
    dialect: str,
    reasons: Mapping[str, TermModel],
    keep: Sequence[str],
) -> str:
    """``reasons`` are further outputs by name. ``keep`` names columns to copy in front."""
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {list(DIALECTS)}, not {dialect!r}.")
    sql = DIALECTS[dialect]
    if len(portable.outputs) > _MAX_CLASSES:
        raise ValueError(
            f"SQL can hold {_MAX_CLASSES} classes, and the model has {len(portable.outputs)}."
        )
    used = {node for term in portable.model.terms for node in term.columns}
    columns = {node: portable.columns[node] for node in sorted(used)}
    names = [*keep, *portable.outputs, *reasons]
    sql.check_distinct(list(dict.fromkeys([*keep, *(c.name for c in columns.values())])), "columns")
    sql.check_distinct(names, "outputs")

    cells: Step = {}
    codes: Step = {}
    for node, column in columns.items():
        cells |= _read_cell(sql, column, node)
        unknown = "NULL" if node in portable.required else str(column.n_states)
        codes[f"code{node}"] = _code(sql, column, node, unknown)
    kept = {f"kept{place}": f"t.{sql.name(name)}" for place, name in enumerate(keep)}
    steps = [kept | cells, _copies(kept) | codes]

    model = _without_first_class(portable.model)
    places = [_cell_index(sql, term) for term in model.terms]
    if len(model.intercept) > 1 and len(steps[-1]) + len(places) < sql.max_columns:
        # Several classes read each table, so a step of its own finds the cell once.
        found = {f"cell{term}": place for term, place in enumerate(places)}
        steps.append(_copies(steps[-1]) | found)
        places = list(found)
    scores = {f"score{place}": total for place, total in enumerate(_sums(sql, model, places))}
    sums = {}
    for place, reason in enumerate(reasons.values()):
        indices = [_cell_index(sql, term) for term in reason.terms]
        (sums[f"reason{place}"],) = _sums(sql, reason, indices)
    steps.append(_copies(kept) | scores | sums)
    outputs = list(scores)
    if portable.model.link == "log_softmax":
        link_steps, outputs = _softmax(list(scores))
        steps += [_copies(kept | sums) | step for step in link_steps]
    # A row that has no answer has no reasons either.
    explained = [f"CASE WHEN {outputs[-1]} IS NOT NULL THEN {name} END" for name in sums]
    last = dict(zip(map(sql.name, names), [*kept, *outputs, *explained]))

    parts = [table] if isinstance(table, str) else table
    return _nested(sql, steps, last, ".".join(map(sql.name, parts)))


def _read_cell(sql: Ansi, column: Column, node: int) -> Step:
    cell = f"t.{sql.name(column.name)}"
    if not takes_numbers(column):
        return {f"value{node}": f"CAST({cell} AS VARCHAR)"}
    if isinstance(column, Bins) and column.unit in ("date", "duration"):
        step = {f"value{node}": sql.as_seconds(cell, column.unit)}
    else:
        step = {f"value{node}": sql.as_number(cell)}
    if column.gap:  # A gap has a state, and a cell that cannot be read has none.
        step[f"gap{node}"] = f"CASE WHEN {cell} IS NULL THEN 1 ELSE 0 END"
    return step


def _code(sql: Ansi, column: Column, node: int, unknown: str) -> str:
    value = f"value{node}"
    gap = str(column.n_states - 1) if column.gap else unknown
    if isinstance(column, Categories) and not takes_numbers(column):
        texts = {sql.text(text): code for text, code in codes_by_text(column).items()}
        return f"CASE WHEN {value} IS NULL THEN {gap} {_matches(value, texts)} ELSE {unknown} END"
    # Of all doubles but 0, only NaN equals its own negative, in the databases that have it.
    is_gap = f"{value} = -{value} AND {value} <> 0" + f" OR gap{node} = 1" * column.gap
    start = f"CASE WHEN {is_gap} THEN {gap} WHEN {value} IS NULL THEN {unknown}"
    if isinstance(column, Bins):
        return f"{start} ELSE {_search(value, list(map(sql.number, column.cuts.tolist())), 0)} END"
    numbers = {sql.number(number): code for number, code in codes_by_number(column).items()}
    return f"{start} {_matches(value, numbers)} ELSE {unknown} END"


def _matches(value: str, codes: Mapping[str, int]) -> str:
    constants = defaultdict(list)
    for constant, code in codes.items():
        constants[code].append(constant)
    return " ".join(
        f"WHEN {value} IN ({', '.join(alike)}) THEN {code}" for code, alike in constants.items()
    )


def _search(value: str, cuts: Sequence[str], first_code: int) -> str:
    """The code of the range that holds the value. A range includes its upper cut."""
    if not cuts:
        return str(first_code)
    width = len(cuts) // _CASE_BRANCHES + 1
    branches = []
    for start in range(0, len(cuts) + 1, width):
        last = start + width - 1
        inner = _search(value, cuts[start:last], first_code + start)
        branches.append(
            f"WHEN {value} <= {cuts[last]} THEN {inner}" if last < len(cuts) else f"ELSE {inner}"
        )
    return f"CASE {' '.join(branches)} END"


def _without_first_class(model: TermModel) -> TermModel:
    """For classes, the log-odds of each against the first, which saves that one's tables."""
    if model.link != "log_softmax":
        return model
    classes = np.eye(len(model.intercept))
    return model.combined(classes[1:] - classes[0])


def _sums(sql: Ansi, model: TermModel, indices: Sequence[str]) -> list[str]:
    """An expression for each of the model's outputs, given one for the cell of each table."""
    totals = []
    for output, intercept in enumerate(model.intercept.tolist()):
        addends = [f"CAST('{intercept!r}' AS DOUBLE PRECISION)"]
        for term, index in zip(model.terms, indices):
            addends.append(sql.look_up(term.values[output].ravel(), index))
        while len(addends) > _SUM_BRANCHES:
            starts = range(0, len(addends), _SUM_BRANCHES)
            addends = [f"({_added(addends[start : start + _SUM_BRANCHES])})" for start in starts]
        totals.append(_added(addends))
    return totals


def _added(addends: Sequence[str]) -> str:
    return "\n    + ".join(addends)


def _cell_index(sql: Ansi, term: Term) -> str:
    """A row's position in the flattened table."""
    offsets = []
    stride = term.values[0].size
    for axis, n_bins in zip(term.axes, term.values.shape[1:]):
        stride //= n_bins
        code = f"code{axis.column}"
        # An unknown value has a last bin of its own, or else the code NULL and any bin.
        bins = axis.bins if axis.bins[-1] else axis.bins[:-1]
        if np.array_equal(bins, np.arange(len(bins))):
            offsets.append(f"{code} * {stride}")
        else:
            offsets.append(f"{sql.look_up(axis.bins, code)} * {stride}")
    return " + ".join(offset.removesuffix(" * 1") for offset in offsets)


def _softmax(log_odds: Sequence[str]) -> tuple[list[Step], list[str]]:
    """The steps from log-odds to probabilities, and an expression for each class's."""
    scores = ["0", *log_odds]
    # GREATEST is not in every database.
    branches = [
        f"WHEN {' AND '.join(f'{score} >= {later}' for later in scores[place + 1 :])} THEN {score}"
        for place, score in enumerate(scores[:-1])
    ]
    highest = {"highest": f"CASE {' '.join(branches)} ELSE {scores[-1]} END"}
    powers = {
        f"power{place}": f"CASE WHEN {score} - highest < {_LEAST_EXPONENT} THEN 0 "
        f"ELSE EXP({score} - highest) END"
        for place, score in enumerate(scores)
    }
    total = {"total": " + ".join(powers)}
    steps = [_copies(log_odds) | highest, powers, _copies(powers) | total]
    return steps, [f"{power} / total" for power in powers]


def _copies(names: Sequence[str] | Step) -> Step:
    return {name: name for name in names}


def _nested(sql: Ansi, steps: Sequence[Step], last: Step, table: str) -> str:
    width = max(map(len, [*steps, last])) + len(sql.fence)
    if width > sql.max_columns:
        raise ValueError(
            f"{sql.title} allows {sql.max_columns:,} columns in a SELECT, and this model needs "
            f'{width:,}. Leave columns out with without(), or use dialect="duckdb".'
        )
    source = table
    for step in steps:
        # A model that reads no column still needs a row for each of the table's.
        source = f"(\n{_select(step or {'one': '1'}, sql.fence, source)}\n)"
    query = _select(last, (), source)
    if len(query) > sql.max_bytes:
        raise ValueError(
            f"The query takes {len(query):,} bytes, and {sql.title} allows {sql.max_bytes:,}."
        )
    return query


def _select(step: Step, fence: Sequence[str], source: str) -> str:
    items = (name if value == name else f"{value} AS {name}" for name, value in step.items())
    return "SELECT\n  " + ",\n  ".join(chain(items, fence)) + f"\nFROM {source} AS t"
