"""A network's file, in the format that its name says."""

import os
from collections.abc import Sequence
from os import PathLike

from .._encoding.columns import Column
from .._jit import Array
from .bif_reader import parse_bif
from .bif_writer import bif_lines
from .drafts import Parts
from .file_bytes import read_bytes, write_lines
from .hugin import hugin_lines, parse_hugin
from .xdsl import parse_xdsl, xdsl_lines
from .xmlbif import parse_xmlbif, xmlbif_lines

# By extension: what parses a file's bytes, and what gives its lines.
FORMATS = {
    ".bif": (parse_bif, bif_lines),
    ".xml": (parse_xmlbif, xmlbif_lines),
    ".bifxml": (parse_xmlbif, xmlbif_lines),
    ".xmlbif": (parse_xmlbif, xmlbif_lines),
    ".net": (parse_hugin, hugin_lines),
    ".xdsl": (parse_xdsl, xdsl_lines),
}


def read_network_file(path: str | PathLike[str]) -> Parts:
    """The columns, the parents and the tables."""
    extension, gzipped = _format_of(path)
    parse, _ = FORMATS[extension]
    return parse(read_bytes(path, gzipped))


def write_network_file(
    path: str | PathLike[str],
    columns: Sequence[Column],
    parents: Sequence[Sequence[int]],
    tables: Sequence[Array],
) -> None:
    extension, gzipped = _format_of(path)
    _, lines = FORMATS[extension]
    write_lines(path, lines(columns, parents, tables), gzipped)


def _format_of(path: str | PathLike[str]) -> tuple[str, bool]:
    """The format's extension, and whether the file is gzipped."""
    name = os.fspath(path).lower()
    for extension in FORMATS:
        if name.removesuffix(".gz").endswith(extension):
            return extension, name.endswith(".gz")
    raise ValueError(
        f"Cannot tell the format of {os.fspath(path)}: its name must end with one of "
        f"{', '.join(FORMATS)}, which .gz may follow. from_bif and to_bif take any name."
    )
