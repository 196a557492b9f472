"""The first stage of a run: from the sources to the records that are new, edited or gone."""

from dataclasses import dataclass, field
from datetime import datetime

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from idr_spark.config.schema import Config, Source
from idr_spark.errors import ConfigError
from idr_spark.resolve.records import RecordPlan, plan_records
from idr_spark.sources import changes
from idr_spark.sources.mapping import expression_faults, holds_json, mapped_rows
from idr_spark.sources.reader import OpenSource, open_source
from idr_spark.sources.survey import Survey, survey
from idr_spark.store.state import Position
from idr_spark.threads import in_parallel
from idr_spark.transforms.frames import Keep, among, counted, sized, union
from idr_spark.transforms.records import records_of


@dataclass
class Extract:
    sources: dict[str, OpenSource]
    positions: dict[str, Position]
    records: DataFrame | None = None  # rebuilt from the sources; None when no source has a candidate
    keys: DataFrame | None = None  # of an incremental run: every candidate, with or without a record
    rows_read: int = 0
    methods: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def open_sources(spark: SparkSession, config: Config, catalog: str | None) -> dict[str, OpenSource]:
    sources = {source.table_id: source for source in config.active_sources}
    attempts = in_parallel(lambda table_id: _attempt(spark, sources[table_id], catalog), sources)
    if faults := [fault for attempt in attempts.values() if isinstance(attempt, list) for fault in attempt]:
        raise ConfigError(faults)
    return {table_id: opened for table_id, opened in attempts.items() if isinstance(opened, OpenSource)}


def _attempt(spark: SparkSession, source: Source, catalog: str | None) -> OpenSource | list[str]:
    try:
        opened = open_source(spark, source, catalog)
    except ConfigError as error:
        return error.faults
    return expression_faults(opened.rows, source) or opened


def extract_all(
    sources: dict[str, OpenSource], config: Config, keep: Keep, now: datetime, with_spellings: bool = False
) -> Extract:
    """`with_spellings` gives each record its identifiers as they were written, for erasure to recognise."""
    rows = in_parallel(lambda table_id: stable_rows(sources[table_id], keep), sources)
    extract = Extract(
        sources, in_parallel(lambda table_id: _position(sources[table_id], Position()), sources)
    )
    return _with_records(extract, rows, config, keep, now, with_spellings)


def extract_changes(
    sources: dict[str, OpenSource],
    config: Config,
    last: dict[str, Position],
    stored: DataFrame,
    keep: Keep,
    now: datetime,
    with_spellings: bool = False,
) -> Extract:
    def changed_rows(table_id: str) -> tuple[changes.Candidates, DataFrame | None, DataFrame | None]:
        opened = sources[table_id]
        found = changes.from_log(opened, last[table_id], keep)
        if found.method == "unchanged":
            return found, None, None
        rows = stable_rows(opened, keep)
        if found.method == "reconciliation":
            keys = changes.by_reconciliation(
                rows, stored.where(F.col("entity_key").startswith(f"{table_id}:"))
            )
        else:
            keys = changes.by_watermark(opened, last[table_id]) if found.keys is None else found.keys
        keys, count = counted(keys, keep)
        if not count:
            return found, None, None
        return found, sized(keys, count), keep(among(rows, sized(keys, count), "entity_key"))

    results = in_parallel(changed_rows, sources)
    extract = Extract(
        sources, in_parallel(lambda table_id: _position(sources[table_id], last[table_id]), sources)
    )
    for table_id, (found, _, _) in results.items():
        extract.methods[table_id] = found.method
        if found.fallback_reason:
            extract.warnings.append(f"Source {table_id} was compared in full: {found.fallback_reason}.")
    rows = {table_id: frame for table_id, (_, _, frame) in results.items() if frame is not None}
    if not rows:
        return extract
    extract.keys = union(keys for _, keys, _ in results.values() if keys is not None)
    return _with_records(extract, rows, config, keep, now, with_spellings)


def stable_rows(opened: OpenSource, keep: Keep) -> DataFrame:
    if opened.format == "csv":  # whole, since Spark checks a row's width only when it reads every column
        opened = opened.kept(keep)
    rows = mapped_rows(opened.rows, opened.source)
    return rows if opened.repeatable else keep(rows)


def record_plan(opened: OpenSource, rows: DataFrame, config: Config, with_spellings: bool) -> RecordPlan:
    """For the source's mapped `rows`."""
    arrays = {field.name for field in rows.schema if isinstance(field.dataType, ArrayType)}
    is_json = holds_json(opened.format, opened.rows, opened.source)
    return plan_records(opened.source, config, arrays, is_json, with_spellings)


def _position(opened: OpenSource, last: Position) -> Position:
    version, mark = (opened.commit.version, opened.commit.dated_mark) if opened.commit else (None, None)
    if (version, mark) == (last.version, last.mark):
        return last
    return last.model_copy(
        update={"version": version, "mark": mark, "has_feed": changes.has_change_feed(opened)}
    )


def _with_records(
    extract: Extract,
    rows: dict[str, DataFrame],
    config: Config,
    keep: Keep,
    now: datetime,
    with_spellings: bool,
) -> Extract:
    sources = extract.sources
    guessed_encoding = {
        table_id
        for table_id, opened in sources.items()
        if opened.format == "csv" and "encoding" not in map(str.lower, opened.source.options)
    }
    surveys = survey(rows, guessed_encoding, now, whole={t for t in rows if not extract.positions[t].records})
    for table_id, found in surveys.items():
        extract.rows_read += found.rows
        extract.warnings += _warnings(table_id, found)
        extract.positions[table_id] = extract.positions[table_id].advanced_to(found.watermark_micros)
    plans = {
        table_id: record_plan(sources[table_id], rows[table_id], config, with_spellings) for table_id in rows
    }
    records = records_of(rows, plans, extract.rows_read, config, keep)
    extract.records = keep(records) if with_spellings else records  # erasure reads them several times
    return extract


def _warnings(table_id: str, found: Survey) -> list[str]:
    counts = {
        "have a null or blank key and were left out": found.null_keys,
        "have a time that cannot be read, and count as undated": found.unreadable_times,
    }
    return [f"Source {table_id}: {count:,} row(s) {what}." for what, count in counts.items() if count]
