"""`idr init`: samples files or tables, and drafts a configuration from what they hold."""

import re
from collections.abc import Sequence
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.files import absolute_path
from idr_spark.config.schema import Source
from idr_spark.errors import IdrError
from idr_spark.modeling.config_text import propose_config
from idr_spark.modeling.source_profile import SourceSample
from idr_spark.sources.mapping import as_text
from idr_spark.sources.reader import FORMAT_BY_SUFFIX, open_source
from idr_spark.store.scratch import Scratch
from idr_spark.store.store import Store
from idr_spark.transforms.frames import named

SAMPLE_ROWS = 100_000


def draft_config(store: Store, locations: Sequence[str], ignore: Sequence[str]) -> str:
    samples: list[SourceSample] = []
    with Scratch(store) as keep:
        for text in locations:
            location = _location(text)
            table_id = _table_id(text, "path" in location, {sample.table_id for sample in samples})
            source = Source.model_validate({"table_id": table_id, "entity_key_expr": "unknown"} | location)
            rows = open_source(store.spark, source, store.catalog).rows
            if not rows.columns:
                raise IdrError(f"{text} is empty.")
            as_strings = (as_text(named(f.name), f.dataType).alias(f.name) for f in rows.schema)
            samples.append(_sample(table_id, location, keep(rows.select(*as_strings))))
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
    sample = (
        rows if total <= SAMPLE_ROWS else rows.orderBy(F.xxhash64(*map(named, columns))).limit(SAMPLE_ROWS)
    )
    return SourceSample(table_id, location, sample.toArrow(), total, non_null, distinct)
