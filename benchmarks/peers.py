"""The parts of `speed.py` that run GraphFrames and Splink, in the same Spark session as ours gets."""

import re
import sys
from pathlib import Path

import workload
from in_session import Stopwatch, serve
from pyspark.sql import functions as F

from idr_spark import Workspace, connected_components


def components(spark, folder: Path) -> dict:
    """On the run's edges, with hashes for ids, which is contraction's slower case."""
    from graphframes import GraphFrame

    def fingerprint(labels):
        smallest = labels.groupBy("component").agg(F.min("id").alias("id"), F.count("*").alias("size"))
        return smallest.select(F.count("*"), F.bit_xor(F.xxhash64("id", "size"))).head()

    def hashed(rows, left, right):
        return rows.select(F.xxhash64(left).alias("src"), F.xxhash64(right).alias("dst")).localCheckpoint()

    edges = hashed(Workspace(spark).table("identity_edges_current"), "left_entity_key", "right_entity_key")
    nodes = edges.select(F.explode(F.array("src", "dst")).alias("id")).distinct().localCheckpoint()
    numbers, watch = spark.range(edges.count()), Stopwatch()
    with watch("contraction"):
        ours = connected_components(edges)
    shapes = {
        "one chain": F.col("id") + 1,
        "one giant component": F.pmod(F.xxhash64("id"), F.greatest("id", F.lit(1))),
    }
    for name, neighbour in shapes.items():
        shape = hashed(numbers, "id", neighbour)
        with watch(f"contraction on {name}"):
            labels = connected_components(shape)
        assert labels.select("component").distinct().count() == 1
    print(f"The largest Python worker used {_peak_worker_megabytes()} MB.", file=sys.stderr)
    spark.sparkContext.setCheckpointDir(str(folder / "checkpoints"))
    for algorithm in ("two_phase", "randomized_contraction"):
        with watch(f"GraphFrames {algorithm}"):
            graph = GraphFrame(nodes, edges)
            labels = graph.connectedComponents(
                algorithm=algorithm, broadcastThreshold=-1, use_local_checkpoints=True
            )
            labels.count()
        assert fingerprint(labels) == fingerprint(ours)
        labels.unpersist()
    return watch.times


def _peak_worker_megabytes() -> int:
    workers = [
        file.parent
        for file in Path("/proc").glob("[0-9]*/cmdline")
        if b"-m\0idr_spark.local.daemon" in file.read_bytes()
    ]
    return max(
        (int(re.search(r"VmHWM:\s+(\d+)", (w / "status").read_text())[1]) >> 10 for w in workers), default=0
    )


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
    serve(globals())
