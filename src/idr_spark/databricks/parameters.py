"""Reads a job task's parameters. argparse won't do: it ends in SystemExit, which fails a task."""

import difflib
import sys
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from idr_spark.errors import IdrError

Task = Literal["setup", "modeling", "run", "maintain", "export_metrics"]


def _spelled(name: str) -> str:
    return name.lower().replace("-", "_")


class Parameters(BaseModel):
    """Every task's keys together, because Databricks hands each job parameter to each task."""

    task: Annotated[Task, BeforeValidator(_spelled)] = "run"
    workspace: str = "idr"
    catalog: str | None = None
    config: str | None = None
    debug: bool = False

    replace: bool = False

    run_mode: Annotated[Literal["FULL", "INCR"], BeforeValidator(str.upper)] = "INCR"
    dry_run: bool = False
    run_id: str | None = None
    max_iters: int | None = Field(None, ge=1)
    accept_changes: bool = False

    provider: str = "stdout"
    url: str | None = Field(None, repr=False)
    datadog_api_key: str | None = Field(None, repr=False)


def parse_parameters(argv: Sequence[str]) -> Parameters:
    """Takes `--run_mode=FULL`, `--run-mode FULL` and a bare `--dry-run`. An empty value is unset."""
    given = dict(_pairs(argv))
    for name in sorted(given.keys() - Parameters.model_fields.keys()):
        _pass_over(name)
    try:
        return Parameters.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:  # pydantic's own text quotes the values
        faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise IdrError(f"The job's parameters are wrong. {'; '.join(faults)}") from None


def _pairs(argv: Sequence[str]) -> Iterator[tuple[str, str]]:
    words = list(argv)
    while words:
        word = words.pop(0)
        if not word.startswith("--"):
            raise IdrError("The job takes only named parameters, such as --task=run --run_mode=FULL.")
        name, has_value, value = word[2:].partition("=")
        name = _spelled(name)
        if not has_value:
            value = words.pop(0) if words and not words[0].startswith("--") else _when_bare(name)
        yield name, value.strip()


def _when_bare(name: str) -> str:
    field = Parameters.model_fields.get(name)
    return "true" if field and field.annotation is bool else ""


def _pass_over(name: str) -> None:
    """A stranger's key belongs to another task of the job. A misspelt `dry_run` must not publish."""
    if close := difflib.get_close_matches(name, Parameters.model_fields, n=1, cutoff=0.85):
        raise IdrError(f"The job has no parameter `{name}`; did you mean `{close[0]}`?")
    print(f"The parameter `{name}` is not one of idr_spark's, and is left to other tasks.", file=sys.stderr)
