"""From records to evidence, and from evidence to clusters."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.run.context import Context
from idr_spark.run.work import Work
from idr_spark.transforms import edges, guards
from idr_spark.transforms.attachment import attachments
from idr_spark.transforms.components import label_nodes
from idr_spark.transforms.frames import compacted, counted, sized, union
from idr_spark.transforms.identifiers import VALUE, held_values
from idr_spark.transforms.labels import Labels


@dataclass(frozen=True)
class Evidence:
    strong: DataFrame
    weak: DataFrame | None  # the model's pairs that are too weak to link on their own
    oversized: DataFrame  # rows for the `oversized_values` table
    oversized_count: int
    guarded: DataFrame | None


@dataclass(frozen=True)
class Graph:
    clusters: Labels
    components: Labels | None  # the same over refused and weak evidence too; None if that adds nothing
    accepted: DataFrame
    refused: DataFrame


def gather_evidence(work: Work, context: Context) -> Evidence:
    config, keep = context.config, context.keep
    held = held_values(work.nodes, config, "entity_key", "node").join(work.oversized, VALUE, "left_anti")
    stars, crowded = edges.kept_stars(held, edges.rule_limit(context.size_limits), keep)
    strong, weak = [edges.star_evidence(stars)], None
    oversized = [work.recounted, crowded]
    if config.links(edges.MUST_LINK):
        strong.append(keep(edges.must_link_evidence(work.nodes, config)))
    if context.model:
        from idr_spark.modeling.spark_scoring import scored_pairs

        pairs, oversized_blocks = scored_pairs(work.nodes, work.oversized, context.model, config, keep)
        is_strong = F.col("score") >= context.model.strong_threshold
        strong.append(pairs.where(is_strong))
        weak = pairs.where(~is_strong)
        oversized.append(oversized_blocks)
    too_common, count = counted(union(oversized), keep)
    # A value that too many hold identifies nobody, so the guards do not count it either.
    usable = held.join(sized(too_common.select(*VALUE), count), VALUE, "left_anti")
    return Evidence(union(strong), weak, too_common, count, guards.guarded_values(usable, work.nodes, config))


def _components(evidence: DataFrame, records: int, context: Context) -> Labels:
    settings = context.config.settings
    max_iters = context.options.max_iters or settings.max_lp_iterations
    labels = label_nodes(compacted(evidence, records), settings.components_algorithm, max_iters, context.keep)
    context.result.lp_iterations = max(context.result.lp_iterations, labels.rounds)
    return labels


def form_clusters(evidence: Evidence, records: int, context: Context) -> Graph:
    """Applies the guards, then attaches lone records on weak pairs, under the guards again."""
    graph = _guarded(evidence.strong, evidence.guarded, records, context)
    if evidence.weak is None:
        return graph
    attached = context.keep(attachments(evidence.weak, graph.clusters.rows, context.keep))
    graph = _guarded(union([evidence.strong, attached]), evidence.guarded, records, context)
    widest = _components(union([evidence.strong, evidence.weak]), records, context)
    return Graph(graph.clusters, widest, graph.accepted, graph.refused)


def _guarded(evidence: DataFrame, guarded: DataFrame | None, records: int, context: Context) -> Graph:
    components = _components(evidence, records, context)
    outcome = (
        None
        if guarded is None
        else guards.enforce(evidence, components.rows, guarded, context.config, context.keep)
    )
    if outcome is None:
        return Graph(components, None, evidence, evidence.withColumn("reason", F.lit("")).limit(0))
    clusters, accepted, refused = outcome
    return Graph(Labels(clusters), components, accepted, refused)
