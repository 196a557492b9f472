"""A proposal as the short, commented YAML that `idr init` writes."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

import yaml

from idr_spark.config.golden_fields import RECORD_TIME
from idr_spark.modeling.identifiers import Sharing
from idr_spark.modeling.meanings import refusals_first
from idr_spark.modeling.profiling import Proposal, ProposedRule, propose
from idr_spark.modeling.roles import filled_values
from idr_spark.modeling.source_profile import SourceProfile, SourceSample, quoted

_STRONGEST_FIRST = ("id", "email", "phone")
_MAX_GROUP_SIZE = 100


def propose_config(sources: Sequence[SourceSample], ignored: Iterable[str] = ()) -> str:
    """The text of a configuration for these sources. Its only values are junk and the words for consent."""
    proposal = propose(sources, ignored)
    lines = [
        "# Written by `idr init` from a sample of each source. Review it, then: idr run -c THIS_FILE",
        "",
        *_rules(proposal),
        "",
        "sources:",
        *(line for profile in proposal.sources for line in _source(profile, proposal)),
        "",
        *_exclusions(proposal),
        *_survivorship(proposal),
        *_modeling(proposal),
    ]
    return "\n".join(lines) + "\n"


def _rules(proposal: Proposal) -> Iterator[str]:
    yield "# Records that share one of these values are always linked. The model weighs everything else."
    yield "rules:" if proposal.rules else "rules: []"
    ranked = sorted(proposal.rules, key=lambda rule: (not rule.links, _STRONGEST_FIRST.index(rule.form.role)))
    for priority, rule in enumerate(ranked, start=1):
        kind = _identifier_type(rule, proposal)
        settings = f"canonicalize: {rule.form.canonicalizer}, max_group_size: {_MAX_GROUP_SIZE}"
        yield f"  - rule_id: {_scalar(kind.lower())}  # {_verdict(rule.sharing)}"
        yield f"    identifier_type: {_scalar(kind)}"
        yield f"    priority: {priority}"
        if rule.links:
            yield f"    settings: {{{settings}}}"
        else:
            yield f"    settings: {{{settings}, links: false}}  # only to find and erase people"


def _exclusions(proposal: Proposal) -> Iterator[str]:
    if any(rule.exclusions for rule in proposal.rules):
        yield "# These link nobody, are no evidence for the model, and never become a golden value."
        yield "exclusions:"
        for rule in proposal.rules:
            kind = _scalar(_identifier_type(rule, proposal))
            for value, people in rule.exclusions.items():
                text, reason = (
                    json.dumps(value, ensure_ascii=False),
                    f"about {people} unlike people share it",
                )
                yield f"  - {{identifier_type: {kind}, value: {text}, reason: {reason}}}"
        yield ""


def _survivorship(proposal: Proposal) -> Iterator[str]:
    if consents := [attribute for attribute in proposal.attributes if attribute.is_consent]:
        yield "# Where a person's records disagree, a refusal of consent wins."
        yield "survivorship:"
        for attribute in consents:
            seen = {
                text
                for column in attribute.columns.values()
                for text in filled_values(column.values).to_pylist()
            }
            priorities = _scalar(refusals_first(attribute.column_names[0], sorted(seen)))
            yield f"  {_scalar(attribute.name)}: {{strategy: VALUE_PRIORITY, priority_list: {priorities}}}"
        yield ""


def _source(profile: SourceProfile, proposal: Proposal) -> Iterator[str]:
    table_id = profile.source.table_id
    yield f"  - table_id: {_scalar(table_id)}"
    for key, value in profile.source.location.items():
        yield f"    {key}: {_scalar(value)}"
    note = "" if profile.key else "  # no column is a key, so an edited row counts as a new record"
    yield f"    entity_key_expr: {_scalar(profile.key_expression)}{note}"
    if profile.time_column:
        yield f"    watermark_column: {_scalar(profile.time_column)}"
    identifiers = [
        f"      - {{type: {_scalar(_identifier_type(rule, proposal))}, expr: {_scalar(column.expression)}}}"
        for rule in proposal.rules
        if (column := rule.attribute.columns.get(table_id))
    ]
    if region := next((rule.form.region for rule in proposal.rules if rule.form.region), None):
        yield f"    phone_region: {_scalar(region)}"
    if identifiers:
        yield from ["    identifiers:", *identifiers]
    mapped = {a.name: a.columns[table_id].expression for a in proposal.attributes if table_id in a.columns}
    if profile.time_column:
        mapped[RECORD_TIME] = quoted(profile.time_column)
    yield "    attributes:" if mapped else "    attributes: {}"
    for name, expression in mapped.items():
        yield f"      {_scalar(name)}: {_scalar(expression)}"
    if profile.left_out:
        names = ", ".join(map(_scalar, profile.left_out))
        yield f"    # Left out as empty, constant, a row number or a time: {names}"


def _modeling(proposal: Proposal) -> Iterator[str]:
    yield "modeling:"
    yield "  model_quality: medium  # low, medium or high: how wide the search for candidates is"
    if proposal.ignored:
        yield f"  ignore_input_columns: {_scalar(proposal.ignored)}"
    yield "  fields:  # attribute: role"
    rules = {rule.attribute.name for rule in proposal.rules}
    for name, role in proposal.fields.items():
        sharing = proposal.sharing.get(name)
        note = (
            f"  # no rule: {_verdict(sharing)}" if sharing and sharing.conflicts and name not in rules else ""
        )
        yield f"    {_scalar(name)}: {role}{note}"


def _identifier_type(rule: ProposedRule, proposal: Proposal) -> str:
    name = rule.attribute.name
    short = name.removesuffix("_raw")
    is_taken = any(other.attribute.name == short for other in proposal.rules)
    return (name if is_taken else short).upper()


def _verdict(sharing: Sharing) -> str:
    if not sharing.pairs:
        return "no shared values in the sample to check against names"
    return f"{sharing.conflicts:,} of {sharing.pairs:,} sampled pairs that share it have unlike names"


def _scalar(value: object) -> str:
    """Bare where YAML reads it back unchanged; otherwise as JSON, which YAML also reads."""
    is_bare = (
        isinstance(value, str) and re.fullmatch(r"[\w/][\w./-]*", value) and yaml.safe_load(value) == value
    )
    return str(value) if is_bare else json.dumps(value, ensure_ascii=False)
