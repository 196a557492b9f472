"""The faults and warnings that can be found in a configuration without reading any data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from phonenumbers import SUPPORTED_REGIONS

from idr_spark.config.golden_fields import (
    PROFILE_COLUMNS,
    RECORD_TIME,
    attribute_of,
    included_names,
    own_rule,
)
from idr_spark.config.parse import nearest
from idr_spark.config.schema import Config, Source
from idr_spark.config.secrets import plain_secret_faults
from idr_spark.disjoint_sets import DisjointSets

MAX_IDENTIFIER_TYPES = 60  # a cluster's types are counted as bits of one long
RESERVED_RULES = ("must_link", "model")
RESERVED_FIELDS = ("stable_id", "updated_run_id")

QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`""")
UNREPEATABLE = {
    "the clock": r"\b(current_(date|time|timestamp)\b|(now|curdate|getdate|localtimestamp|unix_timestamp)\s*\(\s*\))",
    "a random number": r"\b(rand|randn|random|randstr|uniform|uuid|shuffle)\s*\(",
    "the row's position": r"\b(monotonically_increasing_id|spark_partition_id)\s*\(",
    "another table": r"\bselect\s|\(\s*(from|table)\s+\w",
}


def static_faults(config: Config) -> list[str]:
    checks = (_rule_faults, _source_faults, _golden_faults, _override_faults, _modeling_faults)
    return [fault for check in checks for fault in check(config)]


def expressions(source: Source) -> dict[str, str]:
    """The source's SQL, by its place in the configuration."""
    named = {
        "entity_key_expr": source.entity_key_expr,
        "namespace_expr": source.namespace_expr,
        "filter_expr": source.filter_expr,
        "watermark_column": source.watermark_column,
        **{f"identifiers[{index}].expr": mapping.expr for index, mapping in enumerate(source.identifiers)},
        **{f"attributes.{name}": expression for name, expression in source.attributes.items()},
    }
    return {f"sources[{source.table_id}].{key}": sql for key, sql in named.items() if sql}


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _rule_faults(config: Config) -> Iterator[str]:
    for rule_id in _repeated(rule.rule_id for rule in config.rules):
        yield f"rules[{rule_id}]: two rules have this rule_id"
    for rule in config.rules:
        if rule.rule_id.casefold() in RESERVED_RULES:
            yield f"rules[{rule.rule_id}]: this rule_id is reserved"
        if rule.settings.max_values_per_cluster and not rule.settings.links:
            yield f"rules[{rule.rule_id}]: max_values_per_cluster needs a rule that links"
    if len(config.identifier_types) > MAX_IDENTIFIER_TYPES:
        yield f"rules: more than {MAX_IDENTIFIER_TYPES} identifier types are active"


def _source_faults(config: Config) -> Iterator[str]:
    for table_id in _repeated(source.table_id for source in config.sources):
        yield f"sources[{table_id}]: two sources have this table_id"
    for source in config.sources:  # an inactive one is stored too
        yield from plain_secret_faults(source)
    entity_types = sorted({source.entity_type for source in config.active_sources})
    for name in _repeated(unicodedata.normalize("NFKC", name).strip().upper() for name in entity_types):
        yield f"sources: the entity_type `{name}` is spelt in two ways, which would never link; use one"
    for source in config.active_sources:
        place = f"sources[{source.table_id}]"
        if ":" in source.table_id:
            yield f"{place}.table_id: must not hold a colon, which ends it in an entity key"
        if (source.table_fqn and source.path) or not (source.table_fqn or source.path or source.format):
            yield f"{place}: give either `table_fqn` or `path`"
        if source.changes == "watermark" and not source.watermark_column:
            yield f"{place}.changes: `watermark` needs a `watermark_column`"
        if source.rows_per_key == "latest" and not (
            source.watermark_column or RECORD_TIME in source.attributes
        ):
            yield f"{place}.rows_per_key: `latest` needs a `watermark_column`"
        if source.phone_region and source.phone_region not in SUPPORTED_REGIONS:
            yield f"{place}.phone_region: `{source.phone_region}` is not a two-letter region such as US or GB"
        yield from _mapping_faults(config, source)
        yield from _unrepeatable_faults(source)


def _mapping_faults(config: Config, source: Source) -> Iterator[str]:
    types = {rule.identifier_type for rule in config.rules}
    for index, mapping in enumerate(source.identifiers):
        if mapping.type not in types:
            place = f"sources[{source.table_id}].identifiers[{index}].type"
            yield f"{place}: no rule has the identifier type `{mapping.type}`{nearest(mapping.type, types)}"


def _unrepeatable_faults(source: Source) -> Iterator[str]:
    for place, sql in expressions(source).items():
        for what, pattern in UNREPEATABLE.items():
            if re.search(pattern, QUOTED.sub("''", sql), re.IGNORECASE):
                yield f"{place}: reads {what}, so an incremental run could not equal a rebuild"


def _golden_faults(config: Config) -> Iterator[str]:
    mapped = sorted({name for source in config.sources for name in source.attributes})
    bundles = config.graph.golden_record_bundles
    bundled = [name for names in bundles.values() for name in names]
    named = {
        "survivorship": [name for name in config.survivorship if name not in (*PROFILE_COLUMNS, *bundles)],
        "graph.golden_record_include_fields": config.graph.golden_record_include_fields or [],
        "graph.golden_record_bundles": bundled,
    }
    for place, names in named.items():
        for name in names:
            if config.sources and not attribute_of(name, mapped):
                yield f"{place}: no source maps the attribute `{name}`{nearest(name, mapped)}"
    for name in _repeated(attribute_of(name, mapped) or name for name in bundled):
        yield f"graph.golden_record_bundles: `{name}` is in two bundles"
    for name in _repeated(name.casefold() for name in mapped):
        yield f"sources: the attribute `{name}` is spelt in two ways that differ only by case"
    for name in included_names(config):
        if name.casefold() in RESERVED_FIELDS or "${" in name:
            yield f"sources: `{name}` cannot be the name of a golden field; rename the attribute"
    times = {RECORD_TIME, *mapped, *(s.watermark_column for s in config.sources if s.watermark_column)}
    for name, rule in config.survivorship.items():
        if rule.recency_field and rule.recency_field not in times:
            hint = nearest(rule.recency_field, times)
            yield f"survivorship.{name}.recency_field: `{rule.recency_field}` is not a mapped attribute{hint}"
        if name in bundles and rule.strategy in ("COLLECT", "VALUE_PRIORITY"):
            yield f"survivorship.{name}: a bundle comes from one record, so it cannot COLLECT or use VALUE_PRIORITY"
        if rule.strategy == "VALUE_PRIORITY" and not rule.priority_list:
            yield f"survivorship.{name}: VALUE_PRIORITY needs a `priority_list` of values, the winner first"
        if any(re.search("[>,]", item) for item in rule.priority_list):
            yield f"survivorship.{name}.priority_list: an item cannot hold `,` or `>`, which part the stored list"


def _override_faults(config: Config) -> Iterator[str]:
    together: DisjointSets[str] = DisjointSets()
    for left, right in config.links("must_link"):
        together.attach(left, right)
    table_ids = {source.table_id for source in config.sources}
    for index, override in enumerate(config.overrides):
        if override.left == override.right:
            yield f"overrides[{index}]: both ends are the same record"
        elif override.type == "never_link" and together.find(override.left) == together.find(override.right):
            yield f"overrides[{index}]: this never_link contradicts the must_link overrides that join its ends"
        for end in ("left", "right"):
            table_id, colon, _ = getattr(override, end).partition(":")
            if not colon or not table_id:
                yield f"overrides[{index}].{end}: must be an entity key, `table_id:key`{nearest(table_id, table_ids)}"


def _modeling_faults(config: Config) -> Iterator[str]:
    for name in config.modeling.fields if config.modeling else ():
        if config.sources and name not in config.attribute_names:
            hint = nearest(name, config.attribute_names)
            yield f"modeling.fields: no active source maps the attribute `{name}`{hint}"


def warnings(config: Config) -> list[str]:
    """Settings that are valid but have no effect."""
    found = [
        f"rules[{rule.rule_id}]: require_non_null is false, but blanks never link"
        for rule in config.active_rules
        if not rule.settings.require_non_null
    ]
    types = {rule.identifier_type for rule in config.rules}
    for unknown in sorted({exclusion.identifier_type for exclusion in config.exclusions} - types):
        found.append(f"exclusions: no rule has the identifier type `{unknown}`{nearest(unknown, types)}")
    for index, exclusion in enumerate(config.exclusions):
        if re.fullmatch(r"\d[.,]\d+E\+\d\d", exclusion.value):
            found.append(
                f"exclusions[{index}]: a spreadsheet seems to have rounded this value; type it as text"
            )
    table_ids = {source.table_id for source in config.sources}
    for index, override in enumerate(config.overrides):
        if not {override.left.partition(":")[0], override.right.partition(":")[0]} <= table_ids:
            found.append(f"overrides[{index}]: an end names no source's table_id")
    for bundle, names in config.graph.golden_record_bundles.items():
        for name in names:
            if own_rule(config, name, attribute_of(name, config.attribute_names) or name):
                found.append(f"survivorship: the rule for `{name}` takes it out of the bundle `{bundle}`")
    return found + list(_unknown_priorities(config))


def _unknown_priorities(config: Config) -> Iterator[str]:
    if any(source.namespace_expr for source in config.sources):
        return
    known = {name.casefold() for s in config.sources for name in (s.table_id, s.source_name) if name}
    lists = {
        f"survivorship.{name}.priority_list": r.priority_list
        for name, r in config.survivorship.items()
        if r.strategy != "VALUE_PRIORITY"
    }
    lists["graph.golden_record_namespace_priority"] = config.graph.golden_record_namespace_priority
    for place, names in lists.items():
        for name in names:
            if name.casefold() not in known:
                yield f"{place}: `{name}` is not a source{nearest(name, known)}"
