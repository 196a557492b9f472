"""Finds stored records from what a person types: a key, or an identifier value in any spelling."""

import operator
import re
import unicodedata
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from idr_spark.config.schema import Config
from idr_spark.transforms.identifiers import judging_steps


@dataclass(frozen=True)
class Spelling:
    """A text as one rule would store it."""

    rule_id: str
    identifier_type: str
    value: str
    excluded: bool


def spellings(
    spark: SparkSession, config: Config, text: str, identifier_type: str | None = None
) -> list[Spelling]:
    regions = {source.phone_region for source in config.active_sources} or {None}
    # The digits inside an e-mail address or a key are nobody's phone number.
    may_be_phone = not re.search(r"[@:]|[^\W\d]{4}", text) or len(text) == 64
    uses = [
        (rule, region)
        for rule in config.active_rules
        if identifier_type in (None, rule.identifier_type)
        and (may_be_phone or "PHONE" not in rule.settings.canonicalize)
        for region in (regions if rule.settings.canonicalize == "PHONE_E164" else [None])
    ]
    typed = F.lit(unicodedata.normalize("NFC", text))
    judged = [
        reduce(lambda value, step: step(value), judging_steps(rule, config, region), typed)
        for rule, region in uses
    ]
    row = (
        spark.range(0, 1, 1, 1)
        .select(*(column.alias(f"c{n}") for n, column in enumerate(judged)))
        .collect()[0]
    )
    found = [
        Spelling(rule.rule_id, rule.identifier_type, item.value, bool(item.excluded))
        for (rule, _), item in zip(uses, row, strict=True)
        if item.value is not None
    ]
    return list(dict.fromkeys(found))


def holds(spelling: Spelling) -> Column:
    entry = F.struct(F.lit(spelling.rule_id).alias("rule_id"), F.lit(spelling.value).alias("value"))
    return F.array_contains("identifiers", entry)


def holds_any(wanted: list[Spelling]) -> Column:
    return reduce(operator.or_, (holds(spelling) for spelling in wanted), F.lit(False))
