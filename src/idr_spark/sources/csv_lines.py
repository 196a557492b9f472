"""A CSV file's header, from its first lines; and the line at which the file stops fitting it."""

import csv
import re
from collections.abc import Iterable

from idr_spark.csv_dialect import Dialect
from idr_spark.errors import IdrError

LIKE_A_VALUE = re.compile(r"^[\d\W]+$|@")
QUOTE_ADVICE = "close it, or if the file's quotes are plain text, set `options: {quote: ''}`"


def down_to_header(lines: list[str], dialect: Dialect) -> list[list[str]]:
    """The cells of any titles, and last of the header: the first line with over half of the columns filled."""
    rows = [[cell.strip() for cell in cells] for cells in dialect.reader(lines[:20])]
    filled = [sum(map(bool, cells)) for cells in rows]
    top = rows[: next(n for n, count in enumerate(filled) if 2 * count > max(filled) or not max(filled)) + 1]
    if any(LIKE_A_VALUE.search(cell) for cell in top[-1]):
        top = rows[:1]
    if _is_data(top[-1], rows[len(top) :]):
        raise IdrError(
            "the file's first line looks like data; add a header, or set `options: {header: false}` and call "
            "the columns _c0, _c1 and so on. If it is the header, set `header: true`"
        )
    return top


def _is_data(header: list[str], rows: list[list[str]]) -> bool:
    """Whether it has an e-mail address, or a number or date above others. Years and 0, 1, 2 may be names."""
    is_counted = [cell for cell in header if cell] == [str(n) for n in range(sum(map(bool, header)))]
    for place, cell in enumerate(header):
        below = [row[place] for row in rows if len(row) > place and row[place]]
        is_number = re.fullmatch(r"[\d\W]*\d[\d\W]*", cell) and not re.fullmatch(r"(19|20)\d\d", cell)
        if re.search(r"\w@\w+\.\w", cell) or (
            is_number and not is_counted and all(map(LIKE_A_VALUE.search, below))
        ):
            return True
    return False


def first_fault(lines: Iterable[str], dialect: Dialect, top: list[list[str]]) -> str | None:
    """Names the first line that would be lost or misread. `top` is the header with the titles above it."""
    record: list[str] = []
    reader = dialect.reader((record.append(line) or line for line in lines), strict=True)  # type: ignore[func-returns-value]
    width = len(top[-1])
    while True:
        number = reader.line_num + 1
        record.clear()
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return None
        except csv.Error:
            if len(record) > 1:
                return f"line {number:,} opens a quote that does not end with its cell; {QUOTE_ADVICE}"
            if "\\" + dialect.quote in record[0]:
                return f"line {number:,} has a quote after a backslash; set `options: {{escape: '\\'}}`"
            cells = [cell.strip() for cell in next(dialect.reader(record))]  # such as "Bo" Ray
        if any(cells) and cells not in top and len(cells) != width:
            return f"line {number:,} does not fit its header: it has {len(cells):,} cells, and the header {width:,}"
        if dialect.separator == "\t" and any("\n" in cell and "\t" in cell for cell in cells):
            return f"line {number:,} opens a quote that takes in the rows after it; {QUOTE_ADVICE}"
