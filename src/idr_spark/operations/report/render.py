"""Turns the report's data into one HTML page that loads nothing and runs nothing."""

import math
from collections import defaultdict
from datetime import UTC, datetime
from importlib.resources import files
from statistics import median

from jinja2 import Environment, FunctionLoader, StrictUndefined

from idr_spark.modeling.levels import Level
from idr_spark.modeling.model import Model
from idr_spark.operations.report import drawing
from idr_spark.operations.report.data import ReportData, Run
from idr_spark.operations.report.masking import Mask, source_of

COLOURS = 8  # the classes c0 to c7 of page.css


def render(data: ReportData, show_values: bool = False) -> str:
    """Entity keys, identifier values and error messages appear only with `show_values`."""
    environment = Environment(
        loader=FunctionLoader(_template),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "time": _time, "source": source_of, "outcome": _outcome}
    environment.globals |= {
        "mask": Mask(show_values),
        "drawing": drawing,
        "share": _share,
        "colours": {rule.rule_id: f"c{n % COLOURS}" for n, rule in enumerate(data.rules)},
    }
    return environment.get_template("page.html").render(
        data=data, stages=_stage_times(data), weights=_weights(data.model) if data.model else None
    )


def _template(name: str) -> str:
    """Through importlib, which also reads from a wheel that spark-submit shipped as a zip."""
    return (files("idr_spark.operations.report") / "templates" / name).read_text(encoding="utf-8")


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}"


def _time(value: datetime | None) -> str:
    return f"{value.astimezone(UTC):%Y-%m-%d %H:%M}" if value else "–"


def _share(part: float | None, whole: float | None) -> float:
    return round(100 * (part or 0) / whole, 1) if whole else 0.0


def _outcome(run: Run) -> str:
    """A class of page.css."""
    if run.status in ("FAILED", "ERROR"):
        return "failed"
    if not (run.status or "").startswith("SUCCESS"):
        return "other"
    return "full" if run.run_mode == "FULL" else "incremental"


def _stage_times(data: ReportData) -> dict[str, dict[str, float]]:
    """By stage and run mode, the median seconds of the successful runs."""
    modes = {run.run_id: _outcome(run) for run in data.runs if run.run_mode in ("FULL", "INCR")}
    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for stage in data.stages:
        if modes.get(stage.run_id) in ("full", "incremental") and stage.seconds is not None:
            seconds[stage.stage_name][modes[stage.run_id]].append(stage.seconds)
    return {name: {mode: median(times) for mode, times in by.items()} for name, by in seconds.items()}


def _weights(model: Model) -> dict[str, dict[str, float | None]]:
    """By feature and level, in bits. The model's term frequencies are personal values, and stay out."""
    names = [level.name.lower() for level in reversed(Level) if level != Level.MISSING]
    levels = [name for name in names if any(name in each.m for each in model.comparisons)]
    return {
        each.name: {
            name: math.log2(each.m[name] / each.u[name]) if name in each.m else None for name in levels
        }
        for each in model.comparisons
    }
