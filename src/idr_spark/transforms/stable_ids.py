"""Stable IDs: which new cluster inherits each old ID, which IDs retire, and which come back.

A *move* is a record in scope with its cluster before (`old_*`) and after (`resolved_id`, null if deleted).
A *part* is the records of one old cluster that are now in one new cluster.
"""

from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.transforms.frames import union

FORMER_KEYS = 50  # how many of a retired ID's records can stand in for a deleted anchor
IDENTITY = {"resolved_id": "string", "stable_id": "string", "id_issued_in": "long", "id_held_since": "long"}
RETIRED = ["stable_id", "id_issued_in", "retired_in", "anchor_key", "former_keys"]


def as_old(*names: str) -> list[Column]:
    return [F.col(name).alias(f"old_{name}") for name in names]


def with_past(records: DataFrame, stored: DataFrame) -> tuple[DataFrame, DataFrame]:
    """The records with the cluster that each was stored in, and the same of those that are gone."""
    past = stored.select("entity_key", *as_old(*IDENTITY))
    gone = past.join(records.select("entity_key").hint("shuffle_hash"), "entity_key", "left_anti")
    return records.join(past.hint("shuffle_hash"), "entity_key", "left"), gone


def as_new(members: DataFrame) -> tuple[DataFrame, DataFrame]:
    """Members that have no past, and their moves, of which the optimizer sees that there are none."""
    members = members.withColumns({f"old_{name}": F.lit(None).cast(kind) for name, kind in IDENTITY.items()})
    return members, members.select("entity_key", *(f"old_{name}" for name in IDENTITY), "resolved_id").limit(
        0
    )


def moves(members: DataFrame, gone: DataFrame) -> DataFrame:
    stayed = members.where(F.col("old_resolved_id").isNotNull()).select(*gone.columns, "resolved_id")
    return union([stayed, gone])


def parts(moves: DataFrame) -> DataFrame:
    """`heir` marks the largest surviving part of each old cluster."""
    grouped = moves.groupBy("old_resolved_id", "old_stable_id", "old_id_issued_in", "resolved_id").agg(
        F.count("*").alias("records"), F.min("old_id_held_since").alias("held_since")
    )
    of_cluster = Window.partitionBy("old_resolved_id")
    largest_first = of_cluster.orderBy(F.col("resolved_id").isNull(), F.desc("records"), "resolved_id")
    return grouped.withColumns(
        {"heir": F.row_number().over(largest_first) == 1, "pieces": F.count("resolved_id").over(of_cluster)}
    )


def anchored(retired: DataFrame, moves: DataFrame, members: DataFrame) -> DataFrame:
    """Retired IDs with the cluster of their anchor. A deleted anchor gives way to a record of its cluster."""
    deleted = moves.where(F.col("resolved_id").isNull()).select(
        F.col("entity_key").alias("anchor_key"), "old_resolved_id"
    )
    survivors = moves.where(F.col("resolved_id").isNotNull()).select("old_resolved_id", "entity_key")
    orphans = retired.join(deleted, "anchor_key", "inner")
    own = orphans.select(
        "stable_id", "old_resolved_id", F.posexplode("former_keys").alias("place", "entity_key")
    )
    own = own.join(survivors, ["old_resolved_id", "entity_key"], "left_semi")
    smallest = (
        survivors.join(orphans, "old_resolved_id", "left_semi")
        .groupBy("old_resolved_id")
        .agg(F.min("entity_key").alias("entity_key"))
    )
    other = orphans.select("stable_id", "old_resolved_id").join(smallest, "old_resolved_id", "inner")
    stand_ins = (
        union([own, other.withColumn("place", F.lit(FORMER_KEYS))])
        .groupBy("stable_id")
        .agg(F.min_by("entity_key", "place").alias("stand_in"))
    )
    replaced = retired.join(stand_ins, "stable_id", "left").withColumn(
        "anchor_key", F.coalesce("stand_in", "anchor_key")
    )
    places = members.select(F.col("entity_key").alias("anchor_key"), "resolved_id")
    return replaced.join(places, "anchor_key", "left").select(*RETIRED, "resolved_id")


def retired_keys(retired: DataFrame) -> DataFrame:
    """Each `key` that a retired ID names, with its `place`: 0 for the anchor, then the former keys."""
    keys = F.concat(F.array("anchor_key"), F.col("former_keys"))
    return retired.select("stable_id", F.posexplode(keys).alias("place", "key"))


def with_renamed_keys(retired: DataFrame, renames: DataFrame) -> DataFrame:
    """`renames` has `old_key` and `new_key`."""
    named = retired_keys(retired).join(renames, F.col("key") == F.col("old_key"), "left")
    keys = F.sort_array(F.collect_list(F.struct("place", F.coalesce("new_key", "key").alias("key"))))["key"]
    renamed = retired.join(named.groupBy("stable_id").agg(keys.alias("keys")), "stable_id", "inner")
    parts = {"anchor_key": F.get("keys", 0), "former_keys": F.slice("keys", 2, FORMER_KEYS)}
    return renamed.withColumns(parts).select(*RETIRED)


def inherited_ids(parts: DataFrame, anchored: DataFrame) -> DataFrame:
    """(resolved_id, stable_id, id_issued_in) for each new cluster that gets a known ID."""
    # An ID whose own records are all gone still redirects, but never comes back to a stranger.
    returning = anchored.where(
        F.col("resolved_id").isNotNull() & F.array_contains("former_keys", F.col("anchor_key"))
    )
    merges = returning.groupBy("resolved_id").agg(F.max("retired_in").alias("merged_in"))
    alive = parts.where(F.col("resolved_id").isNotNull() & F.col("old_stable_id").isNotNull())
    of_id = Window.partitionBy("old_stable_id")
    # When a merge is undone, the absorbed side may have outgrown the one that owned the ID before.
    absorbed = (F.col("held_since") >= F.col("merged_in")) & (
        F.min("held_since").over(of_id) < F.col("merged_in")
    )
    shares = alive.join(merges, "resolved_id", "left").withColumn(
        "absorbed", F.coalesce(absorbed, F.lit(False))
    )
    best_share = of_id.orderBy("absorbed", F.desc("records"), F.col("merged_in").isNotNull(), "resolved_id")
    claims = _first(shares, best_share).select(
        "resolved_id",
        F.col("old_stable_id").alias("stable_id"),
        F.col("old_id_issued_in").alias("id_issued_in"),
        "records",
    )
    comebacks = returning.select(
        "resolved_id", "stable_id", "id_issued_in", "retired_in", F.size("former_keys").alias("former")
    )
    best_claim = Window.partitionBy("resolved_id").orderBy(
        F.desc_nulls_last("records"), F.desc("retired_in"), F.desc("former"), "id_issued_in", "stable_id"
    )
    return _first(union([claims, comebacks]), best_claim).select("resolved_id", "stable_id", "id_issued_in")


def with_stable_ids(
    clusters: DataFrame, inherited: DataFrame, minted: Column, publish_number: int
) -> DataFrame:
    joined = clusters.join(inherited, "resolved_id", "left").withColumn(
        "stable_id", F.coalesce("stable_id", minted)
    )
    issued_now = F.when(F.col("stable_id").isNotNull(), F.lit(publish_number).cast("long"))
    return joined.withColumn("id_issued_in", F.coalesce("id_issued_in", issued_now))


def minted_id(salt: str, publish_number: int) -> Column:
    """32 hex digits that a retry of the same publish mints again."""
    seeds = (F.xxhash64(F.lit(f"{salt}{half}{publish_number}")) for half in "ab")  # constants, so hashed once
    halves = [F.xxhash64(seed, "resolved_id") for seed in seeds]
    return F.concat(*(F.hex(half.bitwiseOR(1 << 62)) for half in halves))  # the bit keeps 16 digits


def as_shown(rows: DataFrame, config: Config) -> DataFrame:
    """While IDs are switched off they are hidden, not forgotten, so that switching them on brings them back."""
    return (
        rows if config.graph.stable_id_enabled else rows.withColumn("stable_id", F.lit(None).cast("string"))
    )


def held_since(publish_number: int) -> Column:
    kept = F.when(F.col("stable_id") == F.col("old_stable_id"), F.col("old_id_held_since"))
    return F.coalesce(kept, F.lit(publish_number).cast("long"))


def losing_parts(parts: DataFrame, live: DataFrame) -> DataFrame:
    """The largest part of each old ID that no cluster has now. `live` is (resolved_id, stable_id)."""
    heirs = parts.where(F.col("heir") & F.col("old_stable_id").isNotNull())
    return heirs.join(live.select(F.col("stable_id").alias("old_stable_id")), "old_stable_id", "left_anti")


def retired_ids(
    losers: DataFrame, moves: DataFrame, anchored: DataFrame, live: DataFrame, publish_number: int
) -> DataFrame:
    """The retired IDs in scope after this run."""
    part = losers.select("old_stable_id", F.col("resolved_id").alias("successor"))
    records = moves.join(part, "old_stable_id", "inner").where(
        F.col("resolved_id").eqNullSafe(F.col("successor"))
    )
    # The longest holders come first: a later one may have been merged in by mistake, and leave again.
    place = F.row_number().over(
        Window.partitionBy("old_stable_id").orderBy("old_id_held_since", "entity_key")
    )
    first = records.withColumn("place", place).where(F.col("place") <= FORMER_KEYS)
    retiring = first.groupBy(F.col("old_stable_id").alias("stable_id")).agg(
        F.min("old_id_issued_in").alias("id_issued_in"),
        F.lit(publish_number).cast("long").alias("retired_in"),
        F.min_by("entity_key", "place").alias("anchor_key"),
        F.sort_array(F.collect_list(F.struct("place", "entity_key")))["entity_key"].alias("former_keys"),
    )
    return union([retiring, anchored.join(live, "stable_id", "left_anti").select(*RETIRED)])


def id_events(
    parts: DataFrame, losers: DataFrame, anchored: DataFrame, live: DataFrame, created: DataFrame
) -> DataFrame:
    """(event_type, stable_id, other_stable_id, records). `other_stable_id` is where those records went."""

    def events(frame: DataFrame, kind: Column, stable_id: str, *more: str) -> DataFrame:
        return frame.select(kind.alias("event_type"), F.col(stable_id).alias("stable_id"), *more)

    targets = live.select("resolved_id", F.col("stable_id").alias("other_stable_id"))
    ended = F.when(F.col("resolved_id").isNull(), "retired").otherwise("merged")
    pieces = parts.where(
        (F.col("pieces") > 1) & F.col("resolved_id").isNotNull() & F.col("old_stable_id").isNotNull()
    )
    left = pieces.join(losers, ["old_stable_id", "resolved_id"], "left_anti").join(
        targets, "resolved_id", "left"
    )
    split = left.where(~F.col("other_stable_id").eqNullSafe(F.col("old_stable_id")))
    return union(
        [
            events(
                losers.join(targets, "resolved_id", "left"),
                ended,
                "old_stable_id",
                "other_stable_id",
                "records",
            ),
            events(split, F.lit("split"), "old_stable_id", "other_stable_id", "records"),
            events(live.join(anchored, "stable_id", "left_semi"), F.lit("restored"), "stable_id", "records"),
            events(created, F.lit("created"), "stable_id", "records"),
        ]
    )


def _first(frame: DataFrame, order: WindowSpec) -> DataFrame:
    return frame.withColumn("place", F.row_number().over(order)).where(F.col("place") == 1)
