"""How each database spells names, numbers, dates and a look-up in a table of constants."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from .._jit import Array


class Ansi:
    """Plain SQL, which SQLite, DuckDB and PostgreSQL all run."""

    title = "An SQL database"
    max_columns = 1600  # in one SELECT; this is PostgreSQL's limit, the lowest of the three
    max_bytes = 1_000_000_000
    # SQLite and PostgreSQL paste a subquery's expressions into each place that uses them, and would
    # then bin a column again for every table. They leave a subquery with a window function alone.
    fence: Sequence[str] = ("ROW_NUMBER() OVER () AS fence",)

    def name(self, name: str) -> str:
        """A quoted identifier."""
        if not name or "\0" in name:
            raise ValueError(f"SQL has no way to write the name {name!r}. Rename it.")
        return '"' + name.replace('"', '""') + '"'

    def check_distinct(self, names: Sequence[str], what: str) -> None:
        """Refuse names that the database would take for one."""
        counts = Counter(map(self._folded, names))
        alike = [name for name in names if counts[self._folded(name)] > 1]
        if alike:
            raise ValueError(f"{self.title} cannot tell apart the {what} {alike}. Rename them.")

    def text(self, text: str) -> str:
        """A string constant."""
        if "\0" in text:
            raise ValueError(f"SQL has no way to write the category {text!r}.")
        return "'" + text.replace("'", "''") + "'"

    def number(self, number: float) -> str:
        """A double, to its last bit.

        SQLite may read a decimal constant one bit off, which would move a value that lies on a cut.
        It reads whole numbers exactly, and rounds their quotient correctly.
        """
        if number.is_integer() and abs(number) < 2**53:
            return str(int(number))
        decimal = Decimal(repr(number)).as_tuple()
        places = -int(decimal.exponent)
        if 0 < places <= 15 and len(decimal.digits) <= 15:
            return f"({int(Decimal(repr(number)).scaleb(places))} / 1e{places})"
        mantissa, exponent = math.frexp(number)
        exponent -= 53
        whole_steps, rest = divmod(abs(exponent), 62)
        powers = [2**62] * whole_steps + [2**rest]
        steps = "".join(f" {'/' if exponent < 0 else '*'} {power}" for power in powers)
        return f"(CAST({int(mantissa * 2**53)} AS DOUBLE PRECISION){steps})"

    def as_number(self, cell: str) -> str:
        """The cell as a double, or NULL if it holds something else."""
        return f"CAST({cell} AS DOUBLE PRECISION)"

    def as_seconds(self, cell: str, unit: str) -> str:
        """A date as seconds since 1970 in UTC, or a duration as seconds."""
        raise ValueError(
            f"Databases share no way to read the {unit}s in {cell.removeprefix('t.')}. "
            'Pass dialect="sqlite", "duckdb" or "postgresql".'
        )

    def look_up(self, values: Array, index: str) -> str:
        """The constant at an index that counts from 0; NULL if the index is.

        The constants stand in one string, at a fixed width. A CASE with a branch for each would
        take a database minutes to plan.
        """
        texts = list(map(repr, values.tolist()))
        width = max(map(len, texts))
        packed = self._packed("".join(text.rjust(width) for text in texts))
        return f"CAST(SUBSTR({packed}, ({index}) * {width} + 1, {width}) AS {_type_of(values)})"

    def _packed(self, text: str) -> str:
        return f"'{text}'"

    def _folded(self, name: str) -> bytes:
        return name.encode().lower()  # Only ASCII letters fold.


class SQLite(Ansi):
    title = "SQLite"
    max_columns = 2000

    def as_number(self, cell: str) -> str:
        # Any column may hold text, which CAST alone would read as 0.
        return f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) END"

    def as_seconds(self, cell: str, unit: str) -> str:
        if unit == "duration":
            return self.as_number(cell)
        # Dates are ISO 8601 text. SQLite's functions would round its fraction to milliseconds.
        tail = f"SUBSTR({cell}, 20)"
        has_fraction = f"{tail} LIKE '.%'"
        cut = f"SUBSTR({cell}, 1, 19) || LTRIM({tail}, '.0123456789')"
        whole = f"STRFTIME('%s', CASE WHEN {has_fraction} THEN {cut} ELSE {cell} END)"
        micros = f"CASE WHEN {has_fraction} THEN ROUND(CAST({tail} AS REAL) * 1e6) ELSE 0 END"
        return f"CASE WHEN TYPEOF({cell}) = 'text' THEN ({whole} * 1000000 + {micros}) / 1e6 END"

    def _packed(self, text: str) -> str:
        return f"x'{text.encode().hex()}'"  # SUBSTR jumps into a blob, but walks through text.


class DuckDB(Ansi):
    title = "DuckDB"
    max_columns = 100_000
    fence = ()

    def number(self, number: float) -> str:
        return repr(number) if "e" in repr(number) else f"{number!r}e0"  # A double, not a decimal.

    def as_number(self, cell: str) -> str:
        # As in Python, a single-precision 0.3 is the decimal that it prints as.
        printed = f"TRY_CAST(CAST({cell} AS VARCHAR) AS DOUBLE)"
        plain = f"TRY_CAST({cell} AS DOUBLE)"
        return f"CASE WHEN TYPEOF({cell}) = 'FLOAT' THEN {printed} ELSE {plain} END"

    def as_seconds(self, cell: str, unit: str) -> str:
        return f"EPOCH_US({cell}) / 1e6"

    def look_up(self, values: Array, index: str) -> str:
        return f"(CAST('{values.tolist()}' AS {_type_of(values)}[]))[{index} + 1]"


class PostgreSQL(Ansi):
    title = "PostgreSQL"

    def text(self, text: str) -> str:
        # What a backslash means in a plain string depends on the server's settings.
        quoted = super().text(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def number(self, number: float) -> str:
        return repr(number)

    def as_number(self, cell: str) -> str:
        # As in Python, a single-precision 0.3 is the decimal that it prints as.
        return f"CAST(CAST({cell} AS TEXT) AS DOUBLE PRECISION)"

    def as_seconds(self, cell: str, unit: str) -> str:
        return f"CAST(EXTRACT(EPOCH FROM {cell}) AS DOUBLE PRECISION)"

    def look_up(self, values: Array, index: str) -> str:
        constants = ",".join(map(repr, values.tolist()))
        return f"(CAST('{{{constants}}}' AS {_type_of(values)}[]))[{index} + 1]"

    def _folded(self, name: str) -> bytes:
        return name.encode()[:63]  # It cuts longer names short.


DIALECTS = {"ansi": Ansi(), "sqlite": SQLite(), "duckdb": DuckDB(), "postgresql": PostgreSQL()}


def _type_of(values: Array) -> str:
    return "DOUBLE PRECISION" if values.dtype.kind == "f" else "INTEGER"
