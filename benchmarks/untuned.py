"""A bare process that has none of `local_session`'s settings: it starts Spark and reads one Delta table."""

import os
from pathlib import Path

from pyspark.sql import SparkSession

from idr_spark.local.jars import delta_jars

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
settings = {
    "spark.driver.extraClassPath": os.pathsep.join(map(str, delta_jars())),
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
}
SparkSession.builder.config(map=settings).getOrCreate().read.format("delta").load(
    str(Path.cwd() / "crm")
).head()
