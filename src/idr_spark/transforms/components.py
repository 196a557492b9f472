"""Connected components: three algorithms with identical results."""

from typing import get_args

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType

from idr_spark.config.parse import nearest
from idr_spark.config.schema import Algorithm
from idr_spark.errors import IdrError, LimitError
from idr_spark.transforms.contraction import TASK_EDGES, contract
from idr_spark.transforms.frames import Keep, checkpoint
from idr_spark.transforms.labels import Labels


def connected_components(
    edges: DataFrame,
    algorithm: Algorithm = "contraction",
    max_iters: int = 30,
    keep: Keep = checkpoint,
    task_edges: int = TASK_EDGES,
) -> DataFrame:
    """From columns `src` and `dst` to `id` and `component`, the smallest id of each component.

    An edge with one null end stands for an isolated node.
    """
    if algorithm not in get_args(Algorithm):
        raise IdrError(f"There is no algorithm `{algorithm}`{nearest(algorithm, get_args(Algorithm))}")
    if not {"src", "dst"} <= {name.lower() for name in edges.columns}:
        raise IdrError("The edges need the columns `src` and `dst`.")
    ends = edges.select(F.coalesce("src", "dst").alias("src"), F.coalesce("dst", "src").alias("dst"))
    ends = ends.where(F.col("src").isNotNull())
    kind = ends.schema["src"].dataType
    if isinstance(kind, IntegralType):
        numbered = ends.select(F.col("src").cast("long"), F.col("dst").cast("long"))
        labels = label_nodes(numbered, algorithm, max_iters, keep, task_edges)
        are_minima = algorithm == "label_propagation" or (algorithm, labels.rounds) == ("contraction", 1)
        rows = labels.rows if are_minima else _by_smallest(labels.rows)
        return rows.select(F.col("id").cast(kind), F.col("component").cast(kind))
    ends = keep(ends)
    names, seed = _hashed_names(ends, keep)
    numbered = ends.select(*(F.xxhash64(F.lit(seed), end).alias(end) for end in ("src", "dst")))
    labels = label_nodes(numbered, algorithm, max_iters, keep, task_edges)
    return _by_smallest(labels.added_to(names, "node", "component"))


def label_nodes(
    edges: DataFrame, algorithm: Algorithm, max_iters: int, keep: Keep, task_edges: int = TASK_EDGES
) -> Labels:
    """Labels each end of the edges with a node of its component."""
    edges = edges.select("src", "dst")
    if algorithm == "contraction":
        return contract(edges, keep, task_edges)
    if (edges := keep(edges)).isEmpty():
        return Labels(edges.toDF("id", "component").limit(0), 0)
    if algorithm == "label_propagation":
        return Labels(*_propagate(edges, max_iters, keep))
    return Labels(_with_graphframes(edges, keep))


def _by_smallest(labels: DataFrame) -> DataFrame:
    return labels.select("id", F.min("id").over(Window.partitionBy("component")).alias("component"))


def _hashed_names(ends: DataFrame, keep: Keep) -> tuple[DataFrame, int]:
    """Each id with a 64-bit hash, under the first seed that gives no two of them the same."""
    ids = ends.select(F.explode(F.array("src", "dst")).alias("id"))
    seed = 0
    while True:
        hashed = ids.select(F.xxhash64(F.lit(seed), "id").alias("node"), "id")
        distinct = hashed.repartition("node").distinct()
        names = keep(distinct.withColumn("sharing", F.count("*").over(Window.partitionBy("node"))))
        if names.where(F.col("sharing") > 1).isEmpty():
            return names, seed
        seed += 1


def _propagate(edges: DataFrame, max_iters: int, keep: Keep) -> tuple[DataFrame, int]:
    neighbours = keep(edges.toDF("id", "neighbour").union(edges.select("dst", "src")))
    labels = moved = keep(neighbours.select("id", F.col("id").alias("component")).distinct())
    for iteration in range(1, max_iters + 1):
        offers = neighbours.join(moved.toDF("neighbour", "offer"), "neighbour", "inner").select("id", "offer")
        both = labels.unionByName(offers, allowMissingColumns=True)
        best = keep(both.groupBy("id").agg(F.min("component").alias("held"), F.min("offer").alias("offer")))
        labels = best.select("id", F.least("held", "offer").alias("component"))
        moved = best.where(F.col("offer") < F.col("held")).select("id", "offer")
        if moved.isEmpty():
            return labels, iteration
    raise LimitError(
        f"Label propagation did not converge in {max_iters} iterations. "
        "Raise --max-iters, or use the default algorithm, contraction, which has no such limit."
    )


def _with_graphframes(edges: DataFrame, keep: Keep) -> DataFrame:
    nodes = keep(edges.select(F.explode(F.array("src", "dst")).alias("id")).distinct())
    try:
        from graphframes import GraphFrame

        # With a broadcast threshold, GraphFrames would change the session's settings while it runs.
        result = GraphFrame(nodes, edges).connectedComponents(
            broadcastThreshold=-1, use_local_checkpoints=True
        )
        labels = keep(result.select("id", "component"))
    except Exception as error:
        raise IdrError(
            "GraphFrames cannot run here: it needs the `graphframes` extra and its jar, and does not work on "
            "serverless or plain Spark Connect. The default algorithm, contraction, gives the same result."
        ) from error
    result.unpersist()
    ends = edges.join(labels.toDF("src", "left"), "src", "inner").join(
        labels.toDF("dst", "right"), "dst", "inner"
    )
    if not ends.where(F.col("left") != F.col("right")).isEmpty():
        raise IdrError("GraphFrames put the two ends of an edge in different components; use contraction.")
    return labels
