"""Where a run keeps its intermediate results."""

import itertools
import uuid

from pyspark.sql import DataFrame

from idr_spark.store.store import Store
from idr_spark.threads import in_parallel

PREFIX = "scratch_"


class Scratch:
    """Called with a frame, it keeps it: in a local checkpoint where the platform has one, else in `_work`."""

    def __init__(self, store: Store, tables_only: bool = False) -> None:
        self.token = uuid.uuid4().hex
        self._store = store
        self._checkpoints = not tables_only and _has_checkpoints(store)
        self._numbers = itertools.count()
        self._tables: list[str] = []

    def __call__(self, frame: DataFrame) -> DataFrame:
        if self._checkpoints:
            return frame.localCheckpoint()
        name = f"{PREFIX}{self.token}_{next(self._numbers)}"
        self._tables.append(name)
        table = self._store.qualified("work", name)
        # Numbered columns, since Delta refuses some names that a source may have.
        numbered = frame.toDF(*(f"c{n}" for n in range(len(frame.columns))))
        numbered.writeTo(table).using("delta").tableProperty("delta.dataSkippingNumIndexedCols", "0").create()
        return self._store.spark.table(table).toDF(*frame.columns)

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *_: object) -> None:
        _drop(self._store, self._tables)

    def drop_others(self) -> None:
        """For the winner of a publish: any run that started before it has lost."""
        names = self._store.names_in("work")
        _drop(self._store, [name for name in names if name.startswith(PREFIX) and self.token not in name])


def _has_checkpoints(store: Store) -> bool:
    try:
        store.spark.range(0, 1, 1, 1).localCheckpoint()
    except Exception:  # serverless refuses them, with an error that has changed between releases
        return False
    return True


def _drop(store: Store, names: list[str]) -> None:
    in_parallel(lambda name: store.spark.sql(f"DROP TABLE IF EXISTS {store.qualified('work', name)}"), names)
