"""Reads a configuration from a YAML file, a folder of CSV files or a plain document."""

import csv
import difflib
import io
import os
import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

import yaml

from idr_spark.config.checks import static_faults
from idr_spark.config.parse import nearest, parse
from idr_spark.config.rows import COLUMNS, ROW_KEYS, RULE_SETTING_COLUMNS, Row, Rows, to_document
from idr_spark.config.schema import Config
from idr_spark.csv_dialect import sniff
from idr_spark.errors import ConfigError

ConfigInput = str | os.PathLike[str] | Mapping[str, Any] | Config

REQUIRED_CSV = ("source_table", "rule", "identifier_mapping")
AUDIT_COLUMNS = ("created_at", "created_by", "updated_at", "updated_by")
OTHER_CSV_COLUMNS = {
    "rule": (*RULE_SETTING_COLUMNS, "max_group_size"),
    "entity_attribute_mapping": ("attribute_expr",),
    "config": ("config_value", "description"),
}
YAML_HINT = "indent with plain spaces, and put 'single quotes' around a value with signs such as % @ : { \\"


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
    try:
        if path.is_dir():
            return _anchored(_read_folder(path), path)
        return _anchored(parse(_read_yaml(path)), path.parent)
    except OSError as error:
        raise ConfigError([f"{error.filename or path}: {error.strerror}"]) from None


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
    """Refuses a repeated key, and leaves values for the schema to type: `007` is not octal, nor `NO` false."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key `{key.value}` is repeated", problem_mark=key.start_mark, note="keep one"
                )
            seen.add(str(key.value))
        return node


for _tag in ("int", "float", "timestamp", "bool", "value"):
    _StrictLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def _read_yaml(path: Path) -> dict[str, Any]:
    text = _read_text(path)
    try:
        documents = [document for document in yaml.load_all(text, _StrictLoader) if document is not None]
    except yaml.MarkedYAMLError as error:
        # An open quote or bracket is noticed lines after it starts.
        lines = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
        place = f"{path}, line {' to '.join(map(str, lines))}"
        raise ConfigError([f"{place}: {error.problem}; {error.note or YAML_HINT}"]) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConfigError(
            [f"{path}, line {line}: holds a control character; save it as plain UTF-8"]
        ) from None
    if len(documents) > 1:
        raise ConfigError([f"{path}: holds several documents; remove the `---` between them"])
    if not documents or not isinstance(documents[0], dict):
        advice = "for CSV files, name their folder" if documents else "it is empty"
        raise ConfigError([f"{path}: must be a mapping with keys such as `rules` and `sources`; {advice}"])
    return documents[0]


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError([f"{path}, line {line}: is not UTF-8; save the file as UTF-8"]) from None


def _read_folder(folder: Path) -> tuple[Config, list[str]]:
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".csv")
    rows: Rows = {table: [] for table in ROW_KEYS}
    faults = list(_file_name_faults(folder, files))
    for path in files:
        if (table := _plain_name(path.stem)) in rows:
            try:
                rows[table] = _read_csv(path, table)
            except ConfigError as error:
                faults += error.faults
    if faults:
        raise ConfigError(faults)
    config, faults = from_rows(rows)
    # Stored tables may keep the rank of a deleted source; in a file it is a typo.
    table_ids = {row["table_id"] for row in rows["source_table"]}
    unknown = [row["table_id"] for row in rows["source"] if row["table_id"] not in table_ids]
    return config, faults + [f"source: table_id `{name}` has no row in source_table" for name in unknown]


def _plain_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip(' "').strip().lower())


def _file_name_faults(folder: Path, files: list[Path]) -> Iterator[str]:
    """Most of the files are optional, so one with a name that is slightly off would go unnoticed."""
    names = [_plain_name(path.stem) for path in files]
    if missing := [f"{table}.csv" for table in REQUIRED_CSV if table not in names]:
        yield f"{folder}: this folder has no {', '.join(missing)}; for a YAML file, name the file itself"
    for path, name in zip(files, names, strict=True):
        if name in ROW_KEYS and names.count(name) > 1:
            yield f"{path}: another file is for `{name}` too; keep one"
        for table in difflib.get_close_matches(name, ROW_KEYS, n=1, cutoff=0.8):
            if table not in names:
                yield f"{path}: would not be read; rename it {table}.csv, or move it out of the folder"


def _read_csv(path: Path, table: str) -> list[Row]:
    text = _read_text(path)
    if table not in REQUIRED_CSV and not text.strip():
        return []
    key = ROW_KEYS[table][0]
    headers = (line for line in text.split("\n") if key in map(_plain_name, re.split(r"[^\w\s-]|\t", line)))
    separator = sniff([next(headers, key)]).separator
    lines = dict(_filled_lines(path, text, separator))
    start = next((number for number, cells in lines.items() if key in map(_plain_name, cells)), None)
    if start is None:
        raise ConfigError([f"{path}: needs a header with the column `{key}`"])
    header = [_plain_name(name) for name in lines.pop(start)]
    known = {*ROW_KEYS[table], *COLUMNS.get(table, ()), *OTHER_CSV_COLUMNS.get(table, ()), *AUDIT_COLUMNS}
    faults = [
        f"{path}: the column `{name}` is repeated; keep one"
        if name in known
        else f"{path}: unknown column `{name}`{nearest(name, known) or '; remove it'}"
        for name in dict.fromkeys(filter(None, header))
        if name not in known or header.count(name) > 1
    ]
    rows = []
    for number, cells in lines.items():
        place = f"{path}, line {number}"
        if number < start:
            if sum(map(bool, cells)) > 1:  # a lone cell is a title
                faults.append(f"{place}: is above the header; move it below, or remove it")
        elif any(cell and not name for name, cell in zip_longest(header, cells)):
            faults.append(f"{place}: a cell has no column name; quote a value that holds `{separator}`")
        elif any(header[len(cells) :]):
            faults.append(f"{place}: fewer cells than the header; write a `{separator}` for each empty one")
        else:
            rows.append({name: cell or None for name, cell in zip(header, cells, strict=False) if name})
    if faults:
        raise ConfigError(faults)
    return rows


def _filled_lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that has any, with the line that it starts on."""
    # Strict, or a quote left open would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error:
        advice = 'put quotes around the whole cell, and write a quote inside it as ""'
        raise ConfigError([f"{path}, line {number}: a quote does not end with its cell; {advice}"]) from None
