"""`idr submit` and `idr status --jobs`, with the real SDK against a Jobs API on loopback."""

import base64
import json
import subprocess
import sys

import pytest
from bundle_files import load_bundle
from loopback import Reply, in_turn, serving, signed_in_to
from platform_cli import idr

from idr_spark.databricks import deployment
from idr_spark.errors import IdrError
from idr_spark.operations.metrics.providers import sender_for

TOKEN = "token-for-the-stub"
THROTTLED = Reply(429, {"error_code": "REQUEST_LIMIT_EXCEEDED", "message": "Slow down"}, {"Retry-After": "1"})


def run_in(phase, outcome=None):
    state = {"life_cycle_state": phase, "result_state": outcome}
    return {"run_id": 900, "state": state, "start_time": 1_700_000_000_000, "run_page_url": "logs/900"}


class JobsApi:
    """Lists a stranger's job and the bundle's own, three to a page. Prod's have the IDs 11 to 16."""

    def __init__(self):
        self.jobs = [{"job_id": 1, "settings": {"name": "someone else's"}}]
        self.deploy("prod", 11)
        self.deploy("dev", 21)
        self.answers = {"jobs/list": self.page, "jobs/run-now": in_turn(Reply(body={"run_id": 900}))}

    def deploy(self, target, first_id, **variables):
        for job_id, job in enumerate(
            load_bundle(target, **variables)["resources"]["jobs"].values(), first_id
        ):
            self.jobs.append({"job_id": job_id, "settings": {"name": job["name"], "tags": job["tags"]}})

    def page(self, request):
        start = int(request.query.get("page_token", 0))
        more = {"next_page_token": str(start + 3)} if start + 3 < len(self.jobs) else {}
        return Reply(body={"jobs": self.jobs[start : start + 3]} | more)

    def __call__(self, request):
        if not request.path.startswith("/api/"):  # the SDK asks the host about itself
            return Reply()
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply(401, {"error_code": "UNAUTHENTICATED", "message": "Invalid access token."})
        return self.answers[request.path.split("/", 3)[3]](request)

    @property
    def started(self):
        return [request.json for request in self.server.requests if request.path.endswith("run-now")]


@pytest.fixture
def api(monkeypatch, tmp_path):
    with signed_in_to(JobsApi(), TOKEN, monkeypatch, tmp_path) as jobs:
        monkeypatch.setattr(deployment, "POLL_SECONDS", 0.01)
        yield jobs


def test_submit_finds_the_job_on_a_later_page_and_returns_at_once(api, capsys):
    outcome = idr(
        capsys, "submit", "--workspace", "idr_dev", "--run-mode", "full", "--dry-run", "--max-iters=9"
    )
    printed = json.loads(outcome.out)
    assert (outcome.code, printed["state"], printed["job"]) == (0, "submitted", "full")
    assert printed["log_url"] == f"{api.server.url}/jobs/24/runs/900"
    (started,) = api.started
    assert (started["job_id"], started["job_parameters"]) == (24, {"dry_run": "true", "max_iters": "9"})


def test_a_throttled_start_is_repeated_as_the_same_run(api, capsys):
    api.answers["jobs/run-now"] = in_turn(THROTTLED, Reply(body={"run_id": 900}))
    assert idr(capsys, "submit").code == 0
    first, second = api.started
    assert first == second and first["idempotency_token"] and first["job_id"] == 13


def test_throttling_without_end_is_one_message(api):
    api.answers["jobs/list"] = in_turn(THROTTLED)
    with pytest.raises(IdrError, match=r"Could not list the jobs.*RequestLimitExceeded"):
        deployment.Deployment(deployment.connect(retry_seconds=1)).status()


@pytest.mark.parametrize(
    ("ending", "code", "state"),
    [
        (run_in("TERMINATED", "SUCCESS"), 0, "success"),
        (run_in("TERMINATED", "FAILED"), 1, "failed"),
        (run_in("INTERNAL_ERROR"), 1, "internal_error"),
        ({"status": {"state": "TERMINATED", "termination_details": {"code": "SUCCESS"}}}, 0, "success"),
    ],
)
def test_wait_follows_the_run_to_its_end(api, capsys, ending, code, state):
    runs = (run_in("QUEUED"), run_in("RUNNING"), run_in("WAITING_FOR_RETRY", "FAILED"), ending)
    api.answers["jobs/runs/get"] = in_turn(*(Reply(body=run) for run in runs))
    outcome = idr(capsys, "submit", "modeling", "--wait")
    printed = json.loads(outcome.out)
    assert (outcome.code, printed["state"], printed["complete"]) == (code, state, True)


def test_a_timeout_leaves_the_job_running(api, capsys):
    api.answers["jobs/runs/get"] = in_turn(Reply(body=run_in("RUNNING")))
    outcome = idr(capsys, "submit", "--timeout", "1")
    assert outcome.code == 1 and "goes on: logs/900" in outcome.err


def test_two_deployments_need_a_choice(api, capsys):
    api.deploy("dev", 31, workspace="idr")
    outcome = idr(capsys, "submit")
    assert outcome.code == 1 and "33: " in outcome.err and "13: " in outcome.err
    assert idr(capsys, "submit", "--target", "prod").code == idr(capsys, "submit", "--job-id", "33").code == 0
    assert [started["job_id"] for started in api.started] == [13, 33]


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--workspace", "other"], "--workspace idr_dev --catalog main --target dev"),
        (["--job-id", "1"], "No `incremental` job with the ID 1"),
        (["setup", "--dry-run"], "takes no --dry-run"),
        (["incremental", "--run-mode", "FULL"], "does not run in the mode FULL"),
        (["-c", "idr.yml"], "under /Workspace or /Volumes"),
    ],
)
def test_a_mistake_starts_nothing(api, capsys, argv, message):
    outcome = idr(capsys, "submit", *argv)
    assert (outcome.code, api.started) == (1, [])
    assert message in outcome.err


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (
            Reply(403, {"error_code": "PERMISSION_DENIED", "message": "Needs Manage Run."}),
            "Needs Manage Run.",
        ),
        (Reply(500, {"error_code": "INTERNAL_ERROR", "message": "It broke."}), "It broke."),
        (Reply(502, b"Bad gateway"), "refused to start"),
        (Reply(200, b"<html>Sign in</html>"), "no usable answer"),
    ],
)
def test_a_refusal_is_one_line_without_the_token(api, capsys, reply, message):
    api.answers["jobs/run-now"] = in_turn(reply)
    outcome = idr(capsys, "submit")
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert message in outcome.err and TOKEN not in outcome.err


def test_wrong_or_missing_credentials(api, capsys, monkeypatch):
    monkeypatch.setenv("DATABRICKS_TOKEN", "expired-token")
    said = idr(capsys, "submit").err
    assert "Invalid access token" in said and "expired-token" not in said
    monkeypatch.delenv("DATABRICKS_TOKEN")
    assert "Cannot sign in" in idr(capsys, "status", "--jobs").err


def test_status_shows_each_jobs_latest_run(api, capsys):
    latest = {"13": run_in("RUNNING"), "14": run_in("TERMINATED", "FAILED")}

    def runs(request):
        run = latest.get(request.query["job_id"])
        return Reply(body={"runs": [run], "next_page_token": "older"} if run else {})

    api.answers["jobs/runs/list"] = runs
    jobs = {job["job"]: job for job in json.loads(idr(capsys, "status", "--jobs", "--json").out)["jobs"]}
    shown = {key: (job["state"], job["complete"], job["log_url"]) for key, job in jobs.items()}
    assert len(shown) == 6
    assert shown["incremental"] == ("running", False, "logs/900")
    assert shown["full"] == ("failed", True, "logs/900")
    assert shown["setup"] == ("never_run", False, f"{api.server.url}/jobs/11")
    assert jobs["full"]["started_at"] == "2023-11-14T22:13:20+00:00"
    assert "logs/900" in idr(capsys, "status", "--jobs").out


def test_submit_and_job_status_need_no_spark(api):
    api.answers["jobs/runs/list"] = in_turn(Reply())
    script = (
        "import sys; sys.modules['pyspark'] = None;"
        "from idr_spark.cli import arguments, main; arguments.parser();"
        "assert not {'pydantic', 'databricks.sdk', 'jinja2'} & set(sys.modules);"
        "sys.exit(main.main(['submit']) or main.main(['status', '--jobs']))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "submitted" in done.stdout and "never_run" in done.stdout


def test_a_webhooks_url_can_come_from_a_secret_scope(api):
    with serving(in_turn(Reply())) as webhook:
        value = base64.b64encode(f"{webhook.url}/hook".encode()).decode()
        missing = Reply(404, {"error_code": "RESOURCE_DOES_NOT_EXIST", "message": "No such secret"})
        api.answers["secrets/get"] = in_turn(Reply(body={"key": "url", "value": value}), missing)
        sender_for("webhook", "secrets/idr/url")([])
    assert [request.path for request in webhook.requests] == ["/hook"]
    with pytest.raises(IdrError, match=r"secrets/idr/gone.*no such scope or key"):
        sender_for("webhook", "secrets/idr/gone")
