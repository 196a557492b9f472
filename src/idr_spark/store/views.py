"""The workspace's views: Condor's four, the predecessor's, and ours."""

from idr_spark.sql_text import literal, quoted
from idr_spark.store import tables as t
from idr_spark.store.store import Store

GOLDEN_VIEW = "entity_golden_records"

LAST_RUN = "(SELECT max(get_json_object(published, '$.run_id')) FROM {workspace_state})"
TABLE_ID = "substring_index(entity_key, ':', 1) AS table_id"
HELD = "(SELECT entity_key, entity_type, inline(identifiers) FROM {records})"

OUT = {
    "entity_membership": """
        SELECT resolved_id AS cluster_id, stable_id, namespace, record_id, updated_run_id FROM {membership}""",
    "entity_matches": """
        SELECT md5(to_json(array(l.resolved_id, l.entity_key, r.entity_key, e.edge_type))) AS edge_id,
               l.resolved_id AS cluster_id, l.stable_id,
               l.namespace AS left_namespace, l.record_id AS left_canonical_id,
               r.namespace AS right_namespace, r.record_id AS right_canonical_id, e.edge_type, e.score,
               IF(l.updated_ts > e.last_seen_ts, l.updated_run_id, e.updated_run_id) AS updated_run_id
        FROM (SELECT left_entity_key, right_entity_key,
                     IF(rule_id = 'model', 'probabilistic', 'deterministic') AS edge_type, max(score) AS score,
                     max(last_seen_ts) AS last_seen_ts, max_by(updated_run_id, last_seen_ts) AS updated_run_id
              FROM {edges} GROUP BY 1, 2, 3) e
        JOIN {membership} l ON l.entity_key = e.left_entity_key
        JOIN {membership} r ON r.entity_key = e.right_entity_key""",
    "entity_golden_record_lineage": """
        SELECT g.stable_id, g.field_name, g.bundle_name, m.namespace AS source_namespace,
               m.record_id AS source_record_id, g.updated_run_id
        FROM (SELECT stable_id, updated_run_id, inline(lineage) FROM {golden} WHERE stable_id IS NOT NULL) g
        JOIN {membership} m ON m.entity_key = g.entity_key AND m.stable_id = g.stable_id""",
    "stable_id_redirects": """
        SELECT stable_id, stable_id AS current_stable_id, resolved_id, 'active' AS status
        FROM {clusters} WHERE stable_id IS NOT NULL
        UNION ALL
        SELECT r.stable_id, m.stable_id, m.resolved_id, IF(m.entity_key IS NULL, 'dormant', 'redirected')
        FROM {retired_ids} r LEFT JOIN {membership} m ON m.entity_key = r.anchor_key""",
    "entity_identifiers": f"""
        SELECT DISTINCT u.identifier_type, h.value AS identifier_value_norm, m.stable_id, m.resolved_id
        FROM {HELD} h
        LEFT ANTI JOIN {{oversized_values}} o
          ON (o.entity_type, o.rule_id, o.value) = (h.entity_type, h.rule_id, h.value)
        LEFT ANTI JOIN (SELECT rule_id, identifier_value_norm AS value,
                               explode(array(left_entity_key, right_entity_key)) AS entity_key
                        FROM {{refused_links}}) x
          ON x.entity_key = h.entity_key AND x.rule_id = h.rule_id AND x.value = h.value
        JOIN {{rule}} u ON u.rule_id = h.rule_id
        JOIN {{membership}} m ON m.entity_key = h.entity_key""",
    "doubtful_pairs": """
        SELECT p.left_entity_key, p.right_entity_key, p.score, l.resolved_id = r.resolved_id AS linked,
               1 - 2 * abs(p.score - 0.5) AS doubt
        FROM {weak_pairs} p
        LEFT ANTI JOIN {link_override} o
          ON least(o.left_entity_key, o.right_entity_key) = p.left_entity_key
         AND greatest(o.left_entity_key, o.right_entity_key) = p.right_entity_key
        JOIN {membership} l ON l.entity_key = p.left_entity_key
        JOIN {membership} r ON r.entity_key = p.right_entity_key
        ORDER BY doubt DESC, 1, 2""",
    "v_run_summary": """
        SELECT run_id, run_mode, status, started_at, ended_at, duration_seconds, entities_processed,
               edges_created, clusters_impacted, lp_iterations, source_tables_processed, error_message
        FROM {run_history} ORDER BY started_at DESC""",
    "v_cluster_health": """
        SELECT CASE WHEN cluster_size = 1 THEN '01_singleton' WHEN cluster_size <= 5 THEN '02_small (2-5)'
                    WHEN cluster_size <= 20 THEN '03_medium (6-20)'
                    WHEN cluster_size <= 100 THEN '04_large (21-100)'
                    WHEN cluster_size <= 1000 THEN '05_xlarge (101-1000)'
                    ELSE '06_giant (1000+)' END AS size_bucket,
               count(*) AS cluster_count, sum(cluster_size) AS total_entities, min(cluster_size) AS min_size,
               max(cluster_size) AS max_size, avg(cluster_size) AS avg_size
        FROM {clusters} GROUP BY 1 ORDER BY 1""",
    "v_identifier_issues": f"""
        SELECT identifier_type, value AS identifier_value_norm, entity_count,
               CASE WHEN entity_count > 10000 THEN 'CRITICAL' WHEN entity_count > 1000 THEN 'WARNING'
                    ELSE 'INFO' END AS severity,
               IF(entity_count > 1000, 'Add an exclusion for this value',
                  'Check that this value identifies one customer') AS recommendation
        FROM (SELECT u.identifier_type, h.value, count(DISTINCT h.entity_key) AS entity_count
              FROM {HELD} h JOIN {{rule}} u ON u.rule_id = h.rule_id GROUP BY 1, 2)
        WHERE entity_count > 100 ORDER BY entity_count DESC""",
    "v_rule_effectiveness": """
        SELECT u.rule_id, u.rule_name, u.identifier_type, coalesce(sum(a.edges_created), 0) AS total_edges_created,
               coalesce(max_by(a.edges_created, a.ended_at), 0) AS edges_last_run, u.priority
        FROM {rule} u LEFT JOIN {rule_match_audit_current} a ON a.rule_id = u.rule_id
        GROUP BY u.rule_id, u.rule_name, u.identifier_type, u.priority ORDER BY u.priority""",
    "v_run_trends": """
        SELECT to_date(started_at) AS run_date, count(*) AS run_count,
               count_if(status LIKE 'SUCCESS%') AS success_count,
               count_if(status IN ('FAILED', 'ERROR')) AS error_count,
               avg(duration_seconds) AS avg_duration_seconds, sum(entities_processed) AS total_entities,
               sum(edges_created) AS total_edges
        FROM {run_history} GROUP BY 1 ORDER BY 1 DESC""",
}

WORK = {
    "entities_delta": f"""
        SELECT updated_run_id AS run_id, {TABLE_ID}, entity_key, watermark_value
        FROM {{records}} WHERE updated_run_id = {LAST_RUN}""",
    "identifiers_all": f"""
        SELECT DISTINCT {TABLE_ID}, h.entity_key, u.identifier_type, h.value AS identifier_value_norm,
               m.identifier_type IS NOT NULL AS is_hashed
        FROM {HELD} h JOIN {{rule}} u ON u.rule_id = h.rule_id
        LEFT JOIN (SELECT DISTINCT identifier_type FROM {{identifier_mapping}} WHERE is_hashed) m
          ON m.identifier_type = u.identifier_type""",
    "edges_new": f"SELECT * FROM {{edges}} WHERE updated_run_id = {LAST_RUN}",
    "lp_labels": """
        SELECT m.entity_key, m.resolved_id AS label
        FROM {membership} m JOIN {clusters} c ON c.resolved_id = m.resolved_id WHERE c.cluster_size > 1""",
}


def views(store: Store, golden_fields: list[str]) -> dict[tuple[str, str], str]:
    short = {"membership": t.MEMBERSHIP, "edges": t.EDGES, "clusters": t.CLUSTERS, "golden": t.GOLDEN}
    names = {
        name: store.name_of(table) for name, table in ({x.name: x for x in t.ALL_TABLES} | short).items()
    }
    fixed = {
        (part, name): sql.format(**names)
        for part, sqls in (("out", OUT), ("work", WORK))
        for name, sql in sqls.items()
    }
    return fixed | {("out", GOLDEN_VIEW): golden_view(store, golden_fields)}


def golden_view(store: Store, fields: list[str]) -> str:
    values = "".join(f"try_element_at(fields, {literal(name)}) AS {quoted(name)}, " for name in fields)
    return (
        f"SELECT stable_id, {values}updated_run_id FROM {store.name_of(t.GOLDEN)} WHERE stable_id IS NOT NULL"
    )


def create_view(store: Store, part: str, name: str, query: str) -> None:
    store.spark.sql(f"CREATE OR REPLACE VIEW {store.qualified(part, name)} AS {query}")
