"""The state of a workspace and its latest runs."""

import json
from typing import Any

from pyspark.sql import functions as F

from idr_spark.sources.reader import table_name
from idr_spark.store import tables as t
from idr_spark.store.store import Store
from idr_spark.threads import in_parallel

RUN_COLUMNS = (
    *("run_id", "run_mode", "mode_reason", "status", "started_at", "duration_seconds", "entities_processed"),
    *("clusters_impacted", "publish_number", "warnings", "error_stage", "error_message"),
)


def status(store: Store, runs: int = 10) -> dict[str, Any]:
    latest = store.read(t.RUN_HISTORY).orderBy(F.desc("started_at")).select(*RUN_COLUMNS).limit(runs)
    reads: dict[str, Any] = {
        "state": store.state,
        "sources": store.read(t.CONFIG_TABLES["source_table"]).collect,
        "erasures": store.read(t.ERASED).count,
        "runs": lambda: latest.toArrow().to_pylist(),
    }
    found = in_parallel(lambda name: reads[name](), reads)
    state, published = found["state"], found["state"].published
    active = [source for source in found["sources"] if source.is_active is not False]
    bound = bool(active) and all(_is_bound(store, source.table_fqn) for source in active)
    return {
        "workspace": store.name,
        "state": "ready" if bound else "pending_reference",
        "format_version": state.format_version,
        "records": published.records,
        "published_run_id": published.run_id,
        "publish_number": published.number,
        "unfinished_publish": state.pending.result.run_id if state.pending else None,
        "unfinished_erasure": found["erasures"] != published.erasures,
        "sources": {
            name: {"records": at.records, "watermark": at.watermark.isoformat(), "delta_version": at.version}
            for name, at in published.sources.items()
        },
        "runs": [
            run
            | {
                "started_at": run["started_at"] and run["started_at"].isoformat(),
                "warnings": json.loads(run["warnings"] or "[]"),
            }
            for run in found["runs"]
        ],
    }


def _is_bound(store: Store, table_fqn: str | None) -> bool:
    return table_fqn is None or store.spark.catalog.tableExists(table_name(table_fqn, store.catalog))
