"""Imports point down the layers of docs/architecture.md."""

import ast
import inspect
import re
from collections import defaultdict
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import pytest
import zoo

import skbnswarm

SOURCE = Path(skbnswarm.__file__).parent
# A module of _saving stands just above what it stores, so that those classes can pickle through it.
LAYERS = [
    ["_extras", "_files", "_jit", "_limits", "_random", "_saving.pickles", "_version"],
    ["_counts", "_graph"],
    ["_scoring"],
    ["_scoring.weights", "_search"],
    ["_encoding"],
    ["_terms"],
    ["_rounds"],
    ["_export", "_plot", "_reading", "_saving"],
    ["_nodes"],
    ["_inference", "_saving.network_records"],
    ["_learning"],
    [
        "_ensemble",
        "_network",
        "_saving.factor_records",
        "_saving.table_records",
        "_saving.model_records",
        "datasets",
    ],
    ["_estimators", "baselines", "metrics", "search"],
    [
        "_evaluation",
        "_saving.dynamic_records",
        "_saving.estimator_records",
        "_saving.json_values",
        "_saving.save_and_load",
    ],
    ["_cli", "__init__", "__main__"],
]
LEVEL = {package: level for level, packages in enumerate(LAYERS) for package in packages}
FILES = sorted(path.relative_to(SOURCE) for path in SOURCE.rglob("*.py"))


@cache
def syntax_nodes(path):
    return list(ast.walk(ast.parse((SOURCE / path).read_text(encoding="utf-8"))))


def imports(path):
    package = ".".join(["skbnswarm", *path.parent.parts])
    for node in syntax_nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def level_of(name):
    """A name that is no package comes from the top, where everything is exported."""
    parts = name.split(".")[1:]
    package_level = LEVEL.get(".".join(parts[:1]), LEVEL["__init__"])
    return LEVEL.get(".".join(parts[:2]), package_level)


@pytest.mark.parametrize("path", FILES, ids=str)
def test_imports_point_down(path):
    assert path.parts[0].removesuffix(".py") in LEVEL
    level = level_of(".".join(["skbnswarm", *path.with_suffix("").parts]))
    for name in imports(path):
        library = name.split(".")[0]
        assert library != "skbnswarm" or level_of(name) <= level, name
        assert library not in ("pandas", "sklearn") or level > LEVEL["_search"], name


def nodes_of(path, kind):
    return [node for node in syntax_nodes(path) if isinstance(node, kind)]


def test_no_package_reaches_into_anothers_private_members():
    """A subclass may, through ``self``."""
    owners, uses = defaultdict(set), set()
    for path in FILES:
        for node in nodes_of(path, ast.FunctionDef):
            owners[node.name].add(path.parts[0])
        for node in nodes_of(path, ast.Attribute):
            if ast.unparse(node.value) in ("self", "cls", "super()"):
                owners[node.attr].add(path.parts[0])
            elif re.fullmatch("_[a-z].*[^_]", node.attr) and node.attr != "_replace":  # A tuple's.
                uses.add((path, node.attr))
    assert uses
    foreign = [(p, name) for p, name in uses if owners[name] and p.parts[0] not in owners[name]]
    assert foreign == []


@pytest.mark.parametrize("estimator", zoo.ESTIMATORS, ids=zoo.name)
def test_a_class_shows_all_its_parameters_in_the_order_of_its_help(estimator):
    kind = type(estimator)
    shown = re.findall(r"^    ([a-z]\w*): .* = ", inspect.getsource(kind), re.M)
    parameters = kind.__doc__.partition("Attributes\n---")[0]
    assert shown == re.findall(r"^(\w+) : ", parameters, re.M)
    assert shown == list(inspect.signature(kind).parameters)
