"""Canonical forms of identifier values, and the placeholders that must never link."""

import hashlib
import re

from phonenumbers import PhoneMetadata
from pyspark.sql import Column
from pyspark.sql import functions as F

WHITESPACE = " \t\r\n\u00a0\u200b\ufeff\u3000"
NO_VALUE = ("", "n/a", "N/A", "#N/A", "null", "NULL", "\\N", "nan", "NaN", "<NA>", "undefined")
PLACEHOLDER_WORDS = (
    *(
        "n/a",
        "#n/a",
        "na",
        "n.a.",
        "null",
        "(null)",
        "\\n",
        "<na>",
        "nan",
        "nil",
        "none",
        "undefined",
        "unknown",
    ),
    *("not available", "not provided", "missing", "empty", "blank", "test", "tbd", "xxx", "-1"),
    *("test@test.com", "test@example.com", "none@none.com", "no@email.com", "noemail@noemail.com"),
    *("na@na.com", "null@null.com", "unknown@unknown.com", "email@email.com", "noreply@noreply.com"),
)
# Only zeros and punctuation, a number that a spreadsheet has rounded, or one typed to get past a form.
PLACEHOLDER_NUMBER = (
    r"^(?:[-+()./ 0?*_]*|\d(?:[.,]\d{1,5})?[Ee]\+\d\d|\+\d{1,3}[-(). 0]{9,}|(?:\+1 ?)?\(?"
    r"(?:999\)?[-. ]?999?[-. ]?9999|111\)?[-. ]?111?[-. ]?1111|123\)?[-. ]?45-?6[-. ]?7890?))$"
)
PLACEHOLDER_DIGESTS = [
    hashlib.sha256(text.encode()).hexdigest()
    for text in ("", "0", "0" * 9, "0" * 10, "000-000-0000", "000-00-0000", *PLACEHOLDER_WORDS, *NO_VALUE)
]
GMAIL = r"@(gmail|googlemail)\.com$"
PHONE_EXTENSION = r"(?i)\s*(?:x|ext\.?|extension|#)\s*\d+$"


def trimmed(value: Column) -> Column:
    """Trimming several characters is slow, so text with visible ASCII at both ends skips it."""
    last_byte = F.substring(value.cast("binary"), -1, 1)
    is_trim = value.between("!", "~") & last_byte.between(F.lit(b"!"), F.lit(b"~"))
    return F.when(is_trim, value).otherwise(F.btrim(value, F.lit(WHITESPACE)))


def is_filled(value: Column) -> Column:
    return value.between("!", "~") | (F.btrim(value, F.lit(WHITESPACE)) != "")


def without_point_zero(text: Column) -> Column:
    """pandas saves the whole numbers of a column with blanks as 4155550101.0."""
    return F.when(text.endswith(".0"), F.regexp_replace(text, r"^(-?\d+)\.0$", "$1")).otherwise(text)


def canonical(text: Column, canonicalizer: str, region: str | None) -> Column:
    """`text` is trimmed already. The result is null or empty where it holds no value of this kind."""
    match canonicalizer:
        case "LOWERCASE":
            return F.lower(text)
        case "UPPERCASE":
            return F.upper(text)
        case "EMAIL":
            return _email(text)
        case "PHONE_DIGITS" | "CLEAN_PHONE":
            return F.regexp_replace(text, r"\D+", "")
        case "PHONE_E164":
            return _e164(text, region)
    return text


def is_placeholder(value: Column) -> Column:
    """A value's length or first character rules out most, before the slower tests."""
    may_be_word = F.octet_length(value) <= max(map(len, PLACEHOLDER_WORDS))
    may_be_number = (value < "2") | value.between("9", "@") | value.startswith("_") | value.contains("+")
    return (may_be_word & F.lower(value).isin(*PLACEHOLDER_WORDS)) | (
        may_be_number & value.rlike(PLACEHOLDER_NUMBER)
    )


def is_digest(text: Column) -> Column:
    return (F.octet_length(text) == 64) & text.rlike("^[0-9a-fA-F]+$")


def _email(text: Column) -> Column:
    """Lower case, without a display name or a +tag; Gmail also ignores dots."""
    address = F.regexp_extract(F.lower(text), r"^(?:.*<|mailto:)?([^@\s<>]+@[^@\s<>]+?)\.?>?$", 1)
    untagged = F.regexp_replace(address, rf"(?<=.)\+[^@]*|\.(?=[^@]*{GMAIL})", "")
    return F.replace(untagged, F.lit("@googlemail.com"), F.lit("@gmail.com"))


def _e164(text: Column, region: str | None) -> Column:
    """`+`, country code, national number. Without a region, a national number stays bare digits."""
    number = F.regexp_replace(text, rf"{PHONE_EXTENSION}|(?<=\d)\s*\(0\)|(?<=\d)\++|[^\d+]+?", "")
    for pattern, replacement in _dialling_rewrites(region):
        number = F.regexp_replace(number, pattern, replacement)
    return F.regexp_extract(number, r"^\+?\d{6,}$", 0)


def _dialling_rewrites(region: str | None) -> list[tuple[str, str]]:
    plan = PhoneMetadata.metadata_for_region(region) if region else None
    if plan is None or plan.general_desc is None:
        return [("^00", "+")]
    code, valid = plan.country_code, f"(?:{plan.general_desc.national_number_pattern})$"
    trunk = re.escape(plan.national_prefix or "")
    lengths = "|".join(rf"\d{{{length}}}" for length in plan.general_desc.possible_length)
    return [
        (f"^(?:{plan.international_prefix}|00)(?=[1-9])", "+"),
        # The country code without its plus, where the digits are no national number as they stand.
        (f"^(?!{valid}){code}(?={valid})", f"+{code}"),
        (rf"^(?:\+{code}|(?=\d))(?:{trunk}(?={valid})|(?!{valid}){trunk}(?=(?:{lengths})$))?", f"+{code}"),
    ]
