"""Blocking and scoring on Spark: Arrow batches go to the model's compiled kernels."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, LongType, StructType

from idr_spark.config.schema import Config
from idr_spark.modeling.blocking import blocking_keys
from idr_spark.modeling.model import Model
from idr_spark.modeling.scoring import score_blocks
from idr_spark.transforms.edges import EVIDENCE
from idr_spark.transforms.frames import Keep, counted, sized
from idr_spark.transforms.identifiers import MODEL_RULE
from idr_spark.transforms.records import attribute

MATCH = "match"  # the `value` of a scored pair


def field_columns(fields: list[str], config: Config) -> list[Column]:
    return [attribute(config, name).alias(f"field_{n}") for n, name in enumerate(fields)]


def with_blocking_keys(records: DataFrame, model: Model, config: Config) -> DataFrame:
    positions = [config.attribute_names.index(name) for name in model.fields]

    def add_keys(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            attributes = batch.column("attributes")
            fields = pa.record_batch([pc.list_element(attributes, n) for n in positions], list(model.fields))
            yield batch.append_column("blocking_keys", blocking_keys(model, fields))

    schema = StructType(list(records.schema)).add("blocking_keys", ArrayType(LongType()))
    return records.mapInArrow(add_keys, schema)


def scored_pairs(
    nodes: DataFrame, known_oversized: DataFrame, model: Model, config: Config, keep: Keep
) -> tuple[DataFrame, DataFrame]:
    """The pairs that reach the weak threshold, as evidence, and the blocks too large to compare."""
    fields = field_columns(list(model.fields), config)
    block = ["entity_type", "block"]
    known = known_oversized.where(F.col("rule_id") == MODEL_RULE).select(
        "entity_type", F.col("value").try_cast("long").alias("block")
    )
    holders = nodes.select("entity_type", F.explode("blocking_keys").alias("block"), "node", *fields)
    holders = holders.join(known, block, "left_anti")
    sizes = holders.groupBy(*block).agg(F.count("*").alias("group_size"))
    oversized, count = counted(sizes.where(F.col("group_size") > model.max_block_size), keep)
    usable = holders.join(sized(oversized, count), block, "left_anti")
    # Each entity type gets blocks of its own.
    types = sorted({source.entity_type for source in config.active_sources})
    rows = usable.select(
        F.col("block").bitwiseXOR(F.array_position(F.lit(types), F.col("entity_type"))).alias("_block"),
        F.col("node").alias("_node"),
        *(f"field_{n}" for n in range(len(fields))),
    )
    found = (
        rows.repartition("_block")
        .sortWithinPartitions("_block")
        .mapInArrow(partial(_score, model), "a long, b long, score double")
    )
    as_values = {"rule_id": F.lit(MODEL_RULE), "value": F.col("block").cast("string")}
    return keep(_as_evidence(found.distinct(), nodes)), oversized.withColumns(as_values).drop("block")


def _score(model: Model, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    named = (batch.rename_columns(["_block", "_node", *model.fields]) for batch in batches)
    return (pairs.rename_columns(["a", "b", "score"]) for pairs in score_blocks(model, named))


def _as_evidence(pairs: DataFrame, nodes: DataFrame) -> DataFrame:
    for end in ("b", "a"):
        keys = nodes.select(F.col("node").alias(end), F.struct("entity_key", "node").alias(f"end_{end}"))
        pairs = pairs.join(keys.hint("shuffle_hash"), end, "inner")
    left, right = F.least("end_a", "end_b"), F.greatest("end_a", "end_b")
    ends = {
        "left_entity_key": left.entity_key,
        "right_entity_key": right.entity_key,
        "src": left.node,
        "dst": right.node,
    }
    return pairs.withColumns(ends | {"rule_id": F.lit(MODEL_RULE), "value": F.lit(MATCH)}).select(*EVIDENCE)
