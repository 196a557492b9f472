"""A metric as plain data, and what every sender promises."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from idr_spark.errors import IdrError


class ExportError(IdrError):
    """Metrics were not accepted. The message never holds a URL, a key or a reply's body."""


@dataclass(frozen=True)
class Metric:
    metric_id: str
    name: str
    value: float
    type: str  # gauge or counter
    dimensions: dict[str, str]
    run_id: str | None
    recorded_at: datetime | None


# Takes metrics, oldest first. Returns once they are accepted, and raises ExportError otherwise.
Sender = Callable[[Sequence[Metric]], None]


def metric_from(row: Mapping[str, Any], workspace: str) -> Metric:
    """The predecessor left the type, the dimensions and the time empty."""
    return Metric(
        metric_id=row["metric_id"],
        name=row["metric_name"],
        value=row["metric_value"],
        type=(row["metric_type"] or "gauge").lower(),
        dimensions={"workspace": workspace} | _dimensions(row["dimensions"]),
        run_id=row["run_id"],
        recorded_at=row["recorded_at"],
    )


def _dimensions(text: str | None) -> dict[str, str]:
    """Anyone may insert rows, and one odd row must not hold up all that follow it."""
    try:
        found = json.loads(text or "{}")
    except ValueError:
        return {}
    return {name: str(value) for name, value in found.items()} if isinstance(found, dict) else {}
