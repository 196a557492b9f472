"""Each of the faster ways that large runs take gives what the plain way gives."""

import random

import pytest
from pyspark.sql import functions as F

from idr_spark.config.files import load_config
from idr_spark.transforms import edges, labels
from idr_spark.transforms.components import label_nodes
from idr_spark.transforms.diff import diff, sparse_diff
from idr_spark.transforms.frames import checkpoint
from idr_spark.transforms.keys import entity_key, with_key_parts


def rows_of(frame):
    return sorted(map(tuple, frame.collect()), key=str)


def test_checksums_miss_no_change(spark):
    chance = random.Random(1)
    stored = [(f"k{n}", [chance.choice(["a", "b"]), None]) for n in range(3000)]
    wanted = dict(stored) | {"new": ["a", None], "k1": ["c", None], "k2": stored[2][1][::-1]}
    del wanted["k3"], wanted["k6"]
    stored += [stored[4], ("k5", ["other", None]), stored[6]]
    sides = [
        spark.createDataFrame(rows, "key string, held array<string>") for rows in (wanted.items(), stored)
    ]
    found = rows_of(sparse_diff(*sides, ["key"], len(stored), checkpoint))
    assert found == rows_of(diff(*sides, ["key"]))
    assert {(key, change) for key, _, change in found} == {
        *(("new", "insert"), ("k1", "update"), ("k2", "update"), ("k3", "delete"), ("k6", "delete")),
        *((key, change) for key in ("k4", "k5") for change in ("delete", "reinsert")),
    }


def test_values_of_one_hash_make_stars_of_their_own(spark, monkeypatch):
    monkeypatch.setattr(edges.F, "xxhash64", lambda *_: F.length("value"))
    holders = {"x": "ab", "y": "ac", "zz": "defghij"}
    rows = [(key, ord(key), "P", "r", value) for value, keys in holders.items() for key in keys]
    held = spark.createDataFrame(
        rows, "entity_key string, node long, entity_type string, rule_id string, value string"
    )
    stars, oversized = edges.kept_stars(held, F.lit(6), checkpoint)
    found = edges.star_evidence(stars).select("value", "left_entity_key", "right_entity_key")
    assert rows_of(found) == [("x", "a", "b"), ("y", "a", "c")]
    assert rows_of(oversized) == [("P", "r", "zz", 7, '["d","e","f","g","h"]')]


@pytest.mark.usefixtures("either_ansi")
@pytest.mark.parametrize("broadcast_nodes", [0, 1000])
def test_labels_in_blocks_equal_labels_in_rows(spark, monkeypatch, broadcast_nodes):
    monkeypatch.setattr(labels, "BROADCAST_NODES", broadcast_nodes)
    pairs = spark.createDataFrame([(63, 64), (64, 290), (0, 130), (7, 7)], "src long, dst long")
    found, nodes = label_nodes(pairs, "contraction", 1, checkpoint), spark.range(300)
    expected = sorted((dict(enumerate(range(300))) | {64: 63, 290: 63, 130: 0}).items(), key=str)
    assert sorted(row.block for row in found.blocks.collect()) == [0, 1, 2, 4]
    assert rows_of(found.added_to(nodes, "id", "label")) == expected
    assert rows_of(labels.Labels(found.rows).added_to(nodes, "id", "label")) == expected


def test_a_key_gives_back_its_parts(spark):
    plain = {"table_id": "p", "table_fqn": "t", "entity_key_expr": "id"}
    config = load_config({"sources": [plain, plain | {"table_id": "s", "namespace_expr": "space"}]})
    given = [("a:b", "c"), ("a", "b:c"), ("%3A", "é:"), ("%25:%", " 1"), (" ", "2"), (None, "3")]
    rows = spark.createDataFrame(given, "space string, id string")
    for source in config.sources:
        keys = rows.select("*", entity_key(source, rows.space, rows.id).alias("entity_key"))
        for row in with_key_parts(keys, config).collect():
            has_own = source.namespace_expr and (row.space or "").strip()
            namespace = row.space if has_own else source.table_id
            assert (row.table_id, row.namespace, row.record_id) == (source.table_id, namespace, row.id)
