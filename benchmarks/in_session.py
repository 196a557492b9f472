"""The parts of `speed.py` that run in one Spark session, in the workload's folder. Each prints a line of JSON."""

import json
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import workload

import idr_spark

RUNS_A_DAY = 24  # the bundle runs every hour, and maintains every night
VIEWS = (
    "entity_membership",
    "entity_matches",
    "entity_golden_records",
    "entity_golden_record_lineage",
    "entity_identifiers",
    "stable_id_redirects",
)


class Stopwatch:
    def __init__(self) -> None:
        self.times: dict[str, float] = {}

    @contextmanager
    def __call__(self, name: str):
        start = time.perf_counter()
        yield
        self.times[name] = time.perf_counter() - start
        print(f"{name}: {self.times[name]:.1f} s", file=sys.stderr, flush=True)


def prepare(spark, folder: Path) -> None:
    workload.convert_to_delta(spark, folder)


def bare(spark, folder: Path) -> None:
    spark.read.format("delta").load(str(folder / "crm")).head()


def job(spark, folder: Path) -> None:
    from idr_spark.databricks.job import main

    main(["--task=run"])


def incremental(spark, folder: Path) -> dict:
    workspace, watch = idr_spark.Workspace(spark), Stopwatch()
    a_few = workspace.status()["records"] // 10
    steps = {
        "INCR of 0.1%, first in its session": 1000,
        "INCR of 0.1%": 1000,
        "INCR of about ten rows": a_few,
        "INCR with nothing changed": None,
        "INCR of 0.1%, by reconciliation": 1000,
    }
    for number, (name, one_in) in enumerate(steps.items()):
        if "reconciliation" in name:
            workload.set_change_feed(spark, folder, False)
        if one_in:
            workload.change(spark, folder, one_in, number)
        with watch(name):
            result = workspace.run()
        assert result.mode == "INCR" and bool(result.entities_processed) == bool(one_in)
    return watch.times


def operations(spark, folder: Path) -> dict:
    workspace, watch = idr_spark.Workspace(spark), Stopwatch()
    workload.set_change_feed(spark, folder, True)
    workspace.run()
    workload.change(spark, folder, 1000, 100)
    with watch("dry run of 0.1%"):
        workspace.run(dry_run=True)
    workspace.run()
    edge = workspace.table("identity_edges_current").head()
    stable_id = workspace.explain(edge.left_entity_key).stable_id
    calls = {
        "explain a key": lambda: workspace.explain(edge.right_entity_key),
        "explain a pair": lambda: workspace.explain(edge.left_entity_key, edge.right_entity_key),
        "report": workspace.report,
        **{
            f"{v}, one stable ID": workspace.table(v).where(f"stable_id = '{stable_id}'").collect
            for v in VIEWS
        },
        **{v: workspace.table(v).collect for v in ("v_cluster_health", "v_identifier_issues")},
        "init": lambda: workspace.draft_config([str(folder / source) for source in workload.SOURCES]),
        "rollback of 0.1%": workspace.rollback,
        "FULL again, into the filled workspace": lambda: workspace.run("FULL"),
        "erase": lambda: workspace.erase(edge.left_entity_key),
        "maintain": workspace.maintain,
        "explain a key, after maintain": lambda: workspace.explain("crm:17"),
        "model": workspace.train,
    }
    for name, call in calls.items():
        with watch(name):
            call()
    return watch.times


def longevity(spark, folder: Path) -> dict:
    workspace, watch = idr_spark.Workspace(spark, progress=None), Stopwatch()
    for number in range(1, 101):
        workload.append(spark, folder, 333, 1000 + number)
        with watch(f"INCR {number}"):
            assert workspace.run().entities_processed
        if number % RUNS_A_DAY == 0:
            workspace.maintain()
    times = list(watch.times.values())
    days = {
        f"median of INCR {n + 1} to {n + RUNS_A_DAY}": median(times[n : n + RUNS_A_DAY])
        for n in range(0, 96, RUNS_A_DAY)
    }
    return {"INCR 2": times[1], "INCR 100": times[99]} | days


def serve(parts: dict) -> None:
    print(json.dumps(parts[sys.argv[1]](idr_spark.local_session(), Path.cwd())))


if __name__ == "__main__":
    serve(globals())
