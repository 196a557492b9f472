# Databricks notebook source
# MAGIC %md
# MAGIC # Explore a cluster
# MAGIC Shows who an entity key, an identifier value or a stable ID is; left blank, the largest cluster.
# MAGIC With a second key, it says why the two are linked, or why not. The output holds personal values.

# COMMAND ----------

# MAGIC %pip install --quiet ..

# COMMAND ----------

# MAGIC %restart_python

# COMMAND ----------

# ruff: noqa: F821 - Databricks provides spark, dbutils and display
from pyspark.sql import functions as F

from idr_spark import Workspace

dbutils.widgets.text("CATALOG", "", "Catalog (blank: the current one)")
dbutils.widgets.text("WORKSPACE", "idr", "Workspace")
dbutils.widgets.text("KEY_OR_ID", "", "Key, value or stable ID")
dbutils.widgets.text("OTHER_KEY", "", "Other key")

# COMMAND ----------

workspace = Workspace(spark, dbutils.widgets.get("WORKSPACE"), dbutils.widgets.get("CATALOG") or None)
largest = (
    workspace.table("identity_clusters_current").orderBy(F.desc("cluster_size"), "resolved_id").limit(20)
)
display(largest)

# COMMAND ----------

key = dbutils.widgets.get("KEY_OR_ID") or next((row.resolved_id for row in largest.take(1)), None)
if key is None:
    dbutils.notebook.exit("The workspace has no clusters yet.")
print(workspace.explain(key, dbutils.widgets.get("OTHER_KEY") or None))

# COMMAND ----------

members = workspace.table("identity_resolved_membership_current")
found = members.where((F.col("entity_key") == key) | (F.col("stable_id") == key))
clusters = [row.resolved_id for row in found.select("resolved_id").take(1)]
display(workspace.table("entity_matches").where(F.col("cluster_id").isin(clusters)))

# COMMAND ----------

display(workspace.table("golden_profile_current").where(F.col("resolved_id").isin(clusters)))
