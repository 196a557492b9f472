"""The rows that must be written or deleted to turn a table's stored rows into the wanted ones."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.transforms.frames import row_hash


def diff(wanted: DataFrame, stored: DataFrame, key: Sequence[str]) -> DataFrame:
    """`wanted`'s columns and `change`: insert, update or delete. Stored audit columns are not compared."""
    compared = [field for field in wanted.schema if field.name not in key]
    content = row_hash(compared) if compared else F.lit(0)
    # A hand-edited table may hold a key twice, or a null key; the MERGE then rewrites or removes both.
    once = F.when(F.count("*") == 1, F.max("stored_hash")).otherwise(0).alias("stored_hash")
    old = stored.select(*key, content.alias("stored_hash")).groupBy(*key).agg(once)
    both = wanted.withColumn("wanted_hash", content).join(old.hint("shuffle_hash"), list(key), "full")
    change = (
        F.when(F.col("stored_hash").isNull(), "insert")
        .when(F.col("wanted_hash").isNull(), "delete")
        .when(F.col("wanted_hash") != F.col("stored_hash"), "update")
    )
    return both.select(*wanted.columns, change.alias("change")).where(F.col("change").isNotNull())
