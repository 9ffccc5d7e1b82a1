import copy
import io
import json
import pickle
import struct
import tracemalloc

import numpy as np
import pytest
from persistence.fixtures.write import make_rows

from skbnswarm import TANClassifier, load, save
from skbnswarm._saving.container import seal, unseal
from skbnswarm._saving.json_values import to_json
from skbnswarm._saving.save_and_load import read

X, y = make_rows(100, seed=0)
MEMBER = "object.model.members.0"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The bytes of an ensemble's file and of a network's."""
    path = tmp_path_factory.mktemp("saved") / "model.skbn"
    model = TANClassifier(n_networks=2, binning="jittered", n_bins=3, random_state=0).fit(X, y)
    saved = {}
    for name, item in {"model": model, "network": model.network_}.items():
        save(item, path)
        saved[name] = path.read_bytes()
    return saved


def opened(data):
    return read(io.BytesIO(data), "file")


def parts(data):
    header, arrays = unseal(io.BytesIO(data), "file")
    return json.loads(header), arrays


def edited(data, place, value):
    """The file with one value of its header replaced, under a valid checksum."""
    header, arrays = parts(data)
    *route, last = (int(key) if key.isdigit() else key for key in place.split("."))
    owner = header
    for key in route:
        owner = owner[key]
    owner[last] = value
    return seal(json.dumps(header).encode(), arrays)


def places(node, route=()):
    keys = node if type(node) is dict else range(min(len(node), 2)) if type(node) is list else ()
    for key in keys:
        yield ".".join(map(str, (*route, key)))
        yield from places(node[key], (*route, key))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(TANClassifier()), "not a model saved by skbnswarm.*pickle"),
        (b"network unknown {\n}\n", "not a model saved by skbnswarm.*from_bif"),
        (b"a,b\n1,2\n", "not a model saved by skbnswarm"),
        (b"", "truncated"),
    ],
    ids=["pickle", "bif", "csv", "empty"],
)
def test_foreign_files(content, message, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ValueError, match=f"other is {message}"):
        load(tmp_path / "other")


def test_every_truncation_and_every_changed_byte_is_noticed(files):
    data = files["model"]
    for at in range(len(data)):
        with pytest.raises(ValueError, match="truncated"):
            opened(data[:at])
        with pytest.raises(ValueError, match="damaged" if at >= 32 else "^file "):
            opened(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
    with pytest.raises(ValueError, match="damaged"):
        opened(data + b"\n")


def test_newer_files(files):
    data = files["model"]
    for newer, reason in [
        (data[:12] + struct.pack("<I", 99) + data[16:], "format version 99"),
        (edited(data, "type", "FutureClassifier"), "FutureClassifier"),
        (edited(data, "object.parameters.depth", 3), "'depth' of TANClassifier"),
    ]:
        with pytest.raises(ValueError, match=f"newer release.*{reason}.*Upgrade"):
            opened(newer)


def test_a_parameter_that_the_file_lacks_keeps_the_old_algorithm_or_gets_its_default(files):
    older = opened(edited(files["model"], "object.parameters", {"n_bins": 3}))
    assert older.get_params() == TANClassifier(n_bins=3, weighting="counts").get_params()
    assert (older.predict_proba(X) == opened(files["model"]).predict_proba(X)).all()


def random_state_at(position):
    state = np.random.RandomState(0).get_state(legacy=False)
    state["state"]["pos"] = position
    return {"RandomState": [to_json(state)]}


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("type", "read_table", "type 'read_table'"),
        ("type", "IBPSOStructureLearner", "parameter"),
        ("arrays.0.0", "O", "type must be"),
        ("arrays.0.1", 10**6, "not as long"),
        ("arrays.0.1", 10**12, "the limit is 134,217,728"),
        ("object.classes", None, "offsets"),
        ("object.classes", to_json(np.array(["a", "a", "b"])), "distinct"),
        ("object.classes", {"array": ["|O", [1], "00" * 8]}, "dtype"),
        ("object.classes", {"array": ["<U1", [1], "ff" * 4]}, "Unicode"),
        ("object.parameters.root", {"array": ["<f8", [10**12, 0], ""]}, "empty but long"),
        ("object.parameters.root", {"print": ["hello"]}, "no valid tag"),
        ("object.parameters.root", json.loads("[" * 50 + "]" * 50), "nested"),
        ("object.parameters.random_state", random_state_at(10**6), "position"),
        ("object.model.kind", "network", "one network"),
        ("object.model.best", 2, "best member"),
        ("object.model.smoothing", 0, "smoothing"),
        ("object.model.class_prior", [0.5, 0.5, 0.5], "sum to 1"),
        ("object.model.columns.0.gap", False, "wrong size for the table of 'town'"),
        ("object.model.columns.1.name", "town", "same name"),
        ("object.model.columns.1.unit", "duration", "disagree on column 'age'"),
        ("object.model.columns.3.timezone", "dateutil/UTC", "a name or an offset"),
        (f"{MEMBER}.columns.0", -1, "not among the columns"),
        (f"{MEMBER}.parents.0", [5], "distinct nodes"),
        (f"{MEMBER}.parents.0", [4, 4], "distinct nodes"),
        (f"{MEMBER}.parents.4", [0], "cycle"),
        (f"{MEMBER}.parents.1", [0, 4], "first parent"),
        (f"{MEMBER}.weights", [1.0], "weights must be 5 numbers"),
        (f"{MEMBER}.offsets.0", float("nan"), "offsets"),
        (f"{MEMBER}.strength", -1, "strength"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named(files, place, value, message):
    with pytest.raises(ValueError, match=f"^file .*{message}"):
        opened(edited(files["model"], place, value))


@pytest.mark.parametrize("value", [-0.5, np.nan, np.inf, 0.999])
def test_bad_cells(files, value):
    header, arrays = parts(files["network"])
    with pytest.raises(ValueError, match="the table of 'town'"):
        opened(seal(json.dumps(header).encode(), struct.pack("<d", value) + arrays[8:]))


@pytest.mark.parametrize("name", ["model", "network"])
def test_any_edit_gives_a_clear_error_or_a_working_model(files, name):
    n_refused = 0
    for place in places(parts(files[name])[0]):
        for value in (None, True, -1, 3, 10**400, 1.5, "x", [], [[]], {}):
            try:
                model = opened(edited(files[name], place, copy.deepcopy(value)))
            except ValueError as error:
                assert str(error).startswith(("file is invalid: ", "file was saved by a newer"))
                n_refused += 1
                continue
            network = getattr(model, "network_", model)
            assert network.query(0).sum() == pytest.approx(1)
    assert n_refused > 100


def test_bombs_are_refused_before_memory_is_spent(files):
    data = files["network"]
    column = {"kind": "categories", "values": list(range(100)), "pooled": [], "gap": False}
    wide = edited(data, "object.columns", [{**column, "name": name} for name in "abcde"])
    bombs = {
        "header of.*limit": data[:16] + struct.pack("<Q", 2**40) + data[24:],
        "bytes of arrays.*limit": data[:24] + struct.pack("<Q", 2**40) + data[32:],
        "truncated": data[:24] + struct.pack("<Q", 2**30) + data[32:],
        "not JSON": seal(b"[" * 10**5, b""),
        "10,000,000,000 cells": edited(wide, "object.parents", [[], [], [], [], [0, 1, 2, 3]]),
        "wrong size": edited(wide, "object.parents", [[1, 2], [], [], [], []]),
        "20,000 nodes": edited(data, "object.columns", [0] * 20_000),
    }
    tracemalloc.start()
    try:
        for message, bomb in bombs.items():
            with pytest.raises(ValueError, match=message):
                opened(bomb)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()
