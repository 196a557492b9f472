"""A configuration as rows of the `_meta` tables, and back."""

import json
from collections.abc import Iterator
from typing import Any

from idr_spark.config.schema import Config, Rule, digest

Row = dict[str, Any]
Rows = dict[str, list[Row]]

# What identifies a row of each table.
ROW_KEYS = {
    "source_table": ("table_id",),
    "source": ("table_id",),
    "rule": ("rule_id",),
    "identifier_mapping": ("table_id", "identifier_type", "identifier_value_expr"),
    "entity_attribute_mapping": ("table_id", "attribute_name"),
    "survivorship_rule": ("attribute_name",),
    "identifier_exclusion": ("identifier_type", "identifier_value_pattern", "match_type"),
    "link_override": ("override_type", "left_entity_key", "right_entity_key"),
    "config": ("config_key",),
}
APPLIED_ROWS = "applied_rows"  # the config key under which `apply` lists the rows that it wrote
APPLYING = "applying"  # the config key that is there while `apply` writes

# For each table, its columns and the configuration keys that they hold.
COLUMNS = {
    "source_table": {
        "table_id": "table_id",
        "table_fqn": "table_fqn",
        "entity_type": "entity_type",
        "entity_key_expr": "entity_key_expr",
        "watermark_column": "watermark_column",
        "watermark_lookback_minutes": "lookback_minutes",
        "is_active": "is_active",
    },
    "source": {name: name for name in ("table_id", "source_name", "trust_rank", "is_active")},
    "rule": {
        "rule_id": "rule_id",
        "rule_name": "description",
        "is_active": "is_active",
        "priority": "priority",
        "identifier_type": "identifier_type",
    },
    "identifier_mapping": {
        "identifier_type": "type",
        "identifier_value_expr": "expr",
        "is_hashed": "is_hashed",
    },
    "survivorship_rule": {
        "strategy": "strategy",
        "source_priority_list": "priority_list",
        "recency_field": "recency_field",
    },
    "identifier_exclusion": {
        "identifier_type": "identifier_type",
        "identifier_value_pattern": "value",
        "match_type": "match_type",
        "reason": "reason",
    },
    "link_override": {
        "override_type": "type",
        "left_entity_key": "left",
        "right_entity_key": "right",
        "reason": "reason",
    },
}
RULE_SETTING_COLUMNS = ("canonicalize", "allow_hashed", "require_non_null")
TRUE_WORDS = ("true", "t", "yes", "y", "on", "1")  # as pydantic reads them


def to_rows(config: Config, size_column: bool = False) -> Rows:
    """`size_column` says that `rule` has the predecessor's ninth column, `max_group_size`."""
    sources = config.sources
    rule_columns = (*RULE_SETTING_COLUMNS, "max_group_size") if size_column else RULE_SETTING_COLUMNS
    return {
        "source_table": [_row("source_table", source) for source in sources],
        "source": [_row("source", s) | {"source_name": s.source_name or s.table_id.upper()} for s in sources],
        "rule": [_rule_row(rule, rule_columns) for rule in config.rules],
        "identifier_mapping": [
            {"table_id": s.table_id} | _row("identifier_mapping", m) for s in sources for m in s.identifiers
        ],
        "entity_attribute_mapping": [
            {"table_id": source.table_id, "attribute_name": name, "attribute_expr": expression}
            for source in sources
            for name, expression in source.attributes.items()
        ],
        "survivorship_rule": [
            {"attribute_name": name}
            | _row("survivorship_rule", rule)
            | {"source_priority_list": ",".join(rule.priority_list) or None}
            for name, rule in config.survivorship.items()
        ],
        "identifier_exclusion": [_row("identifier_exclusion", item) for item in config.exclusions],
        "link_override": [_row("link_override", item) for item in config.overrides],
        "config": [setting_row(key, value) for key, value in _columnless_settings(config, rule_columns)],
    }


def row_key(table: str, row: Row) -> tuple:
    return tuple(row.get(column) for column in ROW_KEYS[table])


def row_mark(table: str, row: Row) -> str:
    """How `apply` lists a row. A setting saved since with another value is no longer the row that it wrote."""
    return digest([table, row_key(table, row), row.get("config_value")])


def applied_marks(rows: Rows) -> set[str]:
    lists = [row["config_value"] for row in rows["config"] if row.get("config_key") == APPLIED_ROWS]
    return {mark for text in lists for mark in json.loads(text)}


def setting_row(key: str, value: Any) -> Row:
    return {"config_key": key, "config_value": json.dumps(value, ensure_ascii=False)}


def _row(table: str, section: Any) -> Row:
    return {column: getattr(section, key) for column, key in COLUMNS[table].items()}


def _rule_row(rule: Rule, rule_columns: tuple[str, ...]) -> Row:
    settings = {column: getattr(rule.settings, column) for column in rule_columns}
    return _row("rule", rule) | {"rule_name": rule.description or rule.rule_id} | settings


def _columnless_settings(config: Config, rule_columns: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    in_columns = {*COLUMNS["source_table"].values(), *COLUMNS["source"].values(), "identifiers", "attributes"}
    sections: dict[str, dict[str, Any]] = {
        "": config.settings.model_dump(exclude_unset=True),
        "graph.": config.graph.model_dump(exclude_unset=True),
        "modeling.": config.modeling.model_dump(exclude_unset=True) if config.modeling else {},
    }
    for rule in config.rules:
        sections[f"rules.{rule.rule_id}."] = rule.settings.model_dump(
            exclude_unset=True, exclude={*rule_columns}
        )
    for source in config.sources:
        sections[f"sources.{source.table_id}."] = source.model_dump(exclude_unset=True, exclude=in_columns)
    if config.modeling is not None:
        yield "modeling", {}
    for prefix, settings in sections.items():
        yield from ((prefix + key, value) for key, value in settings.items())


def to_document(rows: Rows) -> tuple[dict[str, Any], list[str]]:
    """The rows in the shape of the YAML file, and the faults of those that fit nowhere."""
    document: dict[str, Any] = {
        "rules": [_rule(row) for row in rows["rule"]],
        "sources": [_source(row, rows) for row in rows["source_table"]],
        "survivorship": {
            r.get("attribute_name"): _item("survivorship_rule", r) for r in rows["survivorship_rule"]
        },
        "exclusions": [_item("identifier_exclusion", row) for row in rows["identifier_exclusion"]],
        "overrides": [_item("link_override", row) for row in rows["link_override"]],
    }
    applied = applied_marks(rows)
    faults = [fault for row in rows["config"] for fault in _place_setting(document, row, applied)]
    table_ids = {row.get("table_id") for row in rows["source_table"]}
    for table in ("identifier_mapping", "entity_attribute_mapping"):
        for unknown in sorted({str(row.get("table_id")) for row in rows[table]} - table_ids):
            faults.append(f"{table}: table_id `{unknown}` has no row in source_table")
    return document, faults + list(_conflicts(rows))


def _conflicts(rows: Rows) -> Iterator[str]:
    """Tables have no order, so of two rows that disagree neither can be taken as the later."""
    for table in ("source", "entity_attribute_mapping", "survivorship_rule", "config"):
        seen: dict[tuple, Row] = {}
        for row in rows[table]:
            key = row_key(table, row)
            if seen.setdefault(key, row) != row:
                yield f"{table}: two different rows for {', '.join(map(str, key))}"


def _item(table: str, row: Row) -> Row:
    return {key: row.get(column) for column, key in COLUMNS[table].items()}


def _rule(row: Row) -> Row:
    settings = {column: row.get(column) for column in (*RULE_SETTING_COLUMNS, "max_group_size")}
    return _item("rule", row) | {"settings": settings}


def _source(row: Row, rows: Rows) -> Row:
    def own(table: str) -> list[Row]:
        return [other for other in rows[table] if other.get("table_id") == row.get("table_id")]

    ranked = _item("source", next(iter(own("source")), {}))
    # Either table can switch a source off. A word that is neither true nor false is passed on, to be refused.
    switch = ranked["is_active"]
    leaves_on = switch is None or str(switch).casefold() in TRUE_WORDS
    return (
        ranked
        | _item("source_table", row)
        | ({} if leaves_on else {"is_active": switch})
        | {
            "identifiers": [_item("identifier_mapping", mapping) for mapping in own("identifier_mapping")],
            "attributes": {
                a.get("attribute_name"): a.get("attribute_expr") for a in own("entity_attribute_mapping")
            },
        }
    )


def _place_setting(document: dict[str, Any], row: Row, applied: set[str]) -> Iterator[str]:
    key = row.get("config_key") or ""
    section, _, rest = key.partition(".")
    owner, _, name = rest.rpartition(".")
    value = _setting_value(row.get("config_value"))
    if section in ("graph", "modeling"):
        document.setdefault(section, {}).update({rest: value} if rest else {})
    elif section in ("rules", "sources"):
        id_key = "rule_id" if section == "rules" else "table_id"
        owners = [item for item in document[section] if item[id_key] == owner]
        # A rule or source that was applied and then deleted by SQL leaves its settings behind, harmlessly.
        if not owners and row_mark("config", row) not in applied:
            yield f"config: `{key}` names no {id_key} that exists"
        for item in owners:
            settings = item["settings"] if section == "rules" else item
            if settings.get(name) not in (None, value):
                yield f"config: `{key}` differs from the value in its own column"
            settings[name] = value
    elif key == APPLYING:
        yield "an `apply` is under way or was cut short; apply the configuration again"
    elif key != APPLIED_ROWS:
        document.setdefault("settings", {})[key] = value


def _setting_value(text: str | None) -> Any:
    try:
        return json.loads(text or "null")
    except json.JSONDecodeError:
        return text  # a bare word, as people type it in an INSERT
