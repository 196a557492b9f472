"""Takes erased people's values out of a model's lists of common values."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.erasure.people import Attributes
from idr_spark.modeling.chance import MIN_HOLDERS
from idr_spark.modeling.model import Model
from idr_spark.modeling.spark_scoring import field_columns


def forgetful(model: Model, theirs: list[Attributes], others: DataFrame, config: Config) -> Model:
    """Also without the values that hardly any record still holds: they may be theirs from an earlier time."""
    columns = {name: pa.array([held.get(name) for held in theirs], pa.string()) for name in model.fields}
    model = model.without_values(pa.table(columns))
    fields = [name for name in model.fields if name in config.attribute_names]
    held = others.select(F.lit(0), *field_columns(fields, config)).mapInArrow(
        partial(_listed_values, model, fields), "comparison string, value string"
    )
    counts = held.groupBy("comparison", "value").count().where(F.col("count") >= MIN_HOLDERS)
    usual = {(row.comparison, row.value) for row in counts.collect()}
    listed = {c.name: c.frequencies.common for c in model.comparisons}
    return model.without_listed(
        {name: [v for v in values if (name, v) not in usual] for name, values in listed.items()}
    )


def _listed_values(
    model: Model, fields: list[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    listed = {c.name: pa.array(list(c.frequencies.common), pa.string()) for c in model.comparisons}
    for batch in batches:
        for name, values in model.listed_forms(batch.rename_columns(["", *fields])).items():
            found = values.filter(pc.is_in(values, listed[name]))
            yield pa.record_batch([pa.repeat(name, len(found)), found], ["comparison", "value"])
