"""Open a text file and hand out its text in pieces, so that what is no table is seen early."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

from .remedies import option

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
LONGEST_LINE = 2**24
# The first pieces are searched for the layout. Later ones are large: each costs a call to Arrow.
_FIRST_PIECE = 2**18
_PIECE = 2**21


def read_pieces(path: Path, encoding: str) -> Generator[str, None, None]:
    """The text of a file, which may be compressed, in runs of lines that all end in a line feed."""
    remedy = (
        f"Name its encoding, such as {option('encoding', 'cp1252')} for a CSV from Windows "
        "or 'utf-16' for Excel's Unicode text."
    )
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as file:
            size = _FIRST_PIECE
            piece = file.read(size).removeprefix("\ufeff")
            while piece:
                rest = "" if "\0" in piece else file.readline(LONGEST_LINE)
                if "\0" in piece or "\0" in rest:
                    raise ValueError(
                        f"The file is not {encoding} text: it holds zero bytes. {remedy}"
                    )
                if len(rest) == LONGEST_LINE:
                    raise ValueError(
                        f"The file is no table: a line has over {LONGEST_LINE:,} characters."
                    )
                piece += rest
                yield piece if piece.endswith("\n") else piece + "\n"
                piece = file.read(size)
                size = min(2 * size, _PIECE)
    except UnicodeError as error:
        raise ValueError(f"The file is not {encoding} text. {remedy}") from error
    except LookupError as error:
        raise ValueError(f"There is no encoding called {encoding!r}. {remedy}") from error
