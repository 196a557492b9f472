"""Reads CSV and JSON with every value as text, so that `007` stays `007`."""

import csv
import re
from collections import Counter

from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F

from idr_spark.config.files import SEPARATORS
from idr_spark.errors import IdrError
from idr_spark.transforms.canonical import WHITESPACE
from idr_spark.transforms.frames import named

HEAD_LINES = 20
LIKE_A_VALUE = re.compile(r"^[\d\W]+$|@")
UNDECODED = "\ufffd"
ENCODING_ADVICE = "is not UTF-8; save it as UTF-8, or set `options: {encoding: windows-1252}` (or UTF-16)"
CSV_OPTIONS = {
    **dict.fromkeys(("header", "multiline", "ignoreleadingwhitespace", "ignoretrailingwhitespace"), "true"),
    "escape": '"',
    "mode": "FAILFAST",
    "enforceschema": "false",  # so that files with their columns in another order are refused
}


def read_csv(spark: SparkSession, path: str, given: dict[str, str]) -> DataFrame:
    options = {name.lower(): value for name, value in given.items()}
    head = _head(spark, path, options)
    if not head:
        return spark.range(0).select()
    separator = options.get("sep") or options.get("delimiter") or _separator(head)
    reader = spark.read.options(**(CSV_OPTIONS | {"sep": separator} | options))
    top = _down_to_header(head, separator) if len(separator) == 1 and "header" not in options else [[]]
    rows = reader.csv(path) if len(top) == 1 and all(top[0]) else _rows_below(top, reader, path)
    names = [name.strip(WHITESPACE) for name in rows.columns]
    rows = rows.toDF(*names)
    # Spreadsheets save an empty row as a line of separators.
    return rows.where(F.trim(F.concat_ws("", *map(named, names))) != "")


def _down_to_header(head: list[str], separator: str) -> list[list[str]]:
    """The cells of any titles, and last of the header: the first line with over half of the columns filled."""
    lines = [[cell.strip() for cell in cells] for cells in csv.reader(head, delimiter=separator)]
    filled = [sum(map(bool, cells)) for cells in lines]
    top = lines[: next(n for n, count in enumerate(filled) if 2 * count > max(filled) or not max(filled)) + 1]
    if any(LIKE_A_VALUE.search(cell) for cell in top[-1]):
        top = lines[:1]
    names = [name.casefold() for name in top[-1] if name]
    if len(set(names)) < len(names):
        raise IdrError("the file's header repeats a column name, or is missing")
    return top


def _rows_below(top: list[list[str]], reader: DataFrameReader, path: str) -> DataFrame:
    """Spark can neither skip a title nor check a header with an unnamed column, so these are read as rows."""
    cells = [f"_c{n}" for n in range(len(top[-1]))]
    schema = ", ".join(f"{name} STRING" for name in (*cells, "misfit"))
    rows = reader.csv(path, schema, header=False, mode="PERMISSIVE", columnNameOfCorruptRecord="misfit")
    if len(rows.inputFiles()) > 1:
        raise IdrError("the files have a title or an unnamed column; remove it, or make each file a source")
    text = F.translate(F.concat_ws("", *cells), WHITESPACE, "")
    skipped = {"".join(line).translate(dict.fromkeys(map(ord, WHITESPACE))) for line in ([], *top)}
    misfit = F.raise_error("MALFORMED_RECORD_IN_PARSING")
    rows = rows.where(
        F.when(text.isin(*skipped), False).when(F.col("misfit").isNull(), True).otherwise(misfit)
    )
    return rows.select(*(F.col(cell).alias(name or cell) for cell, name in zip(cells, top[-1], strict=True)))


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
