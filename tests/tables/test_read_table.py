import gzip
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skbnswarm import read_table

ROWS = [
    ["town", "age", "income", "churn"],
    ["Zürich", "31", "1200.5", "yes"],
    ["São Paulo", "?", "830.25", "no"],
    ["None", "58", "", "no"],
    ["Oslo", "44", "2999.75", "yes"],
    ["NA", "27", "15", "no"],
]
CLEAN = pd.DataFrame(
    {
        "town": ["Zürich", "São Paulo", "None", "Oslo", "NA"],
        "age": [31, np.nan, 58, 44, 27],
        "income": [1200.5, 830.25, np.nan, 2999.75, 15],
        "churn": ["yes", "no", "no", "yes", "no"],
    }
)


def text(sep=",", end="\n", cell=str, rows=ROWS):
    return "".join(sep.join(map(cell, row)) + end for row in rows)


SAME = {
    "plain": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "spaces": text("   ", cell=lambda c: f'"{c}"' if " " in c or not c else c),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "bom": "\ufeff" + text(cell='"{}"'.format),
    "no last newline": text().rstrip(),
    "blank lines": "\n" + text(end="\n  \n"),
    "empty rows": text(end="\n,,,\n"),
    "space after comma": text(", "),
    "spaces around": text(cell="  {} ".format),
    "hard spaces": text(cell="{}\xa0".format),
    "spaces around quotes": text(cell=' "{}" '.format),
    "trailing separator": text(end=",\n"),
    "bars": text("|"),
    "sqlcmd": text(rows=[ROWS[0], ["----"] * 4, *ROWS[1:]]) + "\n(5 rows affected)\n",
    "psql": text(" | ", rows=ROWS[:1])
    + "----+---+---+---\n"
    + text(" | ", rows=ROWS[1:])
    + "(5 rows)\n",
    "mysql": "+---+---+\n" + text(" | ", rows=[["", *row, ""] for row in ROWS]) + "+---+---+\n",
    "null": text("\t").replace("?", "NULL").replace("\t\t", "\t\\N\t"),
    "weka": text().replace("São Paulo", "'São Paulo'"),
    "excel error": text().replace("?", "#DIV/0!"),
    "currency": text(
        ";", rows=[[*row[:2], row[2] + " €" * row[2][:1].isdigit(), row[3]] for row in ROWS]
    ),
    "separator after rows": text(rows=ROWS[:1]) + text(end=",\n", rows=ROWS[1:]),
    "separator after names": text(end=",\n", rows=ROWS[:1]) + text(rows=ROWS[1:]),
    "titles": "Customers, by town\nMade in May\n\n" + text(";"),
    "margin": text(rows=[["", *row] for row in ROWS]),
}


@pytest.mark.parametrize("way", SAME)
def test_other_ways_of_saving_give_the_clean_table(save, way):
    assert_frame_equal(read_table(save(SAME[way])), CLEAN)


MENDED = {
    "cp1252": (text().encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
    "utf-16": (text("\t").encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    "dash": (text().replace("?", "-"), "'age' has '-' on line 3.*--gaps -", {"gaps": ["-"]}),
    "two headers": ("a,b,c,d\n\n" + text(), "Lines 1 and 3.*--skip-rows 2", {"skip_rows": 2}),
}
NEEDLESS = {
    "title": ("Customers of May\n\n" + text(), {"skip_rows": 2}),
    "padded title": ("Customers,,,\n" + text(), {"skip_rows": 1}),
    "sep line": ("sep=;\n" + text(";"), {"skip_rows": 1}),
    "decimal comma": (text(";").replace(".", ","), {"decimal": ","}),
    "thousands": (text(";").replace("1200", "1,200"), {"thousands": ","}),
    "both marks": (
        text(";").replace(".", ",").replace("1200", "1.200"),
        {"decimal": ",", "thousands": "."},
    ),
    "n/a": (text().replace("?", "n/a"), {"gaps": ["n/a"]}),
    "row numbers": (CLEAN.to_csv(), {"drop": ["x0"]}),
    "row numbers by position": (CLEAN.to_csv(), {"drop": [0]}),
}


@pytest.mark.parametrize("way", NEEDLESS)
def test_an_ordinary_file_reads_the_same_with_and_without_its_option(save, way):
    content, options = NEEDLESS[way]
    assert_frame_equal(read_table(save(content)), CLEAN)
    assert_frame_equal(read_table(save(content), **options), CLEAN)


@pytest.mark.parametrize("way", MENDED)
def test_a_refusal_names_the_option_that_mends_it(save, way):
    content, message, options = MENDED[way]
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        read_table(save(content))
    assert_frame_equal(read_table(save(content), **options), CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no table"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3\n", r"duplicate column names: \['a'\]"),
        (text() + "Bern,3\n", "Line 7 has 2 cell"),
        (text() + "Bern,3,4,5,no\n", "Line 7 has 5 cell"),
        (text().replace(",no", ',"no', 1), "Line 3 opens a quote"),
        (text().replace(",no", ',"no', 2), "Line 3 opens a quote"),
        (text() + text(), "Line 7 repeats the header"),
        (text().replace("830.25", "$830.25"), "'income'.*line 3.*plain number.*--text income"),
        ("n,c\n" + "".join(f"{i},x\n" for i in range(30)) + "3o,y\n", "'3o' on line 32"),
        (text(rows=ROWS[1:]), "Line 1 looks like data.*--no-header"),
        ("1,5;2,5;a\n3,5;4,5;b\n", "More than one separator.*--sep"),
        ("1,5 2,5 a\n3,5 4,5 b\n", "More than one separator.*--sep space"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
    ],
)
def test_damage_is_refused_with_its_place(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sep": "::"}, "one character"),
        ({"encoding": "klingon"}, "no encoding called"),
        ({"decimal": ";"}, "decimal"),
        ({"thousands": "."}, "thousands"),
        ({"skip_rows": -1}, "skip_rows"),
        ({"header_rows": 0}, "header_rows"),
        ({"header_rows": 2, "header": False}, "needs a header"),
        ({"header": 0}, "header must be"),
        ({"header": False}, "looks like column names"),
        ({"drop": ["Town"]}, "no column 'Town'. The columns are 'town', 'age'"),
        ({"drop": [4]}, "no column 4"),
        ({"dtype": {"town": float}}, "'town' has 'Zürich' on line 2, which is not a number"),
        ({"dtype": {"town": "datetime64[ns]"}}, "not a date"),
    ],
)
def test_bad_options(save, options, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(text()), **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["Oslo", "Bern", "OSLO"], "'Oslo' on line 2 and 'OSLO' on line 4"),
        (["Oslo", "Oslo."], "two values"),
        (["Zürich", "Zu\u0308rich"], "two values"),
        (["São Paulo", "São\xa0Paulo"], "two values"),
        (["2024-01-05", "2024-02-01 10:30"], "looks like dates.*--dates v"),
        (["05.01.2024", "31.01.2024"], "looks like dates"),
        (["1/5/24", "5 Jan 2024", "January 5, 2024"], "looks like dates"),
    ],
)
def test_doubtful_text_is_kept_with_a_warning(save, cells, message):
    path = save(text(";", rows=[["v", "n"], *([cell, "1"] for cell in cells)]))
    with pytest.warns(UserWarning, match=f"Column 'v' .*{message}.*--text v") as caught:
        assert read_table(path)["v"].tolist() == cells
    assert caught[0].filename == __file__
    assert read_table(path, dtype={"v": str})["v"].tolist() == cells


@pytest.mark.filterwarnings("error")
def test_a_row_of_totals_is_kept_with_a_warning(save):
    with pytest.warns(UserWarning, match="Line 7 starts with 'Total'"):
        assert len(read_table(save(text() + "Total,160,5045.5,\n"))) == 6
    assert (
        len(read_table(save("loss,n\ntotal,1\npartial,2\npartial,3\ntotal,4\n"), header=True)) == 4
    )


def test_a_typographic_minus_sign(save):
    assert read_table(save("v,c\n−1.5,a\n2,b\n"))["v"].tolist() == [-1.5, 2]


def test_a_defaultdict_gives_the_type_of_all_other_columns(save):
    table = read_table(save("a,b\n01,02\n"), header=True, dtype=defaultdict(lambda: str, b=int))
    assert table.loc[0].tolist() == ["01", 2]


def test_headers_and_dropping(save):
    table = read_table(save(text(rows=ROWS[1:])), header=False, drop=[0, "x2"])
    assert_frame_equal(table, CLEAN[["age", "churn"]].set_axis(["x1", "x3"], axis=1))
    assert list(read_table(save("2019,2020\n1,2\n"), header=True)) == ["2019", "2020"]
    assert_frame_equal(read_table(save(text("|")), sep="|"), CLEAN)


def test_text_that_only_resembles_something_else_stays_text(save):
    content = (
        'doors,fee,card,note\n2,None,12345678901234567,"a, ""b""\nc"\n5more,1,12345678901234568,x\n'
    )
    assert read_table(save(content)).to_dict("list") == {
        "doors": ["2", "5more"],
        "fee": ["None", "1"],
        "card": ["12345678901234567", "12345678901234568"],
        "note": ['a, "b"\nc', "x"],
    }


def test_floats_survive_to_the_last_digit(save):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    assert_frame_equal(read_table(save(frame.to_csv(index=False))), frame, check_exact=True)


def test_columns_take_the_types_of_an_earlier_table(save):
    earlier = pd.DataFrame(
        {
            "code": ["A12"],
            "kind": pd.Categorical(["x"]),
            "count": [1],
            "paid": [True],
            "day": pd.to_datetime(["2020-01-01"]),
        }
    )
    path = save("code,kind,count,paid,day\n007,01,2.5,FALSE,2024-03-01\n010,02,?,true,\n")
    table = read_table(path, dtype=dict(earlier.dtypes))
    assert table["code"].tolist() == ["007", "010"]
    assert table["kind"].cat.categories.tolist() == ["01", "02"]
    np.testing.assert_array_equal(table["count"], [2.5, np.nan])
    assert table["paid"].tolist() == [False, True]
    assert table["day"].tolist() == [pd.Timestamp("2024-03-01"), pd.NaT]
    assert read_table(path, drop=["day"])["code"].tolist() == [7, 10]


@pytest.mark.parametrize("kind", [None, str, float, bool, "category", "datetime64[ns]"])
def test_a_column_of_gaps(save, kind):
    table = read_table(save("a,b\n?,x\n,y\n"), dtype=kind and {"a": kind})
    assert table["a"].isna().tolist() == [True, True]


def test_gzip(save):
    packed = gzip.compress(text().encode())
    assert_frame_equal(read_table(save(packed, "table.CSV.gz")), CLEAN)
    with pytest.raises(ValueError, match=r"cut\.csv\.gz"):
        read_table(save(packed[:-12], "cut.csv.gz"))


def test_parquet(tmp_path):
    path = tmp_path / "table.parquet"
    CLEAN.set_index("town").to_parquet(path)
    assert_frame_equal(read_table(path), CLEAN)
    assert read_table(path, dtype={"age": str})["age"].dropna().tolist() == ["31", "58", "44", "27"]


def test_excel(tmp_path):
    path = tmp_path / "book.xlsx"
    frame = CLEAN.assign(
        day=pd.date_range("2024-01-01", periods=5), paid=[True, False] * 2 + [True]
    )
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["nothing"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1, na_rep="?")
        book.sheets["data"]["A1"] = "Customers"
    with pytest.raises(ValueError, match=r"\['notes', 'data'\].*--sheet"):
        read_table(path)
    table = read_table(path, sheet="data")
    assert_frame_equal(read_table(path, sheet="data", skip_rows=2), table)
    assert_frame_equal(table, frame, check_dtype=False)
    assert [dtype.kind for dtype in table.dtypes] == list("OffOMb")


def test_arff_keeps_its_declared_types(save):
    content = (
        "% comment\n@relation r\n@attribute 'my size' real\n@attribute code {007,'é b'}\n"
        "@attribute note string\n@data\n1.5,007,hi\n?,'é b','x, y'\n"
    )
    expected = pd.DataFrame(
        {"my size": [1.5, None], "code": ["007", "é b"], "note": ["hi", "x, y"]}
    )
    assert_frame_equal(read_table(save(content, "t.arff")), expected)
    with pytest.raises(ValueError, match="line 9"):
        read_table(save(content + "1,50%,z\n", "t.arff"))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.arff", "t.xls", "t.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(save, name):
    with pytest.raises(ValueError, match=name):
        read_table(save(text(), name))


def test_the_public_sets_read_as_pandas_reads_them(data):
    for path in [*(data / "paper").iterdir(), data / "uci" / "hypothyroid.csv.gz"]:
        expected = pd.read_csv(path, keep_default_na=False, na_values=[""])
        assert_frame_equal(read_table(path), expected)


@pytest.mark.parametrize("units", ["-,kg,-", "years,kg,", "[a],(kg),text"])
@pytest.mark.parametrize("n_values", [3, 40])
def test_a_row_of_units_is_named(tmp_path, units, n_values):
    path = tmp_path / "t.csv"
    body = [f"{row % n_values},{row % n_values}.5,k{row % 2}" for row in range(40)]
    path.write_text("\n".join(["age,weight,kind", units, *body]))
    with pytest.raises(ValueError, match=r"Line 2 looks like a row of units.*--header-rows 2"):
        read_table(path)
    assert read_table(path, header_rows=2).loc[39].tolist() == [
        39 % n_values,
        39 % n_values + 0.5,
        "k1",
    ]


def test_a_word_above_the_only_numbers_may_be_a_unit_or_a_gap(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("kind,weight\nk,kg\n" + "".join(f"k,{row}\n" for row in range(40)))
    with pytest.raises(ValueError, match=r"'kg' on line 2.*holds units.*--gaps kg"):
        read_table(path)
    assert read_table(path, header_rows=2)["weight"].tolist() == list(range(40))


QUESTIONS = ["Response ID", "Do you smoke?", "How are you,\ntoday?"]
IMPORT_IDS = [f'{{"ImportId":"QID{n}"}}' for n in range(3)]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("scale", [["bad", "fair", "good"], [1, 2, 3]])
def test_a_surveys_questions_never_become_a_respondent(tmp_path, name, scale):
    rows = [[f"R_{n}", ["yes", "no"][n % 2], scale[n % 3]] for n in range(30)]
    answers = pd.DataFrame(rows, columns=["id", "Q1", "Q2"])

    def export(*header):
        table = pd.DataFrame([*header, *rows], columns=answers.columns)
        (table.to_csv if name == "t.csv" else table.to_excel)(tmp_path / name, index=False)
        return tmp_path / name

    assert_frame_equal(read_table(export(QUESTIONS, IMPORT_IDS)), answers)
    for header in [QUESTIONS], [QUESTIONS, ["text", "choice", "scale"]]:
        count = len(header) + 1
        with pytest.raises(ValueError, match=f"units or questions.*--header-rows {count}"):
            read_table(export(*header))
        assert_frame_equal(read_table(export(*header), header_rows=count), answers)
    assert len(read_table(export(QUESTIONS), header_rows=1)) == 31
    assert len(read_table(export(["R_x", "maybe", scale[0]]))) == 31
