"""Phone numbers, as `phonenumbers` reads them. Plainly written ones skip that library, which is slow."""

import re
from functools import partial

import phonenumbers
import polars as pl
from phonenumbers import NumberParseException, PhoneMetadata, PhoneNumber, ValidationResult

from idr_spark.values.series import change_where, each_distinct, matches, null_where
from idr_spark.values.text import with_ascii_digits

FEWEST_DIGITS = 6
# Where area codes vary in length, a number this short without its trunk prefix may lack its area code too.
LOCAL_DIGITS = 8
_JUDGED_NUMBERS = 2000

_PLAIN = r"^\+?[0-9 ().-]+$"
# After a whole number, a word or one of these signs starts an extension or a remark.
_EXTENSION = r"^((?:[^0-9,;#]*[0-9]){6,}?[0-9 ().-]*)[\pL,;#~].*$"
_WHOLE_NUMBER = r"[+(]*(?:[0-9][ ().-]*){6,}[0-9]"
_WITH_KEYPAD_LETTERS = r"^(?:\+?1[ .-]?)?\(?8[0-9]{2}[0-9 ().-]*[A-Z-]{4,}$"  # such as 1-800-FLOWERS
_COUNTRY_CODES = "|".join(map(str, phonenumbers.COUNTRY_CODE_TO_REGION_CODE))
_NO_NUMBER = (ValidationResult.TOO_SHORT, ValidationResult.IS_POSSIBLE_LOCAL_ONLY)


def e164(texts: pl.Series, region: str | None) -> pl.Series:
    """`+`, country code and national number; without a region, a national number stays bare digits.

    Null for a number that is too short, or that lacks its area code.
    """
    texts = change_where(texts, ~texts.str.contains(_PLAIN), _tidied)
    digits = texts.str.replace_all(r"[^0-9]+", "")
    is_plain, has_plus = matches(texts, _PLAIN), matches(texts, r"^[^0-9]*\+")
    numbers = pl.Series(dtype=pl.String).clear(len(texts))
    numbers = change_where(
        numbers, is_plain & has_plus, lambda _: _international(digits.filter(is_plain & has_plus))
    )
    is_national = is_plain & ~has_plus
    numbers = change_where(numbers, is_national, lambda _: _national(digits.filter(is_national), region))
    is_long_enough = digits.str.len_bytes() >= FEWEST_DIGITS
    is_long_enough |= matches(texts, _WITH_KEYPAD_LETTERS) if region else False
    is_hard = numbers.is_null() & is_long_enough
    by_library = each_distinct(partial(_parsed, region=region))
    numbers = change_where(numbers, is_hard, lambda _: by_library(texts.filter(is_hard)))
    return null_where(numbers, ~is_long_enough)


def phone_digits(texts: pl.Series) -> pl.Series:
    """The digits, with the country code where it was given."""
    return e164(texts, None).str.strip_prefix("+")


def national_digits(texts: pl.Series) -> pl.Series:
    """The digits that are the same with and without a country code or trunk prefix, for a region not known."""
    numbers = e164(texts, None)
    digits = numbers.str.replace(rf"^\+(?:{_COUNTRY_CODES})", "").str.strip_chars_start("0")
    return digits.str.replace(r"^1([2-9][0-9]{9})$", "${1}")  # North America's trunk prefix


def has_several(texts: pl.Series) -> pl.Series:
    return matches(texts, rf"{_WHOLE_NUMBER} *(?:[/;,|]|or ) *{_WHOLE_NUMBER}")


def several(texts: pl.Series) -> pl.Series:
    """A list of the numbers in each text, such as `212-555-0123 / 212-555-0199`."""
    return texts.str.extract_all(_WHOLE_NUMBER)


def _tidied(texts: pl.Series) -> pl.Series:
    """In plain signs, and without an extension or a remark."""
    texts = (
        with_ascii_digits(texts)
        .str.normalize("NFKC")
        .str.replace_all(r"\p{Cf}", "")
        .str.replace_all(r"\p{Pd}", "-")
    )
    return texts.zip_with(matches(texts, _WITH_KEYPAD_LETTERS), texts.str.replace(_EXTENSION, "${1}"))


def _international(digits: pl.Series) -> pl.Series:
    """Null where the library must decide."""
    codes = digits.str.extract(f"^({_COUNTRY_CODES})")
    numbers = digits.clear(len(digits))
    for code in codes.drop_nulls().unique():
        main_region = phonenumbers.region_code_for_country_code(int(code))
        plan = PhoneMetadata.metadata_for_region_or_calling_code(int(code), main_region)
        rest = digits.filter(codes == code).str.slice(len(code))
        numbers.scatter((codes == code).arg_true(), _if_whole(rest, plan))
    return numbers


def _national(digits: pl.Series, region: str | None) -> pl.Series:
    """Null where the library must decide."""
    if region is None:
        return change_where(
            digits, digits.str.starts_with("00"), lambda abroad: _international(abroad.str.slice(2))
        )
    plan = PhoneMetadata.metadata_for_region(region)
    assert plan and plan.general_desc
    code, trunk = str(plan.country_code), plan.national_prefix
    is_unclear = matches(digits, f"^(?:{plan.international_prefix}|00)")
    rest = digits
    if trunk:
        prefix = digits.str.extract(f"^(?:{plan.national_prefix_for_parsing})", 0)
        after = digits.str.slice(len(trunk))
        has_trunk = (
            (prefix == trunk) & matches(after, f"^(?:{plan.general_desc.national_number_pattern})$")
        ).fill_null(False)
        rest = after.zip_with(has_trunk, digits)
        is_unclear |= ~has_trunk & (digits.str.len_bytes() <= LOCAL_DIGITS)
    if code != trunk:  # it may be the country code without its plus
        is_unclear |= digits.str.starts_with(code)
    return null_where(_if_whole(rest, plan), is_unclear)


def _if_whole(national: pl.Series, plan: PhoneMetadata | None) -> pl.Series:
    """In E.164, if it has a full number's length and nothing that could be a prefix."""
    assert plan and plan.general_desc
    lengths = set(plan.general_desc.possible_length) - set(plan.general_desc.possible_length_local_only)
    is_whole = national.str.len_bytes().is_in(list(lengths))
    if plan.national_prefix_for_parsing:
        is_whole &= ~matches(national, f"^(?:{plan.national_prefix_for_parsing})")
    return null_where(f"+{plan.country_code}" + national, ~is_whole)


def _parsed(text: str, region: str | None) -> str | None:
    digits = re.sub(r"[^0-9]", "", text)
    has_plus = re.match(r"[^0-9]*\+", text) is not None
    if region is None and not has_plus and not digits.startswith("00"):
        return digits
    # As typed; then without words, such as `(home)`, which the library takes for keys; then with 00 for a plus.
    spellings = [text, "+" * has_plus + digits, *([f"+{digits[2:]}"] if digits.startswith("00") else [])]
    numbers = [number for spelling in dict.fromkeys(spellings) if (number := _number(spelling, region))]
    if not numbers:
        return "+" * has_plus + digits if len(digits) > LOCAL_DIGITS else None
    number = next(filter(phonenumbers.is_possible_number, numbers), numbers[-1])
    if phonenumbers.is_possible_number_with_reason(number) in _NO_NUMBER:
        return None
    if region and not has_plus and _may_be_local(digits, number, region):
        return None
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _number(text: str, region: str | None) -> PhoneNumber | None:
    try:
        return phonenumbers.parse(text, region)
    except NumberParseException:
        return None


def _may_be_local(digits: str, number: PhoneNumber, region: str) -> bool:
    trunk = phonenumbers.ndd_prefix_for_region(region, True)
    if not trunk or len(digits) > LOCAL_DIGITS or digits.startswith(trunk):
        return False
    return not phonenumbers.is_valid_number(number)


def likely_region(texts: pl.Series) -> str | None:
    """The one region that the numbers with a country code are from, if those without one fit it too."""
    numbers = e164(
        texts.drop_nulls().unique().sort().gather_every(1 + len(texts) // _JUDGED_NUMBERS), None
    ).drop_nulls()
    codes = numbers.str.extract(rf"^\+({_COUNTRY_CODES})").drop_nulls()
    if codes.is_empty() or (codes == (code := codes.mode().min())).sum() < 0.8 * len(codes):
        return None
    region = phonenumbers.region_code_for_country_code(int(str(code)))
    national = [_number(text, region) for text in numbers if not text.startswith("+")]
    possible = sum(
        phonenumbers.is_possible_number_with_reason(n) == ValidationResult.IS_POSSIBLE for n in national if n
    )
    return region if region in phonenumbers.SUPPORTED_REGIONS and possible >= 0.9 * len(national) else None
