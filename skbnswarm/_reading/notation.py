"""How a file writes its numbers and its gaps."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._jit import Array
from .grid import Texts, any_of, first_values

_EXCEL_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"]
_WORDS = "NA N/A n.a. NaN -NaN NaT <NA> null (null) [null] nil missing . #NV #WERT! #ZAHL! #BEZUG!"
GAPS = ("", "?", "\\N", *_EXCEL_ERRORS)
# These mark a gap among numbers, dates and the like, but may be a category among texts.
GAP_WORDS = tuple(
    {form for word in _WORDS.split() for form in (word, word.lower(), word.upper(), word.title())}
)

NO_VALUE = {*GAPS, *GAP_WORDS}
DASHES = re.compile(r"[-–—.]+|#[A-Za-z/0!?]+")  # May be a gap, or Excel's way to show a zero.

LONG_CODE = 16  # Digits that a float would not keep.
_UNITS = "%$€£¥"
# The one grammar of numbers. A `Notation` rewrites such a text to the plain form that Arrow reads.
_DIGITS = r"(?:\d+\.?|\d*\.\d+)(?:[eE][-+]?\d+)?"
_PLAIN = rf"^[-+]?(?:{_DIGITS}|(?i:inf|infinity))$"
_GROUPS = r"\d{1,3}(?:,\d\d)*(?P<mark>[.,'’\s])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?"
_NUMBER = re.compile(
    rf"['(]?[-+−]?[$€£¥]?\s?[-−]?(?:{_GROUPS}|{_DIGITS}|\d*,\d+(?:[eE][-+]?\d+)?)\s?[{_UNITS}]?[-)]?"
    rf"|{_PLAIN}"
)
_PROBE = 50


def is_like_a_number(text: str) -> bool:
    """Whether this is a number in some notation, perhaps with a currency or a per cent sign."""
    return bool(_NUMBER.fullmatch(text))


def has_long_codes(texts: Texts) -> bool:
    """Long codes, such as card numbers, would lose digits as floats and merge."""
    is_long = pc.greater_equal(pc.binary_length(texts), LONG_CODE)
    return any_of(is_long) and any_of(pc.and_(is_long, pc.ascii_is_decimal(texts)))


@dataclass(frozen=True)
class Notation:
    """A decimal mark, and the marks that may stand between groups of three digits."""

    decimal: str
    thousands: str = ""

    def numbers(self, texts: Texts) -> Array | None:
        """The numbers that the texts spell, with NaN for null; None unless they all spell one."""
        numbers = self.plain_numbers(texts)
        if numbers is not None:
            return numbers
        probe = first_values(texts, _PROBE)
        if not all(map(is_like_a_number, probe)):
            return None
        unit = next((sign for sign in _UNITS if probe and sign in probe[0]), "")
        if unit and not pc.all(pc.match_substring(texts, unit)).as_py():
            return None
        return _cast(self.plain(_without_unit(texts, unit)))

    def plain_numbers(self, texts: Texts) -> Array | None:
        """As `numbers`, if the texts have no groups, units or brackets."""
        return _cast(self._with_point(texts))

    def plain(self, texts: Texts) -> Texts:
        """The texts with a decimal point and no groups. One in another notation stays no number."""
        texts = pc.replace_substring(texts, "−", "-")  # The typographic minus sign.
        # Accounts have (1.50) and 1.50- for -1.50. With no decimals, these could be codes.
        amount = rf"([^-()]*\{self.decimal}\d+)"
        texts = pc.replace_substring_regex(texts, rf"^\({amount}\)$|^{amount}-$", r"-\1\2")
        if self.thousands:
            mark = "[" + re.escape(self.thousands).replace("\\ ", r"\p{Zs}") + "]"
            # Groups of two before the last are Indian usage.
            grouped = rf"^[-+]?[1-9]\d{{0,2}}(,\d\d)*({mark}\d{{3}})+(\{self.decimal}\d*)?$"
            bare = pc.replace_substring_regex(texts, mark, "")
            texts = pc.if_else(pc.match_substring_regex(texts, grouped), bare, texts)
        return self._with_point(texts)

    def misfits(self, texts: Texts) -> list[str]:
        """Those of the texts that are not plain numbers in this notation."""
        fits = pc.match_substring_regex(self.plain(texts), _PLAIN)
        return texts.filter(pc.invert(fits)).to_pylist()

    def _with_point(self, texts: Texts) -> Texts:
        if self.decimal == ".":
            return texts
        return pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")


def notations(decimal: str | None, thousands: str | None) -> list[Notation]:
    """The notations that these options leave open, the usual one first."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal (--decimal) must be '.' or ',', not {decimal!r}.")
    if thousands is None:
        if decimal is None:
            return [Notation(".", ",'’ "), Notation(",", ".'’ ")]
        return [Notation(decimal, ".,'’ ".replace(decimal, ""))]
    if len(thousands) != 1 or thousands.isalnum() or thousands == decimal:
        raise ValueError(
            f"thousands (--thousands) must be one mark other than the decimal mark, "
            f"not {thousands!r}."
        )
    between = " " if thousands.isspace() else thousands
    return [Notation(mark, between) for mark in decimal or ".," if mark != thousands]


def _without_unit(texts: Texts, unit: str) -> Texts:
    """Excel saves cells as it shows them: 15% for 0.15, and ($12) for -12."""
    if unit == "%":
        return pc.replace_substring_regex(texts, r"\p{Zs}?%$", "e-2")
    if unit:
        texts = pc.replace_substring_regex(texts, rf"\p{{Zs}}*[{unit}]\p{{Zs}}*", "")
        return pc.replace_substring_regex(texts, r"^\((.*)\)$", r"-\1")
    return texts


def _cast(texts: Texts) -> Array | None:
    # Arrow is slow to fail on many cells, so the first few are tried alone.
    if not pc.all(pc.match_substring_regex(texts[:_PROBE], _PLAIN), min_count=0).as_py():
        return None
    try:
        numbers = pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if (numbers == np.floor(numbers)).all():
        digits = pc.ascii_ltrim(texts, "+")
        if pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(digits, "-"))).as_py():
            for whole in (pa.int64(), pa.uint64()):
                try:
                    return pc.cast(digits, whole).to_numpy(zero_copy_only=False)
                except pa.ArrowInvalid:
                    continue
    return numbers
