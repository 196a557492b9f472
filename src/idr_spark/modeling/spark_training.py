"""Gives training its bounded samples from a Spark DataFrame of records."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.modeling.spark_scoring import field_columns
from idr_spark.transforms.frames import Keep


class SparkTrainingData:
    def __init__(self, records: DataFrame, fields: list[str], config: Config, keep: Keep) -> None:
        self._fields = fields
        self._rows = keep(
            records.select(F.xxhash64("entity_key").alias("ticket"), *field_columns(fields, config))
        )
        self._count = self._rows.count()

    def count(self) -> int:
        return self._count

    def uniform(self, limit: int) -> pa.Table:
        return self._lowest(self._rows, limit)

    def smallest(self, key: Callable[[pa.RecordBatch], np.ndarray], limit: int) -> pa.Table:
        fields = self._fields

        def draw(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                tickets = key(pa.record_batch(batch.columns[1:], fields))
                yield pa.record_batch([pa.array(tickets), *batch.columns[1:]], batch.schema.names)

        return self._lowest(self._rows.mapInArrow(draw, self._rows.schema), limit)

    def _lowest(self, rows: DataFrame, limit: int) -> pa.Table:
        # Values break ties, so that the sample does not depend on the partitioning.
        sample = rows if self._count <= limit else rows.orderBy(*rows.columns).limit(limit)
        return sample.drop("ticket").toArrow().rename_columns(self._fields)
