"""What a rule makes of a text, and that the model agrees."""

import hashlib
import subprocess
import sys

import polars as pl
import pyarrow as pa
import pytest

from idr_spark.values.comparable import clean
from idr_spark.values.identifiers import Form, judge
from idr_spark.values.numbers import float_text

EMAIL, DIGITS = Form("EMAIL", "email"), Form("PHONE_DIGITS", "phone")


def phone(region):
    return Form("PHONE_E164", "phone", region)


def linking_value(text, form):
    """None if the text links nobody."""
    judged = judge(pl.Series([text], dtype=pl.String), form)
    return None if judged.is_excluded[0] else judged.values[0]


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


FORMS = [
    (Form(), "Ab", [" Ab\u00a0", "\ufeffAb\t"]),
    (Form(), "A-204", ["A-２０４", "A-٢٠٤\u200e"]),
    (Form(), "2125550123", ["2.125550123E+09", "2.125550123e9"]),
    (EMAIL, "o'neil@x.org", ["o’neil@x.org (Jo)", "{o'neil@x.org}"]),
    (DIGITS, "2125550123", ["212 555 0123 x12 (work)", "212-555-0123 after 5pm", "212 555 0123 Ext. 12."]),
    (Form(), "007", ["007"]),
    (Form(), "v1.0", ["v1.0"]),
    (
        Form(),
        "88231407",
        ["88231407.0", "88231407.0000000000", "8.8231407E7", "88,231,407", "88\u00a0231\u00a0407"],
    ),
    (Form(), "1200345", ["1.200345E+06"]),
    (Form(), "1990-03-25", ["1990-03-25 00:00:00", "1990-03-25T00:00:00"]),
    (Form("LOWERCASE"), "éva@x.com", [" ÉVA@X.com\t", "e\u0301va@x.com"]),
    (Form("UPPERCASE"), "AB-1", ["ab-1"]),
    (EMAIL, "a@x.org", ["a@x.org;", "'a@x.org'", "<mailto:a@x.org>", '"A@x.org",', "a@x.org.", "[a@x.org]"]),
    (
        EMAIL,
        "a@x.org",
        ["Lee, A <a@x.org>", "'a@x.org", "mailto:a@x.org?subject=Hi", "ａ＠ｘ．ｏｒｇ", "a\u200b@x.org"],
    ),
    (EMAIL, "o'neil@x.org", ["O'Neil@x.org", "'o'neil@x.org'"]),
    (
        EMAIL,
        "a@xn--bcher-kva.example",
        ["a@Bücher.example", "a@XN--bcher-kva.example", "a@bu\u0308cher.example"],
    ),
    (EMAIL, "a@xn--strae-oqa.example", ["a@straße.example"]),
    (EMAIL, "jodoe@gmail.com", ["Jo.Doe+news@GoogleMail.com"]),
    (EMAIL, "jo.doe@hotmail.co.uk", ["jo.doe+a@hotmail.co.uk"]),
    (EMAIL, "guest+123@shop.example", ["Guest+123@shop.example"]),
    (EMAIL, "a+b@notgmail.com", ["a+b@notgmail.com"]),
    (EMAIL, None, ["no address", "john doe@x.org", "john,doe@x.org", "@x.org", "a@"]),
    (DIGITS, "14155552671", ["+1 (415) 555-2671", "1-415-555-2671 x9", "+1 415 555 2671 (home)"]),
    (DIGITS, "966501234871", ["+966 ٥٠١٢٣٤٨٧١"]),
    (DIGITS, "09031415926", ["０９０－３１４１－５９２６"]),
    (DIGITS, "447911123456", ["+44 07911 123456", "+44 (0)7911 123456", "0044 7911 123456"]),
    (
        DIGITS,
        "2125550123",
        ["212 555 0123 ext: 12", "212 555 0123;ext=12", "212 555 0123, 12", "2,125,550,123"],
    ),
    (DIGITS, None, ["+1", "+44", "+1 (___) ___-____", "+49 30", "+1 555 0101", "call me"]),
    (
        phone("US"),
        "+14155552671",
        ["(415) 555-2671", "415.555.2671 x12", "011 1 415 555 2671", "4155552671.0"],
    ),
    (phone("US"), "+14155552671", ["415 555 2671 (cell)", "\u202a+1 (415) 555\u20112671\u202c"]),
    (phone("US"), "+442079460958", ["011 44 20 7946 0958", "0044 20 7946 0958"]),
    (phone("US"), "+18003569377", ["1-800-FLOWERS"]),
    (phone("US"), None, ["555-0101", "+1 555 0101", "12", "415-555-267"]),
    (phone("GB"), "+442079460958", ["020 7946 0958", "+44 (0)20 7946 0958", "442079460958", "2079460958"]),
    (phone("GB"), None, ["7946 0958"]),
    (phone("DE"), None, ["1234567"]),
    (phone(None), "+49301234567", ["+49 030 1234567"]),
    (phone(None), "+390212345678", ["+39 (0)2 1234 5678"]),
    (phone(None), "4155552671", ["(415) 555-2671"]),
    (phone("AR"), "+5491123456789", ["011 15-2345-6789", "+54 9 11 2345-6789"]),
    (phone("BY"), "+375294911911", ["8 029 491-19-11"]),
    (phone("BR"), "+5511961234567", ["(11) 96123-4567", "0 15 11 96123-4567"]),
]


@pytest.mark.parametrize(("form", "expected", "texts"), FORMS, ids=[texts[0] for *_, texts in FORMS])
def test_canonical_forms(form, expected, texts):
    assert {text: linking_value(text, form) for text in texts} == dict.fromkeys(texts, expected)


JUNK = [
    *("212-555-XXXX", "XXXXX1234", "###-##-1234", "j**n@gmail.com", '"null"', "<none>", "N\\A", "NOT_SET"),
    *("555-555-5555", "222-22-2222", "9876543210", "2147483647", "-999", "0E-10", "1.234568E+11", "#DIV/0!"),
    *("[object Promise]", "user@example.com", "test1@test.com", "na@gmail.com"),
    *(
        "",
        "N/A",
        "null",
        "None",
        "false",
        "TRUE",
        "[object Object]",
        "undefined",
        "(not set)",
        "#VALUE!",
        "-1",
    ),
    *(
        "none@gmail.com",
        "noemail@gmail.com",
        "none@none",
        "Test@Test.com",
        "no-reply@shop.com",
        "bob@noemail.com",
    ),
    *("999999", "XXXX", "0", "0000", "000-000-0000", "---", "[]", "{}", "?", "1111111", "123-45-6789"),
    *("+1", "+44", "+10000000000", "(999) 999-9999", "1234567890", "4.15555E+09", "999-99-9999"),
    *("***", "j***@gmail.com", "XXX-XX-1234", "***-**-1234", "{{email}}", "${userId}"),
    *(
        "00000000-0000-0000-0000-000000000000",
        sha256(""),
        sha256("undefined"),
        hashlib.md5(b"null").hexdigest(),
    ),
]


@pytest.mark.parametrize(
    "form", [Form(), Form("UPPERCASE"), EMAIL, DIGITS, phone("GB"), Form(is_hashed=True)]
)
def test_junk_links_nobody_under_any_rule_or_in_the_model(form):
    assert [text for text in JUNK if linking_value(text, form)] == []
    assert clean(form.role, pa.array(JUNK)).drop_null().to_pylist() == []


def test_what_only_looks_like_junk_links():
    real = [
        "007",
        "10",
        "11111",
        "9999",
        "1000000",
        "nancy@x.com",
        "nora@x.com",
        "email@lee.example",
        "na@firm.example",
        "x1",
        "A-0",
        sha256("x1"),
    ]
    assert [linking_value(text, Form()) for text in real] == real


def test_a_phone_that_ends_in_one_digit_is_junk_and_such_a_card_number_is_not():
    assert linking_value("212-000-0000", phone("US")) is None
    assert linking_value("2120000000", Form()) == "2120000000"


def test_exclusions_name_a_value_in_any_spelling_or_by_a_pattern():
    form = Form(
        "EMAIL", "email", excluded_values=("A.B@gmail.com",), excluded_patterns=("%@SHOP.com", r"x\_y_@%")
    )
    texts = ["ab+1@gmail.com", "staff@shop.com", "x_yz@a.org", "xayz@a.org", "staff@shopxcom"]
    assert judge(pl.Series(texts), form).is_listed.to_list() == [True, True, True, False, False]


@pytest.mark.parametrize("excluded", ["bo@x.org", sha256("bo@x.org")])
def test_hashed_meets_plain_also_in_exclusions(excluded):
    form = Form("EMAIL", "email", is_hashed=True, takes_digests=True, excluded_values=(excluded,))
    texts = [
        "Ann@x.org",
        sha256("ann@x.org").upper(),
        "Bo@x.org",
        sha256("bo@x.org"),
        sha256("test@test.com"),
    ]
    assert [linking_value(text, form) for text in texts] == [sha256("ann@x.org")] * 2 + [None] * 3


def test_a_float_has_its_shortest_plain_digits():
    texts = {7.3879e20: "738790000000000000000", 2e23: "2" + "0" * 23, 4155550101.0: "4155550101", -0.0: "0"}
    texts |= {1.5e-7: "0.00000015", 12345678.9: "12345678.9", 2.0**53: "9007199254740992", None: None}
    assert float_text(pl.Series([*texts, float("nan")])).to_list() == [*texts.values(), None]


def test_values_imports_no_spark():
    code = "import sys, idr_spark.values.comparable; assert 'pyspark' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
