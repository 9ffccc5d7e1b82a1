"""Parquet, through Arrow."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file or folder with its own types. A named index becomes a column."""
    from pyarrow import dataset, parquet  # Slow to import.

    path.stat()  # A file that is not there is not a damaged one.
    try:
        # Arrow cannot join the partitions' keys as categories if one of them is null.
        keys = dataset.HivePartitioning.discover(infer_dictionary=False)
        table = parquet.read_table(path, partitioning=keys, page_checksum_verification=True)
        table.validate(full=True)  # Broken text would fail much later.
        frame = table.to_pandas()
        named = [name for name in frame.index.names if name is not None and name not in frame]
        frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    except PermissionError:
        raise
    except Exception as error:  # Damage surfaces in Thrift, a codec, JSON or pandas.
        cause = " ".join(str(error).split())[:200]
        raise ValueError(f"The file is not Parquet, or is damaged ({cause!a}).") from error
    frame = frame.rename(columns=str)
    for name, column in zip(table.column_names, table.columns):
        # With a null, whole numbers have become floats, which are exact only up to 2**53.
        if column.type in _NULLABLE and column.null_count and name in frame:
            extremes = pc.min_max(column).as_py().values()
            if any(abs(value or 0) > 2**53 for value in extremes):
                frame[name] = column.to_pandas(types_mapper=_NULLABLE.get)
    return frame
