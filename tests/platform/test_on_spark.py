"""The notebooks, the bundle's tasks, the metrics export and the report, on one small workspace.

The fixtures are the steps of one story, each taken once: load, set up and train, resolve, run the jobs.
"""

import io
import json
import runpy
from contextlib import redirect_stdout, suppress
from types import SimpleNamespace

import pytest
from bundle_files import ROOT, load_bundle, task_arguments
from loopback import Reply, in_turn, serving
from platform_cli import idr

from idr_spark import IdrError, Workspace
from idr_spark.databricks import job
from idr_spark.demo.retail import sample_rows
from idr_spark.operations.metrics import export
from idr_spark.operations.report.gather import gather
from idr_spark.operations.report.render import render
from idr_spark.store.tables import METRICS

NAME, CATALOG, CUSTOMERS = "on_platform", "spark_catalog", 150
RECORDS = sum(map(len, sample_rows(CUSTOMERS).values()))


class NotebookExit(Exception):
    pass


def run_notebook(spark, name, **given):
    """Executes a notebook from its folder. Its %pip and %md cells are comments."""
    values, seen = {}, SimpleNamespace(tables=[], exit=None, printed="")
    given = {"CATALOG": CATALOG, "WORKSPACE": NAME, "CUSTOMERS": str(CUSTOMERS)} | given

    def declare(widget, default, *_):
        values[widget] = given.get(widget, default)

    def leave(value):
        seen.exit = value
        raise NotebookExit

    dbutils = SimpleNamespace(
        widgets=SimpleNamespace(text=declare, dropdown=declare, get=values.__getitem__),
        notebook=SimpleNamespace(exit=leave),
    )
    provided = {
        "spark": spark,
        "dbutils": dbutils,
        "display": lambda frame: seen.tables.append(frame.take(1000)),
    }
    path = ROOT / "notebooks" / f"{name}.py"
    assert path.read_text().startswith("# Databricks notebook source\n")
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as out, suppress(NotebookExit):
        patch.chdir(path.parent)
        runpy.run_path(str(path), provided)
    seen.printed = out.getvalue()
    return seen


def run_job(key, job_run_id=41, workspace=NAME, **parameters):
    jobs = load_bundle(catalog=CATALOG, workspace=workspace)["resources"]["jobs"]
    with redirect_stdout(io.StringIO()) as out:
        assert job.main(task_arguments(jobs[key], job_run_id, **parameters)) is None
    return out.getvalue()


@pytest.fixture(scope="module")
def loaded(spark):
    return run_notebook(spark, "sample_data"), run_notebook(spark, "load_metadata")


@pytest.fixture(scope="module")
def trained(loaded):
    return run_job("setup"), run_job("modeling")


@pytest.fixture(scope="module")
def quick_start(spark, trained):
    return run_notebook(spark, "quick_start")


@pytest.fixture(scope="module")
def workspace(spark, quick_start):
    return Workspace(spark, NAME, CATALOG, progress=None)


def waiting(workspace):
    return workspace.table("metrics_export").where("exported_at IS NULL").count()


def test_the_sample_data_and_its_configuration_load(loaded):
    sample_data, load_metadata = loaded
    assert len(sample_data.tables[0]) == CUSTOMERS
    sources, rules = load_metadata.tables
    assert ({row.table_id for row in sources}, len(rules)) == ({"crm", "web", "pos"}, 4)


def test_the_setup_and_modeling_jobs(trained):
    setup, modeling = trained
    assert "Nothing to change." in setup
    assert "Model version 1" in modeling


def test_the_quick_start_resolves_every_record(quick_start):
    _, golden, health = quick_start.tables
    assert sum(row.total_entities for row in health) == RECORDS
    assert 0 < len(golden) == sum(row.cluster_count for row in health) < RECORDS
    assert "SUCCESS" in quick_start.printed and "crm:00003" in quick_start.printed


def test_the_run_jobs_are_recorded_under_their_job_runs(workspace):
    run_job("full", 51)
    run_job("incremental", 52)
    runs = workspace.table("run_history").where("startswith(run_id, 'job_') AND status LIKE 'SUCCESS%'")
    assert {run.run_id: (run.run_mode, run.entities_processed) for run in runs.collect()} == {
        "job_51": ("FULL", RECORDS),
        "job_52": ("INCR", 0),
    }


def test_a_job_that_fails_raises(spark):
    with pytest.raises(IdrError, match="no workspace `never_set_up`"):
        run_job("incremental", workspace="never_set_up")
    assert spark.range(3).count() == 3  # the session lives on


def test_the_run_notebook_obeys_the_predecessors_widgets(spark, workspace):
    widgets = {"RUN_MODE": "INCR", "RUN_ID": "by_notebook", "MAX_ITERS": "12", "DRY_RUN": "true"}
    result = json.loads(run_notebook(spark, "run", **widgets).exit)
    assert (result["run_id"], result["status"]) == ("by_notebook", "DRY_RUN_COMPLETE")


def test_the_smoke_test_passes(spark, workspace):
    printed = run_notebook(spark, "smoke_test").printed
    assert [line.split()[0] for line in printed.splitlines()] == ["ok"] * 7


def test_exploring_starts_at_the_largest_cluster(spark, workspace):
    seen = run_notebook(spark, "explore_cluster")
    clusters, matches, (golden,) = seen.tables
    assert {match.cluster_id for match in matches} == {clusters[0].resolved_id} == {golden.resolved_id}
    assert clusters[0].stable_id in seen.printed


def test_the_dashboards_queries_have_the_fields_that_it_shows(spark, workspace):
    dashboard = json.loads((ROOT / "jobs/health.lvdash.json").read_text())
    in_workspace = f" FROM {workspace.store.schema('out')}."  # as dataset_catalog and dataset_schema do
    rows = {
        dataset["name"]: spark.sql("".join(dataset["queryLines"]).replace(" FROM ", in_workspace)).head()
        for dataset in dashboard["datasets"]
    }
    assert rows["totals"].records == RECORDS
    for item in dashboard["pages"][0]["layout"]:
        query = item["widget"]["queries"][0]["query"]
        assert {field["name"] for field in query["fields"]} <= rows[query["datasetName"]].asDict().keys()


def test_metrics_are_marked_only_once_accepted(workspace, monkeypatch):
    store = workspace.store
    adopted = [{"run_id": "old", "metric_name": name, "metric_value": 4.0} for name in ("idr_a", "idr_b")]
    store.append(METRICS, store.frame(METRICS, adopted))
    count = waiting(workspace)
    monkeypatch.setattr(export, "BATCH_ROWS", count - 3)
    with serving(in_turn(Reply(), Reply(503), Reply())) as webhook:
        with pytest.raises(IdrError, match="HTTP 503"):
            run_job("export_metrics", provider="webhook", url=webhook.url)
        assert waiting(workspace) == 3
        assert "Exported 3 metrics" in run_job("export_metrics", provider="webhook", url=webhook.url)
    first, refused, second = (request.json["metrics"] for request in webhook.requests)
    assert refused == second and waiting(workspace) == 0
    assert len({metric["metric_id"] for metric in first + second}) == count
    assert [metric["run_id"] for metric in first[:2]] == ["old", "old"]
    assert export.latest_exported(store)[-1].run_id == second[-1]["run_id"]


def test_the_report_shows_the_workspace_and_none_of_its_people(workspace, capsys, monkeypatch, tmp_path):
    gathered = []

    def watched(store):
        gathered.append(gather(store))
        return gathered[0]

    monkeypatch.setattr("idr_spark.cli.commands.open_workspace", lambda arguments: workspace)
    monkeypatch.setattr("idr_spark.operations.report.gather.gather", watched)
    monkeypatch.setenv("IDR_DEBUG", "1")
    assert idr(capsys, "report", "-o", str(tmp_path / "report.html")).code == 0
    (data,), html = gathered, (tmp_path / "report.html").read_text(encoding="utf-8")
    assert sum(size.total_entities for size in data.sizes) == RECORDS
    assert sum(rule.links for rule in data.rules) == workspace.table("identity_edges_current").count()
    assert data.model_version == 1 and data.stages and data.problems
    for cluster in data.largest + data.doubtful:
        keys = {key for link in cluster.links for key in (link.left_entity_key, link.right_entity_key)}
        assert len(keys) == cluster.cluster_size
    personal = (data.largest[0].resolved_id, data.problems[0].value.lstrip("+"))
    assert all(text in render(data, show_values=True) and text not in html for text in personal)
    assert "example.com" not in html


def test_the_maintenance_job(workspace):
    assert "run_history: 0 rows expired" in run_job("maintenance")
    assert workspace.table("entity_membership").count() == RECORDS
