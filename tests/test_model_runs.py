"""Modeling on Spark: init, train, run, explain and evaluate, and INCR against FULL."""

import os
import random
from types import SimpleNamespace

import pyarrow as pa
import pytest
import yaml
from labelled_sets import Recipe, generate
from pyarrow import csv
from pyspark.sql import functions as F

from idr_spark import IdrError, Workspace
from idr_spark.operations.evaluate import measure
from idr_spark.store.tables import OUTPUTS
from idr_spark.transforms.attachment import attachments
from idr_spark.transforms.frames import checkpoint


def test_weak_records_attach_to_one_cluster_and_never_bridge_two(spark):
    clusters = spark.createDataFrame([(1, 1), (2, 1), (3, 3), (4, 3)], "id long, component long")
    pairs = [
        *[(1, 10, 0.4), (2, 10, 0.45)],  # two weak pairs add up
        *[(1, 11, 0.9), (3, 11, 0.9)],  # torn between two clusters
        *[(1, 12, 0.95), (3, 12, 0.6)],  # one is clearly better
        (2, 3, 0.98),  # neither is alone
        (13, 14, 0.8),  # they choose each other
        *[(15, 16, 0.7), (3, 16, 0.97)],  # 16 prefers a cluster
    ]
    weak = spark.createDataFrame(pairs, "src long, dst long, score double").withColumns(
        {
            "rule_id": F.lit("model"),
            "value": F.lit("match"),
            "left_entity_key": F.col("src"),
            "right_entity_key": F.col("dst"),
        }
    )
    found = attachments(weak, clusters, checkpoint).select("src", "dst").collect()
    assert sorted(map(tuple, found)) == [(1, 12), (2, 10), (3, 16), (13, 14)]


def test_scores_of_a_known_clustering(spark):
    cells = [("x", "A", 2, "k1"), ("x", "B", 1, "k3"), ("y", "B", 1, "k4")]
    scores = measure(spark.createDataFrame(cells, "resolved_id string, truth string, n long, key string"))
    assert (scores.pairwise.precision, scores.pairwise.recall) == pytest.approx((1 / 3, 1 / 2))
    assert (scores.b_cubed.precision, scores.b_cubed.recall) == pytest.approx((2 / 3, 3 / 4))
    assert (scores.wrongly_linked, scores.wrongly_apart) == ([("k1", "k3")], [("k3", "k4")])


@pytest.fixture(scope="module")
def people(spark, tmp_path_factory):
    file = tmp_path_factory.mktemp("modeled") / "people.csv"
    columns = ("first_name", "last_name", "dob", "city", "postcode")
    rows = generate(Recipe(rows=1500, columns=columns, noise=0.25, duplicated=0.6)).to_pylist()
    csv.write_csv(pa.Table.from_pylist(rows), file)
    workspace = Workspace(spark, "modeled", progress=None)
    config = yaml.safe_load(workspace.draft_config([str(file)], ignore=["true_entity"]))
    return SimpleNamespace(
        workspace=workspace, file=file, rows=rows, config=config, first=workspace.run(config=config)
    )


def test_init_and_run_find_the_people_without_labels(people):
    assert "true_entity" not in str(people.config["sources"])
    assert "Model Training" in [stage.name for stage in people.first.stages]
    assert people.workspace.evaluate("true_entity").pairwise.f1 > 0.85


def test_a_match_carries_its_score_and_each_fields_weight(people):
    match = (
        people.workspace.table("entity_matches")
        .where("edge_type = 'probabilistic'")
        .orderBy("score", "edge_id")
        .head()
    )
    said = str(
        people.workspace.explain(f"people:{match.left_canonical_id}", f"people:{match.right_canonical_id}")
    )
    assert 0 < match.score < 1
    assert f"probability {match.score:.4f}" in said
    assert "weights in bits: " in said


def change_at_random(chance, rows, step, crowd):
    fields = [name for name in rows[0] if name not in ("record_id", "true_entity")]
    for number in range(10):
        rows.append(chance.choice(rows) | {"record_id": f"new{step}-{number}", "city": None})
        rows.remove(chance.choice(rows))
        chance.choice(rows)[chance.choice(fields)] = None
        # An edit that leaves most blocks as they were, and may turn a stranger in one of them into a match.
        edited = chance.choice(rows)
        namesake = chance.choice([row for row in rows if row["last_name"] == edited["last_name"]])
        edited |= {name: namesake[name] for name in chance.sample(fields, 3)}
    if step % 2:  # some blocks cross their size limit, one way and then the other
        rows[:] = [row for row in rows if not str(row["record_id"]).startswith("crowd")]
    else:
        rows += [rows[step] | {"record_id": f"crowd{number}"} for number in range(crowd)]


@pytest.mark.parametrize("step", range(int(os.environ.get("IDR_MODEL_STEPS", "1"))))
def test_after_random_changes_and_verdicts_incr_equals_full(people, step):
    chance, workspace, rows = random.Random(step), people.workspace, people.rows
    doubtful = workspace.table("doubtful_pairs").collect()
    for linked, verdict in ((True, "never_link"), (False, "must_link")):
        pair = next(pair for pair in doubtful if pair.linked == linked)
        workspace.override(verdict, pair.left_entity_key, pair.right_entity_key)
    change_at_random(chance, rows, step, crowd=workspace.models()[0].model.max_block_size)
    csv.write_csv(pa.Table.from_pylist(rows), people.file)
    result = workspace.run(accept_changes=True)
    assert result.mode == "INCR"
    assert result.stages[2].rows_out < len(rows), "the scope must be a part, or this tests nothing"
    versions = [workspace.store.commits(table)[0].version for table in OUTPUTS]
    workspace.run("FULL")
    after_full = [workspace.store.commits(table)[0].version for table in OUTPUTS]
    assert after_full == versions, "FULL found rows to mend"


def test_versions_are_listed_and_one_can_be_taken_back(people):
    workspace = people.workspace
    workspace.settings("modeling", save={"model_quality": "low"})
    assert workspace.train().version == 2
    workspace.use_model(1)
    assert [(version.version, version.active) for version in workspace.models()] == [(1, True), (2, False)]
    assert workspace.settings("modeling")["saved"]["model_quality"] == "low"
    with pytest.raises(IdrError, match="no model version 7"):
        workspace.use_model(7)


def test_a_dry_run_uses_the_model_that_the_real_run_would(people):
    """After the last test, the settings differ from those of the version in use."""
    result = people.workspace.run(dry_run=True)
    assert (result.mode, "Model Training" in [stage.name for stage in result.stages]) == ("INCR", False)
    assert "trained under other modeling settings" in result.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("before", ["deleted at the source", "a publish that could not be finished"])
def test_erase_scrubs_every_model_version(people, before):
    workspace = people.workspace

    def surnames():
        versions = workspace.models()
        return [
            next(c.frequencies.common for c in v.model.comparisons if c.name == "last_name") for v in versions
        ]

    listed = surnames()[0]
    person = min(
        (row for row in people.rows if (row["last_name"] or "").lower() in listed),
        key=lambda row: listed[row["last_name"].lower()],
    )
    keys = workspace.explain(f"people:{person['record_id']}").members
    if before == "deleted at the source":
        people.rows[:] = [row for row in people.rows if f"people:{row['record_id']}" not in keys]
        csv.write_csv(pa.Table.from_pylist(people.rows), people.file)
        workspace.run()
    else:
        state = workspace.store.state()
        unfinished = state.published.model_copy(update={"fingerprints": {}, "attributes": []})
        workspace.store.swap_state(state.revision, state.model_copy(update={"published": unfinished}))
    workspace.erase(keys)
    assert not any(person["last_name"].lower() in names for names in surnames())
    assert len(surnames()[0]) > len(listed) - 5, "other people's names stay"
