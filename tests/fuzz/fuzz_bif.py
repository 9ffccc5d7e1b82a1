"""Fuzz the network readers: any text must give a valid network or a ValueError that we raised.

Needs atheris (`pip install atheris`). Arguments go to libFuzzer:

    python tests/fuzz/fuzz_bif.py -max_total_time=300
"""

import contextlib
import itertools
import re
import sys
import tempfile
import traceback
from pathlib import Path

import atheris
import numpy as np

from skbnswarm import BayesianNetwork, read_network
from skbnswarm._encoding.columns import Bins, Categories
from skbnswarm._export import bif, drafts, hugin, spelling, tokens, xdsl, xmlbif
from skbnswarm._export.network_files import FORMATS
from skbnswarm._saving import column_records

EXTENSIONS = [".bif", ".xml", ".net", ".xdsl"]  # An input's first byte chooses among them.
HANDWRITTEN = """network "n" { property by "me;" ; }
variable a { type discrete[2] { x y }; } // one
variable "b" { property p; type discrete [ 2 ] { u, v }; } /* two */
variable c { type discrete [ 1 ] { w }; }
probability ( a ) { default 0.25, 0.75; }
probability ( "b" "a" ) { table 0.1 0.5 0.9 0.5; }
probability ( c | b, a ) { (u, x) 1; default 1; }
"""
HUGIN = """class c { inputs = (); % one
discrete node a { subtype = interval; state_values = (0 1 2); } node b c { states = (u v); }
potential (a |) { data = (0.25 0.75); } potential (b c | a) { data = ((1 0)(0 1)); } }"""
GENIE = """<smile><nodes>
<deterministic id="a"><state id="x"/><state id="y"/><resultingstates>y</resultingstates>
</deterministic><noisymax id="b"><state id="u"/><state id="v"/><parents>a</parents>
<strengths>1 0</strengths><parameters>0.9 0.1 0 1 0.2 0.8</parameters></noisymax></nodes></smile>"""


def write_seeds(folder: Path) -> None:
    """Valid files, with the labels as JSON between backticks so that mutations can reach them."""
    columns = [
        Categories("é", ("a b", 1, 2.5), ("c",), gap=True),
        Bins("n", np.array([1.0]), np.array([-np.inf, 2.0]), "integer", exact=True),
        Bins("t", np.array([60.0]), np.array([0.0, 99.0]), "date", timezone="Asia/Tokyo"),
        Bins("d", np.array([]), np.array([5.0]), "duration"),
    ]
    for column, (choice, extension) in itertools.product(columns, enumerate(EXTENSIONS)):
        path = folder / f"{column.name}{extension}"
        table = np.full(column.n_states, 1 / column.n_states)
        BayesianNetwork([column], [[]], [table]).to_file(path)
        text = re.sub(r"x(7b\w+)", lambda m: f"`{bytes.fromhex(m[1]).decode()}`", path.read_text())
        path.write_text(f"{choice}{text}")
    for choice, text in {0: HANDWRITTEN, 2: HUGIN, 3: GENIE}.items():
        (folder / f"handwritten{choice}").write_text(f"{choice}{text}")


def read(data: bytes) -> None:
    data = re.sub(rb"`([^`]*)`", lambda match: b"x" + match[1].hex().encode(), data)
    extension = EXTENSIONS[sum(data[:1]) % len(EXTENSIONS)]
    parse, _ = FORMATS[extension]
    try:
        net = BayesianNetwork(*parse(data[1:]))
    except ValueError as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        if "skbnswarm" not in last.filename or not (last.line or "").startswith("raise"):
            raise
        return
    if sum(table.size for table in net._coded.tables) > 10_000:
        return
    for node in net.nodes:
        assert np.allclose(net.table(node).sum(axis=1), 1)
    net.sample(2, random_state=0)
    assert np.isclose(net.query(0).sum(), 1)
    with tempfile.TemporaryDirectory() as folder:
        net.to_file(Path(folder, f"copy{extension}"))
        copy = read_network(Path(folder, f"copy{extension}"))
    assert copy.edges == net.edges
    assert list(map(copy.states, copy.nodes)) == list(map(net.states, net.nodes))


def main() -> None:
    # Only the readers are instrumented: numba cannot compile instrumented code.
    modules = (bif, drafts, hugin, spelling, tokens, xdsl, xmlbif, column_records)
    files = {module.__file__ for module in modules}
    owners = (*modules, tokens.Tokens, tokens.Vocabulary, drafts.DraftNetwork, drafts.DraftNode)
    for function in {id(f): f for owner in owners for f in vars(owner).values()}.values():
        with contextlib.suppress(AttributeError):
            if function.__code__.co_filename in files:
                atheris.instrument_func(function)
    corpus = Path(tempfile.mkdtemp(prefix="bif-corpus-"))
    write_seeds(corpus)
    read(f"0{HANDWRITTEN}".encode())  # Compiles the kernels, which libFuzzer would take for a hang.
    atheris.Setup([sys.argv[0], "-timeout=10", *sys.argv[1:], str(corpus)], read)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
