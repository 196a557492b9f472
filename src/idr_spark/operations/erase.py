"""Finds whom an erasure request means, and stores the hashes that keep them out.

The run that follows removes their records, and its publish purges the old files.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from idr_spark.config.parse import nearest
from idr_spark.config.schema import Config
from idr_spark.errors import LimitError, WorkspaceError
from idr_spark.operations.lookup import Spelling, holds, holds_any, spellings
from idr_spark.result import RunResult, now
from idr_spark.store import tables as t
from idr_spark.store.store import Store
from idr_spark.transforms.edges import size_limits
from idr_spark.transforms.erasure import key_hash, value_hash
from idr_spark.transforms.frames import local_frame

MAX_ERASED_RECORDS = 100_000
TYPED_VALUE = {"identifier_type": "STRING", "value": "STRING"}


@dataclass
class Erasure:
    people: int
    keys: list[str]  # of every record of those people, and any key asked for that has no record yet
    values: list[tuple[str, str]]  # (type, value) that nobody else holds
    records: list[Row]
    run: RunResult | None = None  # None for a preview

    def __str__(self) -> str:
        done = "Erased" if self.run else "Would erase"
        head = (
            f"{done} {self.people:,} person(s): {len(self.records):,} record(s), "
            f"{len(self.values):,} identifier value(s)."
        )
        return "\n".join([head, *(f"  {key}" for key in self.keys if not self.run)])

    __repr__ = __str__


def plan_erasure(
    store: Store, config: Config, keys: Sequence[str], values: Sequence[str], identifier_type: str | None
) -> Erasure:
    if not keys and not values:
        raise WorkspaceError("Give a key or an identifier value to erase.")
    if identifier_type and identifier_type not in config.identifier_types:
        raise WorkspaceError(
            f"No active rule has the type `{identifier_type}`{nearest(identifier_type, config.identifier_types)}"
        )
    if not all(key.partition(":")[0] in {s.table_id for s in config.sources} and ":" in key for key in keys):
        raise WorkspaceError("A key to erase must be `table_id:key`, with the table_id of a source.")
    records = store.read(t.RECORDS)
    asked = [found for value in values for found in _meant(store, config, value, identifier_type)]
    named = records.where(F.col("entity_key").isin(list(keys)) | holds_any(asked)).select("resolved_id")
    theirs = (
        records.join(F.broadcast(named), "resolved_id", "left_semi").limit(MAX_ERASED_RECORDS + 1).collect()
    )
    if len(theirs) > MAX_ERASED_RECORDS:
        raise LimitError(f"One request can erase up to {MAX_ERASED_RECORDS:,} records; split it.")
    all_keys = sorted({*keys, *(record.entity_key for record in theirs)})
    own = _own_values(records, theirs, config) | {(found.identifier_type, found.value) for found in asked}
    return Erasure(len({record.resolved_id for record in theirs}), all_keys, sorted(own), theirs)


def _meant(store: Store, config: Config, value: str, identifier_type: str | None) -> list[Spelling]:
    """Refuses a value that could mean strangers."""
    possible = [
        found for found in spellings(store.spark, config, value, identifier_type) if not found.excluded
    ]
    if not possible:
        raise WorkspaceError(
            "That value is excluded, a placeholder or of no rule's form, so it names nobody; erase by key."
        )
    counts = store.read(t.RECORDS).select(*(F.count_if(holds(found)) for found in possible)).collect()[0]
    limits = size_limits(config)
    if any(count > limits[found.rule_id] for found, count in zip(possible, counts, strict=True)):
        raise WorkspaceError(
            "That value is held by more records than max_group_size, so it names no one person; erase by key."
        )
    held = [found for found, count in zip(possible, counts, strict=True) if count]
    types = sorted({found.identifier_type for found in held})
    if identifier_type is None and len(types) != 1:
        cause = f"is held as {' and as '.join(types)}" if types else "is held by no record"
        raise WorkspaceError(f"That value {cause}; give its type (--type) to erase it and keep it out.")
    return held or possible


def _own_values(records: DataFrame, theirs: list[Row], config: Config) -> set[tuple[str, str]]:
    """A value that someone else holds too, such as a shop's phone number, must not keep them out."""
    types = {rule.rule_id: rule.identifier_type for rule in config.rules}
    held = {(types[rule], value) for record in theirs for rule, value in record.identifiers if rule in types}
    spark = records.sparkSession
    wanted = local_frame(spark, [{"value": value} for _, value in held], {"value": "STRING"})
    people = local_frame(spark, [record.asDict() for record in theirs], {"resolved_id": "STRING"})
    others = records.join(F.broadcast(people), "resolved_id", "left_anti").select(F.inline("identifiers"))
    shared = others.join(F.broadcast(wanted), "value", "left_semi").distinct().collect()
    return held - {(types.get(row.rule_id), row.value) for row in shared}


def store_hashes(store: Store, erasure: Erasure) -> None:
    salt, spark = store.state().salt, store.spark
    keys = local_frame(spark, [{"key": key} for key in erasure.keys], {"key": "STRING"})
    values = local_frame(
        spark, [dict(zip(TYPED_VALUE, pair, strict=True)) for pair in erasure.values], TYPED_VALUE
    )
    hashes = keys.select(key_hash(F.col("key"), salt)).union(
        values.select(value_hash(F.col("identifier_type"), F.col("value"), salt))
    )
    store.append(t.ERASED, hashes.toDF("erased_hash").withColumn("erased_at", F.lit(now())).coalesce(1))
