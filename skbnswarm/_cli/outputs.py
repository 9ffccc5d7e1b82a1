"""The files that commands write: checked before the work, and each replaced only when whole."""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._evaluation.render.text import csv
from .._files import extension_of, replacing
from .console import write_data


@dataclass(frozen=True)
class Outputs:
    """The forms in which a command can write its result, by extension."""

    writers: Mapping[str, Callable[[Any, Path], Any]]

    def add_option(self, parser: argparse.ArgumentParser, *flags: str, **more: Any) -> None:
        """Declare the option that names the files."""
        about = f"write a file, by extension: {self._extensions()}; may be repeated"
        parser.add_argument(
            *flags, type=Path, action="append", default=[], metavar="FILE", help=about, **more
        )

    def check(self, paths: Sequence[Path], inputs: Sequence[Path]) -> None:
        """Refuse a file that cannot or must not be written."""
        for path in paths:
            if extension_of(path) not in self.writers:
                raise ValueError(f"{path}: the name must end in one of {self._extensions()}.")
            if not path.parent.is_dir():
                raise ValueError(f"{path}: there is no folder {path.parent}.")
            if path.is_dir():
                raise ValueError(f"{path} is a folder.")
            if not all(os.access(p, os.W_OK) for p in (path.parent, path) if p.exists()):
                raise ValueError(f"{path}: there is no permission to write it.")
            if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
                raise ValueError(
                    f"{path} is also an input, and would be overwritten. Pick another name."
                )

    def write(self, result: Any, paths: Sequence[Path], lines: Sequence[str] = ()) -> None:
        """Write every file that can be written, print the lines, and raise for the other files.

        So a full disk does not cost the lines, nor a closed pipe the files.
        """
        failures = []
        for path in paths:
            try:
                self._write_one(result, path)
            except OSError as error:
                failures.append(f"{path}: {error.strerror or error}{self._rescue(result, path)}")
            except Exception as error:  # A form that cannot hold this result must cost no other.
                failures.append(f"{path}: {str(error) or type(error).__name__}")
        for line in lines:
            print(line)
        if failures:
            raise OSError("; ".join(failures))

    def _extensions(self) -> str:
        return ", ".join(
            extension + "[.gz]" * (f"{extension}.gz" in self.writers)
            for extension in self.writers
            if not extension.endswith(".gz")
        )

    def _write_one(self, result: Any, path: Path) -> None:
        with replacing(path) as draft:
            self.writers[extension_of(path)](result, draft)

    def _rescue(self, result: Any, path: Path) -> str:
        """Write the file in a temporary folder, and say where; or say nothing if that fails too."""
        folder = None
        try:
            folder = Path(tempfile.mkdtemp(prefix="skbnswarm-"))
            self._write_one(result, folder / path.name)
        except Exception:
            if folder is not None:
                shutil.rmtree(folder, ignore_errors=True)
            return ""
        return f" (written to {folder / path.name} instead)"


TABLES = Outputs(
    {
        ".csv": lambda frame, path: path.write_text(csv(frame), encoding="utf-8", newline=""),
        ".parquet": lambda frame, path: frame.to_parquet(path, index=False),
    }
)


def write_rows(frame: Any, paths: Sequence[Path]) -> None:
    """To the files, or else as CSV to standard output."""
    if paths:
        TABLES.write(frame, paths)
    else:
        write_data(csv(frame))
