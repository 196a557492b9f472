"""Finds junk that no list knows, such as a clerk's phone: a value that many unlike people share."""

from collections.abc import Mapping

import polars as pl
import pyarrow as pa

from idr_spark.modeling.features import Feature, Kind
from idr_spark.values.series import from_arrow

FEWEST_NAMES = 5  # more surnames than a household has
FEWEST_CONTACTS = 10  # more e-mails or phones than a person has
NAME_START = 2  # letters; most typing errors lie after them


def shared_by_strangers(field: str, features: Mapping[str, Feature]) -> dict[str, int]:
    """The field's clean values that identify nobody, each with the number of unlike people who hold it."""
    witnesses, fewest = _witnesses(field, features)
    if not witnesses:
        return {}
    rows = pl.DataFrame({"value": from_arrow(features[field].values), **witnesses}).drop_nulls("value")
    crowded = rows.filter(pl.len().over("value") >= fewest)

    def varies(name: str) -> pl.Expr:
        """One person's many rows also differ, by mistakes, but most of them agree."""
        told = pl.col(name).drop_nulls()
        return (told.n_unique() >= fewest) & (2 * told.unique_counts().max() <= told.len())

    groups = crowded.group_by("value").agg(
        people=pl.struct(*witnesses).n_unique(), is_junk=pl.all_horizontal(map(varies, witnesses))
    )
    return dict(
        groups.filter("is_junk")
        .sort("people", "value", descending=[True, False])
        .select("value", "people")
        .rows()
    )


def _witnesses(field: str, features: Mapping[str, Feature]) -> tuple[dict[str, pl.Series], int]:
    """What tells people apart, and how many different ones are too many."""

    def first_of(*kinds: Kind) -> dict[str, pa.Array]:
        filled = [f for name, f in features.items() if name != field and f.values.null_count < len(f.values)]
        return {f.kind: f.values for f in reversed(filled) if f.kind in kinds}

    if names := first_of("first_name", "last_name") or first_of("company"):
        return {kind: from_arrow(values).str.head(NAME_START) for kind, values in names.items()}, FEWEST_NAMES
    contacts = first_of("email") or first_of("phone")
    return {kind: from_arrow(values) for kind, values in contacts.items()}, FEWEST_CONTACTS
