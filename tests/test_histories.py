"""Random histories: after every step the outputs equal an independent reference, and IDs last.

One workspace holds many histories that share no key or value, so each run advances them all.
For a longer play, set IDR_HISTORY_STEPS and IDR_HISTORY_SEED.
"""

import os
import random
from collections import defaultdict

from reference import components
from world import Outputs, World, day

from idr_spark import Workspace

STEPS = int(os.environ.get("IDR_HISTORY_STEPS", "3"))
SEED = int(os.environ.get("IDR_HISTORY_SEED", "1"))
HISTORIES = 60
KEYS = 12


def random_key(chance, history):
    return f"{chance.choice('cf')}:{history}-{chance.randrange(KEYS // 2)}"


def random_values(chance, history):
    def value(kind, count, *others):
        return chance.choice([*(f"{kind}{n}.{history}" for n in range(count)), *others])

    return {
        "email": value("e", 3, None, "n/a", f" E0.{history}"),
        "phone": value("p", 4, None, None, ""),
        "loyalty": value("l", 2, *[None] * 5),
        "name": chance.choice(["Jo", "Joe", "Joanna", None, " "]),
        "street": chance.choice(["1 High St", "2 Low Rd", None]),
        "city": chance.choice(["Leeds", "York", None]),
        "ts": chance.choice([day(chance.randrange(5)), day(chance.randrange(500)), None]),
    }


def change_rows(world, chance, history, changes):
    for _ in range(changes):
        key, values, action = random_key(chance, history), random_values(chance, history), chance.random()
        if key not in world.rows or action < 0.2:
            world.put(key, **values)
        elif action < 0.55:
            del world.rows[key]
        else:
            column = chance.choice(list(values))
            world.rows[key][column] = values[column]


def change_overrides(world, chance, history):
    left, right = random_key(chance, history), random_key(chance, history)
    mine = f":{history}-"
    kept = [o for o in world.config["overrides"] if mine not in o["left"] or chance.random() < 0.6]
    others = [o for o in kept if {o["left"], o["right"]} != {left, right}]
    proposed = [*others, {"type": chance.choice(["must_link", "never_link"]), "left": left, "right": right}]
    ends = {end for o in proposed for end in (o["left"], o["right"])}
    forced = components(ends, [(o["left"], o["right"]) for o in proposed if o["type"] == "must_link"])
    contradicts = any(forced[o["left"]] == forced[o["right"]] for o in proposed if o["type"] == "never_link")
    world.config["overrides"] = kept if contradicts or left == right else proposed


def change_a_rule(world, chance):
    loyalty, email, phone = world.config["rules"]
    match chance.randrange(3):
        case 0:
            email["settings"]["max_group_size"] = 5 - email["settings"]["max_group_size"]
        case 1:
            phone["is_active"] = not phone.get("is_active", True)
        case 2:
            loyalty["priority"] = 5 - loyalty["priority"]
    world.config["exclusions"].append(
        {"identifier_type": "PHONE", "value": f"p0.{len(world.config['exclusions'])}"}
    )


def members_by_id(outputs):
    members = defaultdict(set)
    for key, stable_id in outputs.stable_id.items():
        members[stable_id].add(key)
    return {stable_id: frozenset(keys) for stable_id, keys in members.items()}


def check_ids(before, after, issued):
    live = members_by_id(after)
    assert all(len({after.cluster[key] for key in keys}) == 1 for keys in live.values()), (
        "an ID has two clusters"
    )
    assert len(live) == len(after.comparable["clusters"]), "a cluster has two IDs"
    assert not live.keys() & after.retired.keys()
    assert issued <= live.keys() | after.retired.keys(), "an issued ID is forgotten"
    assert issued | live.keys() == {e.stable_id for e in after.events if e.event_type == "created"}
    for stable_id, keys in members_by_id(before).items():
        if keys in live.values():
            assert live.get(stable_id) == keys, "an untouched cluster changed its ID"
        if survivors := keys & after.stable_id.keys():
            assert after.leads_to(stable_id) in {after.stable_id[key] for key in survivors}
    issued.update(live)


def test_every_step_equals_the_reference_and_the_end_equals_a_fresh_full_run(spark, tmp_path):
    chance, world = random.Random(SEED), World(spark, "histories", tmp_path)
    for history in range(HISTORIES):
        change_rows(world, chance, history, KEYS)
    world.run("FULL")
    before, issued = world.check(), set()
    check_ids(before, before, issued)
    for step in range(1, STEPS + 1):
        for history in range(HISTORIES):
            change_rows(world, chance, history, chance.randrange(4))
            if step % 3 != 2 and chance.random() < 0.3:
                change_overrides(world, chance, history)
        rules_change = step % 5 == 3
        if rules_change:
            change_a_rule(world, chance)
        result = world.run()
        assert result.mode == ("FULL" if rules_change else "INCR")
        after = world.check()
        assert result.total_entities == len(world.rows)
        assert after.comparable["refused"] and after.comparable["oversized"], "the history is too tame"
        check_ids(before, after, issued)
        before = after
        if step == STEPS or step % 7 == 0:
            fresh = Workspace(spark, f"histories_fresh_{step}", progress=None)
            fresh.run("FULL", config=world.config)
            assert Outputs(fresh).comparable == after.comparable
