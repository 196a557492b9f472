"""The configuration as the `_meta` tables hold it."""

import operator
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial, reduce

from pyspark.sql import Column
from pyspark.sql import functions as F

from idr_spark.config.rows import APPLIED_ROWS, APPLYING, ROW_KEYS, Row, Rows, row_key, setting_row
from idr_spark.store.store import Store, source_column, target_column
from idr_spark.store.tables import CONFIG_TABLES, ENDS, OVERRIDES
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
    """Writes only the rows that differ, so that another writer's rows stay.

    While several tables differ, a marker keeps runs off the half-written mix.
    """

    def write(name: str, old: list[Row], new: list[Row]) -> None:
        _write_rows(store, name, stored.columns[name], old, new)

    changed = {
        name for name in CONFIG_TABLES if sorted(map(str, rows[name])) != sorted(map(str, stored.rows[name]))
    }
    if not any(stored.rows.values()):  # no run starts without a source, so that table serves as the marker
        for names in (changed - {"source_table"}, changed & {"source_table"}):
            in_parallel(lambda name: write(name, stored.rows[name], rows[name]), names)
        return
    others = changed - {"config"}
    # With one other table, `config` often differs only in its list of applied rows, which no run reads.
    settings_changed = _settings(rows) != _settings(stored.rows)
    is_marked = len(others) + settings_changed > 1
    settings = stored.rows["config"]
    if is_marked:
        settings = [*(row for row in settings if row["config_key"] != APPLYING), setting_row(APPLYING, True)]
        write("config", stored.rows["config"], settings)
    in_parallel(lambda name: write(name, stored.rows[name], rows[name]), others)
    write("config", settings, rows["config"])


def _write_rows(store: Store, name: str, columns: dict[str, str], old: list[Row], new: list[Row]) -> None:
    """One MERGE deletes whatever has the key of a changed row, and inserts the new rows."""
    table = CONFIG_TABLES[name]
    before, after = (_by_key(name, rows, columns) for rows in (old, new))
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    if not changed:
        return
    removals = [(before.get(key) or after[key])[0] | {"is_new": False} for key in changed]
    additions = [row | {"is_new": True} for key in changed for row in after.get(key, [])]
    frame = local_frame(store.spark, removals + additions, columns | {"is_new": "BOOLEAN"})
    values = {column: source_column(column) for column in columns}
    values |= {
        stamp: F.coalesce(values[stamp], F.lit(datetime.now(UTC))) for stamp in STAMPS if stamp in columns
    }
    keys = zip(_key(name, partial(target_column, table)), _key(name, source_column), strict=True)
    on = reduce(operator.and_, (stored.eqNullSafe(given) for stored, given in keys), ~source_column("is_new"))
    store.merge(
        table,
        frame,
        on,
        lambda merge: merge.whenMatched().delete().whenNotMatched(source_column("is_new")).insert(values),
    )


def _by_key(name: str, rows: list[Row], columns: dict[str, str]) -> dict[tuple, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        key = tuple(sorted(map(str, map(row.get, ENDS)))) if name == OVERRIDES.name else row_key(name, row)
        grouped[key].append({column: row.get(column) for column in columns})
    return {key: sorted(alike, key=str) for key, alike in grouped.items()}


def _key(name: str, column: Callable[[str], Column]) -> list[Column]:
    """Two records have one override, whichever of them is named first."""
    if name == OVERRIDES.name:
        return [F.least(*map(column, ENDS)), F.greatest(*map(column, ENDS))]
    return [*map(column, ROW_KEYS[name])]


def _settings(rows: Rows) -> set[tuple[str, str]]:
    return {
        (row["config_key"], row["config_value"])
        for row in rows["config"]
        if row["config_key"] != APPLIED_ROWS
    }
