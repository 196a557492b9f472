"""Publishes a run: claim the state row, write each table once, release the row.

Every write can be repeated, so a publish that was cut short is finished by whoever comes next.
"""

import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from pyspark.sql import DataFrame

from idr_spark.erasure.purge import purge_erased
from idr_spark.errors import OverlapError
from idr_spark.result import RunResult
from idr_spark.store import change_set, run_logs
from idr_spark.store.scratch import Scratch
from idr_spark.store.snapshot import Snapshot
from idr_spark.store.state import Pending, Published, State
from idr_spark.store.store import Store
from idr_spark.store.table_writes import is_written, version_after, write_changes
from idr_spark.store.tables import (
    EDGES,
    ID_EVENTS,
    OUTPUTS,
    PUBLISHED_LOGS,
    RUN_STATE,
    Table,
)
from idr_spark.store.views import GOLDEN_VIEW, create_view, golden_view
from idr_spark.threads import in_parallel, together

# Too short for another process to take over, finish and publish again. Until then, both write the same rows.
OWNED_FOR_SECONDS = 3

LOST = "Another run published first, so this one changed nothing. Run again to pick up anything newer."
TAKEN_OVER = "Another command took over while this run was publishing, and finishes the work."


def publish(
    store: Store,
    state: State,
    target: Published,
    changes: change_set.Changes,
    snapshot: Snapshot,
    keep: Scratch,
    result: RunResult,
) -> None:
    """`state` is the one that the run started from, and `snapshot` the tables as it found them."""
    empty, run_state_version = snapshot.empty, snapshot.run_state_version
    # A first publish has nothing to protect: if it is cut short, the next run computes the same again.
    stored = bool(state.published.number) or not empty >= set(OUTPUTS)
    writes = {table.name: 0 for table in changes}
    if stored:
        changes, counts = change_set.materialized(changes, keep)
        result.edges_updated = counts[EDGES, "update"]
        writes = {table.name: sum(n for (of, _), n in counts.items() if of is table) for table in changes}
        if changes:
            change_set.save(store, changes, counts.total(), keep.token, target.number)
    pending = Pending(
        token=keep.token,
        first_revision=state.revision + 1,
        target=target,
        writes=writes,
        overwritten=[table.name for table in empty],
        stored=stored,
        purge=target.erasures != state.published.erasures,
        result=result,
        run_state_version=run_state_version,
    )
    _finish(store, _claim(store, state, pending), changes.__getitem__, list(changes))
    keep.drop_leftovers()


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
        ID_EVENTS, "DELETE FROM {table} WHERE publish_number = {number}", number=pending.target.number
    )
    forgetful = state.published.model_copy(update={"fingerprints": {}})
    released = _release(store, claimed, forgetful)
    return released, f"The interrupted publish of {pending.result.run_id} is redone."


def _claim(store: Store, state: State, pending: Pending) -> State:
    owned = pending.model_copy(update={"owner": uuid.uuid4().hex})
    claimed = state.model_copy(update={"revision": state.revision + 1, "pending": owned})
    if not store.swap_state(state.revision, claimed):
        raise OverlapError(LOST)
    return claimed


def _release(store: Store, claimed: State, published: Published) -> State:
    released = State(salt=claimed.salt, revision=claimed.revision + 1, published=published, pending=None)
    if not store.swap_state(claimed.revision, released):
        raise OverlapError(TAKEN_OVER)
    return released


def _unwritten(store: Store, pending: Pending) -> list[Table]:
    tables = [table for table in (*OUTPUTS, *PUBLISHED_LOGS) if table.name in pending.writes]
    written = in_parallel(lambda table: is_written(store, table, pending), tables)
    return [table for table in tables if not written[table]]


def _finish(
    store: Store, claimed: State, rows: Callable[[Table], DataFrame], unwritten: list[Table]
) -> State:
    pending = claimed.pending
    assert pending

    confirmed_at = 0.0

    def still_owned() -> None:
        nonlocal confirmed_at
        if (asked_at := time.time()) - confirmed_at > OWNED_FOR_SECONDS:
            if (current := store.state().pending) is None or current.owner != pending.owner:
                raise OverlapError(TAKEN_OVER)
            confirmed_at = asked_at

    owned = store.checking(still_owned)
    in_parallel(lambda table: write_changes(owned, table, rows(table), pending, claimed.salt), unwritten)
    written = [table for table in OUTPUTS if table.name in pending.writes]
    versions = in_parallel(lambda table: version_after(store, table, pending), written)
    target = pending.target.model_copy(deep=True)
    target.tables |= {table.name: version for table, version in versions.items()}
    if pending.purge:
        purge_erased(owned, claimed.salt)
        for table, (latest,) in in_parallel(store.commits, OUTPUTS).items():
            target.tables[table.name].version, target.tables[table.name].mark = latest.version, latest.mark
    if target.golden_fields != claimed.published.golden_fields:
        create_view(store, "out", GOLDEN_VIEW, golden_view(store, target.golden_fields))
    pending.result.succeed()
    together(
        lambda: _write_watermarks(owned, target, pending.run_state_version),
        lambda: run_logs.end_run(owned, pending.result, target),
    )
    return _release(store, claimed, target)


def _write_watermarks(store: Store, target: Published, version_read: int | None) -> None:
    """Not over a watermark that somebody has reset during the run: the next run must see that."""
    if version_read is not None and any(c.changes_data for c in store.commits(RUN_STATE, version_read)[:-1]):
        return
    run = {"last_run_id": target.run_id, "last_run_ts": datetime.now(UTC)}
    rows = [
        {"table_id": name, "last_watermark_value": at.watermark} | run for name, at in target.sources.items()
    ]
    store.overwrite(RUN_STATE, store.frame(RUN_STATE, rows).coalesce(1))
