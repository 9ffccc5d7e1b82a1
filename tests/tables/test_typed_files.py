"""Excel, ARFF, Parquet, Stata, SPSS and SAS, whose cells have types."""

import datetime as dt
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from skbnswarm import read_table


@pytest.fixture
def workbook(tmp_path):
    def write(*rows, **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for place, value in cells.items():
            book.active[place] = value
        book.create_sheet("left empty")
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return write


@pytest.mark.parametrize("options", [{}, {"decimal": ",", "thousands": "."}])
def test_a_numeric_cell_has_no_notation(workbook, options):
    path = workbook(["v", "c"], [1.234, "a"], ["2,5", "b"], ["#DIV/0!", "c"])
    np.testing.assert_array_equal(read_table(path, **options)["v"], [1.234, 2.5, np.nan])


def test_a_stray_space_in_the_last_row(workbook):
    path = workbook(["v", "c"], [1, "a"], [2, "b"], [3, "c"], Z1048576=" ")
    assert read_table(path).to_dict("list") == {"v": [1, 2, 3], "c": ["a", "b", "c"]}


def test_formulas_with_no_stored_value(workbook):
    path = workbook(["v", "twice", "c"], [1, "=2*A2", "a"], [2, "=2*A3", "b"])
    with pytest.raises(ValueError, match="Cell B2 has a formula with no stored value"):
        read_table(path)
    assert read_table(path, drop=["twice"]).to_dict("list") == {"v": [1, 2], "c": ["a", "b"]}
    with pytest.raises(ValueError, match="Cell A2 has a formula"):
        read_table(workbook(["v"], ["=1+1"]))


@pytest.mark.parametrize("part", ["sheet1.xml", "workbook.xml", "styles.xml"])
def test_a_workbook_with_cut_off_xml(workbook, tmp_path, part):
    whole = workbook(["v", "c"], *([n, "a"] for n in range(100)))
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(tmp_path / "cut.xlsx", "w") as cut:
        for name in source.namelist():
            cut.writestr(name, source.read(name)[: -100 if name.endswith(part) else None])
    with pytest.raises(ValueError, match=r"^cut\.xlsx: .*damaged.*\Z"):
        read_table(tmp_path / "cut.xlsx")


def test_parquet_with_a_flipped_bit(save):
    frame = pd.DataFrame({"v": np.arange(20) / 7, "c": ["ab", "é"] * 10})
    whole, n_refused = frame.to_parquet(), 0
    for place in range(0, len(whole), 13):
        damaged = bytearray(whole)
        damaged[place] ^= 0x80 >> place % 8
        try:
            read_table(save(damaged, "t.parquet")).to_numpy()
        except ValueError as error:
            assert str(error).startswith("t.parquet: ")
            assert str(error).isprintable()
            n_refused += 1
    assert n_refused > 20


ARFF = """% A comment
@RELATION 'a b'
@attribute n integer [0,9] % the range is ignored
@attribute\t'it\\'s'{ low, 'very high','?'}
@attribute day date "dd/MM/yyyy HH:mm"
@attribute stamp DATE
@attribute note string
@data
0.5,low,'01/02/2024 10:30',2024-02-01T10:30:00,'50% off' % a comment
1.5\t'very high'\t?\t?\tNA
1.25 , '?' , ?,?, "a\\tb",
{3 2024-02-01T10:30:00, 4 x}
,low,,,y
"""


def test_arff_as_weka_reads_it(save):
    moment = "2024-02-01 10:30"
    expected = {
        "n": [0.5, 1.5, 1.25, 0, np.nan],
        "it's": ["low", "very high", "?", "low", "low"],
        "day": pd.to_datetime([moment, None, None, None, None]),
        "stamp": pd.to_datetime([moment, None, None, moment, None]),
        "note": ["50% off", "NA", "a\tb", "x", "y"],
    }
    assert_frame_equal(read_table(save(ARFF, "t.arff")), pd.DataFrame(expected))
    with pytest.warns(UserWarning, match="weights") as caught:
        assert len(read_table(save(ARFF + "1,low,?,?,z,{2}\n", "t.arff"))) == 6
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,low", "line 14 has 2 value"),
        ("1,'low,?,?,z", "line 14 opens a quote"),
        ("1,mid,?,?,z", "'mid' on line 14"),
        ("one,low,?,?,z", "'one' on line 14"),
        ("1,low,2024,?,z", "'2024' on line 14"),
        ("{9 1}", "line 14 is not a sparse row"),
    ],
)
def test_a_bad_arff_row_is_named(save, row, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(ARFF + row, "t.arff"))


def test_arff_years_of_two_digits_and_words_for_gaps(save):
    year = dt.date.today().year
    years = [year - 71, year + 10, year - 30]
    rows = "".join(f"02/01/{y % 100:02},{n},{c}\n" for y, n, c in zip(years, "1x3", "aax"))
    head = "@attribute day date dd/MM/yy\n@attribute n real\n@attribute c {a}\n@data\n"
    with pytest.raises(ValueError, match="--gaps x"):
        read_table(save(head + rows, "t.arff"))
    table = read_table(save(head + rows, "t.arff"), gaps=["x"])
    assert table["day"].tolist() == [pd.Timestamp(y, 1, 2) for y in years]
    np.testing.assert_array_equal(table["n"], [1, np.nan, 3])
    assert table["c"].isna().tolist() == [False, False, True]


def test_parquet_keeps_large_whole_numbers_beside_a_null(tmp_path):
    codes = [2**53 + 1, 2**53, None]
    columns = {"code": codes, "hash": pa.array([2**64 - 1, 1, None], pa.uint64())}
    pq.write_table(pa.table({**columns, "n": [1, -99, None]}), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", gaps=["-99"])
    assert table["code"].dropna().tolist() == codes[:2]
    assert table["hash"].dropna().tolist() == [2**64 - 1, 1]
    np.testing.assert_array_equal(table["n"], [1, np.nan, np.nan])
    as_text = read_table(tmp_path / "t.parquet", dtype={"code": str})
    assert as_text["code"].dropna().tolist() == ["9007199254740993", "9007199254740992"]


@pytest.mark.parametrize("keys", [["a", None, "b"], [7, None, 8]])
def test_parquet_partitioned_on_a_key_with_a_null(tmp_path, keys):
    pq.write_to_dataset(pa.table({"n": [0, 1, 2], "key": keys}), tmp_path / "t.parquet", ["key"])
    found = read_table(tmp_path / "t.parquet").set_index("n")["key"]
    assert found.dropna().to_dict() == {0: keys[0], 2: keys[2]}
    assert pd.isna(found[1])


def test_merged_cells_give_their_value_to_each(workbook):
    path = workbook(["Sales"], ["shop", "may", "june"], ["a", 1, 2], [None, 3], ["b", 5, 6])
    book = openpyxl.load_workbook(path)
    for cells in "A1:C1", "A3:A4", "B4:C4":
        book.active.merge_cells(cells)
    book.save(path)
    expected = {"shop": ["a", "a", "b"], "may": [1, 3, 5], "june": [2, 3, 6]}
    assert read_table(path).to_dict("list") == expected


def test_excel_durations(workbook):
    spans = [dt.timedelta(hours=30), dt.timedelta(minutes=5), None]
    path = workbook(["span", "lap", "n"], *zip(spans, [dt.time(1, 30), 1.25, "NA"], range(3)))
    book = openpyxl.load_workbook(path)
    book.active["B3"].number_format = "h:mm"
    book.save(path)
    table = read_table(path)
    assert [dtype.kind for dtype in table.dtypes] == list("mmi")
    assert table["span"].tolist() == [*spans[:2], pd.NaT]
    assert table["lap"].tolist() == [dt.timedelta(minutes=90), spans[0], pd.NaT]


SURVEY = pd.DataFrame({"health": [3, 1, 2, 1], "age": [31, 99, 58, 44], "town": [*"ab", "", "c"]})
LABELS = {"health": {1: "poor", 2: "fair", 3: "good"}, "age": {99: "Refused"}}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_stata_and_spss_files_have_their_labels(tmp_path, kind):
    path = tmp_path / f"t.{kind}"
    days = pd.to_datetime(["2024-01-31"] * 4)
    write = getattr(pyreadstat, f"write_{kind}")
    write(SURVEY.assign(day=days), path, variable_value_labels=LABELS)
    with pytest.warns(UserWarning, match="'age' has labels for only some.*--gaps Ref") as caught:
        assert read_table(path)["age"].tolist() == [31, 99, 58, 44]
    assert caught[0].filename == __file__
    table = read_table(path, gaps=["Refused"])
    assert table["health"].tolist() == ["good", "poor", "fair", "poor"]
    assert table["health"].cat.categories.tolist() == ["poor", "fair", "good"]
    np.testing.assert_array_equal(table["age"], [31, np.nan, 58, 44])
    assert table["town"].isna().tolist() == [False, False, True, False]
    assert table["day"].tolist() == days.tolist()
    assert read_table(path, dtype={"health": int}, drop=["age"])["health"].tolist() == [3, 1, 2, 1]


@pytest.mark.parametrize(("writer", "name"), [("write_xport", "t.XPT"), ("write_por", "t.por")])
def test_transport_files(tmp_path, writer, name):
    getattr(pyreadstat, writer)(SURVEY.rename(columns=str.upper), tmp_path / name)
    assert read_table(tmp_path / name)["AGE"].tolist() == [31, 99, 58, 44]


@pytest.mark.parametrize("name", ["t.dta", "t.sav", "t.sas7bdat", "t.xpt"])
def test_a_foreign_file_is_named_as_such(save, name):
    with pytest.raises(ValueError, match=f"{name}: The file is not a (Stata|SPSS|SAS) file"):
        read_table(save("a,b\n1,2\n" * 200, name))
