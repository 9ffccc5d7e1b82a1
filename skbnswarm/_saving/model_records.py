"""A fitted estimator's `Model`, written and read. Only counts are kept: tables follow from them."""

from collections.abc import Sequence
from dataclasses import replace
from types import NoneType
from typing import Any

import numpy as np

from .._encoding.binning import common_grid
from .._encoding.columns import Bins, Categories, Column
from .._encoding.continuous import Continuous
from .._ensemble.ensembles import MixtureModel, ProductModel
from .._ensemble.member import Member
from .._ensemble.network_model import NetworkModel
from .._ensemble.predictor import Model
from .._jit import Array
from .._limits import MAX_PSEUDO_COUNT, MAX_STATES, check_limit
from .._nodes.coded import from_table
from .._rounds.model import RegressionModel
from .checks import NUMBER, are_indices, expect, read_fields
from .column_records import from_record, to_record
from .container import MAX_CELLS, Arrays, pack, unpack_bytes
from .edit_records import with_edits, write_edits
from .factor_records import read_factors, write_factors
from .network_records import (
    check_graph,
    is_regression,
    read_conditional,
    table_shapes,
    take_tables,
    write_conditionals,
)
from .old_releases import ADDED_FIELDS, PickledModel
from .table_records import read_regression, read_tables, write_regression, write_tables

KINDS = {kind.kind: kind for kind in (ProductModel, MixtureModel, NetworkModel)}
_MAX_WEIGHT = 1e6


def pack_model(model: Any) -> bytes:
    """The model alone, in the file format, as pickles carry it."""
    record, arrays = write_model(model)
    return pack({"n_classes": getattr(model, "n_classes", 0), "model": record}, arrays)


def unpack_model(data: bytes | PickledModel) -> Any:
    """The model that a pickle carries."""
    if isinstance(data, PickledModel):
        return data.rebuilt(KINDS)
    content, arrays = unpack_bytes(data, "This pickled model")
    return read_model(content["model"], arrays, content["n_classes"])


def write_model(model: Model | RegressionModel) -> tuple[dict[str, Any], list[Array]]:
    is_regression_model = isinstance(model, RegressionModel)
    write: Any = write_regression if is_regression_model else _write_networks
    record, arrays = write(model)
    if model.edits:
        record["edits"] = write_edits(model.edits)
    return record, arrays


def _write_networks(model: Model) -> tuple[dict[str, Any], list[Array]]:
    # Columns compare by identity, so those that members share are written once.
    columns = dict.fromkeys(column for encoding in model.encodings for column in encoding)
    places = {column: place for place, column in enumerate(columns)}
    members = [
        {
            "columns": [places[column] for column in member.columns],
            "parents": [[int(parent) for parent in above] for above in member.parents],
            "weights": member.weights.tolist(),
            "offsets": member.offsets.tolist(),
            "strength": float(member.strength),
            "rare_rows": float(member.rare_rows),
            "naive_weights": _listed(member.naive_weights),
        }
        for member in model.members
    ]
    gaussian, gaussian_arrays = write_factors(model.gaussian, places)
    record = {
        "kind": model.kind,
        "smoothing": "backoff" if model.smoothing == "backoff" else float(model.smoothing),
        "best": int(model.best),
        "class_prior": _listed(model.class_prior),
        "weighting": model.weighting,
        "class_weights": _listed(model.class_weights),
        "columns": [to_record(column) for column in columns],
        "members": members,
        "n_latent": model.n_latent,
        "rising": [node for node, sign in model.directions.items() if sign > 0],
        "falling": [node for node, sign in model.directions.items() if sign < 0],
        "gaussian": gaussian,
        "rounds": None,
    }
    arrays = [*(counts for member in model.members for counts in member.counts), *gaussian_arrays]
    if model.rounds is not None:
        record["rounds"], round_arrays = write_tables(model.rounds, places)
        arrays += round_arrays
    if isinstance(model, NetworkModel):
        nodes = sorted(model.conditionals.items())
        forms, node_arrays = write_conditionals(conditional for _, conditional in nodes)
        record["conditionals"] = [
            {"node": node, "parents": conditional.parents, "form": form}
            for (node, conditional), form in zip(nodes, forms)
        ]
        arrays += node_arrays
    return record, arrays


def read_model(record: Any, arrays: Arrays, n_classes: int) -> Any:
    record = dict(record)
    listed = record.pop("conditionals", None)
    edits = record.pop("edits", [])
    if record.get("kind") == RegressionModel.kind:
        expect(listed is None and not n_classes, "a regressor has neither classes nor nodes")
        return with_edits(read_regression(record, arrays), edits, 1)
    model = _read_counted(record, arrays, n_classes)
    if isinstance(model, NetworkModel):
        return with_edits(_with_conditionals(model, listed, arrays), edits, n_classes)
    continuous = any(isinstance(column, Continuous) for column in model.members[0].columns)
    expect(listed is None and not continuous, "only a learner's model can have continuous nodes")
    return with_edits(model, edits, n_classes)


def upgrade_pickled_learner(attributes: dict[str, Any]) -> None:
    """Release 0.2 pickled the tables of continuous nodes beside the model."""
    tables = attributes.pop("_continuous_tables", None)
    if tables:
        member = attributes["_model"].members[0]
        found = {n: from_table(member.columns, n, member.parents[n], tables[n]) for n in tables}
        attributes["_model"] = replace(attributes["_model"], conditionals=found)


def _with_conditionals(model: NetworkModel, listed: Any, arrays: Arrays) -> NetworkModel:
    columns = model.members[0].columns
    parents = list(model.members[0].parents)
    continuous = [node for node, column in enumerate(columns) if isinstance(column, Continuous)]
    if listed is None:  # Format 2 had only continuous nodes, and its pickles have them elsewhere.
        if not arrays.left:
            return model
        listed = [{"node": node, "parents": parents[node], "form": None} for node in continuous]
    expect(type(listed) is list, "the conditionals must be a list")
    forms = {}
    for record in listed:
        node, above, form = read_fields(
            record, "a conditional", node=int, parents=list, form=(dict, NoneType)
        )
        expect(0 <= node < len(columns) and node not in forms, "a conditional is of no node")
        is_uncounted = is_regression(form) and not parents[node]
        expect(above == parents[node] or is_uncounted, "a conditional's parents are not its node's")
        parents[node] = above
        forms[node] = form
    check_graph(columns, parents)
    expect(set(continuous) <= set(forms), "a continuous node has no conditional")
    found = {n: read_conditional(columns, n, parents[n], form, arrays) for n, form in forms.items()}
    return replace(model, conditionals=found)


def _read_counted(record: Any, arrays: Arrays, n_classes: int) -> Model:
    fields = read_fields(
        {**ADDED_FIELDS["model"], **record},
        "the model",
        kind=str,
        smoothing=(str, *NUMBER),
        best=int,
        class_prior=(list, NoneType),
        columns=list,
        members=list,
        n_latent=int,
        rising=list,
        falling=list,
        gaussian=(dict, NoneType),
        weighting=str,
        class_weights=(list, NoneType),
        rounds=(dict, NoneType),
    )
    kind, smoothing, best, prior, records, listed, n_latent, rising, falling, factors = fields[:10]
    weighting, class_weights, rounds = fields[10:]
    expect(weighting in ("counts", "importance"), "the weighting is of no known kind")
    if class_weights is not None:
        class_weights = _numbers(class_weights, n_classes, "the class weights", 1e30)
        expect(class_weights.min() > 0, "the class weights must be positive")
    unsmoothed = kind == "network" and smoothing == 0
    fine = smoothing == "backoff" or unsmoothed or _is_prior_count(smoothing)
    expect(fine, "the smoothing is out of range")
    expect(0 <= best < len(listed), "the best member is not among the members")
    columns = [from_record(column) for column in records]
    members = [_read_member(member, columns, arrays, n_classes) for member in listed]
    gaussian = read_factors(factors, columns, arrays, n_classes)
    expect(rounds is None or kind == "product", "it cannot have rounds")
    rounds = None if rounds is None else read_tables(rounds, columns, arrays, n_classes)
    _check_columns([part.columns for part in (*members, rounds, gaussian) if part], n_classes)
    most_latent = len(members[0].columns) - bool(n_classes) - 1 if kind == "network" else 0
    expect(0 <= n_latent <= most_latent, "the number of latent nodes is out of range")
    if kind == "network":
        plain = len(members) == 1 and members[0].is_plain and prior is None
        expect(plain, "a learner's model must be one network, with no weights or prior")
    else:
        expect(kind in ("product", "mixture") and n_classes, "the model is of no known kind")
        for member in members:
            *features, last = member.parents
            rooted = not last and all(above[:1] == [len(features)] for above in features)
            expect(rooted, "the class must be every column's first parent")
    if prior is not None:
        prior = _numbers(prior, n_classes, "the class prior")
        expect(prior.min() > 0 and abs(prior.sum() - 1) < 1e-6, "the class prior must sum to 1")
    directions = _read_directions(rising, falling, members)
    expect(not directions or (kind, n_classes) == ("product", 2), "it cannot have monotone columns")
    expect(not gaussian or kind == "product", "it cannot have Gaussian factors")
    gaussian = gaussian and replace(gaussian, directions=directions)
    return KINDS[kind](
        members,
        smoothing,
        best,
        prior,
        n_latent,
        gaussian,
        rounds,
        class_weights,
        directions=directions,
        weighting=weighting,
    )


def _read_directions(
    rising: list[Any], falling: list[Any], members: list[Member]
) -> dict[int, int]:
    nodes = rising + falling
    distinct = are_indices(nodes, len(members[0].columns) - 1) and len(set(nodes)) == len(nodes)
    expect(distinct, "the monotone columns must be distinct columns")
    families = (m.family(node)[1:] for m in members for node in range(len(m.columns)))
    joined = {node for family in families if len(family) > 1 for node in family}
    expect(joined.isdisjoint(nodes), "a monotone column has an edge to another column")
    return {node: 1 if node in rising else -1 for node in sorted(nodes)}


def _read_member(record: Any, pool: list[Column], arrays: Arrays, n_classes: int) -> Member:
    places, parents, weights, offsets, strength, rare_rows, naive = read_fields(
        {**ADDED_FIELDS["member"], **record} if type(record) is dict else record,
        "a member",
        columns=list,
        parents=list,
        weights=list,
        offsets=list,
        strength=NUMBER,
        rare_rows=NUMBER,
        naive_weights=(list, NoneType),
    )
    expect(0 <= rare_rows < _MAX_WEIGHT, "a member's prior for rare states is out of range")
    expect(are_indices(places, len(pool)), "a member's columns are not among the columns")
    expect(_is_prior_count(strength), "a member's strength is out of range")
    columns = [pool[place] for place in places]
    return Member(
        columns,
        parents,
        take_tables(arrays, table_shapes(columns, parents)),
        _numbers(weights, len(columns), "a member's weights"),
        _numbers(offsets, n_classes, "a member's offsets"),
        strength,
        rare_rows,
        None if naive is None else _numbers(naive, len(columns), "a member's naive weights"),
    )


def _check_columns(by_member: list[Sequence[Column]], n_classes: int) -> None:
    """Rows are encoded once for all the members, so these may differ only in where they cut."""
    first = by_member[0]
    n_codes = 0
    expect(all(len(columns) == len(first) for columns in by_member), "the members' nodes differ")
    expect(len(first) > bool(n_classes), "the model has no columns")
    if n_classes:
        last = first[-1]
        expect(
            isinstance(last, Categories) and len(last.values) == last.n_states == n_classes,
            "the last node's states must be the classes",
        )
    for versions in zip(*by_member):
        distinct = list(dict.fromkeys(versions))
        if len(distinct) > 1:
            bins = [column for column in distinct if isinstance(column, Bins)]
            alike = bins == distinct and len({(c.name, c.unit, c.gap) for c in bins}) == 1
            expect(alike, f"the members disagree on column {versions[0].name!r:.80}")
            grid = common_grid(bins)
            check_limit(grid.n_states, MAX_STATES, f"column {grid.name!r:.80} has {{}} bins")
            n_codes += grid.n_states * len(versions)
    check_limit(n_codes, MAX_CELLS, "mapping the members' bins to each other takes {} cells")


def _listed(numbers: Array | None) -> list[float] | None:
    return None if numbers is None else numbers.tolist()


def _is_prior_count(value: Any) -> bool:
    return type(value) in NUMBER and 1 / MAX_PSEUDO_COUNT < value <= MAX_PSEUDO_COUNT


def _numbers(values: list[Any], length: int, what: str, limit: float = _MAX_WEIGHT) -> Array:
    fine = len(values) == length and all(type(v) in NUMBER and abs(v) < limit for v in values)
    expect(fine, f"{what} must be {length} numbers below {limit:,.0f}")
    return np.array(values, dtype=np.float64)
