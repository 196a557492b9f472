"""The separator, quote and escape sign of a CSV file, as DuckDB's sniffer finds them."""

import csv
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import mode
from typing import Any

MOST_TITLE_LINES = 5


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str = '"'

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        quoting: dict[str, Any] = {"quotechar": self.quote} if self.quote else {"quoting": csv.QUOTE_NONE}
        quoting |= {"escapechar": self.escape} if self.quote and self.escape not in ("", self.quote) else {}
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict, **quoting)


def sniff(lines: list[str]) -> Dialect:
    """The sniffer goes by the first line, so it is asked again below one that is not as wide as the rows."""
    for start in range(min(MOST_TITLE_LINES + 1, len(lines))):
        dialect = _sniffed(lines[start:])
        widths = [len(cells) for cells in dialect.reader(lines[start : start + 20])]
        if widths[0] == mode(widths) > 1:
            return dialect
    return _sniffed(lines)


def _sniffed(lines: list[str]) -> Dialect:
    import duckdb

    query = "SELECT Delimiter, Escape FROM sniff_csv(?, all_varchar = true, ignore_errors = true)"
    with (
        tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as sample,
        duckdb.connect() as database,
    ):
        print(*(line.rstrip("\r\n") for line in lines), sep="\n", file=sample, flush=True)
        [(separator, escape)] = database.execute(query, [sample.name]).fetchall()
    return Dialect(separator, escape="\\" if escape == "\\" else '"')
