"""One run, top to bottom. FULL and INCR differ only in which records are in scope."""

from idr_spark.config.schema import Config
from idr_spark.errors import CircuitBreakerError
from idr_spark.run import breaker, conclusion, dry_run, identities, linking, outputs
from idr_spark.run.context import Context, RunOptions
from idr_spark.run.preflight import start
from idr_spark.run.settled import without_settled
from idr_spark.run.tally import tally
from idr_spark.run.tracking import Tracker
from idr_spark.run.work import Work, find_delta, scope_of, whole_workspace
from idr_spark.sources.extract import Extract, extract_all, extract_changes, open_sources
from idr_spark.store.store import Store
from idr_spark.store.tables import RECORDS
from idr_spark.transforms import clusters, stable_ids
from idr_spark.transforms.keys import with_key_parts
from idr_spark.transforms.movement import record_changes


def run(store: Store, config: Config | None, options: RunOptions, tracker: Tracker) -> None:
    """Without a `config`, the stored one is used."""
    context = start(store, config, options, tracker)
    with context.keep:
        extract, work = _find_work(context, tracker)
        if work is None:
            conclusion.nothing_changed(extract, context)
        else:
            _resolve(extract, work, context, tracker)


def _find_work(context: Context, tracker: Tracker) -> tuple[Extract, Work | None]:
    config, keep, result = context.config, context.keep, context.result
    with tracker.stage("Entity Extraction") as stage:
        sources = open_sources(context.store.spark, config, context.store.catalog)
        if result.mode == "FULL":
            extract = extract_all(sources, config, keep, result.started_at)
            work, delta = whole_workspace(extract, context), None
            result.entities_processed = work.counts.total()
        else:
            stored, positions = context.snapshot.held(RECORDS), context.published.sources
            extract = extract_changes(sources, config, positions, stored, keep, result.started_at)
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


def _resolve(extract: Extract, work: Work, context: Context, tracker: Tracker) -> None:
    config, keep, result = context.config, context.keep, context.result
    in_scope = work.counts.total()
    with tracker.stage("Edge Building") as edge_stage:
        evidence = linking.gather_evidence(work, context)
    with tracker.stage("Label Propagation") as label_stage:
        label_stage.notes = config.settings.components_algorithm
        graph = linking.form_clusters(evidence, in_scope, context)
    with tracker.stage("Membership Update") as member_stage:
        members = with_key_parts(clusters.members(work.nodes, graph.clusters, graph.components, keep), config)
        if work.gone is None:
            members, moves = stable_ids.as_new(members)
        else:
            moves = stable_ids.moves(members, work.gone)
        movement = identities.trace(moves, members, work.retired, keep)
        inherited = identities.inherited_ids(movement, keep)
    with tracker.stage("Golden Profile Generation") as golden_stage:
        profiles = outputs.profiles_of(members, graph, context)
        records = tally(work.counts, profiles, evidence, graph, movement, context)
        upset = identities.count_movement(movement, result)
    counts = [
        in_scope,
        result.edges_created + result.links_refused,
        result.clusters_impacted,
        in_scope,
        result.clusters_impacted,
    ]
    for index, stage in enumerate((edge_stage, label_stage, member_stage, golden_stage)):
        stage.rows_in, stage.rows_out = counts[index : index + 2]

    with tracker.stage("Dry Run Report" if context.options.dry_run else "Publish"):
        target = conclusion.next_state(extract, records, context)
        alarm = breaker.alarm(context.published, target, upset, config.settings.circuit_breaker_share, result)
        if alarm and not (context.options.dry_run or context.options.accept_changes):
            raise CircuitBreakerError(alarm)
        if context.options.dry_run:
            result.warnings += ["The circuit breaker would stop this run."] if alarm else []
            dry_run.report(record_changes(members, movement.moves, movement.parts), context)
            return
        rows = outputs.output_rows(members, profiles, evidence, graph, movement, inherited, context)
        conclusion.publish_rows(*without_settled(rows, work, context), target, context)
        tracker.history_written = True
