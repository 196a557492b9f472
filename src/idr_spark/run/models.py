"""Trains a workspace's model from its sources, and finds the one that a run should use."""

import re

from idr_spark.config.golden_fields import RECORD_TIME
from idr_spark.config.modeling import ModelingSettings
from idr_spark.config.schema import Config, digest
from idr_spark.errors import ModelError
from idr_spark.modeling.model import Model
from idr_spark.modeling.spark_training import SparkTrainingData
from idr_spark.modeling.training import train
from idr_spark.result import now
from idr_spark.run.admission import without_erased
from idr_spark.run.tracking import Tracker
from idr_spark.sources.extract import extract_all, open_sources
from idr_spark.store.erased import read_erasures
from idr_spark.store.models import ModelVersion, model_versions, save_model
from idr_spark.store.scratch import Scratch
from idr_spark.store.store import Store


def train_and_save(store: Store, config: Config) -> ModelVersion:
    erasures = read_erasures(store).count
    model = _trained(store, config)
    if read_erasures(store).count != erasures:
        raise ModelError("Somebody was erased during the training, so the model was not stored; train again.")
    return save_model(store, model, _settings_digest(config))


def model_for_run(store: Store, config: Config, tracker: Tracker) -> Model:
    """The version in use. Without one, a run trains it; a dry run does so without storing it."""
    stored = next(iter(model_versions(store, 1)), None)
    if stored is None:
        with tracker.stage("Model Training"):
            return _trained(store, config) if tracker.result.dry_run else train_and_save(store, config).model
    if unusable := sorted(set(stored.model.fields) - set(_usable_attributes(config))):
        raise ModelError(
            f"Model version {stored.version} compares {', '.join(unusable)}, which it may no "
            f"longer read; run `idr model`."
        )
    if stored.settings_digest != _settings_digest(config):
        tracker.result.warnings.append(
            f"Model version {stored.version} was trained under other modeling settings; `idr "
            f"model` applies the present ones."
        )
    return stored.model


def _settings_digest(config: Config) -> str:
    return digest((config.modeling or ModelingSettings()).model_dump())


def _usable_attributes(config: Config) -> list[str]:
    """Without the record's time, and without any attribute that reads an ignored column."""
    ignored = config.modeling.ignore_input_columns if config.modeling else []

    def reads_ignored(name: str) -> bool:
        texts = [name, *(source.attributes.get(name, "") for source in config.active_sources)]
        return any(
            re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text, re.I)
            for column in ignored
            for text in texts
        )

    return [name for name in config.attribute_names if name != RECORD_TIME and not reads_ignored(name)]


def _trained(store: Store, config: Config) -> Model:
    settings, usable = config.modeling or ModelingSettings(), _usable_attributes(config)
    if not usable:
        raise ModelError("A model compares the sources' `attributes`, and none is mapped.")
    settings = settings.model_copy(
        update={"fields": {n: role for n, role in settings.fields.items() if n in usable}}
    )
    with Scratch(store, config.settings.scratch) as keep:
        erasures = read_erasures(store)
        extract = extract_all(
            open_sources(store.spark, config, store.catalog), config, keep, now(), bool(erasures.count)
        )
        records, _ = without_erased(extract, erasures, config, store.state().salt, keep)
        return train(SparkTrainingData(records, list(settings.fields) or usable, config, keep), settings)
