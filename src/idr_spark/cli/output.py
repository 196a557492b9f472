"""Prints and saves results. Values stay text: never markup, a terminal code or a spreadsheet formula."""

import csv
import json
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idr_spark.errors import ERASURE_PENDING, IdrError

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame

PRINTED_ROWS = 1000
FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False, default=str))


def print_table(rows: Iterable[Mapping[str, Any]]) -> None:
    listed = list(rows)
    _print_grid(list(listed[0]) if listed else [], [list(row.values()) for row in listed])


def _print_grid(header: list[str], rows: list[list[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(_cell(value))) for value in row))
    Console(width=None if sys.stdout.isatty() else 100_000).print(table if header else "(no rows)")


def _cell(value: Any) -> str:
    return (
        "NULL"
        if value is None
        else f"{value:%Y-%m-%d %H:%M:%S}"
        if isinstance(value, datetime)
        else str(value)
    )


def print_status(status: dict[str, Any]) -> None:
    print(f"Workspace {status['workspace']}: {status['state']}, {status['records']:,} records")
    if status["unfinished_publish"]:
        print(f"{status['unfinished_publish']} is publishing, or was cut short; the next run finishes it.")
    if status["unfinished_erasure"]:
        print(ERASURE_PENDING)
    print()
    print_table({"source": name} | position for name, position in status["sources"].items())
    print()
    print_table(
        {
            "run_id": run["run_id"],
            "mode": run["run_mode"],
            "status": run["status"],
            "started (UTC)": (run["started_at"] or "")[:19],
            "seconds": run["duration_seconds"],
            "processed": run["entities_processed"],
            "note": run["error_message"] or run["mode_reason"] or " ".join(run["warnings"]),
        }
        for run in status["runs"]
    )


def writable(file: str) -> Path:
    path = Path(file)
    if path.is_dir() or not path.parent.is_dir():
        raise IdrError(f"Cannot write {path}: name a file in a folder that exists.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise IdrError(f"Cannot write {path}: permission denied.")
    return path


def writer_for(file: str | None) -> Callable[["DataFrame"], None]:
    if file is None:
        return _print_frame
    path = writable(file)
    if path.suffix.lower() not in SAVERS:
        raise IdrError("The output file's name must end in .csv, .parquet or .json.")
    return partial(_save, path)


def _print_frame(frame: "DataFrame") -> None:
    if not frame.columns:
        return
    rows = frame.limit(PRINTED_ROWS + 1).toArrow()
    _print_grid(rows.column_names, list(_values(rows.slice(0, PRINTED_ROWS).to_reader())))
    if rows.num_rows > PRINTED_ROWS:
        print(f"Only the first {PRINTED_ROWS:,} rows are shown; -o FILE saves all.", file=sys.stderr)


def _save(path: Path, frame: "DataFrame") -> None:
    draft = path.with_name(f".{path.name}.part")  # so that a failure leaves an earlier file whole
    try:
        SAVERS[path.suffix.lower()](_streamed(frame), draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    print(f"Wrote {path}.", file=sys.stderr)


def _streamed(frame: "DataFrame") -> "pa.RecordBatchReader":
    """One partition at a time, so that a result need not fit the driver's memory."""
    import pyarrow as pa

    def packed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch([[pickle.dumps(batch)]], ["batch"]) for batch in batches)

    schema = frame.limit(0).toArrow().schema
    numbered = frame.toDF(*(f"c{n}" for n in range(len(schema))))
    batches = (
        pickle.loads(row.batch) for row in numbered.mapInArrow(packed, "batch binary").toLocalIterator()
    )
    return pa.RecordBatchReader.from_batches(
        schema,
        (
            pa.record_batch([c.cast(t) for c, t in zip(b.columns, schema.types, strict=True)], schema=schema)
            for b in batches
        ),
    )


def _values(rows: "pa.RecordBatchReader") -> Iterator[list[Any]]:
    import pyarrow as pa

    for batch in rows:
        columns = [
            [value and dict(value) for value in column.to_pylist()]
            if pa.types.is_map(column.type)
            else column.to_pylist()
            for column in batch.columns
        ]
        yield from map(list, zip(*columns, strict=True))


def _spreadsheet_safe(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    is_formula = (
        isinstance(value, str) and value.startswith(FORMULA_START) and not PLAIN_NUMBER.fullmatch(value)
    )
    return f"'{value}" if is_formula else value


def _save_csv(rows: "pa.RecordBatchReader", path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_spreadsheet_safe, rows.schema.names))
        writer.writerows(map(_spreadsheet_safe, row) for row in _values(rows))


def _save_json(rows: "pa.RecordBatchReader", path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for row in _values(rows):
            print(
                json.dumps(dict(zip(rows.schema.names, row, strict=True)), ensure_ascii=False, default=str),
                file=file,
            )


def _save_parquet(rows: "pa.RecordBatchReader", path: Path) -> None:
    from pyarrow import parquet

    with parquet.ParquetWriter(path, rows.schema) as writer:
        for batch in rows:
            writer.write_batch(batch)


SAVERS = {".csv": _save_csv, ".json": _save_json, ".parquet": _save_parquet}
