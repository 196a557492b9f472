"""From a record's fields to the features that are compared.

Most fields are one feature. An address gives its numbers and its words. A full name fills in a missing
first and last name and otherwise gives only its other words, so that no name counts twice.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.config.modeling import Role
from idr_spark.modeling.arrays import as_mask, keep_tokens, part_of
from idr_spark.values import addresses, names
from idr_spark.values.comparable import clean

Kind = Role | Literal["middle_name", "house_number"]
type Records = pa.Table | pa.RecordBatch

HOME_KINDS: tuple[Kind, ...] = ("address", "house_number", "postcode", "place")
IDENTIFIER_KINDS: tuple[Kind, ...] = ("email", "phone", "id")


@dataclass(frozen=True)
class Feature:
    field: str
    kind: Kind
    values: pa.Array


def derive_features(fields: Mapping[str, Role], records: Records) -> dict[str, Feature]:
    """Every feature of the records, by name."""
    features: dict[str, Feature] = {}
    # Of several fields with one role, the one that is named after it leads.
    ordered = sorted(fields, key=lambda field: (field != fields[field], field))
    for field in ordered:
        role = fields[field]
        values = clean(role, _column(records, field))
        if role == "address":
            features |= _address_parts(field, values)
        else:
            features[field] = Feature(field, role, values)
    for field in ordered:
        if fields[field] == "full_name":
            _spread_full_name(features, features.pop(field))
    return features


def find_partners(kinds: Mapping[str, Kind]) -> dict[str, str]:
    """Features whose values get entered in each other's place, each mapped to the other."""

    def named(kind: Kind) -> list[str]:
        return [name for name in kinds if kinds[name] == kind]

    couples = [named("first_name")[:1] + named("last_name")[:1], named("address"), named("phone")]
    couples = [couple[:2] for couple in [*couples, named("email")] if len(couple) > 1]
    return {one: other for couple in couples for one, other in (couple, couple[::-1])}


def _column(records: Records, field: str) -> pa.Array | pa.ChunkedArray:
    if field not in records.schema.names:
        return pa.nulls(records.num_rows, pa.string())
    return records[field]


def _address_parts(field: str, values: pa.Array) -> dict[str, Feature]:
    return {
        field: Feature(field, "address", part_of(values, addresses.street_words)),
        f"{field}.number": Feature(field, "house_number", part_of(values, addresses.house_numbers)),
    }


def _spread_full_name(features: dict[str, Feature], full: Feature) -> None:
    tokens = pc.split_pattern(part_of(full.values, names.spaced), " ")
    owners = pc.list_parent_indices(tokens).to_numpy()
    is_first = np.diff(owners, prepend=-1) != 0
    is_last = (np.diff(owners, append=len(tokens)) != 0) & ~is_first
    first = _name_feature(features, full, "first_name")
    last = _name_feature(features, full, "last_name")
    unnamed = pc.and_(features[first].values.is_null(), features[last].values.is_null())
    for name, position in ((first, is_first), (last, is_last)):
        known = features[name]
        filled = pc.if_else(unnamed, keep_tokens(tokens, position), known.values)
        features[name] = Feature(known.field, known.kind, filled)
    given = [f.values for f in features.values() if f.kind in ("first_name", "last_name", "middle_name")]
    rest = keep_tokens(tokens, ~_is_among(tokens, given))
    features[f"{full.field}.middle"] = Feature(full.field, "middle_name", rest)


def _name_feature(features: dict[str, Feature], full: Feature, kind: Kind) -> str:
    """The name of the first feature of a kind; an empty one is added if there is none."""
    name = next((name for name in features if features[name].kind == kind), f"{full.field}.{kind}")
    features.setdefault(name, Feature(full.field, kind, pa.nulls(len(full.values), pa.string())))
    return name


def _is_among(tokens: pa.ListArray, columns: list[pa.Array]) -> np.ndarray:
    """For each token, whether it is a word of one of the columns in its own row."""

    def tagged(words: pa.ListArray) -> pa.Array:
        rows = pc.list_parent_indices(words).cast(pa.string())
        return pc.binary_join_element_wise(rows, words.flatten(), " ")

    known = pa.concat_arrays([tagged(pc.split_pattern(column, " ")) for column in columns])
    return as_mask(pc.is_in(tagged(tokens), known))
