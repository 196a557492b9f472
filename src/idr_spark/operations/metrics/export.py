"""Reads the metrics that are waiting, and marks them once a sender has had them accepted."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.operations.metrics.metric import Metric, Sender, metric_from
from idr_spark.store.setup import require_workspace
from idr_spark.store.store import Store
from idr_spark.store.tables import METRICS, RUN_HISTORY

BATCH_ROWS = 1000

# The predecessor wrote no metric_id, so its rows are known by what they hold.
ROW_ID = (
    "coalesce(metric_id, md5(concat_ws('|', run_id, metric_name, CAST(metric_value AS STRING), dimensions)))"
)
MARK = (
    "UPDATE {table} SET exported_at = current_timestamp() "
    f"WHERE exported_at IS NULL AND array_contains(split({{digests}}, ','), md5({ROW_ID}))"
)


def export_metrics(store: Store, send: Sender, run_id: str | None = None) -> int:
    """Sends every waiting row, oldest first, and returns how many. A kill may send one batch twice."""
    require_workspace(store)
    exported = 0
    while True:
        waiting = _rows(store).where(F.col("exported_at").isNull())
        if run_id:
            waiting = waiting.where(F.col("run_id") == run_id)
        oldest = waiting.orderBy(F.asc_nulls_first("recorded_at"), "metric_id").limit(BATCH_ROWS)
        rows = oldest.toArrow().to_pylist()
        if rows:
            send([metric_from(row, store.name) for row in rows])
            store.execute(METRICS, MARK, digests=",".join(row["digest"] for row in rows))
        exported += len(rows)
        if len(rows) < BATCH_ROWS:
            return exported


def latest_exported(store: Store) -> list[Metric]:
    """Oldest first. A scrape endpoint that restarts shows these until the next run."""
    require_workspace(store)
    exported = _rows(store).where(F.col("exported_at").isNotNull())
    newest = exported.orderBy(F.desc_nulls_last("recorded_at"), "metric_id").limit(BATCH_ROWS)
    return [metric_from(row, store.name) for row in reversed(newest.toArrow().to_pylist())]


def _rows(store: Store) -> DataFrame:
    """The predecessor wrote no `recorded_at` either; the end of the run stands in for it."""
    ends = store.read(RUN_HISTORY).groupBy("run_id").agg(F.max("ended_at").alias("run_ended_at"))
    rows = store.read(METRICS).where("metric_name IS NOT NULL AND metric_value IS NOT NULL")
    return rows.join(ends, "run_id", "left").select(
        F.expr(ROW_ID).alias("metric_id"),
        F.md5(F.expr(ROW_ID)).alias("digest"),
        *("run_id", "metric_name", "metric_value", "metric_type", "dimensions", "exported_at"),
        F.coalesce("recorded_at", "run_ended_at").alias("recorded_at"),
    )
