"""Reads the Parquet files whose schema Spark cannot work out: other tools' types, or types that differ by file."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlparse

import pyarrow as pa
from pyarrow import parquet
from pyspark.errors import PySparkTypeError
from pyspark.sql import Column, DataFrame, DataFrameReader
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from idr_spark.errors import LIMIT_MARK
from idr_spark.sources.column_text import as_text
from idr_spark.sources.partitions import with_text_partitions, without_globs
from idr_spark.transforms.frames import named, union

type Reading = tuple[T.DataType | None, Callable[[Column], Column]]  # the type to read, and what to do then

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def read_by_footers(
    reader: Callable[[], DataFrameReader], path: str, partitions: T.StructType
) -> DataFrame | None:
    """None where Python cannot open the files, as in a bucket."""
    files = reader().schema("_no_such_column STRING").load(path).inputFiles()
    by_schema = defaultdict(list)
    for file in (Path(unquote(urlparse(uri).path)) for uri in sorted(files)):
        if not file.is_file():
            return None
        by_schema[pa.schema(_fields(file)).serialize().to_pybytes()].append(without_globs(str(file)))
    if not by_schema:
        return None
    base = {"basePath": path} if Path(path).is_dir() else {}
    parts = [
        _read(reader().options(**base), files, pa.ipc.read_schema(pa.py_buffer(schema)), partitions)
        for schema, files in by_schema.items()
    ]
    kinds = defaultdict(set)
    for field in (
        field for part in parts for field in part.schema if not isinstance(field.dataType, T.NullType)
    ):
        kinds[field.name.casefold()].add(field.dataType.simpleString())
    # pandas, for one, stores whole numbers as floats on the days when one of them is blank.
    return union(
        part.withColumns(
            {
                f.name: as_text(named(f.name), f.dataType, True)
                for f in part.schema
                if len(kinds[f.name.casefold()]) > 1
            }
        )
        for part in parts
    )


def _fields(file: Path) -> list[pa.Field]:
    """Arrow's types do not tell Spark's old times from nanoseconds, nor in every version a UUID from bytes."""
    with parquet.ParquetFile(file) as opened:
        kinds = {c.path: pa.timestamp("us", "UTC") for c in opened.schema if c.physical_type == "INT96"}
        kinds |= {c.path: pa.uuid() for c in opened.schema if c.logical_type.type == "UUID"}
        return [pa.field(field.name, kinds.get(field.name, field.type)) for field in opened.schema_arrow]


def _read(
    reader: DataFrameReader, files: list[str], fields: pa.Schema, partitions: T.StructType
) -> DataFrame:
    readings = {field.name: _reading(field) for field in fields if field.name not in partitions.names}
    stored = T.StructType([T.StructField(name, kind) for name, (kind, _) in readings.items() if kind])
    rows = reader.schema(with_text_partitions(stored, partitions)).load(files)
    converted = (convert(named(name)).alias(name) for name, (_, convert) in readings.items())
    return rows.select(*converted, *map(named, partitions.names))


def _reading(field: pa.Field) -> Reading:
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if pa.types.is_null(kind):
        return None, lambda _: F.lit(None)
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        return T.LongType(), lambda nanos: _time(nanos, kind)
    if pa.types.is_time(kind):
        stored = T.IntegerType() if pa.types.is_time32(kind) else T.LongType()
        return stored, lambda ticks: F.substring(_time(ticks, kind).cast("string"), 12, 15)
    if kind == pa.uuid():
        groups = r"(.{8})(.{4})(.{4})(.{4})"
        return T.BinaryType(), lambda raw: F.regexp_replace(F.lower(F.hex(raw)), f"^{groups}", "$1-$2-$3-$4-")
    if pa.types.is_integer(kind) or pa.types.is_duration(kind):
        return T.DecimalType(20, 0) if kind == pa.uint64() else T.LongType(), lambda number: number
    try:
        return from_arrow_type(
            getattr(kind, "storage_type", kind), prefer_timestamp_ntz=True
        ), lambda same: same
    except PySparkTypeError:
        message = f"{LIMIT_MARK}the column `{field.name}` has the type {kind}, which Spark cannot read."
        return None, lambda _: F.raise_error(message).cast("string")


def _time(ticks: Column, kind: pa.DataType) -> Column:
    """A time without a zone keeps its digits in any session."""
    micros = F.call_function("div", ticks.cast("decimal(38,0)") * 10**6, F.lit(PER_SECOND[kind.unit]))
    time = F.timestamp_micros(micros)
    epoch = F.lit("1970-01-01").cast("timestamp_ntz")
    return time if getattr(kind, "tz", None) else F.timestamp_add("MICROSECOND", micros, epoch)
