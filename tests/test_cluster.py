"""spark-submit on a standalone master with two workers, which get the project only as a shipped wheel."""

import os
import re
import shlex
import socket
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import pyspark
import pytest
from labelled_sets import Recipe, generate
from pyarrow import csv

from idr_spark import Workspace
from idr_spark.local.jars import delta_jars

ROOT = Path(__file__).parent.parent
SPARK = Path(pyspark.__file__).parent / "bin"
# Python reads no `.pth` file on PYTHONPATH, so this has the dependencies without the editable project.
BARE_PYTHON = str(Path(sys.base_prefix, "bin", "python3"))
NODE = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": BARE_PYTHON,
    "PYTHONPATH": sysconfig.get_path("purelib"),
}


@pytest.fixture
def master(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, worker = f"spark://127.0.0.1:{port}", ("worker.Worker", "-c", "1", "-m", "2g")
    with ExitStack() as running:
        for name, *arguments in (
            ("master.Master", "-p", str(port)),
            *((*worker, "-d", tmp_path / f"worker{n}", url) for n in (1, 2)),
        ):
            command = [
                SPARK / "spark-class",
                f"org.apache.spark.deploy.{name}",
                "-h",
                "127.0.0.1",
                "--webui-port",
                "0",
            ]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = running.enter_context(
                subprocess.Popen(command + arguments, env=os.environ | NODE, **quiet)
            )
            running.callback(process.terminate)
        yield url


def documented_command(master, folder):
    text = re.search(r"^spark-submit (.*?)\n```", (ROOT / "docs/databricks.md").read_text(), re.S | re.M)[1]
    text = re.sub(r"--packages \S+", f"--jars {','.join(map(str, delta_jars()))}", text.replace("\\\n", ""))
    places = {"spark://HOST:7077": master, "/shared": str(folder), "jobs/": f"{ROOT}/jobs/"}
    for documented, here in places.items():
        text = text.replace(documented, here)
    return [SPARK / "spark-submit", "--conf", "spark.sql.shuffle.partitions=4", *shlex.split(text)]


@pytest.mark.slow
def test_a_cluster_gives_the_result_of_local_mode(spark, master, tmp_path):
    csv.write_csv(generate(Recipe(rows=2000)), tmp_path / "people.csv")
    local = Workspace(spark, "beside_cluster", progress=None)
    (tmp_path / "idr.yml").write_text(local.draft_config([str(tmp_path / "people.csv")], ["true_entity"]))
    local.run(config=tmp_path / "idr.yml")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True
    )
    next(tmp_path.glob("*.whl")).rename(tmp_path / "idr_spark.zip")
    node = {"env": os.environ | NODE, "cwd": tmp_path, "capture_output": True, "text": True}
    assert subprocess.run([BARE_PYTHON, "-c", "import idr_spark"], **node).returncode

    job = subprocess.run(documented_command(master, tmp_path), **node)
    assert job.returncode == 0, (job.stdout + job.stderr)[-3000:]

    logs = [file.read_text() for file in tmp_path.glob("worker*/*/*/stderr")]
    assert ["Finished task" in log for log in logs] == [True, True] and "arrow.memory" in "".join(logs)
    for table, columns in {
        "identity_resolved_membership_current": ["entity_key", "resolved_id"],
        "identity_edges_current": ["rule_id", "left_entity_key", "right_entity_key", "score"],
        "golden_profile_current": ["resolved_id", "fields", "lineage"],
    }.items():
        on_cluster = spark.read.format("delta").load(f"{tmp_path}/warehouse/idr_out.db/{table}")
        expected, found = (
            rows.select(*columns).orderBy(*columns[: 1 if "golden" in table else 3]).collect()
            for rows in (local.table(table), on_cluster)
        )
        assert len(found) > 500 and found == expected
