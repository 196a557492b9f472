"""Connected components by contraction: tasks solve their own edges, and what remains is a smaller graph."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.transforms.frames import Keep, counted

TASK_EDGES = 12_000_000  # what one task solves within 1 GB
SLICE = 1 << 20
LOW_BITS = (1 << 33) - 1
LABELS = "id long, component long"


def contract(edges: DataFrame, count: int, keep: Keep, task_edges: int = TASK_EDGES) -> tuple[DataFrame, int]:
    """Labels for the ends of `count` kept edges, and the rounds taken. After one round they are minima."""
    parents: list[DataFrame] = []
    while count > task_edges:
        parent, edges = _shrink(edges, count, len(parents) + 1, task_edges, keep)
        edges, count = counted(edges, keep)
        parents.append(parent)
    solve = partial(_label_chunks, task_edges=task_edges + 1, seed=0)
    labels = keep(edges.coalesce(1).mapInArrow(solve, LABELS))
    for parent in reversed(parents):
        above = labels.toDF("parent", "component").hint("shuffle_hash")
        joined = parent.join(above, "parent", "left")
        labels = joined.select("id", F.coalesce("component", "parent").alias("component"))
    return (keep(labels) if parents else labels), len(parents) + 1


def _shrink(
    edges: DataFrame, count: int, seed: int, task_edges: int, keep: Keep
) -> tuple[DataFrame, DataFrame]:
    """Each node's parent, and the edges between parents.

    A task sees all neighbours of its nodes and picks roots in a new random order each round, so a
    constant share of the nodes goes in every round, on a chain too.
    """
    both_ways = edges.select("src", "dst").union(edges.select("dst", "src"))
    tasks = -(-4 * count // task_edges)  # half full on average, so that few need chunks
    spread = both_ways.repartition(tasks, F.xxhash64("src", F.lit(seed)))
    roots = spread.mapInArrow(partial(_label_chunks, task_edges=task_edges, seed=seed), LABELS)
    seen = keep(roots.withColumn("parent", F.min("component").over(Window.partitionBy("id"))))
    is_parent = F.col("component") == F.col("parent")
    remaining = seen.where(~is_parent).select(F.col("parent").alias("src"), F.col("component").alias("dst"))
    return seen.where(is_parent).select("id", "parent").distinct(), remaining.distinct()


def _label_chunks(batches: Iterator[pa.RecordBatch], task_edges: int, seed: int) -> Iterator[pa.RecordBatch]:
    """Labels all edges at once, or in chunks where a hub's neighbours would pass the limit."""
    ends: list[np.ndarray] = []
    held = 0
    for batch in batches:
        ends.append(np.stack([batch.column(0).to_numpy(), batch.column(1).to_numpy()]))
        held += batch.num_rows
        if held >= task_edges:
            yield from _labelled(ends, seed)
            held = 0
    if held:
        yield from _labelled(ends, seed)


def _labelled(ends: list[np.ndarray], seed: int) -> Iterator[pa.RecordBatch]:
    nodes, component = label_edges(ends)
    rank = _scrambled(nodes, seed) if seed else nodes
    best = np.full(component.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(best, component, rank)
    if seed:
        is_root = rank == best[component]
        best[component[is_root]] = nodes[is_root]
    for start in range(0, len(nodes), SLICE):
        part = slice(start, start + SLICE)
        yield pa.record_batch([nodes[part], best[component[part]]], ["id", "component"])


def _scrambled(nodes: np.ndarray, seed: int) -> np.ndarray:
    """A one-to-one mix of the ids, the same in every task."""
    mixed = (nodes.view(np.uint64) + np.uint64(seed)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed.view(np.int64)


def label_edges(ends: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted nodes and a component number for each. Empties `ends`, arrays of shape (2, n), as it goes."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = np.concatenate(ends, axis=1)
    ends.clear()
    nodes, positions = _numbered_by_offset(pairs) or _numbered_by_search(pairs)
    del pairs
    # With weights of any other type, SciPy would copy the graph.
    graph = coo_array((np.ones(positions.shape[1], np.float64), tuple(positions)), (len(nodes),) * 2).tocsr()
    del positions
    return nodes, connected_components(graph, directed=False)[1]


def _numbered_by_offset(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The nodes and each end's position among them, without a sort, for ids that are counted up from zero.

    A run's are so within each partition, whose number lies above their low 33 bits.
    """
    if pairs.min() < 0 or (last := pairs.max() >> 33) > SLICE:
        return None
    ids, sizes = pairs.ravel(), np.zeros(last + 1, np.int64)
    parts = [slice(start, start + SLICE) for start in range(0, len(ids), SLICE)]
    for part in parts:
        np.maximum.at(sizes, ids[part] >> 33, (ids[part] & LOW_BITS) + 1)
    if sizes.sum() > 2 * len(ids):
        return None
    offsets = np.cumsum(sizes) - sizes
    places, is_used = np.empty(len(ids), np.int32), np.zeros(sizes.sum(), bool)
    for part in parts:
        places[part] = offsets[ids[part] >> 33] + (ids[part] & LOW_BITS)
    is_used[places] = True
    positions = (np.cumsum(is_used, dtype=np.int32) - 1)[places]
    nodes = np.empty(np.count_nonzero(is_used), np.int64)
    nodes[positions] = ids
    return nodes, positions.reshape(2, -1)


def _numbered_by_search(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Searching in sorted slices stays in the cache, and needs little memory on the side."""
    ids, nodes = pairs.ravel(), np.sort(pairs, axis=None)
    nodes = nodes[np.concatenate([[True], nodes[1:] != nodes[:-1]])]
    positions = np.empty(len(ids), np.int32)
    for start in range(0, len(ids), 2 * SLICE):
        part = ids[start : start + 2 * SLICE]
        order = np.argsort(part)
        positions[start + order] = np.searchsorted(nodes, part[order])
    return nodes, positions.reshape(2, -1)
