"""Stata, SPSS and SAS files, through pyreadstat."""

import warnings
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import pandas as pd

from .._extras import require
from .remedies import list_option

# By extension: the program, and pyreadstat's function.
STATISTICS_FILES = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}


def read_statistics_file(
    path: Path,
    encoding: str,
    gaps: Collection[str],
    keeping_codes: Callable[[list[str]], Collection[str]],
) -> pd.DataFrame:
    """The table with its value labels, but for the columns that `keeping_codes` picks by name."""
    pyreadstat = require("pyreadstat", "files")
    program, function = STATISTICS_FILES[path.suffix.lower()]
    path.stat()  # A file that is not there is not a damaged one.
    options: dict[str, Any] = {"dates_as_pandas_datetime": True}
    if encoding != "utf-8" and function != "read_por":  # By default the file declares its own.
        options["encoding"] = encoding
    try:
        table, about = getattr(pyreadstat, function)(path, **options)
        labels = about.variable_value_labels
        if program == "SAS":
            labels = _catalog_labels(pyreadstat, path, about.original_variable_types)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise ValueError(
            f"The file is not a {program} file, is damaged, or needs encoding (--encoding): {error}"
        ) from error
    table = table.mask(table.isin([""]))  # These programs have no other gap among texts.
    coded = keeping_codes(list(table.columns))
    for name in filter(labels.__contains__, table.columns):
        gap_codes = [code for code, label in labels[name].items() if label in gaps]
        table[name] = table[name].mask(table[name].isin(gap_codes))
        if name not in coded:
            is_ordered = about.variable_measure.get(name) == "ordinal"
            table[name] = _labelled(table[name], labels[name], is_ordered)
    return table


def _catalog_labels(pyreadstat: Any, path: Path, formats: dict[str, str | None]) -> dict[str, Any]:
    """SAS keeps labels in a catalog beside the table, under its name or else as ``formats``."""
    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalog.exists():
            labels = pyreadstat.read_sas7bcat(catalog)[1].value_labels
            # A column's format may end in a width, as in SEXFMT8.
            names = {name: (form or "").rstrip("0123456789.") for name, form in formats.items()}
            return {name: labels[form] for name, form in names.items() if form in labels}
    return {}


def _labelled(codes: pd.Series, labels: dict[Any, str], is_ordered: bool) -> pd.Series:
    """Categories in the order of their codes. Numbers of which only some have labels stay."""
    seen = sorted(codes.dropna().unique())
    used = {code: labels[code] for code in seen if code in labels}
    if used and (len(used) == len(seen) or codes.dtype.kind not in "iuf"):
        shown = {code: used.get(code, code) for code in seen}
        categories = list(dict.fromkeys(shown.values()))
        return codes.map(shown).astype(pd.CategoricalDtype(categories, is_ordered))
    if used:
        code, label = list(used.items())[-1]
        warnings.warn(
            f"Column {codes.name!r} has labels for only some values, such as {label!r} for "
            f"{code:g}, so it keeps its numbers. If that marks a gap, pass "
            f"{list_option('gaps', label)}.",
            stacklevel=5,
        )
    return codes
