"""Fuzz `load`: any file must give a working model or a ValueError that we raised.

Needs atheris (`pip install atheris`). Arguments go to libFuzzer:

    python tests/fuzz/fuzz_load.py -max_total_time=300

An input is a header, a newline and the arrays. It gets a valid prefix and checksum here, since no
mutation would get past them. One without a newline is read as a whole file.
"""

import contextlib
import io
import json
import random
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import atheris
import numpy as np

from skbnswarm import BayesianNetwork
from skbnswarm._saving import (
    checks,
    column_records,
    container,
    estimator_records,
    json_values,
    model_records,
    network_records,
    save_and_load,
)

FIXTURES = Path(__file__).parents[1] / "persistence" / "fixtures"
ODD_VALUES = [None, True, False, -1, 0, 1, 2, 5, 2**63, 1e308, 1e-320, float("nan"), "", [], {}]


def slots(node: Any) -> Iterator[tuple[Any, Any]]:
    for key in node if type(node) is dict else range(len(node)) if type(node) is list else ():
        yield node, key
        yield from slots(node[key])


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly replace or drop one value of the header: changed bytes seldom leave valid JSON."""
    rng, (header, _, arrays) = random.Random(seed), data.partition(b"\n")
    if rng.random() < 0.7:
        with contextlib.suppress(ValueError, IndexError, RecursionError):
            places = list(slots(content := json.loads(header)))
            (owner, key), (other, other_key) = rng.choice(places), rng.choice(places)
            owner[key] = rng.choice([rng.choice(ODD_VALUES), other[other_key]])
            if rng.random() < 0.1:
                del owner[key]
            return (json.dumps(content).encode() + b"\n" + arrays)[:max_size]
    return atheris.Mutate(data, max_size)


def use(model: Any) -> None:
    """Reach every kernel with what was loaded."""
    network = model if isinstance(model, BayesianNetwork) else model.network_
    rows = network.sample(4, random_state=0)
    assert np.isclose(network.query(0).sum(), 1)
    if hasattr(model, "classes_"):
        rows = rows.iloc[:, :-1].astype(object)
        rows.iloc[0, 0] = "never seen"
        assert model.predict_proba(rows).shape == (4, len(model.classes_))
        assert len(model.explain(rows)) == 4 * len(model.classes_)


def read(data: bytes) -> None:
    header, newline, arrays = data.partition(b"\n")
    try:
        model = save_and_load.read(
            io.BytesIO(container.seal(header, arrays) if newline else data), "file"
        )
    except ValueError as error:
        while error.__context__ and type(error.__context__) is ValueError:
            if "(" + str(error.__context__)[:80] in str(error):  # A library's, quoted on purpose.
                break
            error = error.__context__
        last = traceback.extract_tb(error.__traceback__)[-1]
        if "skbnswarm" not in last.filename or not (last.line or "").startswith("raise"):
            raise
        return
    use(model)


def main() -> None:
    warnings.simplefilter("ignore")
    # Only the readers are instrumented: numba cannot compile instrumented code.
    records = column_records, estimator_records, model_records, network_records
    modules = (checks, container, json_values, save_and_load, *records)
    sources = {module.__file__ for module in modules}
    owners = (*modules, container.Arrays)
    for function in {id(f): f for owner in owners for f in vars(owner).values()}.values():
        with contextlib.suppress(AttributeError):
            if function.__code__.co_filename in sources:
                atheris.instrument_func(function)
    corpus = Path(tempfile.mkdtemp(prefix="load-corpus-"))
    for number, path in enumerate(sorted(FIXTURES.glob("v*/*.skbn"))):
        seed = b"\n".join(container.unseal(io.BytesIO(path.read_bytes()), path.name))
        (corpus / str(number)).write_bytes(seed)
        read(seed)  # Compiles the kernels, which libFuzzer would take for a hang.
    arguments = [sys.argv[0], "-timeout=10", *sys.argv[1:], str(corpus)]
    atheris.Setup(arguments, read, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
