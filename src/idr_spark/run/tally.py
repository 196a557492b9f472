"""Counts what a run found, in one Spark action."""

from collections import Counter

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from idr_spark.run.context import Context
from idr_spark.run.identities import Movement
from idr_spark.run.linking import Evidence, Graph
from idr_spark.transforms.frames import union
from idr_spark.transforms.identifiers import MODEL_RULE
from idr_spark.transforms.keys import table_id


def tally(
    in_scope: Counter[str],
    profiles: DataFrame,
    evidence: Evidence,
    graph: Graph,
    movement: Movement,
    context: Context,
) -> Counter[str]:
    """Fills in the result, and gives each source's number of records after the run."""
    threshold = context.config.settings.large_cluster_threshold
    deleted = movement.moves.where(F.col("resolved_id").isNull())
    items = [
        _items(movement.moves.where(F.col("resolved_id").isNotNull()), "known", table_id()),
        _items(deleted, "deleted", table_id()),
        _items(graph.accepted, "edges", F.col("rule_id")),
        _items(graph.refused, "refused"),
        _items(evidence.oversized.where(F.col("rule_id") != MODEL_RULE), "skipped"),
        _items(profiles, "clusters", F.col("cluster_size").cast("string"), F.col("values_excluded")),
    ]
    rows = (
        union(items)
        .groupBy("what", "name")
        .agg(F.count("*").alias("n"), F.sum("amount").alias("amount"))
        .collect()
    )

    def counts(what: str) -> Counter[str]:
        return Counter({row.name: row.n for row in rows if row.what == what})

    result, sizes = context.result, {int(size): n for size, n in counts("clusters").items()}
    new = in_scope - counts("known")
    result.new_entities = new.total()
    result.edges_by_rule = dict.fromkeys(context.size_limits, 0) | counts("edges")
    result.edges_created = counts("edges").total()
    result.links_refused, result.groups_skipped = counts("refused").total(), counts("skipped").total()
    result.values_excluded = sum(row.amount for row in rows)
    result.clusters_impacted, result.largest_cluster = sum(sizes.values()), max(sizes, default=0)
    result.large_clusters = sum(n for size, n in sizes.items() if size >= threshold)
    if result.groups_skipped:
        result.warnings.append(
            f"{result.groups_skipped:,} value(s) over max_group_size link nothing; see skipped_identifier_groups."
        )
    if result.large_clusters:
        result.warnings.append(f"{result.large_clusters:,} cluster(s) have {threshold:,} records or more.")
    before = Counter({name: position.records for name, position in context.published.sources.items()})
    return in_scope if result.mode == "FULL" else before + new - counts("deleted")


def _items(
    frame: DataFrame, what: str, name: Column | None = None, amount: Column | None = None
) -> DataFrame:
    return frame.select(
        F.lit(what).alias("what"),
        (F.lit("") if name is None else name).alias("name"),
        (F.lit(0) if amount is None else amount).alias("amount"),
    )
