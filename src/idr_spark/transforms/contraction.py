"""Connected components by contraction: tasks solve their own edges, and what remains is a smaller graph."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.transforms.forest import SLICE, Forest
from idr_spark.transforms.frames import Keep
from idr_spark.transforms.labels import BLOCK, BLOCKS, Labels

TASK_EDGES = 12_000_000  # what one task solves within 1 GB
NODES_PER_EDGE = 8  # ids that count up from zero need so little memory that a task holds this many instead
LABELS = "id array<long>, component array<long>"


def contract(edges: DataFrame, keep: Keep, task_edges: int = TASK_EDGES) -> Labels:
    """After one round the labels are minima."""
    packed, count, lowest, highest = _kept_in_arrays(edges, keep)
    if not count:
        return Labels(edges.toDF("id", "component").limit(0), 0)
    if lowest >= 0 and highest < NODES_PER_EDGE * task_edges:
        blocks = packed.coalesce(1).mapInArrow(partial(_label_stream, size=highest + 1), BLOCKS)
        return Labels.of_blocks(keep(blocks), highest)
    parents: list[DataFrame] = []
    while count > task_edges:
        parent, edges = _shrink(_unpacked(packed), count, len(parents) + 1, task_edges, keep)
        packed, count, _, _ = _kept_in_arrays(edges, keep)
        parents.append(parent)
    solve = partial(_label_chunks, task_edges=task_edges + 1, seed=0)
    labels = _unpacked(keep(packed.coalesce(1).mapInArrow(solve, LABELS)))
    for parent in reversed(parents):
        above = labels.toDF("parent", "component").hint("shuffle_hash")
        joined = parent.join(above, "parent", "left")
        labels = joined.select("id", F.coalesce("component", "parent").alias("component"))
    return Labels(keep(labels) if parents else labels, len(parents) + 1)


def _kept_in_arrays(edges: DataFrame, keep: Keep) -> tuple[DataFrame, int, int, int]:
    """With their number and their lowest and highest id. All cores pack, so one task need not handle rows."""
    packed = keep(edges.mapInArrow(_pack, "src array<long>, dst array<long>"))
    extent = packed.select(
        F.coalesce(F.sum(F.size("src")), F.lit(0)),
        F.min(F.least(F.array_min("src"), F.array_min("dst"))),
        F.max(F.greatest(F.array_max("src"), F.array_max("dst"))),
    )
    count, lowest, highest = extent.collect()[0]
    return packed, count, lowest, highest


def _unpacked(packed: DataFrame) -> DataFrame:
    first, second = packed.columns
    places = packed.select(second, F.posexplode(first))
    return places.select(F.col("col").alias(first), F.get(second, "pos").alias(second))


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
    roots = _unpacked(spread.mapInArrow(partial(_label_chunks, task_edges=task_edges, seed=seed), LABELS))
    seen = keep(roots.withColumn("parent", F.min("component").over(Window.partitionBy("id"))))
    is_parent = F.col("component") == F.col("parent")
    remaining = seen.where(~is_parent).select(F.col("parent").alias("src"), F.col("component").alias("dst"))
    return seen.where(is_parent).select("id", "parent").distinct(), remaining.distinct()


def _pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for ends in _chunks(batches, SLICE // 8):
        yield pa.record_batch([_in_arrays(side) for side in ends], ["src", "dst"])


def _in_arrays(values: np.ndarray | pa.Array) -> pa.ListArray:
    starts = np.append(np.arange(0, len(values), BLOCK), len(values))
    return pa.ListArray.from_arrays(starts.astype(np.int32), values)


def _label_stream(batches: Iterator[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """Any number of edges between ids below `size`, which are positions already."""
    forest, seen = Forest(size), np.zeros(size, bool)
    for ends in _chunks(batches, SLICE):
        seen[ends] = True
        forest.link(*ends)
    for start in range(0, size, SLICE):
        nodes = np.arange(start, min(start + SLICE, size))
        blocks = _in_arrays(pa.array(forest.roots(nodes), mask=~seen[nodes]))
        batch = pa.record_batch([nodes[::BLOCK] // BLOCK, blocks], ["block", "components"])
        yield batch.filter(np.logical_or.reduceat(seen[nodes], nodes[::BLOCK] - start))


def _label_chunks(batches: Iterator[pa.RecordBatch], task_edges: int, seed: int) -> Iterator[pa.RecordBatch]:
    """Labels all edges at once, or in chunks where a hub's neighbours would pass the limit.

    The label is a node of the component: with seed 0 the smallest, else one that the seed picks.
    """
    for ends in _chunks(batches, task_edges):
        nodes, roots = _solved(ends, seed)
        labels = nodes
        if not seed:
            labels = nodes.copy()
            np.minimum.at(labels, roots, nodes)
        for start in range(0, len(nodes), SLICE):
            part = slice(start, start + SLICE)
            yield pa.record_batch(
                [_in_arrays(nodes[part]), _in_arrays(labels[roots[part]])], ["id", "component"]
            )


def _solved(ends: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes in a scrambled order, and the position of each one's root."""
    parts = [ends[:, start : start + SLICE] for start in range(0, ends.shape[1], SLICE)]
    ranks = np.concatenate([_scrambled(part, seed) for part in parts], axis=None)
    ranks.sort()
    ranks = ranks[np.concatenate([[True], ranks[1:] != ranks[:-1]])]
    # Ranks are spread evenly, so the first bits of one tell its position within a step or two.
    bits = max(1, len(ranks).bit_length() - 1)
    shift = np.uint64(64 - bits)
    starts = np.searchsorted(ranks, np.arange(1 << bits, dtype=np.uint64) << shift).astype(np.int32)
    forest, nodes = Forest(len(ranks)), np.empty(len(ranks), np.int64)
    for part in parts:
        wanted = _scrambled(part, seed).ravel()
        positions = starts[(wanted >> shift).view(np.int64)]
        short = np.flatnonzero(ranks[positions] != wanted)
        while len(short):
            positions[short] += 1
            short = short[ranks[positions[short]] != wanted[short]]
        nodes[positions] = part.ravel()
        forest.link(*positions.reshape(2, -1))
    del ranks, starts
    return nodes, np.concatenate(
        [forest.roots(part) for part in np.array_split(np.arange(len(nodes), dtype=np.int32), len(parts))]
    )


def _chunks(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[np.ndarray]:
    """Arrays of shape (2, n), each but the last with `size` edges or a batch more."""
    held: list[np.ndarray] = []
    count = 0
    for batch in chain(batches, [None]):
        if batch is not None:
            sides = (side.flatten() if pa.types.is_list(side.type) else side for side in batch.columns)
            held.append(np.stack([side.to_numpy() for side in sides]))
            count += held[-1].shape[1]
        if count >= size or (count and batch is None):
            held, count = [np.concatenate(held, axis=1)], 0
            yield held.pop()


def _scrambled(ids: np.ndarray, seed: int) -> np.ndarray:
    """A one-to-one mix of the ids, the same in every task."""
    mixed = (ids.view(np.uint64) + np.uint64(seed)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed
