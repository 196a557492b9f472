"""One text for each number, whichever program or column type it went through."""

from decimal import Decimal

import polars as pl
import pyarrow as pa

from idr_spark.values.series import change_where, each_distinct, matches, to_arrow

EXACT_BELOW = 2**53  # a larger double stands for several whole numbers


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
    """Undoes what a column of floats does to 4155550101: pandas adds `.0`, and Spark writes 4.155550101E9."""
    suspect = texts.str.ends_with("0") | texts.str.contains("E", literal=True)

    def restored(some: pl.Series) -> pl.Series:
        some = some.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
        return change_where(
            some, matches(some, r"^[1-9]\.[0-9]+E(?:[7-9]|1[0-5])$"), each_distinct(_plain_digits)
        )

    return change_where(texts, suspect & texts.str.contains(".", literal=True), restored)


def _plain_digits(text: str) -> str:
    return f"{Decimal(text).normalize():f}"
