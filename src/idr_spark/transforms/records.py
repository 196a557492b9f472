"""From mapped source rows to records: one for each entity key, with canonical identifiers."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F

from idr_spark.config.golden_fields import CONTACT_ATTRIBUTES
from idr_spark.config.schema import Config, Source
from idr_spark.spark_errors import LIMIT_MARK
from idr_spark.transforms.canonical import NO_VALUE, is_placeholder, trimmed
from idr_spark.transforms.frames import Keep, counted, sized
from idr_spark.transforms.identifiers import with_identifiers
from idr_spark.transforms.keys import table_id

MAX_IDENTIFIERS_PER_RECORD = 100_000
HASHES_PER_LIST = 500_000

# `attributes` is an array in the order of `config.attribute_names`.
CONTENT = [
    *("entity_key", "entity_type", "identifiers", "excluded_identifiers", "attributes"),
    *("watermark_value", "record_time", "content_hash"),
]


def attribute_column(source: Source, name: str) -> str:
    return f"attribute_{sorted(source.attributes).index(name)}"


def attribute(config: Config, name: str) -> Column:
    return F.get("attributes", config.attribute_names.index(name))


def attribute_array(values: list[Column]) -> Column:
    return F.array(*values).cast("array<string>")


def source_records(rows: DataFrame, source: Source, config: Config, needs_nfc: bool = False) -> DataFrame:
    """One record for each row that has a key."""
    keyed = rows.where(F.col("entity_key").isNotNull())
    identified = with_identifiers(_composed(keyed) if needs_nfc else keyed, source, config)
    given = {name: attribute_column(source, name) for name in source.attributes}
    identified = identified.select("*", *(trimmed(F.col(c)).alias(f"trimmed_{c}") for c in given.values()))
    values = [
        F.when(says_something(F.col(f"trimmed_{given[name]}"), name), F.col(given[name]))
        if name in given
        else F.lit(None)
        for name in config.attribute_names
    ]
    added = {"entity_type": F.lit(source.entity_type), "attributes": attribute_array(values)}
    return identified.withColumns(added).select(*CONTENT)


def says_something(text: Column, name: str) -> Column:
    """Of an attribute's trimmed text. Null and Test are surnames, so only contacts get the wide test."""
    return ~(is_placeholder(text) if name in CONTACT_ATTRIBUTES else text.isin(*NO_VALUE))


def identifier_text(rows: DataFrame) -> Column:
    return F.concat_ws("", *(name for name in rows.columns if name.startswith("identifier_")))


def may_need_nfc(rows: DataFrame) -> Column:
    """Text below U+0300 is in NFC already, so most data never leaves the JVM."""
    text = identifier_text(rows)
    return (F.octet_length(text) != F.length(text)) & text.rlike(r"[^\x00-\u02ff]")


def _composed(rows: DataFrame) -> DataFrame:
    def nfc(value: Any) -> Any:
        return (
            [nfc(item) for item in value]
            if isinstance(value, list)
            else value and unicodedata.normalize("NFC", value)
        )

    def compose(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            # Not Arrow's utf8_normalize, whose older versions decompose and never compose.
            columns = [
                pa.array(nfc(column.to_pylist()), column.type) if name.startswith("identifier_") else column
                for name, column in zip(batch.schema.names, batch.columns, strict=True)
            ]
            yield pa.RecordBatch.from_arrays(columns, schema=batch.schema)

    unsure = may_need_nfc(rows)
    return rows.where(~unsure).unionByName(rows.where(unsure).mapInArrow(compose, rows.schema))


def combined_hash() -> Column:
    """Of a key's rows in any order; of one row, its own hash. Summed in halves so that nothing overflows."""
    high = F.sum(F.shiftrightunsigned("content_hash", 32))
    low = F.sum(F.col("content_hash").bitwiseAND(0xFFFFFFFF))
    return F.shiftleft(high, 32).bitwiseXOR(low)


def one_per_key(records: DataFrame, rows: int, config: Config, keep: Keep) -> DataFrame:
    """Most keys have one row, so only the others are shuffled."""
    key_hash = F.xxhash64("entity_key")
    # Lists of hashes show that nothing repeats three times faster than a count of each does.
    lists = records.groupBy(F.pmod(key_hash, F.lit(1 + rows // HASHES_PER_LIST))).agg(
        F.collect_list(key_hash).alias("hashes")
    )
    with_repeats = lists.where(F.size(F.array_distinct("hashes")) < F.size("hashes"))
    counts = with_repeats.select(F.explode("hashes").alias("repeated")).groupBy("repeated").count()
    repeated, count = counted(counts.where(F.col("count") > 1).select("repeated"), keep)
    if not count:
        return records
    is_repeated = key_hash == F.col("repeated")
    single = records.join(sized(repeated, count), is_repeated, "left_anti")
    return single.unionByName(_merged(records.join(sized(repeated, count), is_repeated, "left_semi"), config))


def newest_first() -> WindowSpec:
    """The rows of one key."""
    return Window.partitionBy("entity_key").orderBy(F.desc_nulls_last("record_time"), "content_hash")


def _merged(rows: DataFrame, config: Config) -> DataFrame:
    latest_only = [source.table_id for source in config.active_sources if source.rows_per_key == "latest"]
    age = F.row_number().over(newest_first())
    aged = rows.withColumn("age", F.when(~table_id().isin(latest_only) | (age == 1), age))

    def all_of(name: str) -> Column:
        values = F.array_distinct(F.flatten(F.collect_set(F.when(F.col("age").isNotNull(), F.col(name)))))
        too_many = F.raise_error(f"{LIMIT_MARK}one key has over {MAX_IDENTIFIERS_PER_RECORD:,} identifiers.")
        return F.when(F.size(values) > MAX_IDENTIFIERS_PER_RECORD, too_many).otherwise(F.sort_array(values))

    def newest(value: Column) -> Column:
        return F.min_by(value, F.when(value.isNotNull(), F.col("age")))

    merged = aged.groupBy("entity_key", "entity_type").agg(
        *(all_of(name).alias(name) for name in ("identifiers", "excluded_identifiers")),
        attribute_array([newest(attribute(config, name)) for name in config.attribute_names]).alias(
            "attributes"
        ),
        *(F.max(name).alias(name) for name in ("watermark_value", "record_time")),
        combined_hash().alias("content_hash"),
    )
    return merged.select(*CONTENT)
