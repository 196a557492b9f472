"""Reports what a run would change."""

from pyspark.sql import DataFrame

from idr_spark.run.context import Context
from idr_spark.store.change_set import stamped
from idr_spark.store.tables import DRY_RUN_RESULTS, DRY_RUN_SUMMARY


def report(record_changes: DataFrame | None, context: Context) -> None:
    store, result = context.store, context.result
    if record_changes is not None:
        store.append(DRY_RUN_RESULTS, stamped(DRY_RUN_RESULTS, record_changes, context.stamp))
    summary = result.model_dump() | {
        "unchanged_entities": result.total_entities - result.new_entities - result.moved_entities,
        "largest_proposed_cluster": result.largest_cluster,
        "edges_would_create": result.edges_created,
        "groups_would_skip": result.groups_skipped,
        "values_would_exclude": result.values_excluded,
        "execution_time_seconds": round(result.duration_seconds),
        "created_at": result.started_at,
    }
    store.append(DRY_RUN_SUMMARY, store.frame(DRY_RUN_SUMMARY, [summary]))
