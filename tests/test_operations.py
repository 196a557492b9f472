"""Dry runs, the circuit breaker, rollback, erase and maintain, in turn on one established workspace."""

import copy

import pytest
from world import Outputs, World, files_that_hold

from idr_spark.errors import CircuitBreakerError, WorkspaceError
from idr_spark.store import table_writes
from idr_spark.store.tables import OUTPUTS, RUN_STATE, STATE

PERSON = {
    "email": "zelda.quist@private",
    "phone": "555-867-5309",
    "name": "Zelda Quist",
    "street": "9 Hidden Way",
}


@pytest.fixture(scope="module")
def world(spark, tmp_path_factory):
    world = World(spark, "operations", tmp_path_factory.mktemp("operations"))
    for number in range(1000):
        world.put(f"{'cf'[number < 200]}:{number}", f"e{number // 2}")
    world.put("c:zq-key-1", **PERSON, loyalty="zq-card")
    world.put("c:zq-key-2", PERSON["email"], "shop")
    world.put("c:stranger", phone="shop", loyalty="another-card")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_writes, "LARGE_WORKSPACE", 0)  # deletion vectors hide rows that erase must purge
        world.run(run_id="first 'run' ${x} {y}")
        yield world


def versions(world):
    return [world.workspace.store.commits(table)[0].version for table in (*OUTPUTS, RUN_STATE, STATE)]


def test_a_dry_run_counts_truly_and_leaves_no_trace_of_its_configuration(world):
    before = versions(world)
    world.put("c:new", "nobody-else")
    world.put("c:!first", "e150")  # renames the cluster of 300 and 301
    world.put("c:402", "e200")  # leaves 403 for 400 and 401
    world.rows["c:zq-key-2"]["name"] = "Z. Quist"
    del world.rows["c:999"]
    world.sync()
    preview = copy.deepcopy(world.config)
    preview["rules"].append({"rule_id": "name", "identifier_type": "NAME"})
    preview["overrides"] = [
        {"type": "must_link", "left": "c:500", "right": "c:502"},
        {"type": "never_link", "left": "c:600", "right": "c:601"},
        {"type": "never_link", "left": "c:zq-key-1", "right": "c:zq-key-2"},
    ]
    result = world.workspace.run(dry_run=True, config=preview)
    changes = {row.entity_key: row.change_type for row in world.workspace.table("dry_run_results").collect()}
    assert changes == {
        **{"c:new": "NEW", "c:!first": "NEW", "c:999": "DELETED", "c:300": "MOVED", "c:301": "MOVED"},
        **{"c:402": "MOVED", "c:403": "SPLIT", "c:502": "MERGED", "c:503": "MERGED", "c:601": "SPLIT"},
        **{"c:zq-key-2": "MOVED"},
    }
    summary = world.workspace.table("dry_run_summary").head()
    assert (*summary[1:7], summary.deleted_entities) == (1004, 2, 8, 3, 3, 994, 1)
    assert result.status == "DRY_RUN_COMPLETE"
    assert versions(world) == before
    assert [rule.rule_id for rule in world.workspace.config().rules] == ["email", "loyalty", "phone"]


def test_the_breaker_stops_an_emptied_source_and_rollback_undoes_accepting_it(world):
    original, untouched = Outputs(world.workspace), versions(world)
    emptied = {key: world.rows.pop(key) for key in list(world.rows) if key[0] == "f"}
    with pytest.raises(CircuitBreakerError, match=r"delete 201 .* of 1,003 records.*--accept-changes"):
        world.run()
    failed = world.workspace.status()["runs"][0]
    assert (failed["status"], failed["error_stage"]) == ("FAILED", "Publish")
    assert versions(world) == untouched

    world.run(accept_changes=True)
    accepted = world.check()
    world.workspace.rollback()
    restored = Outputs(world.workspace)
    assert (restored.comparable, restored.stable_id) == (original.comparable, original.stable_id)
    assert set(accepted.stable_id.values()) <= {*restored.stable_id.values(), *restored.retired}
    assert not set(restored.stable_id.values()) & restored.retired.keys()
    world.rows |= emptied
    world.sync()


def test_erase_leaves_no_file_with_the_persons_values(world):
    secrets = [*PERSON.values(), "zq-key", "zq-card"]
    workspace = world.workspace
    workspace.override("never_link", "c:zq-key-1", "c:200")
    preview = workspace.erase(values=PERSON["email"].upper(), dry_run=True)
    assert (preview.people, preview.keys) == (1, ["c:zq-key-1", "c:zq-key-2"])
    assert {"records", "dry_run_results", "link_override", "change_set"} <= files_that_hold(
        workspace, secrets
    )

    with pytest.raises(CircuitBreakerError, match="An erasure is pending"):
        emptied = {key: world.rows.pop(key) for key in list(world.rows) if key[0] == "f"}
        world.sync()
        workspace.erase(values=PERSON["email"].upper())
    assert workspace.status()["unfinished_erasure"]
    world.rows |= emptied
    result = world.run()
    assert not workspace.status()["unfinished_erasure"]
    assert result.mode == "INCR"  # from the source positions that the rollback restored
    world.put("f:back-again", phone=PERSON["phone"])
    world.run("FULL")
    for key in ("c:zq-key-1", "c:zq-key-2", "f:back-again"):
        del world.rows[key]
    assert "c:stranger" in world.check().cluster
    assert files_that_hold(workspace, secrets) == set()
    with pytest.raises(WorkspaceError, match="erased after"):
        workspace.rollback("first 'run' ${x} {y}")


def test_maintain_compacts_and_expires_without_counting_as_an_edit(world):
    world.spark.sql("UPDATE operations_out.dry_run_summary SET created_at = TIMESTAMP '2020-01-01'")
    report = {item.table: item for item in world.workspace.maintain()}
    assert report["dry_run_summary"].rows_expired == 1
    assert report["stage_metrics"].files_before > report["stage_metrics"].files_after == 1
    result = world.workspace.run()
    assert (result.mode, result.entities_processed) == ("INCR", 0)
