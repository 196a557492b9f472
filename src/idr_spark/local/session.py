"""Starts Spark with Delta on this machine."""

import logging
import os
import signal
import sys
import threading
from functools import partial
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from idr_spark.errors import IdrError
from idr_spark.local.catalog import FolderCatalog
from idr_spark.local.java import find_java
from idr_spark.local.launcher import launch
from idr_spark.local.start_cache import Coverage
from idr_spark.local.tuning import java_options, spark_settings


def local_session(warehouse: str | os.PathLike[str] = "idr_warehouse", **conf: str) -> SparkSession:
    """A Spark session whose tables and views live in the folder `warehouse`. `conf` overrides settings."""
    return tuned_session(Path(warehouse), Coverage.UNKNOWN, is_small=False, conf=conf)


def tuned_session(warehouse: Path, coverage: Coverage, is_small: bool, conf: dict[str, str]) -> SparkSession:
    """With `is_small`, the session starts sooner and handles each row more slowly."""
    folder = warehouse.expanduser().resolve()
    if SparkContext._active_spark_context:
        return _running_session(folder)
    java = find_java()
    folder.mkdir(parents=True, exist_ok=True)
    settings = spark_settings(folder, is_small) | conf
    options = java_options(java, settings["spark.driver.memory"], is_small)
    settings.setdefault("spark.driver.extraJavaOptions", " ".join(options))
    context = SparkContext(
        conf=SparkConf(loadDefaults=False).setAll([*settings.items()]),
        gateway=SparkContext._gateway or launch(java, settings, coverage),
    )
    context.pythonExec = sys.executable
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, partial(_interrupt, context))
    spark = SparkSession.builder.getOrCreate()
    for logger in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        logging.getLogger(logger).disabled = True  # they print each error again, with its Java stack
    FolderCatalog(spark, folder).open()
    return spark


def _interrupt(context: SparkContext, *_: object) -> None:
    """pyspark's own handler calls Java over the connection that it has just interrupted, and so crashes."""
    if context._jsc:
        threading.Thread(target=context.cancelAllJobs, daemon=True).start()
    raise KeyboardInterrupt


def _running_session(warehouse: Path) -> SparkSession:
    spark = SparkSession.builder.getOrCreate()
    if str(spark.conf.get("spark.sql.warehouse.dir")).removeprefix("file:") != str(warehouse):
        raise IdrError("This process already runs Spark on another warehouse; call its stop() first.")
    return spark
