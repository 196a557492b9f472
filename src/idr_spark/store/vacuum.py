"""Removes the files of a table's old versions."""

from idr_spark.store import tables as t
from idr_spark.store.store import Store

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
