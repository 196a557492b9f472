"""Several identifiers in one cell."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from idr_spark.values import emails, phones
from idr_spark.values.identifiers import Form
from idr_spark.values.series import matches


def split_cells(cells: pl.DataFrame, form: Form, is_json: bool) -> pl.DataFrame:
    """From `row` and `text` to the same, with a row for each value of a list.

    A JSON field that is text in one row and a list in another comes from Spark as the list's JSON.
    """
    if is_json or form.role == "phone":
        is_list = matches(cells["text"], r"^[\[{].*[\]}]$")
        items = [_items(text) for text in cells["text"].filter(is_list)]
        cells = _with_lists(cells, is_list, pl.Series(items, dtype=pl.List(pl.String)))
    if kind := {"email": emails, "phone": phones}.get(form.role):
        is_list = kind.has_several(cells["text"])
        cells = _with_lists(cells, is_list, kind.several(cells["text"].filter(is_list)))
    return cells


def _with_lists(cells: pl.DataFrame, is_list: pl.Series, lists: pl.Series) -> pl.DataFrame:
    if lists.is_empty():
        return cells
    return pl.concat([cells.filter(~is_list), cells.filter(is_list).with_columns(text=lists).explode("text")])


def _items(text: str) -> list[str]:
    for spelling in (text, text.replace("'", '"')):  # pandas writes a list with single quotes
        try:
            return list(_scalars(json.loads(spelling, parse_int=str, parse_float=str)))
        except (ValueError, RecursionError):
            continue
    return [text]


def _scalars(value: Any) -> Iterator[str]:
    """An object is no identifier, and nor is true, false or null."""
    if isinstance(value, list):
        for item in value:
            yield from _scalars(item)
    elif isinstance(value, str):
        yield value
