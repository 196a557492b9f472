"""What `test_versions.py` has a process on Databricks' oldest libraries do: `python story.py PART FOLDER`."""

import json
import sys
from pathlib import Path

import yaml

from idr_spark import Workspace, local_session


def stable_ids(workspace):
    rows = workspace.table("identity_resolved_membership_current").collect()
    return {row.entity_key: row.stable_id for row in rows}


def with_a_model(spark, folder):
    workspace = Workspace(spark, "floor")
    files = [str(folder / "people.csv"), str(folder / "numbers.parquet")]
    workspace.run(config=yaml.safe_load(workspace.draft_config(files, ["true_entity"])))
    score = workspace.evaluate("true_entity").pairwise.f1
    with (folder / "people.csv").open("a") as file:
        file.write((folder / "more.csv").read_text())
    erasure = workspace.erase("people:17")
    return {"f1": score, "erased": erasure.keys, "ids": stable_ids(workspace)}


def as_released(spark, folder):
    """Uses only what release 0.1.0 offers."""
    workspace = Workspace(spark, "released")
    workspace.run(config=folder / "idr.yml")
    first = stable_ids(workspace)
    workspace.override("must_link", *json.loads((folder / "must_link.json").read_text()))
    workspace.erase(values=["Gone+a@work.example", "+44 07911 123456"], keys=["oracle:9.0000000000"])
    tables = {name: workspace.table(name).count() for name in workspace.store.names_in("out")}
    return {"first": first, "ids": stable_ids(workspace), "tables": tables}


if __name__ == "__main__":
    part, folder = globals()[sys.argv[1]], Path(sys.argv[2])
    session = local_session(folder / "warehouse", **{"spark.sql.shuffle.partitions": "2"})
    versions = [sys.version.split()[0], session._jvm.System.getProperty("java.version"), session.version]
    print(json.dumps(part(session, folder) | {"versions": versions}))
