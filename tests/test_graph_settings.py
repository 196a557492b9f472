"""Each graph setting has its effect."""

from datetime import datetime

import pytest

from idr_spark import Workspace
from idr_spark.config.files import load_config
from idr_spark.transforms import golden
from idr_spark.transforms.records import attribute_array
from idr_spark.transforms.stable_ids import as_shown

SOURCE = {
    "table_id": "t",
    "table_fqn": "t",
    "entity_key_expr": "id",
    "namespace_expr": "feed",
    "attributes": {"city": "city"},
}
RECORDS = [
    ("web", datetime(2024, 3, 1), "Latest"),
    ("pos", datetime(2024, 1, 1), "Earliest"),
    ("app", None, "Undated"),
    ("crm", datetime(2024, 2, 1), "Preferred"),
]


@pytest.mark.parametrize(
    ("settings", "city"),
    [
        ({}, "Latest"),
        ({"record_time_strategy": "earliest"}, "Undated"),
        ({"record_time_strategy": "earliest", "record_time_null_policy": "NULLS_HIGH"}, "Earliest"),
        ({"record_time_null_policy": "NULLS_HIGH"}, "Undated"),
        ({"namespace_priority": ["CRM", "web"]}, "Preferred"),
        ({"namespace_priority": ["crm"], "prioritize_by_namespace": False}, "Latest"),
    ],
)
def test_time_and_namespace_settings_pick_the_record(spark, settings, city):
    config = load_config(
        {"sources": [SOURCE], "graph": {f"golden_record_{key}": value for key, value in settings.items()}}
    )
    rows = spark.createDataFrame(RECORDS, "namespace string, record_time timestamp, city string")
    members = rows.selectExpr(
        "*", "namespace AS entity_key", "'t' AS table_id", "'one' AS resolved_id", "1 AS cluster"
    )
    picked = golden.golden_values(members.withColumn("attributes", attribute_array([members.city])), config)
    assert golden.with_golden_columns(picked, config).head().fields == {"city": city}


def test_ids_that_are_switched_off_are_null(spark):
    config = load_config({"graph": {"stable_id_enabled": False}})
    assert as_shown(spark.sql("SELECT 'abc' AS stable_id"), config).head().stable_id is None


def test_settings_are_saved_before_any_source_and_the_runbooks_inserts_fit(spark):
    workspace = Workspace(spark, "settings", progress=None)
    shown = workspace.settings("graph", save={"stable_id_mint_unclaimed_ids": False})
    assert (shown["saved"], shown["effective"]["stable_id_enabled"]) == (
        {"stable_id_mint_unclaimed_ids": False},
        True,
    )
    assert workspace.status()["state"] == "pending_reference"

    spark.sql("CREATE VIEW default.one_row AS SELECT 1 AS id, 'x' AS ssn")
    spark.sql(
        "INSERT INTO settings_meta.source_table VALUES ('s', 'default.one_row', 'PERSON', 'id', NULL, 0, TRUE)"
    )
    spark.sql("INSERT INTO settings_meta.rule VALUES ('R_SSN', 'SSN', TRUE, 4, 'SSN', 'NONE', FALSE, TRUE)")
    assert workspace.status()["state"] == "ready"
    assert workspace.run().edges_by_rule == {"R_SSN": 0}
    assert workspace.table("entity_membership").select("record_id", "stable_id").collect() == [("1", None)]
