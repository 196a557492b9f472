"""Keeps the workspace's tables compact: log retention, compaction, clustering and vacuum."""

from dataclasses import dataclass
from datetime import timedelta

from idr_spark.config.schema import RunSettings
from idr_spark.result import now
from idr_spark.store import tables as t
from idr_spark.store.publish import recover
from idr_spark.store.store import Store
from idr_spark.store.vacuum import vacuum
from idr_spark.threads import in_parallel

LOG_TIMES = {
    t.RUN_HISTORY: "started_at",
    t.STAGE_METRICS: "started_at",
    t.RULE_AUDIT: "started_at",
    t.METRICS: "recorded_at",
    t.SKIPPED_GROUPS: "skipped_at",
}
DRY_RUNS = (t.DRY_RUN_RESULTS, t.DRY_RUN_SUMMARY)


@dataclass(frozen=True)
class Maintained:
    table: str
    rows_expired: int
    files_before: int
    files_after: int
    vacuumed: bool


def maintain(store: Store, settings: RunSettings) -> list[Maintained]:
    recover(store)

    def tend(table: t.Table) -> Maintained:
        expired = _expire(store, table, settings)
        before = _detail(store, table)
        files = before["numFiles"]
        if files > 1 and table is not t.CHANGE_SET:
            store.execute(table, "OPTIMIZE {table}")
            files = _detail(store, table)["numFiles"]
        days = settings.rollback_days if table in t.OUTPUTS else 1 if table is t.CHANGE_SET else 7
        old_enough = before["createdAt"].astimezone() < now() - timedelta(days=days)
        if old_enough:
            vacuum(store, table, days)
        return Maintained(table.name, expired, before["numFiles"], files, old_enough)

    return list(in_parallel(tend, t.ALL_TABLES).values())


def _detail(store: Store, table: t.Table) -> dict:
    return store.spark.sql(f"DESCRIBE DETAIL {store.name_of(table)}").collect()[0].asDict()


def _expire(store: Store, table: t.Table, settings: RunSettings) -> int:
    if table not in (*LOG_TIMES, *DRY_RUNS):
        return 0
    days = settings.dry_run_retention_days if table in DRY_RUNS else settings.log_retention_days
    statement = (
        f"DELETE FROM {{table}} WHERE {LOG_TIMES.get(table, 'created_at')} < CAST({{before}} AS TIMESTAMP)"
    )
    deleted = store.execute(table, statement, before=(now() - timedelta(days=days)).isoformat())
    return max(0, deleted[0].num_affected_rows)
