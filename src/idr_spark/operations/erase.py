"""Checks an erasure request, and reports on it. A run carries it out."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.erasure.people import People
from idr_spark.errors import LimitError
from idr_spark.operations.lookup import Request, holds_any, request_for
from idr_spark.result import RunResult
from idr_spark.store import tables as t
from idr_spark.store.store import Store

MAX_ERASED_RECORDS = 100_000


@dataclass
class Erasure:
    people: int
    records: int
    keys: list[str]  # of every record of those people, and any key asked for that has no record yet
    values: list[tuple[str, str]]  # (type, value) that nobody else holds
    run: RunResult | None = None  # None for a preview

    @staticmethod
    def of(request: Request, people: People | None, run: RunResult | None) -> "Erasure":
        """`people` is None where another command carried the request out first."""
        found = people or People(0, 0, [], [], [], [], [])
        keys, values = sorted({*request.keys, *found.keys}), sorted({*request.typed_values, *found.values})
        return Erasure(found.count, found.records, keys, values, run)

    def __str__(self) -> str:
        done = "Erased" if self.run else "Would erase"
        counts = f"{self.records:,} record(s), {len(self.values):,} identifier value(s)"
        listed = [] if self.run else [f"  {key}" for key in self.keys]
        return "\n".join([f"{done} {self.people:,} person(s): {counts}.", *listed])

    __repr__ = __str__


def erasure_request(
    store: Store,
    config: Config,
    keys: Sequence[str] | str,
    values: Sequence[str] | str,
    identifier_type: str | None,
) -> Request:
    request, records = request_for(store, config, keys, values, identifier_type), store.read(t.RECORDS)
    named = records.where(F.col("entity_key").isin(request.keys) | holds_any(request.values)).select(
        "resolved_id"
    )
    if records.join(F.broadcast(named), "resolved_id", "left_semi").count() > MAX_ERASED_RECORDS:
        raise LimitError(f"One request can erase up to {MAX_ERASED_RECORDS:,} records; split it.")
    return request
