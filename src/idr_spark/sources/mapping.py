"""Evaluates a source's expressions: one row of mapped columns for each of its rows."""

import re
from collections.abc import Callable

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType, VariantType

from idr_spark.config.checks import expressions
from idr_spark.config.golden_fields import RECORD_TIME
from idr_spark.config.parse import nearest
from idr_spark.config.schema import Source
from idr_spark.resolve.records import attribute_column, identifier_column
from idr_spark.sources.column_text import as_text, is_compound
from idr_spark.spark_errors import first_sentences
from idr_spark.transforms.frames import local_frame, named, row_hash
from idr_spark.transforms.keys import entity_key
from idr_spark.transforms.records import newest_first
from idr_spark.transforms.times import DAY_OR_MONTH_FIRST, SPREADSHEET_DAY, as_time


def expression(sql: str, columns: list[str]) -> Column:
    """A column's bare name means that column, even where SQL would read `e-mail` as a subtraction."""
    name = next((column for column in columns if column.casefold() == sql.strip().casefold()), None)
    return F.expr(sql) if name is None else named(name)


def kind_of(rows: DataFrame, sql: str) -> DataType:
    return rows.select(expression(sql, rows.columns)).schema[0].dataType


def holds_json(opened_format: str | None, rows: DataFrame, source: Source) -> bool:
    """Whether an identifier's text may be a JSON list, as in a field that is a list in some rows only."""
    if opened_format == "json":
        return True
    has_variants = any("variant" in kind for _, kind in rows.dtypes)
    return has_variants and any(isinstance(kind_of(rows, m.expr), VariantType) for m in source.identifiers)


def mapped_rows(rows: DataFrame, source: Source) -> DataFrame:
    """Key, namespace, raw identifiers, attributes and times, with a hash of them all."""
    sql = {
        "record_id": source.entity_key_expr,
        "namespace": source.namespace_expr,
        "watermark_value": source.watermark_column,
        "record_time": source.attributes.get(RECORD_TIME, source.watermark_column),
        **{identifier_column(index): mapping.expr for index, mapping in enumerate(source.identifiers)},
        **{attribute_column(source, name): text for name, text in source.attributes.items()},
    }
    filters_keys = source.rows_per_key == "latest" and source.filter_expr is not None
    sql |= {"passes": source.filter_expr} if filters_keys else {}
    raw = _evaluated(rows, sql, None if filters_keys else source.filter_expr)
    kinds = {field.name: field.dataType for field in raw.schema}
    columns = {
        name: as_text(F.col(name), kinds[name], keep_arrays=name.startswith("identifier_")) for name in sql
    }
    times = {name: as_time(F.col(name), kinds[name]) for name in ("watermark_value", "record_time")}
    ambiguous = unreadable = day_number = F.lit(False)
    for name in (name for name in times if sql[name] and isinstance(kinds[name], StringType)):
        ambiguous |= F.col(name).rlike(DAY_OR_MONTH_FIRST)
        day_number |= F.col(name).rlike(SPREADSHEET_DAY)
        unreadable |= times[name].isNull() & (F.trim(name) != "")
    flags = {"ambiguous_time": ambiguous, "unreadable_time": unreadable, "day_number": day_number}
    typed = raw.withColumns(columns | times | flags)
    # Hashed in the order of the expressions, since the `_meta` tables keep no order of their own.
    hashed = sorted((f for f in typed.schema if f.name in sql), key=lambda f: (sql[f.name] or "", f.name[:4]))
    mapped = typed.withColumns(
        {
            "entity_key": entity_key(source, F.col("namespace"), F.col("record_id")),
            "content_hash": row_hash(hashed),
        }
    )
    return _whose_newest_row_passes(mapped) if filters_keys else mapped


def _whose_newest_row_passes(rows: DataFrame) -> DataFrame:
    """In a log of versions, a soft delete is the newest row, and must not bring the one before it back."""
    passes = F.first(F.col("passes").try_cast("boolean")).over(newest_first())
    return rows.withColumn("passes", passes).where("passes").drop("passes")


def entity_keys(rows: DataFrame, source: Source) -> DataFrame:
    """The keys of all rows, whether or not they pass the filter."""
    if not rows.columns:
        return local_frame(rows.sparkSession, [], {"entity_key": "STRING"})
    return rows.select(key_column(rows, source).alias("entity_key"))


def key_column(
    rows: DataFrame, source: Source, text: Callable[[Column, DataType], Column] = as_text
) -> Column:
    def part(sql: str | None) -> Column:
        return text(expression(sql, rows.columns), kind_of(rows, sql)) if sql else F.lit(None).cast("string")

    return entity_key(source, part(source.namespace_expr), part(source.entity_key_expr))


def _evaluated(rows: DataFrame, sql: dict[str, str | None], filter_sql: str | None) -> DataFrame:
    if not (columns := rows.columns):  # a file of no bytes has no header either
        return local_frame(rows.sparkSession, [], dict.fromkeys(sql, "STRING"))
    passing = rows.where(expression(filter_sql, columns).cast("boolean")) if filter_sql else rows
    nothing = F.lit(None).cast("string")
    return passing.select(
        *((expression(text, columns) if text else nothing).alias(n) for n, text in sql.items())
    )


def expression_faults(rows: DataFrame, source: Source) -> list[str]:
    faults = []
    columns = rows.columns
    for place, sql in expressions(source).items() if columns else ():
        try:
            # A filter admits no aggregate, window or generator, and nor may an expression.
            _ = rows.where(expression(sql, columns).isNull()).columns
            if ".identifiers[" in place and is_compound(kind_of(rows, sql)):
                faults.append(
                    f"{place}: is a struct or a map, which is no identifier; name one of its fields"
                )
        except PySparkException as error:
            faults.append(f"{place}: {_explained(error, columns)}")
    return faults


def _explained(error: PySparkException, columns: list[str]) -> str:
    message = first_sentences(error)
    if "UNRESOLVED_COLUMN" in str(error) and (missing := re.search(r"name `(.+?)` cannot", message)):
        return f"the source has no column `{missing[1]}`{nearest(missing[1], columns)}"
    return f"bad expression: {message}"
