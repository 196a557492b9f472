"""The rows that must be written or deleted to turn a table's stored rows into the wanted ones."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.transforms.frames import Keep, compacted, lookup, row_hash

# Where an outside edit left a key twice, both rows are deleted and one is inserted without matching them.
REINSERT = "reinsert"
ROWS_PER_BUCKET = 32


def diff(wanted: DataFrame, stored: DataFrame, key: Sequence[str]) -> DataFrame:
    """`wanted`'s columns and `change`: insert, update, delete or reinsert. Stored audit columns are not compared."""
    return _changes(*_hashed(wanted, stored, key), key)


def sparse_diff(wanted: DataFrame, stored: DataFrame, key: Sequence[str], rows: int, keep: Keep) -> DataFrame:
    """The same for about so many `rows`, of which few differ: only buckets with unequal checksums are joined."""
    wanted, stored = _hashed(wanted, stored, key)
    stored = keep(stored, eager=False)
    bucket = F.pmod(F.xxhash64(*key), F.lit(1 + rows // ROWS_PER_BUCKET))

    def terms(side: DataFrame, content: str, sign: int) -> DataFrame:
        columns = (bucket.alias("bucket"), F.xxhash64(*key, content).alias("term"), F.lit(sign).alias("sign"))
        return compacted(side.select(*columns), rows)

    both = terms(wanted, "wanted_hash", 1).union(terms(stored, "stored_hash", -1))
    sums = both.groupBy("bucket").agg(((F.bit_xor("term") != 0) | (F.sum("sign") != 0)).alias("differs"))
    unequal = lookup(sums.where("differs").select("bucket"), keep)
    wanted, stored = (side.join(unequal, bucket == F.col("bucket"), "left_semi") for side in (wanted, stored))
    return _changes(wanted, stored, key)


def _hashed(wanted: DataFrame, stored: DataFrame, key: Sequence[str]) -> tuple[DataFrame, DataFrame]:
    compared = [field for field in wanted.schema if field.name not in key]
    content = row_hash(compared) if compared else F.lit(0)
    return wanted.withColumn("wanted_hash", content), stored.select(*key, content.alias("stored_hash"))


def _changes(wanted: DataFrame, stored: DataFrame, key: Sequence[str]) -> DataFrame:
    old = stored.groupBy(*key).agg(F.max("stored_hash").alias("stored_hash"), F.count("*").alias("copies"))
    both = wanted.join(old.hint("shuffle_hash"), list(key), "full")
    changes = (
        F.when(F.col("stored_hash").isNull(), F.lit(["insert"]))
        .when(F.col("wanted_hash").isNull(), F.lit(["delete"]))
        .when(F.col("copies") > 1, F.lit(["delete", REINSERT]))
        .when(F.col("wanted_hash") != F.col("stored_hash"), F.lit(["update"]))
    )
    return both.select(*wanted.drop("wanted_hash").columns, F.explode(changes).alias("change"))
