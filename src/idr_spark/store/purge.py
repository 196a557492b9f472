"""Removes what tables no longer show from their files: old versions, and every trace of erased people."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from idr_spark.store import tables as t
from idr_spark.store.store import Store, source_column, target_column
from idr_spark.threads import in_parallel
from idr_spark.transforms.erasure import key_hash, value_hash

DEFAULT_RETENTION = "interval 7 days"


def vacuum(store: Store, table: t.Table, days: int) -> None:
    """Lowers the table's retention for the while, since RETAIN would need a session setting."""

    store.set_properties(table, {t.RETENTION: f"interval {days} days"})
    try:
        store.execute(table, "VACUUM {table}")
    finally:
        # Delta checks the one against the other's default unless both are set together.
        usual = {
            name: table.properties[name]
            for name in (t.RETENTION, t.LOG_RETENTION)
            if name in table.properties
        }
        store.set_properties(table, {t.RETENTION: DEFAULT_RETENTION} | usual)


def purge_erased(store: Store, salt: str) -> None:
    """Works from the stored hashes alone, so another process can finish it."""
    # Erasures are few, and a predicate on their hashes puts nothing personal in Delta's log.
    hashes = store.read(t.ERASED).select(F.collect_set("erased_hash").alias("hashes"))

    def is_erased(digest: Column) -> Column:
        return F.coalesce(F.array_contains(source_column("hashes"), digest), F.lit(False))

    def erased_key(key: Column) -> Column:
        return is_erased(key_hash(key, salt))

    def delete_where(table: t.Table, condition: Column) -> None:
        store.merge(table, hashes, condition, lambda merge: merge.whenMatched().delete())

    def scrub(table: t.Table) -> None:
        def column(name: str) -> Column:
            return target_column(table, name)

        if table is t.CHANGE_SET:
            store.execute(table, "DELETE FROM {table}")
        elif table is t.OVERRIDES:
            delete_where(
                table, erased_key(column("left_entity_key")) | erased_key(column("right_entity_key"))
            )
        elif table is t.DRY_RUN_RESULTS:
            keys = F.array(*map(column, ("entity_key", "current_resolved_id", "proposed_resolved_id")))
            delete_where(table, F.exists(keys, erased_key))
        elif table is t.SKIPPED_GROUPS:
            samples = F.from_json(column("sample_entity_keys"), "array<string>")
            value = value_hash(column("identifier_type"), column("identifier_value_norm"), salt)
            delete_where(table, F.exists(samples, erased_key) | is_erased(value))
        elif table is t.RETIRED_IDS:
            anchor, former = column("anchor_key"), column("former_keys")
            cleaned = {
                "anchor_key": F.when(~erased_key(anchor), anchor),
                "former_keys": F.filter(former, lambda k: ~erased_key(k)),
            }
            mentions = erased_key(anchor) | F.exists(former, erased_key)
            store.merge(table, hashes, mentions, lambda merge: merge.whenMatched().update(cleaned))

    def purge(table: t.Table) -> None:
        if store.commits(table)[0].operation == "CREATE TABLE" and table is not t.CHANGE_SET:
            return
        scrub(table)
        if store.properties(table).get(t.DELETION_VECTORS) == "true":
            store.execute(table, "REORG TABLE {table} APPLY (PURGE)")
        vacuum(store, table, days=0)

    in_parallel(purge, (*t.OUTPUTS, t.SKIPPED_GROUPS, t.DRY_RUN_RESULTS, t.OVERRIDES, t.MODELS, t.CHANGE_SET))
