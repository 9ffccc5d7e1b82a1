"""What every fitted model has, whatever it predicts: its columns, its terms and its edits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .._encoding.cells import Raw
from .._encoding.columns import Column
from .._encoding.frames import encode
from .._encoding.views import Views
from .._jit import Array
from .edits import Edit, Edited, check_monotone, cuts_of
from .linear import Coinciding
from .model import TermModel
from .term import Axis


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor:
    """All but the fields is derived on first use.

    A model may read a table through several *encodings*, each with its own bins. Rows are encoded
    once, on the cuts of them all, and those are the states that `term_model` reads.
    """

    kind: ClassVar[str]  # its name in a file

    directions: Mapping[int, int] = field(default_factory=dict)  # +1 or -1, by monotone column
    weighting: str = "counts"  # what the training weights were taken for
    edits: Sequence[Edit] = ()  # applied last, in this order

    @property
    def encodings(self) -> list[Sequence[Column]]:
        raise NotImplementedError

    @property
    def inputs(self) -> Sequence[Column]:
        """The columns that a table's own are encoded with."""
        return self.views.columns

    @property
    def why_not_additive(self) -> str | None:
        """What keeps the scores from being a sum of tables over the columns, if anything does."""
        return None

    @property
    def summed_out_columns(self) -> list[int]:
        """Those in which an unknown value is not just averaged over."""
        return []

    def typical_range(self, node: int) -> tuple[float, float]:
        """A numeric column's lowest and highest typical value."""
        raise NotImplementedError

    def importances(self) -> Array:
        """Each column's share."""
        raise NotImplementedError

    def _tallies(self) -> list[Mapping[int, Array]]:
        """For each encoding, and each column that it counted, the training rows by state."""
        raise NotImplementedError

    def _fitted_terms(self) -> TermModel:
        raise NotImplementedError

    def _fitted_coinciding(self) -> list[Coinciding]:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @cached_property
    def readings(self) -> dict[tuple[int, int | None], Any]:
        """Room for what has been worked out about one class against another."""
        return {}

    @cached_property
    def views(self) -> Views:
        return Views.of(self.encodings).with_cuts(cuts_of(self.edits))

    @cached_property
    def term_model(self) -> TermModel:
        """What predicts the rows that have no unknown value."""
        return self.edited.model if self.edits else self._fitted_terms()

    @cached_property
    def edited(self) -> Edited:
        terms = self._fitted_terms()
        groups = self._fitted_coinciding()
        return Edited(terms, self.inputs, self.shares, groups, self.edits, list(self.directions))

    def check_edits(self) -> None:
        """Refuse edits that break a monotone constraint."""
        if self.edits and self.directions:
            contrast = [-1.0, 1.0] if len(self.term_model.intercept) == 2 else [1.0]
            check_monotone(
                self.term_model.combined(np.array([contrast])), self.inputs, self.directions
            )

    def coinciding(self, contrasts: Array) -> list[Coinciding]:
        """The columns whose linear curves cancel, for these weighted sums of the scores."""
        groups = self.edited.coinciding if self.edits else self._fitted_coinciding()
        return [group.combined(contrasts) for group in groups]

    @property
    def is_tabular(self) -> bool:
        """Whether rows are encoded as codes."""
        return True

    def encode(self, raws: Sequence[Raw], n_rows: int) -> Array:
        """What the methods below take for a table's raw columns: (n_nodes, n_rows)."""
        absent = [None] * (len(self.views.columns) - len(raws))
        return encode(self.views.columns, [*raws, *absent], n_rows)

    def is_known(self, codes: Array) -> Array:
        """For each code, whether it is a state: (n_nodes, n_rows)."""
        return codes < np.array([[column.n_states] for column in self.views.columns])

    def axis(self, index: int, node: int) -> Axis:
        """One encoding's bin for each of the states that a column is encoded with."""
        codes = self.views.maps[node][index]
        bins = np.arange(self.views.columns[node].n_states) if codes is None else codes[:-1]
        return Axis(node, bins)

    @cached_property
    def shares(self) -> list[Array]:
        """By column, the share of the training rows in each state.

        Nearly every cut is that of some encoding, which then counted the rows below it.
        """
        tallies = self._tallies()
        shares = []
        for node, column in enumerate(self.inputs):
            below = np.zeros(column.n_states)
            n_reports = np.zeros(column.n_states)
            for index, counted in enumerate(tallies):
                if node in counted:
                    states = self.axis(index, node).bins
                    ends = np.flatnonzero(np.diff(states, append=-1))
                    tally = counted[node] if counted[node].any() else np.ones_like(counted[node])
                    below[ends] += np.cumsum(tally)[states[ends]] / tally.sum()
                    n_reports[ends] += 1
            if not n_reports.all():
                below = _interpolated(column, below, n_reports, self.typical_range(node))
                n_reports[:] = 1
            # Networks disagree a little if they skipped different rows, for an unknown parent.
            shares.append(np.diff(np.sort(below / n_reports), prepend=0))
        return shares

    def _on_states(self, groups: Sequence[Coinciding], index: int) -> list[Coinciding]:
        """Groups whose curves are on one encoding's bins, on the states that rows have."""
        moved = []
        for group in groups:
            bins = [self.axis(index, column).bins for column in group.columns]
            fitted = [curve[:, states] for curve, states in zip(group.fitted, bins)]
            shared = [curve[:, states] for curve, states in zip(group.shared, bins)]
            moved.append(group._replace(fitted=fitted, shared=shared))
        return moved


def _interpolated(column: Any, below: Array, n_reports: Array, ends: tuple[float, float]) -> Array:
    """The share below each cut. No rows were counted at one that an edit added."""
    n_cuts = len(column.cuts)
    below = below / np.maximum(n_reports, 1)
    is_counted = n_reports[:n_cuts] > 0
    cuts = column.cuts[is_counted]
    # The typical values are the medians of the two open ranges.
    lowest = 2 * ends[0] - cuts.min(initial=ends[1])
    highest = 2 * ends[1] - cuts.max(initial=ends[0])
    known = [0, *below[:n_cuts][is_counted], below[n_cuts]]
    below[:n_cuts] = np.interp(column.cuts, np.nan_to_num([lowest, *cuts, highest]), known)
    return below
