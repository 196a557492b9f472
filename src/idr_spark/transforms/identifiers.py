"""The values that records hold, one to a row."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config

IDENTIFIERS = "ARRAY<STRUCT<rule_id: STRING, value: STRING>>"
MODEL_RULE = "model"
VALUE = ["entity_type", "rule_id", "value"]  # what makes two held values the same


def held_values(records: DataFrame, config: Config, *carried: str) -> DataFrame:
    """One row for each value that a record holds under a rule that links."""
    held = records.select(*carried, "entity_type", F.inline("identifiers"))
    only_looked_up = [rule.rule_id for rule in config.active_rules if not rule.settings.links]
    return held.where(~F.col("rule_id").isin(only_looked_up)) if only_looked_up else held


def held_blocks(records: DataFrame, *carried: str) -> DataFrame:
    """The model's blocking keys, as values of a rule of their own."""
    blocks = records.select(*carried, "entity_type", F.explode("blocking_keys").alias("block"))
    value = F.col("block").cast("string").alias("value")
    return blocks.select(*carried, "entity_type", F.lit(MODEL_RULE).alias("rule_id"), value)
