"""After any history and an erase, no file holds anything of the erased, and everybody else is all there.

Each person has a token, which is part of every key and value that they ever have.
For other histories, set IDR_ERASURE_SEED.
"""

import json
import os
import random
import string
from itertools import pairwise

import pytest
from pyspark.sql import functions as F
from world import Outputs, World, files_that_hold

from idr_spark.store.scratch import Scratch

SEED = int(os.environ.get("IDR_ERASURE_SEED", "1"))
PEOPLE = 24


def change_rows(world, chance, token):
    for _ in range(chance.randint(1, 5)):
        key = f"{chance.choice('cf')}:{token}{chance.randrange(4)}"
        if key in world.rows and chance.random() < 0.6:
            del world.rows[key]
            continue
        phone, card = chance.choice([(f"p{token}", None), (None, f"l{token}"), (f"p{token}", f"l{token}")])
        email = chance.choice([f"{token}@home", f"{token}@home", f"{token}@work"])
        world.put(key, email, phone, loyalty=card, name=token, street=f"{chance.randrange(3)} {token}")


def play(world, chance, tokens):
    """Three rounds of changes: two are published, and the last is only previewed."""
    for token in tokens:
        change_rows(world, chance, token)
        world.put(f"c:{token}9", phone=f"p{token}", name=token)
        world.put(f"f:{token}-old", f"{token}@old", name=token)
    world.put("f:leaves", "leaves@x")
    world.config["overrides"] = [
        {"type": "never_link", "left": f"c:{one}9", "right": f"c:{other}9"}
        for one, other in pairwise(tokens[:7])
    ]
    world.run()
    left = Outputs(world.workspace).stable_id["f:leaves"]
    del world.rows["f:leaves"]
    for token in tokens:
        change_rows(world, chance, token)
        world.rows[f"f:{token}-old"]["phone"] = f"p{token}"  # merges into them, and is deleted below
    world.run()
    for token in tokens:
        change_rows(world, chance, token)
        del world.rows[f"f:{token}-old"]
    world.run(dry_run=True)
    return left


@pytest.mark.parametrize("has_model", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_erasure_is_complete_and_takes_nobody_else(spark, tmp_path, has_model):
    chance, world = random.Random(SEED), World(spark, f"erasure_{has_model}", tmp_path)
    workspace = world.workspace
    world.config |= (
        {"modeling": {"fields": {"first_name": "first_name", "street": "text"}}} if has_model else {}
    )
    tokens = ["".join(chance.choices(string.ascii_lowercase, k=12)) for _ in range(PEOPLE)]
    id_of_the_one_who_left = play(world, chance, tokens)
    erased = tokens[::3]
    by_value, by_key, gone = erased[:3], erased[3:6], erased[6:]
    for token in tokens:  # not yet read: one record that ties theirs together, and one that only it leads to
        world.put(f"f:{token}-bridge", phone=f"p{token}", loyalty=f"l{token}")
        world.put(f"f:{token}-far", f"{token}@far", loyalty=f"l{token}")
    published = Outputs(workspace).cluster
    gone_keys = [key for key in published if any(token in key for token in gone)]
    world.rows = {key: row for key, row in world.rows.items() if not any(token in key for token in gone)}
    world.sync()
    Scratch(workspace.store, "tables")(workspace.table("records"))  # as a killed training leaves it
    killed = tmp_path / "killed"
    spark.range(1).select(F.lit(erased[0])).toDF("v").write.parquet(str(killed))
    folder = spark.sql(f"DESCRIBE DETAIL {workspace.store.name}_out.weak_pairs").head().location
    os.replace(
        next(killed.glob("*.parquet")), f"{folder.removeprefix('file:')}/part-of-a-killed-write.parquet"
    )
    assert {"records", "retired_ids", "dry_run_results", "link_override"} <= files_that_hold(
        workspace, erased
    )

    request = {
        "keys": [*(f"c:{token}9" for token in by_key), *gone_keys],
        "values": [f"p{t}" for t in by_value],
    }
    erasure = workspace.erase(**request)
    assert files_that_hold(workspace, erased) == set()
    assert {f"f:{token}-far" for token in by_value + by_key} <= set(erasure.keys)

    world.put("f:leaves", "leaves@x")
    world.put("f:returns", phone=f"p{by_key[0]}")
    world.sync()
    workspace.run(config=world.config)  # which still names erased records in its overrides
    world.rows = {key: row for key, row in world.rows.items() if not any(t in f"{key}{row}" for t in erased)}
    after = Outputs(workspace) if has_model else world.check()
    assert after.cluster.keys() == world.rows.keys()
    assert after.stable_id["f:leaves"] == id_of_the_one_who_left
    assert files_that_hold(workspace, erased) == set()

    somebody, neighbour = tokens[1], tokens[2]
    stored = workspace.access(values=f"p{somebody}")
    assert {record["entity_key"] for record in stored["records"]} == {k for k in world.rows if somebody in k}
    assert stored["golden_records"][0]["first_name"] == somebody and stored["links"] and stored["overrides"]
    assert neighbour not in json.dumps(stored)
