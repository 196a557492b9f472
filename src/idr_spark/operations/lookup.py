"""Finds stored records from what a person types: a key, or an identifier value in any spelling."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import polars as pl
from pyspark.sql import Column
from pyspark.sql import functions as F

from idr_spark.config.parse import nearest
from idr_spark.config.schema import Config
from idr_spark.errors import WorkspaceError
from idr_spark.store import tables as t
from idr_spark.store.store import Store
from idr_spark.values.identifiers import Form, judge


@dataclass(frozen=True)
class Spelling:
    """A text as one rule would store it."""

    rule_id: str
    identifier_type: str
    value: str
    excluded: bool


def spellings(config: Config, text: str, identifier_type: str | None = None) -> list[Spelling]:
    regions = {source.phone_region for source in config.active_sources} or {None}
    # The digits inside an e-mail address or a key are nobody's phone number.
    may_be_phone = not re.search(r"@|^\w+:\S|[^\W\d]{4}.*\d{6}", text) or len(text) == 64
    found = []
    for rule in config.active_rules:
        if identifier_type in (None, rule.identifier_type) and (
            may_be_phone or identifier_type or "PHONE" not in rule.settings.canonicalize
        ):
            for form in dict.fromkeys(Form.of(rule, config, region) for region in sorted(regions, key=str)):
                judged = judge(pl.Series([text]), form)
                if (value := judged.values[0]) is not None:
                    found.append(Spelling(rule.rule_id, rule.identifier_type, value, judged.is_excluded[0]))
    return list(dict.fromkeys(found))


def holds(spelling: Spelling) -> Column:
    entry = F.struct(F.lit(spelling.rule_id).alias("rule_id"), F.lit(spelling.value).alias("value"))
    return F.array_contains("identifiers", entry)


def holds_any(wanted: list[Spelling]) -> Column:
    return reduce(operator.or_, (holds(spelling) for spelling in wanted), F.lit(False))


@dataclass(frozen=True)
class Request:
    """The keys and values by which somebody names a person."""

    keys: list[str]
    values: list[Spelling]

    @property
    def typed_values(self) -> list[tuple[str, str]]:
        return [(found.identifier_type, found.value) for found in self.values]


def request_for(
    store: Store,
    config: Config,
    keys: Sequence[str] | str,
    values: Sequence[str] | str,
    identifier_type: str | None,
) -> Request:
    keys, values = ([given] if isinstance(given, str) else given for given in (keys, values))
    if not keys and not values:
        raise WorkspaceError("Give a key or an identifier value.")
    if identifier_type and identifier_type not in config.identifier_types:
        raise WorkspaceError(
            f"No active rule has the type `{identifier_type}`{nearest(identifier_type, config.identifier_types)}"
        )
    if not all(key.partition(":")[0] in {s.table_id for s in config.sources} and ":" in key for key in keys):
        raise WorkspaceError("A key must be `table_id:key`, with the table_id of a source.")
    return Request(
        list(keys), [found for value in values for found in _meant(store, config, value, identifier_type)]
    )


def _meant(store: Store, config: Config, value: str, identifier_type: str | None) -> list[Spelling]:
    """Refuses a value that could mean strangers."""
    possible = [found for found in spellings(config, value, identifier_type) if not found.excluded]
    if not possible:
        raise WorkspaceError(
            "That value is excluded, a placeholder or of no rule's form, so it names nobody; give a key."
        )
    counts = store.read(t.RECORDS).select(*(F.count_if(holds(found)) for found in possible)).collect()[0]
    limits = {rule.rule_id: rule.settings.max_group_size for rule in config.active_rules}
    if any(count > limits[found.rule_id] for found, count in zip(possible, counts, strict=True)):
        raise WorkspaceError(
            "That value is held by more records than max_group_size, so it names no one person; give a key."
        )
    held = [found for found, count in zip(possible, counts, strict=True) if count]
    types = sorted({found.identifier_type for found in held})
    if identifier_type is None and len(types) != 1:
        cause = f"is held as {' and as '.join(types)}" if types else "is held by no published record"
        raise WorkspaceError(f"That value {cause}; give its type (--type).")
    return held or possible
