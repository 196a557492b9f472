# Databricks notebook source
# MAGIC %md
# MAGIC # Run
# MAGIC Resolves identities by the stored configuration. A dry run reports the changes and publishes nothing.
# MAGIC `MAX_ITERS` bounds only the algorithm `label_propagation`.

# COMMAND ----------

# MAGIC %pip install --quiet ..

# COMMAND ----------

# MAGIC %restart_python

# COMMAND ----------

# ruff: noqa: F821 - Databricks provides spark, dbutils and display
from idr_spark import Workspace

dbutils.widgets.text("CATALOG", "", "Catalog (blank: the current one)")
dbutils.widgets.text("WORKSPACE", "idr", "Workspace")
dbutils.widgets.dropdown("RUN_MODE", "INCR", ["INCR", "FULL"], "Run mode")
dbutils.widgets.text("RUN_ID", "", "Run ID (blank: a new one)")
dbutils.widgets.text("MAX_ITERS", "", "Most iterations (blank: max_lp_iterations, 30)")
dbutils.widgets.dropdown("DRY_RUN", "false", ["false", "true"], "Dry run")
dbutils.widgets.dropdown("ACCEPT_CHANGES", "false", ["false", "true"], "Pass the circuit breaker")

# COMMAND ----------

workspace = Workspace(spark, dbutils.widgets.get("WORKSPACE"), dbutils.widgets.get("CATALOG") or None)
result = workspace.run(
    dbutils.widgets.get("RUN_MODE"),
    # A job may pass any text, and only a plain "false" may publish.
    dry_run=dbutils.widgets.get("DRY_RUN").lower() != "false",
    run_id=dbutils.widgets.get("RUN_ID") or None,
    max_iters=int(dbutils.widgets.get("MAX_ITERS") or 0) or None,
    accept_changes=dbutils.widgets.get("ACCEPT_CHANGES").lower() == "true",
)
print(result)

# COMMAND ----------

details = workspace.table("dry_run_results" if result.dry_run else "stage_metrics")
display(details.where(details.run_id == result.run_id))

# COMMAND ----------

dbutils.notebook.exit(result.model_dump_json())
