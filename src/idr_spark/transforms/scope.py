"""The scope of an incremental run: every record whose cluster the changes can affect."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.transforms.edges import oversized_values, rule_limit, stars
from idr_spark.transforms.frames import Keep, among, counted, local_frame, lookup, sized, union
from idr_spark.transforms.identifiers import MODEL_RULE, VALUE, held_blocks, held_values


@dataclass(frozen=True)
class Delta:
    """The records that really changed."""

    keys: DataFrame
    count: int
    before: DataFrame  # as stored, in the columns that decide the scope
    after: DataFrame


@dataclass(frozen=True)
class Scope:
    stored: DataFrame  # whole components, as stored
    count: int
    touched: DataFrame  # the values that gained or lost a holder
    recounted: DataFrame  # those of them that are oversized now
    oversized: DataFrame  # every value that is oversized now


def real_changes(candidates: DataFrame, rebuilt: DataFrame, stored: DataFrame, keep: Keep) -> Delta:
    """Drops the candidates whose hash is the stored one."""
    linking = ("entity_key", "content_hash", "component_id", "entity_type", "identifiers", "blocking_keys")
    before = keep(among(stored.select(*linking), candidates, "entity_key"))
    after = keep(rebuilt)
    versions = union(side.select("entity_key", "content_hash") for side in (before, after))
    unmatched = versions.groupBy("entity_key", "content_hash").count().where(F.col("count") == 1)
    keys, count = counted(unmatched.select("entity_key").distinct(), keep)
    keys = sized(keys, count)
    return Delta(keys, count, *(side.join(keys, "entity_key", "left_semi") for side in (before, after)))


def find_scope(
    delta: Delta,
    stored: DataFrame,
    oversized: DataFrame,
    config: Config,
    limits: Mapping[str, int],
    seed_keys: DataFrame | None,
    keep: Keep,
) -> Scope:
    """`seed_keys` are further records to solve again, such as the ends of a changed override."""

    def held(records: DataFrame, *carried: str) -> DataFrame:
        values = held_values(records, config, "entity_key", *carried)
        return (
            union([values, held_blocks(records, "entity_key", *carried)]) if MODEL_RULE in limits else values
        )

    # A value that a record keeps needs no look: its other holders are in that record's component.
    # That is not so for a block, where an edited record may now match one that it did not before.
    holdings = union([held(delta.before), held(delta.after)]).groupBy("entity_key", *VALUE).count()
    touched = lookup(
        holdings.where((F.col("count") == 1) | (F.col("rule_id") == MODEL_RULE)).select(*VALUE).distinct(),
        keep,
    )
    unchanged = among(held(stored, "component_id"), touched, *VALUE).join(
        delta.keys, "entity_key", "left_anti"
    )
    holders = keep(union([unchanged, held(delta.after).join(touched, VALUE, "left_semi")]))
    sizes = holders.groupBy(*VALUE).count()
    crowded = lookup(sizes.where(F.col("count") > rule_limit(limits)).select(*VALUE), keep)
    crowds = among(holders, crowded, *VALUE).withColumn("node", F.col("entity_key"))
    recounted = keep(oversized_values(stars(crowds, rule_limit(limits))))
    still_oversized = among(oversized.select(*VALUE), crowded, *VALUE)
    seeds = [holders.join(still_oversized, VALUE, "left_anti"), delta.before]
    if seed_keys is not None:
        seeds.append(among(stored, seed_keys, "entity_key"))
    components = lookup(union(seed.select("component_id") for seed in seeds).distinct(), keep)
    in_scope, scope_count = counted(among(stored, components, "component_id"), keep)
    all_oversized = union([oversized.join(touched, VALUE, "left_anti"), crowded]).select(*VALUE)
    return Scope(in_scope, scope_count, touched, recounted, lookup(all_oversized, keep))


def override_partners(changed_keys: DataFrame, links: list[tuple[str, str]]) -> DataFrame:
    """The records that a must_link ties to a changed one."""
    rows = [
        {"entity_key": a, "partner": b} for left, right in links for a, b in ((left, right), (right, left))
    ]
    pairs = local_frame(changed_keys.sparkSession, rows, {"entity_key": "STRING", "partner": "STRING"})
    return pairs.join(changed_keys, "entity_key", "left_semi").select(F.col("partner").alias("entity_key"))
