"""Gets a run ready: finishes any pending publish, reads the settings, and decides on the mode."""

from dataclasses import replace

from idr_spark.config.checks import warnings
from idr_spark.config.files import checked
from idr_spark.config.schema import Config
from idr_spark.errors import WorkspaceError
from idr_spark.run.context import Context, RunOptions
from idr_spark.run.tracking import Tracker
from idr_spark.store.erased import read_erasures
from idr_spark.store.meta import read_meta
from idr_spark.store.publish import recover
from idr_spark.store.scratch import Scratch
from idr_spark.store.snapshot import take_snapshot
from idr_spark.store.store import Store
from idr_spark.store.tables import RUN_STATE


def start(store: Store, config: Config | None, options: RunOptions, tracker: Tracker) -> Context:
    result = tracker.result
    with tracker.stage("Preflight"):
        state, recovered = (store.state(), None) if options.dry_run else recover(store)
        tracker.started_from = state.revision
        config = config or checked(read_meta(store).rows)
        if not config.active_sources:
            raise WorkspaceError(
                f"The workspace `{store.name}` has no active source; apply a configuration first."
            )
        result.warnings += [*filter(None, [recovered]), *warnings(config)]
        erasures = read_erasures(store)
        keep = Scratch(store, config.settings.scratch, state.revision)
        context = Context(
            store, config, None, options, state, take_snapshot(store, state.published), erasures, keep, result
        )
    if config.modeling:
        from idr_spark.run.models import model_for_run

        context = replace(context, model=model_for_run(store, config, tracker))
    choose_mode(context)
    return context


def choose_mode(context: Context) -> None:
    result = context.result
    if result.mode == "INCR" and (reason := _reason_for_full(context)):
        result.mode, result.mode_reason = "FULL", reason


def _reason_for_full(context: Context) -> str | None:
    """Why the stored state cannot be built upon, or None if it can."""
    published = context.published
    if not published.number:
        return "there is no earlier run"
    if not published.is_whole or context.state.pending:
        return "an earlier publish was left unfinished"
    if changed := [
        name for name, mark in context.fingerprints.items() if published.fingerprints.get(name) != mark
    ]:
        return f"the {' and '.join(changed)} changed"
    if context.snapshot.edited:
        return f"{', '.join(table.name for table in context.snapshot.edited)} changed outside a run"
    rows = context.store.read(RUN_STATE).toArrow().to_pylist()
    stored = {(row["table_id"], row["last_watermark_value"]) for row in rows}
    if reset := [
        name for name, position in published.sources.items() if (name, position.watermark) not in stored
    ]:
        return f"the watermark of {', '.join(reset)} was reset"
    return None
