"""`idr init`: from samples of the sources to a proposed configuration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from idr_spark.errors import ModelError
from idr_spark.modeling import role_words
from idr_spark.modeling.alignment import Attribute, align, stacked
from idr_spark.modeling.identifiers import Sharing, SharingTest
from idr_spark.modeling.roles import is_named
from idr_spark.modeling.source_profile import SourceProfile, SourceSample, profile_source


@dataclass(frozen=True)
class Proposal:
    sources: list[SourceProfile]
    attributes: list[Attribute]
    rules: list[Attribute]  # the attributes that link records on their own
    sharing: dict[str, Sharing]  # for each attribute that was considered for a rule
    ignored: list[str]


def propose(sources: Sequence[SourceSample], ignored: Iterable[str] = ()) -> Proposal:
    """Profile the sources. Ignored columns, named in any case, are never looked at."""
    ignored = list(ignored)
    _check_ignored(sources, ignored)
    unwanted = {name.casefold() for name in ignored}
    profiles = [profile_source(source, unwanted, join_parts=len(sources) > 1) for source in sources]
    attributes = align(profiles)
    test = SharingTest({a.name: a.role for a in attributes}, stacked(attributes, profiles))
    sharing = {a.name: test.of(a.name) for a in attributes if a.role in ("id", "email", "phone")}
    rules = [a for a in attributes if a.name in sharing and _makes_a_rule(a, sharing[a.name])]
    for attribute in attributes:
        # A key is evidence only where another source proves to use the same numbers.
        if len(attribute.columns) == 1 or all(attribute is not rule for rule in rules):
            attribute.columns = {table: c for table, c in attribute.columns.items() if not c.is_key}
    attributes = [attribute for attribute in attributes if attribute.columns]
    if not attributes:
        raise ModelError("The sources have no column with values to match on, apart from keys and times.")
    return Proposal(profiles, attributes, [rule for rule in rules if rule.columns], sharing, ignored)


def _check_ignored(sources: Sequence[SourceSample], ignored: list[str]) -> None:
    # A mistyped name would let in the very column that was meant to stay out.
    columns = {name.casefold() for source in sources for name in source.sample.column_names}
    unknown = [name for name in ignored if name.casefold() not in columns]
    if unknown:
        raise ModelError(f"No source has these columns to ignore: {', '.join(unknown)}.")


def _makes_a_rule(attribute: Attribute, sharing: Sharing) -> bool:
    """With too few shared values to judge by, only e-mail addresses and personal numbers are trusted."""
    if sharing.is_known or not sharing.identifies:
        return sharing.identifies
    names = [name for column in attribute.columns.values() for name in column.names]
    return attribute.role == "email" or all(is_named(name, role_words.PERSONAL_ID) for name in names)
