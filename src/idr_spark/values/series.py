"""Ways to spend work only on the values that need it."""

from collections.abc import Callable

import polars as pl
import pyarrow as pa

type Cleaner = Callable[[pl.Series], pl.Series]


def from_arrow(column: pa.Array | pa.ChunkedArray) -> pl.Series:
    return pl.Series(column.cast(pa.string()))


def to_arrow(values: pl.Series) -> pa.Array:
    return values.to_arrow().cast(pa.string())


def matches(values: pl.Series, pattern: str) -> pl.Series:
    return values.str.contains(pattern).fill_null(False)


def null_where(values: pl.Series, unwanted: pl.Series) -> pl.Series:
    return values.set(unwanted.fill_null(False), None) if unwanted.any() else values


def blank_to_null(values: pl.Series) -> pl.Series:
    return null_where(values, values == "")


def change_where(values: pl.Series, wanted: pl.Series, change: Cleaner) -> pl.Series:
    """Gives `change` only the wanted values."""
    places = wanted.arg_true()
    return values.clone().scatter(places, change(values.gather(places))) if len(places) else values


def each_distinct(function: Callable[[str], str | None]) -> Cleaner:
    """For the few values that need a library written in Python."""

    def apply(values: pl.Series) -> pl.Series:
        distinct = values.drop_nulls().unique()
        results = pl.Series([function(text) for text in distinct.to_list()], dtype=pl.String)
        return values.replace_strict(distinct, results, default=None, return_dtype=pl.String)

    return apply
