"""One source's key, time column and the roles of its other columns."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.config.modeling import Role
from idr_spark.modeling import role_words
from idr_spark.modeling.meanings import is_consent
from idr_spark.modeling.roles import (
    calendar_unit,
    filled_values,
    infer_roles,
    is_named,
    is_time_stamp,
    share_matching,
)


@dataclass(frozen=True)
class SourceSample:
    """What profiling knows of a source. The counts are exact and cover the whole source."""

    table_id: str
    location: Mapping[
        str, object
    ]  # copied into the configuration: `path` or `table_fqn`, `format`, `options`
    sample: pa.Table  # every column as strings
    row_count: int
    non_null: Mapping[str, int]
    distinct: Mapping[str, int]
    crowds: pa.Table | None = None  # further rows, which hold the values that the whole source repeats most
    floats: Collection[str] = ()  # the columns of that type


@dataclass(frozen=True)
class Column:
    """A column of a source, or several that are joined into one value."""

    names: tuple[str, ...]
    role: Role
    values: pa.Array
    is_key: bool = False
    is_consent: bool = False

    @property
    def expression(self) -> str:
        if len(self.names) == 1:
            return quoted(self.names[0])
        return f"concat_ws(' ', {', '.join(map(quoted, self.names))})"


@dataclass(frozen=True)
class SourceProfile:
    source: SourceSample
    key: str | None
    key_expression: str
    time_column: str | None
    columns: list[Column]
    left_out: list[str]


_UNITS = {"year": role_words.YEAR, "month": role_words.MONTH, "day": role_words.DAY}
# Bare, these are keywords or functions in Spark SQL, not columns.
_SQL_WORDS = re.compile(
    "all|and|any|as|both|case|cast|check|column|create|current_.*|distinct|else|end|false|filter|for|from|group"
    "|having|in|interval|into|is|join|like|not|null|on|only|or|order|select|session_user|some|table|then|time|to"
    "|true|union|unique|user|when|where|with"
)


def quoted(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and not _SQL_WORDS.fullmatch(name.lower()):
        return name
    return "`" + name.replace("`", "``") + "`"


def profile_source(source: SourceSample, ignored: Collection[str], join_parts: bool) -> SourceProfile:
    """With `join_parts`, a date or street in parts becomes one column, as another source may have it."""
    names = [name for name in source.sample.column_names if name.casefold() not in ignored]
    sample = source.sample.select(names)
    roles = infer_roles(sample)
    key = _find_key(source, roles)
    consents = {name for name in roles if is_consent(name, filled_values(sample[name]))}
    roles |= dict.fromkeys(consents, "category")
    # A consent counts even where every row refuses.
    useful = [
        name for name in roles if name in (key, *consents) or not _says_nothing(source, name, roles[name])
    ]
    columns = [
        Column((name,), roles[name], sample[name].combine_chunks(), name == key, name in consents)
        for name in useful
    ]
    # Java's text of a float depends on its version, and its hash does not.
    hashed = [f"xxhash64({quoted(name)})" if name in source.floats else quoted(name) for name in names]
    time_column = _find_time_column(sample)
    return SourceProfile(
        source,
        key,
        quoted(key) if key else f"sha2(to_json(struct({', '.join(hashed)})), 256)",
        time_column,
        _join_house_number(_join_date_parts(columns)) if join_parts else columns,
        [name for name in names if name not in useful and name != time_column],
    )


def _is_unique(source: SourceSample, name: str) -> bool:
    return source.distinct[name] == source.non_null[name] == source.row_count


def _find_key(source: SourceSample, roles: Mapping[str, Role]) -> str | None:
    """A unique column that is not so by luck, as a name or a phone number may be."""

    def is_code(name: str) -> bool:
        named = is_named(name, role_words.KEY) and roles[name] not in ("phone", "email", "date")
        return named or roles[name] == "id" or _is_row_number(source, name)

    codes = [name for name in roles if _is_unique(source, name) and is_code(name)]

    def doubt(name: str) -> tuple[bool, bool]:
        return is_named(name, role_words.PERSONAL_ID), not is_named(name, role_words.KEY)

    return min(codes, key=doubt, default=None)


def _is_row_number(source: SourceSample, name: str) -> bool:
    values = filled_values(source.sample[name])
    if not _is_unique(source, name) or share_matching(values, r"^\d{1,18}$") < 1:
        return False
    bounds = pc.min_max(values.cast(pa.int64())).as_py()
    return bool(bounds["max"] - bounds["min"] < 2 * source.row_count)


def _says_nothing(source: SourceSample, name: str, role: Role) -> bool:
    """Constants and row numbers are no evidence."""
    is_constant = source.distinct[name] == 1 and role == "category"
    return is_constant or (_is_row_number(source, name) and not is_named(name, role_words.PERSONAL_ID))


def _find_time_column(sample: pa.Table) -> str | None:
    """The stamp that tells best when a row changed, among those that Spark can cast to a time."""
    stamps = []
    for name in sample.column_names:
        values = filled_values(sample[name])
        if share_matching(values, r"^\d{4}-\d\d-\d\d") > 0.95 and is_time_stamp(name, values):
            stamps.append(name)
    return min(stamps, key=lambda name: not is_named(name, role_words.UPDATED), default=None)


def _join_date_parts(columns: list[Column]) -> list[Column]:
    parts = [column for column in columns if column.role == "date_part"]
    found = [[part for part in parts if _unit(part) == unit] for unit in _UNITS]
    if any(len(candidates) != 1 for candidates in found):
        return columns
    return _join(columns, [candidates[0] for candidates in found], "date")


def _unit(part: Column) -> str | None:
    named = (unit for unit, pattern in _UNITS.items() if is_named(part.names[0], pattern))
    return next(named, None) or calendar_unit(filled_values(part.values))


def _join_house_number(columns: list[Column]) -> list[Column]:
    lines = [column for column in columns if column.role == "address"]
    numbers = [line for line in lines if share_matching(line.values, r"^\d+ ?\w?$") > 0.8]
    streets = [line for line in lines if all(line is not number for number in numbers)]
    return _join(columns, [numbers[0], streets[0]], "address") if numbers and streets else columns


def _join(columns: list[Column], parts: list[Column], role: Role) -> list[Column]:
    values = pc.binary_join_element_wise(*(part.values for part in parts), " ", null_handling="replace")
    joined = Column(tuple(part.names[0] for part in parts), role, values)
    kept = [column for column in columns if column is parts[-1] or column.names[0] not in joined.names]
    return [joined if column is parts[-1] else column for column in kept]
