"""Java's options and Spark's settings on one machine."""

import os
import re
from pathlib import Path

from idr_spark.errors import IdrError
from idr_spark.local.java import Java
from idr_spark.local.memory import memory_bytes

HEAP_SHARE = 0.6  # the rest is for Python workers and the file cache

# On few rows, compiling code for a query takes longer than interpreting it.
WITHOUT_CODE_GENERATION = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def java_options(java: Java, memory: str, is_small: bool) -> list[str]:
    """`memory` is the heap's limit, such as 4g. What the ahead-of-time cache depends on is the same for any work."""
    always = ["-XX:MetaspaceSize=512m", "-XX:ReservedCodeCacheSize=512m"]
    always += ["-XX:+UseCompactObjectHeaders"] if java.major >= 25 else []
    if is_small:
        return [
            *always,
            "-XX:TieredStopAtLevel=1",  # the optimizing compiler would finish too late to repay its work
            *("-XX:+UseSerialGC", "-XX:MaxNewSize=256m"),  # reusing memory is cheaper than getting more
        ]
    heap_mb = _megabytes(memory)
    return [
        *always,
        "-XX:+UseParallelGC",
        *(f"-Xms{heap_mb // 4}m", f"-Xmn{min(heap_mb // 8, 768 * cores())}m"),
        "-XX:+UseTransparentHugePages",
        "-XX:-DontCompileHugeMethods",  # Spark generates such methods, and interpreted they are six times slower
        # The planner's code runs too seldom to be worth the optimizing compiler's time.
        *("-XX:Tier4InvocationThreshold=50000", "-XX:Tier4MinInvocationThreshold=6000"),
        *("-XX:Tier4CompileThreshold=150000", "-XX:Tier4BackEdgeThreshold=200000"),
    ]


def _megabytes(memory: str) -> int:
    if not (size := re.fullmatch(r"(\d+)([kmgt])b?", memory.strip().lower())):
        raise IdrError("spark.driver.memory must be a size such as 512m or 4g.")
    return int(size[1]) << 10 * "kmgt".index(size[2]) >> 10


def spark_settings(warehouse: Path, is_small: bool) -> dict[str, str]:
    return (WITHOUT_CODE_GENERATION if is_small else {}) | {
        "spark.master": f"local[{cores()}]",
        "spark.app.name": "idr_spark",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{max(1024, int(memory_bytes() * HEAP_SHARE) >> 20)}m",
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
        "spark.sql.shuffle.partitions": str(cores() if is_small else max(64, 16 * cores())),
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": "12m",
        "spark.sql.files.maxPartitionBytes": "48m",
        "spark.buffer.pageSize": "4m",  # or each small task would clear 64 MB
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(cores()),  # VACUUM would use 10,000
        "spark.shuffle.sort.bypassMergeThreshold": "1",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.referenceTracking": "false",
        "spark.kryo.classesToRegister": "org.apache.spark.sql.catalyst.expressions.UnsafeRow",
        "spark.cleaner.periodicGC.interval": "5min",
        # These checksums detect a retried task whose output differs. On one machine, no task is retried.
        "spark.sql.shuffle.orderIndependentChecksum.enabled": "false",
        "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch": "false",
        "spark.checkpoint.local.verifyChecksum.enabled": "false",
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
