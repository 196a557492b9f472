"""The typed configuration. It has the shape of the YAML file."""

import hashlib
import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from idr_spark.config.modeling import ModelingSettings

DEFAULT_MAX_GROUP_SIZE = 1000


def _upper(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _names(value: Any) -> Any:
    """The predecessor's tables hold a list as `a>b` or `a,b`."""
    if isinstance(value, str):
        return [name.strip() for name in re.split("[>,]", value) if name.strip()]
    # A YAML library other than ours reads `no` as a boolean.
    return (
        [str(item).lower() if isinstance(item, bool) else item for item in value]
        if isinstance(value, list)
        else value
    )


def _strategy(value: Any) -> Any:
    return " + ".join(_upper(part) for part in value.split("+")) if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Algorithm = Literal["contraction", "label_propagation", "graphframes"]
Canonicalizer = Literal[
    "NONE", "TRIM", "LOWERCASE", "UPPERCASE", "EMAIL", "PHONE_DIGITS", "CLEAN_PHONE", "PHONE_E164"
]
Strategy = Literal[
    "MOST_RECENT",
    "SOURCE_PRIORITY",
    "SOURCE_PRIORITY + MOST_RECENT",
    "MOST_RECENT + SOURCE_PRIORITY",
    "MOST_FREQUENT",
    "LONGEST",
    "COLLECT",
    "VALUE_PRIORITY",
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class RuleSettings(Section):
    canonicalize: Annotated[Canonicalizer, BeforeValidator(_upper)] = "NONE"
    links: bool = True
    allow_hashed: bool = True
    require_non_null: bool = True
    max_group_size: int = Field(DEFAULT_MAX_GROUP_SIZE, ge=1, lt=2**31)
    max_values_per_cluster: int | None = Field(None, ge=1)


class Rule(Section):
    rule_id: Text
    identifier_type: Text
    priority: int = Field(100, gt=-(2**31), lt=2**31)
    description: str | None = None
    is_active: bool = True
    settings: RuleSettings = RuleSettings()


class IdentifierMapping(Section):
    type: Text
    expr: Text
    is_hashed: bool = False


class Source(Section):
    table_id: Text
    table_fqn: Text | None = None
    path: Text | None = None
    format: Annotated[Text, BeforeValidator(_lower)] | None = None
    options: dict[str, str | bool] = {}
    entity_key_expr: Text
    entity_type: Text = "PERSON"
    namespace_expr: Text | None = None
    filter_expr: Text | None = None
    watermark_column: Text | None = None
    lookback_minutes: int = Field(0, ge=0, lt=2**31)
    changes: Literal["auto", "watermark"] = "auto"
    rows_per_key: Literal["all", "latest"] = "all"
    phone_region: Annotated[Text, BeforeValidator(_upper)] | None = None
    source_name: str | None = None
    trust_rank: int = Field(99, gt=-(2**31), lt=2**31)
    is_active: bool = True
    identifiers: list[IdentifierMapping] = []
    attributes: dict[Text, Text] = {}


class Survivorship(Section):
    strategy: Annotated[Strategy, BeforeValidator(_strategy)]
    priority_list: Annotated[list[str], BeforeValidator(_names)] = []
    recency_field: Text | None = None


class Exclusion(Section):
    identifier_type: Text
    value: str
    match_type: Annotated[Literal["EXACT", "LIKE"], BeforeValidator(_upper)] = "EXACT"
    reason: str = "Manual exclusion"


class Override(Section):
    type: Annotated[Literal["must_link", "never_link"], BeforeValidator(_lower)]
    left: Text
    right: Text
    reason: str | None = None


class GraphSettings(Section):
    stable_id_enabled: bool = True
    stable_id_mint_unclaimed_ids: bool = True
    golden_record_include_fields: list[Text] | None = None
    golden_record_record_time_strategy: Annotated[Literal["latest", "earliest"], BeforeValidator(_lower)] = (
        "latest"
    )
    golden_record_prioritize_by_namespace: bool | None = None
    golden_record_namespace_priority: list[str] = []
    golden_record_record_time_null_policy: Annotated[
        Literal["NULLS_LOW", "NULLS_HIGH"], BeforeValidator(_upper)
    ] = "NULLS_LOW"
    golden_record_bundles: dict[Text, list[Text]] = {}


class RunSettings(Section):
    """How runs are carried out and kept. None of it changes a result."""

    components_algorithm: Annotated[Algorithm, BeforeValidator(_lower)] = "contraction"
    scratch: Literal["auto", "tables"] = "auto"
    max_lp_iterations: int = Field(30, ge=1)
    large_cluster_threshold: int = Field(1000, ge=2)
    circuit_breaker_share: float = Field(0.1, gt=0, le=1)
    rollback_days: int = Field(30, ge=1, le=365)
    dry_run_retention_days: int = Field(7, ge=0)
    log_retention_days: int = Field(365, ge=1)


class Config(Section):
    version: Any = None
    rules: list[Rule] = []
    sources: list[Source] = []
    survivorship: dict[str, Survivorship] = {}
    exclusions: list[Exclusion] = []
    overrides: list[Override] = []
    graph: GraphSettings = GraphSettings()
    modeling: ModelingSettings | None = None
    settings: RunSettings = RunSettings()

    @property
    def active_rules(self) -> list[Rule]:
        """Strongest first."""
        return sorted((r for r in self.rules if r.is_active), key=lambda r: (r.priority, r.rule_id))

    @property
    def linking_rules(self) -> list[Rule]:
        return [rule for rule in self.active_rules if rule.settings.links]

    @property
    def active_sources(self) -> list[Source]:
        return sorted((s for s in self.sources if s.is_active), key=lambda s: s.table_id)

    @property
    def identifier_types(self) -> list[str]:
        return sorted({rule.identifier_type for rule in self.active_rules})

    @property
    def hashed_types(self) -> set[str]:
        return {m.type for source in self.active_sources for m in source.identifiers if m.is_hashed}

    @property
    def attribute_names(self) -> list[str]:
        return sorted({name for source in self.active_sources for name in source.attributes})

    @property
    def types_by_rule(self) -> dict[str, str]:
        return {rule.rule_id: rule.identifier_type for rule in self.rules}

    @property
    def overridden_keys(self) -> list[str]:
        return sorted({end for override in self.overrides for end in (override.left, override.right)})

    def links(self, kind: str) -> list[tuple[str, str]]:
        """The overrides of one type, each as its smaller and its larger key."""
        return sorted(
            {(min(o.left, o.right), max(o.left, o.right)) for o in self.overrides if o.type == kind}
        )

    def fingerprints(self) -> dict[str, str]:
        """A digest of each part that decides results, so that a run can say which one changed."""
        parts = {
            "rules": [_rule_meaning(rule) for rule in self.active_rules],
            "sources": [_source_meaning(source) for source in self.active_sources],
            "exclusions": sorted({(e.identifier_type, e.match_type, e.value) for e in self.exclusions}),
            "survivorship": {name: rule.model_dump() for name, rule in self.survivorship.items()},
            "graph settings": self.graph.model_dump(),
        }
        return {name: digest(part) for name, part in parts.items()}


def _rule_meaning(rule: Rule) -> dict[str, Any]:
    """Without `links` where it is true, so that a rule has the digest that it had before that setting."""
    return rule.model_dump(
        exclude={"description": True, "settings": {"links"} if rule.settings.links else set()}
    )


def _source_meaning(source: Source) -> dict[str, Any]:
    mappings = sorted({(m.type, m.expr, m.is_hashed) for m in source.identifiers})
    return source.model_dump(exclude={"lookback_minutes"}) | {"identifiers": mappings}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]
