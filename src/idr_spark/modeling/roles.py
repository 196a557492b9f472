"""What a column holds, judged by its values and its name."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.config.modeling import Role
from idr_spark.modeling import role_words
from idr_spark.modeling.arrays import as_array, replace
from idr_spark.values.comparable import clean
from idr_spark.values.names import LEGAL_FORMS

_JUDGED_VALUES = 5_000
_MAX_CATEGORIES = 12
_NAME_ROLES = ("first_name", "last_name", "full_name")


def infer_roles(sample: pa.Table) -> dict[str, Role]:
    """A role for each column that has values and does not just stamp its row with a time."""
    columns = {name: filled_values(sample[name]) for name in sample.column_names}
    columns = {name: v for name, v in columns.items() if len(v) and not is_time_stamp(name, v)}
    roles = {name: _role(plain_name(name), values) for name, values in columns.items()}
    return _complete_names(roles, columns)


def plain_name(name: str) -> str:
    """`dateOfBirth` and `Date_of_birth` both give `date of birth`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced.casefold()))
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFC", unaccented)).strip()


def is_named(name: str, pattern: str) -> bool:
    return re.search(pattern, plain_name(name)) is not None


def filled_values(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Some of the column's values, trimmed, without blanks and placeholders."""
    values = pc.utf8_trim_whitespace(as_array(column).cast(pa.string()).drop_null())
    values = values[:: max(len(values) // _JUDGED_VALUES, 1)]
    return values.filter(clean("text", values).is_valid())


def share_matching(values: pa.Array, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(values, pattern, ignore_case=True)).as_py() or 0.0


def is_time_stamp(name: str, values: pa.Array) -> bool:
    """Whether a column says when its row was written."""
    if is_named(name, role_words.BIRTH):
        return False
    if is_named(name, role_words.STAMPED):
        return _share_valid("date", values) > 0.8 or share_matching(values, r"^1\d{9}(\d{3})?$") > 0.9
    timed = share_matching(values, r"\d[t ]\d\d?:\d\d") - share_matching(values, r"[t ]00:00")
    return timed > 0.5


def _role(name: str, values: pa.Array) -> Role:
    hint = next((role for pattern, role in role_words.NAME_HINTS if re.search(pattern, name)), None)
    distinct = pc.count_distinct(values).as_py()
    has_digits = share_matching(values, r"\d") > 0.5
    if share_matching(values, r"^[^@\s]+@[^@\s]+$") > 0.6:
        return "email"
    if _is_date_part(name, values) or (hint is None and calendar_unit(values)):
        return "date_part"
    if hint not in ("id", "phone", "postcode") and _is_date(name, values):
        return "date"
    if distinct <= min(_MAX_CATEGORIES, len(values) / 10) and hint in (
        None,
        "category",
        "email",
        "phone",
        "text",
    ):
        return "category"
    if hint in _NAME_ROLES:
        return _coded_role(values) if has_digits else _name_role(hint, values)
    if hint == "email" or (hint == "phone" and _share_valid("phone", values) < 0.5):
        return "id" if has_digits else "text"  # hashed, or about the address and not the address itself
    return hint or (_coded_role(values) if has_digits else _worded_role(values))


def _share_valid(role: Role, values: pa.Array) -> float:
    return 1 - clean(role, values).null_count / max(len(values), 1)


def _is_date(name: str, values: pa.Array) -> bool:
    dates = clean("date", values).drop_null()
    whole = share_matching(dates, r"^(1\d|20)\d\d(0\d|1[0-2])[0-3]\d$") * len(dates) / len(values)
    return whole > (0.3 if is_named(name, role_words.BIRTH) else 0.7)


def _is_date_part(name: str, values: pa.Array) -> bool:
    parts = "|".join([role_words.YEAR, role_words.MONTH, role_words.DAY, role_words.BIRTH])
    return is_named(name, parts) and share_matching(values, r"^\d{1,4}(\.0)?$") > 0.9


def calendar_unit(values: pa.Array) -> str | None:
    """`year`, `month` or `day`, if the values range over one."""
    if share_matching(values, r"^(1[89]|20)\d\d(\.0)?$") > 0.95:
        return "year"
    if share_matching(values, r"^(0?[1-9]|1[0-2])(\.0)?$") > 0.95:
        return "month" if share_matching(values, r"^1[0-2]") > 0.15 else None
    if share_matching(values, r"^(0?[1-9]|[12]\d|3[01])(\.0)?$") > 0.95:
        return "day" if share_matching(values, r"^[23]\d") > 0.25 else None
    return None


def _name_role(hint: Role, values: pa.Array) -> Role:
    """A column that is just called `name` may hold people or businesses."""
    return "company" if hint == "full_name" and _is_business(values) else hint


def _is_business(values: pa.Array) -> bool:
    if _share_of_words(values, list(LEGAL_FORMS), "last") > 0.15 and _is_spaced(values):
        return True
    return share_matching(values, role_words.TRADE) > 0.12


def _coded_role(values: pa.Array) -> Role:
    if share_matching(values, r"^\d+\w?,? .*\pL{3}|\pL{3}.* \d+\w?$") > 0.6:
        return "address"
    if share_matching(values, r"^(\d{5}(-\d{4})?|\d{4} ?[a-z]{2}|[a-z]{1,2}\d\w? ?\d[a-z]\w)$") > 0.8:
        return "postcode"
    dialled = share_matching(values, r"^(\+|\(|0\d|\d{3}[ .-]\d{3}[ .-])[\d ()./x-]{4,}$")
    if dialled > 0.5 and _share_valid("phone", values) > 0.8:
        return "phone"
    return "id" if share_matching(values, r"^[\w -]{5,}$") > 0.8 else "text"


def _worded_role(values: pa.Array) -> Role:
    given, family = role_words.GIVEN_NAMES.split(), role_words.FAMILY_NAMES.split()
    if _is_business(values) and pc.count_distinct(values).as_py() > len(values) / 5:
        return "company"
    as_given, as_family = _share_of_words(values, given, "first"), _share_of_words(values, family, "first")
    if max(as_given, as_family) < 0.04:
        return "text"
    if as_given > as_family:
        return "full_name" if _is_spaced(values) else "first_name"
    return (
        "full_name" if _share_of_words(values, given, "last") > 0.04 and _is_spaced(values) else "last_name"
    )


def _is_spaced(values: pa.Array) -> bool:
    return share_matching(values, r"\S \S") > 0.6


def _share_of_words(values: pa.Array, words: list[str], position: str) -> float:
    word = replace(clean("first_name", replace(values, r"\.")), r" .*" if position == "first" else r".* ")
    return pc.mean(pc.is_in(word, pa.array(words))).as_py() or 0.0


def _complete_names(roles: dict[str, Role], columns: dict[str, pa.Array]) -> dict[str, Role]:
    """Beside a first name, `Name` or `nom` is the last name; beside a last name, `nombre` is the first."""
    present = set(roles.values()) & {"first_name", "last_name"}
    bare = [name for name, role in roles.items() if role == "full_name"]
    if len(present) != 1 or not bare:
        return roles
    known = next(name for name, role in roles.items() if role in present)
    known_words = clean("first_name", replace(columns[known], r" .*"))
    words = clean("first_name", columns[bare[0]])
    ends = [replace(words, r" .*"), replace(words, r".* ")]
    holds_known = max(pc.mean(pc.is_in(end, known_words)).as_py() or 0.0 for end in ends) > 0.5
    if holds_known and _is_spaced(columns[bare[0]]):
        return roles
    return roles | {bare[0]: "last_name" if "first_name" in present else "first_name"}
