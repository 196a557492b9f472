"""Lining up the columns of several sources as shared attributes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.config.golden_fields import RECORD_TIME
from idr_spark.config.modeling import Role
from idr_spark.modeling import role_words
from idr_spark.modeling.arrays import as_array
from idr_spark.modeling.meanings import consent_subject, is_another_persons, is_unnamed, qualifiers
from idr_spark.modeling.roles import is_named, plain_name, share_matching
from idr_spark.modeling.source_profile import Column, SourceProfile
from idr_spark.values.comparable import clean

# The golden profile reads the first four of these by name.
_STANDARD_NAMES: dict[Role, str] = {
    "email": "email_raw",
    "phone": "phone_raw",
    "first_name": "first_name",
    "last_name": "last_name",
    "full_name": "full_name",
}
# Two columns of one of these roles may hold quite different things, so the role alone does not line them up.
_VAGUE_ROLES = ("id", "place", "category", "text", "date_part", "date")
_FLAG = r"^(y|n|yes|no|true|false|\d)$"


@dataclass
class Attribute:
    name: str
    role: Role
    columns: dict[str, Column] = field(default_factory=dict)  # by table_id

    @property
    def column_names(self) -> list[str]:
        return [name for column in self.columns.values() for name in column.names]

    @property
    def is_consent(self) -> bool:
        return any(column.is_consent for column in self.columns.values())


def align(profiles: Sequence[SourceProfile]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for profile in profiles:
        table_id, columns = profile.source.table_id, profile.columns
        fits = [
            (-_fit(column, attribute), place, index)
            for place, column in enumerate(columns)
            for index, attribute in enumerate(attributes)
        ]
        placed = set()
        for misfit, place, index in sorted(fits):
            if misfit < 0 and place not in placed and table_id not in attributes[index].columns:
                attributes[index].columns[table_id] = columns[place]
                placed.add(place)
        attributes += [
            Attribute("", c.role, {table_id: c}) for place, c in enumerate(columns) if place not in placed
        ]
    _name(attributes)
    return attributes


def stacked(
    attributes: Sequence[Attribute], profiles: Sequence[SourceProfile], of_crowds: bool = False
) -> pa.Table:
    """All the samples, or else their `crowds`, as one table with a column per attribute."""

    def values(attribute: Attribute, profile: SourceProfile) -> pa.Array:
        column, source = attribute.columns.get(profile.source.table_id), profile.source
        if not of_crowds:
            return (
                column.values.cast(pa.string()) if column else pa.nulls(source.sample.num_rows, pa.string())
            )
        crowds = source.sample.slice(0, 0) if source.crowds is None else source.crowds
        if column and len(column.names) == 1:
            return as_array(crowds[column.names[0]]).cast(pa.string())
        return pa.nulls(len(crowds), pa.string())

    return pa.table(
        {a.name: pa.concat_arrays([values(a, profile) for profile in profiles]) for a in attributes}
    )


def _fit(column: Column, attribute: Attribute) -> float:
    """Above zero if the column can be the attribute; the higher the likelier."""
    other = next(iter(attribute.columns.values()))
    names = [" ".join(side.names) for side in (column, other)]
    same_role = column.role == other.role
    same_name = _meaning(column) == _meaning(other)
    if column.is_consent or other.is_consent:
        return float(column.is_consent and other.is_consent and same_name)
    if not (same_role or same_name or {column.role, other.role} & {"text", "category"}):
        return 0.0
    if not same_role and {column.role, other.role} <= {"first_name", "last_name", "full_name", "company"}:
        return 0.0  # `name` means different things in the two sources
    has_unnamed = any(map(is_unnamed, names))
    if not (has_unnamed or same_name) and qualifiers(names[0]) != qualifiers(names[1]):
        return 0.0
    overlap = _overlap(column, other)
    # A few numbers of one kind are also numbers of another, such as an SSN and a passport's.
    are_both_named = all(is_named(name, role_words.PERSONAL_ID) for name in names)
    enough = 0.02 if same_role and column.role == "id" and not are_both_named else 0.3 if same_role else 0.5
    is_telling = _can_tell_by_values(column, has_unnamed) and _can_tell_by_values(other, has_unnamed)
    if same_name or (same_role and column.role not in _VAGUE_ROLES) or (is_telling and overlap >= enough):
        return same_name + same_role + overlap
    return 0.0


def _can_tell_by_values(column: Column, has_unnamed: bool) -> bool:
    """Any two flags share their values, as do two amounts, and any two dates their years."""
    if column.role in ("date", "category"):
        return has_unnamed and share_matching(column.values, _FLAG) < 0.5
    return share_matching(column.values, rf"^\W?\d{{1,6}}([.,]\d+)?$|{_FLAG}") < 0.5


def _meaning(column: Column) -> str:
    name = " ".join(column.names)
    if column.is_consent:
        return consent_subject(name)
    if column.role == "date" and qualifiers(name) == {"birth"}:
        return "dob"
    if column.role == "category" and is_named(name, role_words.SEX) and not qualifiers(name):
        return "sex"
    return plain_name(name).replace(" ", "")


def _overlap(one: Column, other: Column) -> float:
    """The share of one column's values that the other has too. Dates are judged by their years."""
    sides = [clean(one.role, column.values).drop_null() for column in (one, other)]
    if one.role == "date":
        sides = [pc.utf8_slice_codeunits(side, 0, 4) for side in sides]
    shares = [pc.mean(pc.is_in(a, b)).as_py() or 0.0 for a, b in (sides, sides[::-1])]
    return float(min(shares) if one.role == "date" else max(shares))


def _name(attributes: list[Attribute]) -> None:
    """Give each attribute its most specific role and a name of its own."""
    taken = {RECORD_TIME}
    # The standard name goes to the plainest column: to `phone` before `fax`.
    for attribute in sorted(attributes, key=lambda a: bool(qualifiers(a.column_names[0]))):
        roles = [column.role for column in attribute.columns.values()]
        attribute.role = min(roles, key=lambda role: role in ("text", "category"))
        standard = (
            None if is_another_persons(attribute.column_names[0]) else _STANDARD_NAMES.get(attribute.role)
        )
        base = standard if standard and standard not in taken else _own_name(attribute)
        attribute.name, number = base, 1
        while attribute.name in taken or (attribute.name in _STANDARD_NAMES.values() and base != standard):
            number += 1
            attribute.name = f"{base}_{number}"
        taken.add(attribute.name)


def _own_name(attribute: Attribute) -> str:
    names = next(iter(attribute.columns.values())).names
    name = plain_name(names[0]).replace(" ", "_")
    return name if len(names) == 1 and re.fullmatch(r"[a-z][a-z0-9_]*", name) else attribute.role
