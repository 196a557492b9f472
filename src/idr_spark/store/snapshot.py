"""The published tables as a run finds them."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.store.state import Published, TableVersion
from idr_spark.store.store import Store
from idr_spark.store.tables import OUTPUTS, RUN_STATE, Table
from idr_spark.threads import in_parallel


@dataclass(frozen=True)
class Snapshot:
    store: Store
    published: Published
    versions: dict[str, TableVersion]
    edited: list[Table]  # by anything but the last publish
    intact_history: set[Table]  # whose log still holds the published version
    empty: set[Table]
    run_state_version: int

    def held(self, table: Table) -> DataFrame:
        """What the table really holds."""
        frame = self.store.frame(table) if table in self.empty else self.store.read(table)
        return frame.select(*table.columns)

    def remembered(self, table: Table) -> DataFrame:
        """What the last publish left in it, so that IDs outlast a TRUNCATE or a half-written publish."""
        if not self.published.number:
            return self.store.frame(table)
        if table in self.edited and table in self.intact_history:
            earlier = readable_version(self.store, table, self.published.tables[table.name].version)
            if earlier is not None:
                return earlier
        return self.held(table)


def take_snapshot(store: Store, published: Published) -> Snapshot:
    def inspect(table: Table) -> tuple[TableVersion, bool, bool, bool]:
        last = published.tables.get(table.name)
        commits = store.commits(table, last.version if last else None)
        intact = last is not None and (commits[-1].version, commits[-1].mark) == (last.version, last.mark)
        edited = not (last and intact and last.trusted) or any(c.changes_data for c in commits[:-1])
        just_created = commits[0].operation == "CREATE TABLE"
        empty = just_created or (edited and store.read(table).isEmpty())
        return TableVersion(version=commits[0].version, mark=commits[0].mark), edited, intact, empty

    found = in_parallel(inspect, OUTPUTS)
    edited, intact, empty = ([table for table in OUTPUTS if found[table][n]] for n in (1, 2, 3))
    versions = {table.name: facts[0] for table, facts in found.items()}
    return Snapshot(
        store, published, versions, edited, set(intact), set(empty), store.commits(RUN_STATE)[0].version
    )


def readable_version(store: Store, table: Table, version: int) -> DataFrame | None:
    """An earlier version, or None where its log or any of its files has been vacuumed."""
    try:
        earlier = store.read(table, version).select(*table.columns)
        earlier.select(F.max(F.length(table.key[0]))).collect()
    except Exception:
        return None
    return earlier
