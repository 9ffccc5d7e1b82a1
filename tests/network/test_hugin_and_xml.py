"""Hugin, XMLBIF and GeNIe files as their own programs write them, and as they go wrong."""

import contextlib
import gzip
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skbnswarm import BayesianNetwork, read_network
from skbnswarm._export import xml_trees
from skbnswarm._export.network_files import FORMATS

HUGIN = """% By hand
net { node_size = (80 40); HR_Desc = "a \\"net\\"; 100% {ours}
over two lines"; }
discrete node a { label = ""; position = (1 2); states = ("x" "y"); }
node b { states = ("u" "v" "w"); }
potential (a |) { data = ( 0.25 0.75 ); }
potential (b | a) {
  data = (( 0.1 0.2 0.7 ) % a=x; "
          ( 0.5 0.5 0 ));
  experience = (1 1);
}
"""
XMLBIF = """<?xml version="1.0" encoding="US-ASCII"?>
<!DOCTYPE BIF [ <!ELEMENT BIF (NETWORK)*> <!ATTLIST VARIABLE TYPE (nature|decision) "nature"> ]>
<BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
<VARIABLE TYPE="nature"><NAME> a </NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
<VARIABLE><NAME>b</NAME><OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME><OUTCOME>w</OUTCOME>
  <PROPERTY>position = (1, 2)</PROPERTY></VARIABLE>
<DEFINITION><FOR>a</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>b</FOR><GIVEN>a</GIVEN>
  <TABLE>0.1 0.2 0.7 <!-- y --> 0.5 0.5 0</TABLE></DEFINITION>
</NETWORK></BIF>
"""
XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="n"><nodes>
<cpt id="a" diagtype="target"><state id="x" fault="true"/><state id="y"/>
  <probabilities>0.25 0.75</probabilities></cpt>
<cpt id="b"><state id="u"/><state id="v"/><state id="w"/><parents>a</parents>
  <probabilities>0.1 0.2 0.7 0.5 0.5 0</probabilities><property id="by">me</property></cpt>
</nodes><extensions><genie app="GeNIe" name="café"/></extensions></smile>
"""
GOOD = {".net": HUGIN, ".xml": XMLBIF, ".xdsl": XDSL}


def parse(extension, text):
    return FORMATS[extension][0](text.encode("latin-1"))


def with_node(node):
    return parse(".xdsl", XDSL.replace("</nodes>", f"{node}</nodes>"))


@pytest.mark.parametrize(
    ("extension", "text"),
    [
        *GOOD.items(),
        (".net", HUGIN.replace("\n", "\r\n")),
        (".net", HUGIN.replace("\n", "\r")),
        (".net", HUGIN.replace('"u" "v" "w"', "u v w")),
        (".net", HUGIN.replace('"u" "v" "w"', '"u""v", % "t"\n "w"')),
        (".net", HUGIN.replace("net {", "class c { inputs = ();").replace('lines"; }', '";') + "}"),
        (".xml", XMLBIF.replace("OUTCOME", "outcome")),
        (".xml", XMLBIF.replace("<BIF ", '<BIF xmlns="urn:example" ')),
    ],
)
def test_dialects(extension, text):
    columns, parents, tables = parse(extension, text)
    assert [(own.name, "".join(own.states)) for own in columns] == [("a", "xy"), ("b", "uvw")]
    assert parents == [[], [0]]
    assert_allclose(tables[1], [[0.1, 0.2, 0.7], [0.5, 0.5, 0]])


@pytest.mark.parametrize(
    ("attributes", "states"),
    [
        ('states = ("" ""); subtype = boolean;', ("false", "true")),
        ('states = ("" ""); subtype = number; state_values = (1 2.5);', ("1", "2.5")),
        ("subtype = interval; state_values = (0 5 infinity);", ("0 - 5", "5 - infinity")),
        (r'states = ("<5%" "a \"b\" (c);");', ("<5%", 'a "b" (c);')),
    ],
)
def test_hugin_states(attributes, states):
    assert parse(".net", HUGIN.replace('states = ("x" "y");', attributes))[0][0].states == states


def test_a_deterministic_node_becomes_its_table():
    _, _, tables = with_node(
        '<deterministic id="c"><state id="p"/><state id="q"/><parents>a b</parents>'
        "<resultingstates>p p q q p q</resultingstates></deterministic>"
    )
    assert tables[2][..., 1].tolist() == [[0, 0, 1], [1, 0, 1]]


def noisy_max(strengths, rows):
    return with_node(
        '<noisymax id="c"><state id="high"/><state id="low"/><state id="none"/>'
        f"<parents>a b</parents><strengths>{strengths}</strengths>"
        f"<parameters>{' '.join(map(str, np.ravel(rows)))}</parameters></noisymax>"
    )[2][2]


def test_a_noisy_max_node_agrees_with_enumeration():
    rows = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    rows[[1, 4]] = [0, 0, 1]  # Each parent's weakest state causes nothing.
    expected = np.zeros((2, 3, 3))
    for (a, of_a), (b, of_b) in itertools.product(zip([1, 0], rows), zip([2, 0, 1], rows[2:])):
        for i, j, leak in itertools.product(range(3), repeat=3):
            expected[a, b, min(i, j, leak)] += of_a[i] * of_b[j] * rows[5, leak]
    assert_allclose(noisy_max("1 0 2 0 1", rows), expected)
    with pytest.raises(ValueError, match="strengths of 'c' must list each"):
        noisy_max("1 1 2 0 1", rows)
    with pytest.raises(ValueError, match=r"parameters of 'c' sum to 0\.5"):
        noisy_max("1 0 2 0 1", rows / 2)


@pytest.mark.parametrize("kind", ["decision", "utility", "mau", "equation", "noisyadder"])
def test_other_genie_nodes_are_refused_by_name(kind):
    with pytest.raises(ValueError, match=f"'gain' is of the kind '{kind}'"):
        with_node(f'<{kind} id="gain"/>')


@pytest.mark.parametrize("kind", ["decision", "utility", "continuous node", "function", "instance"])
def test_other_hugin_nodes_are_refused_by_name(kind):
    with pytest.raises(ValueError, match=f"'gain' is of the kind '{kind.split()[0]}'"):
        parse(".net", f"{HUGIN} {kind} gain {{ }}")


@pytest.mark.parametrize(
    ("extension", "old", "new", "message"),
    [
        *(
            (extension, "0.7 ", "0.3 ", r"\(a=x\) of 'b' sums to 0.6")
            for extension in GOOD
            if extension != ".net"
        ),
        *((extension, "0.7 ", " ", "'b' needs 6 probabilities, but has 5") for extension in GOOD),
        *(
            (extension, "0.75", "0.75 0", "needs 2 probabilities, but has more")
            for extension in GOOD
        ),
        *((extension, "0.75", "nan", "of 'a', from 0 to 1, but found 'nan'") for extension in GOOD),
        *((extension, "0.25", "0,25", "'a'") for extension in GOOD),
        (".net", "data = ( 0.25 0.75 );", "", "Line 6.*'a' has no data"),
        (".net", "data = ( 0.25 0.75 )", "model_data = (1)", "'a' is of the kind 'expression'"),
        (".net", "experience", "data", "data twice"),
        (".net", "b | a", "b a", "a joint table"),
        (".net", "b | a", "b | c", "'c' has not been declared"),
        (".net", '"u" "v"', '"u" "u"', "3 different states"),
        (".net", "By hand", "é", "not a Hugin file in UTF-8: line 1"),
        (".net", "potential (b | a", "node a b { states = (p q); } potential (b | a b", "also be"),
        (".xml", 'TYPE="nature"', 'TYPE="decision"', "'a' is of the kind 'decision'"),
        (".xml", 'TYPE="nature"', 'TYPE="utility"', "'a' is of the kind 'utility'"),
        (".xml", "DEFINITION", "PROBABILITY", "older than 0.3"),
        (".xml", "</BIF>", "<NETWORK/></BIF>", "one <NETWORK>, but holds 2"),
        (".xml", "<FOR>b", "<FOR>a</FOR><FOR>b", "more than one <for>"),
        (".xml", "</BIF>", "", "not valid XML.*line 11"),
        (".xml", "US-ASCII", "none", "unknown encoding"),
        (".xml", XMLBIF, XDSL, "starts with <smile>, not <BIF>"),
        (".xml", "<!ELEMENT", '<!ENTITY e "x"> <!ELEMENT', "entities, such as 'e'"),
        (".xdsl", "<smile ", '<!DOCTYPE s [<!ENTITY e SYSTEM "absent">]><smile ', "entities"),
        (".xdsl", 'id="b"', 'id="b" dynamic="term"', "'b' is of the kind 'terminal"),
        (
            ".xdsl",
            "</nodes>",
            '</nodes><dynamic><cpt id="a"/></dynamic>',
            "temporal table of 'a' needs",
        ),
        (".xdsl", "<parents>a", "<parents>c", "'c' has not been declared"),
        (".xdsl", 'cpt id="b"', "cpt", "has no name"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_an_error_that_says_where(extension, old, new, message):
    assert old in GOOD[extension]
    with pytest.raises(ValueError, match=message):
        parse(extension, GOOD[extension].replace(old, new))


def test_the_limit_on_elements(monkeypatch):
    monkeypatch.setattr(xml_trees, "MAX_XML_ELEMENTS", 5)
    with pytest.raises(ValueError, match="6 elements; the limit is 5"):
        parse(".xdsl", XDSL)


@pytest.mark.parametrize(("extension", "text"), GOOD.items(), ids=list(GOOD))
@pytest.mark.filterwarnings("ignore:.*taken as weights")
def test_every_truncation_is_refused_and_no_lost_character_crashes(extension, text):
    for end in range(len(text) - 1):
        with pytest.raises(ValueError):
            parse(extension, text[:end])
        with contextlib.suppress(ValueError):
            for table in parse(extension, text[:end] + text[end + 1 :])[2]:
                assert_allclose(table.sum(axis=-1), 1)


WEIGHTS = 'node a { states = ("x" "y" "z"); } potential (a) { data = (1 1 2); }'


def test_hugin_rows_may_be_weights(tmp_path):
    (tmp_path / "a.net").write_text(WEIGHTS)
    with pytest.warns(UserWarning, match="table of 'a' sums to 4.*weights") as caught:
        assert read_network(tmp_path / "a.net").query("a").tolist() == [0.25, 0.25, 0.5]
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="sums to 0"):
        parse(".net", WEIGHTS.replace("1 1 2", "0 0 0"))


def test_a_hugin_class_in_another_encoding(tmp_path):
    text = "% Århus\nclass c { " + WEIGHTS.replace("1 1 2", ".5 .5 0").replace("x", "é") + " }\n"
    (tmp_path / "a.oobn").write_bytes(text.encode("latin-1"))
    with pytest.raises(ValueError, match=r"line 1 holds the byte 0xc5.*encoding='latin-1'"):
        read_network(tmp_path / "a.oobn")
    network = read_network(tmp_path / "a.oobn", encoding="latin-1")
    network.to_file(tmp_path / "b.oobn")
    assert read_network(tmp_path / "b.oobn").query("a").to_dict() == {"é": 0.5, "y": 0.5, "z": 0}
    with pytest.raises(ValueError, match="second class"):
        parse(".oobn", text[8:].replace("é", "x") * 2)


def test_to_bif_compresses_by_the_name(tmp_path):
    network = BayesianNetwork(*parse(".net", HUGIN))
    network.to_bif(tmp_path / "x.gz")
    assert gzip.decompress((tmp_path / "x.gz").read_bytes()).startswith(b"network")
    assert BayesianNetwork.from_bif(tmp_path / "x.gz").edges == network.edges
