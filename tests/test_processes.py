"""Real processes: kill -9 in the middle of a publish, two runs at once, Ctrl-C and other mishaps."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest
import yaml
from reference import components

pytestmark = pytest.mark.slow

CONFIG = {
    "rules": [{"rule_id": "email", "identifier_type": "EMAIL"}],
    "sources": [
        {
            "table_id": "s",
            "path": "people.csv",
            "entity_key_expr": "id",
            "identifiers": [{"type": "EMAIL", "expr": "email"}],
        }
    ],
}


# Root may read and write anything, unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def start(folder, *arguments):
    command = [*AS_A_USER, sys.executable, "-m", "idr_spark", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, cwd=folder, text=True, start_new_session=True, **pipes)


def write_people(folder, group_size):
    (folder / "people.csv").write_text("id,email\n" + "".join(f"{n},e{n // group_size}\n" for n in range(60)))
    return components(
        [f"s:{n}" for n in range(60)], [(f"s:{n}", f"s:{n - n % group_size}") for n in range(60)]
    )


def commits(folder, table):
    return len(list((folder / "idr_warehouse" / "idr_out.db" / table / "_delta_log").glob("*.json")))


def test_a_killed_run_is_finished_and_of_two_at_once_one_publishes(tmp_path):
    (tmp_path / "idr.yml").write_text(yaml.safe_dump(CONFIG))
    write_people(tmp_path, 2)
    first = start(tmp_path, "run", "-c", "idr.yml")
    assert "SUCCESS" in first.communicate()[0]

    write_people(tmp_path, 3)
    before, victim = commits(tmp_path, "identity_edges_current"), start(tmp_path, "run")
    while commits(tmp_path, "identity_edges_current") == before:
        assert victim.poll() is None
        time.sleep(0.01)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.communicate()
    assert "Finished the interrupted publish" in start(tmp_path, "run").communicate()[0]

    expected = write_people(tmp_path, 5)
    rivals = [start(tmp_path, "run") for _ in range(2)]
    said = [rival.communicate()[0] for rival in rivals]
    assert sorted(rival.returncode for rival in rivals) == [0, 1], said
    assert "Another run published first" in "".join(said)

    query = "SELECT entity_key, resolved_id FROM identity_resolved_membership_current"
    assert (
        dict(line.split() for line in start(tmp_path, "sql", query).communicate()[0].splitlines()[2:])
        == expected
    )
    assert commits(tmp_path, "records") == 4  # its creation and three publishes


def test_each_mishap_is_one_message_and_nothing_is_lost(tmp_path):
    def fails_with(cause, process):
        said = [
            line for line in process.communicate()[0].splitlines() if not re.match(r"  \w.* \d+\.\d s", line)
        ]
        assert process.returncode and len(said) <= 2 and cause in said[-1], said

    (tmp_path / "idr.yml").write_text(yaml.safe_dump(CONFIG))
    write_people(tmp_path, 2)
    assert "SUCCESS" in start(tmp_path, "run", "-c", "idr.yml").communicate()[0]
    write_people(tmp_path, 3)

    interrupted = start(tmp_path, "run")
    next(line for line in interrupted.stdout if "Golden Profile" in line)
    time.sleep(2)
    os.killpg(interrupted.pid, signal.SIGINT)
    fails_with("Interrupted", interrupted)

    for path in (tmp_path / "people.csv", tmp_path / "idr_warehouse/idr_out.db/identity_edges_current"):
        mode = path.stat().st_mode
        path.chmod(0o500 if path.is_dir() else 0)
        fails_with("permission", start(tmp_path, "run"))
        path.chmod(mode)

    assert "SUCCESS" in start(tmp_path, "run").communicate()[0]
    assert (
        start(tmp_path, "sql", "SELECT count(*) FROM identity_clusters_current").communicate()[0].split()[-1]
        == "20"
    )
