"""From labels to membership, and from a cluster's evidence to its confidence."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.transforms.edges import MUST_LINK
from idr_spark.transforms.frames import Keep, mapped
from idr_spark.transforms.identifiers import MODEL_RULE
from idr_spark.transforms.labels import Labels


def members(nodes: DataFrame, clusters: Labels, components: Labels | None, keep: Keep) -> DataFrame:
    """Adds `resolved_id`, `component_id` and a number for the `cluster`, which sorts faster.

    `components` is None where each cluster is a component of its own.
    """
    labelled = clusters.added_to(nodes, "node", "cluster")
    if components is None:
        ids = {"resolved_id": F.min("entity_key").over(Window.partitionBy("cluster"))}
    else:
        labelled = components.added_to(labelled, "node", "component")
        ids = {
            "component_id": F.min("entity_key").over(Window.partitionBy("component")),
            "resolved_id": F.min("entity_key").over(Window.partitionBy("component", "cluster")),
        }
    kept = keep(labelled.withColumns(ids).drop("node", "component"), eager=False)
    return kept if components else kept.withColumn("component_id", F.col("resolved_id"))


def with_diversity(profiles: DataFrame, accepted: DataFrame, clusters: Labels, config: Config) -> DataFrame:
    """Adds `edge_diversity`: how many kinds of evidence each `cluster` has."""
    types = config.identifier_types
    bits = {rule.rule_id: 1 << types.index(rule.identifier_type) for rule in config.active_rules}
    bits |= {MUST_LINK: 1 << len(types), MODEL_RULE: 2 << len(types)}
    kinds = accepted.select("src", mapped(F.col("rule_id"), bits).cast("long").alias("kind"))
    counts = (
        clusters.added_to(kinds, "src", "cluster")
        .groupBy("cluster")
        .agg(F.bit_count(F.bit_or("kind")).alias("edge_diversity"))
    )
    joined = profiles.join(counts.hint("shuffle_hash"), "cluster", "left")
    return joined.withColumn("edge_diversity", F.coalesce("edge_diversity", F.lit(0)))


def with_confidence(clusters: DataFrame, config: Config) -> DataFrame:
    kinds = max(
        1, len({rule.identifier_type for rule in config.linking_rules}) + (config.modeling is not None)
    )
    alone, diversity = F.col("cluster_size") == 1, F.col("edge_diversity")
    # The density, min(1, 2 * edges / (size - 1)), is 1 for any cluster: it has at least size - 1 edges.
    density = F.lit(1.0)
    score = F.round(0.5 * F.least(F.lit(1.0), diversity / kinds) + 0.35 * density + 0.15, 3)
    reason = (
        F.when(alone, "SINGLETON_NO_MATCH_REQUIRED")
        .when(diversity == 1, "Single identifier type")
        .otherwise(F.concat(diversity.cast("string"), F.lit(" identifier types")))
    )
    confidence = F.when(alone, 1.0).otherwise(score)
    return clusters.withColumns(
        {"confidence_score": confidence, "match_density": density, "primary_reason": reason}
    )
