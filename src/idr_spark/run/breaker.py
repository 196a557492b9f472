"""The circuit breaker: stops a run that would upend an established workspace."""

from idr_spark.result import RunResult
from idr_spark.store.state import Published

SMALLEST_GUARDED_WORKSPACE = 1000
SMALLEST_GUARDED_SOURCE = 100


def alarm(before: Published, after: Published, upset: int, share: float, result: RunResult) -> str | None:
    """`upset` counts the records that would be deleted or go to another person."""
    if before.records < SMALLEST_GUARDED_WORKSPACE or share >= 1:
        return None
    emptied = [
        name
        for name, position in after.sources.items()
        if not position.records
        and name in before.sources
        and before.sources[name].records >= SMALLEST_GUARDED_SOURCE
    ]
    if upset <= share * before.records and not emptied:
        return None
    cause = f"it would empty the source {', '.join(emptied)}" if emptied else f"the limit is {share:.0%}"
    return (
        f"The run would delete {result.deleted_entities:,} and regroup {upset - result.deleted_entities:,} of "
        f"{before.records:,} records ({upset / before.records:.1%}; {cause}), so it publishes nothing. See them "
        "with --dry-run. If they are intended, run with --accept-changes (in Python, accept_changes=True)."
    )
