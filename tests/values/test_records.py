"""From mapped rows to records, without Spark."""

import polars as pl
import pyarrow as pa
import pytest

from idr_spark.config.files import load_config
from idr_spark.resolve.records import CARRIED, attribute_column, build_records, plan_records
from idr_spark.values.identifiers import Form
from idr_spark.values.lists import split_cells

RULES = [
    {"rule_id": "email", "identifier_type": "EMAIL", "settings": {"canonicalize": "EMAIL"}},
    {"rule_id": "card", "identifier_type": "CARD"},
]
SOURCE = {
    "table_id": "s",
    "table_fqn": "t",
    "entity_key_expr": "id",
    "identifiers": [{"type": "EMAIL", "expr": "email"}, {"type": "CARD", "expr": "card"}],
    "attributes": {"card": "card", "contact": "email", "email_raw": "other", "last_name": "name"},
}
EXCLUSIONS = [
    {"identifier_type": "EMAIL", "value": "till@shop.example"},
    {"identifier_type": "CARD", "value": "STAFF%", "match_type": "LIKE"},
]


def record(with_spellings=False, **row):
    config = load_config({"rules": RULES, "sources": [SOURCE], "exclusions": EXCLUSIONS})
    (source,) = config.sources
    columns = {f"identifier_{n}": row.get(mapping.expr) for n, mapping in enumerate(source.identifiers)}
    columns |= {attribute_column(source, name): row.get(sql) for name, sql in source.attributes.items()}
    batch = pa.record_batch(
        {n: pa.array([v], pa.string()) for n, v in (dict.fromkeys(CARRIED) | columns).items()}
    )
    (built,) = build_records(batch, plan_records(source, config, set(), False, with_spellings)).to_pylist()
    lists = {
        name: [item["value"] for item in built.get(name, [])]
        for name in ("identifiers", "excluded_identifiers", "spellings")
    }
    return lists | dict(zip(config.attribute_names, built["attributes"], strict=True))


@pytest.mark.parametrize(
    "email", ["Till@Shop.example", "none@gmail.com", "<noemail@gmail.com>", "no.one+1@gmail.com"]
)
def test_an_excluded_or_junk_address_is_no_attribute_in_any_column(email):
    found = record(email=email, other=email, name="Null")
    assert (found["identifiers"], found["contact"], found["email_raw"], found["last_name"]) == (
        [],
        None,
        None,
        "Null",
    )
    assert len(found["excluded_identifiers"]) == 1


def test_an_exclusion_reaches_the_attribute_that_is_mapped_from_its_column():
    assert (record(card="STAFF-1")["card"], record(card="staff-1")["card"]) == (None, "staff-1")


@pytest.mark.parametrize(
    "cell",
    [
        "B@x.org; a@x.org",
        "a@x.org,b@x.org, A@x.org",
        "['a@x.org', 'b@x.org']",
        "[a@x.org, b@x.org]",
        "{a@x.org,b@x.org}",
        "a@x.org/b@x.org",
        "a@x.org b@x.org",
    ],
)
def test_several_addresses_in_one_cell(cell):
    assert record(email=cell)["identifiers"] == ["a@x.org", "b@x.org"]


def test_an_attribute_has_one_unicode_form():
    assert record(name="Zoe\u0308")["last_name"] == "Zo\u00eb"


def test_a_composite_identifier_is_not_taken_for_a_list():
    assert record(card='["Lee", "94110"]')["identifiers"] == ['["Lee", "94110"]']


def test_a_spelling_is_the_text_as_written_where_the_stored_value_differs():
    assert record(True, email=" Zoë.K+a@GMAIL.com", card="Ab")["spellings"] == ["zoë.k+a@gmail.com"]


def test_several_phones_in_one_cell():
    texts = ["212-555-0123 / (212) 555-0199", "030/1234567", "212 555 0123, 12", "[" * 5000 + "]" * 5000]
    cells = split_cells(pl.DataFrame({"row": range(4), "text": texts}), Form("PHONE_DIGITS", "phone"), False)
    assert cells.sort("row", "text")["text"].to_list()[:4] == ["(212) 555-0199", "212-555-0123", *texts[1:3]]
