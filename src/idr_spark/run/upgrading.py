"""The first run after release 0.1.0, in which some keys are written differently."""

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.rows import to_rows
from idr_spark.run.context import Context
from idr_spark.sources.extract import Extract, open_sources
from idr_spark.store.meta import read_meta, write_meta
from idr_spark.store.tables import OVERRIDES
from idr_spark.transforms.stable_ids import with_renamed_keys
from idr_spark.upgrade.renames import key_renames, renamed_overrides


def with_overrides_renamed(context: Context) -> Context:
    """The old overrides stay beside their copies, since a file that lists them would bring them back."""
    store, config = context.store, context.config
    if not config.overrides:
        return context
    renames = key_renames(open_sources(store.spark, config, store.catalog).values(), context.keep)
    if renames is None or not (copies := renamed_overrides(config, renames)):
        return context
    if not context.options.dry_run:
        meta, added = (
            read_meta(store),
            to_rows(config.model_copy(update={"overrides": copies}))[OVERRIDES.name],
        )
        write_meta(store, meta, meta.rows | {OVERRIDES.name: meta.rows[OVERRIDES.name] + added})
    return replace(context, config=config.model_copy(update={"overrides": [*config.overrides, *copies]}))


def under_present_keys(
    records: DataFrame, retired: DataFrame, extract: Extract, context: Context
) -> tuple[DataFrame, DataFrame]:
    """The stored records, each with its `former_key` if it was renamed, and the retired IDs."""
    if not context.is_upgrade or (renames := key_renames(extract.sources.values(), context.keep)) is None:
        return records, retired
    named = records.join(renames, F.col("entity_key") == F.col("old_key"), "left")
    keys = {"entity_key": F.coalesce("new_key", "entity_key"), "former_key": F.col("old_key")}
    renamed = named.withColumns(keys).drop("old_key", "new_key")
    return renamed, context.keep(with_renamed_keys(retired, renames))
