"""Where a command keeps its intermediate results."""

import itertools
import re
import time
import uuid

from pyspark.sql import DataFrame

from idr_spark.store.store import Store
from idr_spark.threads import in_parallel
from idr_spark.transforms.frames import checkpoint

NAME = re.compile(r"scratch_(?P<revision>\d*)_(?P<time>\d+)_(?P<token>\w{32})_\d+")
ABANDONED_AFTER_SECONDS = 2 * 24 * 3600


class Scratch:
    """Called with a frame, it keeps it: in a local checkpoint where the platform has one, else in `_work`.

    A command that means to publish gives the `revision` of the state that it started from.
    """

    def __init__(self, store: Store, setting: str = "auto", revision: int | None = None) -> None:
        self.token = uuid.uuid4().hex
        self._store, self._revision = store, revision
        self._checkpoints = setting == "auto" and _has_checkpoints(store)
        self._prefix = f"scratch_{'' if revision is None else revision}_{int(time.time())}_{self.token}"
        self._numbers = itertools.count()
        self._tables: list[str] = []
        if not self._checkpoints and not store.names_in("work"):
            store.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {store.schema('work')}")

    def __call__(self, frame: DataFrame, eager: bool = True) -> DataFrame:
        if self._checkpoints:
            return checkpoint(frame, eager)
        name = f"{self._prefix}_{next(self._numbers)}"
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

    def drop_leftovers(self) -> None:
        """For the winner of a publish: any run that started from the same state or an older one has lost."""

        def is_leftover(name: re.Match[str]) -> bool:
            has_lost = bool(name["revision"]) and int(name["revision"]) <= (self._revision or 0)
            is_abandoned = time.time() - int(name["time"]) > ABANDONED_AFTER_SECONDS
            return name["token"] != self.token and (has_lost or is_abandoned)

        names = filter(None, map(NAME.fullmatch, self._store.names_in("work")))
        _drop(self._store, [name[0] for name in names if is_leftover(name)])


def drop_all_scratch(store: Store) -> None:
    """For an erasure. A command that is still using one of these tables fails, and can be run again."""
    _drop(store, [name for name in store.names_in("work") if NAME.fullmatch(name)])


def _has_checkpoints(store: Store) -> bool:
    try:
        store.spark.range(0, 1, 1, 1).localCheckpoint()
    except Exception:  # serverless refuses them, with an error that has changed between releases
        return False
    return True


def _drop(store: Store, names: list[str]) -> None:
    in_parallel(lambda name: store.spark.sql(f"DROP TABLE IF EXISTS {store.qualified('work', name)}"), names)
