"""Gives clusters their stable IDs, and keeps the books on the IDs that retire or return."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.result import RunResult
from idr_spark.transforms import stable_ids
from idr_spark.transforms.frames import Keep, counted, lookup
from idr_spark.transforms.movement import movement_totals


@dataclass(frozen=True)
class Movement:
    moves: DataFrame
    parts: DataFrame
    part_count: int
    anchored: DataFrame  # the retired IDs in scope, with their anchors' clusters


def trace(moves: DataFrame, members: DataFrame, retired: DataFrame, keep: Keep) -> Movement:
    moves, _ = counted(moves, keep)
    parts, part_count = counted(stable_ids.parts(moves), keep)
    if retired.isEmpty():
        anchored = retired.withColumn("resolved_id", F.lit("")).limit(0)
    else:
        anchored = keep(stable_ids.anchored(retired, moves, members))
    return Movement(moves, parts, part_count, anchored)


def inherited_ids(movement: Movement, keep: Keep) -> DataFrame:
    return lookup(stable_ids.inherited_ids(movement.parts, movement.anchored), keep)


def id_books(
    movement: Movement, live: DataFrame, created: DataFrame, publish_number: int, keep: Keep
) -> tuple[DataFrame, DataFrame]:
    """The retired IDs in scope, and the events. `live` is (resolved_id, stable_id, records) of each cluster."""
    losers = lookup(stable_ids.losing_parts(movement.parts, live), keep)
    retired = stable_ids.retired_ids(losers, movement.moves, movement.anchored, live, publish_number)
    return retired, stable_ids.id_events(movement.parts, losers, movement.anchored, live, created)


def count_movement(movement: Movement, result: RunResult) -> int:
    """Fills in the result, and gives the number of records that were deleted or changed person."""
    if not movement.part_count:
        return 0
    totals = movement_totals(movement.parts).collect()[0]
    result.deleted_entities, result.moved_entities = totals.deleted, totals.moved
    result.merged_clusters, result.split_clusters = totals.merged, totals.split
    return int(totals.deleted + totals.displaced)
