"""Open a text file and hand out its text in pieces, so that what is no table is seen early."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Callable, Generator, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from .remedies import option

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
LONGEST_LINE = 2**24
# The first pieces are searched for the layout. Later ones are large: each costs a call to Arrow.
_FIRST_PIECE = 2**18
_PIECE = 2**22


def read_pieces(path: Path, encoding: str) -> Generator[bytes, None, None]:
    """The text of a file, which may be compressed, in runs of lines that all end in a line feed.

    The runs are UTF-8, as Arrow takes them. A text-mode file would copy each several times.
    """
    remedy = (
        f"Name its encoding, such as {option('encoding', 'cp1252')} for a CSV from Windows "
        "or 'utf-16' for Excel's Unicode text."
    )
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            blocks = _as_utf8(file, encoding)
            rest = b""
            for block in chain([next(blocks).removeprefix(codecs.BOM_UTF8)], blocks):
                if b"\0" in block:
                    raise ValueError(
                        f"The file is not {encoding} text: it holds zero bytes. {remedy}"
                    )
                # A carriage return at the very end may be half of a line's ending.
                end = 1 + max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1))
                if end:
                    yield _with_line_feeds(rest + memoryview(block)[:end])
                    rest = b""
                rest += block[end:]
                if len(rest) > LONGEST_LINE:
                    raise ValueError(
                        f"The file is no table: a line has over {LONGEST_LINE:,} bytes."
                    )
            if rest:
                yield _with_line_feeds(rest + b"\n")
    except UnicodeError as error:
        raise ValueError(f"The file is not {encoding} text. {remedy}") from error
    except LookupError as error:
        raise ValueError(f"There is no encoding called {encoding!r}. {remedy}") from error


def _as_utf8(file: Any, encoding: str) -> Iterator[bytes]:
    """Blocks of the file, the last of them empty."""
    codec = codecs.lookup(io.TextIOWrapper(io.BytesIO(), encoding).encoding)  # Of text, unlike hex.
    decoder = codec.incrementaldecoder()
    for size in chain([_FIRST_PIECE] * 2, repeat(_PIECE)):
        block = file.read(size)
        is_plain = codec.name == "utf-8" and block.isascii() and not decoder.getstate()[0]
        yield block if is_plain else decoder.decode(block, final=not block).encode()
        if not block:
            return


def _with_line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
