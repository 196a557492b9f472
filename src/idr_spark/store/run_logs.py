"""Fills `run_history`, `stage_metrics`, the rule audit and `metrics_export`."""

import itertools
import json
import uuid
from typing import Any

from pyspark.sql import functions as F

from idr_spark.result import RunResult
from idr_spark.store.state import Published
from idr_spark.store.store import Store, source_column, target_column
from idr_spark.store.tables import METRICS, RULE_AUDIT, RUN_HISTORY, STAGE_METRICS, Table
from idr_spark.threads import in_parallel

GAUGES = {
    "idr_run_duration_seconds": "duration_seconds",
    "idr_entities_processed": "entities_processed",
    "idr_clusters_impacted": "clusters_impacted",
    "idr_large_clusters": "large_clusters",
    "idr_lp_iterations": "lp_iterations",
    "idr_run_failed": "failed",
}
COUNTERS = {
    "idr_edges_created": "edges_created",
    "idr_groups_skipped": "groups_skipped",
    "idr_values_excluded": "values_excluded",
}


def unused_run_id(store: Store, wanted: str) -> str:
    """A job that is retried passes the same ID again, and each attempt needs its own row."""
    alike = store.read(RUN_HISTORY).where(F.col("run_id").startswith(wanted)).select("run_id")
    used = {row.run_id for row in alike.collect()}
    return next(
        name for n in itertools.count(1) if (name := wanted if n == 1 else f"{wanted}_{n}") not in used
    )


def start_run(store: Store, result: RunResult) -> None:
    store.append(RUN_HISTORY, store.frame(RUN_HISTORY, [_history_row(result, None)]))


def end_run(store: Store, result: RunResult, published: Published | None = None) -> None:
    """Also closes the rows of older runs that died, unless this run failed or was a dry run."""
    status, started = (target_column(RUN_HISTORY, name) for name in ("status", "started_at"))
    values = {name: source_column(name) for name in RUN_HISTORY.columns}
    abandoned = {"status": F.lit("FAILED"), "error_message": F.lit("The run was killed or overtaken.")}

    def clauses(merge: Any) -> Any:
        # A run whose publish another process finished has succeeded, whatever it met itself.
        merge = merge.whenMatched(~status.startswith("SUCCESS") | F.lit(published is not None)).update(values)
        merge = merge.whenNotMatched().insert(values)
        if not result.status.startswith("SUCCESS"):
            return merge
        return merge.whenNotMatchedBySource(
            (status == "RUNNING") & (started < F.lit(result.started_at))
        ).update(abandoned)

    row = store.frame(RUN_HISTORY, [_history_row(result, published)])
    store.merge(RUN_HISTORY, row, target_column(RUN_HISTORY, "run_id") == source_column("run_id"), clauses)


def _history_row(result: RunResult, published: Published | None) -> dict[str, Any]:
    row = result.model_dump() | {
        "run_mode": result.mode,
        "duration_seconds": round(result.duration_seconds) if result.ended_at else None,
        "warnings": json.dumps(result.warnings, ensure_ascii=False) if result.warnings else None,
        "watermarks_json": json.dumps(result.watermarks, ensure_ascii=False) if result.watermarks else None,
        "created_at": result.started_at,
    }
    if published:
        versions = json.dumps({name: table.version for name, table in published.tables.items()})
        row |= {
            "publish_number": published.number,
            "table_versions": versions,
            "published_state": published.model_dump_json(),
        }
    return row


def write_details(store: Store, result: RunResult) -> None:
    run = {"run_id": result.run_id}
    times = {"started_at": result.started_at, "ended_at": result.ended_at}
    audited = {} if result.dry_run or result.failed else result.edges_by_rule
    rows: dict[Table, list[dict[str, Any]]] = {
        STAGE_METRICS: [
            run
            | stage.model_dump()
            | {"stage_name": stage.name, "stage_order": order, "duration_seconds": round(stage.seconds)}
            for order, stage in enumerate(result.stages, 1)
        ],
        RULE_AUDIT: [
            run | times | {"rule_id": rule, "edges_created": count} for rule, count in audited.items()
        ],
        METRICS: [] if result.dry_run else _metric_rows(store, result),
    }
    filled = [table for table in rows if rows[table]]
    in_parallel(lambda table: store.append(table, store.frame(table, rows[table]).coalesce(1)), filled)


def _metric_rows(store: Store, result: RunResult) -> list[dict[str, Any]]:
    dimensions = {
        "run_mode": result.mode,
        "platform": "spark",
        "status": result.status,
        "workspace": store.name,
    }
    return [
        {
            "metric_id": str(uuid.uuid4()),
            "run_id": result.run_id,
            "metric_name": name,
            "metric_value": float(getattr(result, field)),
            "metric_type": "gauge" if name in GAUGES else "counter",
            "dimensions": json.dumps(dimensions),
            "recorded_at": result.ended_at,
        }
        for name, field in (GAUGES | COUNTERS).items()
    ]
