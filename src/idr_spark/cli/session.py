"""Finds the Spark session that a command should use."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import idr_spark
from idr_spark.errors import WorkspaceError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Set by spark-submit, for Spark Connect, and on Databricks.
PLATFORM_VARIABLES = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION")


def session_for(warehouse: str, may_create: bool) -> "SparkSession":
    if any(name in os.environ for name in PLATFORM_VARIABLES):
        from pyspark.sql import SparkSession

        return SparkSession.builder.getOrCreate()
    if not may_create and not Path(warehouse).expanduser().is_dir():
        raise WorkspaceError(
            f"There is no warehouse at {warehouse}. Name it with --warehouse, or start with `idr run -c FILE`."
        )
    return idr_spark.local_session(warehouse, record_classes=True)
