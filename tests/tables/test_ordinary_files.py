"""Files as R, pandas, Excel and databases write them, and those that only look like them."""

import bz2
import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skbnswarm import load, read_table
from skbnswarm._cli import main
from skbnswarm._reading import decoding

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_both_of_rs_forms(data):
    table = read_table(data / "formats" / "airquality-r.csv")
    assert table.shape == (153, 6)
    assert table["Ozone"].isna().sum() == 37
    assert table.index.tolist() == list(range(1, 154))
    assert_frame_equal(read_table(data / "formats" / "airquality-r-semicolon.csv"), table)


@pytest.mark.parametrize(
    "content",
    [
        '"","land","v"\n"a b","NA",1.5\n"c",NA,NA\n"d","x, y",1e+05\n',
        '"";"land";"v"\n"a b";"NA";1,5\n"c";NA;NA\n"d";"x, y";1e+05\n',
        '"land" "v"\n"a b" "NA" 1.5\n"c" NA NA\n"d" "x, y" 1e+05\n',
        '"land"\t"v"\n"a b"\t"NA"\t1.5\n"c"\tNA\tNA\n"d"\t"x, y"\t1e+05\n',
    ],
)
def test_r_tells_a_gap_from_the_text_na_by_quotes(save, content):
    expected = {"land": ["NA", np.nan, "x, y"], "v": [1.5, np.nan, 1e5]}
    assert_frame_equal(read_table(save(content)), pd.DataFrame(expected, ["a b", "c", "d"]))


FRAME = pd.DataFrame({"x0": [1.5, 2.5, np.nan], "c": ["NA", "None", "z"]})


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME[["c"]],
        FRAME.set_axis([7, 0, 7]),
        FRAME.set_axis(pd.MultiIndex.from_arrays([["a", "a", "b"], [1, 2, 1]])),
        pd.DataFrame(np.arange(6).reshape(3, 2), columns=["0", "1"]),
        pd.DataFrame(np.arange(6).reshape(3, 2), columns=["2019", "2020"]),
    ],
)
def test_pandas_row_labels_are_the_index(save, tmp_path, frame):
    assert_frame_equal(read_table(save(frame.to_csv(na_rep="NaN"))), frame)
    frame.to_excel(tmp_path / "t.xlsx", merge_cells=False)
    assert_frame_equal(read_table(tmp_path / "t.xlsx"), frame)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1,234;0,5\n2,345;1\n", {"a": [1.234, 2.345], "b": [0.5, 1]}),
        ("a;b\n1.234;0,5\n2.345;1\n", {"a": [1234, 2345], "b": [0.5, 1]}),
        ('a,b\n"1,234",0.5\n"1,00,000",1\n', {"a": [1234, 100000], "b": [0.5, 1]}),
        ('a,b\n15%,"$1,200.50"\n0.7%,($3.00)\n', {"a": [0.15, 0.007], "b": [1200.5, -3]}),
        ("a,b\n(1.50),2.5-\n2,1\n", {"a": [-1.5, 2], "b": [-2.5, 1]}),
        ("a,b\n1,2\n?,NA\n\n,\n3,4\n", {"a": [1, np.nan, 3], "b": [2, np.nan, 4]}),
        ('"a" "b"\n"5\\" nail" NA\n"c:\\d" 1\n', {"a": ['5" nail', "c:\\d"], "b": [np.nan, 1]}),
        ('a,b\n"c:\\",1\n', {"a": ["c:\\"], "b": [1]}),
        ("a\nNone\n" + "\n".join(map(str, range(11))), {"a": [np.nan, *range(11)]}),
        ("a,b\n+1,-Inf\n-2,1E3\n", {"a": [1, -2], "b": [-np.inf, 1000]}),
        ("a,b\n0x1F,10.20.30.40\n0x20,10.20.30.41\n", None),
        ("a,b\n'tis,NA\n'x',NULL\n", None),
        ("a,b\nx|y,TRUE\nz|w,FALSE\n", None),
        ("name\nAnn Lee\nBo Chen\nCy Young\n", None),
        ("a,b\n" + "1" * 8000 + "x,y\n" + "z" * 200_000 + ",w\n", None),
        ("a,b\n'x, y','it\\'s'\nz,w\n", {"a": ["x, y", "z"], "b": ["it's", "w"]}),
        ("0,1,2\n0.5,1,2\n1.5,3,4\n", {"0": [0.5, 1.5], "1": [1, 3], "2": [2, 4]}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_cells(save, content, expected):
    if expected is None:  # All is text, as written.
        names, *rows = (line.split(",") for line in content.splitlines())
        expected = dict(zip(names, map(list, zip(*rows))))
    assert_frame_equal(read_table(save(content)), pd.DataFrame(expected), check_exact=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n"1,200",x\n7,y\n', "'1,200' on line 2, which may be 1200 or 1.2.*--decimal"),
        ("a;b\n1,5;2.5\n2,5;3.5\n", "'1,5' on line 2, a number in another notation"),
        ("a,b\nx,y,z\nu,v,w\np,q,r\n", "Line 1 has 2 cell"),
        ("a,b\n1,5,6\n2,7,8\n3,9,9\n", "Line 1 has 2 cell"),
        ("a,b\n1,2\n3,4\n\nc,d,e\n" + "1,2,3\n" * 5, "--skip-rows 4"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "holds JSON"),
        (",b\nx,1\nx,2\ny,3\n", "no name to 1 column.*--drop x0"),
        ("a,,c\n1,2,3\n4,5,6\n", "no name to 1 column.*--drop x1"),
    ],
)
def test_what_can_be_read_in_two_ways_is_refused(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(content))


def test_a_point_that_may_mark_thousands_draws_a_warning(save):
    path = save("a;b\n1.200;x\n950;y\n")
    with pytest.warns(UserWarning, match="'1.200' on line 2.*--decimal ,") as caught:
        assert read_table(path)["a"].tolist() == [1.2, 950]
    assert caught[0].filename == __file__
    assert read_table(path, decimal=",")["a"].tolist() == [1200, 950]
    assert read_table(path, decimal=".")["a"].tolist() == [1.2, 950]


@pytest.mark.parametrize("cell", ["x" * 30, '"two\nlines"'])
def test_what_lies_far_below_the_first_lines(save, cell):
    start = "a;b\n\n" + "".join(f"{n};{cell}\n" for n in range(50_000)) + "  \n;\n"
    line = start.count("\n") + 1
    assert read_table(save(start + "NA;y\n0,5;z\n"))["a"].iloc[-3:].fillna(-1).tolist() == [
        49_999,
        -1,
        0.5,
    ]
    for last, message in [
        ("7\n", f"Line {line} has 1 cell"),
        ("7o;y\n", f"'7o' on line {line}"),
        ('7;"y\n8;z\n', f"Line {line} opens a quote"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_table(save(start + last))


@pytest.mark.parametrize(
    ("last", "value"), [("0.5", 0.5), ("1" * 17, "1" * 17), ('"1,200.5"', 1200.5), (" 7 ", 7)]
)
def test_the_first_rows_do_not_decide_a_columns_type(save, last, value):
    table = read_table(save("a,b\n" + "1,2\n" * 2000 + f"{last},2\n"))
    assert table["a"].iloc[-1] == value
    table.iloc[0, 1] = 5  # The memory is the table's own.
    assert table["b"].tolist() == [5] + [2] * 2000


@pytest.mark.parametrize("size", [7, 16, 61])
def test_a_quoted_cell_may_span_the_pieces_of_a_file(save, monkeypatch, size):
    monkeypatch.setattr(decoding, "_FIRST_PIECE", size)
    monkeypatch.setattr(decoding, "_PIECE", size)
    notes = ["plain", "a,1\nb,2", 'say ""\n\n"no"\n,\nend', "x\n" * 20 + "y"] * 30
    frame = pd.DataFrame({"n": range(120), "note": notes})
    assert_frame_equal(read_table(save(frame.to_csv(index=False))), frame)


def test_a_separator_outside_ascii(save):
    table = read_table(save('a§b\n1§"x§y"\n'), sep="§")
    assert table.to_dict("list") == {"a": [1], "b": ["x§y"]}


def test_compression(save):
    assert read_table(save(bz2.compress(b"a,b\n1,x\n"), "t.csv.bz2")).shape == (1, 2)
    with pytest.raises(ValueError, match=r"t\.csv\.xz"):
        read_table(save("a,b\n1,x\n", "t.csv.xz"))


@pytest.mark.parametrize(
    ("piece", "name", "message"),
    [
        (b"\0", "t.csv.gz", "zero bytes"),
        (b"abcd", "t.csv.gz", "no table"),
        (b"a,b\nc,d,e\nf\n", "t.csv.gz", "cell"),
        (b"a,b\n", "t.arff.gz", "line 1"),
    ],
)
def test_what_is_no_table_is_refused_before_its_end_is_read(save, piece, name, message):
    cut_short = gzip.compress(piece * 5_000_000, 1)[:-20]
    with pytest.raises(ValueError, match=message):
        read_table(save(cut_short, name))


def test_dates_are_the_same_on_every_pandas(save):
    dates = {"d": "datetime64[ns]"}
    content = "d,n\n2020-01-01T00:00+05:00,1\n2020-01-01T00:00,2\nNA,3\n9999-12-31,4\n"
    found = read_table(save(content), dtype=dates)["d"].map(str).tolist()
    assert found == ["2019-12-31 19:00:00", "2020-01-01 00:00:00", "NaT", "9999-12-31 00:00:00"]
    for word in ("now", "today"):
        with pytest.raises(ValueError, match=f"'{word}' on line 6, which is not a date"):
            read_table(save(f"{content}{word},5\n"), dtype=dates)
    with pytest.raises(ValueError, match="tells the day from the month"):
        read_table(save("d,n\n01.02.2024,1\n"), dtype=dates)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%m/%d/%Y"])
def test_a_command_finds_dates_and_ignores_row_labels(save, capsys, form):
    days = pd.date_range("2024-01-01", periods=60)
    frame = pd.DataFrame({"day": days.strftime(form), "y": ["old"] * 30 + ["new"] * 30})
    path = save(frame.set_axis(range(100, 160)).to_csv())
    model = path.with_suffix(".skbn")
    assert main(["fit", str(path), "--model", "nb", "-o", str(model)]) == 0
    assert "warning" not in capsys.readouterr().err
    unseen = pd.DataFrame({"day": pd.to_datetime(["2023-01-01", "2025-01-01"])})
    assert load(model).predict(unseen).tolist() == ["old", "new"]
    assert main(["predict", str(model), str(path)]) == 0
    predicted = capsys.readouterr().out.split()
    assert (len(predicted), predicted[1], predicted[-1]) == (61, "old", "new")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_block_may_end_anywhere(tmp_path, monkeypatch, encoding, ending):
    """Such as inside a letter, or between a carriage return and its line feed."""
    text = ending.join(["name,n", "é€,1", "plain,2", "€é€,3"])
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    for size in range(3, 12):
        monkeypatch.setattr(decoding, "_FIRST_PIECE", size)
        monkeypatch.setattr(decoding, "_PIECE", size)
        pieces = b"".join(decoding.read_pieces(path, encoding))
        assert pieces.decode() == text.replace(ending, "\n") + "\n"
