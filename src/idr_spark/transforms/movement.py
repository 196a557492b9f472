"""What a run does to the records and clusters that were there before."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.transforms.frames import union


def movement_totals(parts: DataFrame) -> DataFrame:
    """One row. `displaced` records left their person: a cluster that is only renamed displaces none."""
    records, exists = F.col("records"), F.col("resolved_id").isNotNull()
    clusters = parts.groupBy("resolved_id").agg(
        F.sum(records).alias("records"),
        F.sum(F.when(F.col("resolved_id") != F.col("old_resolved_id"), records)).alias("moved"),
        F.max(F.when(F.col("heir"), records)).alias("stayed"),
        F.count("*").alias("origins"),
        F.count_if(F.col("heir") & (F.col("pieces") > 1)).alias("splits"),
    )
    totals = {
        "deleted": F.sum(F.when(~exists, records)),
        "moved": F.sum("moved"),
        "displaced": F.sum(F.when(exists, records - F.coalesce("stayed", F.lit(0)))),
        "merged": F.count_if(exists & (F.col("origins") > 1)),
        "split": F.sum("splits"),
    }
    return clusters.agg(*(F.coalesce(total, F.lit(0)).alias(name) for name, total in totals.items()))


def record_changes(members: DataFrame, moves: DataFrame, parts: DataFrame) -> DataFrame:
    """A row of `dry_run_results` for each record that is new, deleted or gets another `resolved_id`."""
    old, new = F.col("old_resolved_id"), F.col("resolved_id")
    facts = parts.select(
        old,
        new.alias("landed_in"),
        (F.col("pieces") > 1).alias("split"),
        (F.count("*").over(Window.partitionBy("resolved_id")) > 1).alias("merged"),
        F.sum("records").over(Window.partitionBy("old_resolved_id")).alias("old_size"),
    )
    changed = (
        moves.where(~new.eqNullSafe(old))
        .join(facts, "old_resolved_id", "inner")
        .where(new.eqNullSafe(F.col("landed_in")))
    )
    added = members.where(old.isNull()).select("entity_key", "resolved_id")
    sizes = members.groupBy("resolved_id").agg(F.count("*").alias("new_size"))
    kind = (
        F.when(old.isNull(), "NEW")
        .when(new.isNull(), "DELETED")
        .when(F.col("merged") & ~F.col("split"), "MERGED")
        .when(F.col("split") & ~F.col("merged"), "SPLIT")
        .otherwise("MOVED")
    )
    return (
        union([changed, added])
        .join(sizes, "resolved_id", "left")
        .select(
            "entity_key",
            old.alias("current_resolved_id"),
            new.alias("proposed_resolved_id"),
            kind.alias("change_type"),
            F.col("old_size").cast("int").alias("current_cluster_size"),
            F.col("new_size").cast("int").alias("proposed_cluster_size"),
        )
    )
