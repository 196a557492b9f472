"""Phones agree with `phonenumbers`, in every region and however people write them."""

import random
import re

import phonenumbers
import polars as pl
import pytest
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from idr_spark.values import phones

KINDS = (PhoneNumberType.FIXED_LINE, PhoneNumberType.MOBILE, PhoneNumberType.TOLL_FREE, PhoneNumberType.VOIP)
SCRIPTS = ("٠١٢٣٤٥٦٧٨٩", "۰۱۲۳۴۵۶۷۸۹", "०१२३४५६७८९", "０１２３４５６７８９", "๐๑๒๓๔๕๖๗๘๙")
EXTENSIONS = (" x12", " ext. 345", " ext: 12", ";ext=12", ", 12", " #7", " extension 9", "X4")


def valid_numbers(chance, region):
    for example in filter(None, (phonenumbers.example_number_for_type(region, kind) for kind in KINDS)):
        written = phonenumbers.format_number(example, PhoneNumberFormat.E164)
        for changed in (0, 3, 4, 5, 6):
            number = parsed(written[: len(written) - changed] + digits(chance, changed), None)
            if number and phonenumbers.is_valid_number(number) and len(str(number.national_number)) >= 6:
                yield number


def digits(chance, count):
    return "".join(chance.choices("0123456789", k=count))


def spellings(chance, number, region):
    national, abroad, e164, link = (
        phonenumbers.format_number(number, getattr(PhoneNumberFormat, name))
        for name in ("NATIONAL", "INTERNATIONAL", "E164", "RFC3966")
    )
    code, trunk = number.country_code, phonenumbers.ndd_prefix_for_region(region, True) or ""
    bare = phonenumbers.national_significant_number(number)
    plain = [
        national,
        abroad,
        e164,
        link,
        e164[1:],
        bare,
        re.sub(r"\D", "", national),
        re.sub(r"\D+", ".", national),
    ]
    plain += [f"+{code} {national}", f"+{code} ({trunk}){bare}", f"(+{code}) {bare}", f"Tel: {abroad}"]
    plain += [phonenumbers.format_out_of_country_calling_number(number, region)]
    usual = chance.choice([national, abroad])
    script = str.maketrans("0123456789", chance.choice(SCRIPTS))
    return [*plain, usual.translate(script), usual + chance.choice(EXTENSIONS), usual.replace(" ", "\u00a0")]


def parsed(text, region):
    try:
        return phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None


def test_valid_numbers_in_every_spelling_and_region():
    chance, regions, compared = random.Random(1), sorted(phonenumbers.SUPPORTED_REGIONS), 0
    for region in regions:
        texts = [t for n in valid_numbers(chance, region) for t in spellings(chance, n, region)]
        for number in valid_numbers(chance, chance.choice(regions)):
            texts += [phonenumbers.format_out_of_country_calling_number(number, region)]
        expected = {
            text: phonenumbers.format_number(number, PhoneNumberFormat.E164)
            for text in texts
            if (number := parsed(text, region)) and phonenumbers.is_valid_number(number)
        }
        found = phones.e164(pl.Series(list(expected), dtype=pl.String), region)
        assert dict(zip(expected, found, strict=True)) == expected, region
        compared += len(expected)
    assert compared > 30_000


def test_the_fast_path_gives_what_the_library_gives_on_any_digits():
    chance = random.Random(2)
    for region in (None, *sorted(phonenumbers.SUPPORTED_REGIONS)):
        home = region or "GB"
        code, trunk = (
            phonenumbers.country_code_for_region(home),
            phonenumbers.ndd_prefix_for_region(home, True),
        )
        starts = ["", "", "+", "00", "011", trunk or "", f"{code}", f"+{code}", f"+{code}{trunk or 0}"]
        texts = [chance.choice(starts) + digits(chance, chance.randint(6, 12)) for _ in range(150)]
        found = phones.e164(pl.Series(texts), region)
        assert dict(zip(texts, found, strict=True)) == {t: phones._parsed(t, region) for t in texts}, region


@pytest.mark.parametrize(
    ("region", "texts"),
    [
        ("US", ["(415) 555-2671", "+1 415 555 2671", "1-415-555-2671"]),
        ("GB", ["07911 123456", "+442079460958"]),
    ],
)
def test_usual_spellings_take_the_fast_path(monkeypatch, region, texts):
    monkeypatch.setattr(phones, "_parsed", lambda text, region: None)
    assert phones.e164(pl.Series(texts), region).null_count() == 0
