"""The values that people and programs write when they have none. Rules and the model share these lists."""

import hashlib
from functools import cache

import polars as pl

from idr_spark.values.series import matches

# What programs write for a missing value. The case counts: Null, Na and Nan are names.
MISSING = (
    *("", "n/a", "N/A", "#N/A", "null", "NULL", "\\N", "nan", "NaN", "NaT", "<NA>", "undefined"),
    *("[object Object]", "[]", "{}"),
)

# These say nothing of a person in any field.
NO_EVIDENCE = (
    *(
        "n/a",
        "n.a.",
        "n.a",
        "#n/a",
        "null",
        "(null)",
        "[null]",
        "\\n",
        "<na>",
        "<null>",
        "<nil>",
        "none",
        "(none)",
    ),
    *(
        "nil",
        "unknown",
        "undefined",
        "missing",
        "not available",
        "not applicable",
        "not provided",
        "not known",
    ),
    *(
        "not given",
        "none given",
        "not set",
        "(not set)",
        "not specified",
        "unspecified",
        "no name",
        "test",
        "tbd",
    ),
    *("xxx", "redacted", "[redacted]", "[deleted]", "anonymous", "[object object]", "[object undefined]"),
    *("#value!", "#ref!", "#name?", "#null!", "unbekannt", "desconocido", "inconnu"),
)
# These may be a name or an answer, and are never an identifier.
NO_IDENTIFIER = (
    *NO_EVIDENCE,
    *("na", "nan", "nat", "empty", "blank", "tba", "true", "false", "yes", "no", "-1", "guest", "nobody"),
    *(
        "default",
        "deleted",
        "invalid",
        "void",
        "error",
        "declined",
        "refused",
        "dummy",
        "anon",
        "infinity",
        "inf",
    ),
    *(
        "no email",
        "no e-mail",
        "noemail",
        "no-email",
        "nomail",
        "no mail",
        "no phone",
        "nophone",
        "no number",
    ),
)

_JUNK = "|".join(
    (
        r"(?:[^\pL\pN]|0)*",  # signs and zeros alone, such as `--`, `[]` and `000-000-0000`
        r"x[-x. ]*|9[-9. ]{3,}9|1[-1. ]{4,}1|f{8}[-f]*",
        r"0?1234567890?|(?:\+1 ?)?\(?(?:999\)?[-. ]?999?[-. ]?9999|111\)?[-. ]?111?[-. ]?1111)",
        r"(?:\+1 ?)?\(?123\)?[-. ]?45-?6[-. ]?7890?",
        r"\+[0-9]{1,3}(?:[^\pL\pN]|0)*",  # a country code, left in an empty form field
        r"[0-9](?:[.,][0-9]{1,5})?e\+[0-9]{2}",  # a number that a spreadsheet has rounded
        r".*(?:\*\*\*|•••).*|\(?xxx\)?[- ]xxx?[- ].*",  # masked, so that strangers look alike
        r"\{\{.*\}\}|\$\{.*\}|%%?[a-z_]+%%?|\*\|.*\|\*",  # a template that was never filled in
    )
)
_JUNK_MAILBOX = (
    r"test|none|null|nil|na|n/a|no|unknown|undefined|nobody|noone|no[-_.]?(?:e-?)?mail[0-9]*|no[-_.]?address"
    r"|(?:no|do[-_.]?not)[-_.]?reply|not[-_.]?(?:provided|given|available)|refused|declined|anonymous|dummy|fake"
    r"|asdf|e-?mail|x+"
)
_JUNK_DOMAIN = r"(?:none|null|na|unknown|no-?e?mail)(?:\.com)?"
_JUNK_ADDRESS = rf"(?:{_JUNK_MAILBOX})@.*|[^@]*@{_JUNK_DOMAIN}"
_JUNK_PHONE = r"(?:(?:0[-. ]?){7}|(?:1[-. ]?){7}|(?:9[-. ]?){7})$"


def is_missing(texts: pl.Series) -> pl.Series:
    """For trimmed text of any kind."""
    return texts.is_in(MISSING).fill_null(True)


def is_no_evidence(texts: pl.Series) -> pl.Series:
    """For trimmed text that the model would compare."""
    lower = texts.str.to_lowercase()
    return texts.is_in(["NA", "NaN", "nan", "NaT"]) | lower.is_in(NO_EVIDENCE) | matches(lower, r"\*\*\*")


def is_placeholder(texts: pl.Series, is_phone: bool = False) -> pl.Series:
    """For a trimmed identifier, as typed or in its canonical form."""
    lower = texts.str.to_lowercase()
    junk = lower.is_in(NO_IDENTIFIER) | matches(lower, rf"^(?:{_JUNK}|{_JUNK_ADDRESS})$")
    if lower.str.len_bytes().is_in([32, 40, 64]).any():
        junk |= lower.is_in(_digests())
    return (junk | matches(lower, _JUNK_PHONE) if is_phone else junk).fill_null(False)


@cache
def _digests() -> list[str]:
    """A tracker hashes a placeholder as it would any other value."""
    numbers = (
        "0",
        "0" * 9,
        "0" * 10,
        "000-000-0000",
        "000-00-0000",
        "9" * 9,
        "9" * 10,
        "123456789",
        "1234567890",
    )
    mailboxes = ("test", "none", "no", "na", "null", "unknown", "noemail", "noreply", "email")
    domains = ("gmail", "example", "email")
    addresses = [f"{name}@{domain}.com" for name in mailboxes for domain in (name, *domains)]
    return [
        hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()
        for text in (*MISSING, *NO_IDENTIFIER, *numbers, *addresses, "None")
        for algorithm in ("md5", "sha1", "sha256")
    ]
