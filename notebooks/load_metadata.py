# Databricks notebook source
# MAGIC %md
# MAGIC # Load metadata
# MAGIC Validates a YAML file, or a folder of the predecessor's CSV files, and stores it in the workspace's
# MAGIC `_meta` tables. What is missing is created. `REPLACE` also drops rows that were inserted by SQL.

# COMMAND ----------

# MAGIC %pip install --quiet ..

# COMMAND ----------

# MAGIC %restart_python

# COMMAND ----------

# ruff: noqa: F821 - Databricks provides spark, dbutils and display
from idr_spark import Workspace

dbutils.widgets.text("CATALOG", "", "Catalog (blank: the current one)")
dbutils.widgets.text("WORKSPACE", "idr", "Workspace")
dbutils.widgets.text("CONFIG", "../conf/idr.yml", "YAML file or CSV folder")
dbutils.widgets.dropdown("REPLACE", "false", ["false", "true"], "Replace")

# COMMAND ----------

workspace = Workspace(spark, dbutils.widgets.get("WORKSPACE"), dbutils.widgets.get("CATALOG") or None)
print(workspace.apply(dbutils.widgets.get("CONFIG"), replace=dbutils.widgets.get("REPLACE") == "true"))

# COMMAND ----------

display(workspace.table("source_table"))

# COMMAND ----------

display(workspace.table("rule"))
