"""`save` and `load`."""

import io
import os
from pathlib import Path
from typing import Any, BinaryIO

from .._estimators.base import Estimator
from .._estimators.dynamic import DynamicLearner
from .._files import replacing
from .._network.network import BayesianNetwork, record_of
from .._version import __version__
from .checks import NewerFileError, expect, read_fields
from .container import pack, unpack, unseal
from .dynamic_records import read_dynamic, write_dynamic
from .estimator_records import read_estimator, write_estimator
from .network_records import from_network_record
from .pickles import public_class

# Files use public names, which outlast any rearrangement of the private modules.
_SAVED = Estimator | BayesianNetwork | DynamicLearner


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator or a network to one file, which every later release can load.

    The file holds the parameters, the columns' states and the raw counts, and no code. If saving
    fails, a file that was already at ``path`` stays as it was.

    Parameters
    ----------
    model : estimator or BayesianNetwork
        Any fitted estimator of ``skbnswarm`` or ``skbnswarm.baselines``, but not a subclass.
    path : str or path
        Where to write. The usual suffix is ``.skbn``.

    Notes
    -----
    All parameters are written, so a changed default does not change a saved model. A collection
    other than a list, tuple, set, dict or array comes back as a list, and a time zone as its UTC
    offset. On another machine, the last digits of a probability may differ.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skbnswarm import TANClassifier, load, save
    >>> from skbnswarm.datasets import make_tictactoe
    >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(TANClassifier(smoothing=1.0).fit(X, y), pathlib.Path(folder, "tan.skbn"))
    ...     load(pathlib.Path(folder, "tan.skbn"))
    TANClassifier(smoothing=1.0)
    """
    kind = type(model)
    if public_class(kind.__name__, _SAVED) is not kind:
        raise TypeError(
            f"save takes one of skbnswarm's own estimators or a BayesianNetwork, then a path; got "
            f"a {kind.__name__}. From a Pipeline or a search, save the step or best_estimator_."
        )
    writers: dict[type, Any] = {BayesianNetwork: record_of, DynamicLearner: write_dynamic}
    record, arrays = writers.get(kind, write_estimator)(model)
    data = pack({"release": __version__, "type": kind.__name__, "object": record}, arrays)
    read(io.BytesIO(data), f"The file for this {kind.__name__}")  # Fail now rather than in load.
    with replacing(path) as draft:
        draft.write_bytes(data)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file that `save` wrote, in this release or an earlier one.

    No code from the file is run, and every size and index in it is checked.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator or BayesianNetwork
        It predicts as the saved one did, and a classifier can go on with ``partial_fit``.

    Raises
    ------
    ValueError
        If the file is foreign, truncated, damaged, too large or from a newer release. The message
        says which.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skbnswarm import NaiveBayesClassifier, load, save
    >>> model = NaiveBayesClassifier().fit([["sun"], ["rain"]], ["play", "stay"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model.network_, pathlib.Path(folder, "net.skbn"))
    ...     load(pathlib.Path(folder, "net.skbn")).edges
    [('class', 'x0')]
    """
    with Path(path).expanduser().open("rb") as file:
        return read(file, os.fspath(path))


def read(file: BinaryIO, name: str) -> Any:
    """The object in an open file, which errors call by this name."""
    try:
        return _build(*unseal(file, name), name)
    except NewerFileError as error:
        raise ValueError(
            f"{name} was saved by a newer release of skbnswarm than {__version__}: it has {error}. "
            "Upgrade to load it."
        ) from None


def _build(header: bytes, data: bytes, name: str) -> Any:
    try:
        content, arrays = unpack(header, data)
        _, type_name, record = read_fields(
            content, "its header", release=str, type=str, object=dict
        )
        kind = public_class(type_name, _SAVED)
        if kind is None:
            raise NewerFileError(f"a model of the type {type_name!r:.80}")
        if kind is BayesianNetwork:
            result: Any = BayesianNetwork(*from_network_record(record, arrays))
        elif kind is DynamicLearner:
            result = read_dynamic(record, arrays)
        else:
            result = read_estimator(kind, record, arrays)
        expect(not arrays.left, "it has arrays that nothing uses")
    except NewerFileError:
        raise
    except ValueError as error:
        raise ValueError(f"{name} is invalid: {error}") from None
    return result
