"""`idr demo`: sample data, a FULL run, a day of changes, an INCR run."""

from pyspark.sql import functions as F

from idr_spark.demo.retail import a_day_of_changes, create_sources, sample_config, sample_rows
from idr_spark.errors import WorkspaceError
from idr_spark.store import setup
from idr_spark.workspace import Workspace


def tell(workspace: Workspace) -> None:
    spark, store = workspace.spark, workspace.store
    schema, rows = store.schema("retail"), sample_rows()
    if setup.exists(store) and any(
        not (s.table_fqn or "").startswith(schema) for s in workspace.config().sources
    ):
        raise WorkspaceError(
            f"The workspace `{store.name}` has sources of its own; give the demo another --workspace."
        )
    print(
        f"1. Made-up retail data: {', '.join(f'{len(found):,} rows in {name}' for name, found in rows.items())}.",
        flush=True,
    )
    create_sources(spark, schema, rows)
    print("\n2. A FULL run.", flush=True)
    print(workspace.run("FULL", config=sample_config(schema), accept_changes=True))
    print(f"\n3. A day passes: {'; '.join(a_day_of_changes(spark, schema))}.")
    print("\n4. An INCR run.", flush=True)
    result = workspace.run()
    print(f"{result}\n\n5. What changed.")
    events = workspace.table("stable_id_events").where(F.col("run_id") == result.run_id)
    for event in events.orderBy("event_type", "stable_id").collect():
        other = f" -> {event.other_stable_id}" if event.other_stable_id else ""
        print(f"  {event.event_type:<8} {event.stable_id}{other}  ({event.records} record(s))")
    where = f"--workspace {store.name}"
    print(
        f"\nNext, with the same --warehouse:\n  idr explain crm:00003 {where}\n  idr sql "
        f'"SELECT * FROM entity_golden_records LIMIT 5" {where}'
    )
