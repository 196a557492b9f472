"""Opens a source: a catalog table or view, a path, or any format that Spark has a connector for."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql.types import StructType
from pyspark.sql.utils import is_remote

from idr_spark.config.schema import Source
from idr_spark.config.secrets import resolved_options, without_secrets
from idr_spark.errors import ConfigError, IdrError
from idr_spark.sources.csv_files import CsvFiles, open_csv
from idr_spark.sources.parquet_files import read_by_footers
from idr_spark.sources.partitions import guessed_partitions, with_text_partitions
from idr_spark.sources.text_files import json_reader
from idr_spark.spark_errors import describe, first_sentences
from idr_spark.sql_text import name_parts, quoted
from idr_spark.store.history import Commit, commits_since
from idr_spark.transforms.frames import Keep

FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".parquet": "parquet",
    ".orc": "orc",
}
UNREAD_SUFFIXES = (
    ".xlsx",
    ".xls",
    ".xlsm",
    ".xlsb",
    ".ods",
    ".zip",
    ".feather",
    ".arrow",
    ".pkl",
    ".duckdb",
    ".db",
)


@dataclass(frozen=True)
class OpenSource:
    """A source's rows, pinned to one version where it has versions."""

    source: Source
    rows: DataFrame
    format: str | None
    delta_name: str | None = None
    commit: Commit | None = None
    partitions: StructType = field(
        default_factory=StructType
    )  # as Spark would type them; in `rows` they are text
    read_once: Callable[[Keep], DataFrame] | None = (
        None  # where the rows cannot be trusted until all are read
    )
    is_kept: bool = False

    def kept(self, keep: Keep) -> "OpenSource":
        """With every column read once, so that each later look sees the same rows."""
        if self.repeatable or not self.rows.columns:
            return self
        try:
            rows = self.read_once(keep) if self.read_once else keep(self.rows)
        except IdrError as error:
            raise IdrError(f"Source {self.source.table_id}: {error}.") from None
        return replace(self, rows=rows, is_kept=True)

    @property
    def repeatable(self) -> bool:
        """Whether reading the rows again is cheap and gives the same ones."""
        # Spark Connect lists a folder again for every action.
        return (
            self.is_kept or self.format == "delta" or (self.format in ("parquet", "orc") and not is_remote())
        )

    def change_feed(self, after: int) -> DataFrame:
        assert self.commit
        bounds = {"startingVersion": str(after + 1), "endingVersion": str(self.commit.version)}
        reader = (
            self.rows.sparkSession.read.format("delta").option("readChangeFeed", "true").options(**bounds)
        )
        return reader.load(self.source.path) if self.source.path else reader.table(str(self.delta_name))


def open_source(spark: SparkSession, source: Source, catalog: str | None = None) -> OpenSource:
    place = f"sources[{source.table_id}].{'table_fqn' if source.table_fqn else 'path' if source.path else 'options'}"
    try:
        opened = _open_table(spark, source, catalog) if source.table_fqn else _open_format(spark, source)
        _ = opened.rows.columns  # Spark Connect resolves a frame only when asked about it
        if opened.rows.isStreaming:
            raise IdrError("it is a stream; name the table that the stream is written to")
        return opened
    except ConfigError:
        raise
    except Exception as error:
        if isinstance(error, AnalysisException) and "TABLE_OR_VIEW_NOT_FOUND" in str(error):
            raise ConfigError([f"{place}: there is no table or view `{source.table_fqn}`"]) from None
        if source.path and re.search(
            "PATH_NOT_FOUND|DELTA_MISSING_DELTA_TABLE|PATH_DOES_NOT_EXIST", str(error)
        ):
            hint = "" if source.format or format_of(source.path) != "delta" else ", or it needs a `format`"
            raise ConfigError([f"{place}: there is nothing to read at {source.path}{hint}"]) from None
        is_connector = not (source.path or source.table_fqn)
        said = without_secrets(_connectors_words(error), source) if is_connector else describe(error)
        raise ConfigError([f"{place}: {said}"]) from None


def _connectors_words(error: Exception) -> str:
    """No row has been read yet, so they quote none."""
    text = f"{error}\n{getattr(error, '_stackTrace', '')}"  # from Spark 4.1, only the stack has the cause
    if re.search("ClassNotFound|No suitable driver|DATA_SOURCE_NOT_FOUND", text):
        return "its driver or connector is not on Spark's class path; on a laptop, name the jar in IDR_JARS"
    causes = re.findall(r"^(?::|Caused by:) [\w.$]+: (.+)", text, re.MULTILINE)
    return " ".join(dict.fromkeys(causes[:2])) or first_sentences(error)


def _reader(spark: SparkSession, source: Source) -> DataFrameReader:
    return spark.read.options(**resolved_options(source))


def table_name(table_fqn: str, catalog: str | None) -> str:
    """Quoted. A two-part name lies in the workspace's catalog."""
    parts = name_parts(table_fqn)
    return quoted(*([catalog] if catalog and len(parts) == 2 else []), *parts)


def _open_table(spark: SparkSession, source: Source, catalog: str | None) -> OpenSource:
    name = table_name(str(source.table_fqn), catalog)
    try:
        commit = commits_since(spark, name)[0]
    except Exception:  # a view or another format; a real fault comes up again in the read
        return OpenSource(source, _reader(spark, source).table(name), None)
    rows = _reader(spark, source).option("versionAsOf", commit.version).table(name)
    return OpenSource(source, rows, "delta", name, commit)


def _open_format(spark: SparkSession, source: Source) -> OpenSource:
    path = source.path
    kind = source.format or format_of(str(path))
    if path and not source.format and path.lower().endswith(UNREAD_SUFFIXES):
        raise IdrError(f"{PurePosixPath(path).suffix} files cannot be read; save it as CSV or Parquet")
    if path and kind in FORMAT_BY_SUFFIX.values():
        return _open_files(spark, source, path, kind)
    if path and kind == "delta":
        name = quoted("delta", path)
        commit = commits_since(spark, name)[0]
        rows = _reader(spark, source).option("versionAsOf", commit.version).format(kind).load(path)
        return OpenSource(source, rows, kind, name, commit)
    return OpenSource(source, _reader(spark, source).format(kind).load(path), kind)


def _open_files(spark: SparkSession, source: Source, path: str, kind: str) -> OpenSource:
    options = {name.lower(): value for name, value in resolved_options(source).items()}

    def plain_reader() -> DataFrameReader:
        return spark.read.format(kind).options(**({"mergeschema": "true"} | options))

    partitions = StructType() if Path(path).is_file() else guessed_partitions(plain_reader(), path)
    opened = partial(OpenSource, source, format=kind, partitions=partitions)
    if kind == "csv":
        reader = open_csv(spark, path, options, partitions)
    else:
        reader = json_reader(spark, path, options) if kind == "json" else plain_reader()
    if isinstance(reader, CsvFiles):
        return opened(reader.rows, read_once=reader.checked)
    if reader is None:
        return opened(spark.range(0).select())
    try:
        schema = (rows := reader.load(path)).schema
    except Exception:
        if kind != "parquet" or (by_footers := read_by_footers(plain_reader, path, partitions)) is None:
            raise
        return opened(by_footers)
    return opened(reader.schema(with_text_partitions(schema, partitions)).load(path) if partitions else rows)


def format_of(path: str) -> str:
    """By the name's ending, or by that of a file in the folder. Anything else is taken for Delta."""
    folder = Path(path)
    if (folder / "_delta_log").is_dir():
        return "delta"
    inside = (file.name for file in folder.rglob("[!._]*.*")) if folder.is_dir() else ()
    for name in (PurePosixPath(path).name, next(iter(inside), "")):
        for suffix in reversed(PurePosixPath(name.lower()).suffixes):
            if suffix in FORMAT_BY_SUFFIX:
                return FORMAT_BY_SUFFIX[suffix]
    return "delta"
