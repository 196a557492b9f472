"""The frozen versions of a workspace's model. The one activated last is in use."""

from dataclasses import dataclass
from datetime import datetime

from pyspark.sql import Column
from pyspark.sql import functions as F

from idr_spark.errors import ModelError
from idr_spark.modeling.model import Model
from idr_spark.result import now
from idr_spark.store.store import Store, source_column, target_column
from idr_spark.store.tables import MODELS
from idr_spark.upgrade.models import upgraded_model


@dataclass(frozen=True)
class ModelVersion:
    version: int
    trained_at: datetime
    settings_digest: str
    model: Model
    active: bool

    def __str__(self) -> str:
        return f"Model version {self.version}{' (in use)' * self.active}\n{self.model.summary()}"

    __repr__ = __str__


def model_versions(store: Store, limit: int | None = None) -> list[ModelVersion]:
    """The one in use first."""
    ordered = store.read(MODELS).orderBy(F.desc("activated_at"), F.desc("version"))
    rows = (ordered.limit(limit) if limit else ordered).toArrow().to_pylist()
    return [
        ModelVersion(
            row["version"],
            row["trained_at"],
            row["settings_digest"],
            upgraded_model(Model.model_validate_json(row["model"])),
            n == 0,
        )
        for n, row in enumerate(rows)
    ]


def save_model(store: Store, model: Model, settings_digest: str) -> ModelVersion:
    """Where another training takes the next number first, this one takes the one after."""
    while True:
        version, time = (store.read(MODELS).select(F.max("version")).collect()[0][0] or 0) + 1, now()
        row = {
            "version": version,
            "trained_at": time,
            "activated_at": time,
            "settings_digest": settings_digest,
        }
        rows = store.frame(MODELS, [row | {"model": model.model_dump_json(indent=1)}])
        store.merge(MODELS, rows, _same_version(), lambda merge: merge.whenNotMatched().insertAll())
        if (
            not store.read(MODELS)
            .where((F.col("version") == version) & (F.col("trained_at") == time))
            .isEmpty()
        ):
            return ModelVersion(version, time, settings_digest, model, True)


def activate(store: Store, version: int) -> None:
    statement = "UPDATE {table} SET activated_at = current_timestamp() WHERE version = {version}"
    if not store.execute(MODELS, statement, version=version)[0].num_affected_rows:
        raise ModelError(f"There is no model version {version}; `idr model --list` shows them.")


def replace_models(store: Store, models: dict[int, Model]) -> None:
    """By version. Any other version, and which one is in use, stay as they are."""
    if models:
        rows = [
            {"version": version, "model": model.model_dump_json(indent=1)}
            for version, model in models.items()
        ]
        update = {"model": source_column("model")}
        store.merge(
            MODELS, store.frame(MODELS, rows), _same_version(), lambda m: m.whenMatched().update(update)
        )


def _same_version() -> Column:
    return target_column(MODELS, "version") == source_column("version")
