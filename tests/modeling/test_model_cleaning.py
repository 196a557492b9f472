import pyarrow as pa
import pytest

from idr_spark.modeling.features import derive_features
from idr_spark.modeling.hashing import hash_strings
from idr_spark.values.comparable import clean


@pytest.mark.parametrize(
    ("role", "raw", "cleaned"),
    [
        ("first_name", "  Dr. JOSÉ ", "jose"),
        ("first_name", "Na", "na"),
        ("last_name", "O'Groß-Müller", "ogross muller"),
        ("last_name", "Иванов", "иванов"),
        ("last_name", "शर्मा", "शर्मा"),
        ("full_name", "Lovelace, Ada", "ada lovelace"),
        ("company", "The Acme Co., Ltd.", "acme"),
        ("company", "Limited", "limited"),
        ("address", "12 North Street", "12 n st"),
        ("address", "Hauptstraße 5", "hauptstr 5"),
        ("phone", "+44 (20) 7946-0958", "2079460958"),
        ("phone", "020 7946 0958", "2079460958"),
        ("postcode", "SW1A 1AA", "sw1a1aa"),
        ("email", " Ada@Mail.example", "ada@mail.example"),
        *[
            ("date", raw, "19900325")
            for raw in [
                "1990-03-25",
                "19900325",
                "25.3.1990",
                "03/25/1990",
                "25 Mar 1990",
                "March 25th, 1990",
            ]
        ],
        *[("phone", raw, "2125550123") for raw in ("212-555-0123", "1 212 555 0123 x4", "+1 (212) 555-0123")],
        ("phone", "312-555-0123", "3125550123"),
        ("phone", "０９０－３１４１－５９２６", "9031415926"),
        ("email", "<mailto:A.da+x@gmail.com>;", "ada@gmail.com"),
        ("id", "٨٨٢٣١٤٠٧", "88231407"),
        ("id", "88231407.0000000000", "88231407"),
        ("date", "3/12/04", "20041203"),
        ("date", "3/12/29", "19291203"),
        ("date", "25122004", "20041225"),
        *[
            ("date", raw, "19800304")
            for raw in ("Tuesday, March 4, 1980", "Tue Mar 04 00:00:00 UTC 1980", "80-03-04")
        ],
        ("date", "1980-03-04+01:00", "19800304"),
        ("last_name", "Herr", "herr"),
        ("date", "3-Dec-68", "19681203"),
        ("date", "٢٥/٣/١٩٩٠", "19900325"),
        ("date", "1990-03-25 00:00:00", "19900325"),
        ("date", "1990年3月25日", "19900325"),
    ],
)
def test_ways_of_writing_a_value_meet(role, raw, cleaned):
    assert clean(role, pa.array([raw])).to_pylist() == [cleaned]


@pytest.mark.parametrize(
    ("role", "placeholder"),
    [
        ("email", "test@test.com"),
        ("phone", "000-000-0000"),
        ("id", "0000"),
        ("date", "1900-01-01"),
        ("text", "--"),
    ],
)
def test_blanks_and_placeholders_are_missing(role, placeholder):
    raw = [placeholder, None, "", "  ", "n/a", "NULL", "NA"]
    assert clean(role, pa.array(raw)).null_count == len(raw)


def test_a_full_name_fills_missing_names_and_never_counts_twice():
    records = pa.table(
        {
            "name": ["Ada King Lovelace", "Ada King Lovelace", "王小明", None],
            "first": ["Ada", None, None, None],
            "last": ["Lovelace", None, None, None],
        }
    )
    features = derive_features({"name": "full_name", "first": "first_name", "last": "last_name"}, records)
    assert {name: feature.values.to_pylist() for name, feature in features.items()} == {
        "first": ["ada", "ada", "小明", None],
        "last": ["lovelace", "lovelace", "王", None],
        "name.middle": ["king", "king", None, None],
    }


def test_a_hash_depends_on_its_string_alone():
    strings = pa.array(["ab", "ba", None, "", "a much longer string", "ab"])
    together = hash_strings(strings).tolist()
    assert together == [hash_strings(strings.slice(row, 1))[0] for row in range(len(strings))]
    assert together[0] == together[5] != together[1]
    assert together[2] == together[3] == 0
