"""From mapped source rows to records: one for each entity key, with canonical identifiers."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.errors import LIMIT_MARK
from idr_spark.resolve.records import MAX_IDENTIFIERS_PER_RECORD, RecordPlan, build_records
from idr_spark.transforms.frames import Keep, counted, sized, union
from idr_spark.transforms.identifiers import IDENTIFIERS
from idr_spark.transforms.keys import table_id

HASHES_PER_LIST = 500_000
STEP_BYTES = 6 << 20

# `attributes` is an array in the order of `config.attribute_names`.
CONTENT = [
    *("entity_key", "entity_type", "identifiers", "excluded_identifiers", "attributes"),
    *("watermark_value", "record_time", "content_hash"),
]
VALUE_LISTS = ("identifiers", "excluded_identifiers", "spellings")
BUILT = (
    "entity_key STRING, watermark_value TIMESTAMP, record_time TIMESTAMP, content_hash BIGINT, "
    f"identifiers {IDENTIFIERS}, excluded_identifiers {IDENTIFIERS}, attributes ARRAY<STRING>"
)


def attribute(config: Config, name: str) -> Column:
    return F.get("attributes", config.attribute_names.index(name))


def attribute_array(values: list[Column]) -> Column:
    return F.array(*values).cast("array<string>")


def records_of(
    rows: Mapping[str, DataFrame], plans: Mapping[str, RecordPlan], count: int, config: Config, keep: Keep
) -> DataFrame:
    """One record for each key. `rows` are about `count` mapped rows, by table_id.

    Most keys have one row, so only the others are shuffled. Reading the result twice builds it twice.
    """
    keyed = {source: frame.where(F.col("entity_key").isNotNull()) for source, frame in rows.items()}
    entity_types = {source.table_id: source.entity_type for source in config.active_sources}

    def built(frames: Mapping[str, DataFrame]) -> DataFrame:
        return union(
            _built(frame, plans[source]).withColumn("entity_type", F.lit(entity_types[source]))
            for source, frame in frames.items()
        )

    repeated, repeats = counted(_repeated_key_hashes(keyed.values(), count), keep)
    if not repeats:
        return built(keyed)
    is_repeated = F.xxhash64("entity_key") == F.col("repeated")
    single, several = (
        built(
            {
                source: frame.join(sized(repeated, repeats), is_repeated, how)
                for source, frame in keyed.items()
            }
        )
        for how in ("left_anti", "left_semi")
    )
    return single.unionByName(_merged(several, config))


def _built(rows: DataFrame, plan: RecordPlan) -> DataFrame:
    schema = BUILT + f", spellings {IDENTIFIERS}" * plan.with_spellings
    return rows.select(*plan.columns).mapInArrow(partial(_build_batches, plan), schema)


def _build_batches(plan: RecordPlan, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Each call of Polars has a fixed cost, which on Spark's batches of 10,000 rows is a third of the work."""
    held: list[pa.RecordBatch] = []
    for batch in chain(batches, [None]):
        held += [] if batch is None else [batch]
        if held and (batch is None or sum(part.nbytes for part in held) >= STEP_BYTES):
            yield build_records(pa.concat_batches(held), plan)
            held = []


def _repeated_key_hashes(rows: Iterable[DataFrame], count: int) -> DataFrame:
    hashes = union(frame.select(F.xxhash64("entity_key").alias("hash")) for frame in rows)
    # Lists of hashes show that nothing repeats three times faster than a count of each does.
    lists = hashes.groupBy(F.pmod("hash", F.lit(1 + count // HASHES_PER_LIST))).agg(
        F.collect_list("hash").alias("hashes")
    )
    with_repeats = lists.where(F.size(F.array_distinct("hashes")) < F.size("hashes"))
    counts = with_repeats.select(F.explode("hashes").alias("repeated")).groupBy("repeated").count()
    return counts.where(F.col("count") > 1).select("repeated")


def combined_hash() -> Column:
    """Of a key's rows in any order; of one row, its own hash. Summed in halves so that nothing overflows."""
    high = F.sum(F.shiftrightunsigned("content_hash", 32))
    low = F.sum(F.col("content_hash").bitwiseAND(0xFFFFFFFF))
    return F.shiftleft(high, 32).bitwiseXOR(low)


def newest_first() -> WindowSpec:
    """The rows of one key."""
    return Window.partitionBy("entity_key").orderBy(F.desc_nulls_last("record_time"), "content_hash")


def _merged(rows: DataFrame, config: Config) -> DataFrame:
    latest_only = [source.table_id for source in config.active_sources if source.rows_per_key == "latest"]
    age = F.row_number().over(newest_first())
    aged = rows.withColumn("age", F.when(~table_id().isin(latest_only) | (age == 1), age))
    lists = [name for name in VALUE_LISTS if name in rows.columns]

    def all_of(name: str) -> Column:
        return F.sort_array(F.flatten(F.collect_set(F.when(F.col("age").isNotNull(), F.col(name)))))

    def newest(value: Column) -> Column:
        return F.min_by(value, F.when(value.isNotNull(), F.col("age")))

    merged = aged.groupBy("entity_key", "entity_type").agg(
        *(all_of(name).alias(name) for name in lists),
        attribute_array([newest(attribute(config, name)) for name in config.attribute_names]).alias(
            "attributes"
        ),
        *(F.max(name).alias(name) for name in ("watermark_value", "record_time")),
        combined_hash().alias("content_hash"),
    )
    return merged.withColumns({name: _distinct(F.col(name)) for name in lists})


def _distinct(values: Column) -> Column:
    """Of a sorted array. `array_distinct` would compare every struct with every other."""
    firsts = F.filter(values, lambda value, place: ~value.eqNullSafe(F.get(values, place - 1)))
    too_many = F.raise_error(f"{LIMIT_MARK}one key has over {MAX_IDENTIFIERS_PER_RECORD:,} identifiers.")
    return F.when(F.size(firsts) > MAX_IDENTIFIERS_PER_RECORD, too_many).otherwise(firsts)
