"""Finds the Spark session that a command should use."""

import os
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import idr_spark
from idr_spark.errors import WorkspaceError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Set by spark-submit, for Spark Connect, and on Databricks.
PLATFORM_VARIABLES = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION")


def session_for(arguments: Namespace, may_create: bool) -> "SparkSession":
    if any(name in os.environ for name in PLATFORM_VARIABLES):
        from pyspark.sql import SparkSession

        return SparkSession.builder.getOrCreate()
    warehouse = Path(arguments.warehouse).expanduser()
    if not may_create and not warehouse.is_dir():
        raise WorkspaceError(
            f"There is no warehouse at {warehouse}. Name it with --warehouse, or start with `idr run -c FILE`."
        )
    _ = idr_spark.local_session  # says so if Spark is not installed
    from idr_spark.cli.work_size import is_small
    from idr_spark.local.session import tuned_session
    from idr_spark.local.start_cache import Coverage

    coverage = Coverage.RUNS if arguments.command in ("run", "demo") else Coverage.READS
    return tuned_session(warehouse, coverage, is_small(arguments, warehouse), conf={})
