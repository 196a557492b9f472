# Databricks notebook source
# MAGIC %md
# MAGIC # Smoke test
# MAGIC Checks that a workspace has run, and that its outputs agree with each other. It changes nothing.

# COMMAND ----------

# MAGIC %pip install --quiet ..

# COMMAND ----------

# MAGIC %restart_python

# COMMAND ----------

# ruff: noqa: F821 - Databricks provides spark, dbutils and display
from idr_spark import Workspace

dbutils.widgets.text("CATALOG", "", "Catalog (blank: the current one)")
dbutils.widgets.text("WORKSPACE", "idr", "Workspace")

# COMMAND ----------

workspace = Workspace(spark, dbutils.widgets.get("WORKSPACE"), dbutils.widgets.get("CATALOG") or None)
edges = workspace.table("identity_edges_current")
members = workspace.table("identity_resolved_membership_current")
clusters = workspace.table("identity_clusters_current")

left = members.selectExpr("entity_key AS left_entity_key", "resolved_id AS left_id")
right = members.selectExpr("entity_key AS right_entity_key", "resolved_id AS right_id")
ends = edges.join(left, "left_entity_key", "left").join(right, "right_entity_key", "left")
sizes = members.groupBy("resolved_id").count()

checks = {
    "there are links": not edges.isEmpty(),
    "there are members": not members.isEmpty(),
    "rules were audited": not workspace.table("rule_match_audit_current").isEmpty(),
    "a run was recorded": not workspace.table("run_state").where("last_run_ts IS NOT NULL").isEmpty(),
    "each record is in one cluster": members.groupBy("entity_key").count().where("count > 1").isEmpty(),
    "each link lies inside a cluster": ends.where("(left_id = right_id) IS NOT TRUE").isEmpty(),
    "cluster sizes are right": sizes.exceptAll(clusters.select("resolved_id", "cluster_size")).isEmpty(),
}
for check, passed in checks.items():
    print("ok    " if passed else "FAILED", check)

# COMMAND ----------

failed = [check for check, passed in checks.items() if not passed]
if failed:
    raise AssertionError(f"The smoke test failed: {'; '.join(failed)}")
