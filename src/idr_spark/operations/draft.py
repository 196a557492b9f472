"""`idr init`: samples files or tables, and drafts a configuration from what they hold."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.config.files import absolute_path
from idr_spark.config.schema import Source
from idr_spark.errors import IdrError
from idr_spark.modeling.config_text import propose_config
from idr_spark.modeling.shared_values import FEWEST_NAMES
from idr_spark.modeling.source_profile import SourceSample
from idr_spark.sources.column_text import as_text
from idr_spark.sources.reader import FORMAT_BY_SUFFIX, open_source
from idr_spark.store.scratch import Scratch
from idr_spark.store.store import Store
from idr_spark.transforms.frames import named

SAMPLE_ROWS = 100_000
MOST_ROWS_PER_IDENTIFIER = 30  # on average; a column that repeats more identifies nobody
CROWDS = 1000  # of each column
ROWS_PER_CROWD = 20


def draft_config(store: Store, locations: Sequence[str], ignore: Sequence[str]) -> str:
    samples: list[SourceSample] = []
    with Scratch(store) as keep:
        for text in locations:
            location = _location(text)
            table_id = _table_id(text, "path" in location, {sample.table_id for sample in samples})
            source = Source.model_validate({"table_id": table_id, "entity_key_expr": "unknown"} | location)
            opened = open_source(store.spark, source, store.catalog)
            if not opened.rows.columns:
                raise IdrError(f"{text} is empty.")
            rows = (opened.kept(keep) if opened.read_once else opened).rows
            # An ignored column is not even read, since it may be of a type that cannot be.
            texts = (
                (
                    F.lit("")
                    if f.name.casefold() in map(str.casefold, ignore)
                    else as_text(named(f.name), f.dataType)
                ).alias(f.name)
                for f in rows.schema
            )
            floats = [name for name, kind in rows.dtypes if kind in ("float", "double")]
            samples.append(replace(_sample(table_id, location, keep(rows.select(*texts))), floats=floats))
    return propose_config(samples, ignore)


def _location(text: str) -> dict[str, str]:
    is_path = (
        "/" in text or Path(text).exists() or any(s.lower() in FORMAT_BY_SUFFIX for s in Path(text).suffixes)
    )
    return {"path": absolute_path(text, Path.cwd())} if is_path else {"table_fqn": text}


def _table_id(text: str, is_path: bool, taken: set[str]) -> str:
    name = Path(text).name.split(".")[0] if is_path else text.split(".")[-1]
    base = re.sub(r"\W+", "_", name).strip("_").lower() or "source"
    return next(
        name for n in range(1, len(taken) + 2) if (name := base if n == 1 else f"{base}_{n}") not in taken
    )


def _sample(table_id: str, location: dict[str, str], rows: DataFrame) -> SourceSample:
    columns = rows.columns
    filled = [F.when(F.trim(named(name)) != "", F.xxhash64(named(name))) for name in columns]
    values = rows.select(F.posexplode(F.array(*filled))).where(F.col("col").isNotNull())
    counts = (
        values.groupBy("pos")
        .agg(F.count("*").alias("filled"), F.count_distinct("col").alias("distinct"))
        .collect()
    )
    non_null, distinct = (
        dict.fromkeys(columns, 0) | {columns[row.pos]: row[n] for row in counts} for n in (1, 2)
    )
    total = rows.count()
    if total <= SAMPLE_ROWS:
        return SourceSample(table_id, location, rows.toArrow(), total, non_null, distinct)
    sample = rows.orderBy(F.xxhash64(*map(named, columns))).limit(SAMPLE_ROWS).toArrow()
    varied = [
        name
        for name in columns
        if non_null[name] > distinct[name] > non_null[name] / MOST_ROWS_PER_IDENTIFIER
    ]
    return SourceSample(table_id, location, sample, total, non_null, distinct, _crowds(rows, varied))


def _crowds(rows: DataFrame, columns: list[str]) -> pa.Table | None:
    """Some holders of each column's commonest values, of which a sample has too few to judge."""
    if not columns:
        return None
    hashes = [F.when(named(name).isNotNull(), F.xxhash64(named(name))) for name in columns]
    held = rows.select(F.struct("*").alias("row"), F.posexplode(F.array(*hashes))).dropna(subset=["col"])
    counts = held.groupBy("pos", "col").count().where(F.col("count") >= FEWEST_NAMES)
    rank = F.row_number().over(Window.partitionBy("pos").orderBy(F.desc("count"), "col"))
    commonest = F.broadcast(counts.withColumn("rank", rank).where(F.col("rank") <= CROWDS))
    place = F.row_number().over(Window.partitionBy("pos", "col").orderBy(F.xxhash64("row")))
    holders = held.join(commonest, ["pos", "col"], "left_semi").withColumn("place", place)
    return holders.where(F.col("place") <= ROWS_PER_CROWD).select("row.*").toArrow()
