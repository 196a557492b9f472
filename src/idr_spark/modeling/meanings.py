"""What a column's name says beyond its role: whose value it is, which one of theirs, and to what it consents."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.modeling import role_words
from idr_spark.modeling.roles import is_named, plain_name

YES = ("Y", "yes", "true", "1", "t", "on", "j", "ja", "oui", "si", "sí", "sim", "да")
NO = ("N", "no", "false", "0", "f", "off", "nein", "nee", "non", "não", "нет")
USUAL_SPELLINGS = 4  # of those lists
REFUSING = r"^(?:opt(?:ed)?[ _-]?out|out|un-?subscribed?|refused|declined|denied|revoked|withdrawn)$"
GRANTING = r"^(?:opt(?:ed)?[ _-]?in|in|subscribed?|granted|accepted|given|confirmed)$"

_FILLER = r"\b(?:is|has|to|for|the|flag|flg|ind|indicator|status|yn|customer|cust|client|user)\b"
_SAME_WORDS = {"e mail": "email", "text": "sms", "texts": "sms", "emails": "email", "call": "phone"}


def qualifiers(name: str) -> frozenset[str]:
    """Two columns of one role mean the same only if these agree."""
    others = re.findall(role_words.OTHER_PERSON, plain_name(name))
    return frozenset(
        [*others, *(kind for kind, pattern in role_words.QUALIFIERS.items() if is_named(name, pattern))]
    )


def is_another_persons(name: str) -> bool:
    return is_named(name, role_words.OTHER_PERSON)


def is_unnamed(name: str) -> bool:
    """Such as `_c3`, `x1` or a bare year, month and day, where only the values can tell."""
    rest = re.sub(f"{role_words.YEAR}|{role_words.MONTH}|{role_words.DAY}|[\\d ]", "", plain_name(name))
    return re.fullmatch(r"[a-z]?|col|column|field|var|attr|unnamed", rest) is not None


def is_consent(name: str, values: pa.Array) -> bool:
    if not is_named(name, f"{role_words.CONSENT}|{role_words.REFUSAL}"):
        return False
    lower = pc.utf8_lower(values)
    is_answer = pc.is_in(lower, pa.array([word.lower() for word in (*YES, *NO)]))
    is_status = pc.match_substring_regex(lower, f"{REFUSING}|{GRANTING}")
    return (pc.mean(pc.or_(is_answer, is_status)).as_py() or 0) >= 0.5


def consent_subject(name: str) -> str:
    """`email_opt_in` and `EmailConsent` give the same, and `sms_opt_in` and `email_opt_out` others."""
    rest = re.sub(f"{role_words.REFUSAL}|{role_words.CONSENT_ONLY}|{_FILLER}", " ", plain_name(name))
    for spelling, word in _SAME_WORDS.items():
        rest = re.sub(rf"\b{spelling}\b", word, rest)
    return " ".join([*sorted(rest.split()), *["refused"] * is_named(name, role_words.REFUSAL)])


def refusals_first(name: str, seen: list[str]) -> list[str]:
    """A priority list under which a refusal wins, also in the usual spellings that the sample lacks."""
    refusals, grants = (YES, NO) if is_named(name, role_words.REFUSAL) else (NO, YES)

    def among(words: tuple[str, ...], pattern: str) -> list[str]:
        return [
            text for text in seen if text.lower() in map(str.lower, words) or re.match(pattern, text.lower())
        ]

    listed = [*among(refusals, REFUSING), *refusals[:USUAL_SPELLINGS], *among(grants, GRANTING)]
    return list({text.lower(): text for text in listed}.values())
