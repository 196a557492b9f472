"""Each sender with its real client, against servers on loopback."""

import base64
import re
import shutil
import socket
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock
from urllib.request import urlopen

import pytest
from loopback import Reply, in_turn, serving
from platform_cli import idr
from prometheus_client.parser import text_string_to_metric_families

from idr_spark.cli import platform_commands
from idr_spark.operations.metrics.metric import ExportError, Metric, metric_from
from idr_spark.operations.metrics.prometheus import ScrapeEndpoint
from idr_spark.operations.metrics.providers import sender_for

NOW = datetime.now(UTC).replace(microsecond=0)
SECRET = "hush-hush"
ACCEPTED = Reply(202, {"errors": []})


def run_metrics(edges, minutes_ago=0, status="SUCCESS", workspace="idr"):
    dimensions, at = {"workspace": workspace, "status": status}, NOW - timedelta(minutes=minutes_ago)
    return [
        Metric(f"e{edges}", "idr_edges_created", float(edges), "counter", dimensions, f"run_{edges}", at),
        Metric(
            f"f{edges}", "idr_run_failed", float(status == "FAILED"), "gauge", dimensions, f"run_{edges}", at
        ),
    ]


def scraped(url):
    with urlopen(f"{url}/metrics", timeout=5) as reply:
        families = text_string_to_metric_families(reply.read().decode())
    samples = [sample for family in families for sample in family.samples if sample.name.startswith("idr_")]
    assert not any("run_id" in sample.labels for sample in samples)
    return {(s.name, s.labels["workspace"], s.labels.get("status") or None): s.value for s in samples}


@pytest.mark.parametrize("dimensions", [None, "not json", "[1]"])
def test_a_predecessors_row_is_printed(capsys, dimensions):
    row = {"metric_id": "a", "run_id": "r1", "metric_name": "idr_x", "metric_value": 2.0}
    empty = {"metric_type": None, "dimensions": dimensions, "recorded_at": None}
    sender_for("stdout")([metric_from(row | empty, "idr")])
    assert capsys.readouterr().out == '[unknown] idr_x=2.0 type=gauge run_id=r1 dims={"workspace": "idr"}\n'


def test_the_webhook_gets_the_predecessors_document(monkeypatch):
    with serving(in_turn(Reply(204, b""))) as server:
        monkeypatch.setenv("HOOK", server.url.replace("//", "//ops:p%40ss@") + "/in?team=7")
        sender_for("webhook", "{{env/HOOK}}")(run_metrics(5))
    (request,) = server.requests
    assert (request.method, request.path, request.query) == ("POST", "/in", {"team": "7"})
    assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'ops:p@ss').decode()}"
    assert (list(request.json), request.json["metrics_count"]) == (
        ["timestamp", "metrics_count", "metrics"],
        2,
    )
    assert request.json["metrics"][0] == {
        "metric_id": "e5",
        "name": "idr_edges_created",
        "value": 5.0,
        "type": "counter",
        "dimensions": {"workspace": "idr", "status": "SUCCESS"},
        "run_id": "run_5",
        "recorded_at": NOW.isoformat(),
    }


@pytest.mark.parametrize(
    ("provider", "reply", "message"),
    [
        ("webhook", Reply(500, {"echo": SECRET}), "HTTP 500"),
        ("webhook", Reply(302, headers={"Location": "/sign-in"}), "HTTP 302"),
        ("webhook", Reply(0), "could not be reached"),
        ("pushgateway", Reply(400, {"echo": SECRET}), "HTTP 400"),
        ("pushgateway", Reply(0), "could not be reached"),
        ("datadog", Reply(403, {"errors": [f"{SECRET} is no key"]}), "HTTP 403"),
        ("datadog", Reply(202, {"errors": ["a point is malformed"]}), "1 error"),
        ("datadog", Reply(0), "could not be reached"),
    ],
)
def test_a_refusal_raises_and_tells_no_secret(provider, reply, message, monkeypatch, caplog):
    monkeypatch.setattr("idr_spark.operations.metrics.datadog.RETRIES", 1)
    with serving(in_turn(reply, reply if provider == "datadog" else Reply())) as server:
        send = sender_for(provider, server.url if provider == "datadog" else f"{server.url}/{SECRET}", SECRET)
        with pytest.raises(ExportError, match=message) as raised:
            send(run_metrics(5))
    assert SECRET not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_datadog_gets_typed_series_after_throttling(monkeypatch):
    monkeypatch.setenv("DD_API_KEY", SECRET)
    with serving(in_turn(Reply(429, {"errors": []}, {"X-RateLimit-Reset": "0"}), ACCEPTED)) as server:
        sender_for("datadog", server.url)(run_metrics(5, minutes_ago=1))
    _, request = server.requests
    assert (request.path, request.headers["DD-API-KEY"]) == ("/api/v2/series", SECRET)
    tags, second = ["status:SUCCESS", "workspace:idr"], int(NOW.timestamp()) - 60
    assert request.json["series"] == [
        {"metric": name, "tags": tags, "points": [{"timestamp": second, "value": value}]} | kind
        for name, value, kind in [
            ("idr_edges_created", 5.0, {"type": 1, "interval": 1}),
            ("idr_run_failed", 0.0, {"type": 3}),
        ]
    ]


def test_counts_too_old_for_datadog_are_moved_up_and_none_is_lost():
    with serving(in_turn(ACCEPTED)) as server:
        sender_for("datadog", server.url, SECRET)(run_metrics(5, 600) + run_metrics(7, 120))
    (point,) = server.requests[0].json["series"][0]["points"]
    assert point["value"] == 12 and time.time() - point["timestamp"] < 3600


@pytest.fixture
def pushgateway():
    program = shutil.which("prometheus-pushgateway") or shutil.which("pushgateway")
    if not program:
        pytest.skip("no Pushgateway is installed (Debian: prometheus-pushgateway)")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [program, f"--web.listen-address={address}", "--persistence.file="]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        for _ in range(200):
            with suppress(OSError), urlopen(f"http://{address}/-/ready", timeout=5):
                break
            time.sleep(0.05)
        yield f"http://{address}"
        process.terminate()


def test_a_real_pushgateway_holds_each_workspaces_latest_run(pushgateway):
    push = sender_for("pushgateway", pushgateway)
    odd = Metric("o", "9 lives", 1.0, "gauge", {"workspace": "other", "a-b": 'say "hi"\n'}, None, None)
    push([*run_metrics(3, 20), *run_metrics(5, 10), odd])
    push(run_metrics(0, status="FAILED"))
    assert scraped(pushgateway) == {
        ("idr_edges_created", "idr", "FAILED"): 0,
        ("idr_run_failed", "idr", "FAILED"): 1,
        ("idr_last_run_timestamp_seconds", "idr", None): NOW.timestamp(),
        ("idr_last_success_timestamp_seconds", "idr", None): NOW.timestamp() - 600,
        ("idr_9_lives", "other", None): 1,
    }


def test_scraped_metrics_are_accepted_only_by_a_scrape():
    with closing(ScrapeEndpoint("127.0.0.1", 0, wait_seconds=0.5)) as endpoint, ThreadPoolExecutor() as pool:
        url = f"http://127.0.0.1:{endpoint.port}"
        assert scraped(url) == {}
        with pytest.raises(ExportError, match="Nothing scraped"):
            endpoint(run_metrics(3))
        sending = pool.submit(endpoint, run_metrics(5))
        while not sending.done():
            values = scraped(url)
        sending.result()
        assert values["idr_edges_created", "idr", "SUCCESS"] == 5
        with pytest.raises(ExportError, match="Cannot listen"):
            ScrapeEndpoint("127.0.0.1", endpoint.port)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--provider", "webhook"], "needs a --url"),
        (["--exporter", "webhook", "--webhook-url", SECRET], "starts with http"),
        (["--provider", "webhook", "--url", "env/IDR_UNSET"], "IDR_UNSET is not set"),
        (["--url", SECRET], "needs a --provider"),
        (["--provider", "prometheus", "--url", SECRET], "use pushgateway"),
        (["--provider", "datadog"], "set DD_API_KEY"),
        ([], "no warehouse"),
    ],
)
def test_a_mistake_is_reported_before_spark_starts(capsys, monkeypatch, tmp_path, argv, message):
    monkeypatch.delenv("DD_API_KEY", raising=False)
    monkeypatch.setattr("idr_spark.cli.session.PLATFORM_VARIABLES", ())
    outcome = idr(capsys, "export-metrics", "--warehouse", str(tmp_path / "none"), *argv)
    assert outcome.code == 1 and message in outcome.err and SECRET not in outcome.err


def test_a_missing_client_names_its_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "idr_spark.operations.metrics.prometheus")
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    with pytest.raises(ExportError, match=re.escape('pip install ".[prometheus]"')):
        sender_for("pushgateway")


def test_with_an_interval_a_receiver_that_is_down_is_tried_again(capsys, monkeypatch):
    export = Mock(side_effect=[ExportError("It is down."), 9, 0, KeyboardInterrupt])
    monkeypatch.setattr("idr_spark.operations.metrics.export.export_metrics", export)
    monkeypatch.setattr(platform_commands, "_store", Mock())
    monkeypatch.setattr(platform_commands, "time", Mock())
    outcome = idr(capsys, "export-metrics", "--interval", "5")
    assert outcome.err.splitlines()[:2] == ["warning: It is down.", "Exported 9 metrics."]
    assert [call.args for call in platform_commands.time.sleep.mock_calls] == [(5,)] * 3
