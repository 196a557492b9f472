"""The frozen versions of a workspace's model. The one activated last is in use."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from pyspark.sql import functions as F

from idr_spark.errors import ModelError
from idr_spark.modeling.model import Model
from idr_spark.result import now
from idr_spark.store.store import Store
from idr_spark.store.tables import MODELS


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
            Model.model_validate_json(row["model"]),
            n == 0,
        )
        for n, row in enumerate(rows)
    ]


def save_model(store: Store, model: Model, settings_digest: str) -> ModelVersion:
    version, time = (store.read(MODELS).select(F.max("version")).collect()[0][0] or 0) + 1, now()
    row = {"version": version, "trained_at": time, "activated_at": time, "settings_digest": settings_digest}
    store.append(MODELS, store.frame(MODELS, [row | {"model": model.model_dump_json(indent=1)}]))
    return ModelVersion(version, time, settings_digest, model, True)


def activate(store: Store, version: int) -> None:
    statement = "UPDATE {table} SET activated_at = current_timestamp() WHERE version = {version}"
    if not store.execute(MODELS, statement, version=version)[0].num_affected_rows:
        raise ModelError(f"There is no model version {version}; `idr model --list` shows them.")


def rewrite_models(store: Store, change: Callable[[Model], Model]) -> None:
    rows = store.read(MODELS).toArrow().to_pylist()
    changed = [
        row | {"model": change(Model.model_validate_json(row["model"])).model_dump_json(indent=1)}
        for row in rows
    ]
    if changed != rows:
        store.overwrite(MODELS, store.frame(MODELS, changed))
