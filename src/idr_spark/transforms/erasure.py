"""Keeps erased people out, by salted hashes of their keys and identifier values."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def erasure_hash(text: Column, salt: str) -> Column:
    return F.sha2(F.concat(F.lit(salt), text), 256)


def key_hash(key: Column, salt: str) -> Column:
    return erasure_hash(key, f"{salt}key:")


def value_hash(rule_type: Column, value: Column, salt: str) -> Column:
    return erasure_hash(F.concat(rule_type, F.lit(":"), value), f"{salt}value:")


def erased_keys(records: DataFrame, hashes: DataFrame, rule_type: Column, salt: str) -> DataFrame:
    """The keys of the records that are erased, or that hold an erased value."""
    by_key = records.select("entity_key", key_hash(F.col("entity_key"), salt).alias("erased_hash"))
    held = records.select("entity_key", F.inline("identifiers"))
    by_value = held.select("entity_key", value_hash(rule_type, F.col("value"), salt).alias("erased_hash"))
    return by_key.union(by_value).join(F.broadcast(hashes), "erased_hash", "left_semi").select("entity_key")
