"""Finished folds on disk, each under a fingerprint of all that decided it."""

import os
import pickle
import sys
import warnings
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from .._files import replacing
from .folds import Outcome, Task


class FoldCache:
    """A folder with one file per finished fold."""

    def __init__(self, folder: str | os.PathLike[str], versions: dict[str, str]) -> None:
        self._folder = Path(folder).expanduser()
        self._warned = False
        self._versions = versions
        # By id(), which is safe because the tasks share their parts and keep them alive.
        self._digests: dict[int, str] = {}

    def path(self, task: Task) -> Path:
        """Where this task's outcome belongs."""
        parts = {
            f"data set {task.key[0]!r}": task.dataset,
            f"model {task.key[1]!r}": task.model,
            "the split": task.split,
            "the scorers": task.scorers,
        }
        for what, part in parts.items():
            if id(part) not in self._digests:
                try:
                    self._digests[id(part)] = _Hasher().hash(part)
                except pickle.PicklingError as error:
                    raise ValueError(
                        f"The cache cannot tell when {what} changes, because it cannot be "
                        "pickled. Leave out cache."
                    ) from error
        digests = [self._digests[id(part)] for part in parts.values()]
        return self._folder / f"{_Hasher().hash((digests, self._versions))}.fold"

    def load(self, task: Task) -> Outcome | None:
        """The stored outcome, or None."""
        path = self.path(task)
        try:
            outcome = pickle.loads(path.read_bytes())
        except Exception:  # Absent, or damaged in any way: the fold is simply run again.
            return None
        return outcome if isinstance(outcome, Outcome) else None

    def store(self, task: Task, outcome: Outcome) -> None:
        """Keep an outcome, unless it failed: the cause, such as a lack of memory, may pass."""
        if outcome.errors:
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self.path(task)) as draft:
                draft.write_bytes(pickle.dumps(outcome))
        except OSError as error:
            if not self._warned:
                warnings.warn(
                    f"The cache {self._folder} cannot be written ({error.strerror or error}). The "
                    "comparison goes on, but a second run will have to repeat folds.",
                    stacklevel=4,
                )
            self._warned = True


class _Hasher(NumpyHasher):
    """joblib's hash knows functions and classes by name alone, and would miss an edit to one."""

    def __init__(self) -> None:
        super().__init__(hash_name="sha256", coerce_mmap=True)
        self._seen: set[Any] = set()

    def save(self, obj: Any) -> None:
        if isinstance(obj, CodeType):
            constants = [sorted(map(repr, c)) if type(c) is frozenset else c for c in obj.co_consts]
            obj = (obj.co_code, obj.co_names, constants)
        elif isinstance(obj, FunctionType | type):
            obj = self._identity(obj)
        elif isinstance(obj, ModuleType):
            obj = obj.__name__
        try:
            super().save(obj)
        except TypeError as error:  # Inside a dict, joblib would swallow it and try again.
            raise pickle.PicklingError(str(error)) from error

    def _identity(self, obj: Any) -> tuple[Any, ...]:
        """A library's code goes by its version, and the user's own by what it says."""
        name = f"{obj.__module__}.{obj.__qualname__}"
        package = str(obj.__module__).partition(".")[0]
        version = getattr(sys.modules.get(package), "__version__", None)
        released = package in sys.stdlib_module_names or (version and package != "__main__")
        if obj in self._seen or (released and "<" not in name):
            return name, str(version)
        self._seen.add(obj)
        if isinstance(obj, type):
            members = {
                key: getattr(member, "__func__", member)
                for key, member in vars(obj).items()
                if isinstance(member, FunctionType | staticmethod | classmethod | property)
                or not hasattr(member, "__get__")  # Other descriptors are generated.
            }
            return name, obj.__bases__, _settings(members)
        used = {key: obj.__globals__.get(key) for key in _names(obj.__code__)}
        closure = [cell.cell_contents for cell in obj.__closure__ or ()]
        defaults = obj.__defaults__, obj.__kwdefaults__
        return name, obj.__code__, defaults, closure, _settings(used)


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _settings(namespace: dict[str, Any]) -> list[tuple[str, Any]]:
    """The entries that may decide a result: all but the interpreter's own records."""
    return [
        (key, value.fget if isinstance(value, property) else value)
        for key, value in sorted(namespace.items())
        if isinstance(value, FunctionType) or not key.startswith(("__", "_abc_"))
    ]
