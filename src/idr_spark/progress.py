"""Shows a run's stages on stderr as they end."""

import sys

from idr_spark.result import Stage


def print_stage(stage: Stage) -> None:
    if stage.ended_at is None:
        if sys.stderr.isatty():
            print(f"  {stage.name} ...", end="\r", file=sys.stderr, flush=True)
        return
    rows = "" if stage.rows_out is None else f"  {stage.rows_out:,} rows"
    notes = f"  ({stage.notes})" if stage.notes else ""
    print(f"  {stage.name:<26}{stage.seconds:7.1f} s{rows}{notes}", file=sys.stderr, flush=True)
