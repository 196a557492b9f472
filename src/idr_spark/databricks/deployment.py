"""Starts and watches the jobs that the bundle deployed. It needs no Spark.

Jobs are found by their tags, since development mode changes their names.
"""

import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from databricks.sdk import WorkspaceClient
from databricks.sdk.config import Config
from databricks.sdk.errors import DatabricksError
from databricks.sdk.service.jobs import BaseRun, Run

from idr_spark.errors import IdrError
from idr_spark.threads import in_parallel

RETRY_SECONDS = 60  # the SDK's own five minutes are too long for someone at a terminal
POLL_SECONDS = 10.0
ENDED = ("TERMINATED", "SKIPPED", "INTERNAL_ERROR")


@dataclass(frozen=True)
class Job:
    job: str  # its key in the bundle
    job_id: int
    name: str
    workspace: str
    catalog: str
    target: str


@dataclass(frozen=True)
class JobRun:
    job: str
    job_id: int
    target: str
    state: str  # submitted, never_run, or Databricks' own word in lower case
    log_url: str
    run_id: int | None = None
    complete: bool = False
    started_at: str | None = None
    message: str | None = None


def connect(profile: str | None = None, retry_seconds: int = RETRY_SECONDS) -> WorkspaceClient:
    """Signs in as the Databricks CLI does: by a profile, or by DATABRICKS_HOST and its companions."""
    try:
        return WorkspaceClient(config=Config(profile=profile, retry_timeout_seconds=retry_seconds))
    except ValueError:  # the SDK's text lists the settings that it found
        raise IdrError(
            "Cannot sign in to Databricks. Run `databricks auth login` and name the --profile, "
            "or set DATABRICKS_HOST and DATABRICKS_TOKEN."
        ) from None


class Deployment:
    """The deployed jobs of one workspace. A catalog or a bundle target narrows them."""

    def __init__(
        self,
        client: WorkspaceClient,
        workspace: str = "idr",
        catalog: str | None = None,
        target: str | None = None,
    ) -> None:
        self._client = client
        given = {"workspace": workspace, "catalog": catalog, "target": target}
        self._wanted = {name: value.lower() for name, value in given.items() if value}

    def jobs(self) -> list[Job]:
        with _explained("list the jobs"):
            deployed = list(self._tagged_jobs())
        found = [
            job
            for job in deployed
            if all(getattr(job, name).lower() == value for name, value in self._wanted.items())
        ]
        if found:
            return sorted(found, key=lambda job: (job.target, job.job, job.job_id))
        others = sorted(
            {f"--workspace {j.workspace} --catalog {j.catalog} --target {j.target}" for j in deployed}
        )
        hint = f"There are jobs for: {'; '.join(others)}." if others else "Run `databricks bundle deploy`."
        wanted = ", ".join(f"{name} `{value}`" for name, value in self._wanted.items())
        raise IdrError(f"No job that you may see is deployed for {wanted}. {hint}")

    def submit(self, key: str, parameters: Mapping[str, str], job_id: int | None = None) -> JobRun:
        """Returns at once. A job that is already running queues this run."""
        job = self._only(key, job_id)
        with _explained(f"start the job {job.name}"):
            # With the token, a request that the SDK repeats still starts one run.
            started = self._client.jobs.run_now(
                job.job_id, job_parameters=dict(parameters) or None, idempotency_token=uuid.uuid4().hex
            )
        url = f"{self._job_url(job)}/runs/{started.run_id}"
        return JobRun(job.job, job.job_id, job.target, "submitted", url, started.run_id)

    def wait(self, run: JobRun, timeout_seconds: float | None = None) -> JobRun:
        """The run when it has ended, or as it stands when the time is up."""
        assert run.run_id is not None
        deadline = time.monotonic() + (float("inf") if timeout_seconds is None else timeout_seconds)
        while True:
            with _explained(f"follow the run, which goes on at {run.log_url}"):
                latest = _as_reported(run, self._client.jobs.get_run(run.run_id))
            remaining = deadline - time.monotonic()
            if latest.complete or remaining <= 0:
                return latest
            time.sleep(min(POLL_SECONDS, remaining))

    def status(self) -> list[JobRun]:
        """The latest run of each job."""
        return list(in_parallel(self._latest_run, self.jobs()).values())

    def _tagged_jobs(self) -> Iterator[Job]:
        for listed in self._client.jobs.list(limit=100):
            settings = listed.settings
            if listed.job_id and settings and settings.tags and "idr_job" in settings.tags:
                where = (settings.tags.get(f"idr_{name}", "") for name in ("workspace", "catalog", "target"))
                yield Job(settings.tags["idr_job"], listed.job_id, settings.name or "", *where)

    def _only(self, key: str, job_id: int | None) -> Job:
        found = [job for job in self.jobs() if job.job == key and job_id in (None, job.job_id)]
        if not found:
            with_id = f" with the ID {job_id}" if job_id else ""
            raise IdrError(f"No `{key}` job{with_id} is deployed; `idr status --jobs` lists those that are.")
        if len(found) > 1:
            choices = "; ".join(f"{job.job_id}: {job.name} ({job.target}, {job.catalog})" for job in found)
            raise IdrError(f"Several jobs fit. Choose by --target, --catalog or --job-id. {choices}")
        return found[0]

    def _latest_run(self, job: Job) -> JobRun:
        with _explained(f"list the runs of {job.name}"):
            latest = next(iter(self._client.jobs.list_runs(job_id=job.job_id, limit=1)), None)
        never_run = JobRun(job.job, job.job_id, job.target, "never_run", self._job_url(job))
        return _as_reported(never_run, latest) if latest else never_run

    def _job_url(self, job: Job) -> str:
        return f"{self._client.config.host}/jobs/{job.job_id}"


def _as_reported(known: JobRun, run: Run | BaseRun) -> JobRun:
    phase, outcome, message = _state_of(run)
    started = datetime.fromtimestamp(run.start_time // 1000, UTC).isoformat() if run.start_time else None
    return replace(
        known,
        state=(outcome if outcome and phase in ENDED else phase).lower(),
        complete=phase in ENDED,
        run_id=run.run_id,
        log_url=run.run_page_url or known.log_url,
        started_at=started,
        message=message or None,
    )


def _state_of(run: Run | BaseRun) -> tuple[str, str | None, str | None]:
    """The phase, the outcome and a message. The API is replacing `state` by `status`."""
    if run.state:
        old = run.state.as_dict()
        return old.get("life_cycle_state", "UNKNOWN"), old.get("result_state"), old.get("state_message")
    new = run.status.as_dict() if run.status else {}
    ending = new.get("termination_details", {})
    return new.get("state", "UNKNOWN"), ending.get("code"), ending.get("message")


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except DatabricksError as error:
        # What follows the message proper is the SDK's settings, or its log of the request.
        said = str(error).partition("Config: ")[0].partition(" Request log:")[0].strip()
        raise IdrError(f"Databricks refused to {action}: {said[:300]}") from None
    except (OSError, ValueError) as error:  # a timeout after the SDK's retries, or a reply that isn't JSON
        cause = type(error.__cause__ or error).__name__
        raise IdrError(f"Could not {action}: Databricks gave no usable answer ({cause}).") from None
