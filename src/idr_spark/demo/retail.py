"""Made-up customers of a shop with a CRM, a web store and tills: typos, shared and junk values included."""

import random
from datetime import UTC, datetime, timedelta
from typing import Any

from pyspark.sql import SparkSession

from idr_spark.sql_text import literal
from idr_spark.transforms.frames import local_frame

FIRST_NAMES = ["Ada", "Ben", "Chloe", "Dev", "Elif", "Femi", "Grace", "Hugo", "Ines", "Jon", "Kira", "Luis"]
FIRST_NAMES += ["Mei", "Noor", "Omar", "Pia", "Raj", "Sofia", "Tom", "Zoë"]
LAST_NAMES = ["Abe", "Baker", "Costa", "Diaz", "Evans", "Fox", "Gupta", "Haas", "Ito", "Jung", "Khan"]
LAST_NAMES += ["López", "Meyer", "Ng", "Okafor", "Park", "Rossi", "Silva"]
SHOP_PHONE = "(212) 555-0100"
START = datetime(2024, 1, 1, tzinfo=UTC)

COLUMNS = {
    "crm": ("customer_id", "first_name", "last_name", "email", "phone", "loyalty_id"),
    "web": ("account_id", "first_name", "last_name", "email", "phone", "device_id"),
    "pos": ("receipt_id", "phone", "loyalty_id"),
}
Rows = dict[str, list[dict[str, Any]]]


def sample_rows(customers: int = 2000, seed: int = 7) -> Rows:
    chance = random.Random(seed)
    rows: Rows = {source: [] for source in COLUMNS}

    def add(source: str, *values: str | None) -> None:
        key = f"{len(rows[source]) + 1:05}"
        time = START + timedelta(minutes=chance.randrange(500_000))
        rows[source].append(dict(zip(COLUMNS[source], (key, *values), strict=True)) | {"updated_at": time})

    def sometimes(share: float, odd: str | None, usual: str) -> str | None:
        return odd if chance.random() < share else usual

    for number in range(customers):
        first, last = chance.choice(FIRST_NAMES), chance.choice(LAST_NAMES)
        email, loyalty = f"{first}.{last}{number}@example.com".lower(), f"L{number + 1:06}"
        area, line = 301 + number // 100, f"01{number % 100:02}"
        phone = f"({area}) 555-{line}"
        add("crm", first, last, sometimes(0.04, "n/a", email), f"+1 {area} 555 {line}", loyalty)
        for _ in range(chance.randrange(3)):
            typed = sometimes(0.1, email.replace("example", "exmaple"), email.title())
            # Every tenth customer's tablet is the next one's too.
            device = f"tablet-{number // 10}" if number % 10 < 2 else f"phone-{number}"
            add(
                "web",
                sometimes(0.1, first[::-1].lower(), first),
                last,
                sometimes(0.03, "test@test.com", str(typed)),
                sometimes(0.5, None, phone),
                device,
            )
        for _ in range(chance.randrange(3)):
            add(
                "pos",
                sometimes(0.1, SHOP_PHONE, str(sometimes(0.05, "000-000-0000", phone))),
                sometimes(0.4, None, loyalty),
            )
    return rows


def create_sources(spark: SparkSession, schema: str, rows: Rows) -> None:
    """Delta tables with change feeds, in the (quoted) schema."""
    spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    for source, names in COLUMNS.items():
        frame = local_frame(spark, rows[source], dict.fromkeys(names, "STRING") | {"updated_at": "TIMESTAMP"})
        writer = frame.coalesce(1).writeTo(f"{schema}.{source}").using("delta")
        writer.tableProperty("delta.enableChangeDataFeed", "true").createOrReplace()


def sample_config(schema: str) -> dict[str, Any]:
    names = {name: name for name in ("first_name", "last_name")}

    def source(
        table_id: str, rank: int, identifiers: dict[str, str], attributes: dict[str, str]
    ) -> dict[str, Any]:
        return {
            "table_id": table_id,
            "table_fqn": f"{schema}.{table_id}",
            "entity_key_expr": COLUMNS[table_id][0],
            "watermark_column": "updated_at",
            "trust_rank": rank,
            "phone_region": "US",
            "identifiers": [
                {"type": kind, "expr": column} for kind, column in ({"PHONE": "phone"} | identifiers).items()
            ],
            "attributes": attributes,
        }

    def rule(kind: str, priority: int, **settings: Any) -> dict[str, Any]:
        return {"rule_id": kind.lower(), "identifier_type": kind, "priority": priority, "settings": settings}

    contact = names | {"email_raw": "email", "phone_raw": "phone"}
    return {
        "rules": [
            rule("LOYALTY", 1, max_values_per_cluster=1),
            rule("EMAIL", 2, canonicalize="EMAIL"),
            rule("PHONE", 3, canonicalize="PHONE_E164", max_group_size=50),
            rule("DEVICE", 4),
        ],
        "sources": [
            source("crm", 1, {"EMAIL": "email", "LOYALTY": "loyalty_id"}, contact),
            source("web", 2, {"EMAIL": "email", "DEVICE": "device_id"}, contact),
            source("pos", 3, {"LOYALTY": "loyalty_id"}, {}),
        ],
        "survivorship": {name: {"strategy": "MOST_FREQUENT"} for name in names},
    }


def a_day_of_changes(spark: SparkSession, schema: str) -> list[str]:
    """Changes the sources, and says how."""
    spark.sql(
        f"INSERT INTO {schema}.crm VALUES "
        "('90001', 'Ada', 'Ng', 'ada.ng@example.org', '+1 646 555 0142', 'L900001', current_timestamp())"
    )
    spark.sql(
        f"UPDATE {schema}.web SET email = 'new.owner@example.org', phone = NULL, device_id = "
        f"NULL WHERE account_id = '00004'"
    )
    spark.sql(
        f"MERGE INTO {schema}.pos USING (SELECT min(receipt_id) AS id FROM {schema}.pos WHERE "
        f"phone = {literal(SHOP_PHONE)} AND loyalty_id IS NULL) "
        "ON receipt_id = id OR receipt_id = '00009' "
        "WHEN MATCHED AND receipt_id = id THEN UPDATE SET loyalty_id = 'L000003', updated_at = current_timestamp() "
        "WHEN MATCHED THEN DELETE",
    )
    return [
        "a new customer signs up",
        "a web account changes hands, and its timestamp is not updated",
        "an anonymous receipt is claimed with a loyalty card",
        "another receipt is deleted",
    ]
