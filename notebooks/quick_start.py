# Databricks notebook source
# MAGIC %md
# MAGIC # Quick start
# MAGIC Makes up a shop's customers in the schema `idr_sample`, resolves them in a workspace of their own,
# MAGIC and shows the result. It replaces the tables `crm`, `web` and `pos` of that schema.

# COMMAND ----------

# MAGIC %pip install --quiet ..

# COMMAND ----------

# MAGIC %restart_python

# COMMAND ----------

# ruff: noqa: F821 - Databricks provides spark, dbutils and display
from idr_spark import Workspace
from idr_spark.demo.retail import create_sources, sample_config, sample_rows
from idr_spark.sql_text import quoted

dbutils.widgets.text("CATALOG", "", "Catalog (blank: the current one)")
dbutils.widgets.text("WORKSPACE", "idr_quick_start", "Workspace")
dbutils.widgets.text("CUSTOMERS", "2000", "Customers")

# COMMAND ----------

schema = quoted(*filter(None, [dbutils.widgets.get("CATALOG")]), "idr_sample")
create_sources(spark, schema, sample_rows(int(dbutils.widgets.get("CUSTOMERS"))))
display(spark.table(f"{schema}.web"))

# COMMAND ----------

workspace = Workspace(spark, dbutils.widgets.get("WORKSPACE"), dbutils.widgets.get("CATALOG") or None)
print(workspace.run("FULL", config=sample_config("idr_sample")))

# COMMAND ----------

display(workspace.table("entity_golden_records"))

# COMMAND ----------

display(workspace.table("v_cluster_health"))

# COMMAND ----------

print(workspace.explain("crm:00003"))
