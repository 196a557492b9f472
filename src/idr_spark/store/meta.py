"""The configuration as the `_meta` tables hold it."""

from dataclasses import dataclass
from datetime import UTC, datetime

from pyspark.sql import functions as F

from idr_spark.config.rows import APPLIED_ROWS, APPLYING, ROW_KEYS, Row, Rows, setting_row
from idr_spark.store.store import Store
from idr_spark.store.tables import CONFIG_TABLES
from idr_spark.threads import in_parallel
from idr_spark.transforms.frames import local_frame

STAMPS = ("created_at", "updated_at")


@dataclass(frozen=True)
class Meta:
    rows: Rows
    columns: dict[str, dict[str, str]]

    @property
    def size_column(self) -> bool:
        return "max_group_size" in self.columns["rule"]


def no_meta() -> Meta:
    return Meta({name: [] for name in CONFIG_TABLES}, {name: t.columns for name, t in CONFIG_TABLES.items()})


def read_meta(store: Store) -> Meta:
    """A table that an adopted workspace still lacks counts as empty."""
    present = store.names_in("meta")

    def read(name: str) -> tuple[list[dict], dict[str, str]]:
        frame = store.read(CONFIG_TABLES[name]) if name in present else store.frame(CONFIG_TABLES[name])
        rows = sorted(
            frame.toArrow().to_pylist(), key=lambda row: [str(row.get(key)) for key in ROW_KEYS[name]]
        )
        return rows, {column: kind.upper() for column, kind in frame.dtypes}

    tables = in_parallel(read, CONFIG_TABLES)
    return Meta(
        {name: rows for name, (rows, _) in tables.items()}, {name: c for name, (_, c) in tables.items()}
    )


def write_meta(store: Store, stored: Meta, rows: Rows) -> None:
    """Rewrites the tables that differ. While several do, a marker keeps runs off the half-written mix."""

    def write(name: str, new: list[Row]) -> None:
        frame = local_frame(store.spark, new, stored.columns[name])
        stamps = {c: F.coalesce(c, F.lit(datetime.now(UTC))) for c in STAMPS if c in stored.columns[name]}
        columns = [stamps.get(column, F.col(column)).alias(column) for column in frame.columns]
        store.overwrite(CONFIG_TABLES[name], frame.select(*columns).coalesce(1))

    changed = {
        name for name in CONFIG_TABLES if sorted(map(str, rows[name])) != sorted(map(str, stored.rows[name]))
    }
    if not any(stored.rows.values()):  # no run starts without a source, so that table serves as the marker
        for names in (changed - {"source_table"}, changed & {"source_table"}):
            in_parallel(lambda name: write(name, rows[name]), names)
        return
    others = changed - {"config"}
    # With one other table, `config` often differs only in its list of applied rows, which no run reads.
    settings_changed = _settings(rows) != _settings(stored.rows)
    is_marked = len(others) + settings_changed > 1
    if is_marked:
        unmarked = [row for row in stored.rows["config"] if row["config_key"] != APPLYING]
        write("config", [*unmarked, setting_row(APPLYING, True)])
    in_parallel(lambda name: write(name, rows[name]), others)
    if is_marked or "config" in changed:
        write("config", rows["config"])


def _settings(rows: Rows) -> set[tuple[str, str]]:
    return {
        (row["config_key"], row["config_value"])
        for row in rows["config"]
        if row["config_key"] != APPLIED_ROWS
    }
