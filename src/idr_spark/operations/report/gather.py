"""Reads the report's data. Every query ends in an aggregate or a limit, so the driver holds little."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.operations.report import data
from idr_spark.result import now
from idr_spark.store import tables as t
from idr_spark.store.models import model_versions
from idr_spark.store.store import Store
from idr_spark.threads import in_parallel
from idr_spark.transforms.edges import MUST_LINK
from idr_spark.transforms.identifiers import MODEL_RULE

RUNS = 30
LISTED = 10
CLUSTERS_DRAWN = 4
LINKS_READ = 500  # for each cluster
COMMON_FROM = 20  # records that share a value


def gather(store: Store) -> data.ReportData:
    parts = (_clusters, _problems, _rules, _pairs, _runs, _sizes, _model)
    found: dict[str, Any] = {}
    for part in in_parallel(lambda read: read(store), parts).values():
        found |= part
    return data.ReportData(store.name, now(), **found)


def _as[Item](kind: Callable[..., Item], frame: DataFrame) -> list[Item]:
    """Arrow gives times in UTC, where `collect` would give them in the driver's zone."""
    names = [field.name for field in fields(kind) if field.name in frame.columns]  # type: ignore[arg-type]
    return [kind(**row) for row in frame.select(*names).toArrow().to_pylist()]


def _runs(store: Store) -> dict[str, Any]:
    runs = _as(data.Run, store.read(t.RUN_HISTORY).orderBy(F.desc("started_at"), "run_id").limit(RUNS))
    stages = store.read(t.STAGE_METRICS).where(F.col("run_id").isin([run.run_id for run in runs]))
    exact = (F.unix_millis("ended_at") - F.unix_millis("started_at")) / 1000
    timed = stages.withColumn("seconds", F.coalesce(exact, F.col("duration_seconds").cast("double")))
    return {"runs": runs, "stages": _as(data.StageTime, timed.orderBy("stage_order")) if runs else []}


def _sizes(store: Store) -> dict[str, Any]:
    health = store.spark.table(store.qualified("out", "v_cluster_health"))
    return {"sizes": _as(data.SizeBucket, health.orderBy("size_bucket"))}


def _evidence(store: Store) -> DataFrame:
    def marked(table: t.Table, refused: bool) -> DataFrame:
        return store.read(table).select(*t.EDGE_KEY, F.lit(refused).alias("is_refused"))

    return marked(t.EDGES, False).union(marked(t.REFUSALS, True))


def _rules(store: Store) -> dict[str, Any]:
    """A rule that links nothing is listed too: that is the finding."""
    active = store.read(t.CONFIG_TABLES["rule"]).where("is_active IS NOT FALSE")
    declared = active.select("rule_id", "identifier_type", F.lit(None).cast("boolean").alias("is_refused"))
    by_rule = _evidence(store).select(*declared.columns).union(declared).groupBy("rule_id")
    effects = by_rule.agg(
        F.max("identifier_type").alias("identifier_type"),
        F.count_if(~F.col("is_refused")).alias("links"),
        F.count_if("is_refused").alias("refused"),
    )
    return {"rules": _as(data.RuleEffect, effects.orderBy(F.desc("links"), "rule_id"))}


def _problems(store: Store) -> dict[str, Any]:
    by_rules = ~F.col("rule_id").isin(MODEL_RULE, MUST_LINK)
    value = F.col("identifier_value_norm").alias("value")
    # A value's evidence is a star, so it has one holder more than it has rows.
    stars = _evidence(store).where(by_rules).groupBy("rule_id", value, "left_entity_key")
    shared = stars.agg((F.count("*") + 1).alias("records"), F.count_if("is_refused").alias("refused"))
    suspect = shared.where((F.col("refused") > 0) | (F.col("records") >= COMMON_FROM))
    oversized = store.read(t.OVERSIZED).where(by_rules)
    kinds = (
        oversized.withColumns(
            {"records": F.col("group_size"), "refused": F.lit(0), "oversized": F.lit(True)}
        ),
        suspect.withColumn("oversized", F.lit(False)),
    )
    worst = (kind.orderBy(F.desc("records"), "rule_id", "value").limit(LISTED) for kind in kinds)
    return {"problems": [problem for frame in worst for problem in _as(data.ProblemValue, frame)]}


def _pairs(store: Store) -> dict[str, Any]:
    pairs = store.spark.table(store.qualified("out", "doubtful_pairs"))
    closest = pairs.orderBy(F.desc("doubt"), "left_entity_key", "right_entity_key").limit(LISTED)
    return {"pairs": _as(data.DoubtfulPair, closest)}


def _model(store: Store) -> dict[str, Any]:
    in_use = model_versions(store, 1)
    return {"model_version": in_use[0].version, "model": in_use[0].model} if in_use else {}


def _clusters(store: Store) -> dict[str, Any]:
    linked = store.read(t.CLUSTERS).where(F.col("cluster_size") > 1)
    by_size = (F.desc("cluster_size"), F.asc("resolved_id"))
    orders = {"largest": by_size, "doubtful": (F.asc_nulls_last("confidence_score"), *by_size)}
    chosen = {
        name: _as(data.Cluster, linked.orderBy(*order).limit(CLUSTERS_DRAWN))
        for name, order in orders.items()
    }
    links = _links(store, [cluster.resolved_id for clusters in chosen.values() for cluster in clusters])
    return {
        name: [replace(cluster, links=links[cluster.resolved_id]) for cluster in clusters]
        for name, clusters in chosen.items()
    }


def _links(store: Store, resolved_ids: list[str]) -> dict[str, list[data.Link]]:
    links: dict[str, list[data.Link]] = defaultdict(list)
    if not resolved_ids:
        return links
    members = store.read(t.MEMBERSHIP).where(F.col("resolved_id").isin(resolved_ids))
    ends = members.select(F.col("entity_key").alias("left_entity_key"), "resolved_id")
    position = F.row_number().over(Window.partitionBy("resolved_id").orderBy(*t.EDGE_KEY[1:], "rule_id"))
    inside = store.read(t.EDGES).join(ends, "left_entity_key", "inner").withColumn("position", position)
    for row in sorted(inside.where(F.col("position") <= LINKS_READ).collect(), key=lambda row: row.position):
        links[row.resolved_id].append(
            data.Link(
                row.left_entity_key, row.right_entity_key, row.rule_id, row.identifier_value_norm, row.score
            )
        )
    return links
