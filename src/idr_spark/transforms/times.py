"""Reads a column of any type as a time. Every function here is right with ANSI mode on or off."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DateType, NumericType, StringType

MONTHS = "janfebmaraprmayjunjulaugsepoctnovdec"
MONTH_NAME = r"([A-Za-z]{3})[a-z]*\.?"
DAY_OR_MONTH_FIRST = r"^\s*\d{1,2}[/-]\d{1,2}[/-]\d{2,4}\b"
SPREADSHEET_DAY = r"^\s*[3-5]\d{4}(\.\d+)?\s*$"  # days since 1900, from 1982 to 2064
YEAR_3000_IN_SECONDS = 32_503_680_000

# Spellings that can mean only one date, rewritten to ISO order.
REWRITES = {
    r"^(\d{4})[/.](\d{1,2})[/.](\d{1,2})": "$1-$2-$3",
    r"^(\d{1,2})\.(\d{1,2})\.(\d{4})": "$3-$2-$1",
    r"^(\d{4})(\d\d)(\d\d)$": "$1-$2-$3",
    rf"^(\d{{1,2}})[ -]{MONTH_NAME}[ -](\d{{4}})": "$3-$2-$1",
    rf"^{MONTH_NAME} (\d{{1,2}}),? (\d{{4}})": "$3-$1-$2",
}


def as_time(column: Column, kind: DataType) -> Column:
    if isinstance(kind, NumericType):
        return _from_epoch(column.cast("double"))
    if isinstance(kind, StringType):
        return from_text(column)
    return column.cast("timestamp") if isinstance(kind, DateType) else column.try_cast("timestamp")


def from_text(text: Column) -> Column:
    text = iso = F.trim(text)
    for pattern, replacement in REWRITES.items():
        iso = F.regexp_replace(iso, pattern, replacement)
    month = F.instr(F.lit(MONTHS), F.lower(F.regexp_extract(text, "[A-Za-z]{3}", 0)))
    month_number = F.when(month % 3 == 1, ((month + 2) / 3).cast("int")).otherwise(0).cast("string")
    iso = F.regexp_replace(iso, F.lit("(?<=-)[A-Za-z]{3}(?=-)"), month_number)
    is_count = text.rlike(r"^(?!(19|20)\d{6}$)\d+(\.\d+)?$")
    return F.when(is_count, _from_epoch(text.try_cast("double"))).otherwise(
        F.coalesce(text.try_cast("timestamp"), iso.try_cast("timestamp"))
    )


def _from_epoch(number: Column) -> Column:
    """Seconds, or milli-, micro- or nanoseconds where seconds would lie past the year 3000."""
    cases = [F.when(F.abs(number) < YEAR_3000_IN_SECONDS * 10.0**p, number / 10.0**p) for p in (0, 3, 6, 9)]
    return F.coalesce(*cases).try_cast("timestamp")
