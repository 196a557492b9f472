"""Awkward inputs, resolved together by one FULL run."""

import hashlib
import json
from collections import defaultdict
from types import SimpleNamespace

import pytest

from idr_spark import IdrError, Workspace

JUNK = [None, "", "  ", "n/a", "null", "test@test.com", "000-000-0000", "+1 999-999-9999", "1234567890"]
SOURCES = {
    "junk": [{"id": n, "email": value, "phone": value} for n, value in enumerate(JUNK * 2)],
    "a": [
        *({"id": key, "email": f"own{key}@x.org"} for key in ("1", "b:c", "007", "7")),
        {"id": None, "email": "own1@x.org"},
        {"id": "twice", "email": "old@x.org", "name": "Old", "at": "2024-01-01"},
        {"id": "twice", "email": "new@x.org", "name": " ", "at": "2024-01-02"},
        {"id": "us", "phone": "(415) 555-2671"},
        {"id": "nfc", "email": "zo\u00eb@x.org"},
        {"id": "plain", "ssn": "078-05-1120"},
        {"id": "staff", "email": "Staff@Shop.com", "phone": "212 555 0100"},
        {"id": "owner", "email": "firm@x.org", "name": "<script>'${x}' `{y}`"},
    ],
    "b": [
        {"id": "1", "email": "other@x.org"},
        {"id": "old", "email": "old@x.org"},
        {"id": "new", "email": "new@x.org"},
        {"id": "intl", "phone": "+1 415 555 2671"},
        {"id": "nfd", "email": "zoe\u0308@x.org"},
        {"id": "digest", "ssn": hashlib.sha256(b"078-05-1120").hexdigest().upper()},
        {"id": "staff", "email": "staff@shop.com", "phone": "+12125550100"},
    ],
    "found": [{"id": n, "card": "K-1"} for n in (1, 2)],
    "firm": [{"id": "1", "email": "firm@x.org"}],
    "latest": [
        {"id": "1", "email": "other@x.org", "at": "2024-01-01"},
        {"id": "1", "email": "z@x.org", "at": "2024-01-02"},
        {"id": "2", "email": "deleted@x.org", "at": "2024-01-01"},
        {"id": "2", "email": None, "at": "2024-01-02"},
    ],
    "lists": [
        {"id": n, "email": emails}
        for n, emails in enumerate([["a@l", "b@l"], ["b@l", "b@l"], [], [None], None])
    ],
}
EXTRA = {
    "a": {"phone_region": "US"},
    "firm": {"entity_type": "ACCOUNT"},
    "junk": {"phone_region": "GB"},
    "latest": {"rows_per_key": "latest", "filter_expr": "email IS NOT NULL"},
}


def json_source(folder, name, rows):
    columns = {column for row in rows for column in row}
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    attributes = {"email_raw": "email", "phone_raw": "phone", "first_name": "name"}
    return {
        "table_id": name,
        "path": str(folder / f"{name}.jsonl"),
        "entity_key_expr": "id",
        "watermark_column": "at" if "at" in columns else None,
        "identifiers": [
            {"type": c.upper(), "expr": c, "is_hashed": c == "ssn"}
            for c in ("email", "phone", "ssn", "card")
            if c in columns
        ],
        "attributes": {attribute: column for attribute, column in attributes.items() if column in columns},
    } | EXTRA.get(name, {})


@pytest.fixture(scope="module")
def shapes(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    (folder / "empty.csv").write_text("id,email\n")
    spark.sql(
        "CREATE VIEW default.odd AS SELECT * FROM VALUES ('1', 'odd@x.org', 'Ana', 'x:y'), "
        "('y:1', 'odd@x.org', NULL, 'x') "
        "AS t(`order`, `e-mail`, `first name`, `Año`)"
    )
    odd = {"table_id": "odd", "table_fqn": "default.odd", "entity_key_expr": "order", "namespace_expr": "Año"}
    odd |= {
        "identifiers": [{"type": "EMAIL", "expr": "e-mail"}],
        "attributes": {"it's `a` {name}": "first name"},
    }
    empty = {"table_id": "empty", "path": str(folder / "empty.csv"), "entity_key_expr": "id"}
    canonicalizers = {"EMAIL": "LOWERCASE", "PHONE": "PHONE_E164", "SSN": "NONE"}
    config = {
        "rules": [
            {"rule_id": kind, "identifier_type": kind, "settings": {"canonicalize": how}}
            for kind, how in canonicalizers.items()
        ]
        + [{"rule_id": "CARD", "identifier_type": "CARD", "settings": {"links": False}}],
        "sources": [*(json_source(folder, name, rows) for name, rows in SOURCES.items()), odd, empty],
        "exclusions": [
            {"identifier_type": "EMAIL", "value": "%@SHOP.com", "match_type": "LIKE"},
            {"identifier_type": "PHONE", "value": "+1 (212) 555-0100"},
        ],
    }
    workspace = Workspace(spark, "shapes", progress=None)
    result = workspace.run(config=config)
    clusters = defaultdict(list)
    for row in workspace.table("identity_resolved_membership_current").orderBy("entity_key").collect():
        clusters[row.resolved_id].append(row.entity_key)
    golden = {row.resolved_id: row for row in workspace.table("golden_profile_current").collect()}
    return SimpleNamespace(
        workspace=workspace, result=result, clusters=clusters, golden=golden, config=config
    )


def test_exactly_these_records_link(shapes):
    assert sorted(keys for keys in shapes.clusters.values() if len(keys) > 1) == [
        ["a:nfc", "b:nfd"],
        ["a:plain", "b:digest"],
        ["a:twice", "b:new", "b:old"],
        ["a:us", "b:intl"],
        ["lists:0", "lists:1"],
        ["odd:x%3Ay:1", "odd:x:y:1"],
    ]


def test_keys_are_never_confused_and_a_null_key_is_reported(shapes):
    assert {"a:1", "b:1", "firm:1", "a:b:c", "a:007", "a:7"} <= shapes.clusters.keys()
    assert shapes.result.total_entities == sum(map(len, SOURCES.values())) + 2 - 5
    assert shapes.result.warnings == ["Source a: 1 row(s) have a null or blank key and were left out."]


def test_an_array_links_once_and_a_hashed_value_is_stored_as_its_digest(shapes):
    edges = shapes.workspace.table("identity_edges_current").collect()
    assert [row.identifier_value_norm for row in edges if row.left_entity_key == "lists:0"] == ["b@l"]
    assert [row.identifier_value_norm for row in edges if row.rule_id == "SSN"] == [
        hashlib.sha256(b"078-05-1120").hexdigest()
    ]


def test_no_golden_value_is_blank_or_a_placeholder(shapes):
    assert {row[1:3] for key, row in shapes.golden.items() if key.startswith("junk")} == {(None, None)}
    assert (shapes.golden["a:twice"].email_primary, shapes.golden["a:twice"].first_name) == (
        "new@x.org",
        "Old",
    )


def test_an_excluded_value_is_never_golden(shapes):
    assert shapes.golden["a:staff"][1:3] == (None, None)


def test_a_rule_that_does_not_link_still_finds(shapes):
    workspace = shapes.workspace
    assert "CARD K-1 is held by found:1, found:2" in str(workspace.explain("K-1"))
    assert "`links: false`" in str(workspace.explain("found:1", "found:2"))
    assert workspace.table("entity_identifiers").where("identifier_type = 'CARD'").count() == 2
    assert workspace.erase(values="K-1", dry_run=True).keys == ["found:1", "found:2"]
    with pytest.raises(IdrError, match="2 people hold that value"):
        workspace.access(values="K-1")


def test_users_text_stays_text(shapes):
    assert shapes.golden["a:owner"].first_name == "<script>'${x}' `{y}`"
    assert "Ana" in {
        row["it's `a` {name}"] for row in shapes.workspace.table("entity_golden_records").collect()
    }


def test_confidence(shapes):
    clusters = {
        row.resolved_id: row[1:6] for row in shapes.workspace.table("identity_clusters_current").collect()
    }
    assert clusters["a:twice"] == (3, 0.667, 1, 1.0, "Single identifier type")
    assert clusters["a:1"] == (1, 1.0, 0, 1.0, "SINGLETON_NO_MATCH_REQUIRED")


def test_a_failed_run_is_recorded_without_the_value_that_caused_it(shapes):
    source = shapes.config["sources"][1] | {"entity_key_expr": "cast(email AS int)"}
    with pytest.raises(IdrError, match="stage Entity Extraction: an expression met a value") as raised:
        shapes.workspace.run(config=shapes.config | {"sources": [source]}, dry_run=True)
    run = shapes.workspace.status()["runs"][0]
    assert (run["status"], run["error_stage"], run["error_message"]) == (
        "FAILED",
        "Entity Extraction",
        str(raised.value),
    )
    assert "@" not in run["error_message"]


def test_all_sources_empty_is_a_success(shapes):
    result = shapes.workspace.run(config=shapes.config | {"sources": shapes.config["sources"][-1:]})
    assert (result.status, result.total_entities, result.deleted_entities) == (
        "SUCCESS",
        0,
        shapes.result.total_entities,
    )
    assert shapes.workspace.table("golden_profile_current").isEmpty()
