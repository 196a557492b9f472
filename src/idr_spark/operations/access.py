"""`idr access`: all that the workspace holds about one person, and nothing about anybody else."""

import json
from collections.abc import Iterable
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.errors import WorkspaceError
from idr_spark.operations.lookup import Request, holds_any
from idr_spark.store import tables as t
from idr_spark.store.store import Store
from idr_spark.threads import in_parallel

SOMEBODY_ELSE = "(another person's)"
KEY_COLUMNS = (*t.ENDS, "entity_key", "anchor_key", "current_resolved_id", "proposed_resolved_id")


def access(store: Store, config: Config, request: Request) -> dict[str, Any]:
    stored = store.read(t.RECORDS)
    clusters = _clusters(stored, request)
    records = _rows(stored.where(F.col("resolved_id").isin(clusters)).orderBy("entity_key"))
    keys = sorted({*request.keys, *(record["entity_key"] for record in records)})
    was_theirs = F.col("anchor_key").isin(keys) | F.arrays_overlap("former_keys", F.lit(keys or [""]))
    retired = _rows(store.read(t.RETIRED_IDS).where(was_theirs))
    ids = sorted({row["stable_id"] for row in (*records, *retired) if row["stable_id"]})
    former = {key for row in retired if row["anchor_key"] in keys for key in row["former_keys"]}
    in_use = stored.where(F.col("entity_key").isin(sorted(former))).select("entity_key").collect()
    keys = sorted({*keys, *(former - {row.entity_key for row in in_use})})

    in_pair = F.col(t.ENDS[0]).isin(keys) | F.col(t.ENDS[1]).isin(keys)
    sampled = F.arrays_overlap(F.from_json("sample_entity_keys", "array<string>"), F.lit(keys or [""]))
    sections: dict[str, tuple[t.Table, Column]] = {
        "clusters": (t.CLUSTERS, F.col("resolved_id").isin(clusters)),
        "golden_records": (t.GOLDEN, F.col("resolved_id").isin(clusters)),
        "links": (t.EDGES, in_pair),
        "refused_links": (t.REFUSALS, in_pair),
        "weak_pairs": (t.WEAK_PAIRS, in_pair),
        "overrides": (t.OVERRIDES, in_pair),
        "stable_id_events": (t.ID_EVENTS, F.col("stable_id").isin(ids) | F.col("other_stable_id").isin(ids)),
        "dry_runs": (t.DRY_RUN_RESULTS, F.col("entity_key").isin(keys)),
        "values_too_common_to_link": (t.SKIPPED_GROUPS, sampled),
    }
    found = in_parallel(lambda name: _rows(store.read(sections[name][0]).where(sections[name][1])), sections)
    found["retired_ids"] = retired
    if not records and not any(found.values()):
        raise WorkspaceError("Nothing is stored under that key or value.")
    names = store.state().published.attributes
    return {
        "workspace": store.name,
        "stable_ids": ids,
        "records": [_record(record, names, config) for record in records],
        **{name: [_without_others(row, {*keys}) for row in rows] for name, rows in found.items()},
    }


def _clusters(records: DataFrame, request: Request) -> list[str]:
    """Several keys are taken on trust to be one person's. A value that several people hold is refused."""

    def clusters_where(condition: Column) -> set[str]:
        return {
            row.resolved_id for row in records.where(condition).select("resolved_id").distinct().collect()
        }

    named = clusters_where(F.col("entity_key").isin(request.keys))
    everyone = named | clusters_where(holds_any(request.values))
    if len(everyone) > max(1, len(named)):
        raise WorkspaceError(
            f"{len(everyone):,} people hold that value, and the file must show only one. "
            "`idr explain VALUE` lists their records; give the person's keys."
        )
    return sorted(everyone)


def _rows(frame: DataFrame) -> list[dict[str, Any]]:
    """Through JSON, so that times are ISO text and maps are objects."""
    texts = frame.select(F.to_json(F.struct("*"), {"ignoreNullFields": "false"})).collect()
    return [json.loads(text) for (text,) in texts]


def _record(row: dict[str, Any], names: list[str], config: Config) -> dict[str, Any]:
    types = config.types_by_rule

    def typed(held: Iterable[dict[str, str]]) -> list[dict[str, str]]:
        return [
            {"type": types.get(item["rule_id"], item["rule_id"]), "value": item["value"]} for item in held
        ]

    shown = ("entity_key", "entity_type", "stable_id", "resolved_id", "record_time", "watermark_value")
    return {name: row[name] for name in (*shown, "updated_run_id")} | {
        "identifiers": typed(row["identifiers"]),
        "excluded_identifiers": typed(row["excluded_identifiers"]),
        "attributes": {name: value for name, value in zip(names, row["attributes"], strict=False) if value},
    }


def _without_others(row: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    """A key can be an e-mail address, so other people's are hidden."""
    hidden = {name: SOMEBODY_ELSE for name in KEY_COLUMNS if row.get(name) and row[name] not in keys}
    if "former_keys" in row:
        hidden_list = {"former_keys": [key for key in row["former_keys"] if key in keys]}
        return row | hidden | hidden_list
    return {name: value for name, value in (row | hidden).items() if name != "sample_entity_keys"}
