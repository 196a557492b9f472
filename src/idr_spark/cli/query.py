"""Runs a user's SQL, in which the workspace's outputs need no schema name."""

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from idr_spark.errors import IdrError
from idr_spark.spark_errors import first_sentences
from idr_spark.workspace import Workspace


def result_of(workspace: Workspace, query: str) -> DataFrame:
    spark, store = workspace.spark, workspace.store
    if store.names_in("out"):
        spark.sql(f"USE {store.schema('out')}")
    try:
        result = spark.sql(query)
        _ = result.columns  # Spark Connect resolves a frame only when asked about it
    except AnalysisException as error:
        raise IdrError(first_sentences(error)) from None
    return result
