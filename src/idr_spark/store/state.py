"""The one row that says what is published, and what is being published."""

from datetime import UTC, datetime, timedelta

from pydantic import BaseModel
from pyspark.sql import Row

from idr_spark.result import RunResult

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NO_WATERMARK = datetime(1900, 1, 1, tzinfo=UTC)


class Position(BaseModel):
    """How far a source has been read."""

    version: int | None = None
    mark: str | None = None
    has_feed: bool = False
    watermark: datetime = NO_WATERMARK
    records: int = 0

    def advanced_to(self, micros: int | None) -> "Position":
        if micros is None or micros <= (self.watermark - EPOCH) // timedelta(microseconds=1):
            return self
        return self.model_copy(update={"watermark": EPOCH + timedelta(microseconds=micros)})


class TableVersion(BaseModel):
    version: int
    mark: str
    trusted: bool = True  # False: something else wrote to the table during the publish


class Published(BaseModel):
    number: int = 0
    run_id: str | None = None
    previous_run_id: str | None = None  # where a plain rollback goes
    fingerprints: dict[str, str] = {}
    overrides: str = ""  # a digest
    erasures: int = 0
    golden_fields: list[str] = []
    attributes: list[str] = []  # the names of what each record's `attributes` hold
    sources: dict[str, Position] = {}
    tables: dict[str, TableVersion] = {}

    @property
    def records(self) -> int:
        return sum(position.records for position in self.sources.values())

    @property
    def is_whole(self) -> bool:
        """False before the first publish, and after one that could not be finished."""
        return bool(self.fingerprints)

    def named_attributes(self, record: Row) -> dict[str, str | None]:
        return dict(zip(self.attributes, record.attributes, strict=False))


class Pending(BaseModel):
    """All that another process needs to finish a publish."""

    token: str
    first_revision: int
    target: Published  # its `tables` are the versions that the changes were computed against
    owner: str = ""  # new with each claim, also when a publish is taken over
    writes: dict[str, int]  # by table name, the number of stored changes
    overwritten: list[str]  # the tables that were empty
    stored: bool  # whether the changes are in the change set table
    purge: bool
    result: RunResult
    run_state_version: int | None = None  # as the run found it


class State(BaseModel):
    format_version: int | None = None  # as stored; every write raises it to the present one
    salt: str
    revision: int  # every claim raises it, and is conditional on the one before
    published: Published
    pending: Pending | None
