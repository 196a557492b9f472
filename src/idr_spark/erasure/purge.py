"""Removes every trace of erased people from the workspace's files, once the outputs no longer show them."""

import operator
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.erasure.hashes import key_hash, sealed, value_hash
from idr_spark.store import tables as t
from idr_spark.store.erased import read_erasures
from idr_spark.store.scratch import drop_all_scratch
from idr_spark.store.store import Store, source_column, target_column
from idr_spark.store.vacuum import vacuum
from idr_spark.threads import in_parallel
from idr_spark.transforms.stable_ids import retired_keys, with_renamed_keys

PURGED = (*t.OUTPUTS, t.SKIPPED_GROUPS, t.DRY_RUN_RESULTS, t.OVERRIDES, t.MODELS, t.CHANGE_SET)


def purge_erased(store: Store, salt: str) -> None:
    """Works from the stored hashes alone, so another process can finish it.

    Nothing says whose an old key was, so no key of a deleted record stays in a log or in `retired_ids`.
    """
    hashes = F.broadcast(read_erasures(store).hashes)

    def deleted(mentions: DataFrame) -> DataFrame:
        living = store.read(t.MEMBERSHIP).select(F.col("entity_key").alias("key"))
        return mentions.where(F.col("key").contains(":")).join(living, "key", "left_anti")

    def scrub(table: t.Table) -> None:
        rows = store.read(table)
        if table is t.CHANGE_SET:
            store.execute(table, "DELETE FROM {table}")
        elif table is t.OVERRIDES:
            mentions = rows.select(*t.ENDS, F.explode(F.array(*t.ENDS)).alias("key"))
            _delete(
                store,
                table,
                mentions.join(hashes, key_hash(F.col("key"), salt) == F.col("erased_hash")),
                *t.ENDS,
            )
        elif table is t.DRY_RUN_RESULTS:
            keys = F.array("entity_key", "current_resolved_id", "proposed_resolved_id")
            mentions = rows.select("run_id", "entity_key", F.explode(keys).alias("key"))
            _delete(store, table, deleted(mentions), "run_id", "entity_key")
        elif table is t.SKIPPED_GROUPS:
            group = ("run_id", "identifier_type", "identifier_value_norm")
            samples = rows.select(
                *group, F.explode(F.from_json("sample_entity_keys", "array<string>")).alias("key")
            )
            is_erased = value_hash(F.col(group[1]), F.col(group[2]), salt) == F.col("erased_hash")
            _delete(
                store,
                table,
                deleted(samples).select(*group).union(rows.join(hashes, is_erased).select(*group)),
                *group,
            )
        elif table is t.RETIRED_IDS:
            gone = deleted(retired_keys(rows).select("key").distinct())
            renames = gone.select(F.col("key").alias("old_key"), sealed(F.col("key"), salt).alias("new_key"))
            update = {name: source_column(name) for name in ("anchor_key", "former_keys")}
            is_same = target_column(table, "stable_id") == source_column("stable_id")
            store.merge(
                table, with_renamed_keys(rows, renames), is_same, lambda m: m.whenMatched().update(update)
            )

    def purge(table: t.Table) -> None:
        # A table that was never written can still hold the files of a write that was killed.
        if store.commits(table)[0].operation != "CREATE TABLE":
            scrub(table)
            if store.properties(table).get(t.DELETION_VECTORS) == "true":
                store.execute(table, "REORG TABLE {table} APPLY (PURGE)")
        vacuum(store, table, days=0)

    # The logs are compared with the membership, whose files must not be rewritten meanwhile.
    in_parallel(purge, [table for table in PURGED if table is not t.MEMBERSHIP])
    purge(t.MEMBERSHIP)
    drop_all_scratch(store)


def _delete(store: Store, table: t.Table, rows: DataFrame, *key: str) -> None:
    """By a join, since Delta's log would keep a condition's values."""
    on = reduce(operator.and_, (target_column(table, name).eqNullSafe(source_column(name)) for name in key))
    store.merge(table, rows.select(*key).distinct(), on, lambda merge: merge.whenMatched().delete())
