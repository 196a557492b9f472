"""Publishes a run: claim the state row, write each table once, release the row.

Every write can be repeated, so a publish that was cut short is finished by whoever comes next.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from idr_spark.errors import OverlapError
from idr_spark.run.result import RunResult
from idr_spark.store import change_set, run_logs
from idr_spark.store.purge import purge_erased
from idr_spark.store.scratch import Scratch
from idr_spark.store.state import Pending, Published, State, TableVersion
from idr_spark.store.store import Store, source_column, target_column
from idr_spark.store.tables import (
    DELETION_VECTORS,
    EDGES,
    ID_EVENTS,
    LARGE_TABLES,
    LARGE_WORKSPACE,
    OUTPUTS,
    PUBLISHED_LOGS,
    RUN_STATE,
    Table,
)
from idr_spark.store.views import GOLDEN_VIEW, create_view, golden_view
from idr_spark.threads import in_parallel, together
from idr_spark.transforms.diff import REINSERT

LOST = "Another run published first, so this one changed nothing. Run again to pick up anything newer."
TAKEN_OVER = "Another command took over while this run was publishing, and finishes the work."


def publish(
    store: Store,
    state: State,
    target: Published,
    changes: change_set.Changes,
    empty: set[Table],
    keep: Scratch,
    result: RunResult,
) -> None:
    """`state` is the one that the run started from, and `empty` the tables that it found empty."""
    # A first publish has nothing to protect: if it is cut short, the next run computes the same again.
    stored = bool(state.published.number) or not empty >= set(OUTPUTS)
    if stored:
        changes, counts = change_set.materialized(changes, keep)
        result.edges_updated = counts[EDGES, "update"]
        if changes:
            change_set.save(store, changes, counts.total(), keep.token, target.number)
    writes = {table.name: _method(table, empty) for table in changes}
    purge = target.erasures != state.published.erasures
    pending = Pending(
        token=keep.token,
        first_revision=state.revision + 1,
        target=target,
        writes=writes,
        stored=stored,
        purge=purge,
        result=result,
    )
    _finish(store, _claim(store, state, pending), changes.__getitem__, list(changes))
    keep.drop_others()


def recover(store: Store) -> tuple[State, str | None]:
    """Takes over any pending publish. Gives the state to start from, and what was done."""
    state = store.state()
    if (pending := state.pending) is None:
        return state, None
    claimed = _claim(store, state, pending)
    unwritten = _unwritten(store, pending)
    if not unwritten or (pending.stored and change_set.is_saved(store, pending.token)):
        released = _finish(store, claimed, partial(change_set.load, store, token=pending.token), unwritten)
        return released, f"Finished the interrupted publish of {pending.result.run_id}."
    # The outputs now count as edited, so the next run is FULL and compares with what they really hold.
    store.execute(
        ID_EVENTS, "DELETE FROM {table} WHERE publish_number = :number", number=pending.target.number
    )
    forgetful = state.published.model_copy(update={"fingerprints": {}})
    return _release(
        store, claimed, forgetful
    ), f"The interrupted publish of {pending.result.run_id} is redone."


def _method(table: Table, empty: set[Table]) -> str:
    return "append" if table in PUBLISHED_LOGS else "overwrite" if table in empty else "merge"


def _claim(store: Store, state: State, pending: Pending) -> State:
    claimed = state.model_copy(update={"revision": state.revision + 1, "pending": pending})
    if not store.swap_state(state.revision, claimed):
        raise OverlapError(LOST)
    return claimed


def _release(store: Store, claimed: State, published: Published) -> State:
    released = State(salt=claimed.salt, revision=claimed.revision + 1, published=published, pending=None)
    if not store.swap_state(claimed.revision, released):
        raise OverlapError(TAKEN_OVER)
    return released


def _unwritten(store: Store, pending: Pending) -> list[Table]:
    def is_written(table: Table) -> bool:
        base = pending.target.tables.get(table.name)
        commits = store.commits(table, base.version if base else None)
        return any(pending.token in commit.details for commit in commits)

    tables = [table for table in (*OUTPUTS, *PUBLISHED_LOGS) if table.name in pending.writes]
    written = in_parallel(is_written, tables)
    return [table for table in tables if not written[table]]


def _finish(
    store: Store, claimed: State, rows: Callable[[Table], DataFrame], unwritten: list[Table]
) -> State:
    pending = claimed.pending
    assert pending

    def still_owned() -> None:
        if store.state().revision != claimed.revision:
            raise OverlapError(TAKEN_OVER)

    def write(table: Table) -> None:
        still_owned()
        if table in LARGE_TABLES and pending.target.records >= LARGE_WORKSPACE:
            _enable_deletion_vectors(store, table)
        _write(store, table, rows(table), pending, claimed.salt)

    in_parallel(write, unwritten)
    written = [table for table in OUTPUTS if table.name in pending.writes]
    versions = in_parallel(lambda table: _version_after(store, table, pending), written)
    target = pending.target.model_copy(deep=True)
    target.tables |= {table.name: version for table, version in versions.items()}
    if pending.purge:
        purge_erased(store, claimed.salt, still_owned)
        for table, (latest,) in in_parallel(store.commits, OUTPUTS).items():
            target.tables[table.name] = target.tables[table.name].model_copy(
                update={"version": latest.version, "mark": latest.mark}
            )
    still_owned()
    if target.golden_fields != claimed.published.golden_fields:
        create_view(store, "out", GOLDEN_VIEW, golden_view(store, target.golden_fields))
    pending.result.succeed()
    together(
        lambda: _write_watermarks(store, target), lambda: run_logs.end_run(store, pending.result, target)
    )
    return _release(store, claimed, target)


def _write(store: Store, table: Table, rows: DataFrame, pending: Pending, salt: str) -> None:
    """Each kind of write leaves the token in the table's log, which tells it from an outside edit."""
    match pending.writes[table.name]:
        case "append":
            once = {"txnAppId": f"idr_spark_{salt[:8]}", "txnVersion": str(pending.first_revision)}
            store.append(table, rows, userMetadata=pending.token, **once)
        case "overwrite":
            store.overwrite(table, rows, userMetadata=pending.token)
        case _:
            on = ~source_column("change").isin(REINSERT, pending.token)
            for name in table.key:
                on &= target_column(table, name).eqNullSafe(source_column(name))
            store.merge(table, rows, on, partial(_upsert_or_delete, table))


def _enable_deletion_vectors(store: Store, table: Table) -> None:
    if store.properties(table).get(DELETION_VECTORS) != "true":
        store.set_properties(table, {DELETION_VECTORS: "true"})


def _upsert_or_delete(table: Table, merge: Any) -> Any:
    values = {name: source_column(name) for name in table.columns}
    updated = {name: value for name, value in values.items() if name not in (*table.key, "first_seen_ts")}
    deleted = source_column("change") == "delete"
    return (
        merge.whenMatched(deleted)
        .delete()
        .whenMatched()
        .update(updated)
        .whenNotMatched(~deleted)
        .insert(values)
    )


def _version_after(store: Store, table: Table, pending: Pending) -> TableVersion:
    base = pending.target.tables[table.name].version
    commits = store.commits(table, base)
    foreign = [c for c in commits if c.version > base and c.changes_data and pending.token not in c.details]
    return TableVersion(version=commits[0].version, mark=commits[0].mark, trusted=not foreign)


def _write_watermarks(store: Store, target: Published) -> None:
    run = {"last_run_id": target.run_id, "last_run_ts": datetime.now(UTC)}
    rows = [
        {"table_id": name, "last_watermark_value": at.watermark} | run for name, at in target.sources.items()
    ]
    store.overwrite(RUN_STATE, store.frame(RUN_STATE, rows).coalesce(1))
