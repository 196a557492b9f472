"""The job's parameters, and how it ends. test_on_spark.py runs its tasks for real."""

import traceback
from unittest.mock import Mock, create_autospec

import pytest

from idr_spark.databricks import job
from idr_spark.databricks.parameters import parse_parameters
from idr_spark.errors import IdrError, RunError


@pytest.mark.parametrize(
    "argv",
    [
        ["--run_mode=FULL", "--dry_run=true", "--max_iters=5"],
        ["--run-mode", "full", "--dry-run", "--max-iters", "5"],
        ["--RUN_MODE=Full", "--DRY_RUN=True", "--MAX_ITERS= 5 ", "--run_id=", "--config", "", "--catalog"],
    ],
)
def test_every_spelling_means_the_same(argv):
    given = parse_parameters(argv).model_dump(exclude_defaults=True)
    assert given == {"run_mode": "FULL", "dry_run": True, "max_iters": 5}


def test_another_tasks_keys_are_passed_over_by_name(capsys):
    given = parse_parameters(["--task=export-metrics", "--run_mode=FULL", "--slack_token=hush"])
    assert given.task == "export_metrics"
    said = capsys.readouterr().err
    assert "slack_token" in said and "hush" not in said


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["run"], "only named parameters"),
        (["--task=publish"], "task: .*'setup'"),
        (["--dry_run=perhaps", "--max_iters=0"], "dry_run: .*; max_iters: "),
        (["--dryrun=true"], "did you mean `dry_run`"),
    ],
)
def test_a_mistake_raises_before_spark_is_touched(argv, message, session):
    with pytest.raises(IdrError, match=message):
        job.main(argv)
    assert session.mock_calls == []


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(job, "SparkSession", Mock())
    return job.SparkSession


@pytest.fixture
def workspace(monkeypatch, session):
    monkeypatch.setattr(job, "Workspace", create_autospec(job.Workspace))
    return job.Workspace.return_value


def test_success_returns_and_leaves_the_session_alone(workspace, session, monkeypatch):
    monkeypatch.setattr("sys.argv", ["idr-job", "--catalog=shop", "--run_id=job_7", "--accept_changes=true"])
    assert job.main() is None
    spark = session.builder.getOrCreate.return_value
    job.Workspace.assert_called_once_with(spark, "idr", "shop")
    workspace.run.assert_called_once_with(
        "INCR", dry_run=False, config=None, run_id="job_7", max_iters=None, accept_changes=True
    )
    assert spark.mock_calls == []


@pytest.mark.parametrize("wrapped", [True, False])
def test_failure_raises_without_the_row_that_spark_quoted(workspace, wrapped):
    cause = RuntimeError("[CAST_INVALID_INPUT] The value 'ada@example.com' cannot be cast")
    failure = RunError("The run failed.")
    failure.__cause__ = cause
    workspace.run.side_effect = failure if wrapped else cause
    with pytest.raises(IdrError) as raised:
        job.main([])
    assert "ada@example.com" not in "".join(traceback.format_exception(raised.value))


def test_debug_keeps_sparks_own_error(workspace):
    workspace.maintain.side_effect = RuntimeError("in full")
    with pytest.raises(RuntimeError, match="in full"):
        job.main(["--task=maintain", "--debug"])
