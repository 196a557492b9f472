"""Reads and writes one workspace's tables."""

import copy
import random
import re
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from idr_spark.errors import WorkspaceError
from idr_spark.spark_errors import is_write_conflict
from idr_spark.sql_text import literal, properties_clause, quoted, workspace_name
from idr_spark.store.history import Commit, commits_since, properties_of
from idr_spark.store.state import Pending, Published, State
from idr_spark.store.tables import FORMAT_VERSION, STATE, Table
from idr_spark.transforms.frames import local_frame, named

CONFLICT_RETRIES = 6


class Store:
    def __init__(self, spark: SparkSession, name: str, catalog: str | None) -> None:
        self.spark, self.name, self.catalog = spark, workspace_name(name), catalog
        self._before_write: Callable[[], None] = lambda: None

    def checking(self, before_write: Callable[[], None]) -> "Store":
        """The same store, calling `before_write` before every attempt to write."""
        checked = copy.copy(self)
        checked._before_write = before_write
        return checked

    def schema(self, part: str) -> str:
        return quoted(*filter(None, [self.catalog]), f"{self.name}_{part}")

    def qualified(self, part: str, name: str) -> str:
        return f"{self.schema(part)}.{quoted(name)}"

    def name_of(self, table: Table) -> str:
        return self.qualified(table.schema, table.name)

    def names_in(self, part: str) -> set[str]:
        try:
            listed = self.spark.sql(f"SHOW TABLES IN {self.schema(part)}").collect()
        except AnalysisException as error:
            if "SCHEMA_NOT_FOUND" in str(error):
                return set()
            raise
        return {row.tableName for row in listed if not row.isTemporary}

    def read(self, table: Table, version: int | None = None) -> DataFrame:
        reader = self.spark.read if version is None else self.spark.read.option("versionAsOf", version)
        return reader.table(self.name_of(table))

    def frame(self, table: Table, rows: Iterable[Mapping[str, Any]] = ()) -> DataFrame:
        return local_frame(self.spark, rows, table.columns)

    def commits(self, table: Table, since: int | None = None) -> list[Commit]:
        return commits_since(self.spark, self.name_of(table), since)

    def properties(self, table: Table) -> dict[str, str]:
        return properties_of(self.spark, self.name_of(table))

    def set_properties(self, table: Table, properties: Mapping[str, str]) -> None:
        self.execute(table, f"ALTER TABLE {{table}} SET {properties_clause(properties)}")

    def commit[Result](self, what: str, write: Callable[[], Result]) -> Result:
        """Every write goes through here. Each is atomic, so one that met a concurrent commit is tried again."""
        for attempt in range(CONFLICT_RETRIES):
            self._before_write()
            try:
                return write()
            except Exception as error:
                if not is_write_conflict(error):
                    raise
                time.sleep(random.uniform(0, 0.2 * 2**attempt))
        raise WorkspaceError(f"Another process keeps writing to {what}; try again when it has finished.")

    def execute(self, table: Table, statement: str, **values: str | int) -> list[Any]:
        """Runs SQL in which `{table}` stands for the table and `{name}` for a value."""
        texts = {name: literal(value) for name, value in values.items()} | {"table": self.name_of(table)}
        sql = re.sub(r"\{(\w+)\}", lambda found: texts.get(found[1], found[0]), statement)
        return self.commit(table.name, lambda: self.spark.sql(sql).collect())

    def append(self, table: Table, rows: DataFrame, **options: str) -> None:
        writer = self._shaped(table, rows).writeTo(self.name_of(table)).options(**options)
        self.commit(table.name, writer.append)

    def overwrite(self, table: Table, rows: DataFrame, where: Column | None = None, **options: str) -> None:
        writer = self._shaped(table, rows).writeTo(self.name_of(table)).options(**options)
        self.commit(table.name, lambda: writer.overwrite(F.lit(True) if where is None else where))

    def merge(self, table: Table, rows: DataFrame, on: Column, clauses: Callable[[Any], Any]) -> None:
        """In `on` and `clauses`, columns are named by `source_column` and `target_column`."""
        name = self.name_of(table)
        self.commit(table.name, lambda: clauses(rows.alias("source_rows").mergeInto(name, on)).merge())

    def _shaped(self, table: Table, rows: DataFrame) -> DataFrame:
        """In the stored table's columns, which an adopted or altered table has more of."""
        given = set(rows.columns)
        return rows.select(
            *(
                (named(field.name) if field.name in given else F.lit(None).cast(field.dataType)).alias(
                    field.name
                )
                for field in self.read(table).schema
            )
        )

    def state(self) -> State:
        row = self.read(STATE).head()
        if row is None:
            raise WorkspaceError(f"The workspace `{self.name}` is not set up; run `idr apply` first.")
        if row.format_version > FORMAT_VERSION:
            raise WorkspaceError(
                f"The workspace `{self.name}` has format {row.format_version}, and this version of idr_spark "
                f"reads up to {FORMAT_VERSION}; upgrade it."
            )
        pending = Pending.model_validate_json(row.pending) if row.pending else None
        return State(
            format_version=row.format_version,
            salt=row.salt,
            revision=row.revision,
            published=Published.model_validate_json(row.published),
            pending=pending,
        )

    def swap_state(self, expected_revision: int, new: State) -> bool:
        """Writes the row if nobody else has claimed it since `expected_revision`."""
        updated = self.execute(
            STATE,
            "UPDATE {table} SET revision = {revision}, published = {published}, pending = nullif({pending}, ''), "
            "format_version = {format} WHERE revision = {expected}",
            format=FORMAT_VERSION,
            revision=new.revision,
            published=new.published.model_dump_json(),
            pending=new.pending.model_dump_json() if new.pending else "",
            expected=expected_revision,
        )
        return bool(updated[0].num_affected_rows)


def source_column(name: str) -> Column:
    return F.col(f"source_rows.{name}")


def target_column(table: Table, name: str) -> Column:
    return F.col(f"{table.name}.{name}")
