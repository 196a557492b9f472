"""Who is this? For a key, an identifier value, or any stable ID ever issued."""

import re
from typing import Any

from pyspark.sql import Row
from pyspark.sql import functions as F

from idr_spark.errors import WorkspaceError
from idr_spark.operations.explain.answer import SHOWN, Explanation, listed
from idr_spark.operations.explain.facts import Facts, Link
from idr_spark.operations.lookup import holds, spellings
from idr_spark.store import tables as t
from idr_spark.threads import in_parallel
from idr_spark.transforms.identifiers import MODEL_RULE

EVENTS = {
    "created": "{stable_id} was issued to {records} record(s)",
    "merged": "{stable_id} was merged into {other_stable_id}, with {records} record(s)",
    "split": "{records} record(s) left {stable_id} for {other_stable_id}",
    "retired": "{stable_id} was retired, as all its records were deleted",
    "restored": "{stable_id} came back, with {records} record(s)",
}


def explain_one(facts: Facts, text: str) -> Explanation:
    answer = Explanation()
    is_id = re.fullmatch("[0-9A-F]{32}", text) is not None
    record = facts.record(text) if ":" in text else _by_stable_id(facts, text, answer) if is_id else None
    if record is None and not answer.lines:
        record = _by_value(facts, text, answer)
    if record is not None:
        _describe(facts, record, answer, text if is_id else None)
    elif not answer.lines:
        raise WorkspaceError(
            "No record has that key, stable ID or identifier value. A key looks like `table_id:key`."
        )
    return answer


def _by_stable_id(facts: Facts, stable_id: str, answer: Explanation) -> Row | None:
    is_it = F.col("stable_id") == stable_id
    if record := facts.labels(is_it).orderBy("entity_key").head():
        return record
    if (retired := facts.store.read(t.RETIRED_IDS).where(is_it).head()) is None:
        return None
    if record := retired.anchor_key and facts.record(retired.anchor_key):
        answer.lines.append(f"{stable_id} is retired, and now leads to {record.stable_id}.")
        return record
    answer.lines.append(f"{stable_id} is dormant: its records are gone. It returns if they do.")
    _add_history(answer, _history(facts, [stable_id]))
    return None


def _by_value(facts: Facts, text: str, answer: Explanation) -> Row | None:
    people: dict[str, Row] = {}
    for spelling in spellings(facts.config, text):
        name = f"{spelling.identifier_type} {spelling.value}"
        if reason := facts.why_unused(spelling):
            answer.lines.append(f"{name} {reason}.")
        elif holders := facts.labels(holds(spelling)).orderBy("entity_key").collect():
            answer.lines.append(f"{name} is held by {listed(row.entity_key for row in holders)}.")
            people |= {row.resolved_id: row for row in reversed(holders)}
    if len(people) > 1:
        others = listed(row.entity_key for _, row in sorted(people.items())[1:])
        answer.lines.append(
            f"They are {len(people)} different customers. The first follows; for the others, explain {others}."
        )
    return people[min(people)] if people else None


def _describe(facts: Facts, record: Row, answer: Explanation, asked_id: str | None) -> None:
    same_id = F.col("stable_id").isNull() | (F.col("stable_id") == record.stable_id)  # lets Delta skip files
    golden = facts.store.read(t.GOLDEN).where(same_id & (F.col("resolved_id") == record.resolved_id))
    reads: dict[str, Any] = {
        "members": lambda: facts.members(record),
        "evidence": lambda: facts.links(t.EDGES, record),
        "refused": lambda: facts.links(t.REFUSALS, record),
        "golden": golden.head,
        "rules": lambda: facts.rule_types,
        "history": lambda: _history(facts, [record.stable_id, asked_id]),
    }
    found = in_parallel(lambda name: reads[name](), reads)
    members = {member.entity_key: member for member in found["members"]}
    answer.stable_id, answer.members, answer.evidence = record.stable_id, list(members), found["evidence"]
    answer.refused = [link for link in found["refused"] if members.keys() & set(link.keys)]
    company = f"one of {len(members):,} records" if len(members) > 1 else "the only record"
    answer.lines.append(
        f"{record.entity_key} is {company} of the customer "
        f"{record.stable_id or '(no stable ID)'} (cluster {record.resolved_id})."
    )
    answer.section("Records", (f"{key}  {_identifiers(facts, member)}" for key, member in members.items()))
    answer.section(
        "Why they are linked",
        (_said(facts, link, members if n < SHOWN else {}) for n, link in enumerate(answer.evidence)),
    )
    refusals = (
        f"{listed(link.keys)}: {facts.evidence(link)} was refused, as {facts.refusal(link)}"
        for link in answer.refused
    )
    answer.section("Links that were refused", refusals)
    if found["golden"]:
        _add_golden(answer, found["golden"])
    _add_history(answer, found["history"])


def _identifiers(facts: Facts, record: Row) -> str:
    held = [facts.spelling(item) for item in record.identifiers] + [
        facts.spelling(item, True) for item in record.excluded_identifiers
    ]
    return listed(dict.fromkeys(f"{s.identifier_type} {s.value}{' (excluded)' * s.excluded}" for s in held))


def _said(facts: Facts, link: Link, members: dict[str, Row]) -> str:
    scored = link.rule_id == MODEL_RULE and members and facts.weights(*(members[key] for key in link.keys))
    return f"{listed(link.keys)}: {facts.evidence(link)}" + (
        f"\n      weights in bits: {scored[1]}" if scored else ""
    )


def _add_golden(answer: Explanation, golden: Row) -> None:
    answer.golden = {name: value for name, value in golden.fields.items() if value is not None}
    sources = {
        name: [item.entity_key for item in golden.lineage if item.field_name == name]
        for name in answer.golden
    }
    answer.section(
        "Golden record",
        (f"{name}: {value}  (from {listed(sources[name])})" for name, value in answer.golden.items()),
    )


def _history(facts: Facts, stable_ids: list[str | None]) -> list[dict[str, Any]]:
    ids = [stable_id for stable_id in stable_ids if stable_id]
    events = facts.store.read(t.ID_EVENTS).where(
        F.col("stable_id").isin(ids) | F.col("other_stable_id").isin(ids)
    )
    return events.orderBy("publish_number", "event_type", "stable_id").toArrow().to_pylist()


def _add_history(answer: Explanation, events: list[dict[str, Any]]) -> None:
    answer.history = events
    told = (
        f"{e['created_at']:%Y-%m-%d %H:%M}  {EVENTS[e['event_type']].format(**e)}  ({e['run_id']})"
        for e in events
    )
    answer.section("History", told)
