"""What a Delta table's log says has happened to it."""

from dataclasses import dataclass

from pyspark.sql import Row, SparkSession

from idr_spark.config.schema import digest

KEEP_THE_DATA = {
    *("OPTIMIZE", "REORG", "VACUUM START", "VACUUM END", "CLUSTER BY", "COMPUTE STATS", "UPGRADE PROTOCOL"),
    *("SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "ADD CONSTRAINT", "DROP CONSTRAINT"),
}


@dataclass(frozen=True)
class Commit:
    version: int
    operation: str
    details: str  # parameters and user metadata, where a publish leaves its token
    mark: str  # tells this commit from the one of the same version in a table made anew
    dated_mark: str  # the same for a source, whose commits hold no token of ours

    @property
    def changes_data(self) -> bool:
        return self.operation not in KEEP_THE_DATA


def commits_since(spark: SparkSession, table: str, version: int | None = None) -> list[Commit]:
    """Newest first, back to `version` if the log still has it; with no `version`, the latest alone."""
    limit = 1 if version is None else 2
    while True:
        rows = spark.sql(f"DESCRIBE HISTORY {table} LIMIT {limit}").collect()
        if version is None or len(rows) < limit or rows[-1].version <= version:
            wanted = [row for row in rows if version is None or row.version >= version]
            return [_commit(row) for row in wanted or rows[:1]]
        limit = rows[0].version - version + 1


def properties_of(spark: SparkSession, table: str) -> dict[str, str]:
    return {key: value for key, value in spark.sql(f"SHOW TBLPROPERTIES {table}").collect()}


def _commit(row: Row) -> Commit:
    details = f"{sorted((row.operationParameters or {}).items())} {row.userMetadata}"
    mark = digest([row.operation, details, row.operationMetrics])
    return Commit(row.version, row.operation, details, mark, digest([mark, row.timestamp.timestamp()]))
