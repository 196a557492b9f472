"""The workspace's tables. The predecessor's keep their columns and order; new columns come after."""

from dataclasses import dataclass, field

from idr_spark.transforms.golden import LINEAGE
from idr_spark.transforms.identifiers import IDENTIFIERS

# 2 has the tables of 1. It marks its erased hashes, and keeps some keys of `retired_ids` as hashes.
FORMAT_VERSION = 2

# Delta refuses to read a version committed longer ago than this, even the one before the latest.
# `maintain` frees the files much sooner.
READABLE_FOR = "interval 400 days"
LOG_RETENTION = "delta.logRetentionDuration"
RETENTION = "delta.deletedFileRetentionDuration"

# Delta's log outlives VACUUM, so it must hold no statistics of personal values.
NO_STATISTICS = {"delta.dataSkippingNumIndexedCols": "0"}
DELETION_VECTORS = "delta.enableDeletionVectors"
SMALL = NO_STATISTICS | {DELETION_VECTORS: "false"}
PUBLISHED = SMALL | {LOG_RETENTION: READABLE_FOR, RETENTION: READABLE_FOR}
# Most of their values occur once, and looking each up in a dictionary would take a sixth of the write.
CLUSTERED = PUBLISHED | {"delta.dataSkippingStatsColumns": "stable_id", "parquet.enable.dictionary": "false"}

TYPE_LETTERS = {"": "STRING", "i": "INT", "l": "BIGINT", "d": "DOUBLE", "b": "BOOLEAN", "t": "TIMESTAMP"}


def _columns(text: str, **nested: str) -> dict[str, str]:
    """`name` is a string, `name:l` a BIGINT and so on; `name:x` takes its type from the keyword `x`."""
    pairs = (word.partition(":") for word in text.split())
    return {name: (TYPE_LETTERS | nested)[letter] for name, _, letter in pairs}


@dataclass(frozen=True, eq=False)
class Table:
    schema: str  # meta, work or out
    name: str
    columns: dict[str, str]
    key: tuple[str, ...] = ()
    properties: dict[str, str] = field(default_factory=lambda: SMALL)
    layout: str = ""


def _meta(name: str, columns: str) -> Table:
    return Table("meta", name, _columns(columns))


def _log(name: str, columns: str) -> Table:
    return Table("out", name, _columns(columns))


def _by_stable_id(name: str, key: str, columns: dict[str, str]) -> Table:
    return Table("out", name, columns, (key,), CLUSTERED, "CLUSTER BY (stable_id)")


CONFIG_TABLES = {
    table.name: table
    for table in (
        _meta(
            "source_table",
            "table_id table_fqn entity_type entity_key_expr watermark_column watermark_lookback_minutes:i "
            "is_active:b",
        ),
        _meta("source", "table_id source_name trust_rank:i is_active:b"),
        _meta(
            "rule",
            "rule_id rule_name is_active:b priority:i identifier_type canonicalize allow_hashed:b "
            "require_non_null:b",
        ),
        _meta("identifier_mapping", "table_id identifier_type identifier_value_expr is_hashed:b"),
        _meta("entity_attribute_mapping", "table_id attribute_name attribute_expr"),
        _meta("survivorship_rule", "attribute_name strategy source_priority_list recency_field"),
        _meta(
            "identifier_exclusion",
            "identifier_type identifier_value_pattern match_type reason created_at:t created_by",
        ),
        _meta("link_override", "override_type left_entity_key right_entity_key reason"),
        _meta("config", "config_key config_value description updated_at:t updated_by"),
    )
}
OVERRIDES = CONFIG_TABLES["link_override"]
RUN_STATE = _meta("run_state", "table_id last_watermark_value:t last_run_id last_run_ts:t")
ERASED = _meta("erased", "erased_hash erased_at:t")
MODELS = _meta("model", "version:i trained_at:t activated_at:t settings_digest model")
STATE = Table(
    "meta",
    "workspace_state",
    _columns("format_version:i salt revision:l published pending"),
    properties=SMALL | {"delta.isolationLevel": "Serializable"},
)

ENDS = ("left_entity_key", "right_entity_key")
EDGE_KEY = ("rule_id", "left_entity_key", "right_entity_key", "identifier_type", "identifier_value_norm")

RECORDS = _by_stable_id(
    "records",
    "entity_key",
    _columns(
        "entity_key entity_type identifiers:v excluded_identifiers:v attributes:a "
        "watermark_value:t record_time:t content_hash:l blocking_keys:k component_id resolved_id stable_id "
        "id_issued_in:l id_held_since:l updated_run_id",
        v=IDENTIFIERS,
        a="ARRAY<STRING>",
        k="ARRAY<BIGINT>",
    ),
)
EDGES = Table(
    "out",
    "identity_edges_current",
    _columns(f"{' '.join(EDGE_KEY)} first_seen_ts:t last_seen_ts:t score:d updated_run_id"),
    EDGE_KEY,
    PUBLISHED,
)
MEMBERSHIP = _by_stable_id(
    "identity_resolved_membership_current",
    "entity_key",
    _columns("entity_key resolved_id updated_ts:t stable_id namespace record_id updated_run_id"),
)
CLUSTERS = _by_stable_id(
    "identity_clusters_current",
    "resolved_id",
    _columns(
        "resolved_id cluster_size:l confidence_score:d edge_diversity:i match_density:d primary_reason "
        "updated_ts:t stable_id"
    ),
)
GOLDEN = _by_stable_id(
    "golden_profile_current",
    "resolved_id",
    _columns(
        "resolved_id email_primary phone_primary first_name last_name updated_ts:t stable_id fields:m lineage:n "
        "updated_run_id",
        m="MAP<STRING, STRING>",
        n=LINEAGE,
    ),
)
REFUSALS = Table(
    "out",
    "refused_links",
    _columns(f"{' '.join(EDGE_KEY)} score:d reason updated_run_id"),
    EDGE_KEY,
    PUBLISHED,
)
WEAK_PAIRS = Table(
    "out",
    "weak_pairs",
    _columns("left_entity_key right_entity_key score:d"),
    ENDS,
    PUBLISHED,
)
OVERSIZED = Table(
    "out",
    "oversized_values",
    _columns("entity_type rule_id value group_size:l sample_entity_keys"),
    ("entity_type", "rule_id", "value"),
    PUBLISHED,
)
RETIRED_IDS = Table(
    "out",
    "retired_ids",
    _columns("stable_id id_issued_in:l retired_in:l anchor_key former_keys:a", a="ARRAY<STRING>"),
    ("stable_id",),
    PUBLISHED,
)
ID_EVENTS = _log(
    "stable_id_events", "run_id publish_number:l event_type stable_id other_stable_id records:l created_at:t"
)
SKIPPED_GROUPS = _log(
    "skipped_identifier_groups",
    "run_id identifier_type identifier_value_norm group_size:l max_allowed:i sample_entity_keys reason "
    "skipped_at:t",
)

RUN_HISTORY = _log(
    "run_history",
    "run_id run_mode status started_at:t ended_at:t duration_seconds:l entities_processed:l edges_created:l "
    "edges_updated:l clusters_impacted:l lp_iterations:i source_tables_processed:i groups_skipped:i "
    "values_excluded:i large_clusters:i warnings watermarks_json error_message error_stage created_at:t "
    "mode_reason publish_number:l table_versions published_state",
)
STAGE_METRICS = _log(
    "stage_metrics",
    "run_id stage_name stage_order:i started_at:t ended_at:t duration_seconds:l rows_in:l rows_out:l notes",
)
RULE_AUDIT = _log("rule_match_audit_current", "run_id rule_id edges_created:l started_at:t ended_at:t")
METRICS = _log(
    "metrics_export",
    "metric_id run_id metric_name metric_value:d metric_type dimensions recorded_at:t exported_at:t",
)
DRY_RUN_RESULTS = _log(
    "dry_run_results",
    "run_id entity_key current_resolved_id proposed_resolved_id change_type current_cluster_size:i "
    "proposed_cluster_size:i created_at:t",
)
DRY_RUN_SUMMARY = _log(
    "dry_run_summary",
    "run_id total_entities:i new_entities:i moved_entities:i merged_clusters:i split_clusters:i "
    "unchanged_entities:i largest_proposed_cluster:i edges_would_create:i groups_would_skip:i "
    "values_would_exclude:i execution_time_seconds:i created_at:t deleted_entities:i",
)

# A publish brings these to a new state together, the largest first, and adds rows to two logs.
OUTPUTS = (RECORDS, GOLDEN, EDGES, MEMBERSHIP, CLUSTERS, WEAK_PAIRS, REFUSALS, OVERSIZED, RETIRED_IDS)
PUBLISHED_LOGS = (ID_EVENTS, SKIPPED_GROUPS)


def _as_struct(table: Table) -> str:
    return f"STRUCT<{', '.join(f'{name}: {kind}' for name, kind in table.columns.items())}>"


CHANGE_SET = Table(
    "work",
    "change_set",
    _columns("publish_number:l token target change")
    | {t.name: _as_struct(t) for t in (*OUTPUTS, *PUBLISHED_LOGS)},
    properties=SMALL | {"delta.dataSkippingStatsColumns": "target", RETENTION: "interval 1 day"},
    layout="PARTITIONED BY (publish_number, token)",
)

LOGS = (RUN_HISTORY, STAGE_METRICS, RULE_AUDIT, METRICS, DRY_RUN_RESULTS, DRY_RUN_SUMMARY, *PUBLISHED_LOGS)
ALL_TABLES = (*CONFIG_TABLES.values(), RUN_STATE, ERASED, MODELS, STATE, *OUTPUTS, *LOGS, CHANGE_SET)
