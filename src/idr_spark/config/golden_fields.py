"""Decides, from survivorship rules and graph settings, how each golden field is picked."""

from dataclasses import dataclass

from idr_spark.config.schema import Config, Survivorship

RECORD_TIME = "record_updated_at"

# The predecessor's golden columns, each with the attributes that can feed it.
PROFILE_COLUMNS = {
    "email_primary": ("email_raw", "email"),
    "phone_primary": ("phone_raw", "phone"),
    "first_name": ("first_name",),
    "last_name": ("last_name",),
}
CONTACT_ATTRIBUTES = {*PROFILE_COLUMNS["email_primary"], *PROFILE_COLUMNS["phone_primary"]}


@dataclass(frozen=True)
class Pick:
    """A ranking of a cluster's records. The best one gives all of `attributes`."""

    attributes: tuple[str, ...]
    strategy: str
    priority: tuple[str, ...] = ()
    recency_field: str | None = None  # an attribute or the watermark column, in place of the record's time
    latest: bool = True
    nulls_low: bool = True


@dataclass(frozen=True)
class GoldenField:
    name: str
    attribute: str
    bundle: str
    pick: Pick


def included_names(config: Config) -> list[str]:
    if config.graph.golden_record_include_fields is not None:
        return list(dict.fromkeys(config.graph.golden_record_include_fields))
    names = config.attribute_names
    also_email = "email_raw" in names and "email" not in {name.casefold() for name in names}
    return ["email", *names] if also_email else names


def included_fields(config: Config) -> list[GoldenField]:
    """The columns of the golden record. One that no active source maps stays empty."""
    return _fields(config, included_names(config))


def profile_fields(config: Config) -> list[GoldenField]:
    return _fields(config, list(PROFILE_COLUMNS))


def attribute_of(name: str, attributes: list[str]) -> str | None:
    aliases = (name, *PROFILE_COLUMNS.get(name, ()), *(["email_raw"] if name == "email" else []))
    return next((alias for alias in aliases if alias in attributes), None)


def _fields(config: Config, names: list[str]) -> list[GoldenField]:
    attributes = {name: attribute_of(name, config.attribute_names) for name in names}
    return [_field(config, name, attribute) for name, attribute in attributes.items() if attribute]


def _field(config: Config, name: str, attribute: str) -> GoldenField:
    if rule := own_rule(config, name, attribute):
        return GoldenField(name, attribute, name, _by_rule((attribute,), rule))
    for bundle, names in config.graph.golden_record_bundles.items():
        mapped = (attribute_of(member, config.attribute_names) for member in names)
        members = tuple(a for a in mapped if a and not own_rule(config, a, a))
        if attribute in members:
            rule = config.survivorship.get(bundle)
            pick = _by_rule(members, rule) if rule else _by_graph(config, members)
            return GoldenField(name, attribute, bundle, pick)
    return GoldenField(name, attribute, name, _by_graph(config, (attribute,)))


def own_rule(config: Config, name: str, attribute: str) -> Survivorship | None:
    """The rule under this field's name, else under another name of the same attribute."""
    if name in config.survivorship:
        return config.survivorship[name]
    for key, rule in sorted(config.survivorship.items()):
        single_valued = name in PROFILE_COLUMNS or key in PROFILE_COLUMNS
        if attribute_of(key, config.attribute_names) == attribute and not (
            rule.strategy == "COLLECT" and single_valued
        ):
            return rule
    return None


def _by_rule(attributes: tuple[str, ...], rule: Survivorship) -> Pick:
    recency = None if rule.recency_field == RECORD_TIME else rule.recency_field
    return Pick(attributes, rule.strategy.split(" + ")[0], tuple(rule.priority_list), recency)


def prioritizes_by_namespace(config: Config) -> bool:
    flag = config.graph.golden_record_prioritize_by_namespace
    return bool(config.graph.golden_record_namespace_priority) if flag is None else flag


def _by_graph(config: Config, attributes: tuple[str, ...]) -> Pick:
    graph = config.graph
    # As in the predecessor, e-mail and phone come from the most trusted source unless told otherwise.
    trusted_contact = (
        graph.golden_record_prioritize_by_namespace is None and {*attributes} <= CONTACT_ATTRIBUTES
    )
    return Pick(
        attributes,
        "SOURCE_PRIORITY" if trusted_contact or prioritizes_by_namespace(config) else "MOST_RECENT",
        tuple(graph.golden_record_namespace_priority),
        latest=graph.golden_record_record_time_strategy == "latest",
        nulls_low=graph.golden_record_record_time_null_policy == "NULLS_LOW",
    )
