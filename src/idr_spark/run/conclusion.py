"""The state that a run leaves behind, with a publish or with nothing to do."""

from collections import Counter

from pyspark.sql import DataFrame

from idr_spark.config.golden_fields import included_names
from idr_spark.run import dry_run
from idr_spark.run.context import Context
from idr_spark.sources.extract import Extract
from idr_spark.store.change_set import changes_to
from idr_spark.store.publish import publish
from idr_spark.store.state import Published
from idr_spark.store.tables import OUTPUTS, Table


def next_state(extract: Extract, records: Counter[str], context: Context) -> Published:
    before = context.published
    sources = {
        name: at.model_copy(update={"records": records[name]}) for name, at in extract.positions.items()
    }
    after = Published(
        number=before.number + 1,
        run_id=context.result.run_id,
        previous_run_id=before.run_id,
        fingerprints=context.fingerprints,
        overrides=context.overrides,
        erasures=context.erasures.count,
        golden_fields=included_names(context.config),
        attributes=context.config.attribute_names,
        sources=sources,
        tables=context.snapshot.versions,
    )
    _report_state(after, context)
    return after


def nothing_changed(extract: Extract, context: Context) -> None:
    """Remembers the Delta versions that were found to hold nothing new, so that the next run skips them."""
    before = context.published
    _report_state(before, context)
    if context.options.dry_run:
        dry_run.report(None, context)
        return
    sources = {
        n: at.model_copy(update={"watermark": before.sources[n].watermark})
        for n, at in extract.positions.items()
    }
    if sources != before.sources:
        moved_on = context.state.model_copy(
            update={"published": before.model_copy(update={"sources": sources})}
        )
        context.store.swap_state(context.state.revision, moved_on)


def publish_rows(
    wanted: dict[Table, DataFrame], replaced: dict[Table, DataFrame], target: Published, context: Context
) -> None:
    snapshot, store = context.snapshot, context.store
    emptied = {table: store.frame(table) for table in OUTPUTS if table not in snapshot.empty}
    changes = changes_to(emptied | wanted, replaced, target.records, snapshot, context.stamp, context.keep)
    publish(store, context.state, target, changes, snapshot, context.keep, context.result)


def _report_state(state: Published, context: Context) -> None:
    context.result.total_entities = state.records
    context.result.watermarks = {
        name: f"{at.watermark:%Y-%m-%d %H:%M:%S}" for name, at in state.sources.items()
    }
