"""The parts of `speed.py` that need Spark. Each prints one line of JSON."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import workload
from pyspark.sql import functions as F

from idr_spark import Workspace, connected_components, local_session


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def prepare(spark, folder: Path) -> dict:
    workload.convert_to_delta(spark, folder)
    return {}


def change(spark, folder: Path) -> dict:
    workload.change(spark, folder, 1000, 1)
    return {}


def _timed_run(spark) -> float:
    return timed(lambda: print(Workspace(spark, sys.argv[3]).run(), file=sys.stderr))


def incremental(spark, folder: Path) -> dict:
    return {
        "0.1% from change feeds, in a new session": _timed_run(spark),
        "then with nothing changed": _timed_run(spark),
    }


def reconcile(spark, folder: Path) -> dict:
    workload.set_change_feed(spark, folder, False)
    workload.change(spark, folder, 1000, 2)
    return {"seconds": _timed_run(spark)}


def components(spark, folder: Path) -> dict:
    from graphframes import GraphFrame

    def cluster_count(labels) -> int:
        return labels.select("component").distinct().count()

    stored = Workspace(spark).table("identity_edges_current")
    edges = stored.select(
        F.xxhash64("left_entity_key").alias("src"), F.xxhash64("right_entity_key").alias("dst")
    ).localCheckpoint()
    nodes = edges.select(F.explode(F.array("src", "dst")).alias("id")).distinct().localCheckpoint()
    numbers = spark.range(edges.count())
    shapes = {
        "contraction": edges,
        "contraction on one chain": numbers.select(
            F.xxhash64("id").alias("src"), F.xxhash64(F.col("id") + 1).alias("dst")
        ),
        "contraction on one giant component": numbers.select(
            F.col("id").alias("src"), F.pmod(F.xxhash64("id"), F.col("id") + 1).alias("dst")
        ),
    }
    connected_components(edges.limit(10))  # starts the Python workers
    results, times = {}, {}
    for name, shape in shapes.items():
        times[name] = timed(
            lambda name=name, shape=shape: results.update({name: connected_components(shape)})
        )
    spark.sparkContext.setCheckpointDir(str(folder / "checkpoints"))
    for algorithm in ("two_phase", "randomized_contraction"):
        start = time.perf_counter()
        labels = GraphFrame(nodes, edges).connectedComponents(
            algorithm=algorithm, broadcastThreshold=-1, use_local_checkpoints=True
        )
        labels.count()
        times[f"GraphFrames {algorithm}"] = time.perf_counter() - start
        assert cluster_count(labels) == cluster_count(results["contraction"])
        labels.unpersist()
    return times


def splink(spark, folder: Path) -> dict:
    """Deterministic links and clusters only, written to Delta."""
    from splink import Linker, SettingsCreator, SparkAPI, block_on

    spark.sparkContext.setCheckpointDir(str(folder / "checkpoints"))
    crm, web, pos = (
        spark.read.format("delta")
        .load(str(folder / source))
        .select(
            F.concat(F.lit(f"{source}:"), "id").alias("unique_id"),
            F.lower("email").alias("email"),
            "phone",
            "loyalty_id",
        )
        for source in workload.SOURCES
    )
    rules = [block_on(column) for column in ("email", "phone", "loyalty_id")]
    settings = SettingsCreator(link_type="dedupe_only", blocking_rules_to_generate_predictions=rules)
    api = SparkAPI(spark_session=spark)
    linker = Linker(api.register(crm.union(web).union(pos)), settings)
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(
        linker.inference.deterministic_link()
    )
    clusters.as_spark_dataframe().write.format("delta").save(str(folder / "splink"))
    return {
        "clusters": spark.read.format("delta")
        .load(str(folder / "splink"))
        .select("cluster_id")
        .distinct()
        .count()
    }


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    print(json.dumps(globals()[name](local_session(folder / "warehouse"), folder)))
