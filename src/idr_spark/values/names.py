"""Names of people and companies. The functions take folded text."""

import polars as pl

from idr_spark.values.series import blank_to_null, change_where, matches
from idr_spark.values.text import without_words, words

TITLES = ("mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "herr", "frau", "mme", "mlle", "sra")
LEGAL_FORMS = (
    *(
        "inc",
        "incorporated",
        "corp",
        "corporation",
        "co",
        "company",
        "llc",
        "llp",
        "lp",
        "ltd",
        "limited",
        "plc",
    ),
    *(
        "pty",
        "pvt",
        "gmbh",
        "ag",
        "kg",
        "ug",
        "sa",
        "sas",
        "sarl",
        "srl",
        "spa",
        "sl",
        "bv",
        "nv",
        "ab",
        "oy",
    ),
    *("ltda", "ооо", "оао", "зао"),
)

# Chinese and Korean names are written without a space, the one-syllable family name first.
_UNSPACED_NAME = r"^(\p{Han}|[\x{1100}-\x{115f}][\x{1160}-\x{11ff}]+)([\p{Han}\p{Hangul}]+)$"


def name(texts: pl.Series) -> pl.Series:
    return without_words(words(texts), TITLES)


def last_name(texts: pl.Series) -> pl.Series:
    """Herr is a title, and alone a surname."""
    return name(texts).fill_null(words(texts))


def full_name(texts: pl.Series) -> pl.Series:
    """With the given name first, also from `Lovelace, Ada`."""
    return name(change_where(texts, texts.str.contains(",", literal=True), _given_name_first))


def _given_name_first(texts: pl.Series) -> pl.Series:
    return texts.str.replace(r"^([^, ]+), *([^,]+)$", "${2} ${1}")


def spaced(full_names: pl.Series) -> pl.Series:
    """A clean full name as words, the given name first and the family name last."""
    return change_where(
        full_names,
        matches(full_names, r"^[^\x00-\x7f]"),
        lambda wide: wide.str.replace(_UNSPACED_NAME, "${2} ${1}"),
    )


def company(texts: pl.Series) -> pl.Series:
    """Without its legal form, unless that is all there is."""
    plain = blank_to_null(words(texts.str.replace_all(r"\.|株式会社|有限会社|有限公司", "")))
    return without_words(plain, ("the", "and", *LEGAL_FORMS)).fill_null(plain)
