"""Raw strings to comparable ones. Blanks and placeholders become null."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.config.modeling import Role
from idr_spark.modeling import vocabulary

MAX_LENGTH = 120  # bounds the cost of a string distance
NULL = pa.scalar(None, pa.string())


def clean(role: Role, raw: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Clean a column as its role demands, each distinct value once."""
    encoded = as_array(raw).cast(pa.string()).dictionary_encode()
    cleaned = _CLEANERS.get(role, _words)(_fold(encoded.dictionary))
    return blank_to_null(cleaned).take(encoded.indices)


def replace(values: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return pc.replace_substring_regex(values, pattern, replacement)


def is_impossible_date(dates: pa.Array) -> np.ndarray:
    """Which cleaned dates no calendar has."""
    return as_mask(pc.invert(pc.match_substring_regex(dates, vocabulary.CALENDAR_DATE)))


def blank_to_null(values: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(values, ""), NULL, values)


def as_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def as_mask(condition: pa.Array) -> np.ndarray:
    return pc.fill_null(condition, False).to_numpy(zero_copy_only=False)


def keep_tokens(tokens: pa.ListArray, keep: np.ndarray, flat: pa.Array | None = None) -> pa.Array:
    """Join each list's kept tokens with spaces; `flat` substitutes for the flattened tokens."""
    flat = tokens.flatten() if flat is None else flat
    owners = pc.list_parent_indices(tokens).to_numpy()
    offsets = np.concatenate([[0], np.cumsum(np.bincount(owners[keep], minlength=len(tokens)))])
    kept = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), flat.filter(pa.array(keep)))
    return blank_to_null(pc.binary_join(kept, " "))


def _fold(values: pa.Array) -> pa.Array:
    """Lower case without accents. Marks that carry meaning in other scripts stay."""
    values = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(values, 0, MAX_LENGTH))
    # Written so, these are exported nulls, while Na and Nan are names.
    values = pc.if_else(pc.is_in(values, pa.array(["NA", "NaN", "nan", "NaT"])), NULL, values)
    accented = pc.invert(pc.string_is_ascii(values))
    if pc.any(accented).as_py():
        plain = pc.utf8_lower(pc.utf8_normalize(values.filter(accented), "NFKD"))
        plain = replace(plain, r"[\x{0300}-\x{036f}]")
        for letter, spelling in vocabulary.LETTERS.items():
            plain = pc.replace_substring(plain, letter, spelling)
        values = pc.replace_with_mask(values, accented, plain)
    values = pc.ascii_lower(values)
    return pc.if_else(pc.is_in(values, pa.array(vocabulary.PLACEHOLDERS)), NULL, values)


def _null_if(values: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(values, pattern), NULL, values)


def _words(values: pa.Array) -> pa.Array:
    joined = pc.replace_substring(pc.replace_substring(values, "'", ""), "’", "")
    # The two classes agree on ASCII, and the short one is far quicker to compile and to match.
    other = r"[^a-z0-9]" if pc.all(pc.string_is_ascii(joined)).as_py() else r"[^\pL\pN\pM]"
    return pc.utf8_trim(replace(joined, f"{other}+", " "), " ")


def _without(values: pa.Array, noise: list[str]) -> pa.Array:
    tokens = pc.split_pattern(values, " ")
    return keep_tokens(tokens, ~as_mask(pc.is_in(tokens.flatten(), pa.array(noise))))


def _name(values: pa.Array) -> pa.Array:
    return _without(_words(values), vocabulary.TITLES)


def _full_name(values: pa.Array) -> pa.Array:
    return _name(replace(values, r"^([^, ]+), *([^,]+)$", r"\2 \1"))


def _company(values: pa.Array) -> pa.Array:
    words = _words(replace(values, r"\.|株式会社|有限会社|有限公司"))
    return pc.coalesce(_without(words, vocabulary.LEGAL_FORMS), words)


def _address(values: pa.Array) -> pa.Array:
    tokens = pc.split_pattern(_words(replace(values, r"(str)asse\b", r"\1")), " ")
    long_forms, short_forms = zip(*vocabulary.STREET_WORDS.items(), strict=True)
    flat = tokens.flatten()
    shortened = pc.coalesce(pa.array(short_forms).take(pc.index_in(flat, pa.array(long_forms))), flat)
    return keep_tokens(tokens, np.ones(len(flat), bool), shortened)


def _code(values: pa.Array) -> pa.Array:
    return _null_if(replace(values, r"\.0$|[^\pL\pN]+"), r"^(0+|9{5,}|1{6,}|x+|123456789)$")


def _phone(values: pa.Array) -> pa.Array:
    digits = replace(values, r"\.0$|(x|ext\.?) *\d+$|\D")
    digits = _null_if(digits, r"^\d{0,5}$|0{7}$|1{7}$|9{7}$|^0?1234567890?$")
    # The last nine digits are the same with and without a country code or trunk prefix.
    return pc.utf8_slice_codeunits(digits, -9)


def _email(values: pa.Array) -> pa.Array:
    return _null_if(replace(values, r"\s+|^mailto:"), vocabulary.PLACEHOLDER_EMAIL)


def _date(values: pa.Array) -> pa.Array:
    """Eight digits, year first. A year-last date is read day first unless that is impossible."""
    values = replace(values, r"[t ]\d\d?:\d\d.*$|\.0\b")
    if pc.any(pc.match_substring_regex(values, "[a-z]{3}")).as_py():
        for number, month in enumerate(vocabulary.MONTHS, start=1):
            values = replace(values, rf"^(?:{month})[a-z]*\W+(\d\d?)[a-z]*\W+", rf"\1-{number}-")
            values = replace(values, rf"(?:{month})[a-z]*", f"-{number}-")
    values = replace(pc.utf8_trim(replace(values, r"[^\d-]\D*|-\D+", "-"), "-"), r"\b(\d)\b", r"0\1")
    values = replace(values, r"^(\d\d)-(\d\d)-(\d\d)$", r"\1-\2-19\3")
    values = replace(values, r"^(\d\d)-(\d\d)-(\d{4})$", r"\3\2\1")
    values = pc.replace_substring(values, "-", "")
    values = replace(values, r"^([0-3]\d)([0-3]\d)((?:19|20)(?:3[2-9]|[4-9]\d))$", r"\3\2\1")
    values = replace(values, r"^(\d{4})(1[3-9]|2\d|3[01])(0[1-9]|1[0-2])$", r"\1\3\2")
    dated = pc.match_substring_regex(values, r"^((1[5-9]|20)\d\d|\d{8})$")
    return _null_if(pc.if_else(dated, values, NULL), r"^(0000|0001|9999|19000101)")


def _number(values: pa.Array) -> pa.Array:
    return _words(replace(values, r"^0+|\.0$"))


_CLEANERS: dict[Role, Callable[[pa.Array], pa.Array]] = {
    "first_name": _name,
    "last_name": _name,
    "full_name": _full_name,
    "company": _company,
    "email": _email,
    "phone": _phone,
    "date": _date,
    "date_part": _number,
    "address": _address,
    "postcode": _code,
    "id": _code,
}
