"""Works out what applying a configuration does to the rows already in `_meta`."""

from dataclasses import dataclass

from idr_spark.config.rows import (
    APPLIED_ROWS,
    APPLYING,
    ROW_KEYS,
    Rows,
    applied_marks,
    row_key,
    row_mark,
    setting_row,
)

# Rows of these tables hold personal values, so a change names the table only.
PRIVATE_TABLES = ("identifier_exclusion", "link_override")


@dataclass(frozen=True)
class Change:
    action: str  # added, changed, removed, or kept: a row that the file lacks and `apply` did not write
    table: str
    name: str

    def __str__(self) -> str:
        return f"{self.action} {self.table} {self.name}".rstrip()


def merge_rows(stored: Rows, wanted: Rows, replace: bool = False) -> tuple[Rows, list[Change]]:
    """The tables' new rows, and how they differ from the stored ones."""
    ledger = next((row for row in stored["config"] if row["config_key"] == APPLIED_ROWS), None)
    applied_before = applied_marks(stored)
    merged: Rows = {}
    changes = []
    for table in ROW_KEYS:
        old = {
            row_key(table, row): row
            for row in stored[table]
            if row.get("config_key") not in (APPLIED_ROWS, APPLYING)
        }
        new = {row_key(table, row): row for row in wanted[table]}
        merged[table] = []
        for key, row in new.items():
            merged[table].append(old.get(key, {}) | row)
            if merged[table][-1] != old.get(key):
                changes.append(_change("changed" if key in old else "added", table, key))
        for key in [key for key in old if key not in new]:
            dropped = row_mark(table, old[key]) in applied_before or (replace and table != "link_override")
            merged[table] += [] if dropped else [old[key]]
            if dropped or table != "link_override":
                changes.append(_change("removed" if dropped else "kept", table, key))
    marks = sorted({row_mark(table, row) for table, rows in wanted.items() for row in rows})
    merged["config"].append((ledger or {}) | setting_row(APPLIED_ROWS, marks))
    return merged, changes


def _change(action: str, table: str, key: tuple) -> Change:
    return Change(action, table, str(key[0]) if table in PRIVATE_TABLES else " ".join(map(str, key)))
