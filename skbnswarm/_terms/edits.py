"""A person's corrections to a term model.

An edit is stored as what was asked for, and its terms are derived. So it still holds after more
rows have changed the counts beneath it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._encoding.columns import Bins, Column
from .._jit import Array
from .anova import Anova
from .decomposition import Decomposition
from .linear import Coinciding
from .model import TermModel
from .term import Term
from .unknowns import averaging_unknowns

_ROUNDING = 1e-9

Place = str | tuple[float, float]  # A state's label, or the numbers in (low, high].


class SetEffects(NamedTuple):
    """Give some of a column's values new effects on one output, against another if there is one."""

    column: int
    places: Sequence[Place]
    effects: Sequence[float]
    output: int
    versus: int | None


class Removal(NamedTuple):
    """Ignore a column, or what a pair of columns does together."""

    columns: tuple[int, ...]


Edit = SetEffects | Removal


def cuts_of(edits: Sequence[Edit]) -> dict[int, Array]:
    """By column, where the edits need its numbers to be cut."""
    cuts: dict[int, Array] = {}
    for edit in edits:
        if isinstance(edit, SetEffects):
            ends = np.array([place for place in edit.places if not isinstance(place, str)]).ravel()
            cuts[edit.column] = np.union1d(cuts.get(edit.column, []), ends[np.isfinite(ends)])
    return cuts


def states_at(column: Column, place: Place) -> Array:
    """The codes that a place covers."""
    if isinstance(place, str):
        return np.array([column.code_of(place)])
    assert isinstance(column, Bins)
    edges = column.edges
    return np.flatnonzero((edges[:-1] >= place[0]) & (edges[1:] <= place[1]))


class Edited:
    """A term model after its edits, and what they do to rows that the terms do not predict.

    A classifier predicts a row with unknown values by summing them out of its networks, which
    know nothing of edits. Such a row is summed out from `codes_to_sum`, and gets `added_scores`.
    """

    def __init__(
        self,
        model: TermModel,
        columns: Sequence[Column],
        shares: Sequence[Array],
        coinciding: Sequence[Coinciding],
        edits: Sequence[Edit],
        monotone: Sequence[int],
    ) -> None:
        self.model = model
        self.coinciding = list(coinciding)
        self.ignored: set[int] = set()
        # By column and state, whether the effect is a person's choice, and so no estimate.
        self.is_chosen = [np.zeros(column.n_states, dtype=bool) for column in columns]
        self._columns = columns
        self._shares = shares
        self._shifts: dict[int, Array] = {}  # By column, what was added: (n_outputs, n_states).
        self._pair_terms: list[Term] = []
        for edit in edits:
            if isinstance(edit, SetEffects):
                self._set_effects(edit)
            else:
                self._remove(edit.columns)
        # A monotone column's slope changes with what is unknown, and a fixed shift on top of it
        # could break the order. So it is summed at its commonest state, and gets its whole curve.
        self._anchors = {
            column: int(shares[column].argmax())
            for column in monotone
            if column in self._shifts and column not in self.ignored
        }
        for column, state in self._anchors.items():
            curve = self._curve(column)
            self._shifts[column] = curve - (curve - self._shifts[column])[:, [state]]

    @property
    def shifted(self) -> set[int]:
        """The columns that have been given new effects."""
        return set(self._shifts)

    def codes_to_sum(self, codes: Array) -> Array:
        """The rows as the unedited networks are to see them."""
        codes = self.masked(codes)
        for column, state in self._anchors.items():
            codes[column, codes[column] < len(self._shares[column])] = state
        return codes

    def added_scores(self, codes: Array) -> Array:
        """Of shape (n_outputs, n_rows)."""
        scores = self._pairs.predict(self.masked(codes))
        for column in self._shifts:
            scores += self._shift_at(column, codes)
        return scores

    def added_reasons(self, codes: Array, contrast: Array) -> Array:
        """Each column's part in `added_scores`, for a contrast of shape (1, n_outputs)."""
        pairs = TermModel.of([term.combined(contrast) for term in self._pair_terms], 1)
        masked = self.masked(codes)
        reasons = np.zeros(codes.shape)
        reasons[: len(self._shares)] = Decomposition(pairs, self._shares).averaged_reasons(masked)[
            :, 0
        ]
        for column in self._shifts:
            reasons[column] += contrast[0] @ self._shift_at(column, codes)
        return reasons

    def _set_effects(self, edit: SetEffects) -> None:
        curve = self._curve(edit.column)
        effects = curve[edit.output] - (0 if edit.versus is None else curve[edit.versus])
        shift = np.zeros(curve.shape)
        for place, effect in zip(edit.places, edit.effects):
            states = states_at(self._columns[edit.column], place)
            shift[edit.output, states] = effect - effects[states]
            self.is_chosen[edit.column][states] = True
        self._shifts[edit.column] = self._shifts.get(edit.column, 0) + shift
        means = dict(self.model.curve_means)
        means[edit.column] = means.get(edit.column, 0) + shift @ self._shares[edit.column]
        term = Term.of_curve(edit.column, shift)
        self.model = replace(self.model, terms=[*self.model.terms, term], curve_means=means)

    def _remove(self, columns: tuple[int, ...]) -> None:
        """Take out every part of the functional ANOVA that involves all these columns."""
        kept = [Term([], self.model.intercept)]
        if len(columns) == 1:
            self._dissolve_group(columns[0])
        means = dict(self.model.curve_means)
        for term in self.model.terms:
            if not set(columns) <= set(term.columns):
                kept.append(term)
            elif len(columns) == 1:
                kept.append(Anova(term, self._shares).mean_over(columns))
            else:
                anova = Anova(term, self._shares)
                neither = anova.mean_over(columns)
                rest = [*(anova.mean_over([column]) for column in columns), _negated(neither)]
                kept += rest
                self._pair_terms += [*rest, _negated(term)]
        if len(columns) == 1:
            self.ignored.add(columns[0])
            self.is_chosen[columns[0]][:] = True
            self._shifts.pop(columns[0], None)
            if columns[0] in means:
                kept.append(Term([], -means.pop(columns[0])))
        model = TermModel.of(kept, len(self.model.intercept), self.model.link)
        self.model = replace(model, curve_means=means)

    def _dissolve_group(self, removed: int) -> None:
        """Curves that cancel cannot lose one of their number. The others take over their sum."""
        groups = [group for group in self.coinciding if removed in group.columns]
        self.coinciding = [group for group in self.coinciding if removed not in group.columns]
        terms = list(self.model.terms)
        for group in groups:
            growth = len(group.columns) / (len(group.columns) - 1)
            for column, fitted, shared in zip(group.columns, group.fitted, group.shared):
                change = growth * shared - fitted
                change -= (change @ self._shares[column])[:, None]
                terms.append(Term.of_curve(column, change))
        self.model = replace(self.model, terms=terms)

    def _curve(self, column: int) -> Array:
        terms = [term for term in self.model.terms if column in term.columns]
        model = replace(self.model, terms=terms)
        return Decomposition(model, self._shares, self.coinciding).curves[column]

    def masked(self, codes: Array) -> Array:
        """The rows with every ignored column unknown."""
        codes = codes.copy()
        for column in self.ignored:
            codes[column] = len(self._shares[column])
        return codes

    def _shift_at(self, column: int, codes: Array) -> Array:
        return np.pad(self._shifts[column], [(0, 0), (0, 1)])[:, codes[column]]

    @cached_property
    def _pairs(self) -> TermModel:
        model = TermModel.of(self._pair_terms, len(self.model.intercept))
        return averaging_unknowns(model, self._shares)


def check_monotone(
    model: TermModel, columns: Sequence[Column], directions: Mapping[int, int]
) -> None:
    """Raise if a step up a monotone column may move the first output the wrong way.

    The worst step of each table is taken, so a model that passes keeps the order in every row.
    """
    for node, sign in directions.items():
        column = columns[node]
        n_values = column.n_values
        least_steps = np.zeros(max(n_values - 1, 0))
        scale = 1.0
        for term in model.terms:
            if node in term.columns:
                position = term.columns.index(node)
                values = np.moveaxis(sign * term.values[0], position, 0)
                values = values.reshape(len(values), -1)[term.axes[position].bins[:n_values]]
                least_steps += np.diff(values, axis=0).min(axis=1)
                scale = max(scale, np.abs(values).max())
        wrong = np.flatnonzero(least_steps < -_ROUNDING * scale)
        if len(wrong):
            lower, higher = column.states[wrong[0] : wrong[0] + 2]
            raise ValueError(
                f"With the edits, column {column.name!r} breaks its monotone constraint: the "
                f"prediction could {'fall' if sign > 0 else 'rise'} from {lower!r} to {higher!r}."
            )


def _negated(term: Term) -> Term:
    return Term(term.axes, -term.values)
