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


def test_what_households_share_links_nobody_and_can_be_looked_up():
    config = init([TRUTH], crm=labelled("households"))
    assert {rule["identifier_type"]: rule["settings"]["links"] for rule in config["rules"]} == {
        "EMAIL": False,
        "PHONE": False,
    }
    assert [mapping["type"] for mapping in config["sources"][0]["identifiers"]] == ["EMAIL", "PHONE"]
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
    assert [source["identifiers"][:1] for source in config["sources"]] == [
        [{"type": "EMAIL", "expr": "email"}],
        [{"type": "EMAIL", "expr": "contact"}],
    ]
    assert [rule["rule_id"] for rule in config["rules"] if rule["settings"].get("links", True)] == ["email"]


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


def with_columns(table, **columns):
    for name, values in columns.items():
        table = table.append_column(name, [[values[n % len(values)] for n in range(len(table))]])
    return table


def joined_columns(config):
    """The columns that two sources map to one attribute, beside the names that both have."""
    one, other = (source["attributes"] for source in config["sources"])
    return {(one[name], other[name]) for name in one.keys() & other.keys() if one[name] != other[name]}


DAYS = [f"{1960 + n % 50}-0{n % 9 + 1}-1{n % 7}" for n in range(97)]
AMOUNTS = [f"{n}.50" for n in range(60)]
PHONES = [f"(415) 555-{1000 + 7 * n}" for n in range(400)]
NAMES = ["John", "Mary", "Laura", "Peter", "Anna", "David"]


@pytest.mark.parametrize(
    ("one", "other", "values", "is_joined"),
    [
        ("email_opt_in", "sms_opt_in", "YN", False),
        ("email_opt_in", "email_opt_out", "YN", False),
        ("email_opt_in", "EmailConsent", "YN", True),
        ("email_opt_in", "accepts_email_marketing", "YN", True),
        ("dnc", "dne", "YN", False),
        ("phone", "AssistantPhone", PHONES, False),
        ("is_vip", "is_deceased", ["true", "false"], False),
        ("tier", "risk", ["low", "medium", "high"], False),
        ("gender", "Sex", "MF", True),
        ("birth_date", "member_since", DAYS, False),
        ("birth_date", "DOB", DAYS, True),
        ("birth_date", "spouse_birth_date", DAYS, False),
        ("order_total", "refund_total", AMOUNTS, False),
        ("phone", "fax", PHONES, False),
        ("phone", "emergency_phone", PHONES, False),
        ("phone", "mobile", PHONES, True),
        ("given_name", "middle_name", NAMES, False),
        ("city", "birth_city", [f"Town {chr(97 + n)}" for n in range(26)], False),
    ],
)
def test_columns_are_joined_only_if_they_mean_the_same(one, other, values, is_joined):
    table = people().select(["record_id", "last_name"])
    config = init(a=with_columns(table, **{one: values}), b=with_columns(table, **{other: values}))
    assert joined_columns(config) == ({(one, other)} if is_joined else set())


@pytest.mark.parametrize(
    ("name", "values", "refusal", "grant"),
    [
        ("email_opt_in", "YN", "N", "Y"),
        ("sms_consent", "N", "N", None),
        ("do_not_call", ["True", "False"], "true", "False"),
        ("consent_withdrawn", "YN", "Y", "N"),
        ("donotemail", ["1.0", "0.0"], "1.0", "0.0"),
        ("opt_out", ["X", None], "X", None),
        ("email_status", ["subscribed", "not_subscribed"], "not_subscribed", "subscribed"),
        ("sms_consent", ["accepted", "rejected", "U", "U"], "rejected", "accepted"),
        ("unsubscribed", "01", "1", "0"),
        ("newsletter", ["subscribed", "unsubscribed", "pending"], "unsubscribed", "subscribed"),
    ],
)
def test_a_refusal_of_consent_wins_and_is_no_evidence(name, values, refusal, grant):
    config = init(crm=with_columns(people(), **{name: values}))
    rule = config["survivorship"][name]
    assert (rule["strategy"], rule["priority_list"][0]) == ("VALUE_PRIORITY", refusal)
    assert grant in (None, rule["priority_list"][-1])
    assert name in config["sources"][0]["attributes"] and name not in config["modeling"]["fields"]


def replaced(table, name, rows, *values):
    column = [values[n % len(values)] if n in rows else old for n, old in enumerate(table[name].to_pylist())]
    return table.set_column(table.column_names.index(name), name, [column])


def test_what_many_unlike_people_share_is_excluded_and_one_persons_many_rows_are_not():
    table = replaced(people(), "email", range(60), "Till7@shop.example")
    table = replaced(table, "phone", range(400), *PHONES)
    table = replaced(table, "phone", range(100, 130), "+1 212 555 0188", "(212) 555-0188")
    regular = pa.concat_tables([table.slice(399)] * 40)
    regular = replaced(regular, "last_name", range(8), "Aa", "Bb", "Cc", "Dd", "Ee", "Ff")
    regular = replaced(regular, "first_name", range(8), "Aa", "Bb", "Cc", "Dd", "Ee", "Ff")
    config = init(crm=pa.concat_tables([table, regular]).drop_columns("record_id"))
    assert [(e["identifier_type"], e["value"]) for e in config["exclusions"]] == [
        ("EMAIL", "till7@shop.example"),
        ("PHONE", "+12125550188"),
    ]
    assert "unlike people share it" in config["exclusions"][0]["reason"]
    assert config["sources"][0]["phone_region"] == "US"


def test_an_address_for_walk_in_customers_is_excluded_whatever_their_name():
    table = replaced(
        replaced(people(), "email", range(40), "walkin@shop.example"), "phone", range(400), *PHONES
    )
    table = replaced(replaced(table, "first_name", range(40), "Guest"), "last_name", range(40), "Customer")
    assert [exclusion["value"] for exclusion in init(crm=table)["exclusions"]] == ["walkin@shop.example"]


def test_part_of_a_personal_number_is_no_rule():
    table = with_columns(
        people().select(["record_id", "city"]), ssn_last4=[str(1000 + 7 * n) for n in range(399)]
    )
    assert init(crm=table)["rules"] == []


def test_another_persons_address_and_a_shops_phone_get_no_rule():
    table = people().select(["record_id", "first_name", "last_name"])
    config = init(
        crm=with_columns(table, referrer_email=[f"r{n}@a.example" for n in range(400)], tel=PHONES[:15])
    )
    assert config["rules"] == [] and "email_raw" not in config["sources"][0]["attributes"]
