"""Reads a configuration from a YAML file, a folder of CSV files or a plain document."""

import csv
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from idr_spark.config.checks import static_faults
from idr_spark.config.parse import nearest, parse
from idr_spark.config.rows import COLUMNS, ROW_KEYS, RULE_SETTING_COLUMNS, Row, Rows, to_document
from idr_spark.config.schema import Config
from idr_spark.errors import ConfigError

ConfigInput = str | os.PathLike[str] | Mapping[str, Any] | Config

REQUIRED_CSV = ("source_table", "rule", "identifier_mapping")
OTHER_CSV_COLUMNS = {
    *RULE_SETTING_COLUMNS,
    *("max_group_size", "attribute_expr", "config_value", "description"),
    *("created_at", "created_by", "updated_at", "updated_by"),
}


def load_config(given: ConfigInput) -> Config:
    """A checked configuration from a YAML file, a folder of CSV files or a dict."""
    return _sound(*read_config(given))


def checked(rows: Rows) -> Config:
    """A checked configuration from the rows of the `_meta` tables."""
    return _sound(*from_rows(rows))


def _sound(config: Config, faults: list[str]) -> Config:
    if faults := faults + static_faults(config):
        raise ConfigError(faults)
    return config


def read_config(given: ConfigInput) -> tuple[Config, list[str]]:
    """The sound part of a configuration, and the faults in the form of the rest."""
    if isinstance(given, Config):
        return given, []
    if isinstance(given, Mapping):
        return _anchored(parse(dict(given)), Path.cwd())
    path = Path(given)
    if path.is_dir():
        return _anchored(from_rows({table: _read_csv(path, table) for table in ROW_KEYS}), path)
    return _anchored(parse(_read_yaml(path)), path.parent)


def from_rows(rows: Rows) -> tuple[Config, list[str]]:
    document, row_faults = to_document(rows)
    config, faults = parse(document)
    return config, row_faults + faults


def _anchored(parsed: tuple[Config, list[str]], folder: Path) -> tuple[Config, list[str]]:
    """Makes paths absolute, so that a later run finds them from any directory."""
    config, faults = parsed
    sources = [
        source.model_copy(update={"path": absolute_path(source.path, folder)}) if source.path else source
        for source in config.sources
    ]
    return config.model_copy(update={"sources": sources}), faults


def absolute_path(path: str, folder: Path) -> str:
    if ":/" in path:
        return path
    beside_file, from_here = (
        os.path.abspath(base / os.path.expanduser(path)) for base in (folder, Path.cwd())
    )
    return from_here if os.path.exists(from_here) and not os.path.exists(beside_file) else beside_file


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, and leaves numbers as written: `007` is an identifier, not octal."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key `{key.value}` is repeated", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


for _tag in ("int", "float", "timestamp"):
    _StrictLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def _read_yaml(path: Path) -> Any:
    try:
        return yaml.load(_read_text(path), _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError([f"{path}{line}: {error.problem}"]) from None
    except yaml.YAMLError:
        raise ConfigError([f"{path}: holds characters that YAML forbids; save it as UTF-8"]) from None


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError([f"{path}: {error.strerror}"]) from None
    except UnicodeDecodeError:
        raise ConfigError([f"{path}: is not UTF-8; save it as UTF-8"]) from None


def _read_csv(folder: Path, table: str) -> list[Row]:
    path = folder / f"{table}.csv"
    if table not in REQUIRED_CSV and not path.exists():
        return []
    text = _read_text(path).lstrip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    lines = [cells for cells in csv.reader(io.StringIO(text), delimiter=delimiter) if "".join(cells).strip()]
    header = [name.strip().lower() for name in lines[0]] if lines else []
    known = {*ROW_KEYS[table], *COLUMNS.get(table, ()), *OTHER_CSV_COLUMNS}
    faults = [
        f"{path}: unknown column `{name}`{nearest(name, known)}"
        for name in header
        if name and name not in known
    ]
    faults += [
        f"{path}, row {number}: more cells than the header; quote a value that holds `{delimiter}`"
        for number, cells in enumerate(lines, 1)
        if "".join(cells[len(header) :]).strip()
    ]
    if faults:
        raise ConfigError(faults)
    return [
        {name: cell.strip() or None for name, cell in zip(header, cells, strict=False)} for cells in lines[1:]
    ]
