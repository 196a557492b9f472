"""Customer identity resolution on Spark and Delta Lake."""

import os
import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from idr_spark.errors import IdrError

if TYPE_CHECKING:
    from idr_spark.local.session import local_session
    from idr_spark.result import RunResult
    from idr_spark.sources.changes import extract_delta
    from idr_spark.steps import build_edges, golden_profiles
    from idr_spark.transforms.components import connected_components
    from idr_spark.workspace import Workspace

__all__ = [
    "IdrError",
    "RunResult",
    "Workspace",
    "build_edges",
    "connected_components",
    "extract_delta",
    "golden_profiles",
    "local_session",
]

# pyspark 4.3 says this at every use of Arrow. The engine hands it no pandas DataFrame.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)

# Spark tells its Python workers in this variable how many cores a task has. Polars would use them all.
if os.environ.get("OMP_NUM_THREADS", "").isdecimal():
    os.environ.setdefault("POLARS_MAX_THREADS", os.environ["OMP_NUM_THREADS"])

# Imported on first use, so that `idr --help` and Spark's Python workers start at once.
_HOMES = {
    "RunResult": "result",
    "Workspace": "workspace",
    "build_edges": "steps",
    "connected_components": "transforms.components",
    "extract_delta": "sources.changes",
    "golden_profiles": "steps",
    "local_session": "local.session",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if error.name != "pyspark":
            raise
        raise IdrError(
            'Spark is not installed. Outside Databricks, install with the extra: pip install ".[local]"'
        ) from None
