"""The bundle's files, for every choice that they offer. The Databricks CLI itself does not run here."""

import json
import tomllib

import pytest
from bundle_files import ROOT, load_bundle, task_arguments
from databricks.bundles.dashboards import Dashboard
from databricks.bundles.jobs import Job

from idr_spark.cli.platform_commands import JOBS
from idr_spark.config.files import load_config
from idr_spark.databricks.parameters import parse_parameters
from idr_spark.demo.retail import sample_config

CLASSIC = {"jobs/serverless.yml": "jobs/classic.yml"}
TRIGGERED = {"jobs/on_schedule.yml": "jobs/on_table_update.yml"}


@pytest.fixture(params=["dev", "prod"])
def target(request):
    return request.param


def jobs_of(*arguments, **variables):
    return load_bundle(*arguments, **variables)["resources"]["jobs"]


@pytest.mark.parametrize("swap", [{}, CLASSIC, TRIGGERED, CLASSIC | TRIGGERED])
def test_every_job_is_valid_runs_alone_retries_and_tells_of_failure(target, swap):
    jobs = jobs_of(target, swap)
    assert jobs.keys() == JOBS.keys()
    for key, definition in jobs.items():
        job = Job.from_dict(definition)
        assert (job.max_concurrent_runs, job.tags["idr_job"], job.tags["idr_target"]) == (1, key, target)
        assert job.email_notifications.on_failure == ["deployer@example.com"]
        assert not (job.schedule and job.trigger)
        assert not job.schedule or len(job.schedule.quartz_cron_expression.split()) == 6
        for task in job.tasks:
            assert task.max_retries == 2
            assert task.python_wheel_task.named_parameters and not task.python_wheel_task.parameters


def test_the_validator_would_notice_a_misspelt_field():
    with pytest.raises(ValueError, match="max_concurent_runs"):
        Job.from_dict(jobs_of()["full"] | {"max_concurent_runs": 1})


def test_serverless_tasks_name_an_environment_that_has_the_wheel(target):
    for job in jobs_of(target).values():
        (environment,), (task,) = job["environments"], job["tasks"]
        assert task["environment_key"] == environment["environment_key"]
        assert "../dist/*.whl" in environment["spec"]["dependencies"]
        assert int(environment["spec"]["environment_version"]) >= 4
        assert not {"libraries", "job_cluster_key"} & task.keys()


def test_classic_tasks_name_a_cluster_and_install_the_wheel(target):
    for job in jobs_of(target, CLASSIC).values():
        (cluster,), (task,) = job["job_clusters"], job["tasks"]
        assert task["job_cluster_key"] == cluster["job_cluster_key"]
        assert {"whl": "../dist/*.whl"} in task["libraries"]
        assert "environment_key" not in task and "environments" not in job


def test_the_incremental_run_is_scheduled_or_triggered(target):
    assert jobs_of(target)["incremental"]["schedule"]["quartz_cron_expression"] == "0 0 * * * ?"
    trigger = jobs_of(target, TRIGGERED, catalog="shop")["incremental"]["trigger"]["table_update"]
    sources = load_config(ROOT / "conf/idr.yml").sources
    assert trigger["table_names"] == [f"shop.{source.table_fqn}" for source in sources]


def test_dev_and_prod_do_not_share_a_workspace():
    assert [jobs_of(name)["full"]["tags"]["idr_workspace"] for name in ("dev", "prod")] == ["idr_dev", "idr"]


def test_tasks_call_an_entry_point_that_the_wheel_has():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for job in jobs_of().values():
        wheel = job["tasks"][0]["python_wheel_task"]
        assert wheel["package_name"] == project["name"]
        assert project["scripts"][wheel["entry_point"]] == "idr_spark.databricks.job:main"


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("setup", {"task": "setup", "config": f"{ROOT}/conf/idr.yml"}),
        ("modeling", {"task": "modeling"}),
        ("incremental", {"run_id": "job_41"}),
        ("full", {"run_mode": "FULL", "run_id": "job_41"}),
        ("maintenance", {"task": "maintain"}),
        ("export_metrics", {"task": "export_metrics"}),
    ],
)
def test_the_entry_point_understands_each_task(job, expected, capsys):
    given = parse_parameters(task_arguments(jobs_of(catalog="shop", workspace="people")[job]))
    assert given.model_dump(exclude_defaults=True) == {"catalog": "shop", "workspace": "people"} | expected
    assert capsys.readouterr().err == ""  # no key was passed over


def test_submit_sets_only_parameters_that_the_jobs_declare():
    for key, job in jobs_of().items():
        assert set(JOBS[key]) <= {parameter["name"] for parameter in job.get("parameters", [])}


def test_the_dashboard_shows_fields_that_its_datasets_have():
    resource = Dashboard.from_dict(load_bundle(catalog="shop")["resources"]["dashboards"]["health"])
    assert (resource.dataset_catalog, resource.dataset_schema) == ("shop", "idr_out")
    dashboard = json.loads((ROOT / "jobs" / resource.file_path).read_text())
    queries = {dataset["name"]: "".join(dataset["queryLines"]) for dataset in dashboard["datasets"]}
    for item in dashboard["pages"][0]["layout"]:
        query, encodings = item["widget"]["queries"][0]["query"], item["widget"]["spec"]["encodings"]
        names = {field["name"] for field in query["fields"]}
        assert names == {shown["fieldName"] for shown in encodings.get("columns", encodings.values())}
        assert all(name in queries[query["datasetName"]] for name in names)


def test_the_sample_configuration_is_the_demos():
    assert load_config(ROOT / "conf/idr.yml") == load_config(sample_config("idr_sample"))
