"""Runs the `idr` command in this process."""

from dataclasses import dataclass

from idr_spark.cli.main import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def idr(capsys, *argv: str) -> Outcome:
    capsys.readouterr()
    code = main(argv)
    return Outcome(code, *capsys.readouterr())
