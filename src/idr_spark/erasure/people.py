"""Whom a request means: the people who have its keys or values, as a run would resolve them now."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from idr_spark.erasure.hashes import SEAL, key_hash, matching_keys
from idr_spark.resolve.records import held_values
from idr_spark.run.context import Context
from idr_spark.sources.extract import Extract, record_plan, stable_rows
from idr_spark.sources.reader import OpenSource
from idr_spark.store import tables as t
from idr_spark.store.snapshot import readable_version
from idr_spark.store.state import Published
from idr_spark.transforms.frames import among, local_frame
from idr_spark.upgrade.former_forms import former_keys, has_former_keys

PERSONAL = ("entity_key", "resolved_id", "identifiers", "attributes")

type Attributes = dict[str, str | None]


@dataclass(frozen=True)
class People:
    count: int
    records: int  # that they have now
    keys: list[str]  # of those records, and of any that they are known to have had
    key_hashes: list[str]  # of former keys that an earlier erasure has left only as hashes
    values: list[tuple[str, str]]  # (type, value) that nobody else holds
    spellings: list[tuple[str, str]]  # the same as the sources write them
    attributes: list[Attributes]


def find_people(
    present: DataFrame, stored: DataFrame, retired: DataFrame, extract: Extract, context: Context
) -> tuple[People, DataFrame]:
    """The people, and everybody else's records.

    `present` is every record with the cluster that it is in now, and `stored` with the one it was published in.
    """
    asked = context.erasures.as_frame(context.erasures.asked)
    named = _named(stored, asked, context) | _named(extract.records, asked, context)
    now = _clusters_of(present, named | _stand_ins(named, present, stored))
    before = _clusters_of(stored, _keys(now) | named)
    former_ids = _retired_ids(retired, _keys(now) | named, asked, context)
    deleted_in = {row.retired_in for row in former_ids if row.is_asked}
    versions = [
        *((row, dict(zip(context.config.attribute_names, row.attributes, strict=True))) for row in now),
        *((row, context.published.named_attributes(row)) for row in before),
        *(version for number in deleted_in for version in _recalled(number, asked, context)),
    ]
    former = {key for row in former_ids for key in row.former_keys} | _keys([row for row, _ in versions])
    sealed = {key for key in former if ":" not in key}
    former = (former - sealed) | _keys_before_upgrade(_keys(now), extract, context)
    # A key that was theirs and is now in another cluster is somebody else's.
    keys = _keys(now) | (former - _among(present, former))
    versions = [(row, attributes) for row, attributes in versions if row.entity_key in keys]
    others = present.join(F.broadcast(_key_frame(present, keys)), "entity_key", "left_anti")
    values = _own_values([row for row, _ in versions], others, context)
    people = People(
        count=len({row.resolved_id for row in now or before}),
        records=len(_keys(now) | (_keys(before) & keys)),
        keys=sorted(keys),
        key_hashes=sorted(key.removeprefix(SEAL) for key in sealed),
        values=sorted(values),
        spellings=sorted(_spellings(_keys(now), values, extract.sources, context)),
        attributes=[attributes for _, attributes in versions],
    )
    return people, others


def _named(records: DataFrame | None, asked: DataFrame, context: Context) -> set[str]:
    if records is None:
        return set()
    return _keys(matching_keys(records, asked, context.config, context.state.salt).collect())


def _stand_ins(named: set[str], present: DataFrame, stored: DataFrame) -> set[str]:
    """A record that is deleted at the source is known only by the cluster that it was published in."""
    return _keys(_clusters_of(stored, named - _among(present, named)))


def _keys_before_upgrade(keys: set[str], extract: Extract, context: Context) -> set[str]:
    """Those that an override still names."""
    ends = context.config.overridden_keys
    renamed = (former_keys(opened) for opened in extract.sources.values() if ends and has_former_keys(opened))
    return {
        row.former_key
        for pairs in renamed
        for row in _with_keys(pairs.where(F.col("former_key").isin(ends)), keys).collect()
    }


def _among(records: DataFrame, keys: set[str]) -> set[str]:
    return _keys(_with_keys(records.select("entity_key"), keys).collect())


def _keys(rows: list[Row]) -> set[str]:
    return {row.entity_key for row in rows}


def _key_frame(like: DataFrame, keys: set[str]) -> DataFrame:
    return local_frame(like.sparkSession, ({"entity_key": key} for key in keys), {"entity_key": "STRING"})


def _with_keys(records: DataFrame, keys: set[str]) -> DataFrame:
    return among(records, F.broadcast(_key_frame(records, keys)), "entity_key")


def _clusters_of(records: DataFrame, keys: set[str]) -> list[Row]:
    clusters = F.broadcast(_with_keys(records, keys).select("resolved_id"))
    return among(records.select(*PERSONAL), clusters, "resolved_id").collect() if keys else []


def _retired_ids(retired: DataFrame, keys: set[str], asked: DataFrame, context: Context) -> list[Row]:
    """Those that lead to these keys, and those that an asked key had when it was deleted."""
    salt = context.state.salt
    former = retired.select("stable_id", F.explode("former_keys").alias("key"))
    is_asked = (key_hash(F.col("key"), salt) == asked.erased_hash) | (
        F.substring("key", 2, 64) == asked.erased_hash
    )
    named = former.join(F.broadcast(asked), is_asked, "left_semi").select(
        "stable_id", F.lit(True).alias("is_asked")
    )
    marked = retired.join(named.distinct(), "stable_id", "left")
    theirs = F.broadcast(_key_frame(retired, keys).toDF("anchor_key").withColumn("is_theirs", F.lit(True)))
    return marked.join(theirs, "anchor_key", "left").where(F.col("is_asked") | F.col("is_theirs")).collect()


def _recalled(retired_in: int, asked: DataFrame, context: Context) -> list[tuple[Row, Attributes]]:
    """The asked records' clusters before that publish, if Delta still has them."""
    store = context.store
    run = (
        store.read(t.RUN_HISTORY)
        .where(F.col("publish_number") == retired_in - 1)
        .select("published_state")
        .head()
    )
    if run is None:
        return []
    published = Published.model_validate_json(run.published_state)
    records = readable_version(store, t.RECORDS, published.tables[t.RECORDS.name].version)
    if records is None:
        return []
    return [
        (row, published.named_attributes(row))
        for row in _clusters_of(records, _named(records, asked, context))
    ]


def _own_values(theirs: list[Row], others: DataFrame, context: Context) -> set[tuple[str, str]]:
    """A value that someone else holds too, such as a shop's phone number, must not keep them out."""
    types = context.config.types_by_rule
    held = {(types[rule], value) for record in theirs for rule, value in record.identifiers if rule in types}
    wanted = local_frame(others.sparkSession, [{"value": value} for _, value in held], {"value": "STRING"})
    shared = others.select(F.inline("identifiers")).join(F.broadcast(wanted), "value", "left_semi").distinct()
    return held - {(types.get(row.rule_id), row.value) for row in shared.collect()}


def _spellings(
    keys: set[str], values: set[tuple[str, str]], sources: Mapping[str, OpenSource], context: Context
) -> set[tuple[str, str]]:
    types = [rule.identifier_type for rule in context.config.active_rules]
    found = set()
    for table_id in sources.keys() & {key.partition(":")[0] for key in keys}:
        rows = stable_rows(sources[table_id], context.keep)
        plan = record_plan(sources[table_id], rows, context.config, with_spellings=True)
        for batch in _with_keys(rows.select(*plan.columns), keys).toArrow().to_batches():
            for rule, value, spelling in held_values(batch, plan).select("rule", "value", "spelling").rows():
                found |= {(types[rule], spelling)} if (types[rule], value) in values else set()
    return found - values
