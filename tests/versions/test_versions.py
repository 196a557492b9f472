"""The oldest Python, Java, Spark and libraries that the wheel allows; and a workspace that 0.1.0 stored on them.

`.ci/floor` makes that environment in `.venv/floor`.
"""

import io
import json
import os
import subprocess
import tarfile
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
import yaml
from labelled_sets import Recipe, generate
from pyarrow import csv, parquet

from idr_spark import Workspace

ROOT = Path(__file__).parents[2]
FLOOR = Path(os.environ.get("IDR_FLOOR", ROOT / ".venv/floor"))
FORMAT_1 = "2acc72e"
LARGE = 7.3879e20  # Java 17 writes it with other digits than Java 19 and later

pytestmark = pytest.mark.slow


def on_the_floor(part, folder, source):
    assert (FLOOR / "bin/python").exists(), "run .ci/floor first"
    environment = os.environ | {"JAVA_HOME": str(FLOOR / "java"), "PYTHONPATH": str(source)}
    command = [FLOOR / "bin/python", Path(__file__).with_name("story.py"), part, folder]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Warning" not in done.stderr
    told = json.loads(done.stdout.splitlines()[-1])
    assert [version[:4] for version in told["versions"]] == ["3.12", "17.0", "4.0."]
    return told


def test_init_a_model_a_run_and_an_erase_on_the_floor(tmp_path):
    people = generate(Recipe(rows=800)).drop_columns("record_id").add_column(0, "id", [list(range(800))])
    csv.write_csv(people.slice(0, 790), tmp_path / "people.csv")
    csv.write_csv(people.slice(790), tmp_path / "more.csv", csv.WriteOptions(include_header=False))
    numbers = {"id": [LARGE], "email": ["a@x.org"], "updated_at": pa.array([0], pa.timestamp("ns"))}
    parquet.write_table(pa.table(numbers), tmp_path / "numbers.parquet")
    told = on_the_floor("with_a_model", tmp_path, ROOT / "src")
    assert told["f1"] > 0.9 and "people:17" in told["erased"]
    assert {*told["ids"], *told["erased"]} == {
        *(f"people:{n}" for n in range(800)),
        "numbers:738790000000000000000",
    }


def write_sources(folder, later=()):
    people = generate(Recipe(rows=300, columns=("first_name", "last_name", "dob", "email", "phone")))
    csv.write_csv(people, folder / "people.csv")
    contacts = [("a", "Gone+a@work.example", None), ("b", None, "+44 07911 123456"), *later]
    csv.write_csv(
        pa.table(list(zip(*contacts, strict=True)), ["id", "email", "phone"]), folder / "contacts.csv"
    )
    parquet.write_table(pa.table({"id": [LARGE, 2.0]}), folder / "floats.parquet")
    ids = pa.array([Decimal(7), Decimal(8), Decimal(9)], pa.decimal128(38, 10))
    parquet.write_table(pa.table({"id": ids}), folder / "oracle.parquet")
    (folder / "tills/store=007").mkdir(parents=True, exist_ok=True)
    (folder / "tills/store=007/part.csv").write_text("id\n1\n2\n")


def configuration(folder):
    identifiers = [{"type": "EMAIL", "expr": "email"}, {"type": "PHONE", "expr": "phone"}]
    attributes = {name: name for name in ("first_name", "last_name", "dob", "email", "phone")}
    sources = {
        "people.csv": {"entity_key_expr": "record_id", "attributes": attributes},
        "contacts.csv": {"identifiers": identifiers},
        "floats.parquet": {},
        "oracle.parquet": {},
        "tills": {"entity_key_expr": "concat(store, '-', id)"},
    }
    return {
        "rules": [
            {"rule_id": kind, "identifier_type": kind, "settings": {"canonicalize": how}}
            for kind, how in (("EMAIL", "EMAIL"), ("PHONE", "PHONE_DIGITS"))
        ],
        "sources": [
            {"table_id": name.partition(".")[0], "path": str(folder / name), "entity_key_expr": "id"} | own
            for name, own in sources.items()
        ],
        "modeling": {},
    }


def test_a_workspace_of_format_1_opens_whole_and_keeps_its_ids_and_erasures(spark, tmp_path):
    archive = subprocess.run(["git", "archive", FORMAT_1, "src"], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as released:
        released.extractall(tmp_path, filter="data")
    write_sources(tmp_path)
    (tmp_path / "idr.yml").write_text(yaml.safe_dump(configuration(tmp_path)))
    (tmp_path / "must_link.json").write_text(json.dumps(["oracle:7.0000000000", "oracle:8.0000000000"]))
    before = on_the_floor("as_released", tmp_path, tmp_path / "src")
    for table in (tmp_path / "warehouse").glob("*.db/*"):
        spark.sql(f"CREATE SCHEMA IF NOT EXISTS {table.parent.stem}")
        spark.sql(f"CREATE TABLE {table.parent.stem}.{table.name} USING DELTA LOCATION '{table}'")
    workspace = Workspace(spark, "released", progress=None)
    workspace.create()  # the views, which this session's catalog lacks
    assert workspace.status()["format_version"] == 1
    assert {name: workspace.table(name).count() for name in before["tables"]} == before["tables"]

    write_sources(tmp_path, later=[("c", "gone+a@work.example", None), ("d", None, "+44 07911 123456")])
    result = workspace.erase("tills:7-2").run  # the key as the tables show it until this run
    del before["ids"]["tills:7-2"]
    assert (result.mode, result.mode_reason) == (
        "FULL",
        "the model and version of the canonical forms changed",
    )
    assert [version.version for version in workspace.models()] == [1]
    renamed = {"floats:738790000000000100000": "floats:738790000000000000000", "tills:7-1": "tills:007-1"}
    renamed |= {f"oracle:{n}.0000000000": f"oracle:{n}" for n in (7, 8)}
    assert renamed.keys() < before["ids"].keys()
    after = dict(
        workspace.table("identity_resolved_membership_current").select("entity_key", "stable_id").collect()
    )
    assert after == {renamed.get(key, key): stable_id for key, stable_id in before["ids"].items()}
    for key in ("oracle:7.0000000000", "oracle:8.0000000000"):
        assert workspace.explain(before["first"][key]).stable_id == after["oracle:7"]
    assert (workspace.run().mode, workspace.status()["format_version"]) == ("INCR", 2)
