import json

import numpy as np
import pytest

from skbnswarm._encoding.columns import Bins, Categories
from skbnswarm._saving.column_records import from_record, to_record

CATEGORIES = to_record(Categories("c", ("a", 1), ("b",)))
BINS = to_record(Bins("b", np.array([1.0, 2.0]), np.array([0.0, 1.5, 3.0])))


def test_columns_survive_strict_json(mixed):
    infinite = Bins("i", np.array([0.0]), np.array([-np.inf, np.inf]))
    for column in [*mixed._coded.columns, infinite, Categories("empty", (), gap=True)]:
        copy = from_record(json.loads(json.dumps(to_record(column), allow_nan=False)))
        assert repr(copy) == repr(column) and repr(copy.states) == repr(column.states)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ([], "must be a dict"),
        ({"kind": ["bins"]}, "must be a dict"),
        ({"kind": "bins"}, "it needs"),
        (CATEGORIES | {"extra": 1}, "it needs"),
        (CATEGORIES | {"gap": 1}, "wrong type of gap"),
        (CATEGORIES | {"values": [[]]}, "each value"),
        (CATEGORIES | {"values": [float("nan")]}, "each value"),
        (CATEGORIES | {"values": [1, "1"]}, "twice"),
        (CATEGORIES | {"values": [1, True]}, "twice"),
        (CATEGORIES | {"values": ["b"]}, "twice"),
        (CATEGORIES | {"pooled": [1]}, "pooled value"),
        (CATEGORIES | {"values": [], "pooled": []}, "no states"),
        (CATEGORIES | {"values": list(range(10_000))}, "limit is 10,000"),
        (BINS | {"cuts": [2, 1]}, "increase"),
        (BINS | {"cuts": [1, float("inf")]}, "finite"),
        (BINS | {"cuts": [1, 10**400]}, "finite"),
        (BINS | {"cuts": [1, "2"]}, "finite"),
        (BINS | {"cuts": [1]}, "one more median"),
        (BINS | {"medians": [0, 3, 4]}, "in its bin"),
        (BINS | {"medians": [1, 1, 4], "exact": True}, "same label"),
        (BINS | {"unit": "mile"}, "unit must be"),
        (BINS | {"unit": "date", "medians": [0, 2, 1e30]}, "no larger than"),
        (BINS | {"unit": "date", "timezone": "Mars/Olympus"}, "time zone"),
    ],
)
def test_a_bad_record_is_refused(record, message):
    with pytest.raises(ValueError, match=message):
        from_record(record)
