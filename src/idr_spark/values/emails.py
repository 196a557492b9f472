"""E-mail addresses."""

import idna
import polars as pl

from idr_spark.values.series import change_where, each_distinct, matches, null_where
from idr_spark.values.text import is_beyond_ascii

# Elsewhere, `guest+123@` and `guest+456@` can be two people: shops and marketplaces hand such addresses out.
IGNORE_TAGS = (
    r"gmail\.com|(?:outlook|hotmail|live)\.(?:com|[a-z]{2}|com?\.[a-z]{2})|msn\.com|(?:icloud|me|mac)\.com"
    r"|protonmail\.(?:com|ch)|(?:proton|pm)\.me|fastmail\.(?:com|fm)|yandex\.(?:ru|com)|ya\.ru"
)

_PLAIN = r"^[a-z0-9_][a-z0-9_.+-]*@[a-z0-9][a-z0-9.-]*[a-z0-9]$"
_DOMAIN = r"[\w-]+(?:\.[\w-]+)*"
_WRAPPED = (
    r"""^(?:.*<|[\s"'‘“”(\[{,;]*)\s*(?:mailto:|smtp:)?"""
    rf"""([^\s@<>()\[\],;:"]+@{_DOMAIN})(?:\?\S*|\s+\([^@]*\))?[\s"'‘“”)\]}}>,;.]*$"""
)


def canonical_email(texts: pl.Series) -> pl.Series:
    """Lower case, without what surrounds the address, with its domain in ASCII. Null if it is no address."""
    addresses = texts.str.to_lowercase()
    addresses = change_where(addresses, ~addresses.str.contains(_PLAIN), _unwrapped)
    addresses = change_where(addresses, addresses.str.ends_with("mail.com"), _as_gmail)
    return change_where(
        addresses,
        addresses.str.contains("+", literal=True),
        lambda tagged: tagged.str.replace(rf"^([^+]+)\+[^@]*@({IGNORE_TAGS})$", "${1}@${2}"),
    )


def has_several(texts: pl.Series) -> pl.Series:
    return matches(texts, r"@[^@]*[,;|/\s][^@<]*@|@[^@]*[,;][^@]*@")


def several(texts: pl.Series) -> pl.Series:
    """A list of the addresses in each text, such as `a@x.org; b@x.org`."""
    return texts.str.extract_all(rf"""[^\s@<>()\[\]{{}},;:|/"]+@{_DOMAIN}""")


def mailbox(addresses: pl.Series) -> pl.Series:
    return addresses.str.replace("@.*", "")


def _unwrapped(texts: pl.Series) -> pl.Series:
    narrow = change_where(texts, is_beyond_ascii(texts), lambda wide: wide.str.normalize("NFKC"))
    addresses = narrow.str.replace_all(r"\p{Cf}", "").str.replace_all("’", "'").str.extract(_WRAPPED)
    addresses = null_where(addresses, has_several(texts))
    return change_where(addresses, matches(addresses, r"@.*[^\x00-\x7f]"), each_distinct(_with_ascii_domain))


def _with_ascii_domain(address: str) -> str:
    name, _, domain = address.partition("@")
    try:
        return f"{name}@{idna.encode(domain, uts46=True).decode()}"
    except idna.IDNAError:  # no such domain can exist, so it has only this one spelling
        return address


def _as_gmail(addresses: pl.Series) -> pl.Series:
    """Gmail ignores dots, and has a second name."""
    is_gmail = matches(addresses, r"@g(?:oogle)?mail\.com$")
    return change_where(
        addresses, is_gmail, lambda some: mailbox(some).str.replace_all(".", "", literal=True) + "@gmail.com"
    )
