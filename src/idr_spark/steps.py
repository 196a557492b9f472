"""Single steps of a run, for notebooks. They call the same transforms as the pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.files import load_config
from idr_spark.config.schema import DEFAULT_MAX_GROUP_SIZE
from idr_spark.errors import IdrError
from idr_spark.transforms import golden
from idr_spark.transforms.canonical import is_placeholder, trimmed, without_point_zero
from idr_spark.transforms.edges import star_evidence, stars
from idr_spark.transforms.frames import named
from idr_spark.transforms.records import attribute_array, says_something
from idr_spark.transforms.times import as_time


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
        without_point_zero(trimmed(F.col("identifier_value_norm").cast("string"))).alias("value"),
    )
    usable = held.where(F.col("entity_key").isNotNull() & ~is_placeholder(F.col("value"))).distinct()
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
    texts = {name: named(name).cast("string") for name in config.attribute_names}
    members = records.select(
        F.col("entity_key").cast("string"),
        "resolved_id",
        F.col("resolved_id").alias("cluster"),
        F.lit("all").alias("table_id"),
        F.substring_index("entity_key", ":", 1).alias("namespace"),
        time.cast("timestamp").alias("record_time"),
        attribute_array(
            [F.when(says_something(trimmed(text), name), text) for name, text in texts.items()]
        ).alias("attributes"),
    )
    profiles = golden.with_golden_columns(golden.golden_values(members, config, F.count("*")), config)
    return profiles.select("resolved_id", *(F.col("fields")[name].alias(name) for name in fields), "lineage")


def _require(frame: DataFrame, *columns: str) -> None:
    if missing := [name for name in columns if name not in frame.columns]:
        raise IdrError(f"The DataFrame lacks the column(s) {', '.join(missing)}.")
