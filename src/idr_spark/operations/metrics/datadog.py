"""Datadog's v2 series API. A run ID is never a tag: each combination of tags is billed."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence

from datadog_api_client import ApiClient, Configuration
from datadog_api_client.exceptions import ApiException
from datadog_api_client.v2.api.metrics_api import MetricsApi
from datadog_api_client.v2.model.metric_intake_type import MetricIntakeType
from datadog_api_client.v2.model.metric_payload import MetricPayload
from datadog_api_client.v2.model.metric_point import MetricPoint
from datadog_api_client.v2.model.metric_series import MetricSeries
from urllib3.exceptions import HTTPError

from idr_spark.operations.metrics.metric import ExportError, Metric
from idr_spark.operations.metrics.posting import TIMEOUT_SECONDS, checked_url, refused, unreachable

# Datadog takes no point that is over an hour old.
OLDEST_SECONDS = 55 * 60
RETRIES = 2

Series = tuple[str, bool, tuple[str, ...]]  # the name, whether it counts, and the tags


class Datadog:
    """The client reads DD_API_KEY and DD_SITE. A `url` stands in for the site, as a proxy does."""

    def __init__(self, api_key: str | None = None, url: str | None = None) -> None:
        self._configuration = Configuration(
            host=checked_url(url, "Datadog").rstrip("/") if url else None,
            api_key={"apiKeyAuth": api_key} if api_key else None,
            request_timeout=TIMEOUT_SECONDS,
            enable_retry=True,
            max_retries=RETRIES,
        )
        if not self._configuration.api_key.get("apiKeyAuth"):
            raise ExportError("Datadog needs an API key: set DD_API_KEY.")

    def __call__(self, metrics: Sequence[Metric]) -> None:
        series = [_series(*each) for each in _points(metrics, int(time.time())).items()]
        try:
            with ApiClient(self._configuration) as client:
                reply = MetricsApi(client).submit_metrics(MetricPayload(series=series))
        except ApiException as error:
            raise refused("Datadog", error.status) from None
        except (HTTPError, ValueError) as error:
            raise unreachable("Datadog", error) from None
        if errors := getattr(reply, "errors", None):
            raise ExportError(f"Datadog reported {len(errors)} error(s) in the metrics; they are kept.")


def _points(metrics: Sequence[Metric], now: int) -> dict[Series, dict[int, float]]:
    """Older values move up to the oldest time allowed. In one second, counts add and the last gauge wins."""
    points: dict[Series, dict[int, float]] = defaultdict(dict)
    for metric in (metric for metric in metrics if math.isfinite(metric.value)):
        recorded = int(metric.recorded_at.timestamp()) if metric.recorded_at else 0
        second, counts = min(now, max(recorded, now - OLDEST_SECONDS)), metric.type == "counter"
        tags = tuple(sorted(f"{name}:{value}" for name, value in metric.dimensions.items()))
        values = points[metric.name, counts, tags]
        values[second] = metric.value + (values.get(second, 0.0) if counts else 0.0)
    return points


def _series(series: Series, values: dict[int, float]) -> MetricSeries:
    name, counts, tags = series
    points = [MetricPoint(timestamp=second, value=float(value)) for second, value in values.items()]
    if counts:
        return MetricSeries(name, points, tags=list(tags), type=MetricIntakeType.COUNT, interval=1)
    return MetricSeries(name, points, tags=list(tags), type=MetricIntakeType.GAUGE)
