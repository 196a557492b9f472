"""The public transforms."""

from datetime import date

import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

from idr_spark import IdrError, build_edges, extract_delta, golden_profiles


def test_extract_delta_is_inclusive_looks_back_and_keeps_undated_rows(spark):
    times = ["2024-01-01 11:29:59", "2024-01-01 11:30:00", "2024-01-02 00:00:00", None]
    rows = spark.createDataFrame(list(enumerate(times)), "id int, `updated at` string")
    delta = extract_delta(rows, "updated at", "2024-01-01 12:00:00", lookback_minutes=30)
    assert sorted(row.id for row in delta.collect()) == [1, 2, 3]


def test_build_edges_makes_stars_and_skips_junk_and_a_phone_that_100_000_share(spark):
    columns = "entity_key string, identifier_type string, identifier_value_norm string"
    held = [("c:5", "E", "a"), ("c:10", "E", "a"), ("c:6", "E", "a"), ("c:6", "E", "a"), ("c:7", "P", "a")]
    held += [(key, "E", junk) for key in ("c:8", "c:9") for junk in (None, "", " ", "n/a")]
    crowd = spark.range(100_000).select(F.concat(F.lit("c:"), "id"), F.lit("P"), F.lit("555"))
    edges = build_edges(spark.createDataFrame(held, columns).union(crowd)).select(
        "src", "dst", "identifier_type"
    )
    expected = spark.createDataFrame([("c:10", "c:5", "E"), ("c:10", "c:6", "E")], edges.columns)
    assert_df_equality(edges, expected, ignore_row_order=True, ignore_nullable=True)


RECORDS = [
    ("web:1", "one", "Jo", date(2024, 1, 9)),
    ("web:2", "one", "Joanna", date(2024, 1, 1)),
    ("pos:1", "one", "Joe", date(2024, 1, 2)),
    ("pos:2", "one", "Joe", None),
    ("crm:1", "one", "Jojo", date(2024, 1, 3)),
    ("crm:2", "one", "Josie", date(2024, 1, 4)),
    ("crm:3", "one", " ", date(2025, 1, 1)),
    ("crm:5", "tied", "Bea", date(2024, 1, 1)),
    ("crm:4", "tied", "Cat", date(2024, 1, 1)),
]
STRATEGIES = {
    "MOST_RECENT": "Jo",
    "SOURCE_PRIORITY": "Josie",
    "SOURCE_PRIORITY + MOST_RECENT": "Josie",
    "MOST_FREQUENT": "Joe",
    "LONGEST": "Joanna",
    "COLLECT": '["Jo","Joanna","Joe","Jojo","Josie"]',
}


def test_each_strategy_and_its_ties_in_any_order_of_rows(spark, either_ansi):
    survivorship = {name: {"strategy": name, "priority_list": ["crm", "web"]} for name in STRATEGIES}
    results = []
    for rows, partitions in ((RECORDS, 1), (RECORDS[::-1], 3)):
        records = spark.createDataFrame(rows, "entity_key string, resolved_id string, name string, at date")
        wide = records.withColumns(dict.fromkeys(STRATEGIES, F.col("name"))).repartition(partitions)
        results.append(
            sorted(golden_profiles(wide, list(STRATEGIES), survivorship, time_column="at").collect())
        )
    one, tied = results[0]
    assert results[0] == results[1]
    assert {name: one[name] for name in STRATEGIES} == STRATEGIES
    assert (tied["MOST_RECENT"], tied.lineage[0].entity_key) == ("Cat", "crm:4")


def test_a_listed_value_beats_a_newer_one(spark):
    rows = [
        ("a:1", "x", " n", 1),
        ("a:2", "x", "Y", 2),
        ("a:3", "y", "Y", 1),
        ("a:4", "y", "?!", 2),
        ("a:5", "z", "?!", 1),
    ]
    records = spark.createDataFrame(rows, "entity_key string, resolved_id string, consent string, at int")
    rule = {"consent": {"strategy": "VALUE_PRIORITY", "priority_list": ["N", "Y"]}}
    found = golden_profiles(records, ["consent"], rule, time_column="at").select("resolved_id", "consent")
    assert dict(found.collect()) == {"x": " n", "y": "Y", "z": "?!"}


def test_a_missing_column_is_named(spark):
    with pytest.raises(IdrError, match=r"lacks the column.*identifier_type"):
        build_edges(spark.range(1).toDF("entity_key"))
