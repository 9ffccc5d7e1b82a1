"""Write a file so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def extension_of(path: str | os.PathLike[str]) -> str:
    """What tells a file's format, in lower case: ``.net``, or ``.net.gz``."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix + name.suffix if name.suffix == ".gz" else name.suffix


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty file beside the target, with its extension, which takes its place on success."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot save to {os.fspath(path)}: it is not a regular file.")
    draft = target.with_name(f".skbnswarm-{secrets.token_hex(8)}{extension_of(path)}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None or str(error.filename or draft) != str(draft):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def write_or_return(text: str, path: str | os.PathLike[str] | None) -> str | None:
    """Write the text as UTF-8; with no path, return it."""
    if path is None:
        return text
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
    return None
