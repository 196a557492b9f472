"""One run, top to bottom. FULL and INCR differ only in which records are in scope."""

from dataclasses import replace

from idr_spark.config.schema import Config
from idr_spark.erasure.people import People
from idr_spark.errors import CircuitBreakerError
from idr_spark.run import breaker, conclusion, dry_run, erasing, identities, linking, outputs, upgrading
from idr_spark.run.context import Context, RunOptions
from idr_spark.run.preflight import choose_mode, start
from idr_spark.run.settled import without_settled
from idr_spark.run.tally import tally
from idr_spark.run.tracking import Tracker
from idr_spark.run.work import Work, find_work
from idr_spark.sources.extract import Extract
from idr_spark.store.store import Store
from idr_spark.transforms import clusters, stable_ids
from idr_spark.transforms.keys import with_key_parts
from idr_spark.transforms.movement import record_changes


def run(store: Store, config: Config | None, options: RunOptions, tracker: Tracker) -> People | None:
    """Without a `config`, the stored one is used. Gives the people that the run erased, if it was asked to."""
    context, people = start(store, config, options, tracker), None
    with context.keep:
        if context.is_upgrade:
            context = upgrading.with_overrides_renamed(context)
        if context.erasures.asked:
            with tracker.stage("Erasure") as stage:
                people, others = erasing.requested_people(context)
                context, stage.rows_out = erasing.with_people_erased(people, others, context), people.records
            choose_mode(context)
        extract, work = find_work(context, tracker)
        if work is None:
            conclusion.nothing_changed(extract, context)
        else:
            _resolve(extract, work, context, tracker)
    return people


def preview_erasure(store: Store, hashes: list[str], tracker: Tracker) -> People:
    """Whom a request with these hashes would erase. Nothing is stored."""
    context = start(store, None, RunOptions(dry_run=True), tracker)
    erasures = replace(context.erasures, count=context.erasures.count + len(hashes), asked=hashes)
    with context.keep:
        return erasing.requested_people(replace(context, erasures=erasures))[0]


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
