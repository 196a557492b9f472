"""What a column's name says beyond its role: whose value it is, which one of theirs, and to what it consents."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.modeling import role_words
from idr_spark.modeling.roles import is_named, plain_name, share_matching

YES = ("Y", "yes", "true", "1", "1.0", "-1", "t", "x", "on", "j", "ja", "oui", "si", "sí", "sim", "да")
NO = ("N", "no", "false", "0", "0.0", "f", "off", "nein", "nee", "non", "não", "нет")
USUAL_SPELLINGS = 5  # of those lists
GRANTING = r"^(?:opt(?:ed)?[ _-]?in|in|i|subscribed?|granted|accepted|allow(?:ed)?|given|confirmed)$"
UNANSWERED = r"^(?:u|\?|unknown|pending|not[ _-]?asked)$"
MOST_ANSWERS = 8

_STATUS = r"^(?:opt(?:ed)?[ _-]?(?:in|out)|(?:un-?|not[ _-])?subscribed)$"
_FILLER = r"\b(?:is|has|to|for|from|the|flag|flg|ind|indicator|status|pref|preference|yn|customer|cust|client|user)\b"
_SAME_WORDS = {
    "e mail": "email",
    "texts?": "sms",
    "emails|dne": "email",
    "calls?|dnc": "phone",
    "dnm": "mail",
}
_CHANNELS = {"email", "sms", "phone", "mail"}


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
    """A few answers, under a name that asks for consent; or answers such as `unsubscribed`, under any name."""
    if pc.count_distinct(values).as_py() > MOST_ANSWERS or share_matching(values, r"@|\d{4}") > 0.5:
        return False
    return (
        is_named(name, f"{role_words.CONSENT}|{role_words.REFUSAL}") or share_matching(values, _STATUS) >= 0.5
    )


def consent_subject(name: str) -> str:
    """`email_opt_in` and `EmailConsent` give the same, and `sms_opt_in` and `email_opt_out` others."""
    text = plain_name(name)
    for spelling, word in _SAME_WORDS.items():
        text = re.sub(rf"\b(?:{spelling})\b", word, text)
    asking = "|".join((role_words.REFUSAL, role_words.NEGATION, role_words.CONSENT_ONLY, _FILLER))
    subject = set(re.sub(asking, " ", text).split())
    subject -= {"marketing"} if subject & _CHANNELS else set()
    return " ".join([*sorted(subject), *["refused"] * _yes_refuses(name)])


def refusals_first(name: str, seen: list[str]) -> list[str]:
    """A priority list under which a refusal wins, also in the usual spellings that the sample lacks.

    An answer that is not known to grant anything counts as a refusal.
    """
    refusals, grants = (YES, NO) if _yes_refuses(name) else (NO, YES)
    answers = [text for text in seen if not re.search(f"{UNANSWERED}|[>,]", text.lower())]
    granting = [
        text for text in answers if text.lower() in map(str.lower, grants) or re.match(GRANTING, text.lower())
    ]
    listed = [*(text for text in answers if text not in granting), *refusals[:USUAL_SPELLINGS], *granting]
    return list({text.lower(): text for text in listed}.values())


def _yes_refuses(name: str) -> bool:
    return is_named(name, f"{role_words.REFUSAL}|{role_words.NEGATION}")
