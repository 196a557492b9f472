"""Named histories, played side by side in one workspace: a FULL run, then two INCR runs."""

from types import SimpleNamespace

import pytest
from world import World, day

from idr_spark import IdrError


def put_all(world, case, rows):
    for number, (email, phone) in rows.items():
        world.put(f"c:{case}{number}", email and f"{email}@{case}", phone and f"{phone}-{case}")


def first_day(world):
    put_all(world, "chain", {1: ("a", None), 2: ("a", "p"), 3: ("b", "p"), 4: ("b", "q"), 5: ("c", "q")})
    put_all(world, "edit", dict.fromkeys([1, 2, 3], ("a", None)))
    put_all(world, "bridge", {1: ("a", None), 2: ("a", "p"), 3: ("c", "p")})
    put_all(world, "merge", {1: ("a", None), 2: ("a", None), 3: (None, "p"), 4: (None, "p")})
    put_all(world, "rename", dict.fromkeys([5, 6], ("a", None)))
    put_all(world, "limit", dict.fromkeys([1, 2, 3], ("a", None)))
    put_all(world, "grow", {1: ("a", None), 2: ("a", None), 3: (None, "p")})
    put_all(world, "anchor", {**dict.fromkeys([1, 2, 3], (None, "o")), 4: ("b", None), 5: ("b", None)})
    put_all(
        world,
        "twice",
        {
            1: ("b", None),
            5: ("a", None),
            6: ("a", None),
            **dict.fromkeys(["7", "8", "9", "90", "91"], (None, "c")),
        },
    )
    put_all(world, "gone", {1: ("a", None)})
    put_all(world, "twins", {1: ("a", None), 2: ("a", "p"), 3: (None, "p")})
    put_all(world, "junk", {1: ("a", None), 2: ("a", None)})
    world.put("c:tablet1", "a@tablet", "shared", loyalty="L1", name="Ann", street="1 High St", ts=day(1))
    world.put("c:tablet2", "b@tablet", "shared", loyalty="L2")
    world.put("c:tablet3", "a@tablet", name="Annie", city="York", ts=day(2))
    world.put("c:forced1", loyalty="L3")
    world.put("c:forced2", loyalty="L4")
    world.put("c:future", ts=day(27_400))
    world.put("f:1", "test@test.com")
    world.put("f:2", "test@test.com")


def second_day(world):
    put_all(world, "chain", {6: ("c", None)})
    put_all(world, "edit", {3: ("b", None)})
    put_all(world, "merge", {5: ("a", "p")})
    put_all(world, "rename", {10: ("a", None)})
    put_all(world, "limit", {4: ("a", None)})
    put_all(world, "grow", {4: ("a", "p")})
    put_all(world, "anchor", {6: ("b", "o")})
    put_all(world, "twice", {1: ("b", "junk"), 5: ("a", "junk")})
    del world.rows["c:bridge2"], world.rows["c:gone1"]
    for source in "cf":
        for name, time in {"late": day(-900), "equal": day(10), "undated": None, "new": day(11)}.items():
            world.put(f"{source}:{name}", ts=time)
    world.config["overrides"] = [
        {"type": "never_link", "left": "c:twins1", "right": "c:twins3", "reason": "twins"},
        {"type": "must_link", "left": "c:forced1", "right": "c:forced2", "reason": "lost card"},
    ]


def third_day(world):
    for key in ("c:limit4", "c:merge5", "c:grow4", "c:anchor4", "c:anchor6"):
        del world.rows[key]
    put_all(world, "grow", dict.fromkeys([5, 6, 7], (None, "p")))
    put_all(world, "gone", {1: ("a", None)})
    put_all(world, "twice", {6: ("a", "c")})
    put_all(world, "crowd", dict.fromkeys([1, 2, 3, 4], ("a", None)))


@pytest.fixture(scope="module")
def story(spark, tmp_path_factory):
    world = World(spark, "over_time", tmp_path_factory.mktemp("over_time"))
    results, outputs = [], []
    for change in (first_day, second_day, third_day):
        change(world)
        results.append(world.run())
        outputs.append(world.check())
    return SimpleNamespace(world=world, workspace=world.workspace, results=results, days=outputs)


def test_the_first_run_is_full_and_says_why(story):
    assert [result.mode for result in story.results] == ["FULL", "INCR", "INCR"]
    assert story.results[0].mode_reason == "there is no earlier run"
    assert story.results[1].change_detection == {"c": "change feed", "f": "reconciliation"}


def test_a_record_that_joins_the_end_of_a_chain_joins_all_of_it(story):
    assert story.days[1].groups("chain") == [list("123456")]


def test_an_edit_takes_the_old_edge_away_and_leaves_the_others_alone(story):
    assert story.days[1].groups("edit") == [["1", "2"], ["3"]]
    edges = {key: row for key, row in story.days[1].edges.items() if "edit" in key[1]}
    assert [key[2] for key in edges] == ["c:edit2"]
    assert all(row == story.days[0].edges[key] for key, row in edges.items())


def test_a_deleted_bridge_splits_its_cluster_and_leaves_no_row(story):
    assert story.days[1].groups("bridge") == [["1"], ["3"]]
    assert "c:bridge2" not in repr(story.days[1].comparable)


def test_in_a_merge_one_id_survives_and_the_other_redirects(story):
    before, after = story.days[0], story.days[1]
    old = {before.stable_id["c:merge1"], before.stable_id["c:merge3"]}
    assert after.groups("merge") == [list("12345")]
    assert after.stable_id["c:merge5"] == min(old)  # equal in size and age
    assert after.leads_to(max(old)) == min(old)
    assert [
        (e.other_stable_id, e.records)
        for e in after.events
        if e.stable_id == max(old) and e.event_type == "merged"
    ] == [(min(old), 2)]


@pytest.mark.parametrize(
    "keys",
    [("c:merge1", "c:merge3"), ("c:grow1", "c:grow3"), ("c:anchor1", "c:anchor5")],
    ids=["plain", "the absorbed side has grown larger", "its anchor is deleted"],
)
def test_undoing_a_merge_gives_both_people_their_ids_back(story, keys):
    original, merged, undone = ([outputs.stable_id[key] for key in keys] for outputs in story.days)
    assert len(set(original)) == 2
    assert len(set(merged)) == 1
    assert undone == original


def test_a_smaller_key_renames_the_cluster_but_not_the_person(story):
    assert story.days[1].cluster["c:rename5"] == "c:rename10"
    assert story.days[1].stable_id["c:rename10"] == story.days[0].stable_id["c:rename5"]


def test_a_deleted_person_is_dormant_until_they_return(story):
    stable_id = story.days[0].stable_id["c:gone1"]
    assert story.days[1].leads_to(stable_id) is None
    assert story.days[2].stable_id["c:gone1"] == stable_id
    events = sorted(
        (e.publish_number, e.event_type) for e in story.days[2].events if e.stable_id == stable_id
    )
    assert events == [(1, "created"), (2, "retired"), (3, "restored")]


def test_a_size_limit_can_be_crossed_both_ways(story):
    assert [outputs.groups("limit") for outputs in story.days] == [
        [list("123")],
        [["1"], ["2"], ["3"], ["4"]],
        [list("123")],
    ]
    logged = (
        story.workspace.table("skipped_identifier_groups")
        .where("identifier_value_norm = 'a@limit'")
        .collect()
    )
    assert [(row.run_id, row.group_size, row.max_allowed, row.reason) for row in logged] == [
        (story.results[1].run_id, 4, 3, "EXCEEDED_MAX_GROUP_SIZE")
    ]


def test_late_equal_and_undated_rows_are_picked_up_despite_a_row_from_the_future(story):
    wanted = {f"{source}:{name}" for source in "cf" for name in ("late", "equal", "undated", "new")}
    assert wanted <= story.days[1].cluster.keys()
    assert story.results[1].watermarks == {"c": "2024-01-12 00:00:00", "f": "2024-01-12 00:00:00"}


def test_guards_and_overrides(story):
    assert story.days[0].groups("tablet") == [["1", "3"], ["2"]]
    assert story.days[0].groups("twins") == [list("123")]
    assert story.days[1].groups("twins") == [["1", "2"], ["3"]]
    assert story.days[1].groups("forced") == [["1", "2"]]
    reasons = {row.right_entity_key: row.reason for row in story.workspace.table("refused_links").collect()}
    assert reasons == {"c:tablet2": "max_values_per_cluster of loyalty", "c:twins3": "never_link"}


def test_runs_are_logged(story):
    result = story.results[1]
    of_run = f"run_id = '{result.run_id}'"
    (row,) = story.workspace.table("run_history").where(of_run).collect()
    assert (row.run_mode, row.status, row.entities_processed, row.groups_skipped) == (
        "INCR",
        "SUCCESS_WITH_WARNINGS",
        19,
        1,
    )
    stages = [
        row.stage_name
        for row in story.workspace.table("stage_metrics").where(of_run).orderBy("stage_order").collect()
    ]
    assert stages[1:5] == ["Entity Extraction", "Subgraph Building", "Edge Building", "Label Propagation"]
    audit = story.workspace.table("rule_match_audit_current").where(of_run).collect()
    assert sum(row.edges_created for row in audit) == result.edges_created > 0
    assert story.workspace.status()["records"] == len(story.days[2].cluster)


def test_condors_views_have_its_columns_and_answer_its_queries(story):
    table, ann = story.workspace.table, story.days[2].stable_id["c:tablet1"]
    of_ann = f"stable_id = '{ann}'"
    assert table("entity_membership").columns == [
        "cluster_id",
        "stable_id",
        "namespace",
        "record_id",
        "updated_run_id",
    ]
    assert sorted(row[:4] for row in table("entity_membership").where(of_ann).collect()) == [
        ("c:tablet1", ann, "c", "tablet1"),
        ("c:tablet1", ann, "c", "tablet3"),
    ]
    assert [row[1:9] for row in table("entity_matches").where(of_ann).collect()] == [
        ("c:tablet1", ann, "c", "tablet1", "c", "tablet3", "deterministic", 1.0)
    ]
    assert table("entity_golden_records").where(of_ann).drop(
        "stable_id", "updated_run_id"
    ).head().asDict() == {
        **{"email_raw": "a@tablet", "first_name": "Annie", "last_name": "Annie"},
        **{"street": None, "city": "York", "phones": '["shared"]'},  # the address is not a mix of two records
    }
    lineage = {row[1:5] for row in table("entity_golden_record_lineage").where(of_ann).collect()}
    assert {("city", "address", "c", "tablet3"), ("phones", "phones", "c", "tablet1")} <= lineage
    assert len(lineage) == 5


def test_identifiers_and_redirects_are_there_to_join_on(story):
    values = {
        row.identifier_value_norm: row.stable_id
        for row in story.workspace.table("entity_identifiers").collect()
    }
    assert values["a@tablet"] == story.days[2].stable_id["c:tablet1"]
    assert not values.keys() & {"shared", "a@crowd", "test@test.com"}
    redirects = {
        row.stable_id: row.current_stable_id for row in story.workspace.table("stable_id_redirects").collect()
    }
    issued = {stable_id for outputs in story.days for stable_id in outputs.stable_id.values()}
    assert redirects == {stable_id: story.days[2].leads_to(stable_id) for stable_id in issued}


def test_explain_one_person_by_value_or_by_a_retired_id(story):
    answer = story.workspace.explain(" A@Tablet ")
    assert (answer.members, answer.golden["city"]) == (["c:tablet1", "c:tablet3"], "York")
    assert "the same PHONE shared (rule phone) was refused" in str(answer)
    assert "city: York  (from c:tablet3)" in str(answer)
    retired = story.days[1].stable_id["c:limit2"]
    assert f"{retired} is retired, and now leads to {story.days[2].stable_id['c:limit2']}" in str(
        story.workspace.explain(retired)
    )
    with pytest.raises(IdrError, match="No record has"):
        story.workspace.explain("c:nobody")


@pytest.mark.parametrize(
    ("left", "right", "said"),
    [
        ("c:chain1", "c:chain6", "5 step(s)"),
        ("c:limit2", "c:limit3", "1 step(s)"),
        ("c:tablet2", "c:tablet3", "max_values_per_cluster of loyalty"),
        ("c:twins1", "c:twins3", "never_link override keeps c:twins1 and c:twins3 apart (twins)"),
        ("c:crowd1", "c:crowd2", "too common"),
        ("f:1", "f:2", "is excluded"),
        ("c:edit1", "c:chain1", "share no identifier"),
    ],
)
def test_explain_two_records(story, left, right, said):
    assert said in str(story.workspace.explain(left, right))


def test_a_run_with_nothing_to_do_publishes_nothing(story):
    before = story.workspace.status()["publish_number"]
    result = story.world.run()
    assert (result.status, result.entities_processed, result.change_detection["c"]) == (
        "SUCCESS",
        0,
        "unchanged",
    )
    assert story.workspace.status()["publish_number"] == before


def test_configuration_changes_take_effect_and_ids_outlast_them(story):
    """The last test of this file: it changes the workspace."""
    world, config = story.world, story.world.config
    config["exclusions"].append({"identifier_type": "EMAIL", "value": "a@junk"})
    config["rules"][2]["is_active"] = False
    config["sources"][1]["is_active"] = False
    config["graph"]["golden_record_include_fields"].reverse()
    result = world.run()
    after = world.check()
    assert (result.mode, result.mode_reason) == (
        "FULL",
        "the rules and sources and exclusions and graph settings changed",
    )
    assert len({story.days[2].stable_id[key] for key in ("c:twice1", "c:twice5", "c:twice7")}) == 1
    for key in ("c:twice1", "c:twice5"):  # two merges in a row are undone, and nobody gets the other's ID
        assert after.stable_id[key] == story.days[0].stable_id[key]
    assert after.groups("junk") == [["1"], ["2"]]
    assert not [key for key in after.cluster if key.startswith("f:")]
    assert after.stable_id["c:rename5"] == story.days[0].stable_id["c:rename5"]
    assert story.workspace.table("entity_golden_records").columns[1:3] == ["phones", "city"]
