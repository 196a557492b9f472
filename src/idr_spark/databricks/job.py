"""`idr-job`, the entry point of a Databricks wheel task or of spark-submit.

It returns on success and raises on failure: Databricks ignores a return value, and takes any SystemExit
for a failure. The Spark session is the platform's, so it is neither configured nor stopped here.
"""

import sys
from collections.abc import Callable, Sequence

from pyspark.sql import SparkSession

from idr_spark.databricks.parameters import Parameters, Task, parse_parameters
from idr_spark.errors import IdrError
from idr_spark.operations.metrics.export import export_metrics
from idr_spark.operations.metrics.providers import sender_for
from idr_spark.spark_errors import describe
from idr_spark.workspace import Workspace


def main(argv: Sequence[str] | None = None) -> None:
    given = parse_parameters(sys.argv[1:] if argv is None else argv)
    try:
        workspace = Workspace(SparkSession.builder.getOrCreate(), given.workspace, given.catalog)
        print(TASKS[given.task](workspace, given))
    except Exception as error:
        if given.debug:
            raise
        # The job's log would show the cause, and Spark's own messages quote rows.
        raise (error if isinstance(error, IdrError) else IdrError(describe(error))) from None


def _setup(workspace: Workspace, given: Parameters) -> str:
    if given.config:
        return str(workspace.apply(given.config, given.replace))
    workspace.create()
    return f"The tables of the workspace {given.workspace} are in place."


def _modeling(workspace: Workspace, given: Parameters) -> str:
    return str(workspace.train(given.config))


def _run(workspace: Workspace, given: Parameters) -> str:
    options = given.model_dump(include={"dry_run", "config", "run_id", "max_iters", "accept_changes"})
    return str(workspace.run(given.run_mode, **options))


def _maintain(workspace: Workspace, given: Parameters) -> str:
    return "\n".join(
        f"{t.table}: {t.rows_expired:,} rows expired, {t.files_before:,} files to {t.files_after:,}"
        for t in workspace.maintain()
    )


def _export_metrics(workspace: Workspace, given: Parameters) -> str:
    sender = sender_for(given.provider, given.url, given.datadog_api_key)
    return f"Exported {export_metrics(workspace.store, sender):,} metrics."


TASKS: dict[Task, Callable[[Workspace, Parameters], str]] = {
    "setup": _setup,
    "modeling": _modeling,
    "run": _run,
    "maintain": _maintain,
    "export_metrics": _export_metrics,
}
