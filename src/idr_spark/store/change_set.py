"""The rows that a publish writes, stored first so that any process can finish it."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from math import isclose

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.store.snapshot import Snapshot
from idr_spark.store.store import Store
from idr_spark.store.table_writes import is_large
from idr_spark.store.tables import CHANGE_SET, PUBLISHED_LOGS, Table
from idr_spark.threads import in_parallel
from idr_spark.transforms.diff import diff, sparse_diff
from idr_spark.transforms.frames import Keep, union

TIME_STAMPS = ("updated_ts", "first_seen_ts", "last_seen_ts", "created_at", "skipped_at")
ROWS_PER_FILE = 200_000
RUN_STAMPS = ("updated_run_id", "run_id")

Changes = dict[Table, DataFrame]  # a table's columns, and `change`: insert, update or delete


@dataclass(frozen=True)
class Stamp:
    run_id: str
    time: datetime
    publish_number: int


def changes_to(
    wanted: dict[Table, DataFrame],
    replaced: dict[Table, DataFrame],
    records: int,
    snapshot: Snapshot,
    stamp: Stamp,
    keep: Keep,
) -> Changes:
    """`replaced` is the part of a table that `wanted` replaces. Of a table that it lacks, that is all.

    `records` is their number after the publish. Where that moves by much, few checksums would be equal.
    """

    def of_table(table: Table) -> DataFrame:
        if table in snapshot.empty or table in PUBLISHED_LOGS:
            return stamped(table, wanted[table], stamp).withColumn("change", F.lit("insert"))
        given = set(wanted[table].columns)
        rows = wanted[table].select(*(name for name in table.columns if name in given))
        if table in replaced:
            found = diff(rows, replaced[table], table.key)
        elif is_large(table, records) and isclose(records, snapshot.published.records, rel_tol=0.02):
            found = sparse_diff(rows, snapshot.held(table), table.key, records, keep)
        else:
            found = diff(rows, snapshot.held(table), table.key)
        return stamped(table, found, stamp, "change")

    return in_parallel(of_table, wanted)


def stamped(table: Table, rows: DataFrame, stamp: Stamp, *extra: str) -> DataFrame:
    stamps = dict.fromkeys(TIME_STAMPS, stamp.time) | dict.fromkeys(RUN_STAMPS, stamp.run_id)
    values = stamps | {"publish_number": stamp.publish_number}
    given = set(rows.columns)
    columns = [
        (F.col(name) if name in given else F.lit(values[name])).cast(kind).alias(name)
        for name, kind in table.columns.items()
    ]
    return rows.select(*columns, *extra)


def materialized(changes: Changes, keep: Keep) -> tuple[Changes, Counter[tuple[Table, str]]]:
    """The changes of the tables that have any, and their numbers by table and kind."""
    # One plan for each table: Spark plans a query again after each stage, so one large plan is slower.
    kept = in_parallel(lambda table: keep(changes[table]), changes)
    kinds = union(frame.select(F.lit(table.name).alias("target"), "change") for table, frame in kept.items())
    by_name = {table.name: table for table in kept}
    counts = Counter(
        {(by_name[name], kind): n for name, kind, n in kinds.groupBy("target", "change").count().collect()}
    )
    return {table: kept[table] for table in kept if any(table is changed for changed, _ in counts)}, counts


def save(store: Store, changes: Changes, count: int, token: str, publish_number: int) -> None:
    """Stores `count` changes in place of those of finished publishes."""
    rows = union(
        frame.select(F.lit(table.name).alias("target"), "change", F.struct(*table.columns).alias(table.name))
        for table, frame in changes.items()
    ).withColumns({"publish_number": F.lit(publish_number).cast("long"), "token": F.lit(token)})
    replaced = (F.col("publish_number") < publish_number) | (F.col("token") == token)
    store.overwrite(CHANGE_SET, rows.coalesce(1 + count // ROWS_PER_FILE), replaced)


def load(store: Store, table: Table, token: str) -> DataFrame:
    return _own_rows(store, token).where(F.col("target") == table.name).select(f"{table.name}.*", "change")


def is_saved(store: Store, token: str) -> bool:
    try:
        return bool(_own_rows(store, token).select(F.max(F.length("change"))).collect()[0][0])
    except Exception:  # its files are gone
        return False


def _own_rows(store: Store, token: str) -> DataFrame:
    return store.read(CHANGE_SET).where(F.col("token") == token)
