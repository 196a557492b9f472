"""Starts Spark with Delta on this machine."""

import logging
import os
import signal
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from idr_spark.errors import IdrError
from idr_spark.local.catalog import FolderCatalog
from idr_spark.local.class_archive import archive_options
from idr_spark.local.jars import find_java, local_jars
from idr_spark.local.memory import memory_bytes

HEAP_SHARE = 0.6  # the rest is for Python workers and the file cache


def local_session(
    warehouse: str | os.PathLike[str] = "idr_warehouse", *, record_classes: bool = False, **conf: str
) -> SparkSession:
    """A Spark session whose tables and views live in the folder `warehouse`. `conf` overrides settings.

    With `record_classes`, the first such process is slower so that later ones start faster.
    """
    folder = Path(warehouse).expanduser().resolve()
    if SparkContext._active_spark_context:
        return _running_session(folder)
    find_java()
    folder.mkdir(parents=True, exist_ok=True)
    settings = SparkConf(loadDefaults=False).setAll(
        [*(local_settings(folder, record_classes) | conf).items()]
    )
    context = SparkContext(conf=settings, gateway=SparkContext._gateway or _quiet_jvm(settings))
    context.pythonExec = sys.executable
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, partial(_interrupt, context))
    spark = SparkSession.builder.getOrCreate()
    for logger in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        logging.getLogger(logger).disabled = True  # they print each error again, with its Java stack
    FolderCatalog(spark, folder).open()
    return spark


def local_settings(warehouse: Path, record_classes: bool = False) -> dict[str, str]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    heap_mb = max(1024, int(memory_bytes() * HEAP_SHARE) >> 20)
    jars = local_jars()
    java_options = [
        *archive_options(jars, record_classes),
        *("-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages"),
        *(f"-Xms{heap_mb // 4}m", f"-Xmn{min(heap_mb // 8, 768 * cores)}m"),
        *("-XX:MetaspaceSize=512m", "-XX:ReservedCodeCacheSize=512m"),
        "-XX:-DontCompileHugeMethods",  # Spark generates such methods, and interpreted they are six times slower
        # Most of a small run's code is the planner's, which is not worth the optimizing compiler's time.
        *("-XX:Tier4InvocationThreshold=50000", "-XX:Tier4MinInvocationThreshold=6000"),
        *("-XX:Tier4CompileThreshold=150000", "-XX:Tier4BackEdgeThreshold=200000"),
    ]
    return {
        "spark.master": f"local[{cores}]",
        "spark.app.name": "idr_spark",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{heap_mb}m",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.extraJavaOptions": " ".join(java_options),
        "spark.log.level": "OFF",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(warehouse),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.sources.default": "delta",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.variable.substitute": "false",  # so that `${x}` in a query stays text
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        # A partition that fits the processor's cache sorts much faster.
        "spark.sql.shuffle.partitions": str(max(64, 16 * cores)),
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": "12m",
        "spark.sql.files.maxPartitionBytes": "48m",
        "spark.buffer.pageSize": "4m",  # or each small task would clear 64 MB
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(cores),  # VACUUM would use 10,000
        "spark.shuffle.sort.bypassMergeThreshold": "1",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.referenceTracking": "false",
        "spark.kryo.classesToRegister": "org.apache.spark.sql.catalyst.expressions.UnsafeRow",
        "spark.cleaner.periodicGC.interval": "5min",
        # The rest cuts the fixed cost of each query.
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.python.daemon.module": "idr_spark.local.daemon",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.codegen.cache.maxEntries": "5000",
        "spark.sql.codegen.useIdInClassName": "false",  # so that like stages share their compiled code
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.ui.retainedExecutions": "10",
    }


def _interrupt(context: SparkContext, *_: object) -> None:
    """pyspark's own handler calls Java over the connection that it has just interrupted, and so crashes."""
    if context._jsc:
        threading.Thread(target=context.cancelAllJobs, daemon=True).start()
    raise KeyboardInterrupt


def _quiet_jvm(settings: SparkConf) -> object:
    with tempfile.TemporaryFile("a+") as output:
        try:
            return launch_gateway(settings, {"stdout": output, "stderr": output})
        except PySparkRuntimeError:
            output.seek(0)
            said = output.readline().strip()
            raise IdrError(f"Spark did not start. It needs Java 17 or 21; Java said: {said}") from None


def _running_session(warehouse: Path) -> SparkSession:
    spark = SparkSession.builder.getOrCreate()
    if str(spark.conf.get("spark.sql.warehouse.dir")).removeprefix("file:") != str(warehouse):
        raise IdrError("This process already runs Spark on another warehouse; call its stop() first.")
    return spark
