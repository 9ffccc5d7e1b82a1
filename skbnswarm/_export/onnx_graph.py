"""A term model as an ONNX graph of standard operators.

Each operator costs about a microsecond for one row, so all the columns and all the tables pass
through the same few. Every array between them has the rows on its last axis.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._encoding.columns import Bins, Categories, unique_label
from .._extras import require
from .._jit import Array
from .._terms.term import Axis, Term
from .._version import __version__
from .portable import Portable, codes_by_number, codes_by_text, takes_numbers

_ML = "ai.onnx.ml"
_OPSETS = {"": 17, _ML: 3}
_IR_VERSION = 8
_MAX_BYTES = 2**31 - 2**24  # A protocol buffer holds less than 2 GiB.


class _Graph:
    """Collects nodes and constants, under names that no column has."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.onnx = require("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._taken = set(taken)

    def new_name(self, name: str) -> str:
        name = unique_label(name, self._taken)
        self._taken.add(name)
        return name

    def tensor(self, values: Any, name: str = "") -> Any:
        return self.onnx.numpy_helper.from_array(np.asarray(values), name)

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node, and return its output's name. An input that is no name is a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                name = self.new_name(f"constant{len(self.constants)}")
                self.constants.append(self.tensor(value, name))
                value = name
            names.append(value)
        output = output or self.new_name(f"{operator}{len(self.nodes)}")
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output


def build_onnx(portable: Portable) -> Any:
    """An `onnx.ModelProto`."""
    names = [column.name for column in portable.columns]
    if "" in names:
        raise ValueError("An ONNX input needs a name, and one column has none. Rename it.")
    graph = _Graph(names)
    terms = [*portable.model.terms, *_row_terms(portable)]
    codes, order = _codes(graph, portable, {node for term in terms for node in term.columns})
    scores = graph.add("Add", _sum_terms(graph, terms, codes, order), portable.model.intercept)

    helper = graph.onnx.helper
    types = graph.onnx.TensorProto
    if portable.model.link == "log_softmax":
        output = graph.add("Softmax", scores, axis=1, output=graph.new_name("probabilities"))
        shape = ["rows", len(portable.outputs)]
    else:
        output = graph.add("Reshape", scores, [-1], output=graph.new_name("prediction"))
        shape = ["rows"]
    inputs = [
        helper.make_tensor_value_info(
            column.name, types.DOUBLE if takes_numbers(column) else types.STRING, ["rows"]
        )
        for column in portable.columns
    ]
    outputs = [helper.make_tensor_value_info(output, types.DOUBLE, shape)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "skbnswarm", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="skbnswarm",
        producer_version=__version__,
    )
    if portable.model.link == "log_softmax":
        helper.set_model_props(model, {"classes": json.dumps(list(portable.outputs))})
    return model


def _row_terms(portable: Portable) -> list[Term]:
    """Terms that add NaN for a required value that is unknown, and otherwise nothing.

    The first column always gets one, so that even a model with no terms answers once for each row.
    """
    terms = []
    for node in sorted({0, *portable.required}):
        values = np.zeros((len(portable.model.intercept), 2))
        values[:, 1] = np.nan if node in portable.required else 0
        is_unknown = np.append(np.zeros(portable.columns[node].n_states, dtype=int), 1)
        terms.append(Term([Axis(node, is_unknown)], values))
    return terms


def _codes(graph: _Graph, portable: Portable, used: set[int]) -> tuple[str, list[int]]:
    """The codes, (n_used, n_rows), and the column on each of their lines."""
    columns: Any = portable.columns
    numeric = [node for node in sorted(used) if takes_numbers(columns[node])]
    textual = [node for node in sorted(used) if not takes_numbers(columns[node])]
    lines = [_number_codes(graph, [columns[node] for node in numeric])] if numeric else []
    lines += [_text_codes(graph, columns[node]) for node in textual]
    codes = graph.add("Reshape", graph.add("Concat", *lines, axis=0), [len(used), -1])
    return graph.add("Cast", codes, to=graph.onnx.TensorProto.INT32), numeric + textual


def _text_codes(graph: _Graph, column: Categories) -> str:
    """A tensor of strings has no NULL, so the empty string is a gap unless it is a category."""
    codes = {"": column.n_values} | codes_by_text(column)
    return graph.add(
        "LabelEncoder",
        column.name,
        domain=_ML,
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=column.n_states,
    )


def _number_codes(graph: _Graph, columns: Sequence[Bins | Categories]) -> str:
    """The codes of one column after another's, in one line.

    ONNX has no search in a sorted list, so each column's cuts become a balanced decision tree.
    """
    nodes: list[tuple[int, int, str, float, int, int]] = []
    leaves: list[tuple[int, int, float]] = []
    for tree, column in enumerate(columns):
        cuts, codes = _ranges(column)
        # No number is above infinity, and NaN compares false, so only NaN leaves by this branch.
        nodes.append((tree, 0, "BRANCH_LEQ", np.inf, 2, 1))
        nodes.append((tree, 1, "LEAF", 0.0, 0, 0))
        leaves.append((tree, 1, float(column.n_values)))
        # The list grows as it is walked: each span of ranges adds its two halves.
        spans = [(0, len(cuts))]
        for node, (first, last) in enumerate(spans, 2):
            if first == last:
                nodes.append((tree, node, "LEAF", 0.0, 0, 0))
                leaves.append((tree, node, float(codes[first])))
            else:
                middle = (first + last) // 2
                nodes.append(
                    (tree, node, "BRANCH_LEQ", cuts[middle], len(spans) + 2, len(spans) + 3)
                )
                spans += [(first, middle), (middle + 1, last)]
    trees, node_ids, modes, thresholds, if_true, if_false = zip(*nodes)
    leaf_trees, leaf_ids, leaf_codes = zip(*leaves)
    numbers = graph.add("Concat", *(column.name for column in columns), axis=0)
    by_row = graph.add(
        "TreeEnsembleRegressor",
        graph.add("Transpose", graph.add("Reshape", numbers, [len(columns), -1])),
        domain=_ML,
        n_targets=len(columns),
        nodes_treeids=trees,
        nodes_featureids=trees,
        nodes_nodeids=node_ids,
        nodes_modes=modes,
        nodes_values_as_tensor=graph.tensor(np.array(thresholds, dtype=np.float64)),
        nodes_truenodeids=if_true,
        nodes_falsenodeids=if_false,
        target_treeids=leaf_trees,
        target_ids=leaf_trees,
        target_nodeids=leaf_ids,
        target_weights_as_tensor=graph.tensor(np.array(leaf_codes)),
    )
    line = graph.add("Reshape", graph.add("Transpose", by_row), [-1])
    return graph.add("Cast", line, to=graph.onnx.TensorProto.INT64)


def _ranges(column: Bins | Categories) -> tuple[Array, Array]:
    """Cuts, and the code of each range between them. A category is a range of one number."""
    if isinstance(column, Bins):
        return column.cuts, np.arange(len(column.cuts) + 1)
    known = codes_by_number(column)
    cuts = np.unique([*known, *np.nextafter(list(known), -np.inf)])
    return cuts, np.array([*(known.get(cut, column.n_states) for cut in cuts), column.n_states])


def _sum_terms(graph: _Graph, terms: Sequence[Term], codes: str, order: list[int]) -> str:
    """Each row's sum of one cell from every table: (n_rows, n_outputs)."""
    if sum(term.values.nbytes for term in terms) > _MAX_BYTES:
        raise ValueError("ONNX holds at most 2 GiB, and this model's tables are larger.")
    line_of = {node: line for line, node in enumerate(order)}
    totals = []
    for n_axes in sorted({len(term.axes) for term in terms}):
        alike = [term for term in terms if len(term.axes) == n_axes]
        lines = [[line_of[node] for node in term.columns] for term in alike]
        offsets = []  # By axis and code, how far it moves into the tables, which lie end to end.
        first_cell = 0
        for term in alike:
            stride = term.values[0].size
            for position, axis in enumerate(term.axes):
                stride //= term.values.shape[position + 1]
                offsets.append(axis.bins * stride + (first_cell if position == 0 else 0))
            first_cell += term.values[0].size
        starts = np.cumsum([0, *map(len, offsets[:-1])], dtype=np.int32).reshape(-1, n_axes, 1)
        values = np.concatenate([term.values.reshape(len(term.values), -1).T for term in alike])

        places = graph.add("Add", graph.add("Gather", codes, lines), starts)
        moves = graph.add("Gather", np.concatenate(offsets).astype(np.int32), places)
        cells = graph.add("ReduceSum", moves, [1], keepdims=0)  # (n_terms, n_rows)
        totals.append(graph.add("ReduceSum", graph.add("Gather", values, cells), [0], keepdims=0))
    return graph.add("Sum", *totals)
