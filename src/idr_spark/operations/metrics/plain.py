"""The two senders that need no client: lines on stdout and JSON to a webhook, in the predecessor's forms."""

import json
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from idr_spark.operations.metrics.metric import Metric
from idr_spark.operations.metrics.posting import checked_url, post


def print_metrics(metrics: Sequence[Metric]) -> None:
    for metric in metrics:
        print(
            f"[{_time(metric) or 'unknown'}] {metric.name}={metric.value} type={metric.type} "
            f"run_id={metric.run_id} dims={json.dumps(metric.dimensions)}",
            flush=True,  # a closed pipe must fail here, before the rows are marked
        )


class Webhook:
    def __init__(self, url: str | None) -> None:
        self._url = checked_url(url, "The webhook")

    def __call__(self, metrics: Sequence[Metric]) -> None:
        document = {
            "timestamp": datetime.now(UTC).isoformat(),
            "metrics_count": len(metrics),
            "metrics": [_as_json(metric) for metric in metrics],
        }
        post("The webhook", self._url, json.dumps(document).encode(), {"Content-Type": "application/json"})


def _as_json(metric: Metric) -> dict[str, Any]:
    return {
        "metric_id": metric.metric_id,
        "name": metric.name,
        "value": metric.value if math.isfinite(metric.value) else None,
        "type": metric.type,
        "dimensions": metric.dimensions,
        "run_id": metric.run_id,
        "recorded_at": _time(metric),
    }


def _time(metric: Metric) -> str | None:
    return metric.recorded_at.isoformat() if metric.recorded_at else None
