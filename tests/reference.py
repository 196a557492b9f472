"""What the outputs must be, worked out in plain Python from the documented rules alone."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime

BLANKS = ("", "n/a", "test@test.com")
COLUMN_OF = {"EMAIL": "email", "PHONE": "phone", "LOYALTY": "loyalty"}


def components(nodes, pairs):
    """Each node's smallest connected node."""
    neighbours = defaultdict(list)
    for a, b in pairs:
        neighbours[a].append(b)
        neighbours[b].append(a)
    label = {}
    for start in sorted(nodes):
        frontier = [start]
        while frontier:
            node = frontier.pop()
            if node not in label:
                label[node] = start
                frontier += neighbours[node]
    return label


def expected_outputs(rows, config):
    """`rows` maps each entity key to its source row."""
    rules = [rule for rule in config["rules"] if rule.get("is_active", True)]
    holders, oversized = _holders(rows, rules, config)
    edges, refused, label = _link(rows, rules, holders, config["overrides"])
    members = defaultdict(list)
    for key in sorted(rows):
        members[label[key]].append(key)
    kinds = defaultdict(set)
    for _, left, _, kind, _ in edges:
        kinds[label[left]].add(kind)
    return {
        "membership": label,
        "edges": edges,
        "refused": refused,
        "oversized": oversized,
        "clusters": {c: _cluster(len(keys), len(kinds[c]), len(rules)) for c, keys in members.items()},
        "golden": {c: _golden(keys, rows, config) for c, keys in members.items()},
    }


def _holders(rows, rules, config):
    excluded = {(e["identifier_type"], e["value"]) for e in config["exclusions"]}
    holders, oversized = {}, {}
    for rule in rules:
        groups = defaultdict(list)
        for key, row in sorted(rows.items()):
            value = (row[COLUMN_OF[rule["identifier_type"]]] or "").strip()
            value = value.lower() if rule["settings"].get("canonicalize") == "LOWERCASE" else value
            if value not in BLANKS and (rule["identifier_type"], value) not in excluded:
                groups[value].append(key)
        for value, keys in groups.items():
            if len(keys) > rule["settings"].get("max_group_size", 1000):
                oversized[rule["rule_id"], value] = (len(keys), keys[:5])
            else:
                holders[rule["rule_id"], value] = keys
    return holders, oversized


def _link(rows, rules, holders, overrides):
    by_id = {rule["rule_id"]: rule for rule in rules}
    present = [o for o in overrides if o["left"] in rows and o["right"] in rows]
    pairs = {
        kind: [sorted((o["left"], o["right"])) for o in present if o["type"] == kind]
        for kind in ("must_link", "never_link")
    }
    evidence = [("must_link", "MUST_LINK", "", keys) for keys in pairs["must_link"]]
    for (rule_id, value), keys in sorted(
        holders.items(), key=lambda i: (by_id[i[0][0]]["priority"], i[1][0], i[0])
    ):
        evidence.append((rule_id, by_id[rule_id]["identifier_type"], value, keys))
    values_of = defaultdict(set)
    for held, keys in holders.items():
        for key in keys:
            values_of[key].add(held)

    def count(rule_id, keys):
        return len({held for key in keys for held in values_of[key] if held[0] == rule_id})

    def breaks_a_guard(parts, joined):
        if any({a, b} <= joined for a, b in pairs["never_link"]):
            return True
        limits = {r["rule_id"]: r["settings"].get("max_values_per_cluster") for r in rules}
        return any(
            limit and count(r, joined) > max(limit, *(count(r, p) for p in parts))
            for r, limit in limits.items()
        )

    cluster = {key: frozenset([key]) for key in rows}
    accepted, refused = set(), set()
    for rule_id, kind, value, keys in evidence:
        parts = {cluster[key] for key in keys}
        joined = frozenset().union(*parts)
        star = {(rule_id, keys[0], other, kind, value) for other in keys[1:]}
        if rule_id != "must_link" and breaks_a_guard(parts, joined):
            refused |= star
        else:
            accepted |= star
            cluster |= dict.fromkeys(joined, joined)
    return accepted, refused, {key: min(keys) for key, keys in cluster.items()}


def _cluster(size, diversity, types):
    return size, diversity, 1.0 if size == 1 else round(0.5 * min(1, diversity / types) + 0.5, 3)


def _golden(keys, rows, config):
    """Field: (value, the records that gave it), under the survivorship of `world.CONFIG`."""
    active = {rule["identifier_type"] for rule in config["rules"] if rule.get("is_active", True)}
    excluded = {
        (COLUMN_OF[e["identifier_type"]], e["value"])
        for e in config["exclusions"]
        if e["identifier_type"] in active
    }
    oldest = datetime.min.replace(tzinfo=UTC)

    def has(key, column):
        value = (rows[key][column] or "").strip()
        return value not in BLANKS and (column, value.lower()) not in excluded

    trusted = sorted(keys)  # the sources' trust ranks follow their names
    recent = sorted(trusted, key=lambda key: rows[key]["ts"] or oldest, reverse=True)
    names = Counter(rows[key]["name"] for key in keys)
    rankings = {
        ("email_raw", "email"): sorted(recent, key=lambda key: key[0]),
        ("first_name", "name"): sorted(recent, key=lambda key: -names[rows[key]["name"]]),
        ("last_name", "name"): sorted(recent, key=lambda key: -len(rows[key]["name"] or "")),
    }
    golden = {}
    for (field, column), ranking in rankings.items():
        if best := next((key for key in ranking if has(key, column)), None):
            golden[field] = (rows[best][column], [best])
    if home := next((key for key in recent if has(key, "street") or has(key, "city")), None):
        golden |= {part: (rows[home][part], [home]) for part in ("street", "city") if has(home, part)}
    if givers := {rows[key]["phone"]: key for key in reversed(recent) if has(key, "phone")}:
        phones = sorted(givers)
        golden["phones"] = (json.dumps(phones, separators=(",", ":")), [givers[phone] for phone in phones])
    return golden
