"""Small DataFrame tools that every stage uses."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, Protocol

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, MapType, StringType, StructField

BROADCAST_ROWS = 1_500_000
TASK_ROWS = 700_000

ARROW_TYPES = {
    "STRING": pa.string(),
    "INT": pa.int32(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMP": pa.timestamp("us", "UTC"),
}


class Keep(Protocol):
    """Computes a frame once and cuts its lineage. The platform decides where the rows are kept."""

    def __call__(self, frame: DataFrame, /, eager: bool = True) -> DataFrame:
        """A caller that reads every row at once can save a pass with `eager=False`."""


def checkpoint(frame: DataFrame, eager: bool = True) -> DataFrame:
    """In files, which the system caches: on the heap, the rows would keep the garbage collector busy."""
    return frame.localCheckpoint(eager, StorageLevel.DISK_ONLY)


def counted(frame: DataFrame, keep: Keep) -> tuple[DataFrame, int]:
    """Keeps a frame. An empty one is marked so, and the optimizer then drops every join with it."""
    kept = keep(frame, eager=False)
    count = kept.count()
    return (kept if count else kept.limit(0)), count


def sized(frame: DataFrame, count: int) -> DataFrame:
    """A narrow frame to join with. A small one is broadcast, so the other side is never shuffled or sorted."""
    return frame.hint("broadcast" if count <= BROADCAST_ROWS else "shuffle_hash")


def compacted(frame: DataFrame, count: int) -> DataFrame:
    """In few partitions, for a step whose every task has a price, such as a file or a call of Python."""
    return frame.coalesce(1 + count // TASK_ROWS)


def lookup(frame: DataFrame, keep: Keep) -> DataFrame:
    return sized(*counted(frame, keep))


def same_values(left: Sequence[Column], right: Sequence[Column]) -> Column:
    """A null-safe join condition that looks up a hash, which is three times faster than looking up text.

    The exact test is two inequalities, since Spark would make an equality part of the look-up.
    """
    one, other = (F.struct(*(c.alias(f"v{n}") for n, c in enumerate(side))) for side in (left, right))
    return (F.xxhash64(*left) == F.xxhash64(*right)) & (one <= other) & (one >= other)


def among(large: DataFrame, wanted: DataFrame, *columns: str) -> DataFrame:
    """The rows whose `columns` are a row of `wanted`."""
    names = [f"wanted_{n}" for n in range(len(columns))]
    on = same_values([F.col(name) for name in columns], [F.col(name) for name in names])
    return large.join(wanted.toDF(*names), on, "left_semi")


def union(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), frames)


def local_frame(
    spark: SparkSession, rows: Iterable[Mapping[str, Any]], columns: Mapping[str, str]
) -> DataFrame:
    """Rows from the driver. Through Arrow they become a constant of the plan, and need no job."""
    if not (rows := list(rows)):
        nulls = ", ".join(f"CAST(NULL AS {kind}) AS {name}" for name, kind in columns.items())
        return spark.sql(f"SELECT {nulls} LIMIT 0")
    schema = pa.schema([(name, ARROW_TYPES[kind]) for name, kind in columns.items()])
    return spark.createDataFrame(pa.Table.from_pylist(rows, schema))


def mapped(column: Column, values: Mapping[str, Any], default: Any = None) -> Column:
    cases = [F.when(column == key, value) for key, value in values.items()]
    return F.coalesce(*cases, F.lit(default))


def named(name: str) -> Column:
    """A column by its exact name, dots and backticks included."""
    return F.col("`" + name.replace("`", "``") + "`")


def row_hash(fields: Sequence[StructField]) -> Column:
    """Spark's hash skips nulls and array bounds, so (a, null) would equal (null, a) without the markers."""
    parts = []
    for field in fields:
        column = F.map_entries(field.name) if isinstance(field.dataType, MapType) else named(field.name)
        has_size = isinstance(field.dataType, ArrayType | MapType)
        parts += [column, F.array_size(column) if has_size else column.isNull()]
        if isinstance(field.dataType, ArrayType) and isinstance(field.dataType.elementType, StringType):
            parts.append(F.array_join(column, ",", "\0"))
    return F.xxhash64(*parts)
