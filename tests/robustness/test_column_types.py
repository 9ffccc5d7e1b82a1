"""However a table is stored, the same values give the same model."""

import datetime as dt
import enum
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import zoo
from numpy.testing import assert_array_equal
from sklearn.base import clone

from skbnswarm import NaiveBayesClassifier

every = pytest.mark.parametrize("estimator", zoo.ESTIMATORS, ids=zoo.name)
pytestmark = pytest.mark.filterwarnings("error", "ignore:No exact answer")

DAYS = [dt.date(1, 1, 1), dt.date(2024, 2, 29), dt.date.max]
TIMES = [dt.datetime(2024, 1, 1, hour) for hour in (1, 2, 3)]
SPANS = [dt.timedelta(hours=hours) for hours in (1, 2, 3)]
TIME_LABELS = [f"2024-01-01 0{hour}:00:00" for hour in (1, 2, 3)]
TOKYO_LABELS = [f"2024-01-01 1{hour}:00:00+09:00" for hour in (0, 1, 2)]
SPAN_LABELS = [f"0 days 0{hours}:00:00" for hours in (1, 2, 3)]
DAY_LABELS, WORDS, HALVES = list(map(str, DAYS)), ["x", "y", "z"], [0.5, 1.5, 2.5]
DECIMALS, RECORDS = list(map(Decimal, HALVES)), [{"a": n, "b": "c"} for n in range(3)]
YEARS, OURS = ["2001", "2002", "2003"], ["(other)", "None", "nan"]
PAIRS = [[1, 1], [1, 2], [2, 1]]


def in_pandas(dtype):
    return lambda cells: pd.DataFrame({"c": pd.Series(cells, dtype=dtype)})


def in_arrow(kind):
    return lambda cells: pd.DataFrame({"c": pd.arrays.ArrowExtensionArray(pa.array(cells, kind))})


def in_polars(dtype):
    return lambda cells: pl.DataFrame({"c": pl.Series(cells, dtype=dtype)})


# By name: how the cells are stored, three values, and the states that they should become.
COLUMNS = {
    "Int8": (in_pandas("Int8"), [1, 2, 3], [1, 2, 3]),
    "Float32": (in_pandas("Float32"), HALVES, HALVES),
    "float16": (in_pandas("float16"), HALVES, HALVES),
    "longdouble": (in_pandas(np.longdouble), HALVES, HALVES),
    "big-endian": (lambda cells: np.array(cells, ">f8")[:, None], HALVES, HALVES),
    "masked": (
        lambda cells: np.ma.masked_equal([[c or 9] for c in cells], 9),
        [1, 2, 3],
        [1, 2, 3],
    ),
    "sparse": (in_pandas("Sparse[float]"), HALVES, HALVES),
    "string": (in_pandas("string[python]"), WORDS, WORDS),
    "ordered": (in_pandas(pd.CategoricalDtype(list("zqyx"), True)), WORDS, WORDS[::-1]),
    "datetime": (in_pandas("datetime64[s]"), TIMES, TIME_LABELS),
    "timedelta": (in_pandas("timedelta64[ms]"), SPANS, SPAN_LABELS),
    "period": (in_pandas("period[Y]"), YEARS, YEARS),
    "dates": (in_pandas(object), DAYS, DAY_LABELS),
    "kinds of number": (in_pandas(object), [Fraction(1, 2), Decimal("1.5"), 2.5], HALVES),
    "lists": (in_pandas(object), PAIRS, list(map(str, PAIRS))),
    "our labels": (in_pandas(object), OURS, OURS),
    "arrow int": (in_arrow(pa.int16()), [1, 2, 3], [1, 2, 3]),
    "arrow NaN": (lambda cells: in_arrow(None)([c or np.nan for c in cells]), HALVES, HALVES),
    "arrow string": (in_arrow(pa.large_string()), WORDS, WORDS),
    "arrow view": (in_arrow(pa.string_view()), WORDS, WORDS),
    "arrow dictionary": (in_arrow(pa.dictionary(pa.int8(), pa.string())), WORDS, WORDS),
    "arrow decimal": (in_arrow(pa.decimal128(5, 2)), DECIMALS, HALVES),
    "arrow date": (in_arrow(pa.date32()), DAYS, DAY_LABELS),
    "arrow zone": (in_arrow(pa.timestamp("ms", "Asia/Tokyo")), TIMES, TOKYO_LABELS),
    "arrow duration": (in_arrow(pa.duration("s")), SPANS, SPAN_LABELS),
    "arrow struct": (in_arrow(None), RECORDS, list(map(str, RECORDS))),
    "arrow table": (lambda cells: pa.table({"c": cells}), WORDS, WORDS),
    "polars int": (in_polars(pl.UInt8), [1, 2, 3], [1, 2, 3]),
    "polars Int128": (in_polars(pl.Int128), [1, 2, 3], [1, 2, 3]),
    "polars categorical": (in_polars(pl.Categorical), WORDS, WORDS),
    "polars enum": (in_polars(pl.Enum(list("zqyx"))), WORDS, WORDS[::-1]),
    "polars decimal": (in_polars(pl.Decimal(5, 2)), DECIMALS, HALVES),
    "polars date": (in_polars(pl.Date), DAYS, DAY_LABELS),
    "polars zone": (in_polars(pl.Datetime("us", "Asia/Tokyo")), TIMES, TOKYO_LABELS),
    "polars duration": (in_polars(pl.Duration), SPANS, SPAN_LABELS),
    "polars array": (in_polars(pl.Array(pl.Int8, 2)), PAIRS, list(map(str, PAIRS))),
    "polars struct": (in_polars(None), RECORDS, list(map(str, RECORDS))),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_values_become_states_and_gaps_are_found(name):
    store, values, states = COLUMNS[name]
    X, y = store([*values, None] * 5), [0, 1, 2, 3] * 5
    model = NaiveBayesClassifier().fit(X, y)
    assert list(map(repr, model.network_.states(0))) == list(map(repr, [*states, "(missing)"]))
    assert model.predict(X).tolist() == y
    forced = NaiveBayesClassifier(categorical_features=[0]).fit(X, y).partial_fit(X, y)
    assert forced.network_.states(0)[3:] == ["(missing)"]
    assert forced.predict(X).tolist() == y


def test_times_as_categories_do_not_depend_on_their_resolution():
    X, y = pd.DataFrame({"at": TIMES, "for": SPANS}), [0, 1, 2]
    model = NaiveBayesClassifier(categorical_features=[0, 1]).fit(X, y)
    for other in X.astype({"at": "M8[s]", "for": "m8[s]"}), X.astype(object), X.astype("category"):
        assert_array_equal(model.predict_proba(other), model.predict_proba(X))


def test_an_integer_too_large_for_a_float_joins_the_end_bin():
    X = np.array([[-(10**400)], [1], [2], [10**400]], dtype=object)
    assert NaiveBayesClassifier().fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]


def test_text_in_a_numeric_column_is_unknown_with_a_warning(rows):
    X, y = rows
    model = NaiveBayesClassifier().fit(X, y)
    with pytest.warns(UserWarning, match="'wind' held numbers .* 'gusty'"):
        probabilities = model.predict_proba(X.assign(wind="gusty"))
    with pytest.warns(UserWarning, match="'wind' is blank in all"):
        assert_array_equal(probabilities, model.predict_proba(X.assign(wind=np.nan)))


@pytest.mark.parametrize("kind", [pa.null(), pa.dictionary(pa.int8(), pa.int64())], ids=str)
def test_impute_fills_arrow_columns_that_take_no_assignment(kind):
    network = NaiveBayesClassifier().fit(pd.DataFrame({"c": [1, 1, 2]}), [0, 0, 0]).network_
    X = pd.DataFrame({"c": pd.arrays.ArrowExtensionArray(pa.nulls(2, kind))})
    assert network.impute(X)["c"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (pd.Series([2, 1], dtype="Int64"), [1, 2]),
        (pd.Series([2**63 + 1, 1], dtype="UInt64"), [1, 2**63 + 1]),
        (pd.Series([True, False], dtype="boolean"), [False, True]),
        (pd.Series(["b", "a"], dtype=pd.ArrowDtype(pa.string())), ["a", "b"]),
        (pd.Categorical(["b", "a"], ["b", "unused", "a"]), ["a", "b"]),
        (pd.Series([(2, 1), (1, 2)], dtype="category"), ["(1, 2)", "(2, 1)"]),
        (pd.Categorical(list(enum.Enum("E", "b a"))), ["E.a", "E.b"]),
        (pl.Series(["b", "a"], dtype=pl.Categorical), ["a", "b"]),
        (np.array([2, 1], ">i4"), [1, 2]),
        (np.array([2, 1], "float16"), [1, 2]),
    ],
)
def test_kinds_of_class(y, classes):
    model = NaiveBayesClassifier().fit([[0], [1]], y)
    assert model.classes_.tolist() == model.predict([[1], [0]]).tolist() == classes
    assert model.explain([[0]]).index.get_level_values("class").tolist() == classes


@every
@pytest.mark.slow
def test_every_library_gives_the_same_model_and_keeps_its_table(estimator, rows):
    X, y = rows
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta((9 * X["wind"]).round(), "D")
    X = X.convert_dtypes().mask(np.random.default_rng(0).random(X.shape) < 0.05)
    arrow = pa.Table.from_pandas(X).replace_schema_metadata()
    forms = [
        X,
        X.astype(object),
        X.astype({"sky": "category", "late": "category"}),
        arrow.to_pandas(),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
    ]
    copies, weights = [form.copy() for form in forms], np.arange(len(X)) % 3.0
    expected = clone(estimator).fit(X, y, sample_weight=weights)
    for form in *forms, arrow, pl.from_arrow(arrow):
        model = clone(estimator).fit(form, y, sample_weight=weights)
        assert model.network_.edges == expected.network_.edges
        assert_array_equal(model.predict_proba(X), expected.predict_proba(form))
    for form, copy in zip(forms, copies):
        pd.testing.assert_frame_equal(form, copy)
    assert_array_equal(weights, np.arange(len(X)) % 3.0)


@every
def test_read_only_mapped_and_strided_arrays(estimator, tmp_path):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 3)).round(1), rng.integers(1, 3, 200).astype(float)
    arrays = X, (X.sum(axis=1) > 0).astype(np.uint8), weights
    X[::9, 0] = np.nan
    copies = [array.copy() for array in arrays]
    expected = clone(estimator).fit(*arrays).predict_proba(X)
    for index, (array, copy) in enumerate(zip(arrays, copies)):
        assert_array_equal(array, copy)
        np.save(tmp_path / f"{index}.npy", np.asfortranarray(array))
    mapped = [np.load(tmp_path / f"{index}.npy", mmap_mode="r") for index in range(3)]
    strided = [np.repeat(array[::-1], 2, axis=0)[::-2] for array in arrays]
    for form in mapped, strided:
        model = clone(estimator).fit(*form)
        assert_array_equal(model.predict_proba(form[0]), expected)
