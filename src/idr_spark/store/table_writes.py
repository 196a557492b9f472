"""Writes one table's changes. Each commit carries the publish's token, which tells it from an outside edit."""

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from idr_spark.store import tables as t
from idr_spark.store.state import Pending, TableVersion
from idr_spark.store.store import Store, source_column, target_column
from idr_spark.transforms.diff import REINSERT
from idr_spark.transforms.frames import compacted, same_values

# Below this many records, rewriting a file costs less than a deletion vector does.
LARGE_WORKSPACE = 500_000
BROADCAST_CHANGES = 600_000  # whole rows, some hundred bytes each
LARGE_TABLES = (t.RECORDS, t.GOLDEN, t.EDGES, t.MEMBERSHIP, t.CLUSTERS, t.WEAK_PAIRS)


def is_large(table: t.Table, records: int) -> bool:
    return table in LARGE_TABLES and records >= LARGE_WORKSPACE


def write_changes(store: Store, table: t.Table, rows: DataFrame, pending: Pending, salt: str) -> None:
    has_vectors = is_large(table, pending.target.records)
    if has_vectors and store.properties(table).get(t.DELETION_VECTORS) != "true":
        store.set_properties(table, {t.DELETION_VECTORS: "true"})
    done = _last_commit_mark(pending)
    once = {
        "txnAppId": f"idr_spark_{salt[:8]}",
        "txnVersion": str(pending.first_revision),
        "userMetadata": done,
    }
    if table in t.PUBLISHED_LOGS:
        store.append(table, compacted(rows, pending.writes[table.name] or pending.target.records), **once)
    elif table.name in pending.overwritten:
        store.overwrite(table, compacted(rows, pending.target.records), userMetadata=done)
    elif has_vectors:
        # A MERGE that also inserts joins outward, and so shuffles every file that it touches.
        existing = F.col("change").isin("update", "delete")
        matched = rows.where(existing)
        matched = F.broadcast(matched) if pending.writes[table.name] <= BROADCAST_CHANGES else matched
        store.merge(
            table, matched, _same_key(table, pending.token), lambda merge: _when_matched(table, merge)
        )
        store.append(table, compacted(rows.where(~existing), pending.writes[table.name]), **once)
    else:
        store.merge(
            table, rows, _same_key(table, done), lambda merge: _or_insert(table, _when_matched(table, merge))
        )


def is_written(store: Store, table: t.Table, pending: Pending) -> bool:
    base = pending.target.tables.get(table.name)
    commits = store.commits(table, base.version if base else None)
    return any(_last_commit_mark(pending) in commit.details for commit in commits)


def version_after(store: Store, table: t.Table, pending: Pending) -> TableVersion:
    base = pending.target.tables[table.name].version
    commits = store.commits(table, base)
    foreign = [c for c in commits if c.version > base and c.changes_data and pending.token not in c.details]
    return TableVersion(version=commits[0].version, mark=commits[0].mark, trusted=not foreign)


def _last_commit_mark(pending: Pending) -> str:
    return f"{pending.token}_done"


def _same_key(table: t.Table, mark: str) -> Column:
    """A MERGE takes no user metadata without a session setting, but Delta logs its condition."""
    stored, given = [target_column(table, n) for n in table.key], [source_column(n) for n in table.key]
    return ~source_column("change").isin(REINSERT, mark) & same_values(stored, given)


def _when_matched(table: t.Table, merge: Any) -> Any:
    updated = {
        name: source_column(name) for name in table.columns if name not in (*table.key, "first_seen_ts")
    }
    return merge.whenMatched(source_column("change") == "delete").delete().whenMatched().update(updated)


def _or_insert(table: t.Table, merge: Any) -> Any:
    return merge.whenNotMatched(source_column("change") != "delete").insert(
        {name: source_column(name) for name in table.columns}
    )
