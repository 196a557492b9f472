"""Times a run's stages, shows its progress, and records how it ended."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from idr_spark.errors import ERASURE_PENDING, IdrError, OverlapError, RunError
from idr_spark.result import RunResult, Stage, now
from idr_spark.spark_errors import describe
from idr_spark.store import run_logs
from idr_spark.store.erased import is_unfinished
from idr_spark.store.publish import LOST
from idr_spark.store.store import Store
from idr_spark.threads import together

# Called when a stage starts, and again with `ended_at` set when it ends.
Progress = Callable[[Stage], None]


class Tracker:
    def __init__(self, result: RunResult, progress: Progress) -> None:
        self.result = result
        self.history_written = False  # a publish writes the run's row itself
        self.started_from: int | None = None  # the state's revision
        self._progress = progress

    @contextmanager
    def stage(self, name: str) -> Iterator[Stage]:
        stage = Stage(name=name)
        self.result.stages.append(stage)
        self._progress(stage)
        try:
            yield stage
        finally:
            stage.ended_at = now()
            self._progress(stage)


@contextmanager
def tracked(
    store: Store, mode: str, dry_run: bool, run_id: str | None, progress: Progress
) -> Iterator[Tracker]:
    fresh_id = f"{'dry_run' if dry_run else 'run'}_{uuid.uuid4().hex}"
    result = RunResult(
        run_id=run_logs.unused_run_id(store, run_id) if run_id else fresh_id, mode=mode, dry_run=dry_run
    )
    run_logs.start_run(store, result)
    tracker = Tracker(result, progress)
    try:
        yield tracker
    except BaseException as error:
        if not isinstance(error, Exception | KeyboardInterrupt):
            raise
        failure = _for_users(store, tracker, error)
        with suppress(Exception):
            if isinstance(failure, IdrError) and is_unfinished(store):
                failure.args = (f"{failure} {ERASURE_PENDING}",)
        result.status, result.ended_at = "FAILED", now()
        result.error_stage, result.error_message = (
            result.stages[-1].name if result.stages else None,
            describe(failure),
        )
        with suppress(Exception):  # the first error is the one to report
            together(lambda: run_logs.end_run(store, result), lambda: run_logs.write_details(store, result))
        if failure is error:
            raise
        raise failure from (error if os.environ.get("IDR_DEBUG") else None)  # Spark's message may quote a row
    result.succeed()
    together(
        lambda: None if tracker.history_written else run_logs.end_run(store, result),
        lambda: run_logs.write_details(store, result),
    )


def _for_users(store: Store, tracker: Tracker, error: BaseException) -> BaseException:
    if isinstance(error, IdrError | KeyboardInterrupt):
        return error
    with suppress(Exception):  # the winner of an overlap drops the loser's scratch from under it
        state = store.state()
        is_own = state.pending and state.pending.result.run_id == tracker.result.run_id
        if tracker.started_from not in (None, state.revision) and not is_own:
            return OverlapError(LOST)
    stage = tracker.result.stages[-1].name if tracker.result.stages else "Start"
    return RunError(f"The run failed in the stage {stage}: {describe(error)}")
