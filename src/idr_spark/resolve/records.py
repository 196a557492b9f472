"""From a source's mapped rows to records: canonical identifiers, and attributes without junk."""

import string
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.config.golden_fields import PROFILE_COLUMNS
from idr_spark.config.modeling import Role
from idr_spark.config.schema import Config, Source
from idr_spark.errors import LIMIT_MARK
from idr_spark.values.identifiers import Form, is_junk_attribute, judge, role_of
from idr_spark.values.lists import split_cells
from idr_spark.values.series import from_arrow, null_where, to_arrow
from idr_spark.values.text import composed

MAX_IDENTIFIERS_PER_RECORD = 100_000
CARRIED = ("entity_key", "watermark_value", "record_time", "content_hash")

_HELD = {"row": pl.UInt32, "rule": pl.UInt32, "value": pl.String, "is_excluded": pl.Boolean}
_ASCII_LOWER = dict(zip(string.ascii_uppercase, string.ascii_lowercase, strict=True))
_PROFILE_ROLES: dict[str, Role] = {
    **dict.fromkeys(PROFILE_COLUMNS["email_primary"], "email"),
    **dict.fromkeys(PROFILE_COLUMNS["phone_primary"], "phone"),
}


@dataclass(frozen=True)
class IdentifierColumn:
    name: str
    rule: int  # its place in the plan's `rule_ids`
    form: Form


@dataclass(frozen=True)
class AttributeColumn:
    name: str | None  # None where the source does not map the attribute
    role: Role
    excluding: tuple[Form, ...]  # of the rules whose exclusions apply to it


@dataclass(frozen=True)
class RecordPlan:
    """How to read one source's mapped rows."""

    rule_ids: list[str]
    identifiers: list[IdentifierColumn]
    attributes: list[AttributeColumn]
    is_json: bool
    with_spellings: bool

    @property
    def columns(self) -> list[str]:
        read = [*(column.name for column in self.identifiers), *(column.name for column in self.attributes)]
        return list(dict.fromkeys([*CARRIED, *filter(None, read)]))


def identifier_column(index: int) -> str:
    return f"identifier_{index}"


def attribute_column(source: Source, name: str) -> str:
    return f"attribute_{sorted(source.attributes).index(name)}"


def plan_records(
    source: Source, config: Config, arrays: set[str], is_json: bool, with_spellings: bool
) -> RecordPlan:
    """`arrays` names the mapped columns that hold several identifiers."""
    rules = config.active_rules
    identifiers = [
        IdentifierColumn(identifier_column(index), place, Form.of(rule, config, source.phone_region))
        for place, rule in enumerate(rules)
        for index, mapping in enumerate(source.identifiers)
        if mapping.type == rule.identifier_type
    ]
    # A column that is both an identifier and an attribute is sent to the core once.
    columns = {m.expr: identifier_column(index) for index, m in enumerate(source.identifiers)}
    texts = {sql: name for sql, name in columns.items() if name not in arrays}
    attributes = [
        _attribute(name, texts.get(source.attributes[name], attribute_column(source, name)), source, config)
        if name in source.attributes
        else AttributeColumn(None, "text", ())
        for name in config.attribute_names
    ]
    return RecordPlan([rule.rule_id for rule in rules], identifiers, attributes, is_json, with_spellings)


def attribute_role(name: str, config: Config) -> Role:
    """By the model's settings, the attribute's name, or the rule that reads the same column."""
    types = _types_of(name, config)
    roles = (role_of(rule) for rule in config.active_rules if rule.identifier_type in types)
    modeled = config.modeling.fields.get(name) if config.modeling else None
    return modeled or _PROFILE_ROLES.get(name) or next((role for role in roles if role != "id"), "text")


def _types_of(name: str, config: Config) -> set[str]:
    """The identifier types that some source maps from the same column as the attribute."""
    return {m.type for s in config.active_sources for m in s.identifiers if m.expr == s.attributes.get(name)}


def _attribute(name: str, column: str, source: Source, config: Config) -> AttributeColumn:
    """An exclusion of an e-mail or phone applies to every attribute that holds one."""
    types, role = _types_of(name, config), attribute_role(name, config)
    rules = [r for r in config.active_rules if r.identifier_type in types or role_of(r) == role != "id"]
    forms = dict.fromkeys(Form.of(rule, config, source.phone_region) for rule in rules)
    return AttributeColumn(column, role, tuple(f for f in forms if f.excluded_values or f.excluded_patterns))


def build_records(rows: pa.RecordBatch, plan: RecordPlan) -> pa.RecordBatch:
    """One record for each row. With the plan's `with_spellings`, also each identifier as it was written."""
    held = held_values(rows, plan)
    stored = held.drop_nulls("value")
    columns = {name: rows[name] for name in CARRIED} | {
        "identifiers": _as_lists(stored.filter(~pl.col("is_excluded")), rows.num_rows, plan),
        "excluded_identifiers": _as_lists(stored.filter("is_excluded"), rows.num_rows, plan),
        "attributes": _attributes(rows, plan),
    }
    if plan.with_spellings:
        others = held.filter(pl.col("spelling").ne_missing(pl.col("value")), pl.col("spelling") != "")
        columns["spellings"] = _as_lists(others.with_columns(value="spelling"), rows.num_rows, plan)
    return pa.record_batch(columns)


def held_values(rows: pa.RecordBatch, plan: RecordPlan) -> pl.DataFrame:
    """A row for each identifier of each row, with its rule, its stored `value` and whether it is excluded."""
    parts = [pl.DataFrame(schema=_HELD | ({"spelling": pl.String} if plan.with_spellings else {}))]
    for column in plan.identifiers:
        cells = split_cells(_cells(rows[column.name]), column.form, plan.is_json)
        judged = judge(cells["text"], column.form)
        part = cells.select(
            "row", rule=pl.lit(column.rule, pl.UInt32), value=judged.values, is_excluded=judged.is_excluded
        )
        parts.append(
            part.with_columns(spelling=_spelling(cells["text"], column.form)) if plan.with_spellings else part
        )
    held = pl.concat(parts, rechunk=True)
    if len(held) > MAX_IDENTIFIERS_PER_RECORD < np.bincount(held["row"].to_numpy()).max():
        raise ValueError(f"{LIMIT_MARK}one row has over {MAX_IDENTIFIERS_PER_RECORD:,} identifiers.")
    return held


def _cells(column: pa.Array) -> pl.DataFrame:
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        rows, texts = pc.list_parent_indices(column).to_numpy(), column.flatten()
    else:
        rows, texts = np.arange(len(column)), column
    return pl.DataFrame({"row": rows.astype(np.uint32), "text": from_arrow(texts)}).drop_nulls()


def _spelling(texts: pl.Series, form: Form) -> pl.Series:
    """A form for erasure that no library can change. This function must never change either."""
    texts = texts.str.strip_chars(" \t\r\n")
    texts = texts if form.keeps_case else texts.str.replace_many(_ASCII_LOWER)
    return texts.zip_with(texts.str.starts_with("+"), f"{form.region} " + texts) if form.region else texts


def _as_lists(held: pl.DataFrame, count: int, plan: RecordPlan) -> pa.ListArray:
    """Each row's distinct values, in an order that depends on nothing else."""
    places = held["row"].to_numpy().astype(np.int64) * len(plan.rule_ids) + held["rule"].to_numpy()
    order = np.argsort(places, kind="stable")
    if np.any(np.diff(places[order]) == 0):  # a row has several values of one rule
        held = held.select("row", "rule", "value").unique().sort("row", "rule", "value")
    else:
        held = held.select("row", "rule", "value")[order]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(held["row"].to_numpy(), minlength=count))])
    rule_ids = pa.array(plan.rule_ids, pa.string()).take(held["rule"].to_arrow())
    entries = pa.StructArray.from_arrays([rule_ids, to_arrow(held["value"])], ["rule_id", "value"])
    return pa.ListArray.from_arrays(offsets.astype(np.int32), entries)


def _attributes(rows: pa.RecordBatch, plan: RecordPlan) -> pa.ListArray:
    count, width = rows.num_rows, len(plan.attributes)
    columns = [_kept(rows, column) for column in plan.attributes]
    by_row = np.arange(count * width).reshape(width, count).T.ravel()
    values = pa.concat_arrays([pa.nulls(0, pa.string()), *columns]).take(by_row)
    return pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * width, values)


def _kept(rows: pa.RecordBatch, column: AttributeColumn) -> pa.Array:
    if column.name is None:
        return pa.nulls(rows.num_rows, pa.string())
    given = from_arrow(rows[column.name])
    texts = composed(given)
    unwanted = is_junk_attribute(texts, column.role)
    for form in column.excluding:
        unwanted |= judge(texts, form).is_listed
    return (
        to_arrow(null_where(texts, unwanted))
        if unwanted.any() or texts is not given
        else rows[column.name].cast(pa.string())
    )
