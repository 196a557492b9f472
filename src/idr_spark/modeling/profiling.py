"""`idr init`: from samples of the sources to a proposed configuration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.config.modeling import Role
from idr_spark.errors import ModelError
from idr_spark.modeling import role_words
from idr_spark.modeling.alignment import Attribute, align, stacked
from idr_spark.modeling.features import IDENTIFIER_KINDS, derive_features
from idr_spark.modeling.identifiers import Sharing, SharingTest
from idr_spark.modeling.meanings import is_another_persons
from idr_spark.modeling.roles import is_named
from idr_spark.modeling.shared_values import shared_by_strangers
from idr_spark.modeling.source_profile import SourceProfile, SourceSample, profile_source
from idr_spark.values.comparable import clean
from idr_spark.values.identifiers import Form, judge
from idr_spark.values.phones import likely_region
from idr_spark.values.series import from_arrow

MAX_EXCLUSIONS = 1000  # of one attribute


@dataclass(frozen=True)
class ProposedRule:
    attribute: Attribute
    form: Form
    links: bool
    sharing: Sharing
    exclusions: dict[str, int]  # a canonical value, and how many unlike people hold it


@dataclass(frozen=True)
class Proposal:
    sources: list[SourceProfile]
    attributes: list[Attribute]
    rules: list[ProposedRule]
    sharing: dict[str, Sharing]  # for each attribute that was considered for a rule
    ignored: list[str]

    @property
    def fields(self) -> dict[str, Role]:
        """What the model compares. A consent says nothing of who somebody is."""
        return {a.name: a.role for a in self.attributes if not a.is_consent}


def propose(sources: Sequence[SourceSample], ignored: Iterable[str] = ()) -> Proposal:
    """Profile the sources. Ignored columns, named in any case, are never looked at."""
    ignored = list(ignored)
    _check_ignored(sources, ignored)
    unwanted = {name.casefold() for name in ignored}
    profiles = [profile_source(source, unwanted, join_parts=len(sources) > 1) for source in sources]
    attributes = align(profiles)
    own = [a for a in attributes if not any(map(is_another_persons, a.column_names))]
    fields, records = {a.name: a.role for a in own}, stacked(own, profiles)
    with_crowds = pa.concat_tables([records, stacked(own, profiles, of_crowds=True)])
    features = derive_features(fields, with_crowds)
    candidates = [a for a in own if a.role in IDENTIFIER_KINDS]
    junk = {a.name: shared_by_strangers(a.name, features) for a in candidates}
    test = SharingTest(fields, _without(records, junk, fields))
    sharing = {a.name: test.of(a.name) for a in candidates}
    phones = [chunk for a in candidates if a.role == "phone" for chunk in records[a.name].chunks]
    region = likely_region(from_arrow(pa.chunked_array(phones, pa.string())))
    rules = [
        _rule(a, sharing[a.name], junk[a.name], with_crowds[a.name], region if a.role == "phone" else None)
        for a in candidates
        if _is_mostly_personal(records[a.name], a.role, junk[a.name])
    ]
    # An e-mail or phone that cannot link is still how a person asks to be found, or erased.
    rules = [rule for rule in rules if rule.links or rule.attribute.role != "id"]
    for attribute in attributes:
        # A key is evidence only where another source proves to use the same numbers.
        if len(attribute.columns) == 1 or all(attribute is not rule.attribute for rule in rules):
            attribute.columns = {table: c for table, c in attribute.columns.items() if not c.is_key}
    attributes = [attribute for attribute in attributes if attribute.columns]
    proposal = Proposal(
        profiles, attributes, [rule for rule in rules if rule.attribute.columns], sharing, ignored
    )
    if not proposal.fields:
        raise ModelError("The sources have no column with values to match on, apart from keys and times.")
    return proposal


def _check_ignored(sources: Sequence[SourceSample], ignored: list[str]) -> None:
    # A mistyped name would let in the very column that was meant to stay out.
    known = {name.casefold() for source in sources for name in source.sample.column_names}
    if unknown := [name for name in ignored if name.casefold() not in known]:
        raise ModelError(f"No source has these columns to ignore: {', '.join(unknown)}.")


def _is_among(raw: pa.ChunkedArray, role: Role, values: Iterable[str]) -> pa.Array:
    return pc.is_in(clean(role, raw), pa.array(list(values), pa.string()))


def _without(records: pa.Table, junk: dict[str, dict[str, int]], fields: dict[str, Role]) -> pa.Table:
    cleared = {
        name: pc.if_else(_is_among(records[name], fields[name], junk[name]), None, records[name])
        for name in junk
    }
    return pa.table({name: cleared.get(name, records[name]) for name in records.column_names})


def _is_mostly_personal(raw: pa.ChunkedArray, role: Role, junk: dict[str, int]) -> bool:
    """A column of a shop's phone numbers is all junk, and tomorrow's new shop would be in no exclusion."""
    others = clean(role, raw.filter(pc.invert(_is_among(raw, role, junk))))
    return len(junk) <= min(MAX_EXCLUSIONS, pc.count_distinct(others).as_py())


def _rule(
    attribute: Attribute, sharing: Sharing, junk: dict[str, int], raw: pa.ChunkedArray, region: str | None
) -> ProposedRule:
    canonicalizers = {
        "id": "UPPERCASE",
        "email": "EMAIL",
        "phone": "PHONE_E164" if region else "PHONE_DIGITS",
    }
    form = Form(canonicalizers[attribute.role], attribute.role, region)
    spellings = pc.unique(raw.filter(_is_among(raw, attribute.role, junk)))
    stored = judge(from_arrow(spellings), form).values
    holders = (junk[value] for value in clean(attribute.role, spellings).to_pylist())
    exclusions = {
        value: count for value, count in sorted(zip(stored.fill_null(""), holders, strict=True)) if value
    }
    return ProposedRule(attribute, form, _links(attribute, sharing), sharing, exclusions)


def _links(attribute: Attribute, sharing: Sharing) -> bool:
    """With too few shared values to judge by, only e-mail addresses and personal numbers are trusted."""
    if sharing.is_known or not sharing.identifies:
        return sharing.identifies
    return attribute.role == "email" or all(
        is_named(name, role_words.PERSONAL_ID) and not is_named(name, role_words.ABOUT_AN_ID)
        for name in attribute.column_names
    )
