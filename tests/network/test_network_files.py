"""What holds for every format, and the exchange of files with other libraries."""

import gzip
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skbnswarm
from skbnswarm import read_network
from skbnswarm._encoding.columns import Bins, Categories
from skbnswarm._encoding.frames import encode, raw_columns
from skbnswarm._export import drafts, network_files
from skbnswarm._export.spelling import identifiers
from skbnswarm._saving.column_records import to_record

FORMATS = ["bif", "bifxml", "net", "xdsl"]
every_format = pytest.mark.parametrize("extension", FORMATS)
AWKWARD = ["(1, 20]", "Asy/Patch", "<5", "é", "e", "E", 3, -3, 0.5, "", " ", "table", "table1"]
AWKWARD += ["<&>", "5%", "\0", "node", "states"]
AWKWARD += ["NA", 'a"; }', "日本", "中国", "/* x", "a\nb", "007", "x" * 50_000, "x" * 50_001]


@pytest.fixture
def awkward(build):
    columns = [
        Categories("weight (kg)", tuple(AWKWARD)),
        Categories("weight_kg", ("only",)),
        Categories("variable", (True, False), tuple(f"name {n}" for n in range(2000)), gap=True),
        Bins("2nd", np.array([-1.5, 1e-7]), np.array([-np.inf, 0, 1])),
        Categories("defaulted", (), gap=True),
    ]
    return build(columns, [[], [0], [1, 0], [2, 1], []])


def assert_same(copy, net):
    assert copy.edges == net.edges
    assert repr(list(map(to_record, copy._coded.columns))) == repr(
        list(map(to_record, net._coded.columns))
    )
    for theirs, ours in zip(copy._coded.tables, net._coded.tables):
        assert_allclose(theirs, ours, rtol=0, atol=0 if ours.shape[-1] > 1 else 1e-15, strict=True)


@every_format
def test_reference_networks_round_trip(shared, tmp_path, extension):
    net, _ = shared
    net.to_file(tmp_path / f"copy.{extension}")
    assert_same(read_network(tmp_path / f"copy.{extension}"), net)


def test_reference_networks_read_as_in_pyagrum(shared, tmp_path):
    import pyagrum

    net, path = shared
    if path.stem == "child":  # pyAgrum cannot read its labels, such as Asy/Patch.
        net.to_bif(path := tmp_path / "child.bif")
    for theirs, ours in zip(pyagrum_tables(pyagrum.loadBN(str(path)), net), net._coded.tables):
        assert_allclose(theirs, ours, atol=1e-6)


@every_format
@pytest.mark.slow
def test_reference_networks_go_to_pyagrum_and_back(shared, tmp_path, extension):
    import pyagrum

    net, path = shared[0], tmp_path / f"net.{extension}"
    net.to_file(path)
    model = pyagrum.loadBN(str(path))
    for name, (members, table) in families(net):
        theirs = model.cpt(name)
        if extension == "xdsl":  # pyAgrum takes the right numbers for the wrong rows: repair that.
            assert_allclose(theirs.toarray().ravel(), table.ravel(), atol=1e-6)
            axes = [members.index(member) for member in theirs.names[::-1]]
            theirs.fillWith(table.transpose(axes).ravel().tolist())
        assert_allclose(in_order(theirs.toarray(), theirs.names[::-1], members), table, atol=1e-6)
    pyagrum.saveBN(model, str(path))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pyAgrum wrote this file")
        assert_same_tables(read_network(path), net)


def in_order(table, axes, wanted):
    return table.transpose([list(axes).index(name) for name in wanted])


def families(net):
    nodes = net.nodes
    for node, own, table in zip(nodes, net._coded.parents, net._coded.tables):
        yield node, ([*(nodes[parent] for parent in own), node], table)


def assert_same_tables(copy, net, atol=2e-6):
    """The nodes and the parents may come in another order."""
    theirs = dict(families(copy))
    assert set(copy.edges) == set(net.edges) and set(theirs) == set(net.nodes)
    for node, (axes, table) in families(net):
        assert_allclose(in_order(theirs[node][1], theirs[node][0], axes), table, atol=atol)


@pytest.mark.parametrize("extension", [*FORMATS, "xml", "XMLBIF", *(f"{e}.gz" for e in FORMATS)])
def test_labels_and_bins_round_trip(mixed, awkward, tmp_path, extension):
    for net in (mixed, awkward):
        net.to_file(tmp_path / f"net.{extension}")
        assert_same(read_network(tmp_path / f"net.{extension}"), net)


@pytest.mark.parametrize("seed", range(20))
def test_random_networks_round_trip(build, tmp_path, seed):
    rng = np.random.default_rng(seed)
    alphabet = list('aA1_ é<&%-.,;(){}|"/*\\\n')

    def words(count):
        return list(
            dict.fromkeys("".join(rng.choice(alphabet, rng.integers(4))) for _ in range(count))
        )

    columns = [Categories(name, tuple(words(rng.integers(1, 5)))) for name in words(8)]
    net = build(columns, [rng.permutation(v)[:3].tolist() for v in range(len(columns))], seed)
    for extension in FORMATS:
        net.to_file(tmp_path / f"net.{extension}")
        assert_same(read_network(tmp_path / f"net.{extension}"), net)


def test_identifiers_resemble_their_labels():
    labels = ["(-inf, -1.5]", "(1, 20]", "(20, inf)", "<5", "é", 7, "a b", "a_b", "(missing)"]
    expected = "le_minus1p5 gt_1_le_20 gt_20 lt_5 e 7 a_b_2 a_b missing"
    assert identifiers(labels, "s", digits=True) == expected.split()


def plain_families(net):
    names = identifiers(net.nodes, "node", digits=False)
    return [[names[member] for member in [*own, v]] for v, own in enumerate(net._coded.parents)]


def pyagrum_tables(model, net):
    for family in plain_families(net):
        table = model.cpt(family[-1])
        yield table.toarray().transpose([table.names[::-1].index(name) for name in family])


def tables_in(reader, path, net, request):
    """The tables as another library reads them, with their axes in our order."""
    if reader == "pyagrum":
        import pyagrum

        return list(pyagrum_tables(pyagrum.loadBN(str(path)), net))
    if reader == "pgmpy":
        from pgmpy.readwrite import BIFReader, NETReader, XDSLReader, XMLBIFReader

        readers = dict(zip(FORMATS, [BIFReader, XMLBIFReader, NETReader, XDSLReader]))
        model = readers[path.suffix[1:]](str(path)).get_model()
        cpds = [model.get_cpds(family[-1]) for family in plain_families(net)]
        found = [(cpd.variables, cpd.values) for cpd in cpds]
    else:
        code = (
            f"for (n in read{path.suffix}(commandArgs(TRUE)[1])) "
            "cat(n$node, n$parents, '|', dim(n$prob), '|', sprintf('%.17g', n$prob), fill = 2e5)"
        )
        found = []
        for line in request.getfixturevalue("run_r")(code, path).splitlines():
            names, shape, cells = (part.split() for part in line.split("|"))
            found.append((names, np.array(cells, float).reshape([*map(int, shape)], order="F")))
    return [
        table.transpose([names.index(name) for name in family])
        for (names, table), family in zip(found, plain_families(net), strict=True)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reader", "extension"),
    [
        *(("pgmpy", extension) for extension in ("bif", "bifxml", "xdsl")),
        *(("pyagrum", extension) for extension in ("bif", "bifxml", "net")),
        *(("bnlearn", extension) for extension in ("bif", "net")),
    ],
)
def test_other_libraries_read_awkward_labels(awkward, tmp_path, reader, extension, request):
    awkward.to_file(tmp_path / f"net.{extension}")
    tables = tables_in(reader, tmp_path / f"net.{extension}", awkward, request)
    for theirs, ours in zip(tables, awkward._coded.tables):
        assert_allclose(theirs[tuple(map(slice, ours.shape))], ours, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("reader", ["pyagrum", "pgmpy", "bnlearn"])
def test_other_libraries_give_the_probabilities_learned_from_titanic(
    data, tmp_path, reader, request
):
    X = pd.read_csv(data / "formats" / "titanic.csv")
    y = X.pop("Survived")
    model = skbnswarm.TANClassifier(smoothing=1.0).fit(X, y)
    net = model.network_
    net.to_bif(tmp_path / "titanic.bif")
    tables = tables_in(reader, tmp_path / "titanic.bif", net, request)
    rows = X.assign(Survived=y)
    codes = encode(net._coded.columns, raw_columns(rows[net.nodes]), len(rows))
    joint = np.ones((len(X), 2))
    for state in (0, 1):
        codes[net.nodes.index("Survived")] = state
        for node, table in enumerate(tables):
            joint[:, state] *= table[tuple(codes[[*net._coded.parents[node], node]])]
    assert_allclose(joint / joint.sum(axis=1, keepdims=True), model.predict_proba(X), atol=1e-6)


def test_pgmpy_reads_hugin(mixed, tmp_path, request):
    mixed.to_file(tmp_path / "net.net")  # It is very slow on the longest of the awkward labels.
    tables = tables_in("pgmpy", tmp_path / "net.net", mixed, request)
    for theirs, ours in zip(tables, mixed._coded.tables):
        assert_allclose(theirs, ours)


@every_format
def test_pyagrum_reads_names_that_are_keywords(build, tmp_path, extension):
    import pyagrum

    names = "class net node potential data states label position name ID discrete".split()  # noqa: SIM905
    build(names, [[], *[[0]] * 10]).to_file(tmp_path / f"net.{extension}")
    assert pyagrum.loadBN(str(tmp_path / f"net.{extension}")).sizeArcs() == 10


def test_a_file_in_pyagrums_order_of_rows_gets_a_warning(tmp_path):
    import pyagrum

    model = pyagrum.fastBN("a[2]->c[2]<-b[3]")
    pyagrum.saveBN(model, str(tmp_path / "net.xdsl"))
    with pytest.warns(UserWarning, match="read in pyAgrum's order"):
        table = read_network(tmp_path / "net.xdsl").table("c")
    assert_allclose(table.loc[("1", "0")], model.cpt("c")[{"a": 1, "b": 0}], atol=2e-6)


def test_files_that_bnlearn_writes(run_r, tmp_path):
    code = """
        states = list(c("bone dry", "wet", ""), c("a/b", '5"', "[x] y"), c("no", "so so"))
        names(states) = c("soil type", "age.y", "out")
        yes = (1:9) / 10
        tables = list(array(c(.2, .3, .5), 3, states[1]), array(c(.1, .3, .6), 3, states[2]),
                      array(rbind(1 - yes, yes), c(2, 3, 3), states[c(3, 1, 2)]))
        names(tables) = names(states)
        fit = custom.fit(model2network("[soil type][age.y][out|soil type:age.y]"), tables)
        write.bif(commandArgs(TRUE)[1], fit); write.net(commandArgs(TRUE)[2], fit)
    """
    (tmp_path / "write.R").write_text(code)
    paths = [tmp_path / "net.bif", tmp_path / "net.net"]
    run_r("source(commandArgs(TRUE)[3])", *paths, tmp_path / "write.R")
    for net in map(read_network, paths):
        assert net.states("soil type") == ["bone dry", "wet", ""]
        assert net.states("age.y") == ["a/b", '5"', "[x] y"]
        axes, table = dict(families(net))["out"]
        found = in_order(table, axes, ["age.y", "soil type", "out"])[..., 1]
        assert_allclose(found.ravel(), np.arange(1, 10) / 10)


@every_format
def test_files_that_pgmpy_writes(build, tmp_path, extension):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.readwrite import BIFWriter, NETWriter, XDSLWriter, XMLBIFWriter

    states = {
        "soil type": ["bone dry", "wet"],
        "fat (%)": ["(1, 20]", "(20,40]", "5 %"],
        "out": ["a/b", "é"],
    }
    net = build([Categories(name, tuple(own)) for name, own in states.items()], [[], [], [0, 1]])
    model = DiscreteBayesianNetwork(net.edges)
    for node, (axes, table) in families(net):
        *sizes, size = table.shape
        model.add_cpds(TabularCPD(node, size, table.reshape(-1, size).T, axes[:-1], sizes, states))
    writers = dict(zip(FORMATS, [BIFWriter, XMLBIFWriter, NETWriter, XDSLWriter]))
    writers[extension](model).write(str(tmp_path / f"net.{extension}"))
    copy = read_network(tmp_path / f"net.{extension}")
    assert_same_tables(copy, net, atol=2e-4 if extension == "net" else 1e-12)  # It rounds these.
    if extension != "bifxml":  # There it respells them.
        assert {node: copy.states(node) for node in copy.nodes} == states


@every_format
def test_edited_states_are_not_silently_relabelled(mixed, tmp_path, extension):
    mixed.to_file(path := tmp_path / f"net.{extension}")
    swap = {"Oslo": "Orleans", "Orleans": "Oslo"}
    path.write_text(text := re.sub("Oslo|Orleans", lambda old: swap[old[0]], path.read_text()))
    with pytest.raises(ValueError, match="'town' no longer match"):
        read_network(path)
    path.write_text(re.sub(".*skbnswarm_labels.*", "", text))
    assert read_network(path).states("town")[:2] == ["Orleans", "Oslo"]


@every_format
@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_NODES", "3 variables"),
        ("MAX_STATES", "'town' has 4 states"),
        ("MAX_PARENTS", "'all' has at least 3 parents"),
        ("MAX_TABLE_CELLS", "'town' has 4 cells"),
        ("MAX_FILE_CELLS", "4 cells in all"),
    ],
)
def test_limits_hold_for_every_format(build, tmp_path, monkeypatch, extension, limit, message):
    net = build([Categories("town", tuple("abcd")), "x", "y", "all"], [[], [], [], [0, 1, 2]])
    net.to_file(tmp_path / f"net.{extension}")
    monkeypatch.setattr(drafts, limit, 2)
    with pytest.raises(ValueError, match=f"{message}; the limit is 2"):
        read_network(tmp_path / f"net.{extension}")


@every_format
def test_gzip_bombs_and_broken_archives_are_refused(tmp_path, monkeypatch, extension):
    path, packed = tmp_path / f"net.{extension}.gz", gzip.compress(b" " * 10**6)
    for content in (packed[:-20], b"plain", packed[:10] + b"\xff" * 50):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a whole gzip file"):
            read_network(path)
    path.write_bytes(packed[:-20])  # Reading stops at the limit, before it meets the damage.
    monkeypatch.setattr(network_files, "MAX_BIF_BYTES", 10_000)
    with pytest.raises(ValueError, match="10,001 bytes; the limit is 10,000"):
        read_network(path)


def test_gzipped_files_hold_the_plain_file_and_no_name_or_time(mixed, tmp_path):
    for name in ("a.net", "a.net.gz", "b.net.gz"):
        mixed.to_file(tmp_path / name)
    packed = (tmp_path / "a.net.gz").read_bytes()
    assert packed == (tmp_path / "b.net.gz").read_bytes() and packed[4:8] == bytes(4)
    assert gzip.decompress(packed) == (tmp_path / "a.net").read_bytes()


@pytest.mark.parametrize("name", ["net.dne", "net", "net.gz"])
def test_an_unknown_extension_is_refused(mixed, tmp_path, name):
    for call in (mixed.to_file, read_network):
        with pytest.raises(ValueError, match=r"Cannot tell the format.*\.xdsl"):
            call(tmp_path / name)
    assert not list(tmp_path.iterdir())
