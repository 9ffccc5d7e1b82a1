"""Keep compiled kernels on disk, under a key of all the source that can reach their code."""

import hashlib
import re
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba

_ROOT = Path(__file__).parents[2]
# The package imports from itself in this form only, which a test checks.
_IMPORT = re.compile(r"^ *from (\.[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def compile_with_cache(function: Any, options: dict[str, Any]) -> Any:
    """`numba.njit`, with a cache that notices an edit to any module that the kernel can call.

    numba watches only the kernel's own file, so the key goes into the cache files' names. A key
    inside the files would not do: numba unpickles them first, and an old class may be gone.
    """
    name = function.__qualname__
    key = _source_hash(function.__module__)
    function.__qualname__ = f"{name}-{key}"
    try:
        compiled = numba.njit(cache=True, **options)(function)
    finally:
        function.__qualname__ = name
    if key not in compiled._cache._cache_file._index_path:
        raise RuntimeError("numba no longer names its cache after the function.")
    _tolerate_disk_faults(compiled._cache)
    return compiled


def _tolerate_disk_faults(disk_cache: Any) -> None:
    """Compile again after a crash has damaged a cache file, and go on if the disk is full."""
    load = disk_cache.load_overload
    save = disk_cache.save_overload

    def load_or_discard(*arguments: Any) -> Any:
        try:
            return load(*arguments)
        except Exception:  # Unpickling damaged bytes can raise nearly anything.
            try:
                disk_cache.flush()
            except OSError:
                disk_cache.disable()  # Saving would read the damaged index again.
            return None

    def save_if_possible(*arguments: Any) -> None:
        with suppress(OSError):
            save(*arguments)

    disk_cache.load_overload = load_or_discard
    disk_cache.save_overload = save_if_possible


@cache
def _source_hash(module: str) -> str:
    """A hash of the module's source, and of every module that it imports, however indirectly."""
    digests: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests:
            digests[name], imported = _digest_and_imports(name)
            waiting += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()[:16]


@cache
def _digest_and_imports(module: str) -> tuple[bytes, list[str]]:
    path = _path_of(module)
    source = path.read_bytes()
    package = ".".join(path.relative_to(_ROOT).parts[:-1])
    imported = []
    for relative_name, names in _IMPORT.findall(source.decode()):
        origin = resolve_name(relative_name, package)
        imported.append(origin)
        if _path_of(origin).stem == "__init__":  # Then the names may be modules too.
            inside = (f"{origin}.{name}" for name in re.findall(r"\w+", names))
            imported += [name for name in inside if _path_of(name).exists()]
    return hashlib.sha256(source).digest(), imported


@cache
def _path_of(module: str) -> Path:
    stem = _ROOT.joinpath(*module.split("."))
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
