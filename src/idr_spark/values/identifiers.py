"""Raw text as a rule stores it, and whether it may link."""

import hashlib
import re
from dataclasses import dataclass

import polars as pl

from idr_spark.config.modeling import Role
from idr_spark.config.schema import Config, Rule
from idr_spark.values.dates import without_midnight
from idr_spark.values.emails import canonical_email
from idr_spark.values.numbers import whole_numbers
from idr_spark.values.phones import e164, phone_digits
from idr_spark.values.placeholders import is_missing, is_placeholder
from idr_spark.values.series import blank_to_null, change_where, matches
from idr_spark.values.text import composed, trimmed, with_ascii_digits

_CONTACT_WORDS: dict[Role, str] = {"email": "E_?MAIL", "phone": "PHONE|MOBILE"}


@dataclass(frozen=True)
class Form:
    """How one rule reads the text of one source."""

    canonicalizer: str = "NONE"
    role: Role = "id"
    region: str | None = None
    is_hashed: bool = False
    takes_digests: bool = False
    excluded_values: tuple[str, ...] = ()
    excluded_patterns: tuple[str, ...] = ()  # as in SQL's LIKE

    @staticmethod
    def of(rule: Rule, config: Config, region: str | None) -> "Form":
        canonicalizer, is_hashed = rule.settings.canonicalize, rule.identifier_type in config.hashed_types
        exclusions = [e for e in config.exclusions if e.identifier_type == rule.identifier_type]
        return Form(
            canonicalizer,
            role_of(rule),
            region if canonicalizer == "PHONE_E164" else None,
            is_hashed,
            is_hashed and rule.settings.allow_hashed,
            tuple(e.value for e in exclusions if e.match_type == "EXACT"),
            tuple(e.value for e in exclusions if e.match_type == "LIKE"),
        )

    @property
    def keeps_case(self) -> bool:
        return self.canonicalizer in ("NONE", "TRIM")


@dataclass(frozen=True)
class Judged:
    values: pl.Series  # as stored; null where the text holds no value of the rule's kind
    is_junk: pl.Series  # a placeholder
    is_listed: pl.Series  # named by an exclusion

    @property
    def is_excluded(self) -> pl.Series:
        return self.is_junk | self.is_listed


def role_of(rule: Rule) -> Role:
    said = f"{rule.settings.canonicalize} {rule.identifier_type.upper()}"
    return next((role for role, words in _CONTACT_WORDS.items() if re.search(words, said)), "id")


def prepared(raw: pl.Series) -> pl.Series:
    """Without the differences that come from how a value was stored."""
    return without_midnight(whole_numbers(with_ascii_digits(composed(trimmed(raw)))))


def judge(raw: pl.Series, form: Form) -> Judged:
    texts, is_phone = prepared(raw), form.role == "phone"
    values = _canonical(texts, form)
    if "PHONE" in form.canonicalizer:  # with a country code added or a sign dropped, junk would pass
        values = blank_to_null(texts).zip_with(is_placeholder(texts, is_phone), values)
    if form.takes_digests:
        values = texts.str.to_lowercase().zip_with(is_digest(texts), values)
    is_junk = is_placeholder(values, is_phone)
    is_listed = _is_listed(values, form)
    if not form.is_hashed:
        return Judged(values, is_junk, is_listed)
    stored = change_where(values, ~is_digest(values), sha256) if form.takes_digests else sha256(values)
    return Judged(stored, is_junk, is_listed)


def is_digest(texts: pl.Series) -> pl.Series:
    return matches(texts, "^[0-9a-fA-F]{64}$")


def sha256(texts: pl.Series) -> pl.Series:
    digests = [
        None if text is None else hashlib.sha256(text.encode()).hexdigest() for text in texts.to_list()
    ]
    return pl.Series(digests, dtype=pl.String)


def _canonical(texts: pl.Series, form: Form) -> pl.Series:
    match form.canonicalizer:
        case "LOWERCASE":
            texts = texts.str.to_lowercase()
        case "UPPERCASE":
            texts = texts.str.to_uppercase()
        case "EMAIL":
            texts = canonical_email(texts)
        case "PHONE_DIGITS" | "CLEAN_PHONE":
            texts = phone_digits(texts)
        case "PHONE_E164":
            texts = e164(texts, form.region)
    return blank_to_null(texts)


def _is_listed(values: pl.Series, form: Form) -> pl.Series:
    listed = pl.repeat(False, len(values), eager=True)
    if form.excluded_values:
        given = pl.Series(form.excluded_values, dtype=pl.String)
        spellings = pl.concat([given, _canonical(prepared(given), form)]).drop_nulls()
        if form.is_hashed:  # an exclusion may be a digest, and so may the value
            spellings = pl.concat([spellings, sha256(spellings)])
            listed |= sha256(values).is_in(spellings.implode())
        listed |= values.is_in(spellings.implode())
    if form.excluded_patterns:
        flags = "s" if form.keeps_case else "si"
        listed |= matches(values, f"(?{flags})^(?:{'|'.join(map(_like_as_regex, form.excluded_patterns))})$")
    return listed.fill_null(False)


def _like_as_regex(pattern: str) -> str:
    wildcards = {"%": ".*", "_": "."}
    return "".join(
        wildcards.get(part) or pl.escape_regex(part[-1]) for part in re.findall(r"\\.|.", pattern, re.S)
    )


def is_junk_attribute(raw: pl.Series, role: Role) -> pl.Series:
    """Null and Test are surnames, so only what identifies gets the wide test."""
    texts = trimmed(raw)
    junk = is_missing(texts)
    if role in ("email", "phone", "id"):
        junk |= is_placeholder(whole_numbers(with_ascii_digits(texts)), role == "phone")
    if role == "email":  # such as <none@gmail.com>, or no.one+1@gmail.com
        is_respelled = matches(texts, r"^[^0-9A-Za-z]|[<:+]|^(?i:no|do|un|te)\w*\.")
        junk.scatter(
            is_respelled.arg_true().filter(is_placeholder(canonical_email(texts.filter(is_respelled)))), True
        )
    return junk
