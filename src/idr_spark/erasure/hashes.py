"""Salted hashes of keys and identifier values, and the records that have them."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.transforms.edges import identifier_type
from idr_spark.transforms.frames import local_frame

SEAL = "#"


def _salted(text: Column, salt: str) -> Column:
    return F.sha2(F.concat(F.lit(salt), text), 256)


def key_hash(key: Column, salt: str) -> Column:
    return _salted(key, f"{salt}key:")


def value_hash(rule_type: Column, value: Column, salt: str) -> Column:
    """Of the value's digest, so that it still matches when its type is hashed later, or no longer."""
    is_digest = (F.octet_length(value) == 64) & value.rlike("^[0-9a-fA-F]+$")
    digest = F.when(is_digest, F.lower(value)).otherwise(F.sha2(value, 256))
    return _salted(F.concat(rule_type, F.lit(":"), digest), f"{salt}value:")


def sealed(key: Column, salt: str) -> Column:
    """What stands for a deleted record's key in `retired_ids`. Unlike a key, it has no colon."""
    return F.concat(F.lit(SEAL), key_hash(key, salt))


def hashes_of(
    spark: SparkSession, keys: Iterable[str], values: Iterable[tuple[str, str]], salt: str
) -> list[str]:
    """`values` are pairs of an identifier type and a value."""
    rows = [*({"key": key} for key in keys), *({"type": kind, "value": value} for kind, value in values)]
    given = local_frame(spark, rows, dict.fromkeys(("key", "type", "value"), "STRING"))
    hashed = F.coalesce(key_hash(F.col("key"), salt), value_hash(F.col("type"), F.col("value"), salt))
    return [digest for (digest,) in given.select(hashed).collect()]


def matching_keys(records: DataFrame, hashes: DataFrame, config: Config, salt: str) -> DataFrame:
    """The keys of the records that have one of the hashes, and whether that is `by_key`.

    The records' `former_key` and `spellings` count too, where they have them.
    """
    keys = [F.col(name) for name in ("entity_key", "former_key") if name in records.columns]
    values = F.concat(*(name for name in ("identifiers", "spellings") if name in records.columns))
    by_key = records.select(
        "entity_key", F.explode(F.array(*(key_hash(key, salt) for key in keys))), F.lit(True)
    )
    held = records.select("entity_key", F.inline(values))
    by_value = held.select(
        "entity_key", value_hash(identifier_type(config), F.col("value"), salt), F.lit(False)
    )
    found = by_key.union(by_value).toDF("entity_key", "erased_hash", "by_key")
    matched = found.join(F.broadcast(hashes), "erased_hash", "left_semi")
    return matched.groupBy("entity_key").agg(F.bool_or("by_key").alias("by_key"))
