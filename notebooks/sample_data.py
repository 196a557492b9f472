# Databricks notebook source
# MAGIC %md
# MAGIC # Sample data
# MAGIC Creates or replaces `crm`, `web` and `pos` in the schema `idr_sample`: made-up customers, with typos,
# MAGIC shared devices and junk values. `conf/idr.yml` reads these tables.

# COMMAND ----------

# MAGIC %pip install --quiet ..

# COMMAND ----------

# MAGIC %restart_python

# COMMAND ----------

# ruff: noqa: F821 - Databricks provides spark, dbutils and display
from idr_spark.demo.retail import create_sources, sample_rows
from idr_spark.sql_text import quoted

dbutils.widgets.text("CATALOG", "", "Catalog (blank: the current one)")
dbutils.widgets.text("CUSTOMERS", "2000", "Customers")

# COMMAND ----------

schema = quoted(*filter(None, [dbutils.widgets.get("CATALOG")]), "idr_sample")
create_sources(spark, schema, sample_rows(int(dbutils.widgets.get("CUSTOMERS"))))
display(spark.table(f"{schema}.crm"))
