"""A network's file, in the format that its name says. A name that ends in ``.gz`` means gzip."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterable
from os import PathLike
from typing import NamedTuple

from .._files import extension_of, replacing
from .._limits import MAX_BIF_BYTES, check_limit
from .bif import bif_lines, parse_bif
from .drafts import Parts
from .hugin import hugin_class_lines, hugin_lines, parse_hugin
from .xdsl import parse_xdsl, xdsl_lines
from .xmlbif import parse_xmlbif, xmlbif_lines


class Format(NamedTuple):
    parse: Callable[[bytes, str | None], Parts]  # takes a file's bytes and their encoding
    lines: Callable[[Parts], Iterable[str]]


FORMATS = {
    ".bif": Format(parse_bif, bif_lines),
    ".xml": Format(parse_xmlbif, xmlbif_lines),
    ".bifxml": Format(parse_xmlbif, xmlbif_lines),
    ".xmlbif": Format(parse_xmlbif, xmlbif_lines),
    ".net": Format(parse_hugin, hugin_lines),
    ".oobn": Format(parse_hugin, hugin_class_lines),
    ".xdsl": Format(parse_xdsl, xdsl_lines),
}


def read_network_file(
    path: str | PathLike[str], encoding: str | None, extension: str | None = None
) -> Parts:
    """The network in a file of the format that this extension, or else its own, stands for."""
    parse = FORMATS[extension or _format_of(path)].parse
    path = os.path.expanduser(path)
    check_limit(os.stat(path).st_size, MAX_BIF_BYTES, "The file has {} bytes")
    try:
        with gzip.open(path) if _is_gzipped(path) else open(path, "rb") as file:
            data = file.read(MAX_BIF_BYTES + 1)  # Neither gzip nor a pipe has a size to check.
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}") from None
    check_limit(len(data), MAX_BIF_BYTES, "The file holds at least {} bytes")
    return parse(data, encoding)


def write_network_file(
    path: str | PathLike[str], parts: Parts, extension: str | None = None
) -> None:
    """Characters past ASCII, which only XML is given, become references."""
    lines = FORMATS[extension or _format_of(path)].lines(parts)
    with replacing(path) as draft, draft.open("wb") as raw:
        # With no name and no time in it, the same network gives the same bytes.
        stream = gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if _is_gzipped(path) else raw
        with io.TextIOWrapper(stream, "ascii", "xmlcharrefreplace", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)


def _is_gzipped(path: str | PathLike[str]) -> bool:
    return extension_of(path).endswith(".gz")


def _format_of(path: str | PathLike[str]) -> str:
    extension = extension_of(path).removesuffix(".gz")
    if extension not in FORMATS:
        raise ValueError(
            f"Cannot tell the format of {os.fspath(path)}: its name must end with one of "
            f"{', '.join(FORMATS)}, which .gz may follow. from_bif and to_bif take any name."
        )
    return extension
