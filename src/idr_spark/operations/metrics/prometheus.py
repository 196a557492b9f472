"""Prometheus, by a scrape endpoint or a Pushgateway.

Both hold one value for each name, the latest run's, as a gauge. A run ID is never a label: each run would
add series that never end.
"""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from prometheus_client import CollectorRegistry, pushadd_to_gateway, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from idr_spark.operations.metrics.metric import ExportError, Metric
from idr_spark.operations.metrics.posting import checked_url, post

JOB = "idr_spark"
SCRAPE_WAIT_SECONDS = 300.0


class _LatestValues(Collector):
    def __init__(self) -> None:
        self.registry = CollectorRegistry(auto_describe=False)
        self.registry.register(self)
        self.was_read = threading.Event()
        self._lock = threading.Lock()
        self._latest: dict[str, Metric] = {}

    def add(self, metrics: Sequence[Metric]) -> None:
        with self._lock:
            for metric in metrics:
                self._latest |= {_legal(each.name): each for each in (metric, *_run_times(metric))}
            self.was_read.clear()

    def collect(self) -> list[GaugeMetricFamily]:
        with self._lock:
            self.was_read.set()
            return [_family(name, metric) for name, metric in self._latest.items()]


def _run_times(metric: Metric) -> Iterator[Metric]:
    """Prometheus stamps a value when it reads it, so an alert on silence needs the time as a value."""
    if metric.name != "idr_run_failed" or metric.recorded_at is None:
        return
    labels = {name: value for name, value in metric.dimensions.items() if name == "workspace"}
    time = replace(metric, value=metric.recorded_at.timestamp(), dimensions=labels)
    yield replace(time, name="idr_last_run_timestamp_seconds")
    if not metric.value:
        yield replace(time, name="idr_last_success_timestamp_seconds")


def _family(name: str, metric: Metric) -> GaugeMetricFamily:
    labels = {_legal(label): value for label, value in metric.dimensions.items()}
    family = GaugeMetricFamily(name, "From the latest run of idr_spark.", labels=list(labels))
    family.add_metric(list(labels.values()), metric.value)
    return family


def _legal(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name).lstrip("_")
    return plain if plain[:1].isalpha() else f"idr_{plain}"


class Pushgateway:
    """A group for each workspace. A push replaces only its own names, so the last success is kept."""

    def __init__(self, url: str | None) -> None:
        self._url = checked_url(url, "The Pushgateway")

    def __call__(self, metrics: Sequence[Metric]) -> None:
        for workspace in sorted({metric.dimensions["workspace"] for metric in metrics}):
            values = _LatestValues()
            values.add([metric for metric in metrics if metric.dimensions["workspace"] == workspace])
            pushadd_to_gateway(self._url, JOB, values.registry, {"workspace": workspace}, handler=_posting)


def _posting(url: str, data: bytes, headers: list[tuple[str, str]], **_: Any) -> Callable[[], None]:
    return lambda: post("The Pushgateway", url, data, dict(headers))


class ScrapeEndpoint:
    """Serves `/metrics` until it is closed. Metrics count as accepted once a scrape has read them."""

    def __init__(self, host: str, port: int, wait_seconds: float = SCRAPE_WAIT_SECONDS) -> None:
        self._values, self._wait_seconds = _LatestValues(), wait_seconds
        try:
            self._server, _ = start_http_server(port, host, self._values.registry)
        except (OSError, OverflowError) as error:
            raise ExportError(f"Cannot listen on {host}:{port}: {error}") from None
        self.port = self._server.server_port

    def show(self, metrics: Sequence[Metric]) -> None:
        self._values.add(metrics)

    def __call__(self, metrics: Sequence[Metric]) -> None:
        self.show(metrics)
        if not self._values.was_read.wait(self._wait_seconds):
            raise ExportError(
                f"Nothing scraped port {self.port} for {self._wait_seconds:g} s; the metrics are kept."
            )

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
