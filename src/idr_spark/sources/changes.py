"""Finds the keys of a source that may have changed. Extra keys cost time; a missed one would be a fault."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.sources.mapping import entity_keys, expression, kind_of
from idr_spark.sources.reader import OpenSource
from idr_spark.store.history import commits_since, properties_of
from idr_spark.store.state import Position
from idr_spark.transforms.frames import Keep
from idr_spark.transforms.records import combined_hash
from idr_spark.transforms.times import as_time

# After any other operation, such as a replace or a renamed column, rows can differ without a feed entry.
FEED_OPERATIONS = {"WRITE", "MERGE", "UPDATE", "DELETE", "STREAMING UPDATE", "COPY INTO", "ADD COLUMNS"}


@dataclass(frozen=True)
class Candidates:
    method: str  # unchanged, change feed, watermark or reconciliation
    keys: DataFrame | None
    fallback_reason: str | None = None


def extract_delta(
    rows: DataFrame, watermark_column: str, since: datetime | str | None, lookback_minutes: int = 0
) -> DataFrame:
    """The rows at or after `since` less the lookback, and those without a time. With no `since`, all."""
    if since is None:
        return rows
    column = expression(watermark_column, rows.columns)
    time = as_time(column, kind_of(rows, watermark_column))
    start = F.lit(since).cast("timestamp") - F.lit(timedelta(minutes=lookback_minutes))
    return rows.where(time.isNull() | (time >= start))


def has_change_feed(opened: OpenSource) -> bool:
    if opened.delta_name is None:
        return False
    properties = properties_of(opened.rows.sparkSession, opened.delta_name)
    return properties.get("delta.enableChangeDataFeed", "").lower() == "true"


def from_log(opened: OpenSource, last: Position, keep: Keep) -> Candidates:
    """What Delta's log alone can tell. Where it can't, `keys` is None and the rows must be compared."""
    compare = "watermark" if opened.source.changes == "watermark" else "reconciliation"
    if opened.commit is None or opened.delta_name is None or last.version is None:
        return Candidates(compare, None)
    if (opened.commit.version, opened.commit.dated_mark) == (last.version, last.mark):
        return Candidates("unchanged", None)
    history = commits_since(opened.rows.sparkSession, opened.delta_name, last.version)
    if (history[-1].version, history[-1].dated_mark) != (last.version, last.mark):
        return Candidates("reconciliation", None, "it was replaced, or its log has expired")
    edits = {c.operation for c in history[:-1] if c.changes_data and c.version <= opened.commit.version}
    if not edits:
        return Candidates("unchanged", None)
    if other := sorted(edits - FEED_OPERATIONS):
        return Candidates("reconciliation", None, f"it was replaced or altered ({', '.join(other)})")
    if not last.has_feed:
        return Candidates(compare, None)
    try:
        return Candidates("change feed", keep(entity_keys(opened.change_feed(last.version), opened.source)))
    except Exception:  # reconciling is always right, and meets any lasting fault again
        return Candidates("reconciliation", None, "its change feed was switched off or vacuumed")


def by_watermark(opened: OpenSource, last: Position) -> DataFrame:
    """Before the filter, so that a row that has just stopped passing it is found too."""
    source, rows = opened.source, opened.rows
    if rows.columns:
        rows = extract_delta(rows, str(source.watermark_column), last.watermark, source.lookback_minutes)
    return entity_keys(rows, source)


def by_reconciliation(rows: DataFrame, stored: DataFrame) -> DataFrame:
    """The keys whose rows no longer add up to the stored hash: new, edited or gone, whatever their times."""
    both = rows.select("entity_key", "content_hash").unionByName(
        stored.select("entity_key", F.col("content_hash").alias("stored_hash")), allowMissingColumns=True
    )
    hashes = both.groupBy("entity_key").agg(
        combined_hash().alias("now"), F.max("stored_hash").alias("before")
    )
    return hashes.where(~F.col("now").eqNullSafe(F.col("before"))).select("entity_key")
