"""The benchmark's generated sets at a size for tests, each resolved once."""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pyarrow as pa
from modeling.in_memory import Resolution, resolve

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))

from labelled_sets import RECIPES, generate


@cache
def labelled(name: str, rows: int = 1_000) -> pa.Table:
    return generate(replace(RECIPES[name], rows=rows))


@cache
def resolved(name: str) -> Resolution:
    return resolve(labelled(name))
