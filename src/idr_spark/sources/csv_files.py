"""Reads CSV files with Spark, and refuses those of which a row would be lost."""

import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from idr_spark.csv_dialect import Dialect, sniff
from idr_spark.errors import IdrError
from idr_spark.sources.csv_lines import down_to_header, first_fault
from idr_spark.sources.partitions import with_text_partitions, without_globs
from idr_spark.sources.text_files import head_of, lines_in_order
from idr_spark.transforms.frames import Keep, named
from idr_spark.values.text import WHITESPACE

DEFAULTS = {
    **dict.fromkeys(("header", "multiline", "ignoreleadingwhitespace", "ignoretrailingwhitespace"), "true"),
    "mode": "FAILFAST",
    "enforceschema": "false",  # so that files with their columns in another order are refused
}
# With any other option, such as `mode` or `inferSchema`, the user has chosen how Spark reads the file.
KNOWN_OPTIONS = {"sep", "delimiter", "quote", "escape", "encoding", "comment", "header", "nullvalue"}
KNOWN_OPTIONS |= {"pathglobfilter", "recursivefilelookup"}


@dataclass(frozen=True)
class CsvFiles:
    """Every line as a row, the header's too: Spark's own handling of it takes no title or repeated name."""

    lines: DataFrame  # `_c0` and so on, then `_misfit`, any partition columns, and `_file`
    top: list[list[str]]  # the cells of any titles, and last of the header
    dialect: Dialect
    encoding: str | None

    @property
    def rows(self) -> DataFrame:
        """Without titles, headers and empty rows, which spreadsheets save as a line of separators."""
        cells, partitions = self._cells, self.lines.columns[len(self._cells) + 1 : -1]
        return self.lines.where(self._is_row).select(
            *(F.col(cell).alias(name) for cell, name in zip(cells, _names(self.top[-1]), strict=True)),
            *(named(name) for name in partitions if name.casefold() not in map(str.casefold, self.top[-1])),
        )

    def checked(self, keep: Keep) -> DataFrame:
        """The rows, read once."""
        kept = replace(self, lines=keep(self.lines, eager=False))
        files = kept._file_facts().collect()
        for file in sorted(files):
            if file.has_rows and (not file.has_header or len(files) > 1 < len(self.top)):
                raise IdrError(
                    "its CSV files must have the same columns in the same order, and no title above them; "
                    f"{unquote(file._file)} differs"
                )
            if file.has_misfit or file.is_suspect:
                kept._refuse_fault(file._file, file.has_misfit)
        if not any(file.has_break for file in files):
            return kept.rows
        plain = {cell: F.replace(cell, F.lit("\r\n"), F.lit("\n")) for cell in self._cells}
        return replace(kept, lines=kept.lines.withColumns(plain)).rows

    @property
    def _cells(self) -> list[str]:
        return [f"_c{n}" for n in range(len(self.top[-1]))]

    def _is_among(self, lines: list[list[str]]) -> Column:
        signs = WHITESPACE + self.dialect.separator + self.dialect.quote
        texts = {"".join(cells).translate(dict.fromkeys(map(ord, signs))).lower() for cells in lines}
        text = F.coalesce("_misfit", F.concat_ws("", *self._cells))
        # Removing signs is slow, and a first cell that starts otherwise rules nearly every row out.
        starts = sorted({cells[0][:1].lower() for cells in lines if cells})
        first = F.coalesce("_c0", F.lit(""))
        may_be = F.lower(F.substring(first, 1, 1)).isin(starts) | ~first.between("0", "~")
        return may_be & F.lower(F.translate(text, signs, "")).isin(*texts)

    @property
    def _is_row(self) -> Column:
        return ~self._is_among([[], *self.top])

    def _file_facts(self) -> DataFrame:
        def count(text: Column, sign: str) -> Column:
            return F.length(text) - F.length(F.replace(text, F.lit(sign)))

        # A quote that is left open takes in the next rows: a cell then has a row's separators for each line.
        text = F.rtrim(F.concat_ws("", *self._cells), F.lit("\r\n"))
        has_break = text.contains("\n")
        breaks = count(F.regexp_replace(text, r"\s*\n", "\n"), "\n")
        suspicions = [
            has_break & (2 * count(text, self.dialect.separator) >= breaks * (len(self._cells) - 1))
        ]
        suspicions += [text.contains('\\"')] if self.dialect.quote == self.dialect.escape else []
        facts = {
            "has_rows": self._is_row,
            "has_header": self._is_among(self.top[-1:]),
            "has_misfit": self._is_row & F.col("_misfit").isNotNull(),
            "is_suspect": reduce(operator.or_, suspicions),
            "has_break": has_break,
        }
        return self.lines.groupBy("_file").agg(*(F.bool_or(fact).alias(name) for name, fact in facts.items()))

    def _refuse_fault(self, file: str, is_certain: bool) -> None:
        """Spark's parser tells no line and never minds a quote, so one task reads the file again, strictly."""
        dialect, top = self.dialect, self.top

        def search(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            lines = (f"{line or ''}\n".lstrip("\ufeff") for batch in batches for line in batch[0].to_pylist())
            yield pa.record_batch([pa.array([first_fault(lines, dialect, top)], pa.string())], ["fault"])

        lines = lines_in_order(self.lines.sparkSession, without_globs(unquote(file)), self.encoding)
        [(fault,)] = lines.mapInArrow(search, "fault string").collect()
        if fault or is_certain:
            raise IdrError(f"in {unquote(file)}, {fault or 'a row does not fit its header'}")


def open_csv(
    spark: SparkSession, path: str, options: dict[str, str], partitions: StructType
) -> CsvFiles | DataFrameReader | None:
    """Spark's own reader where the options ask for it, and None for files without a line."""
    head = head_of(spark, path, options)
    lines = [f"{line}\n" for text in head for line in text.split("\r") if line.strip()]
    if not lines:
        return None
    sniffed = sniff(lines)
    separator = (options.get("sep") or options.get("delimiter") or sniffed.separator).replace("\\t", "\t")
    dialect = Dialect(separator, options.get("quote", sniffed.quote), options.get("escape", sniffed.escape))
    given = DEFAULTS | {"sep": separator, "escape": dialect.escape} | options
    if options.keys() - KNOWN_OPTIONS or given["header"].lower() != "true" or len(separator) > 1:
        return spark.read.format("csv").options(**given)
    top = (
        [[cell.strip() for cell in next(dialect.reader(lines))]]
        if "header" in options
        else down_to_header(lines, dialect)
    )
    # A CR before an LF is then trimmed with the spaces, so the two kinds of line end can be mixed.
    line_end = "\r" if "\r" in head[0].strip("\r") else "\n"
    as_lines = {
        "header": "false",
        "mode": "PERMISSIVE",
        "columnnameofcorruptrecord": "_misfit",
        "linesep": line_end,
    }
    columns = [*(f"_c{n}" for n in range(len(top[-1]))), "_misfit"]
    schema = with_text_partitions(
        StructType([StructField(name, StringType()) for name in columns]), partitions
    )
    rows = spark.read.options(**(given | as_lines)).schema(schema).csv(path)
    with_file = rows.select("*", F.col("_metadata.file_path").alias("_file"))
    return CsvFiles(with_file, top, dialect, options.get("encoding"))


def _names(header: list[str]) -> list[str]:
    """As in Spark, a blank name and names that differ only by case get their column's number."""
    names = [name.strip(WHITESPACE) for name in header]
    counts = Counter(map(str.casefold, names))
    return [
        f"{name or '_c'}{n}" if not name or counts[name.casefold()] > 1 else name
        for n, name in enumerate(names)
    ]
