import hashlib
from datetime import datetime

import phonenumbers
import pytest
from pyspark.sql import functions as F

from idr_spark.transforms.canonical import canonical, is_placeholder, trimmed, without_point_zero
from idr_spark.transforms.times import from_text


def applied(spark, transform, texts):
    frame = spark.range(1).select(F.explode(F.array(*map(F.lit, texts))).alias("text"))
    return dict(frame.select("text", transform(F.col("text"))).collect())


CASES = {
    ("NONE", None): {" Ab\u00a0": "Ab", "007": "007"},
    ("LOWERCASE", None): {" ÉVA@X.com\t": "éva@x.com"},
    ("UPPERCASE", None): {"ab-1": "AB-1"},
    ("PHONE_DIGITS", None): {"+1 (415) 555-2671": "14155552671", "none": ""},
    ("EMAIL", None): {
        "Jo.Doe+news@GoogleMail.com": "jodoe@gmail.com",
        "Jo Doe <jo.doe+a@work.org>": "jo.doe@work.org",
        "mailto:jo@work.org": "jo@work.org",
        "no address": "",
    },
    ("PHONE_E164", "US"): dict.fromkeys(
        ["+1 415 555 2671", "(415) 555-2671", "1-415-555-2671", "415.555.2671 x12", "011 1 415 555 2671"],
        "+14155552671",
    )
    | {"011 44 20 7946 0958": "+442079460958", "12": "", "call me": ""},
    ("PHONE_E164", "GB"): dict.fromkeys(
        ["020 7946 0958", "+44 (0)20 7946 0958", "0044 20 7946 0958", "442079460958", "+44 020 7946 0958"],
        "+442079460958",
    ),
    ("PHONE_E164", None): {"+1 415 555 2671": "+14155552671", "(415) 555-2671": "4155552671"},
}


@pytest.mark.parametrize(("canonicalizer", "region"), CASES)
def test_canonical_forms(spark, canonicalizer, region):
    expected = CASES[canonicalizer, region]
    assert applied(spark, lambda text: canonical(trimmed(text), canonicalizer, region), expected) == expected


def test_national_numbers_agree_with_libphonenumber(spark):
    columns, expected = [], []
    for region in (
        "AU",
        "BR",
        "CA",
        "CH",
        "CN",
        "DE",
        "ES",
        "FR",
        "HU",
        "IN",
        "IT",
        "JP",
        "MX",
        "NL",
        "RU",
        "SE",
        "ZA",
    ):
        for kind in (phonenumbers.PhoneNumberType.FIXED_LINE, phonenumbers.PhoneNumberType.MOBILE):
            number = phonenumbers.example_number_for_type(region, kind)
            typed = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
            columns.append(canonical(F.lit(typed), "PHONE_E164", region))
            expected.append(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164))
    assert spark.range(1).select(F.array(*columns)).head()[0] == expected


def test_placeholders(spark):
    junk = [
        "",
        "N/A",
        "null",
        "Test@Test.com",
        "000-000-0000",
        "+10000000000",
        "0",
        "---",
        "(999) 999-9999",
        "123-45-6789",
        "4.15555E+09",
        "noreply@noreply.com",
        "__",
        "?",
    ]
    real = ["007", "1000000", "+14150000000", "nancy@x.com", "10", hashlib.sha256(b"x").hexdigest()]
    assert applied(spark, is_placeholder, junk + real) == dict.fromkeys(junk, True) | dict.fromkeys(
        real, False
    )


def test_trimming_and_whole_numbers_saved_with_a_point(spark):
    texts = {
        "a": "a",
        " a": "a",
        "a\u00a0": "a",
        "é\t": "é",
        "\ufeff~": "~",
        " ": "",
        "415.0 ": "415",
        "-1.0": "-1",
        "v1.0": "v1.0",
    }
    assert applied(spark, lambda text: without_point_zero(trimmed(text)), list(texts)) == texts


def test_times_in_any_spelling_that_has_one_meaning(spark, either_ansi):
    same_day = [
        "2024-03-05",
        " 2024/3/5",
        "05.03.2024",
        "20240305",
        "5 Mar 2024",
        "05-MAR-2024",
        "March 5, 2024",
    ]
    same_day += ["2024-03-05T01:00:00+01:00", "1709596800", "1709596800000"]
    missing = ["1990-02-30", "", "soon", "5 Xyz 2024"]
    found = applied(spark, lambda text: from_text(text).cast("timestamp_ntz"), same_day + missing)
    assert found == dict.fromkeys(same_day, datetime(2024, 3, 5)) | dict.fromkeys(missing)
