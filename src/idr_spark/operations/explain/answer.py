"""An explanation, as text and as data."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from idr_spark.operations.explain.facts import Link

SHOWN = 25


@dataclass
class Explanation:
    lines: list[str] = field(default_factory=list)
    stable_id: str | None = None
    members: list[str] = field(default_factory=list)
    evidence: list[Link] = field(default_factory=list)  # for two keys, the shortest chain
    refused: list[Link] = field(default_factory=list)
    golden: dict[str, str] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    linked: bool | None = None  # for two keys

    def section(self, title: str, items: Iterable[str]) -> None:
        if entries := list(items):
            more = [f"... and {len(entries) - SHOWN:,} more"] if len(entries) > SHOWN else []
            self.lines += ["", title, *(f"  {entry}" for entry in entries[:SHOWN] + more)]

    def __str__(self) -> str:
        return "\n".join(self.lines)

    __repr__ = __str__


def listed(keys: Iterable[str], most: int = 6) -> str:
    names = list(keys)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
