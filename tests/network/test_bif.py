import contextlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skbnswarm import BayesianNetwork
from skbnswarm._export.bif import parse_bif

GOOD = """network n { }
variable a { type discrete [ 2 ] { x, y }; }
variable b { type discrete [ 3 ] { u, v, w }; }
probability ( a ) { table 0.25, 0.75; }
probability ( b | a ) {
  (y) 0.5, 0.5, 0;
  (x) 0.1, 0.2, 0.7;
}
"""
ROWS = "(y) 0.5, 0.5, 0;\n  (x) 0.1, 0.2, 0.7;"


def parse(text):
    return parse_bif(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        GOOD.replace(ROWS, "table 0.1 0.5 0.2 0.5 0.7 0;"),
        GOOD.replace("(y)", "default"),
        GOOD.replace("network n", "network my net (2)" + " word" * 50_000),
        GOOD.replace(",", " ").replace("( b | a )", '("b" "a")').replace("x", '"x"'),
        GOOD.replace("{ type", '{ property at = "(1; 2)" {;/* } */ type').replace("\n", "// ;\r\n"),
        "\ufeff" + GOOD.replace("network n { }", 'network "my net" { property by me; }'),
        GOOD.replace("0.5, 0.5", "4.999995e-1, .4999995"),
    ],
    ids=lambda text: str(len(text)),
)
def test_dialects_rows_in_any_order_and_rounded_rows(text, tmp_path):
    (tmp_path / "net.bif").write_text(text, encoding="utf-8")
    table = BayesianNetwork.from_bif(tmp_path / "net.bif").table("b")
    assert_allclose(table.loc[["x", "y"], ["u", "v", "w"]], [[0.1, 0.2, 0.7], [0.5, 0.5, 0]], 1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.7;", "0.3;", r"The row \(a=x\) of 'b' sums to 0.6"),
        ("0.75", "0.5", "The table of 'a' sums to 0.75"),
        ("0.7;", "nan;", "Line 7.*from 0 to 1, but found 'nan'"),
        ("0.5, 0.5, 0", "0.6, 0.6, -0.2", "Line 6.*from 0 to 1"),
        ("0.7;", "0.7", "Line 8.*a probability or ';', but found '}'"),
        (", 0.7;", ";", "Line 7.*must have 3 probabilities"),
        ("(x)", "(z)", "Line 7.*'a' has no state 'z'"),
        ("(x)", "(x, y)", "must name 1 parents"),
        ("(x)", "(y)", r"\(a=y\) of 'b' is given twice"),
        ("(y) 0.5, 0.5, 0;", "", r"\(a=y\) of 'b' is missing"),
        ("( a )", "( a | b )", "must have 6 probabilities"),
        ("( a ) { table", "( a | b ) { default", "cycle: 'a' -> 'b' -> 'a'"),
        ("b | a", "b | c", "'c' has not been declared"),
        ("b | a", "b | b", "'b' is listed twice"),
        ("b | a", "a | b", "two probability blocks"),
        ("probability ( a ) { table 0.25, 0.75; }", "", "'a' has no probability block"),
        ("variable b", "variable a", "declared twice"),
        ("u, v, w", "u, v, v", "3 different states"),
        ("[ 3 ]", "[ 0 ]", "the number of states"),
        ("[ 3 ]", "[ 10001 ]", "10,001 states; the limit is 10,000"),
        ("discrete [ 3 ]", "continuous", "Node 'b' is of the kind 'continuous'"),
        ("y };", "y }; property skbnswarm_labels_0 = x7b;", "labels of 'a' are damaged"),
        (GOOD, "", "no variables"),
        (GOOD, "a,b\n1,2", "Line 1.*Expected 'network', 'variable' or 'probability'"),
    ],
)
def test_a_bad_file_gets_an_error_that_says_where(old, new, message):
    with pytest.raises(ValueError, match=message):
        parse(GOOD.replace(old, new))


def binary_file(n_nodes, families):
    lines = [f"variable v{v} {{ type discrete [2] {{a, b}}; }}" for v in range(n_nodes)]
    for child, parents in families.items():
        given = ", ".join(f"v{parent}" for parent in parents)
        lines.append(f"probability (v{child} | {given}) {{ default 0.5 0.5; }}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("n_nodes", "families", "message"),
    [
        (10_001, {}, "variables; the limit is 10,000"),
        (41, {40: range(40)}, "parents; the limit is 24"),
        (25, {24: range(24)}, "'v24' has 33,554,432 cells; the limit is 16,777,216"),
        (500, dict.fromkeys(range(23, 500), range(23)), "in all; the limit is 67,108,864"),
    ],
)
def test_limits(n_nodes, families, message):
    with pytest.raises(ValueError, match=message):
        parse(binary_file(n_nodes, families))


def test_huge_and_binary_files_are_refused(tmp_path):
    path = tmp_path / "net.bif"
    path.write_bytes(b"\x1f\x8b\x08")
    with pytest.raises(ValueError, match="not a BIF file in UTF-8"):
        BayesianNetwork.from_bif(path)
    with open(path, "wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(ValueError, match="bytes; the limit is 268,435,456"):
        BayesianNetwork.from_bif(path)


def test_every_truncation_is_refused_and_no_lost_character_crashes():
    for end in range(len(GOOD) - 1):
        with pytest.raises(ValueError):
            parse(GOOD[:end])
        with contextlib.suppress(ValueError):
            for table in parse(GOOD[:end] + GOOD[end + 1 :])[2]:
                assert_array_equal(table.sum(axis=-1).round(12), 1)


@pytest.mark.parametrize(
    "states",
    [
        ["bone dry", "wet"],
        ["(1, 20]", "(20, 40]"],
        ["(1,20]", "1,000"],
        ["a", "a b"],
        ["", "a b"],
        ['5"', '6"'],
        ['"q" x', "a|b; c"],
        ["http://a", "{b}"],
        ["variable rate", "b (c)"],
    ],
    ids=str,
)
def test_names_and_states_that_nothing_quotes(states):
    text = GOOD.replace(" a ", " weight (kg) ").replace("x, y", ", ".join(states))
    text = text.replace("(x)", f"({states[0]})").replace("(y)", f"( {states[1]} )")
    columns, parents, tables = parse(text)
    assert (columns[0].name, list(columns[0].states)) == ("weight (kg)", states)
    assert parents == [[], [0]]
    assert_allclose(tables[1], [[0.1, 0.2, 0.7], [0.5, 0.5, 0]])


def test_a_comment_among_states_is_no_state():
    columns, _, _ = parse(GOOD.replace("u, v, w", "u, /* or t */ v, // last\n w"))
    assert columns[1].states == ("u", "v", "w")


def one_row(row):
    states = " ".join(f"s{at}" for at in range(len(row)))
    variable = f"variable a {{ type discrete [{len(row)}] {{ {states} }}; }}"
    return f"{variable} probability (a) {{ table {' '.join(map(str, row))}; }}"


@pytest.mark.parametrize(
    "row",
    [[0.17] * 6, [0.14] * 7, [0.13] * 8, [0.12] * 8, [0.08] * 12, [0.013] * 80, [0.5, 0.48]],
    ids=lambda row: f"{len(row)} of {row[0]}",
)
def test_rounded_rows_are_renormalised(row):
    assert_allclose(parse(one_row(row))[2][0], np.divide(row, sum(row)))


@pytest.mark.parametrize(
    "row", [[0.18] * 6, [0.1301] * 8, [0.5, 0.47], [0.9, *[0] * 40], [0] * 300]
)
def test_rows_that_rounding_does_not_explain_are_refused(row):
    with pytest.raises(ValueError, match="sums to"):
        parse(one_row(row))


@pytest.mark.parametrize("name", ["net", "net.txt", "net.xml", "net.bif.txt"])
def test_from_bif_and_to_bif_take_any_name(mixed, tmp_path, name):
    mixed.to_bif(tmp_path / name)
    assert (tmp_path / name).read_text().startswith("network")
    assert BayesianNetwork.from_bif(tmp_path / name).edges == mixed.edges
