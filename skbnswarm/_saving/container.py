"""A JSON header and a run of arrays, as bytes.

Nothing is compressed and no array is used twice, so a small file cannot ask for much memory.
"""

import io
import json
import math
import os
import struct
import zlib
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from .._jit import Array
from .._limits import MAX_MODEL_CELLS, check_limit
from .checks import NewerFileError, expect

FORMAT_VERSION = 3
MAX_HEADER_BYTES = 2**28
MAX_CELLS = MAX_MODEL_CELLS

# As in PNG, the first and last bytes show up a transfer in text mode.
_MAGIC = b"\x89skbnswarm\r\n"
_PREFIX = struct.Struct("<12sIQQI")  # magic, version, header's size, arrays' size, checksum
_TYPES = {name: np.dtype(f"<{name}") for name in ("u1", "u2", "u4", "f8")}


class Arrays:
    """A file's arrays, which are taken in the order in which they were written."""

    def __init__(self, listed: Any, data: memoryview) -> None:
        expect(type(listed) is list, "the arrays must be listed")
        for entry in listed:
            expect(
                type(entry) is list and [*map(type, entry)] == [str, int] and entry[1] > 0,
                "each array must be listed by its type and length",
            )
            expect(entry[0] in _TYPES, f"an array's type must be one of {list(_TYPES)}")
        check_limit(sum(size for _, size in listed), MAX_CELLS, "its arrays have {} cells in all")
        n_bytes = sum(_TYPES[name].itemsize * size for name, size in listed)
        expect(n_bytes == len(data), "the arrays are not as long as they are listed")
        self.left = listed[::-1]
        self._data = data

    def take(self, shape: Sequence[int], what: str) -> Array:
        """The next array, as floats. A first length of -1 stands for any."""
        expect(self.left, f"there is no array for {what}")
        name, size = self.left.pop()
        cells = math.prod(shape)
        expect(size == cells or (cells < 0 and size % cells == 0), f"wrong size for {what}")
        array = np.frombuffer(self._data, _TYPES[name], size)
        self._data = self._data[array.nbytes :]
        return array.astype(np.float64).reshape(shape)


def pack(content: dict[str, Any], arrays: Sequence[Array]) -> bytes:
    """The bytes of a file."""
    narrow = [_narrowed(array) for array in arrays]
    listed = [[array.dtype.str[1:], array.size] for array in narrow]
    header = json.dumps({**content, "arrays": listed}, separators=(",", ":"), allow_nan=False)
    return seal(header.encode(), b"".join(array.tobytes() for array in narrow))


def seal(header: bytes, data: bytes) -> bytes:
    checksum = _checksum(header, data, FORMAT_VERSION)
    prefix = _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(header), len(data), checksum)
    return b"".join([prefix, header, data])


def unseal(file: BinaryIO, name: str) -> tuple[bytes, bytes]:
    """A file's header and the bytes of its arrays, or an error that says what the file is."""
    prefix = file.read(_PREFIX.size)
    if not _MAGIC.startswith(prefix[: len(_MAGIC)]):
        raise ValueError(f"{name} is not a model saved by skbnswarm.{_hint(prefix)}")
    if len(prefix) < _PREFIX.size:
        raise ValueError(f"{name} is truncated: it has only {len(prefix)} bytes.")
    _, version, n_header, n_data, checksum = _PREFIX.unpack(prefix)
    if version > FORMAT_VERSION:
        raise NewerFileError(f"format version {version}, and this one reads up to {FORMAT_VERSION}")
    check_limit(n_header, MAX_HEADER_BYTES, f"{name} has a header of {{}} bytes")
    check_limit(n_data, 8 * MAX_CELLS, f"{name} has {{}} bytes of arrays")
    size = file.seek(0, os.SEEK_END)
    due = len(prefix) + n_header + n_data
    if size < due:
        raise ValueError(f"{name} is truncated: it has {size:,} of its {due:,} bytes.")
    file.seek(len(prefix))
    header = file.read(n_header)
    data = file.read(n_data)
    if size > due or not version or _checksum(header, data, version) != checksum:
        raise ValueError(f"{name} is damaged: its bytes have changed since it was saved.")
    return header, data


def unpack(header: bytes, data: bytes) -> tuple[dict[str, Any], Arrays]:
    """What `pack` was given."""
    try:
        content = json.loads(header.decode("ascii"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its header is not JSON ({error!s:.80}).") from None
    expect(type(content) is dict, "its header must be a JSON object")
    return content, Arrays(content.pop("arrays", None), memoryview(data))


def unpack_bytes(data: bytes, name: str) -> tuple[dict[str, Any], Arrays]:
    """What `pack` was given, from the bytes in a pickle."""
    try:
        return unpack(*unseal(io.BytesIO(data), name))
    except NewerFileError as error:
        raise ValueError(f"{name} is from a newer release of skbnswarm: it has {error}.") from None


def _checksum(header: bytes, data: bytes, version: int) -> int:
    """Since format 3 it starts from the version, which could otherwise change unnoticed."""
    return zlib.crc32(data, zlib.crc32(header, version if version >= 3 else 0))


def _narrowed(array: Array) -> Array:
    """In the smallest type that loses nothing: counts are mostly small whole numbers."""
    if array.min() >= 0 and array.max() < 2**32 and (array == np.floor(array)).all():
        return array.astype(np.min_scalar_type(int(array.max())).newbyteorder("<"))
    return array.astype(_TYPES["f8"], copy=False)


def _hint(start: bytes) -> str:
    if start.startswith(b"\x80"):
        return " It looks like a pickle, which load never opens because it could run code."
    if start.lstrip().startswith((b"network", b"//", b"/*")):
        return " It looks like BIF, which BayesianNetwork.from_bif reads."
    return ""
