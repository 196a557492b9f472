"""Which records a run resolves: all of them, or the scope of what changed."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.run.context import Context
from idr_spark.sources.extract import Extract
from idr_spark.store import tables as t
from idr_spark.transforms import scope as scoping
from idr_spark.transforms.edges import MUST_LINK, identifier_type
from idr_spark.transforms.erasure import erased_keys
from idr_spark.transforms.frames import among, local_frame, lookup, sized, union
from idr_spark.transforms.guards import NEVER_LINK
from idr_spark.transforms.identifiers import VALUE
from idr_spark.transforms.keys import table_id
from idr_spark.transforms.records import CONTENT
from idr_spark.transforms.stable_ids import IDENTITY, as_old, with_past

TableRows = dict[t.Table, DataFrame]
STORED_CONTENT = (*CONTENT, "blocking_keys")
LABELS = ("component_id", *IDENTITY)


@dataclass(frozen=True)
class Work:
    nodes: DataFrame  # the records to resolve, each with a `node` number and its past
    counts: Counter[str]  # of those, by source
    gone: DataFrame | None  # the past of the deleted records; None in a first run, where no record has one
    retired: DataFrame  # the retired IDs that may be affected
    replaced: TableRows  # of each output, the stored rows that this run derives again, unless that is all
    oversized: DataFrame  # values already known to be oversized
    recounted: DataFrame  # those of them whose rows this run writes


def whole_workspace(extract: Extract, context: Context) -> Work:
    snapshot, none_oversized = context.snapshot, context.store.frame(t.OVERSIZED)
    assert extract.records is not None
    previous = _previous_records(context)
    records = _admitted(extract.records, context)
    records, gone = (records, None) if previous.isEmpty() else with_past(records, previous)
    return Work(
        *_numbered(records, context),
        gone=gone,
        retired=snapshot.remembered(t.RETIRED_IDS),
        replaced={},
        oversized=none_oversized.select(*VALUE),
        recounted=none_oversized,
    )


def _previous_records(context: Context) -> DataFrame:
    """Without records, as in an adopted workspace or after a DROP, membership still knows who was who."""
    snapshot, number = context.snapshot, context.published.number
    records = snapshot.remembered(t.RECORDS)
    if number and (t.RECORDS not in snapshot.edited or not records.isEmpty()):
        return records
    membership = (snapshot.remembered if number else snapshot.held)(t.MEMBERSHIP)
    known = (
        membership.dropna(subset=["entity_key", "resolved_id"])
        .groupBy("entity_key")
        .agg(
            F.min("resolved_id").alias("resolved_id"), F.min_by("stable_id", "resolved_id").alias("stable_id")
        )
    )
    # Before the first publish, any ID there is from an attempt that was cut short, and is minted again.
    ages = dict.fromkeys(("id_issued_in", "id_held_since"), F.lit(0).cast("long"))
    return union(
        [context.store.frame(t.RECORDS), known.withColumns(ages) if number else known.drop("stable_id")]
    )


def find_delta(extract: Extract, context: Context) -> scoping.Delta | None:
    """None where there is nothing at all to do."""
    stored = context.snapshot.held(t.RECORDS)
    candidates = [] if extract.keys is None else [extract.keys]
    newly_erased = context.erasures != context.published.erasures
    if newly_erased:
        candidates.append(_erased_keys(stored, context).select("entity_key"))
    must_run = newly_erased or context.overrides != context.published.overrides
    if not candidates and not must_run:
        return None
    none = context.store.frame(t.RECORDS)
    rebuilt = none.select(*STORED_CONTENT) if extract.records is None else _admitted(extract.records, context)
    keys = lookup(union([none.select("entity_key"), *candidates]), context.keep)
    delta = scoping.real_changes(keys, rebuilt, stored, context.keep)
    return delta if delta.count or must_run else None


def scope_of(delta: scoping.Delta, context: Context) -> Work:
    held, keep = context.snapshot.held, context.keep
    scope = scoping.find_scope(
        delta, held(t.RECORDS), held(t.OVERSIZED), context.size_limits, _override_seeds(delta, context), keep
    )
    unchanged = scope.stored.select(*STORED_CONTENT, *as_old(*LABELS)).join(
        delta.keys, "entity_key", "left_anti"
    )
    changed, gone = with_past(delta.after, keep(among(scope.stored, delta.keys, "entity_key")))
    keys = sized(scope.stored.select("entity_key"), scope.count)
    cluster_ids = lookup(scope.stored.select("resolved_id").distinct(), keep)
    anchors = sized(union([scope.stored.select("entity_key"), delta.keys]), scope.count + delta.count)
    retired = keep(among(held(t.RETIRED_IDS), anchors, "anchor_key"))
    replaced = {
        t.RECORDS: scope.stored,
        t.RETIRED_IDS: retired,
        t.OVERSIZED: among(held(t.OVERSIZED), scope.touched, *VALUE),
        **{
            table: among(held(table), keys, "right_entity_key")
            for table in (t.EDGES, t.REFUSALS, t.WEAK_PAIRS)
        },
        **{table: among(held(table), cluster_ids, "resolved_id") for table in (t.CLUSTERS, t.GOLDEN)},
    }
    nodes, counts = _numbered(union([unchanged, changed]), context)
    return Work(
        nodes,
        counts,
        gone=gone,
        retired=retired,
        replaced=replaced,
        oversized=scope.oversized,
        recounted=scope.recounted,
    )


def _numbered(records: DataFrame, context: Context) -> tuple[DataFrame, Counter[str]]:
    """Numbers from zero, not hashes, so that no two records share one and components need no look-up."""
    placed = context.keep(records.withColumn("node", F.monotonically_increasing_id()), eager=False)
    # Spark counts within each partition, whose number it puts above the low 33 bits.
    partition, place = F.shiftright("node", 33).cast("int"), F.col("node").bitwiseAND((1 << 33) - 1)
    sizes: Counter[int] = Counter()
    by_source: Counter[str] = Counter()
    totals = placed.groupBy(partition, table_id()).agg(F.count("*"), F.max(place))
    for number, source, count, last_place in totals.collect():
        sizes[number] = max(sizes[number], last_place + 1)  # not the count: Spark may leave gaps
        by_source[source] += count
    starts = accumulate((sizes[number] for number in range(max(sizes, default=0))), initial=0)
    start = F.get(F.expr(f"array({', '.join(map(str, starts))})"), partition)
    return placed.withColumn("node", start + place), by_source


def _erased_keys(records: DataFrame, context: Context) -> DataFrame:
    return erased_keys(records, context.erased, identifier_type(context.config), context.state.salt)


def _admitted(records: DataFrame, context: Context) -> DataFrame:
    """Without erased people, and with the model's blocking keys."""
    if context.erasures:
        erased = lookup(_erased_keys(records, context), context.keep)
        records = records.join(erased, "entity_key", "left_anti")
        if by_value := erased.where(~F.col("by_key")).count():
            context.result.warnings.append(
                f"{by_value:,} record(s) hold an erased identifier value and were left out."
            )
    if context.model is None:
        return records.withColumn("blocking_keys", F.lit(None).cast("array<bigint>"))
    from idr_spark.modeling.spark_scoring import with_blocking_keys

    return with_blocking_keys(records, context.model, context.config)


def _override_seeds(delta: scoping.Delta, context: Context) -> DataFrame | None:
    must_links = context.config.links(MUST_LINK)
    if context.overrides == context.published.overrides:
        return lookup(scoping.override_partners(delta.keys, must_links), context.keep) if must_links else None
    # An override that was removed mattered only if it left an edge or a refusal.
    held = context.snapshot.held
    effects = [
        held(t.EDGES).where(F.col("rule_id") == MUST_LINK),
        held(t.REFUSALS).where(F.col("reason") == NEVER_LINK),
    ]
    ends = [{"entity_key": key} for link in (*must_links, *context.config.links(NEVER_LINK)) for key in link]
    present = local_frame(context.store.spark, ends, {"entity_key": "STRING"})
    return lookup(
        union([present, *(e.select(F.col("left_entity_key").alias("entity_key")) for e in effects)]),
        context.keep,
    )
