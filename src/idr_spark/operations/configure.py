"""Validates, previews and stores configurations and settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pyspark.sql import functions as F

from idr_spark.config.apply import Change, merge_rows
from idr_spark.config.checks import static_faults, warnings
from idr_spark.config.files import ConfigInput, checked, from_rows, read_config
from idr_spark.config.golden_fields import included_names, prioritizes_by_namespace
from idr_spark.config.modeling import ModelingSettings
from idr_spark.config.parse import parse
from idr_spark.config.rows import Rows, setting_row, to_rows
from idr_spark.config.schema import Config, GraphSettings
from idr_spark.config.secrets import plain_secret_faults
from idr_spark.erasure.hashes import key_hash
from idr_spark.errors import ConfigError
from idr_spark.sources.extract import open_sources
from idr_spark.store.erased import read_erasures
from idr_spark.store.meta import Meta
from idr_spark.store.store import Store
from idr_spark.store.tables import ERASED, STATE
from idr_spark.transforms.frames import local_frame

SECTIONS = ("graph", "modeling")


@dataclass(frozen=True)
class Proposal:
    """The `_meta` tables as they would be, and the configuration that they would mean."""

    rows: Rows
    config: Config
    changes: list[Change]

    @property
    def warnings(self) -> list[str]:
        return warnings(self.config)

    def __str__(self) -> str:
        lines = [*map(str, self.changes), *(f"warning: {warning}" for warning in self.warnings)]
        if any(change.action == "kept" for change in self.changes):
            lines.append("Kept rows were not written by `apply`; --replace drops them.")
        return "\n".join(lines) or "Nothing to change."

    __repr__ = __str__


def propose(store: Store, meta: Meta, given: ConfigInput | None, replace: bool = False) -> Proposal:
    """Raises every fault at once: in the form, between the parts, and against the sources."""
    config, faults = from_rows(meta.rows) if given is None else read_config(given)
    faults += static_faults(config)
    rows = meta.rows
    changes: list[Change] = []
    if given is not None and not faults:
        wanted = to_rows(_without_erased(store, config), meta.size_column)
        rows, changes = merge_rows(meta.rows, wanted, replace)
        config, faults = from_rows(rows)
        faults = [
            f"{fault} (with the rows already stored; see --replace)"
            for fault in faults + static_faults(config)
        ]
    try:
        readable = [
            s
            for s in config.sources
            if (s.table_fqn or s.path or s.format) and not any(plain_secret_faults(s))
        ]
        open_sources(store.spark, config.model_copy(update={"sources": readable}), store.catalog)
    except ConfigError as error:
        faults += error.faults
    if faults:
        raise ConfigError(faults)
    return Proposal(rows, config, changes)


def _without_erased(store: Store, config: Config) -> Config:
    """A file may still name an erased record in an override, which must not bring its key back."""
    if not config.overrides or not {ERASED.name, STATE.name} <= store.names_in("meta"):
        return config
    keys = local_frame(store.spark, ({"key": end} for end in config.overridden_keys), {"key": "STRING"})
    is_erased = key_hash(F.col("key"), store.state().salt) == F.col("erased_hash")
    erased = {row.key for row in keys.join(read_erasures(store).hashes, is_erased, "left_semi").collect()}
    return config.model_copy(
        update={"overrides": [o for o in config.overrides if not erased & {o.left, o.right}]}
    )


def with_settings(meta: Meta, section: str, settings: Mapping[str, Any]) -> Rows:
    """The rows with these settings saved. A null takes a saved setting away."""
    _require_section(section)
    _, faults = parse(
        {
            section: {
                key: "?" if value is None and key not in _keys(section) else value
                for key, value in settings.items()
            }
        }
    )
    if faults:
        raise ConfigError(faults)
    saved: dict[str, Any] = {f"{section}.{key}": value for key, value in settings.items()} | (
        {"modeling": {}} if section == "modeling" else {}
    )
    others = [row for row in meta.rows["config"] if row["config_key"] not in saved]
    rows = meta.rows | {
        "config": others + [setting_row(key, value) for key, value in saved.items() if value is not None]
    }
    checked(rows)
    return rows


def with_override(meta: Meta, kind: str, left: str, right: str, reason: str | None) -> Rows:
    others = [
        row
        for row in meta.rows["link_override"]
        if {row["left_entity_key"], row["right_entity_key"]} != {left, right}
    ]
    verdict = {"override_type": kind, "left_entity_key": left, "right_entity_key": right, "reason": reason}
    rows = meta.rows | {"link_override": [*others, verdict]}
    checked(rows)
    return rows


def shown_settings(store: Store, config: Config, section: str) -> dict[str, Any]:
    _require_section(section)
    settings = config.graph if section == "graph" else config.modeling or ModelingSettings()
    effective = settings.model_dump()
    if section == "graph":
        effective["golden_record_include_fields"] = included_names(config)
        effective["golden_record_prioritize_by_namespace"] = prioritizes_by_namespace(config)
    return {"workspace": store.name, "saved": settings.model_dump(exclude_unset=True), "effective": effective}


def _keys(section: str) -> list[str]:
    return list((GraphSettings if section == "graph" else ModelingSettings).model_fields)


def _require_section(section: str) -> None:
    if section not in SECTIONS:
        raise ConfigError([f"settings: the section must be {' or '.join(SECTIONS)}"])
