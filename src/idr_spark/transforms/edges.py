"""Evidence: a star of edges for each shared value, and an edge for each must_link override."""

import operator
from collections.abc import Mapping
from functools import reduce

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.transforms.frames import Keep, local_frame, mapped
from idr_spark.transforms.identifiers import MODEL_RULE, VALUE

MUST_LINK = "must_link"
SAMPLE_KEYS = 5
COLLIDED = -1  # as a size: the value was taken for another one of the same hash

# `src` and `dst` number the two records for the length of one run.
EVIDENCE = ["rule_id", "value", "left_entity_key", "right_entity_key", "src", "dst", "score"]


def size_limits(config: Config) -> dict[str, int]:
    return {rule.rule_id: rule.settings.max_group_size for rule in config.linking_rules}


def identifier_type(config: Config) -> Column:
    types = {rule.rule_id: rule.identifier_type for rule in config.active_rules}
    return mapped(F.col("rule_id"), types | {MUST_LINK: "MUST_LINK", MODEL_RULE: "MODEL"})


def stars(held: DataFrame, limit: Column, by_hash: bool = False) -> DataFrame:
    """A row from each value's smallest holder to each other one.

    `by_hash` takes a third less time, as Spark then sorts longs alone, and marks any value that COLLIDED.
    """
    holders = Window.partitionBy("value_hash", *(() if by_hash else VALUE))
    hashed = held.withColumn("value_hash", F.xxhash64(*VALUE)).repartition("value_hash")
    grouped = hashed.withColumns(
        {
            "first": F.min(F.struct("entity_key", "node", *VALUE)).over(holders),
            "group_size": F.count("*").over(holders),
        }
    )
    is_same_value = reduce(operator.and_, (F.col(name).eqNullSafe(F.col("first")[name]) for name in VALUE))
    oversize = F.when(~is_same_value, COLLIDED).when(F.col("group_size") > limit, F.col("group_size"))
    return grouped.where((F.col("node") != F.col("first.node")) | ~is_same_value).select(
        *VALUE,
        F.col("first.entity_key").alias("left_entity_key"),
        F.col("entity_key").alias("right_entity_key"),
        F.col("first.node").alias("src"),
        F.col("node").alias("dst"),
        oversize.alias("oversize"),
    )


def kept_stars(held: DataFrame, limit: Column, keep: Keep) -> tuple[DataFrame, DataFrame]:
    """The stars, and the oversized values."""
    for by_hash in (True, False):
        kept = keep(stars(held, limit, by_hash), eager=False)
        oversized = keep(oversized_values(kept))
        if oversized.where(F.col("group_size") == COLLIDED).isEmpty():
            break
    return kept, oversized


def rule_limit(limits: Mapping[str, int]) -> Column:
    return mapped(F.col("rule_id"), limits).cast("int")


def star_evidence(stars: DataFrame) -> DataFrame:
    return stars.where(F.col("oversize").isNull()).withColumn("score", F.lit(1.0)).select(*EVIDENCE)


def oversized_values(stars: DataFrame) -> DataFrame:
    place = F.row_number().over(Window.partitionBy(*VALUE).orderBy("right_entity_key"))
    first = (
        stars.where(F.col("oversize").isNotNull())
        .withColumn("place", place)
        .where(F.col("place") < SAMPLE_KEYS)
    )
    keys = F.concat(F.array(F.min("left_entity_key")), F.sort_array(F.collect_list("right_entity_key")))
    sample = F.when(F.col("rule_id") != MODEL_RULE, F.to_json(keys))
    return first.groupBy(*VALUE).agg(
        F.max("oversize").alias("group_size"), sample.alias("sample_entity_keys")
    )


def override_pairs(nodes: DataFrame, links: list[tuple[str, str]]) -> DataFrame:
    """The overrides whose two records are both among `nodes`."""
    ends = {"left_entity_key": "STRING", "right_entity_key": "STRING"}
    pairs = local_frame(nodes.sparkSession, [dict(zip(ends, link, strict=True)) for link in links], ends)
    for key, node in zip(ends, ("src", "dst"), strict=True):
        numbered = nodes.select(F.col("entity_key").alias(key), F.col("node").alias(node))
        pairs = numbered.join(F.broadcast(pairs), key, "inner")
    return pairs


def must_link_evidence(nodes: DataFrame, config: Config) -> DataFrame:
    constants = {"rule_id": F.lit(MUST_LINK), "value": F.lit(""), "score": F.lit(1.0)}
    return override_pairs(nodes, config.links(MUST_LINK)).withColumns(constants).select(*EVIDENCE)


def edge_rows(evidence: DataFrame, config: Config, *extra: str) -> DataFrame:
    return evidence.select(
        *("rule_id", "left_entity_key", "right_entity_key"),
        identifier_type(config).alias("identifier_type"),
        F.col("value").alias("identifier_value_norm"),
        *("score", *extra),
    )
