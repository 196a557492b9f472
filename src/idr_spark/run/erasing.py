"""Turns erasure requests into the hashes of whole people, before a run publishes without them."""

from dataclasses import replace

from pyspark.sql import DataFrame

from idr_spark.erasure.hashes import hashes_of
from idr_spark.erasure.people import PERSONAL, People, find_people
from idr_spark.run import linking
from idr_spark.run.context import Context
from idr_spark.run.tracking import Tracker
from idr_spark.run.upgrading import under_present_keys
from idr_spark.run.work import Work, find_work
from idr_spark.store.tables import MODELS, RECORDS, RETIRED_IDS
from idr_spark.transforms import clusters
from idr_spark.transforms.frames import lookup, union


def requested_people(context: Context) -> tuple[People, DataFrame]:
    """The people, and everybody else's records. Waiting changes are resolved first, and not published."""
    unseen = context.result.model_copy(deep=True)
    admitting = replace(context, result=unseen)
    extract, work = find_work(admitting, Tracker(unseen, lambda stage: None))
    remembered = context.snapshot.remembered
    stored, retired = under_present_keys(remembered(RECORDS), remembered(RETIRED_IDS), extract, context)
    return find_people(_present_records(work, admitting), stored, retired, extract, admitting)


def with_people_erased(people: People, others: DataFrame, context: Context) -> Context:
    """The model forgets them first, since the requests that say whom are then gone."""
    store, is_preview, model = context.store, context.options.dry_run, context.model
    if model or not store.read(MODELS).isEmpty():
        from idr_spark.erasure.forgetting import forgetful
        from idr_spark.store.models import model_versions, replace_models

        stored = {version.version: version.model for version in model_versions(store)}
        cleaned = {n: forgetful(old, people.attributes, others, context.config) for n, old in stored.items()}
        if not is_preview:
            replace_models(store, cleaned)
        model = model and next(iter(cleaned.values()), model)
    found = hashes_of(store.spark, people.keys, [*people.values, *people.spellings], context.state.salt)
    return replace(
        context, model=model, erasures=context.erasures.settled([*found, *people.key_hashes], is_preview)
    )


def _present_records(work: Work | None, context: Context) -> DataFrame:
    stored = context.snapshot.held(RECORDS).select(*PERSONAL)
    if work is None:
        return stored
    graph = linking.form_clusters(linking.gather_evidence(work, context), work.counts.total(), context)
    resolved = context.keep(
        clusters.members(work.nodes, graph.clusters, None, context.keep).select(*PERSONAL)
    )
    if context.result.mode == "FULL" or work.gone is None:
        return resolved
    in_scope = lookup(union(rows.select("entity_key") for rows in (resolved, work.gone)), context.keep)
    return stored.join(in_scope, "entity_key", "left_anti").unionByName(resolved)
