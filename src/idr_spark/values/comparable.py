"""Raw text in the form in which the model and `idr init` compare it. Blanks and placeholders become null."""

import polars as pl
import pyarrow as pa

from idr_spark.config.modeling import Role
from idr_spark.values import addresses, dates, names
from idr_spark.values.emails import canonical_email
from idr_spark.values.identifiers import prepared
from idr_spark.values.phones import national_digits
from idr_spark.values.placeholders import is_no_evidence, is_placeholder
from idr_spark.values.series import Cleaner, blank_to_null, from_arrow, null_where, to_arrow
from idr_spark.values.text import folded, trimmed, words

MAX_LENGTH = 120  # bounds the cost of a string distance


def clean(role: Role, raw: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Cleans each distinct value once."""
    column = raw.combine_chunks() if isinstance(raw, pa.ChunkedArray) else raw
    encoded = column.cast(pa.string()).dictionary_encode()
    texts = trimmed(from_arrow(encoded.dictionary)).str.head(MAX_LENGTH)
    if role in _IDENTIFIERS:
        texts = prepared(texts)
        values = _IDENTIFIERS[role](null_where(texts, is_placeholder(texts, role == "phone")))
        values = null_where(values, is_placeholder(values, role == "phone"))
    else:
        values = _WORDED.get(role, words)(folded(null_where(texts, is_no_evidence(texts))))
    return to_arrow(blank_to_null(values)).take(encoded.indices)


def _email(texts: pl.Series) -> pl.Series:
    """A mistyped address is no address, and still says something."""
    return canonical_email(texts).fill_null(folded(texts).str.replace_all(r"\s+", ""))


def _code(texts: pl.Series) -> pl.Series:
    return folded(texts).str.replace_all(r"[^\pL\pN]+", "")


_IDENTIFIERS: dict[Role, Cleaner] = {
    "email": _email,
    "phone": national_digits,
    "postcode": _code,
    "id": _code,
}
_WORDED: dict[Role, Cleaner] = {
    "first_name": names.name,
    "last_name": names.last_name,
    "full_name": names.full_name,
    "company": names.company,
    "date": dates.date,
    "date_part": dates.date_part,
    "address": addresses.address,
}
