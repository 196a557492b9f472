"""Runs that are cut short, and runs that overlap."""

import threading

import pytest
from world import Outputs, World

from idr_spark import Workspace
from idr_spark import workspace as workspace_module
from idr_spark.errors import OverlapError
from idr_spark.store import change_set
from idr_spark.store.store import Store
from idr_spark.threads import together


class Killed(BaseException):
    """Not an Exception, so that nothing in the product can tidy up after it."""


class Fuse:
    """Kills the process after the first write that no earlier attempt has made."""

    def __init__(self, patch):
        self.seen, self.attempt, self.blown, self.lock = [], [], False, threading.Lock()
        commit = Store.commit
        patch.setattr(Store, "commit", lambda store, what, write: self.commit(commit, store, what, write))

    def reset(self):
        self.attempt, self.blown = [], False

    def commit(self, commit, store, what, write):
        with self.lock:
            if self.blown:
                raise Killed
            result = commit(store, what, write)
            self.attempt.append(what)
            if (step := (what, self.attempt.count(what))) not in self.seen:
                self.seen.append(step)
                self.blown = True
                raise Killed
            return result


def kill_at(patch, table):
    commit = Store.commit

    def guarded(store, what, write):
        if what == table:
            raise Killed
        return commit(store, what, write)

    patch.setattr(Store, "commit", guarded)


@pytest.fixture(scope="module")
def world(spark, tmp_path_factory):
    world = World(spark, "recovery", tmp_path_factory.mktemp("recovery"))
    for number in range(12):
        world.put(f"f:{number}", f"e{number // 2}")
    world.run()
    return world


def test_a_run_killed_after_each_write_in_turn_ends_as_a_clean_one(world, monkeypatch):
    before = Outputs(world.workspace)
    world.put("f:0", "e0", "p", loyalty="one")
    world.put("f:2", "e1", "p")
    world.put("f:4", "e2", "q", loyalty="two")
    world.put("f:6", "e3", "q", loyalty="three")
    world.put("f:8", "e5")
    world.put("f:9", "e5")
    fuse = Fuse(monkeypatch)
    while ("workspace_state", 2) not in fuse.seen:
        fuse.reset()
        with pytest.raises(Killed):
            world.run()
    monkeypatch.undo()
    assert len(fuse.seen) == 16
    result = world.run()
    after = world.check()
    assert (result.mode, result.entities_processed) == ("INCR", 0)
    assert after.leads_to(before.stable_id["f:2"]) == after.leads_to(before.stable_id["f:0"])
    assert len(after.events) == len(
        {(e.publish_number, e.event_type, e.stable_id, e.other_stable_id) for e in after.events}
    )
    assert world.workspace.table("skipped_identifier_groups").count() == 1
    runs = world.workspace.status(runs=50)["runs"]
    assert {run["status"] for run in runs} == {"SUCCESS", "SUCCESS_WITH_WARNINGS", "FAILED"}
    assert sorted(run["publish_number"] for run in runs if run["publish_number"]) == [1, 2]


def test_a_lost_change_set_makes_the_run_full_and_no_id_is_lost(world, monkeypatch):
    before = Outputs(world.workspace)
    world.put("f:2", "e1")
    kill_at(monkeypatch, "identity_clusters_current")
    with pytest.raises(Killed):
        world.run()
    monkeypatch.undo()
    world.spark.sql("DELETE FROM recovery_work.change_set")
    result = world.run()
    after = world.check()
    assert (result.mode, result.mode_reason) == ("FULL", "an earlier publish was left unfinished")
    assert {after.stable_id["f:0"], after.stable_id["f:2"]} == {
        before.stable_id["f:0"],
        *(i for i in before.retired if before.retired[i] in ("f:0", "f:2")),
    }
    assert [e.event_type for e in after.events if e.publish_number == 3].count("restored") == 1


def test_no_write_to_meta_loses_another(world, monkeypatch):
    workspace, write = world.workspace, workspace_module.write_meta
    all_have_read = threading.Barrier(4)
    monkeypatch.setattr(workspace_module, "write_meta", lambda *given: (all_have_read.wait(), write(*given)))
    together(
        lambda: workspace.override("never_link", "f:a", "f:b"),
        lambda: workspace.override("must_link", "f:c", "f:d"),
        lambda: workspace.settings("graph", {"stable_id_enabled": True}),
        lambda: workspace.settings("graph", {"stable_id_mint_unclaimed_ids": True}),
    )
    monkeypatch.undo()
    workspace.override("never_link", "f:d", "f:c")
    assert [(o.type, o.left) for o in workspace.config().overrides] == [
        ("never_link", "f:a"),
        ("never_link", "f:d"),
    ]
    assert {"stable_id_enabled", "stable_id_mint_unclaimed_ids"} <= workspace.settings("graph")[
        "saved"
    ].keys()


def test_of_two_overlapping_runs_one_publishes_and_the_other_says_so(world, monkeypatch):
    world.put("f:20", "e0")
    world.sync()
    save, rival = change_set.save, Workspace(world.spark, "recovery", progress=None)

    def overtaken(*arguments):
        monkeypatch.undo()
        world.put("f:20", "e1")
        world.sync()
        rival.run()
        save(*arguments)

    monkeypatch.setattr(change_set, "save", overtaken)
    with pytest.raises(OverlapError, match="Another run published first"):
        world.workspace.run(run_id="loser")
    assert world.check().cluster["f:20"] == "f:2"
    assert world.workspace.table("run_history").where("run_id = 'loser'").head().status == "FAILED"


def test_a_watermark_that_is_reset_during_a_run_is_not_overwritten(world, monkeypatch):
    world.put("f:21", "e0")
    save = change_set.save

    def after_a_reset(*arguments):
        world.spark.sql("UPDATE recovery_meta.run_state SET last_watermark_value = TIMESTAMP '1900-01-01'")
        save(*arguments)

    monkeypatch.setattr(change_set, "save", after_a_reset)
    assert world.run().mode == "INCR"
    assert world.workspace.run(dry_run=True).mode_reason == "the watermark of f was reset"
