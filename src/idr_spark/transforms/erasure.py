"""Keeps erased people out, by salted hashes of their keys and identifier values."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from idr_spark.transforms.canonical import is_digest


def erasure_hash(text: Column, salt: str) -> Column:
    return F.sha2(F.concat(F.lit(salt), text), 256)


def key_hash(key: Column, salt: str) -> Column:
    return erasure_hash(key, f"{salt}key:")


def value_hash(rule_type: Column, value: Column, salt: str) -> Column:
    """Of the value's digest, so that it still matches when its type is hashed later, or no longer."""
    digest = F.when(is_digest(value), value).otherwise(F.sha2(value, 256))
    return erasure_hash(F.concat(rule_type, F.lit(":"), digest), f"{salt}value:")


def erased_keys(records: DataFrame, hashes: DataFrame, rule_type: Column, salt: str) -> DataFrame:
    """The keys of the records that are erased `by_key`, or that hold an erased value."""
    keys = records.select(
        "entity_key", key_hash(F.col("entity_key"), salt).alias("erased_hash"), F.lit(True).alias("by_key")
    )
    held = records.select("entity_key", F.inline("identifiers"))
    values = held.select("entity_key", value_hash(rule_type, F.col("value"), salt), F.lit(False))
    erased = keys.union(values).join(F.broadcast(hashes), "erased_hash", "left_semi")
    return erased.groupBy("entity_key").agg(F.bool_or("by_key").alias("by_key"))
