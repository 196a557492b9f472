"""The subcommands that reach beyond the workspace: submit, job status, export-metrics and report.

The grammar is built for every `idr --help`, so anything heavy is imported where it is used.
"""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from idr_spark.cli import output
from idr_spark.cli.options import add_run_options, positive
from idr_spark.errors import IdrError

if TYPE_CHECKING:
    from idr_spark.databricks.deployment import Deployment
    from idr_spark.store.store import Store

RUN_PARAMETERS = ("config", "dry_run", "run_id", "max_iters", "accept_changes")

# The bundle's jobs, with the parameters of each that `submit` can set.
JOBS: dict[str, tuple[str, ...]] = {
    "setup": ("config",),
    "modeling": ("config",),
    "incremental": RUN_PARAMETERS,
    "full": RUN_PARAMETERS,
    "maintenance": (),
    "export_metrics": (),
}
JOB_OF_MODE = {"INCR": "incremental", "FULL": "full"}
SCRAPE_INTERVAL_SECONDS = 60


def add_arguments(command: Any) -> None:
    _add_submit(command("submit", "start a job that the bundle deployed to Databricks"))
    _add_export(command("export-metrics", "send the runs' metrics to a monitoring system"))

    page = command("report", "write one HTML page on runs, clusters, rules and the model")
    page.add_argument("-o", "--output", default="report.html", metavar="FILE", help="default: %(default)s")
    page.add_argument("--show-values", action="store_true", help="do not mask keys and identifier values")
    page.set_defaults(handler=report)


def add_job_status_arguments(status: ArgumentParser) -> None:
    """Gives `idr status` its `--jobs`, which takes the command over so that Spark never starts."""
    status.add_argument(
        "--jobs",
        action="store_const",
        dest="handler",
        const=show_jobs,
        help="show each Databricks job's state and log link instead; needs no Spark",
    )
    _add_deployment(status)


def _add_deployment(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("Databricks")
    group.add_argument("--profile", help="a profile of ~/.databrickscfg")
    group.add_argument("--target", help="the bundle's target, where several are deployed")


def _add_submit(parser: ArgumentParser) -> None:
    parser.add_argument("job", nargs="?", choices=list(JOBS), help="default: incremental")
    parser.add_argument("--run-mode", type=str.upper, choices=list(JOB_OF_MODE), help="names the job too")
    parser.add_argument("-c", "--config", metavar="PATH", help="a configuration on Databricks to apply first")
    add_run_options(parser)
    parser.add_argument("--wait", action="store_true", help="wait for the end, and fail if the job does")
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help="wait, but only so long")
    parser.add_argument("--job-id", type=positive, metavar="ID", help="where several jobs fit")
    _add_deployment(parser)
    parser.set_defaults(handler=submit)


def _add_export(parser: ArgumentParser) -> None:
    providers = ["stdout", "webhook", "prometheus", "pushgateway", "datadog"]
    secret = "or a reference to it: env/NAME, secrets/SCOPE/KEY"
    parser.add_argument("--provider", "--exporter", choices=providers, default="stdout")
    parser.add_argument("--url", "--webhook-url", help=f"where to send, {secret}")
    parser.add_argument("--datadog-api-key", metavar="KEY", help=f"{secret}; default: $DD_API_KEY")
    parser.add_argument("--host", default="127.0.0.1", help="to be scraped at; default: %(default)s")
    parser.add_argument("--port", "--prometheus-port", type=int, default=9090, help="default: %(default)s")
    parser.add_argument("--run-id", metavar="ID", help="only this run's metrics")
    parser.add_argument("--interval", type=positive, metavar="SECONDS", help="keep exporting, this often")
    parser.add_argument(
        "--once", action="store_true", help="stop after one export, even as a scrape endpoint"
    )
    parser.set_defaults(handler=export_metrics)


def submit(arguments: Namespace) -> None:
    job = arguments.job or JOB_OF_MODE[arguments.run_mode or "INCR"]
    if arguments.run_mode and job != JOB_OF_MODE[arguments.run_mode]:
        raise IdrError(f"The job `{job}` does not run in the mode {arguments.run_mode}.")
    parameters = _job_parameters(arguments, job)
    deployment = _deployment(arguments)
    run = deployment.submit(job, parameters, arguments.job_id)
    if not (arguments.wait or arguments.timeout):
        output.print_json(asdict(run))
        return
    print(f"Submitted. Waiting for {run.log_url}", file=sys.stderr, flush=True)
    run = deployment.wait(run, arguments.timeout)
    output.print_json(asdict(run))
    if not run.complete:
        raise IdrError(f"The job has not ended after {arguments.timeout} s, and goes on: {run.log_url}")
    if run.state != "success":
        raise IdrError(f"The job ended as {run.state}: {run.log_url}")


def _job_parameters(arguments: Namespace, job: str) -> dict[str, str]:
    given = {name: value for name in RUN_PARAMETERS if (value := getattr(arguments, name))}
    if unusable := [f"--{name.replace('_', '-')}" for name in given if name not in JOBS[job]]:
        raise IdrError(f"The job `{job}` takes no {' or '.join(unusable)}.")
    if not given.get("config", "/").startswith("/"):
        raise IdrError("The job reads --config on Databricks: give a path under /Workspace or /Volumes.")
    return {name: "true" if value is True else str(value) for name, value in given.items()}


def job_status(arguments: Namespace) -> list[dict[str, Any]]:
    """The state and log link of each deployed job's latest run."""
    return [asdict(run) for run in _deployment(arguments).status()]


def show_jobs(arguments: Namespace) -> None:
    jobs = job_status(arguments)
    if arguments.json:
        output.print_json({"workspace": arguments.workspace, "jobs": jobs})
    else:
        columns = ("job", "target", "state", "started_at", "log_url")
        output.print_table({name: job[name] or "" for name in columns} for job in jobs)


def _deployment(arguments: Namespace) -> "Deployment":
    from idr_spark.databricks.deployment import Deployment, connect

    return Deployment(connect(arguments.profile), arguments.workspace, arguments.catalog, arguments.target)


def export_metrics(arguments: Namespace) -> None:
    """The sender is made first, so that a missing key is reported before Spark starts."""
    from idr_spark.operations.metrics.providers import sender_for

    if arguments.provider == "prometheus":
        _serve_metrics(arguments)
        return
    send = sender_for(arguments.provider, arguments.url, arguments.datadog_api_key)
    store = _store(arguments)
    from idr_spark.operations.metrics import export

    interval = None if arguments.once else arguments.interval
    _repeat(lambda: export.export_metrics(store, send, arguments.run_id), interval)


def _serve_metrics(arguments: Namespace) -> None:
    from idr_spark.operations.metrics.providers import scrape_endpoint

    if arguments.url:
        raise IdrError("The provider prometheus waits to be scraped; to push to a --url, use pushgateway.")
    with closing(scrape_endpoint(arguments.host, arguments.port)) as endpoint:
        store = _store(arguments)
        from idr_spark.operations.metrics import export

        endpoint.show(export.latest_exported(store))
        print(f"Serving http://{arguments.host}:{endpoint.port}/metrics", file=sys.stderr, flush=True)
        interval = None if arguments.once else arguments.interval or SCRAPE_INTERVAL_SECONDS
        _repeat(lambda: export.export_metrics(store, endpoint, arguments.run_id), interval)


def _repeat(export: Callable[[], int], interval: int | None) -> None:
    """Once without an interval. With one, a receiver that is down is tried again the next time."""
    from idr_spark.operations.metrics.metric import ExportError

    while interval:
        try:
            if count := export():
                print(f"Exported {count:,} metrics.", file=sys.stderr)
        except ExportError as error:
            print(f"warning: {error}", file=sys.stderr)
        time.sleep(interval)
    print(f"Exported {export():,} metrics.", file=sys.stderr)


def report(arguments: Namespace) -> None:
    path = output.writable(arguments.output)
    from idr_spark.cli.commands import open_workspace

    path.write_text(open_workspace(arguments).report(arguments.show_values), encoding="utf-8")
    print(f"Wrote {path}.")


def _store(arguments: Namespace) -> "Store":
    from idr_spark.cli import commands

    return commands.open_workspace(arguments).store
