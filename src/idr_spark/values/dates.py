"""Dates, such as of birth."""

import polars as pl

from idr_spark.values.series import change_where, matches, null_where
from idr_spark.values.text import words

MONTHS = (
    *("jan|ene|gen", "feb|fev", "mar|mrz", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu", "jul|juil|lug"),
    *("aug|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic"),
)

# yyyymmdd with a day that its month has, or a year alone.
_CALENDAR_DATE = r"^\d{4}((0[1-9]|1[0-2])(0[1-9]|[12]\d)|(0[13-9]|1[0-2])30|(0[13578]|1[02])31)?$"

_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+"
_YEAR_FIRST = {
    # The century that makes a living person likelier. It is fixed, since a form may not depend on the clock.
    r"^(3[2-9]|[4-9]\d)-(\d\d)-(\d\d)$": "19${1}${2}${3}",
    r"^(\d\d-\d\d)-([01]\d|2[0-6])$": "${1}-20${2}",
    r"^(\d\d-\d\d)-(\d\d)$": "${1}-19${2}",
    r"^(\d\d)-(\d\d)-(\d{4})$": "${3}${2}${1}",
    "-": "",
    r"^([0-3]\d)([0-3]\d)((?:19|20)(?:3[2-9]|[4-9]\d))$": "${3}${2}${1}",
    # Eight digits whose first four are no year.
    r"^(0\d|1[0-4]|2[1-9]|3[01])([0-3]\d)((?:19|20)\d\d)$": "${3}${2}${1}",
}


def date(texts: pl.Series) -> pl.Series:
    """From folded text to eight digits, year first, or a year. A year-last date is read day first if it can be."""
    is_iso = matches(texts, r"^\d{4}-\d\d-\d\d$")
    digits = change_where(texts, ~is_iso, _reordered).str.replace_all("-", "", literal=True)
    digits = digits.str.replace(r"^(\d{4})(1[3-9]|2\d|3[01])(0[1-9]|1[0-2])$", "${1}${3}${2}")
    is_date = matches(digits, r"^((1[5-9]|20)\d\d|\d{8})$")
    return null_where(
        digits, ~is_date | matches(digits, r"^(0000|0001|9999|1[89]000101|1899123[01]|17530101)")
    )


def _reordered(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace(_WEEKDAY, "").str.replace(r" \d\d:\d\d:\d\d(?: [a-z]+)?( \d{4})$", "${1}")
    texts = texts.str.replace_all(r"[t +]\d\d?:\d\d.*$|\.0\b", "")
    texts = change_where(texts, matches(texts, "[a-z]{3}"), _with_month_numbers)
    texts = texts.str.replace_all(r"[^0-9]+", "-").str.strip_chars("-").str.replace_all(r"\b(\d)\b", "0${1}")
    for pattern, replacement in _YEAR_FIRST.items():
        texts = texts.str.replace_all(pattern, replacement)
    return texts


def _with_month_numbers(texts: pl.Series) -> pl.Series:
    for number, month in enumerate(MONTHS, start=1):
        texts = texts.str.replace(rf"^(?:{month})[a-z]*\W+(\d\d?)[a-z]*\W+", f"${{1}}-{number}-")
        texts = texts.str.replace_all(rf"(?:{month})[a-z]*", f"-{number}-")
    return texts


def date_part(texts: pl.Series) -> pl.Series:
    return words(texts.str.replace_all(r"^0+|\.0$", ""))


def is_impossible(dates: pl.Series) -> pl.Series:
    """Which clean dates no calendar has."""
    return ~dates.str.contains(_CALENDAR_DATE)


def without_midnight(texts: pl.Series) -> pl.Series:
    """pandas and spreadsheets store a date as a time."""
    at_midnight = texts.str.ends_with("00:00:00")
    return change_where(
        texts, at_midnight, lambda some: some.str.replace(r"^(\d{4}-\d\d-\d\d)[T ]00:00:00$", "${1}")
    )
