"""One cheap pass over the rows that a run will use, to refuse bad input before any real work."""

from dataclasses import dataclass
from datetime import datetime

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from idr_spark.errors import IdrError, LimitError
from idr_spark.resolve.records import MAX_IDENTIFIERS_PER_RECORD
from idr_spark.sources.text_files import ENCODING_ADVICE, UNDECODED
from idr_spark.threads import in_parallel

MAX_VALUE_BYTES = 32_768


@dataclass(frozen=True)
class Survey:
    rows: int
    null_keys: int
    unreadable_times: int
    watermark_micros: int | None


def survey(
    rows: dict[str, DataFrame], from_text: set[str], now: datetime, whole: set[str]
) -> dict[str, Survey]:
    """`rows` are mapped rows by table_id; `from_text` names the sources that were decoded from bytes, and
    `whole` those of which these are all the rows.
    """
    surveys = {}
    totals = in_parallel(lambda t: _totals(_facts(rows[t], t in from_text), now).collect()[0], rows)
    for table_id, total in totals.items():
        _refuse_bad_input(table_id, total, table_id in whole)
        surveys[table_id] = Survey(
            total.rows, total.null_keys, total.unreadable_times, total.watermark_micros
        )
    return surveys


def _totals(facts: DataFrame, now: datetime) -> DataFrame:
    past = F.when(F.col("watermark_value") <= F.lit(now), F.col("watermark_value"))
    day_or_none = F.col("day_number") | F.col("watermark_value").isNull()
    return facts.select(
        F.count("*").alias("rows"),
        F.count_if("null_key").alias("null_keys"),
        F.count_if("unreadable_time").alias("unreadable_times"),
        F.unix_micros(F.max(past)).alias("watermark_micros"),
        *(F.max(name).alias(name) for name in ("ambiguous_time", "undecoded", "longest", "values")),
        (F.bool_or("day_number") & F.bool_and(day_or_none)).alias("day_numbers"),
    )


def _facts(rows: DataFrame, from_text: bool) -> DataFrame:
    raw = [field for field in rows.schema if field.name.startswith("identifier_")]
    arrays = [F.col(field.name) for field in raw if isinstance(field.dataType, ArrayType)]
    lengths: list[Column] = [F.array_max(F.transform(array, lambda v: F.octet_length(v))) for array in arrays]
    lengths += [F.octet_length(f.name) for f in raw if not isinstance(f.dataType, ArrayType)]
    attributes = [name for name in rows.columns if name.startswith("attribute_")]
    all_text = F.concat_ws("", "entity_key", *(field.name for field in raw), *attributes)
    return rows.select(
        F.col("entity_key").isNull().alias("null_key"),
        (all_text.contains(UNDECODED) if from_text else F.lit(False)).alias("undecoded"),
        F.greatest(F.lit(0), F.octet_length("entity_key"), *lengths).alias("longest"),
        sum((F.coalesce(F.array_size(array), F.lit(0)) for array in arrays), F.lit(0)).alias("values"),
        *("watermark_value", "ambiguous_time", "unreadable_time", "day_number"),
    )


def _refuse_bad_input(table_id: str, total: Row, is_whole: bool) -> None:
    source = f"Source {table_id}"
    if total["undecoded"]:
        raise IdrError(f"{source} {ENCODING_ADVICE}. If it is UTF-8 and holds U+FFFD, set `encoding: UTF-8`.")
    if total["ambiguous_time"]:
        raise IdrError(
            f"{source} has times such as 01/02/2024, which may put the day or the month first. Say which in "
            "`watermark_column` and `record_updated_at`, for example: try_to_timestamp(updated, 'd/M/yyyy')"
        )
    if total["day_numbers"] and is_whole:  # of a part of the rows, it could be true of any counter
        raise IdrError(
            f"{source} has times such as 45366, which may be a spreadsheet's days or a counter. Say which in "
            "`watermark_column` and `record_updated_at`: (double(updated) - 25569) * 86400, or bigint(updated)"
        )
    if (total["longest"] or 0) > MAX_VALUE_BYTES:
        raise LimitError(f"{source} has a key or identifier of over {MAX_VALUE_BYTES:,} bytes.")
    if (total["values"] or 0) > MAX_IDENTIFIERS_PER_RECORD:
        raise LimitError(f"{source} has a row with over {MAX_IDENTIFIERS_PER_RECORD:,} identifiers.")
