"""Guards against over-merging: `max_values_per_cluster` and `never_link`, held for whole clusters."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.disjoint_sets import DisjointSets
from idr_spark.errors import LimitError
from idr_spark.transforms.edges import EVIDENCE, MUST_LINK, identifier_type, override_pairs
from idr_spark.transforms.frames import Keep, counted, lookup, mapped, sized, union
from idr_spark.transforms.identifiers import MODEL_RULE

NEVER_LINK = "never_link"
ATTACHMENT = "attachment"  # the `value` of a weak pair that attaches a lone record
MAX_GUARDED_ROWS = 1_000_000  # edges and guarded values of one component; it is re-solved within 1 GB

OUTCOME = pa.schema(
    [
        ("src", pa.int64()),
        ("dst", pa.int64()),
        ("rule_id", pa.string()),
        ("value", pa.string()),
        ("guard", pa.string()),
    ]
)
Holdings = dict[str, set[str]]  # a cluster's values, by guard


def value_limits(config: Config) -> dict[str, int]:
    limits = {rule.rule_id: rule.settings.max_values_per_cluster for rule in config.active_rules}
    return {rule_id: limit for rule_id, limit in limits.items() if limit}


def guarded_values(held: DataFrame, nodes: DataFrame, config: Config) -> DataFrame | None:
    """What the guards count: (src, guard, value). The ends of a never_link hold a value that must not meet."""
    marks = []
    if limits := value_limits(config):
        counted_values = held.where(F.col("rule_id").isin(*limits))
        marks.append(
            counted_values.select(F.col("node").alias("src"), F.col("rule_id").alias("guard"), "value")
        )
    if links := config.links(NEVER_LINK):
        pair = F.concat_ws("-", "src", "dst").alias("value")
        ends = override_pairs(nodes, links).select(F.explode(F.array("src", "dst")).alias("end"), pair)
        marks.append(ends.select(F.col("end").alias("src"), F.lit(NEVER_LINK).alias("guard"), "value"))
    return union(marks) if marks else None


def enforce(
    evidence: DataFrame, labels: DataFrame, marks: DataFrame, config: Config, keep: Keep
) -> tuple[DataFrame, DataFrame, DataFrame] | None:
    """The clusters (id, component), the accepted evidence, and the refused evidence with its `reason`.

    None where no component breaks a guard.
    """
    of_source = labels.toDF("src", "component")
    marks = keep(marks.join(of_source.hint("shuffle_hash"), "src", "inner"))
    broken, count = counted(_broken_components(marks, value_limits(config)), keep)
    if not count:
        return None
    involved = lookup(of_source.join(sized(broken, count), "component", "left_semi"), keep)
    disputed = evidence.join(involved, "src", "inner")
    rows = keep(union([disputed, marks.join(sized(broken, count), "component", "left_semi")]))
    _refuse_too_large(rows, config)
    outcome, outcome_count = counted(_resolved(rows, config), keep)
    refusals = sized(outcome.where(F.col("guard").isNotNull()), outcome_count)
    regrouped = outcome.where(F.col("guard").isNull()).select("src", "dst")
    on = ["src", "dst", "rule_id", "value"]
    reason = mapped(
        F.col("guard"), {r: f"max_values_per_cluster of {r}" for r in value_limits(config)}, NEVER_LINK
    )
    return (
        labels.join(sized(broken, count), "component", "left_anti")
        .select("id", "component")
        .union(regrouped),
        evidence.join(refusals, on, "left_anti").select(*EVIDENCE),
        rows.drop("guard").join(refusals, on, "inner").select(*EVIDENCE, reason.alias("reason")),
    )


def _broken_components(marks: DataFrame, limits: dict[str, int]) -> DataFrame:
    by_value = marks.groupBy("component", "guard", "value").agg(F.count("*").alias("holders"))
    totals = by_value.groupBy("component", "guard").agg(
        F.count("*").alias("values"), F.max("holders").alias("most")
    )
    ends_meet = (F.col("guard") == NEVER_LINK) & (F.col("most") > 1)
    broken = totals.where(ends_meet | (F.col("values") > mapped(F.col("guard"), limits)))
    return broken.select("component").distinct()


def _refuse_too_large(rows: DataFrame, config: Config) -> None:
    too_large = rows.groupBy("component").count().where(F.col("count") > MAX_GUARDED_ROWS).head()
    if too_large is None:
        return
    edges = rows.where((F.col("component") == too_large.component) & F.col("guard").isNull())
    values = edges.groupBy(identifier_type(config).alias("type"), "value", "src").count()
    commonest = ", ".join(
        f"{row.type} ({row['count'] + 1:,} records)" for row in values.orderBy(F.desc("count")).head(5)
    )
    raise LimitError(
        f"A component that breaks a guard has {too_large['count']:,} edges and guarded values, over the limit of "
        f"{MAX_GUARDED_ROWS:,}. Its commonest values: {commonest}. Exclude them or lower max_group_size."
    )


def _resolved(rows: DataFrame, config: Config) -> DataFrame:
    priorities = {rule.rule_id: rule.priority for rule in config.active_rules}
    is_model = F.col("rule_id") == MODEL_RULE
    tier = mapped(F.col("rule_id"), {MUST_LINK: 0}, F.when(is_model, 2).otherwise(1))
    # All edges of a star are one piece of evidence; a pair is a piece of its own.
    partner = F.when(is_model | (F.col("rule_id") == MUST_LINK), F.col("right_entity_key"))
    ordered = (
        rows.withColumn("partner", partner)
        .repartition("component")
        .sortWithinPartitions(
            *(
                "component",
                F.col("guard").isNull(),
                tier,
                mapped(F.col("rule_id"), priorities, 0),
                F.desc("score"),
            ),
            *("left_entity_key", "partner", "rule_id", "value"),
        )
    )
    columns = ordered.select("component", "guard", "src", "rule_id", "value", "partner", "dst")
    schema = "src long, dst long, rule_id string, value string, guard string"
    return columns.mapInArrow(partial(_resolve_batches, limits=value_limits(config)), schema)


def _resolve_batches(batches: Iterator[pa.RecordBatch], limits: dict[str, int]) -> Iterator[pa.RecordBatch]:
    rows = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True))
    outcome: list[tuple] = []
    for _, component in groupby(rows, key=lambda row: row[0]):
        outcome += resolve_component((row[1:] for row in component), limits)
        if len(outcome) > 10_000:
            yield pa.record_batch([list(column) for column in zip(*outcome, strict=True)], schema=OUTCOME)
            outcome = []
    if outcome:
        yield pa.record_batch([list(column) for column in zip(*outcome, strict=True)], schema=OUTCOME)


def resolve_component(rows: Iterator[tuple], limits: dict[str, int]) -> Iterator[tuple]:
    """Takes evidence strongest first, which no set operation can do. Yields refusals, then each node's root.

    Rows are (guard, src, rule_id, value, partner, dst), with the guarded values first.
    """
    clusters: DisjointSets[int] = DisjointSets()
    holdings: defaultdict[int, Holdings] = defaultdict(dict)
    for (guard, src, rule_id, value, _), piece in groupby(rows, key=lambda row: row[:5]):
        if guard:
            holdings[src].setdefault(guard, set()).add(value)
            continue
        others = [row[5] for row in piece]
        roots = sorted({clusters.find(node) for node in (src, *others)}, key=lambda r: -_weight(holdings[r]))
        if rule_id != MUST_LINK and (broken := _broken_guard([holdings[root] for root in roots], limits)):
            yield from ((src, dst, rule_id, value, broken) for dst in others)
            continue
        for root in roots[1:]:
            clusters.attach(root, roots[0])
            for name, values in holdings[root].items():
                holdings[roots[0]].setdefault(name, set()).update(values)
            holdings[root] = {}
    yield from ((node, clusters.find(node), None, None, None) for node in holdings)


def _weight(holdings: Holdings) -> int:
    return sum(map(len, holdings.values()))


def _broken_guard(parts: list[Holdings], limits: dict[str, int]) -> str | None:
    for guard in (NEVER_LINK, *limits):
        largest, *rest = sorted((part.get(guard, set()) for part in parts), key=len, reverse=True)
        added = len({value for values in rest for value in values if value not in largest})
        if guard == NEVER_LINK:
            if added < sum(map(len, rest)):
                return guard
        elif added and len(largest) + added > limits[guard]:
            return guard
    return None
