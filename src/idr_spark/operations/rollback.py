"""Puts the outputs back as an earlier run left them, by a publish of its own."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.errors import WorkspaceError
from idr_spark.run import identities
from idr_spark.run.tracking import Tracker
from idr_spark.store import tables as t
from idr_spark.store.change_set import Stamp, changes_to
from idr_spark.store.publish import publish, recover
from idr_spark.store.scratch import Scratch
from idr_spark.store.snapshot import Snapshot, readable_version, take_snapshot
from idr_spark.store.state import Published
from idr_spark.store.store import Store
from idr_spark.threads import in_parallel
from idr_spark.transforms.frames import among, lookup, union
from idr_spark.transforms.stable_ids import IDENTITY, moves, with_past

# Restored rows get new stamps, so that whoever follows them downstream sees the rollback.
RESTAMPED = ("updated_ts", "last_seen_ts", "updated_run_id")


def rollback(store: Store, run_id: str | None, scratch: str, tracker: Tracker) -> None:
    result = tracker.result
    state, _ = recover(store)
    tracker.started_from = state.revision
    with tracker.stage("Rollback"), Scratch(store, scratch, state.revision) as keep:
        earlier = _state_after(store, run_id or state.published.previous_run_id)
        snapshot = take_snapshot(store, state.published)
        stamp = Stamp(result.run_id, result.started_at, state.published.number + 1)
        wanted = _outputs_after(earlier, snapshot)
        restored = {table: rows.drop(*RESTAMPED) for table, rows in wanted.items()}
        changes = changes_to(restored, {}, earlier.records, snapshot, stamp, keep)
        changes[t.RECORDS] = keep(changes[t.RECORDS])
        then, now = _affected(changes[t.RECORDS], wanted[t.RECORDS], snapshot, keep)
        books = _id_books(then, now, snapshot, stamp, keep, tracker)
        changes |= changes_to(books, {}, earlier.records, snapshot, stamp, keep)
        moved_on = {"number": stamp.publish_number, "run_id": result.run_id, "tables": snapshot.versions}
        result.mode_reason, result.total_entities = f"back to {earlier.run_id}", earlier.records
        publish(store, state, earlier.model_copy(update=moved_on), changes, snapshot, keep, result)
        tracker.history_written = True


def _state_after(store: Store, run_id: str | None) -> Published:
    if run_id is None:
        raise WorkspaceError("There is no earlier published run to go back to.")
    row = store.read(t.RUN_HISTORY).where(F.col("run_id") == run_id).select("published_state").head()
    if row is None or row.published_state is None:
        raise WorkspaceError(f"`{run_id}` is not a run that published anything; `idr status` lists the runs.")
    earlier = Published.model_validate_json(row.published_state)
    if earlier.erasures != store.read(t.ERASED).count():
        raise WorkspaceError(f"Someone was erased after `{run_id}`, and a rollback would bring them back.")
    return earlier


def _outputs_after(earlier: Published, snapshot: Snapshot) -> dict[t.Table, DataFrame]:
    def as_it_was(table: t.Table) -> DataFrame:
        then = earlier.tables[table.name]
        oldest = snapshot.store.commits(table, then.version)[-1]
        is_same_table = (oldest.version, oldest.mark) == (then.version, then.mark)
        rows = readable_version(snapshot.store, table, then.version) if is_same_table else None
        if rows is None:
            raise WorkspaceError(f"{table.name} as `{earlier.run_id}` left it has been vacuumed or replaced.")
        return rows

    def has_changed(table: t.Table) -> bool:
        return earlier.tables[table.name] != snapshot.versions[table.name] or table is t.RECORDS

    return in_parallel(
        as_it_was, [table for table in t.OUTPUTS if table is not t.RETIRED_IDS and has_changed(table)]
    )


def _affected(changed: DataFrame, records: DataFrame, snapshot: Snapshot, keep: Scratch) -> list[DataFrame]:
    """The restored and the present records of every cluster that holds a changed one, before or after."""
    sides = [records, snapshot.remembered(t.RECORDS)]
    if t.RECORDS in snapshot.edited:  # then the changes are against other rows than the remembered ones
        return sides
    present = among(sides[1], lookup(changed.select("entity_key"), keep), "entity_key")
    clusters = lookup(union(rows.select("resolved_id") for rows in (changed, present)).distinct(), keep)
    return [keep(among(side.select("entity_key", *IDENTITY), clusters, "resolved_id")) for side in sides]


def _id_books(
    restored: DataFrame, present: DataFrame, snapshot: Snapshot, stamp: Stamp, keep: Scratch, tracker: Tracker
) -> dict[t.Table, DataFrame]:
    """IDs issued since then retire like any others, so that every one stays known."""
    known, gone = with_past(restored.select("entity_key", "resolved_id", "stable_id"), present)
    members = keep(known)
    movement = identities.trace(moves(members, gone), members, snapshot.remembered(t.RETIRED_IDS), keep)
    identities.count_movement(movement, tracker.result)
    tracker.result.new_entities = members.where(F.col("old_resolved_id").isNull()).count()
    live = keep(members.groupBy("resolved_id", "stable_id").agg(F.count("*").alias("records")))
    retired, events = identities.id_books(movement, live, live.limit(0), stamp.publish_number, keep)
    return {t.RETIRED_IDS: retired, t.ID_EVENTS: events}
