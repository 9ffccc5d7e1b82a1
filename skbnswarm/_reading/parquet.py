"""Parquet, through pandas and Arrow."""

from pathlib import Path

import pandas as pd
import pyarrow as pa


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file with its own types. A named index becomes a column."""
    path.stat()  # A file that is not there is not a damaged one.
    try:
        frame = pd.read_parquet(path, engine="pyarrow", page_checksum_verification=True)
        for _, column in frame.items():
            if isinstance(column.array, pd.arrays.ArrowExtensionArray):
                pa.array(column.array).validate(full=True)  # Broken text would fail much later.
        named = [name for name in frame.index.names if name is not None and name not in frame]
        return (frame.reset_index(named) if named else frame).reset_index(drop=True)
    except PermissionError:
        raise
    except Exception as error:  # Damage surfaces in Thrift, a codec, JSON or pandas.
        cause = " ".join(str(error).split())[:200]
        raise ValueError(f"The file is not Parquet, or is damaged ({cause!a}).") from error
