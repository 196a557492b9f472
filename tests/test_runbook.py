"""Adopts a workspace of sql-identity-resolution, then follows its runbook's procedures."""

from types import SimpleNamespace

import pytest

from idr_spark import Workspace
from idr_spark.threads import in_parallel

OLD_TABLES = {
    "idr_meta.source_table": (
        "table_id STRING, table_fqn STRING, entity_type STRING, entity_key_expr STRING, watermark_column STRING, "
        "watermark_lookback_minutes INT, is_active BOOLEAN",
        "('crm', 'spark_catalog.default.crm', 'PERSON', 'id', 'updated_at', 0, TRUE)",
    ),
    "idr_meta.rule": (
        "rule_id STRING, rule_name STRING, is_active BOOLEAN, priority INT, identifier_type STRING, "
        "canonicalize STRING, allow_hashed BOOLEAN, require_non_null BOOLEAN, max_group_size INT",
        "('R_EMAIL', 'E-mail', TRUE, 1, 'EMAIL', 'LOWERCASE', TRUE, TRUE, 2)",
    ),
    "idr_meta.identifier_mapping": (
        "table_id STRING, identifier_type STRING, identifier_value_expr STRING, is_hashed BOOLEAN",
        "('crm', 'EMAIL', 'email', FALSE)",
    ),
    "idr_out.identity_edges_current": (
        "rule_id STRING, left_entity_key STRING, right_entity_key STRING, identifier_type STRING, "
        "identifier_value_norm STRING, first_seen_ts TIMESTAMP, last_seen_ts TIMESTAMP",
        "('R_EMAIL', 'crm:1', 'crm:2', 'EMAIL', 'a@x', TIMESTAMP '2020-06-01', NULL), "
        "('R_EMAIL', 'crm:1', 'crm:3', 'EMAIL', 'stale@x', NULL, NULL)",
    ),
    "idr_out.identity_resolved_membership_current": (
        "entity_key STRING, resolved_id STRING, updated_ts TIMESTAMP",
        "('crm:1', 'crm:1', NULL), ('crm:2', 'crm:1', NULL), ('crm:3', 'crm:1', NULL), ('crm:0', 'crm:0', NULL)",
    ),
    "idr_out.run_history": (
        "run_id STRING, run_mode STRING, status STRING",
        "('run_old', 'FULL', 'SUCCESS')",
    ),
    "idr_work.lp_labels": ("entity_key STRING, label STRING", "('crm:3', 'crm:1')"),
    "default.crm": (
        "id INT, email STRING, ssn STRING, updated_at TIMESTAMP",
        ", ".join(f"({n}, '{mail}@x', 'S{n}', TIMESTAMP '2024-01-01')" for n, mail in enumerate("aAbccc", 1)),
    ),
}
MEMBERSHIP = "idr_out.identity_resolved_membership_current"


def clusters(spark):
    rows = spark.sql(
        f"SELECT sort_array(collect_list(entity_key)) FROM {MEMBERSHIP} GROUP BY resolved_id HAVING count(*) > 1"
    )
    return sorted(row[0] for row in rows.collect())


@pytest.fixture(scope="module")
def adopted(spark):
    for schema in ("idr_meta", "idr_work", "idr_out"):
        spark.sql(f"CREATE SCHEMA {schema}")

    def create(name):
        spark.sql(f"CREATE TABLE {name} ({OLD_TABLES[name][0]}) USING DELTA")
        spark.sql(f"INSERT INTO {name} VALUES {OLD_TABLES[name][1]}")

    in_parallel(create, OLD_TABLES)
    workspace = Workspace(spark, progress=None)
    return SimpleNamespace(workspace=workspace, preview=workspace.run(dry_run=True), first=workspace.run())


def test_adoption_previews_then_keeps_history_and_repairs_stale_links(spark, adopted):
    changes = spark.sql("SELECT entity_key, change_type FROM idr_out.dry_run_results").collect()
    assert dict(changes) == {
        "crm:0": "DELETED",
        "crm:3": "SPLIT",
        "crm:4": "NEW",
        "crm:5": "NEW",
        "crm:6": "NEW",
    }
    assert clusters(spark) == [["crm:1", "crm:2"]]  # the ninth column keeps the three holders of c@x apart
    edges = spark.sql(
        "SELECT right_entity_key, year(first_seen_ts) FROM idr_out.identity_edges_current"
    ).collect()
    assert dict(edges) == {"crm:2": 2020}
    assert spark.sql("SELECT * FROM idr_out.run_history WHERE run_id = 'run_old'").count() == 1
    assert spark.table(MEMBERSHIP).columns[:4] == ["entity_key", "resolved_id", "updated_ts", "stable_id"]


def test_the_monitoring_views_answer(spark, adopted):
    answers = {
        "SELECT count(*) FROM idr_work.entities_delta": 6,
        "SELECT count(*) FROM idr_work.edges_new": 1,
        "SELECT count(*) FROM idr_work.lp_labels": 2,
        "SELECT count(*) FROM idr_work.identifiers_all WHERE identifier_value_norm = 'c@x' AND NOT is_hashed": 3,
        "SELECT total_entities FROM idr_out.v_cluster_health WHERE size_bucket = '02_small (2-5)'": 2,
        "SELECT edges_last_run FROM idr_out.v_rule_effectiveness": 1,
        "SELECT sum(success_count) FROM idr_out.v_run_trends": 2,
        "SELECT count(*) FROM idr_out.v_run_summary": 3,
        "SELECT count(*) FROM idr_out.v_identifier_issues": 0,
        "SELECT TIMESTAMPDIFF(HOUR, last_run_ts, CURRENT_TIMESTAMP) FROM idr_meta.run_state": 0,
        "SELECT year(last_watermark_value) FROM idr_meta.run_state": 2024,
    }
    assert in_parallel(lambda query: spark.sql(query).collect()[0][0], answers) == answers


def test_a_reset_watermark_or_a_restored_backup_makes_the_next_run_full(spark, adopted):
    spark.sql("UPDATE idr_meta.run_state SET last_watermark_value = TIMESTAMP '1900-01-01'")
    assert adopted.workspace.run(dry_run=True).mode_reason == "the watermark of crm was reset"


def test_adding_a_source_and_a_rule_and_recovering_by_truncate_keeps_the_ids(spark, adopted):
    ids = dict(spark.sql(f"SELECT entity_key, stable_id FROM {MEMBERSHIP}").collect())
    statements = [
        f"CREATE TABLE idr_out.membership_backup_20240101 AS SELECT * FROM {MEMBERSHIP}",
        "CREATE VIEW default.hr AS SELECT 9 customer_id, 'S3' ssn_column, 'Pat' "
        "first_name_column, DATE '2024-01-01' updated_at",
        "INSERT INTO idr_meta.source_table VALUES ('hr', 'spark_catalog.default.hr', "
        "'PERSON', 'customer_id', 'updated_at', 0, TRUE)",
        "INSERT INTO idr_meta.source VALUES ('hr', 'Staff', 5, TRUE)",
        "INSERT INTO idr_meta.rule VALUES ('R_SSN', 'SSN', TRUE, 4, 'SSN', 'NONE', FALSE, TRUE, NULL)",
        "INSERT INTO idr_meta.identifier_mapping VALUES ('hr', 'SSN', 'ssn_column', TRUE), "
        "('crm', 'SSN', 'ssn', FALSE)",
        "INSERT INTO idr_meta.entity_attribute_mapping VALUES ('hr', 'first_name', 'first_name_column')",
        *(
            f"TRUNCATE TABLE idr_out.{name}"
            for name in ("identity_edges_current", "golden_profile_current", "records")
        ),
        f"TRUNCATE TABLE {MEMBERSHIP}",
        f"INSERT INTO {MEMBERSHIP} SELECT * FROM idr_out.membership_backup_20240101",
        f"INSERT INTO {MEMBERSHIP} SELECT * FROM idr_out.membership_backup_20240101 WHERE entity_key = 'crm:1'",
    ]
    for statement in statements:
        spark.sql(statement)
    adopted.workspace.run()
    assert clusters(spark) == [["crm:1", "crm:2"], ["crm:3", "hr:9"]]
    assert dict(spark.sql(f"SELECT entity_key, stable_id FROM {MEMBERSHIP}").collect()) == ids | {
        "hr:9": ids["crm:3"]
    }
    assert (
        spark.sql("SELECT first_name FROM idr_out.golden_profile_current WHERE resolved_id = 'crm:3'").head()[
            0
        ]
        == "Pat"
    )
    assert spark.table("idr_out.identity_edges_current").count() == 2
