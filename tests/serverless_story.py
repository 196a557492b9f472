"""The product over a real Spark Connect server, with what serverless lacks made to fail."""

import os
import sys
from pathlib import Path

import pyarrow as pa
import pytest
import yaml
from labelled_sets import Recipe, generate
from pyarrow import csv
from pyspark.sql import SparkSession
from pyspark.sql.connect.conf import RuntimeConf
from pyspark.sql.connect.dataframe import DataFrame

from idr_spark import IdrError, Workspace, connected_components
from idr_spark.local.jars import delta_jars
from idr_spark.local.tuning import spark_settings


def refuse(*_, **__):
    raise RuntimeError("not supported on serverless compute")


def serverless_session(warehouse):
    settings = spark_settings(warehouse, is_small=True) | {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, delta_jars())),
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
    }
    spark = SparkSession.builder.remote(settings.pop("spark.master")).config(map=settings).getOrCreate()
    for name in ("cache", "persist", "checkpoint", "localCheckpoint"):  # RDDs fail on any Connect client
        setattr(DataFrame, name, refuse)
    RuntimeConf.set = RuntimeConf.unset = refuse
    return spark


def tell(folder):
    spark, file = serverless_session(folder / "warehouse"), folder / "people.csv"
    workspace = Workspace(spark, catalog="spark_catalog")
    rows = generate(Recipe(rows=600)).to_pylist()
    csv.write_csv(pa.Table.from_pylist(rows), file)
    workspace.run(config=yaml.safe_load(workspace.draft_config([str(file)], ignore=["true_entity"])))
    assert workspace.evaluate("true_entity").pairwise.f1 > 0.9

    left, right = (
        workspace.table("identity_edges_current").select("left_entity_key", "right_entity_key").head()
    )
    assert workspace.explain(left, right).linked
    workspace.override("never_link", left, right)
    csv.write_csv(pa.Table.from_pylist([*rows, rows[0] | {"record_id": "new"}]), file)
    result = workspace.run()
    assert (result.mode, result.new_entities) == ("INCR", 1)
    assert "never_link" in str(workspace.explain(left, right))
    assert workspace.rollback().deleted_entities == 1
    assert workspace.erase(keys=left).run.deleted_entities >= 2
    assert workspace.maintain()
    assert "<html" in workspace.report()
    with workspace.scratch() as keep, pytest.raises(IdrError, match="GraphFrames cannot run here"):
        connected_components(spark.sql("SELECT 1 src, 2 dst"), "graphframes", keep=keep)
    assert not [name for name in workspace.store.names_in("work") if name.startswith("scratch")]


if __name__ == "__main__":
    tell(Path(sys.argv[1]))
