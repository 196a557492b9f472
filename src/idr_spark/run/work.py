"""Which records a run resolves: all of them, or the scope of what changed."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.erasure.hashes import SEAL, sealed
from idr_spark.run.admission import admitted, erased_keys
from idr_spark.run.context import Context
from idr_spark.run.tracking import Tracker
from idr_spark.run.upgrading import under_present_keys
from idr_spark.sources.extract import Extract, extract_all, extract_changes, open_sources
from idr_spark.sources.reader import OpenSource
from idr_spark.store import tables as t
from idr_spark.threads import in_parallel
from idr_spark.transforms import scope as scoping
from idr_spark.transforms.edges import MUST_LINK
from idr_spark.transforms.frames import among, local_frame, lookup, sized, union
from idr_spark.transforms.guards import NEVER_LINK
from idr_spark.transforms.identifiers import VALUE
from idr_spark.transforms.keys import table_id
from idr_spark.transforms.records import CONTENT
from idr_spark.transforms.stable_ids import IDENTITY, as_old, with_past, with_renamed_keys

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


def find_work(context: Context, tracker: Tracker) -> tuple[Extract, Work | None]:
    config, keep, result = context.config, context.keep, context.result
    with tracker.stage("Entity Extraction") as stage:
        sources, has_erasures = _opened(context), bool(context.erasures.count)
        if result.mode == "FULL":
            extract = extract_all(sources, config, keep, result.started_at, has_erasures)
            work, delta = whole_workspace(extract, context), None
            result.entities_processed = work.counts.total()
        else:
            stored, positions = context.snapshot.held(t.RECORDS), context.published.sources
            extract = extract_changes(
                sources, config, positions, stored, keep, result.started_at, has_erasures
            )
            work, delta = None, find_delta(extract, context)
            result.entities_processed = delta.count if delta else 0
        result.warnings += extract.warnings
        result.source_tables_processed, result.change_detection = len(sources), extract.methods
        stage.rows_in, stage.rows_out = extract.rows_read, result.entities_processed
        stage.notes = ", ".join(f"{name}: {method}" for name, method in extract.methods.items()) or None
    if delta:
        with tracker.stage("Subgraph Building") as stage:
            work = scope_of(delta, context)
            stage.rows_in, stage.rows_out = delta.count, work.counts.total()
    return extract, work


def _opened(context: Context) -> dict[str, OpenSource]:
    sources = open_sources(context.store.spark, context.config, context.store.catalog)
    # What release 0.1.0 stored is recognised in a second look at the rows, which must find the same ones.
    if context.is_upgrade or context.erasures.has_former:
        return in_parallel(lambda table_id: sources[table_id].kept(context.keep), sources)
    return sources


def whole_workspace(extract: Extract, context: Context) -> Work:
    snapshot, none_oversized = context.snapshot, context.store.frame(t.OVERSIZED)
    assert extract.records is not None
    previous, retired = under_present_keys(
        _previous_records(context), snapshot.remembered(t.RETIRED_IDS), extract, context
    )
    has_past = not previous.isEmpty()
    records = admitted(extract, context)
    records, gone = with_past(context.keep(records), previous) if has_past else (records, None)
    nodes, counts = _numbered(records, context)
    return Work(
        nodes,
        counts,
        gone=gone,
        retired=_unsealed(retired, nodes, context),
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
    newly_erased = context.erasures.count != context.published.erasures
    if newly_erased:
        candidates.append(erased_keys(stored, context).select("entity_key"))
    must_run = newly_erased or context.overrides != context.published.overrides
    if not candidates and not must_run:
        return None
    none = context.store.frame(t.RECORDS)
    rebuilt = none.select(*STORED_CONTENT) if extract.records is None else admitted(extract, context)
    keys = lookup(union([none.select("entity_key"), *candidates]), context.keep)
    delta = scoping.real_changes(keys, rebuilt, stored, context.keep)
    return delta if delta.count or must_run else None


def scope_of(delta: scoping.Delta, context: Context) -> Work:
    held, keep = context.snapshot.held, context.keep
    scope = scoping.find_scope(
        delta,
        held(t.RECORDS),
        held(t.OVERSIZED),
        context.config,
        context.size_limits,
        _override_seeds(delta, context),
        keep,
    )
    unchanged = scope.stored.select(*STORED_CONTENT, *as_old(*LABELS)).join(
        delta.keys, "entity_key", "left_anti"
    )
    changed, gone = with_past(delta.after, keep(among(scope.stored, delta.keys, "entity_key")))
    keys = sized(scope.stored.select("entity_key"), scope.count)
    cluster_ids = lookup(scope.stored.select("resolved_id").distinct(), keep)
    anchors = [scope.stored.select("entity_key"), delta.keys]
    if context.erasures.count:
        anchors.append(delta.keys.select(sealed(F.col("entity_key"), context.state.salt).alias("entity_key")))
    retired = keep(
        among(held(t.RETIRED_IDS), sized(union(anchors), scope.count + 2 * delta.count), "anchor_key")
    )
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
        retired=_unsealed(retired, delta.after, context),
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


def _unsealed(retired: DataFrame, records: DataFrame, context: Context) -> DataFrame:
    """An erasure leaves a dormant ID only the hash of its record's key. With that record, the key is back."""
    anchors = retired.where(F.col("anchor_key").startswith(SEAL)).select(F.col("anchor_key").alias("old_key"))
    if not context.erasures.count or anchors.isEmpty():
        return retired
    keys = records.select(
        sealed(F.col("entity_key"), context.state.salt).alias("old_key"), F.col("entity_key").alias("new_key")
    )
    return context.keep(with_renamed_keys(retired, keys.join(anchors, "old_key", "left_semi")))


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
