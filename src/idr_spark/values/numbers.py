"""One text for each number, whichever program or column type it went through."""

from decimal import Decimal

import polars as pl
import pyarrow as pa

from idr_spark.values.series import change_where, each_distinct, matches, to_arrow

EXACT_BELOW = 2**53  # a larger double stands for several whole numbers
_GROUPED = r"^[1-9][0-9]{0,2}(?:[,\u00a0\u202f][0-9]{3}){2,}$"


def float_texts(numbers: pa.Array) -> pa.Array:
    """Of floats, or of lists of them."""
    if pa.types.is_list(numbers.type):
        return pa.ListArray.from_arrays(numbers.offsets, float_texts(numbers.values))
    return to_arrow(float_text(pl.Series(numbers)))


def float_text(numbers: pl.Series) -> pl.Series:
    """The shortest plain digits that mean this number. Java's own text differs between its versions."""
    numbers = numbers.fill_nan(None)
    is_whole = ((numbers == numbers.floor()) & (numbers.abs() < EXACT_BELOW)).fill_null(False)
    texts = numbers.cast(pl.Int64, strict=False).cast(pl.String).zip_with(is_whole, numbers.cast(pl.String))
    return change_where(texts, matches(texts, r"e|\.0$"), each_distinct(_plain_digits))


def whole_numbers(texts: pl.Series) -> pl.Series:
    """Undoes what programs do to 4155550101: pandas adds `.0`, Spark writes 4.155550101E9, Excel 4,155,550,101."""
    suspect = matches(texts, rf"^-?[0-9]+\.[0-9]+(?:[Ee]\+?[0-9]+)?$|{_GROUPED}")
    return change_where(texts, suspect, _restored)


def _restored(numbers: pl.Series) -> pl.Series:
    """Spark drops only zeros, and writes no plus. Any other number with an exponent may have been rounded."""
    numbers = numbers.str.replace_all(r"\.0+$|[,\u00a0\u202f]", "")
    exponents = numbers.str.extract(r"[Ee]\+?([0-9]{1,2})$").cast(pl.Int64)
    has_all_digits = numbers.str.extract(r"\.([0-9]+)").str.len_bytes() == exponents
    is_exact = (exponents <= 15) & (has_all_digits | matches(numbers, "E(?:[7-9]|1[0-9])"))
    return change_where(numbers, is_exact, each_distinct(_plain_digits))


def _plain_digits(text: str) -> str:
    return f"{Decimal(text).normalize():f}"
