"""The rows that must be written or deleted to turn a table's stored rows into the wanted ones."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.transforms.frames import row_hash

# Where an outside edit left a key twice, both rows are deleted and one is inserted without matching them.
REINSERT = "reinsert"


def diff(wanted: DataFrame, stored: DataFrame, key: Sequence[str]) -> DataFrame:
    """`wanted`'s columns and `change`: insert, update, delete or reinsert. Stored audit columns are not compared."""
    compared = [field for field in wanted.schema if field.name not in key]
    content = row_hash(compared) if compared else F.lit(0)
    old = (
        stored.select(*key, content.alias("stored_hash"))
        .groupBy(*key)
        .agg(F.max("stored_hash").alias("stored_hash"), F.count("*").alias("copies"))
    )
    both = wanted.withColumn("wanted_hash", content).join(old.hint("shuffle_hash"), list(key), "full")
    changes = (
        F.when(F.col("stored_hash").isNull(), F.lit(["insert"]))
        .when(F.col("wanted_hash").isNull(), F.lit(["delete"]))
        .when(F.col("copies") > 1, F.lit(["delete", REINSERT]))
        .when(F.col("wanted_hash") != F.col("stored_hash"), F.lit(["update"]))
    )
    return both.select(*wanted.columns, F.explode(changes).alias("change"))
