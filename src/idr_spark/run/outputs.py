"""The rows that each output table should hold for the records in scope."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.run import identities
from idr_spark.run.context import Context
from idr_spark.run.linking import Evidence, Graph
from idr_spark.store import tables as t
from idr_spark.transforms import stable_ids
from idr_spark.transforms.clusters import with_confidence, with_diversity
from idr_spark.transforms.edges import edge_rows, identifier_type, rule_limit
from idr_spark.transforms.golden import golden_values, with_golden_columns
from idr_spark.transforms.identifiers import MODEL_RULE


def profiles_of(members: DataFrame, graph: Graph, context: Context) -> DataFrame:
    """One row for each cluster, with its golden picks."""
    excluded = F.sum(F.size("excluded_identifiers")).alias("values_excluded")
    picked = golden_values(members, context.config, F.count("*").alias("cluster_size"), excluded)
    return context.keep(with_diversity(picked, graph.accepted, graph.clusters, context.config), eager=False)


def output_rows(
    members: DataFrame,
    profiles: DataFrame,
    evidence: Evidence,
    graph: Graph,
    movement: identities.Movement,
    inherited: DataFrame,
    context: Context,
) -> dict[t.Table, DataFrame]:
    """A table that is left out gets no rows."""
    config, result, number = context.config, context.result, context.stamp.publish_number
    mints = config.graph.stable_id_enabled and config.graph.stable_id_mint_unclaimed_ids
    minted = stable_ids.minted_id(context.state.salt, number) if mints else F.lit(None).cast("string")
    records = stable_ids.with_stable_ids(members, inherited, minted, number).withColumn(
        "id_held_since", stable_ids.held_since(number)
    )
    clusters = stable_ids.with_stable_ids(profiles, inherited, minted, number)
    live = clusters.select("resolved_id", "stable_id", F.col("cluster_size").alias("records"), "id_issued_in")
    created = live.where(F.col("id_issued_in") == number)
    retired, events = identities.id_books(movement, live.drop("id_issued_in"), created, number, context.keep)
    shown = stable_ids.as_shown(clusters, config)
    rows = {
        t.RECORDS: records,
        t.GOLDEN: with_golden_columns(shown, config),
        t.EDGES: edge_rows(graph.accepted, config),
        t.MEMBERSHIP: stable_ids.as_shown(records, config),
        t.CLUSTERS: with_confidence(shown, config),
        t.ID_EVENTS: events,
    }
    optional = {
        t.WEAK_PAIRS: evidence.weak,
        t.REFUSALS: edge_rows(graph.refused, config, "reason") if result.links_refused else None,
        t.OVERSIZED: evidence.oversized if evidence.oversized_count else None,
        t.SKIPPED_GROUPS: _skipped_groups(evidence.oversized, context) if result.groups_skipped else None,
        t.RETIRED_IDS: retired if context.published.number else None,
    }
    return rows | {table: frame for table, frame in optional.items() if frame is not None}


def _skipped_groups(oversized: DataFrame, context: Context) -> DataFrame:
    return oversized.where(F.col("rule_id") != MODEL_RULE).select(
        identifier_type(context.config).alias("identifier_type"),
        F.col("value").alias("identifier_value_norm"),
        rule_limit(context.size_limits).alias("max_allowed"),
        F.lit("EXCEEDED_MAX_GROUP_SIZE").alias("reason"),
        *("group_size", "sample_entity_keys"),
    )
