"""Every error that a user is meant to read. None of them holds a personal value."""

from collections.abc import Iterable

# Starts a message of ours that reaches the driver inside one of Spark's. The message ends at its first point.
LIMIT_MARK = "IDR_LIMIT: "

ERASURE_PENDING = (
    "An erasure is pending: the people are still stored. The next run that succeeds finishes it."
)


class IdrError(Exception):
    """The root of this package's errors."""


class ConfigError(IdrError):
    """Everything that is wrong with a configuration, each fault with its place."""

    def __init__(self, faults: Iterable[str]) -> None:
        self.faults = list(faults)
        count = f"{len(self.faults)} faults" if len(self.faults) > 1 else "a fault"
        super().__init__("\n  - ".join([f"The configuration has {count}:", *self.faults]))


class WorkspaceError(IdrError):
    """The workspace is missing, or cannot do what was asked in its present state."""


class OverlapError(IdrError):
    """Another command published first, so this one changed nothing."""


class CircuitBreakerError(IdrError):
    """A run would delete or move an alarming share of the records."""


class LimitError(IdrError):
    """The input is past a documented limit."""


class ModelError(IdrError):
    """A model cannot be trained or found."""


class RunError(IdrError):
    """Spark failed during a stage of a run."""
