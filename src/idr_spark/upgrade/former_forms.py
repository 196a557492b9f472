"""Keys and identifiers as release 0.1.0 wrote them. Nothing here may change.

They serve only to recognise what it stored: the records that have its stable IDs, and the people that it erased.
"""

import re

from phonenumbers import PhoneMetadata
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from idr_spark.config.golden_fields import RECORD_TIME
from idr_spark.config.schema import Config
from idr_spark.sources.mapping import expression, key_column, kind_of
from idr_spark.sources.reader import OpenSource
from idr_spark.transforms.frames import named
from idr_spark.transforms.identifiers import IDENTIFIERS
from idr_spark.transforms.times import as_time

WHITESPACE = " \t\r\n\u00a0\u200b\ufeff\u3000"
_KEY = "_idr_entity_key"


def has_former_keys(opened: OpenSource) -> bool:
    """Whether any of the source's keys may have been written in another way."""
    if not opened.rows.columns:
        return False
    parts = filter(None, (opened.source.entity_key_expr, opened.source.namespace_expr))
    is_fractional = any(isinstance(kind_of(opened.rows, sql), T.FractionalType) for sql in parts)
    return is_fractional or any(not isinstance(field.dataType, T.StringType) for field in opened.partitions)


def former_keys(opened: OpenSource) -> DataFrame:
    """`entity_key` and `former_key` of each row."""
    rows = _as_read_before(opened)
    return rows.select(
        F.col(_KEY).alias("entity_key"), key_column(rows, opened.source, _text).alias("former_key")
    )


def former_values(opened: OpenSource, config: Config) -> DataFrame:
    """`entity_key`, `former_key` and `identifiers` of each row that counts."""
    rows, source = _as_read_before(opened), opened.source
    if source.rows_per_key == "latest":
        sql = str(source.attributes.get(RECORD_TIME, source.watermark_column))
        time = as_time(expression(sql, rows.columns), kind_of(rows, sql))
        age = F.rank().over(Window.partitionBy(_KEY).orderBy(time.desc_nulls_last()))
        rows = rows.withColumn("_idr_age", age).where("_idr_age = 1")
    if source.filter_expr:
        rows = rows.where(expression(source.filter_expr, rows.columns).cast("boolean"))
    lists = [
        _entries(rows, mapping.expr, rule.rule_id, rule.settings.canonicalize, source.phone_region)
        for rule in config.active_rules
        for mapping in source.identifiers
        if mapping.type == rule.identifier_type
    ]
    return rows.select(
        F.col(_KEY).alias("entity_key"),
        key_column(rows, source, _text).alias("former_key"),
        F.concat(*lists, F.array()).cast(IDENTIFIERS).alias("identifiers"),
    )


def _as_read_before(opened: OpenSource) -> DataFrame:
    keyed = opened.rows.withColumn(_KEY, key_column(opened.rows, opened.source))
    return keyed.withColumns({f.name: named(f.name).try_cast(f.dataType) for f in opened.partitions})


def _text(column: Column, kind: T.DataType) -> Column:
    if isinstance(kind, T.DoubleType | T.FloatType):
        # Up to Java 25, this function still gives the digits that a cast gave on Java 17.
        whole = F.call_function("format_number", column.cast("double"), F.lit("0"))
        return F.when((column % 1 == 0) & (F.abs(column) < 1e38), whole).otherwise(column.cast("string"))
    return F.lower(F.hex(column)) if isinstance(kind, T.BinaryType) else column.cast("string")


def _entries(rows: DataFrame, sql: str, rule_id: str, canonicalizer: str, region: str | None) -> Column:
    column, kind = expression(sql, rows.columns), kind_of(rows, sql)
    items, element = (column, kind.elementType) if isinstance(kind, T.ArrayType) else (F.array(column), kind)

    def entry(item: Column) -> Column:
        text = F.regexp_replace(F.btrim(_text(item, element), F.lit(WHITESPACE)), r"^(-?\d+)\.0$", "$1")
        return F.struct(
            F.lit(rule_id).alias("rule_id"), _canonical(text, canonicalizer, region).alias("value")
        )

    return F.coalesce(F.transform(items, entry), F.array())


def _canonical(text: Column, canonicalizer: str, region: str | None) -> Column:
    match canonicalizer:
        case "LOWERCASE":
            return F.lower(text)
        case "UPPERCASE":
            return F.upper(text)
        case "EMAIL":
            address = F.regexp_extract(F.lower(text), r"^(?:.*<|mailto:)?([^@\s<>]+@[^@\s<>]+?)\.?>?$", 1)
            untagged = F.regexp_replace(address, r"(?<=.)\+[^@]*|\.(?=[^@]*@(gmail|googlemail)\.com$)", "")
            return F.replace(untagged, F.lit("@googlemail.com"), F.lit("@gmail.com"))
        case "PHONE_DIGITS" | "CLEAN_PHONE":
            # A bare country code was once a value. Its hash must not keep a whole country out.
            return F.regexp_extract(F.regexp_replace(text, r"\D+", ""), r"^\d{6,}$", 0)
        case "PHONE_E164":
            return _e164(text, region)
    return text


def _e164(text: Column, region: str | None) -> Column:
    noise = r"(?i)\s*(?:x|ext\.?|extension|#)\s*\d+$|(?<=\d)\s*\(0\)|(?<=\d)\++|[^\d+]+?"
    number = F.regexp_replace(text, noise, "")
    plan = PhoneMetadata.metadata_for_region(region) if region else None
    rewrites = {"^00": "+"}
    if plan and plan.general_desc:
        code, valid = plan.country_code, f"(?:{plan.general_desc.national_number_pattern})$"
        trunk = re.escape(plan.national_prefix or "")
        lengths = "|".join(rf"\d{{{length}}}" for length in plan.general_desc.possible_length)
        rewrites = {
            f"^(?:{plan.international_prefix}|00)(?=[1-9])": "+",
            f"^(?!{valid}){code}(?={valid})": f"+{code}",
            rf"^(?:\+{code}|(?=\d))(?:{trunk}(?={valid})|(?!{valid}){trunk}(?=(?:{lengths})$))?": f"+{code}",
        }
    for pattern, replacement in rewrites.items():
        number = F.regexp_replace(number, pattern, replacement)
    return F.regexp_extract(number, r"^\+?\d{6,}$", 0)
