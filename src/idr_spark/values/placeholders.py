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
    *(
        "na",
        "nan",
        "nat",
        "empty",
        "blank",
        "tba",
        "true",
        "false",
        "yes",
        "no",
        "unk",
        "undefined undefined",
        "guest",
        "nobody",
    ),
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

# The same without signs, which covers `<none>`, `N\A` and `NOT_SET`.
_NO_IDENTIFIER_LETTERS = sorted({"".join(filter(str.isalpha, word)) for word in NO_IDENTIFIER})

_JUNK = "|".join(
    (
        r"(?:[^\pL\pN]|0)*|0e-[0-9]+",  # signs and zeros alone, such as `--`, `[]` and `000-000-0000`
        r"x[-x. ]*|9[-9. ]{3,}9|1[-1. ]{4,}1|f{8}[-f]*|-1|-9+|2147483647|4294967295",
        *(rf"(?:\+1 ?)?\(?(?:{digit}[-.) ]*){{9,}}" for digit in "123456789"),
        r"0?1234567890?|0?9876543210|(?:\+1 ?)?\(?123\)?[-. ]?45-?6[-. ]?7890?",
        r"\+[0-9]{1,3}(?:[^\pL\pN]|0)*",  # a country code, left in an empty form field
        r"[0-9](?:[.,][0-9]+)?e\+[0-9]{2}|[0-9][.,][0-9]{1,5}e[0-9]{2}",  # a number that has been rounded
        r".*(?:\*\*|••|##).*|[^\pL]*x{3,}(?:[^\pL]|x)*",  # masked, so that strangers look alike
        r"\{\{.*\}\}|\$\{.*\}|%%?[a-z_]+%%?|\*\|.*\|\*",  # a template that was never filled in
        r"\[object \w+\]|#(?:div/0|num|error)!",
    )
)
_JUNK_MAILBOX = (
    r"(?:test|none|null|n/a|unknown|undefined|nobody|noone|no[-_.]?(?:e-?)?mail)[0-9]?|no[-_.]?(?:e-?)?mail[0-9]+"
    r"|no[-_.]?address|(?:no|do[-_.]?not)[-_.]?reply|not[-_.]?(?:provided|given|available)"
    r"|refused|declined|deleted|anonymous|dummy|fake|asdf|x+"
)
# At a person's or a firm's own domain, these are somebody's.
_VAGUE_ADDRESS = (
    r"(?:na|no|nil|e-?mail|abc|user|(?:your)?name)@"
    r"(?:gmail|yahoo|hotmail|outlook|aol|e?mail|no|abc|example|domain|test|address)\.com"
)
_JUNK_DOMAIN = r"(?:none|null|na|unknown|no-?e?mail)(?:\.com)?"
_JUNK_ADDRESS = rf"(?:{_JUNK_MAILBOX})@.*|{_VAGUE_ADDRESS}|[^@]*@{_JUNK_DOMAIN}"
_JUNK_PHONE = r"(?:(?:0[-. ]?){7}|(?:1[-. ]?){7}|(?:9[-. ]?){7})$|^\+[0-9]{1,3} ?1234567890$|^\(?000\)?[-. ]"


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
    if (is_wordy := matches(lower, r"^[^0-9@]*$")).any():
        letters = lower.filter(is_wordy).str.replace_all(r"\PL+", "")
        junk.scatter(is_wordy.arg_true().filter(letters.is_in(_NO_IDENTIFIER_LETTERS)), True)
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
