"""Single steps of a run, for notebooks. They call the same transforms as the pipeline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from idr_spark.config.files import load_config
from idr_spark.config.modeling import Role
from idr_spark.config.schema import DEFAULT_MAX_GROUP_SIZE
from idr_spark.errors import IdrError
from idr_spark.resolve.records import attribute_role
from idr_spark.sources.column_text import as_text
from idr_spark.transforms import golden
from idr_spark.transforms.edges import star_evidence, stars
from idr_spark.transforms.frames import named
from idr_spark.transforms.records import attribute_array
from idr_spark.transforms.times import as_time
from idr_spark.values.identifiers import Form, is_junk_attribute, judge
from idr_spark.values.series import Cleaner, from_arrow, null_where, to_arrow


def build_edges(identifiers: DataFrame, max_group_size: int = DEFAULT_MAX_GROUP_SIZE) -> DataFrame:
    """A star of edges for each shared value, from its smallest key. Blanks and placeholders link nothing.

    Takes `entity_key`, `identifier_type`, `identifier_value_norm` and, optionally, `entity_type`.
    `src` and `dst` repeat the two keys, ready for `connected_components`.
    """
    _require(identifiers, "entity_key", "identifier_type", "identifier_value_norm")
    held = identifiers.select(
        F.col("entity_key").cast("string"),
        F.col("entity_key").cast("string").alias("node"),
        (F.col("entity_type") if "entity_type" in identifiers.columns else F.lit("")).alias("entity_type"),
        F.col("identifier_type").alias("rule_id"),
        _text(identifiers, "identifier_value_norm").alias("value"),
    )
    usable = _cleaned(held, {"value": _linking_values}).dropna(subset=["entity_key", "value"]).distinct()
    return star_evidence(stars(usable, F.lit(max_group_size))).select(
        *("left_entity_key", "right_entity_key"),
        F.col("rule_id").alias("identifier_type"),
        F.col("value").alias("identifier_value_norm"),
        *("src", "dst"),
    )


def golden_profiles(
    records: DataFrame,
    fields: Sequence[str],
    survivorship: Mapping[str, Mapping[str, Any]] | None = None,
    time_column: str | None = None,
) -> DataFrame:
    """One row for each `resolved_id`, with each field's surviving value and the `lineage` of all.

    Takes `entity_key`, `resolved_id` and the fields. `survivorship` is as in a configuration; a priority
    list names the part of the entity key before its colon.
    """
    _require(records, "entity_key", "resolved_id", *fields, *filter(None, [time_column]))
    source = {"table_id": "all", "table_fqn": "all", "entity_key_expr": "key", "namespace_expr": "namespace"}
    attributes = {"attributes": dict.fromkeys(fields, "value")}
    graph = {"golden_record_include_fields": list(fields)}
    config = load_config({"sources": [source | attributes], "survivorship": survivorship, "graph": graph})
    time = as_time(named(time_column), records.schema[time_column].dataType) if time_column else F.lit(None)
    cleaners: dict[str, Cleaner] = {
        f"text_{n}": partial(_without_junk, attribute_role(name, config))
        for n, name in enumerate(config.attribute_names)
    }
    members = records.select(
        F.col("entity_key").cast("string"),
        "resolved_id",
        F.col("resolved_id").alias("cluster"),
        F.lit("all").alias("table_id"),
        F.substring_index("entity_key", ":", 1).alias("namespace"),
        time.cast("timestamp").alias("record_time"),
        *(
            _text(records, name).alias(text)
            for name, text in zip(config.attribute_names, cleaners, strict=True)
        ),
    )
    members = _cleaned(members, cleaners).withColumn("attributes", attribute_array([*map(F.col, cleaners)]))
    profiles = golden.with_golden_columns(golden.golden_values(members, config, F.count("*")), config)
    return profiles.select("resolved_id", *(F.col("fields")[name].alias(name) for name in fields), "lineage")


def _text(frame: DataFrame, name: str) -> Column:
    return as_text(named(name), frame.select(named(name)).schema[0].dataType)


def _linking_values(texts: pl.Series) -> pl.Series:
    judged = judge(texts, Form())
    return null_where(judged.values, judged.is_excluded)


def _without_junk(role: Role, texts: pl.Series) -> pl.Series:
    return null_where(texts, is_junk_attribute(texts, role))


def _cleaned(frame: DataFrame, cleaners: Mapping[str, Cleaner]) -> DataFrame:
    def clean(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            yield pa.record_batch(
                columns | {n: to_arrow(c(from_arrow(columns[n]))) for n, c in cleaners.items()}
            )

    return frame.mapInArrow(clean, frame.schema.toNullable())


def _require(frame: DataFrame, *columns: str) -> None:
    if missing := [name for name in columns if name not in frame.columns]:
        raise IdrError(f"The DataFrame lacks the column(s) {', '.join(missing)}.")
