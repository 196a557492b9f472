"""Reads CSV and JSON with every value as text, so that `007` stays `007`."""

import csv
from collections import Counter

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from idr_spark.errors import IdrError
from idr_spark.transforms.canonical import WHITESPACE
from idr_spark.transforms.frames import named

SEPARATORS = ",;\t|"
HEAD_LINES = 20
UNDECODED = "\ufffd"
ENCODING_ADVICE = "is not UTF-8; save it as UTF-8, or set `options: {encoding: windows-1252}` (or UTF-16)"
HEADER_ADVICE = "has a title or other text above its header; remove it, or set `options: {comment: X}` to skip lines that start with X"  # noqa: E501


def read_csv(spark: SparkSession, path: str, given: dict[str, str]) -> DataFrame:
    options = {name.lower(): value for name, value in given.items()}
    defaults = {
        "header": "true",
        "multiline": "true",
        "escape": '"',
        "mode": "FAILFAST",
        "enforceschema": "false",
    }
    head = _head(spark, path, options)
    if not head:
        return spark.range(0).select()
    separator = options.get("sep") or options.get("delimiter") or _separator(head)
    if len(separator) == 1:
        _check_header(head, separator)
    rows = spark.read.options(**(defaults | {"sep": separator} | options)).csv(path)
    names = [name.strip(WHITESPACE) for name in rows.columns]
    rows = rows.toDF(*names)
    # Spreadsheets save an empty row as a line of separators.
    return rows.where(F.trim(F.concat_ws("", *map(named, names))) != "")


def read_json(spark: SparkSession, path: str, given: dict[str, str]) -> DataFrame:
    options = {name.lower(): value for name, value in given.items()}
    head = _head(spark, path, options)
    one_per_line = bool(head) and head[0].startswith("{") and head[0].endswith("}")
    defaults = {
        "primitivesasstring": "true",
        "mode": "FAILFAST",
        "multiline": str(bool(head) and not one_per_line),
    }
    return spark.read.options(**(defaults | options)).json(path)


def _head(spark: SparkSession, path: str, options: dict[str, str]) -> list[str]:
    """The first lines that hold anything."""
    passed_on = {
        k: v for k, v in options.items() if k in ("encoding", "pathglobfilter", "recursivefilelookup")
    }
    whole_lines = {"sep": "\x01", "quote": "", "multiLine": str("encoding" in options)}
    lines = spark.read.schema("line STRING").options(**passed_on, **whole_lines).csv(path).head(HEAD_LINES)
    head = [text for row in lines if (text := (row.line or "").strip(" \r\n\ufeff"))]
    if head and ("\x00" in head[0] or UNDECODED in head[0]):
        raise IdrError(f"the file {ENCODING_ADVICE}")
    return [line for line in head if not line.startswith(options.get("comment") or "\x00")]


def _widths(head: list[str], separator: str) -> list[int]:
    return [len(cells) for cells in csv.reader(head, delimiter=separator)]


def _separator(head: list[str]) -> str:
    def usual_width(separator: str) -> tuple[bool, int]:
        widths = _widths(head, separator)
        usual = Counter(widths).most_common(1)[0][0]
        return usual == widths[0] > 1, usual

    return max(SEPARATORS, key=usual_width)


def _check_header(head: list[str], separator: str) -> None:
    first = next(csv.reader(head, delimiter=separator))
    widest = max(_widths(head, separator))
    if widest > 2 and sum(1 for cell in first if cell.strip()) <= 1:
        raise IdrError(f"the file {HEADER_ADVICE}")
    names = [cell.strip().casefold() for cell in first if cell.strip()]
    if len(set(names)) < len(names):
        raise IdrError("the file's first line repeats a column name, or is not a header")
