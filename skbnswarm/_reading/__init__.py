"""Read a table from a file, or say what stands in the way and which option mends it."""

from .headers import find_column
from .reader import TableReader, read_table

__all__ = ["TableReader", "find_column", "read_table"]
