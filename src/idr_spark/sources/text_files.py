"""What CSV and JSON files have in common, and JSON itself. Every value is text, so that `007` stays `007`."""

import re

from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F

from idr_spark.errors import IdrError

HEAD_LINES = 1000
HEAD_LINE_LENGTH = 100_000
UNDECODED = "\ufffd"
ENCODING_ADVICE = "is not UTF-8; save it as UTF-8, or set `options: {encoding: windows-1252}` (or UTF-16)"


def head_of(spark: SparkSession, path: str, options: dict[str, str]) -> list[str]:
    """The first lines that hold anything. A line ends at LF, and keeps any CR."""
    passed_on = {
        k: v for k, v in options.items() if k in ("encoding", "pathglobfilter", "recursivefilelookup")
    }
    lines = _lines(spark, path, passed_on)
    first = lines.limit(HEAD_LINES).select(F.substring("line", 1, HEAD_LINE_LENGTH)).collect()
    head = [line.lstrip("\ufeff") for (line,) in first if (line or "").strip(" \r\ufeff")]
    if head and ("\x00" in head[0] or UNDECODED in head[0]):
        raise IdrError(f"the file {ENCODING_ADVICE}")
    return [line for line in head if not line.startswith(options.get("comment") or "\x00")]


def lines_in_order(spark: SparkSession, file: str, encoding: str | None) -> DataFrame:
    """All lines of one file, in one partition."""
    if encoding:  # only the CSV reader decodes; it leaves empty lines out
        return _lines(spark, file, {"encoding": encoding})
    place = [
        F.col("_metadata.file_block_start").alias("block"),
        F.monotonically_increasing_id().alias("place"),
    ]
    lines = spark.read.text(file).select(F.make_valid_utf8("value").alias("line"), *place)
    return lines.coalesce(1).sortWithinPartitions("block", "place").select("line")


def _lines(spark: SparkSession, path: str, options: dict[str, str]) -> DataFrame:
    whole_lines = {"sep": "\x01", "quote": "", "lineSep": "\n", "multiLine": str("encoding" in options)}
    return spark.read.schema("line STRING").options(**options, **whole_lines).csv(path)


def json_reader(spark: SparkSession, path: str, options: dict[str, str]) -> DataFrameReader:
    head = [line.strip() for line in head_of(spark, path, options)]
    if head and re.match(r'\{\s*"[^"]*":\s*\{\s*"0":', "".join(head[:3])):
        raise IdrError('the file has an object for each column, as pandas saves it; use orient="records"')
    is_whole_line = bool(head) and (head[0].endswith("}") or len(head[0]) >= HEAD_LINE_LENGTH)
    one_per_line = is_whole_line and head[0].startswith("{")
    defaults = {
        "primitivesasstring": "true",
        "mode": "FAILFAST",
        "multiline": str(bool(head) and not one_per_line),
    }
    return spark.read.format("json").options(**(defaults | options))
