"""The command line: in this process where that is enough, since a new one must start Spark."""

import csv
import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from pyarrow import parquet

from idr_spark.cli.main import main


def process(*arguments, **environment):
    command = [sys.executable, "-m", "idr_spark", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


@pytest.fixture
def idr(spark, warehouse, capsys):
    def call(*arguments):
        code = main([*map(str, arguments), "--warehouse", str(warehouse)])
        spark.sql("USE default")
        return (code, *capsys.readouterr())

    return call


def test_the_demo_then_status_sql_and_a_second_process(idr, warehouse):
    code, out, progress = idr("demo")
    assert code == 0
    assert "FULL run" in out and "INCR run" in out and "  merged " in out and "  split " in out
    assert "Edge Building" in progress

    status = json.loads(idr("status", "--json", "--workspace", "demo")[1])
    assert (status["state"], [run["run_mode"] for run in status["runs"]]) == ("ready", ["INCR", "FULL"])

    query = "SELECT count(*) AS n FROM entity_membership"
    second = process("sql", query, "--warehouse", warehouse, "--workspace", "demo")
    assert (second.stdout.split()[-1], second.stderr) == (str(status["records"]), "")


def test_a_mistake_is_one_message(idr):
    assert idr("run", "--workspace", "nowhere") == (
        1,
        "",
        "error: There is no workspace `nowhere` here; `idr apply` creates one.\n",
    )
    code, _, said = idr("sql", "SELECT * FROM nothing")
    assert (code, said.count("\n")) == (1, 1)
    assert "`nothing` cannot be found" in said


def test_saved_text_is_never_a_formula(idr, tmp_path):
    values = ["=1+1", "@a", "+14155552671", "-3", "${x} [b]"]
    idr("sql", f"SELECT explode(array({str(values)[1:-1]})) AS v", "-o", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        assert [row["v"] for row in csv.DictReader(file)] == ["'=1+1", "'@a", *values[2:]]


@pytest.mark.parametrize("rows", [0, 25_000])
def test_a_saved_result_keeps_its_order_and_types(idr, tmp_path, rows):
    query = f"SELECT id, map('k', id) m, timestamp '2024-03-05' at FROM range({rows}) ORDER BY id DESC"
    assert idr("sql", query, "-o", tmp_path / "out.parquet")[0] == 0
    saved = parquet.read_table(tmp_path / "out.parquet")
    assert saved.column_names == ["id", "m", "at"]
    at = datetime(2024, 3, 5, tzinfo=UTC)
    assert saved.to_pylist() == [{"id": n, "m": [("k", n)], "at": at} for n in reversed(range(rows))]


def test_missing_java_is_one_sentence(tmp_path):
    result = process("demo", "--warehouse", tmp_path, PATH="", JAVA_HOME="")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "install Java 25" in result.stderr


@pytest.mark.parametrize(
    ("version", "said"),
    [
        ("1.8.0_402", "does not run on Java 1.8.0_402"),
        ("31", "did not start on Java 31. Spark supports Java up to 25"),
    ],
)
def test_a_wrong_java_is_named(spark, tmp_path, version, said):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text(f'#!/bin/sh\necho \'openjdk version "{version}"\' >&2\ntest "$1" = -version\n')
    java.chmod(0o755)
    result = process("demo", "--warehouse", tmp_path / "warehouse", JAVA_HOME=str(tmp_path))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert said in result.stderr


def test_a_mistake_that_needs_no_data_is_answered_without_java(tmp_path):
    (tmp_path / "idr.yml").write_text("rulez: []")
    result = process("run", "-c", tmp_path / "idr.yml", PATH="", JAVA_HOME="")
    assert "rulez: unknown key; did you mean `rules`?" in result.stderr
