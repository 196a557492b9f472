"""From a source's raw identifier columns to the canonical values that its records hold."""

from collections.abc import Callable
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from idr_spark.config.schema import Config, Rule, Source
from idr_spark.transforms.canonical import (
    PLACEHOLDER_DIGESTS,
    canonical,
    is_digest,
    is_placeholder,
    trimmed,
    without_point_zero,
)

IDENTIFIERS = "ARRAY<STRUCT<rule_id: STRING, value: STRING>>"
MODEL_RULE = "model"
VALUE = ["entity_type", "rule_id", "value"]  # what makes two held values the same


def raw_column(index: int) -> str:
    return f"identifier_{index}"


def with_identifiers(rows: DataFrame, source: Source, config: Config) -> DataFrame:
    """Adds `identifiers`, which may link, and `excluded_identifiers`, which may not."""
    uses = [
        (raw_column(index), rule)
        for rule in config.active_rules
        for index, mapping in sorted(enumerate(source.identifiers), key=lambda item: item[1].expr)
        if mapping.type == rule.identifier_type
    ]
    arrays = {field.name for field in rows.schema if isinstance(field.dataType, ArrayType)}
    steps = [judging_steps(rule, config, source.phone_region) for _, rule in uses]
    # One projection per step, so that Spark computes each once however often the next refers to it.
    columns = [F.col(raw) for raw, _ in uses]
    for step in range(len(steps[0]) if uses else 0):
        values = {
            f"step_{step}_{n}": F.transform(column, steps[n][step])
            if raw in arrays
            else steps[n][step](column)
            for n, ((raw, _), column) in enumerate(zip(uses, columns, strict=True))
        }
        rows, columns = rows.withColumns(values), [F.col(name) for name in values]
    repeats = len({rule.rule_id for _, rule in uses}) < len(uses) or any(raw in arrays for raw, _ in uses)

    def entries(excluded: bool) -> Column:
        parts = [
            _entries(c, rule, raw in arrays, excluded) for c, (raw, rule) in zip(columns, uses, strict=True)
        ]
        joined = F.concat(*parts, F.array()).cast(IDENTIFIERS)
        return F.array_sort(F.array_distinct(joined)) if repeats else joined

    return rows.withColumns({"identifiers": entries(False), "excluded_identifiers": entries(True)})


def judging_steps(rule: Rule, config: Config, region: str | None) -> list[Callable[[Column], Column]]:
    """Applied in turn, they take raw text to a struct of the stored `value` and whether it is `excluded`."""
    hashed = rule.identifier_type in config.hashed_types
    takes_digests = hashed and rule.settings.allow_hashed
    plain = partial(canonical, canonicalizer=rule.settings.canonicalize, region=region)
    exclusions = [e for e in config.exclusions if e.identifier_type == rule.identifier_type]
    exact = [F.lit(e.value) for e in exclusions if e.match_type == "EXACT"]
    exact += [plain(without_point_zero(trimmed(value))) for value in exact]
    like = F.like if rule.settings.canonicalize in ("NONE", "TRIM") else F.ilike

    def to_canonical(text: Column) -> Column:
        value = plain(text)
        if (
            "PHONE" in rule.settings.canonicalize
        ):  # with a country code added or a sign dropped, it would pass
            value = F.when(is_placeholder(text), text).otherwise(value)
        return F.when(is_digest(text), F.lower(text)).otherwise(value) if takes_digests else value

    def judge(value: Column) -> Column:
        stored = F.sha2(value, 256) if hashed else value
        excluded = is_placeholder(value) | value.isin(*exact) if exact else is_placeholder(value)
        for exclusion in (e for e in exclusions if e.match_type == "LIKE"):
            excluded |= like(value, F.lit(exclusion.value))
        if takes_digests:
            stored = F.when(is_digest(value), value).otherwise(stored)
        if hashed:
            excluded |= stored.isin(*PLACEHOLDER_DIGESTS, *exact, *(F.sha2(text, 256) for text in exact))
        return F.struct(F.when(value != "", stored).alias("value"), excluded.alias("excluded"))

    return [trimmed, without_point_zero, to_canonical, judge]


def _entries(judged: Column, rule: Rule, is_array: bool, excluded: bool) -> Column:
    def wanted(item: Column) -> Column:
        return item["value"].isNotNull() & (item["excluded"] == excluded)

    def entry(item: Column) -> Column:
        return F.struct(F.lit(rule.rule_id).alias("rule_id"), item["value"].alias("value"))

    if is_array:
        return F.coalesce(F.transform(F.filter(judged, wanted), entry), F.array())
    return F.when(wanted(judged), F.array(entry(judged))).otherwise(F.array())


def held_values(records: DataFrame, *carried: str) -> DataFrame:
    """One row for each value that a record holds."""
    return records.select(*carried, "entity_type", F.inline("identifiers"))


def held_blocks(records: DataFrame, *carried: str) -> DataFrame:
    """The model's blocking keys, as values of a rule of their own."""
    blocks = records.select(*carried, "entity_type", F.explode("blocking_keys").alias("block"))
    value = F.col("block").cast("string").alias("value")
    return blocks.select(*carried, "entity_type", F.lit(MODEL_RULE).alias("rule_id"), value)
