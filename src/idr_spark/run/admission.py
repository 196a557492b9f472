"""The records that a run takes in: without erased people, and with the model's blocking keys."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.erasure.hashes import matching_keys
from idr_spark.run.context import Context
from idr_spark.sources.extract import Extract
from idr_spark.store.erased import Erasures
from idr_spark.transforms.frames import Keep, among, lookup, union
from idr_spark.transforms.records import CONTENT
from idr_spark.upgrade.former_forms import former_values


def admitted(extract: Extract, context: Context) -> DataFrame:
    records, by_value = without_erased(
        extract, context.erasures, context.config, context.state.salt, context.keep
    )
    if by_value:
        context.result.warnings.append(
            f"{by_value:,} record(s) hold an erased identifier value and were left out."
        )
    if context.model is None:
        return records.withColumn("blocking_keys", F.lit(None).cast("array<bigint>"))
    from idr_spark.modeling.spark_scoring import with_blocking_keys

    return with_blocking_keys(records, context.model, context.config)


def without_erased(
    extract: Extract, erasures: Erasures, config: Config, salt: str, keep: Keep
) -> tuple[DataFrame, int]:
    """The extract's records, and how many were left out only for holding an erased value."""
    assert extract.records is not None
    if not erasures.count:
        return extract.records.select(*CONTENT), 0
    found = [matching_keys(extract.records, erasures.hashes, config, salt)]
    for opened in extract.sources.values() if erasures.has_former else ():
        if opened.rows.columns and extract.methods.get(opened.source.table_id) != "unchanged":
            former = former_values(opened, config)
            former = former if extract.keys is None else among(former, extract.keys, "entity_key")
            found.append(matching_keys(former, erasures.former_hashes, config, salt))
    erased = lookup(union(found).groupBy("entity_key").agg(F.bool_or("by_key").alias("by_key")), keep)
    return extract.records.join(erased, "entity_key", "left_anti").select(*CONTENT), erased.where(
        ~F.col("by_key")
    ).count()


def erased_keys(records: DataFrame, context: Context) -> DataFrame:
    return matching_keys(records, context.erasures.hashes, context.config, context.state.salt)
