"""Tells, before Spark starts, whether a command has few rows to handle. In doubt, it has many."""

import json
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyarrow import parquet

from idr_spark.config.files import read_config
from idr_spark.local.catalog import ENTRIES

SMALL_BYTES = 8 << 20  # of sources and records; some 100,000 records
READ_NO_RECORDS = ("status", "apply", "validate", "settings", "override", "export-metrics", "demo")


def is_small(arguments: Namespace, warehouse: Path) -> bool:
    if arguments.command in READ_NO_RECORDS:
        return True
    if arguments.command == "sql":  # a query can read anything
        return False
    if arguments.command == "init":
        return _are_small(map(Path, arguments.sources))
    try:
        return _has_few_records(arguments, warehouse)
    except (OSError, ValueError):  # such as a file that another process is writing, or was killed writing
        return False


def _has_few_records(arguments: Namespace, warehouse: Path) -> bool:
    name = arguments.workspace.lower()
    # A source that is a catalog's table lies in a schema of the warehouse, or where its entry says.
    own = [warehouse / f"{name}_{part}.db" for part in ("meta", "work", "out")]
    others = [folder for folder in warehouse.glob("*") if folder not in own]
    entries = [json.loads(file.read_text()) for file in (warehouse / ENTRIES).glob("*/*.json")]
    if any(entry["location"] for entry in entries):
        return False
    places = [*others, *own[2].glob("records"), *_stored_paths(own[0])]
    if config := getattr(arguments, "config", None):
        places += [Path(s.path or "?") for s in read_config(config)[0].sources if not s.table_fqn]
    return _are_small(places)


def _stored_paths(meta: Path) -> Iterator[Path]:
    """From every version of the settings that is still on disk. A connector's source has no size: `?`."""
    for file in (meta / "config").glob("*.parquet"):
        rows = parquet.ParquetFile(file).read(["config_key", "config_value"]).to_pylist()
        settings = {row["config_key"] or "": row["config_value"] or "" for row in rows}
        for source in {key.rpartition(".")[0] for key in settings if key.endswith((".path", ".format"))}:
            yield Path(settings.get(f"{source}.path", "?").strip('"'))


def _are_small(places: Iterable[Path]) -> bool:
    total = 0
    for place in set(places):
        if not place.exists():
            return False
        for file in place.rglob("[!._]*") if place.is_dir() else [place]:
            total += file.stat().st_size if file.is_file() and file.parent.name != "_delta_log" else 0
            if total > SMALL_BYTES:
                return False
    return True
