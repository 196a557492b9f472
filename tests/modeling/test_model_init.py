import pyarrow as pa
import pyarrow.compute as pc
import pytest
import yaml
from modeling.generated import labelled
from modeling.in_memory import TRUTH, source_sample

from idr_spark.config.modeling import ModelingSettings
from idr_spark.errors import ModelError
from idr_spark.modeling.config_text import propose_config
from idr_spark.modeling.roles import infer_roles


def init(ignored=(), **tables):
    config = yaml.safe_load(propose_config([source_sample(name, t) for name, t in tables.items()], ignored))
    ModelingSettings(**config["modeling"])
    return config


def people(rows=400):
    """Distinct people who share nothing by design."""
    table = labelled("no_duplicates").drop_columns(TRUTH).slice(0, rows)
    return table.set_column(
        table.column_names.index("email"), "email", [[f"p{n}@a.example" for n in range(rows)]]
    )


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("unnamed_columns", "first_name last_name date category address text postcode email phone"),
        ("german", "first_name last_name date address postcode place"),
        ("russian", "first_name last_name date address postcode place"),
        ("chinese", "full_name date address place phone"),
        ("businesses", "company address place postcode phone text text"),
        ("date_in_parts", "first_name last_name date_part date_part date_part"),
    ],
)
def test_roles_come_from_values_and_names(name, roles):
    assert list(infer_roles(labelled(name).drop_columns(["record_id", TRUTH])).values()) == roles.split()


def test_the_key_and_the_time_are_found_and_are_no_evidence():
    table = people().append_column("line", [[str(n + 1) for n in range(400)]])
    table = table.append_column("createdAt", [["2020-01-01 10:00:00"] * 400])
    table = table.append_column("Last Modified", [[f"2024-01-{n % 28 + 1:02}" for n in range(400)]])
    config = init(crm=table)
    source = config["sources"][0]
    assert (source["entity_key_expr"], source["watermark_column"]) == ("record_id", "Last Modified")
    assert source["attributes"]["record_updated_at"] == "`Last Modified`"
    assert set(config["modeling"]["fields"]) == {
        *["first_name", "last_name", "dob", "gender", "address", "city", "postcode", "email_raw", "phone_raw"]
    }


def test_without_a_key_the_row_is_hashed_and_odd_names_are_quoted():
    table = people().select(["first_name", "email", "city", "gender"])
    source = init(crm=table.rename_columns(["first name", "e-mail", "order", "no"]))["sources"][0]
    assert source["entity_key_expr"] == "sha2(to_json(struct(`first name`, `e-mail`, `order`, no)), 256)"
    assert source["attributes"] == {
        "first_name": "`first name`",
        "email_raw": "`e-mail`",
        "order": "`order`",
        "no": "no",
    }


def test_an_ignored_column_is_only_named_as_ignored():
    text = propose_config([source_sample("crm", labelled("people").drop_columns("record_id"))], [TRUTH])
    assert [line.strip() for line in text.splitlines() if TRUTH in line] == [
        f'ignore_input_columns: ["{TRUTH}"]'
    ]


def test_ignoring_an_unknown_column_is_refused():
    with pytest.raises(ModelError, match="to ignore: truht"):
        init(["truht"], crm=people())


def test_what_households_share_is_no_rule():
    config = init([TRUTH], crm=labelled("households"))
    assert config["rules"] == []
    assert {"email_raw", "phone_raw"} <= set(config["modeling"]["fields"])


def test_differently_named_columns_line_up_across_sources():
    crm = people()
    others = crm.slice(100).drop_columns("record_id")
    year, month, day = (pc.list_element(pc.split_pattern(others["dob"], "-"), part) for part in range(3))
    shop = pa.table(
        {
            "record_id": [str(n) for n in range(300)],
            "Vorname": others["first_name"],
            "Nachname": others["last_name"],
            "contact": others["email"],
            "x1": others["city"],
            **{"Tag": day, "Monat": month, "Jahr": year},
        }
    )
    config = init(crm=crm, shop=shop)
    assert config["sources"][1]["attributes"] == {
        "first_name": "Vorname",
        "last_name": "Nachname",
        "dob": "concat_ws(' ', Jahr, Monat, Tag)",
        "city": "x1",
        "email_raw": "contact",
    }
    # The two `record_id`s overlap, but for different people.
    assert [source["identifiers"] for source in config["sources"]] == [
        [{"type": "EMAIL", "expr": "email"}],
        [{"type": "EMAIL", "expr": "contact"}],
    ]


def test_a_key_that_another_source_refers_to_becomes_a_rule():
    crm = people().select(["record_id", "first_name"]).rename_columns(["customer_id", "first_name"])
    orders = pa.concat_tables([crm, crm]).append_column("order_id", [[f"A{n:05}" for n in range(800)]])
    config = init(crm=crm, orders=orders)
    assert [source["entity_key_expr"] for source in config["sources"]] == ["customer_id", "order_id"]
    assert [s["identifiers"] for s in config["sources"]] == [
        [{"type": "CUSTOMER_ID", "expr": "customer_id"}]
    ] * 2


def test_an_empty_source_is_kept_beside_a_full_one_and_refused_alone():
    assert [s["table_id"] for s in init(crm=people(), new=people().slice(0, 0))["sources"]] == ["crm", "new"]
    with pytest.raises(ModelError, match="no column with values"):
        init(new=people().slice(0, 0))
