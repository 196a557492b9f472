"""DuckDB and PostgreSQL as sources, over JDBC."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import duckdb
import pytest

from idr_spark import IdrError, Workspace
from idr_spark.config.files import load_config
from idr_spark.result import now
from idr_spark.sources.extract import extract_all, open_sources
from idr_spark.transforms.frames import checkpoint

PASSWORD = "s3cret-for-the-test"
TABLE = "CREATE TABLE people (id bigint, email varchar, phone numeric(12), updated timestamp);"


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"jdbc:postgresql://127.0.0.1:{self.port}/postgres"

    def call(self, program, *arguments):
        environment = os.environ | {"PGPASSWORD": PASSWORD, "PGHOST": "127.0.0.1", "PGPORT": str(self.port)}
        command = [self.programs / program, *arguments]
        subprocess.run(
            command, cwd=self.folder, env=environment, user=self.user, check=True, stdout=subprocess.DEVNULL
        )

    def sql(self, statements):
        self.call("psql", "-U", "idr", "-c", statements, "postgres")


@pytest.fixture(scope="module")
def postgres():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found).resolve().parent, Path(folder))
        if server.user:
            shutil.chown(folder, server.user)
        (server.folder / "password").write_text(PASSWORD)
        server.call(
            "initdb", "-D", "data", "-U", "idr", "--pwfile=password", "-A", "password", "-N", "-E", "UTF8"
        )
        server.call("pg_ctl", "start", "-D", "data", "-l", "log", "-o", "-h 127.0.0.1 -k ''")
        server.sql(TABLE)
        yield server
        server.call("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def config_of(**options_by_source):
    identifiers = [{"type": "EMAIL", "expr": "email"}, {"type": "PHONE", "expr": "phone"}]
    mapping = {
        "format": "jdbc",
        "entity_key_expr": "id",
        "watermark_column": "updated",
        "identifiers": identifiers,
    }
    return {
        "rules": [{"rule_id": kind, "identifier_type": kind} for kind in ("EMAIL", "PHONE")],
        "sources": [
            mapping | {"table_id": name, "options": given} for name, given in options_by_source.items()
        ],
    }


def in_duckdb(folder, statements):
    with duckdb.connect(folder / "shop.duckdb") as connection:
        connection.execute(statements)


def duck(folder):
    url = f"jdbc:duckdb:{folder}/shop.duckdb"
    return {"url": url, "driver": "org.duckdb.DuckDBDriver", "dbtable": "people", "duckdb.read_only": "true"}


def login(postgres):
    return {
        "url": postgres.url,
        "driver": "org.postgresql.Driver",
        "dbtable": "people",
        "user": "idr",
        "password": "{{env/PG_PASSWORD}}",
    }


@pytest.mark.slow
def test_two_databases_are_resolved_together_and_reconciled(
    spark, warehouse, postgres, tmp_path, monkeypatch
):
    def clusters():
        return dict(
            workspace.table("identity_resolved_membership_current")
            .select("entity_key", "resolved_id")
            .collect()
        )

    monkeypatch.setenv("PG_PASSWORD", PASSWORD)
    postgres.sql("INSERT INTO people VALUES (1, 'zoë@x.org', 4155550101, now()), (2, 'b@x.org', NULL, NULL)")
    in_duckdb(
        tmp_path,
        f"{TABLE} INSERT INTO people VALUES (1, 'zoë@x.org', NULL, now()), (2, NULL, 4155550101, now())",
    )
    workspace = Workspace(spark, "databases", progress=None)
    workspace.run(config=config_of(pg=login(postgres), duck=duck(tmp_path)))
    assert clusters() == {"duck:1": "duck:1", "duck:2": "duck:1", "pg:1": "duck:1", "pg:2": "pg:2"}

    postgres.sql("DELETE FROM people WHERE id = 1")
    in_duckdb(tmp_path, "UPDATE people SET email = 'b@x.org' WHERE id = 2")
    result = workspace.run()
    assert (result.mode, result.change_detection) == (
        "INCR",
        {"pg": "reconciliation", "duck": "reconciliation"},
    )
    assert clusters() == {"duck:1": "duck:1", "duck:2": "duck:2", "pg:2": "duck:2"}

    stored = str(workspace.table("config").collect())
    assert "{{env/PG_PASSWORD}}" in stored and PASSWORD not in stored
    assert not [file for file in warehouse.glob("databases_*/**/*.json") if PASSWORD in file.read_text()]


def test_each_database_is_read_with_its_own_types(spark, postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("PG_PASSWORD", PASSWORD)
    row = "INSERT INTO people VALUES (7, 'zoë@x.org', 4155550101, '2024-03-05 10:00')"
    postgres.sql(f"TRUNCATE people; {row}")
    in_duckdb(tmp_path, TABLE + row)
    config = load_config(config_of(pg=login(postgres), duck=duck(tmp_path)))
    records = extract_all(open_sources(spark, config, None), config, checkpoint, now()).records
    found = records.selectExpr("entity_key", "identifiers.value", "string(record_time)").collect()
    assert sorted(map(tuple, found)) == [
        (key, ["zoë@x.org", "4155550101"], "2024-03-05 10:00:00") for key in ("duck:7", "pg:7")
    ]


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"user": "stranger"}, "password authentication failed"),
        ({"dbtable": "peple"}, "peple"),
        ({"driver": "org.example.Driver"}, "IDR_JARS"),
        ({"url": "jdbc:postgresql://127.0.0.1:x/db?password={{env/PG_PASSWORD}}"}, "jdbc"),
    ],
    ids=["user", "table", "driver", "url"],
)
def test_a_mistake_names_its_cause_and_never_the_secret(spark, postgres, monkeypatch, mistake, said):
    monkeypatch.setenv("PG_PASSWORD", PASSWORD)
    with pytest.raises(IdrError, match=said) as raised:
        Workspace(spark, "never_made").validate(config_of(pg=login(postgres) | mistake))
    assert PASSWORD not in str(raised.value)
