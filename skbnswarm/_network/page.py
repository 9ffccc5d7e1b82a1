"""What a network's page holds: its tables, or the terms of its regressions, and its notes."""

import re

import numpy as np
import pandas as pd

from .._encoding.columns import Bins, Column
from .._encoding.matching import listing
from .._jit import Array
from .._limits import check_limit
from .._nodes.additive import Additive
from .._nodes.appearance import Appearance
from .._nodes.coded import CodedNetwork
from .._nodes.design import term_features, term_size
from .._nodes.softmax import Softmax
from .._plot import network_page
from .._plot.network_page import Details, Factor, PageNode
from .coefficients import coefficients_of
from .discretizing import binned_families, table_sizes, with_bins
from .pictures import diagram_of

MOST_NODES = 1000
MOST_CELLS = 2**22  # in all its tables, which then take 45 MB
_USUAL_CELLS = 2**20  # To stay within this, continuous nodes get fewer bins.
_BIN_COUNTS = (10, 8, 6, 5, 4, 3)
_MOST_COEFFICIENTS = 500


def page_of(network: CodedNetwork, appearance: Appearance) -> str:
    check_limit(len(network.columns), MOST_NODES, "The page would have {} nodes")
    tabled = {n for n, form in enumerate(network.conditionals) if not isinstance(form, Additive)}
    tabled.update(binned_families(network))
    for n_bins in _BIN_COUNTS:
        sizes = table_sizes(network, n_bins)
        n_cells = sum(sizes[node] for node in tabled)
        if n_cells <= _USUAL_CELLS:
            break
    remedy = "Learn the network with a lower max_parents, or without continuous_features."
    check_limit(n_cells, MOST_CELLS, "The page's tables would have {} cells", remedy)
    shown = with_bins(network, n_bins)

    nodes = []
    for node, (column, conditional) in enumerate(zip(shown.columns, shown.conditionals)):
        has_coefficients = isinstance(network.conditionals[node], Additive) or (
            node in network.continuous and node not in appearance.set_nodes
        )
        nodes.append(
            PageNode(
                column.name,
                list(map(str, column.states)),
                _labels(column),
                conditional.parents,
                table=None if isinstance(conditional, Softmax) else conditional.as_table(),
                terms=_terms(conditional) if isinstance(conditional, Softmax) else [],
                details=_details(network, node) if has_coefficients else None,
            )
        )
    diagram = diagram_of(network, appearance)
    notes = list(diagram.captions)
    if network.continuous:
        names = listing([network.columns[node].name for node in network.continuous], 5)
        notes.append(
            f"The numbers are approximate: the continuous nodes ({names}) are cut into up to "
            f"{n_bins} ranges here, as by discretized({n_bins})."
        )
    if appearance.set_nodes:
        names = listing([network.columns[node].name for node in sorted(appearance.set_nodes)])
        notes.append(f"Before this page was made, {names} had been set from outside.")
    return network_page.render(nodes, diagram, notes)


def _labels(column: Column) -> list[str]:
    """Ranges without the brackets that a reader may not know."""
    labels = list(map(str, column.states))
    if not isinstance(column, Bins) or column.exact:
        return labels
    for pattern, words in [
        (r"\(-inf, inf\)", "any"),
        (r"\(-inf, (.*)\]", r"≤ \1"),
        (r"\((.*), inf\)", r"> \1"),
        (r"\((.*), (.*)\]", r"> \1 to \2"),
    ]:
        labels = [re.sub(f"^{pattern}$", words, label) for label in labels]
    return labels


def _terms(node: Softmax) -> list[Factor]:
    """Its logits, as a table for each term's parent or pair of parents, which are discrete."""
    weights = node.contrasts.T @ node.coefficients  # (n_states, n_features)
    tables: dict[tuple[int, ...], Array] = {(): weights[:, 0]}
    start = 1
    for term in node.design.terms:
        slots = tuple(sorted({slot for slot, _ in term}))
        shape = [node.shape[slot] for slot in slots]
        inputs = np.zeros((len(node.shape), np.prod(shape)))
        inputs[list(slots)] = np.indices(shape).reshape(len(slots), -1)
        stop = start + term_size(term)
        logits = (weights[:, start:stop] @ term_features(term, inputs)).T.reshape(*shape, -1)
        tables[slots] = tables.get(slots, 0) + logits
        start = stop
    return [
        Factor([node.parents[slot] for slot in slots], table) for slots, table in tables.items()
    ]


def _details(network: CodedNetwork, node: int) -> Details:
    frame = coefficients_of(network, node)
    about = f"Its terms, each times its coefficient, add up to: {frame.attrs['response']}."
    if len(frame) > _MOST_COEFFICIENTS:
        about += f" These are the first {_MOST_COEFFICIENTS} of {len(frame):,} rows."
    frame = frame.iloc[:_MOST_COEFFICIENTS]
    for parent in network.conditionals[node].parents:  # Ranges are worded as on the cards.
        column = network.columns[parent]
        pairs = zip(column.states, _labels(column))
        wording = {f"{column.name}={state}": f"{column.name}: {label}" for state, label in pairs}
        frame = frame.rename(index=wording)
    levels = range(frame.index.nlevels)
    keys = np.transpose([list(map(str, frame.index.get_level_values(level))) for level in levels])
    figures = frame.map(lambda number: "" if pd.isna(number) else f"{number:.4g}")
    rows = np.hstack([keys, figures.to_numpy(object)]).tolist()
    return Details(about, [*map(str, frame.index.names), "coefficient", "standard error"], rows)
