"""Finds junk that no list knows, such as a clerk's phone: a value that many unlike people share."""

from collections.abc import Mapping

import polars as pl

from idr_spark.modeling.features import Feature
from idr_spark.modeling.role_words import BIRTH
from idr_spark.modeling.roles import is_named
from idr_spark.values.series import from_arrow

FEWEST_NAMES = 5  # more surnames than a household has
FEWEST_DETAILS = 10  # more e-mails, phones or birth dates than one person's records have
NAME_START = 2  # letters; most typing errors lie after them


def shared_by_strangers(field: str, features: Mapping[str, Feature]) -> dict[str, int]:
    """The field's clean values that identify nobody, each with about how many people hold it."""
    witnesses = _witnesses(field, features)
    names = [kind for kind in witnesses if kind in ("first_name", "last_name")]
    names = names or [kind for kind in witnesses if kind == "company"]
    rows = pl.DataFrame({"value": from_arrow(features[field].values), **witnesses}).drop_nulls("value")

    def varies(kind: str, fewest: int) -> pl.Expr:
        """One person's many rows also differ, by mistakes, but most of them agree."""
        told = pl.col(kind).drop_nulls()
        told = told.str.head(NAME_START) if kind in names else told
        return (told.n_unique() >= fewest) & (2 * told.unique_counts().max() <= told.len())

    signs = [pl.all_horizontal(varies(kind, FEWEST_NAMES) for kind in names)] if names else []
    signs += [varies(kind, FEWEST_DETAILS) for kind in ("phone", "date") if kind in witnesses]
    if "email" in witnesses:  # a marketplace gives one person a new address for each order
        signs.append(
            pl.all_horizontal(varies("email", FEWEST_DETAILS), *(pl.col(n).count() == 0 for n in names))
        )
    if not signs:
        return {}
    groups = (
        rows.filter(pl.len().over("value") >= FEWEST_NAMES)
        .group_by("value")
        .agg(people=pl.max_horizontal(pl.col(*witnesses).n_unique()), is_junk=pl.any_horizontal(signs))
    )
    return dict(groups.filter("is_junk").select("value", "people").rows())


def _witnesses(field: str, features: Mapping[str, Feature]) -> dict[str, pl.Series]:
    """The first other feature of each kind that tells people apart."""
    kinds = ("first_name", "last_name", "company", "email", "phone")
    return {
        feature.kind: from_arrow(feature.values)
        for name, feature in reversed([*features.items()])
        if name != field
        and feature.values.null_count < len(feature.values)
        and (feature.kind in kinds or (feature.kind == "date" and is_named(name, BIRTH)))
    }
