"""Between a network's file and its contents."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable
from os import PathLike

from .._files import replacing
from .._limits import MAX_BIF_BYTES, check_limit


def read_bytes(path: str | PathLike[str], gzipped: bool = False) -> bytes:
    path = os.path.expanduser(path)
    check_limit(os.stat(path).st_size, MAX_BIF_BYTES, "The file has {} bytes")
    try:
        with gzip.open(path) if gzipped else open(path, "rb") as file:
            data = file.read(MAX_BIF_BYTES + 1)  # Neither gzip nor a pipe has a size to check.
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}") from None
    check_limit(len(data), MAX_BIF_BYTES, "The file holds at least {} bytes")
    return data


def decode(data: bytes, kind: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"This is not a {kind} file in UTF-8: line {line} holds the byte "
            f"{error.object[error.start]:#x}. If it is text, save it again as UTF-8."
        ) from None


def write_lines(path: str | PathLike[str], lines: Iterable[str], gzipped: bool = False) -> None:
    """Characters past ASCII, which only XML is given, become references."""
    with replacing(path) as draft, draft.open("wb") as raw:
        # With no name and no time in it, the same network gives the same bytes.
        stream = gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if gzipped else raw
        with io.TextIOWrapper(stream, "ascii", "xmlcharrefreplace", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
