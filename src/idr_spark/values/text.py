"""What is done to any text: trimming, one Unicode form, and for comparisons no case or accents."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache

import polars as pl

from idr_spark.values.series import blank_to_null, change_where

# With the marks of writing direction that come along when a value is copied from a phone.
WHITESPACE = " \t\r\n\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff\u200e\u200f\u202a\u202c\u202d"

# Letters that Unicode does not decompose into a base and an accent.
LETTERS = {"ß": "ss", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "ς": "σ"}


def trimmed(values: pl.Series) -> pl.Series:
    return values.str.strip_chars(WHITESPACE)


def is_beyond_ascii(values: pl.Series) -> pl.Series:
    return values.str.len_bytes() != values.str.len_chars()


def composed(values: pl.Series) -> pl.Series:
    return change_where(values, is_beyond_ascii(values), lambda wide: wide.str.normalize("NFC"))


def with_ascii_digits(values: pl.Series) -> pl.Series:
    """Digits of any script become 0 to 9."""

    def narrowed(wide: pl.Series) -> pl.Series:
        return change_where(
            wide, wide.str.contains(r"[\d--0-9]"), lambda some: some.str.replace_many(_digits())
        )

    return change_where(values, is_beyond_ascii(values), narrowed)


@cache
def _digits() -> dict[str, str]:
    characters = map(chr, range(128, 0x20000))  # Unicode has no digits above this
    return {digit: str(unicodedata.decimal(digit)) for digit in characters if digit.isdecimal()}


def folded(values: pl.Series) -> pl.Series:
    """Lower case without accents. Marks that carry meaning in other scripts stay."""

    def unaccented(wide: pl.Series) -> pl.Series:
        bare = with_ascii_digits(wide).str.normalize("NFKD").str.replace_all(r"[\x{0300}-\x{036f}]", "")
        return bare.str.to_lowercase().str.replace_many(LETTERS)

    return change_where(values.str.to_lowercase(), is_beyond_ascii(values), unaccented)


def words(values: pl.Series) -> pl.Series:
    """Parted by single spaces, without punctuation."""
    joined = values.str.replace_many({"'": "", "’": ""})
    return joined.str.replace_all(r"[^\pL\pN\pM]+", " ").str.strip_chars(" ")


def with_words_replaced(values: pl.Series, replacements: Mapping[str, str]) -> pl.Series:
    """Of text that `words` gave. A word that is replaced by nothing is left out."""
    # With a space on each side, a word is found whole; with two between words, no two finds overlap.
    spaced = " " + values.str.replace_all(" ", "  ", literal=True) + " "
    replaced = spaced.str.replace_many({f" {old} ": new and f" {new} " for old, new in replacements.items()})
    return blank_to_null(replaced.str.replace_all("  ", " ", literal=True).str.strip_chars(" "))


def without_words(values: pl.Series, unwanted: Sequence[str]) -> pl.Series:
    return with_words_replaced(values, dict.fromkeys(unwanted, ""))
