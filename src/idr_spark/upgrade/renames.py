"""Carries stable IDs and overrides over to the keys that are written differently since release 0.1.0."""

from collections.abc import Iterable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config, Override
from idr_spark.sources.reader import OpenSource
from idr_spark.transforms.frames import Keep, union
from idr_spark.upgrade.former_forms import former_keys, has_former_keys


def key_renames(sources: Iterable[OpenSource], keep: Keep) -> DataFrame | None:
    """`old_key` and `new_key`, for each former key that is no key now. None if no source can have one."""
    pairs = [former_keys(opened) for opened in sources if has_former_keys(opened)]
    if not pairs:
        return None
    both = keep(union(pairs).dropna())
    gone = both.join(both.select(F.col("entity_key").alias("former_key")), "former_key", "left_anti")
    return keep(gone.groupBy(F.col("former_key").alias("old_key")).agg(F.min("entity_key").alias("new_key")))


def renamed_overrides(config: Config, renames: DataFrame) -> list[Override]:
    """A copy, under the new keys, of each override that names an old one and has no such copy yet."""
    new = {
        row.old_key: row.new_key
        for row in renames.where(F.col("old_key").isin(config.overridden_keys)).collect()
    }
    copies = (
        o.model_copy(update={"left": new.get(o.left, o.left), "right": new.get(o.right, o.right)})
        for o in config.overrides
    )
    present = {frozenset((o.left, o.right)) for o in config.overrides}
    return [copy for copy in copies if frozenset((copy.left, copy.right)) not in present]
