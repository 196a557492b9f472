"""Why are these two records linked, or why not?"""

from collections import defaultdict, deque
from dataclasses import replace

from pyspark.sql import Row

from idr_spark.errors import WorkspaceError
from idr_spark.operations.explain.answer import Explanation, listed
from idr_spark.operations.explain.facts import Facts, Link
from idr_spark.store import tables as t
from idr_spark.transforms.guards import NEVER_LINK
from idr_spark.transforms.identifiers import MODEL_RULE


def explain_two(facts: Facts, left_key: str, right_key: str) -> Explanation:
    left, right = facts.record(left_key), facts.record(right_key)
    if left is None or right is None:
        raise WorkspaceError(
            f"No record has the {'first' if left is None else 'second'} key. A key looks like `table_id:key`."
        )
    return (
        _why_linked(facts, left, right)
        if left.resolved_id == right.resolved_id
        else _why_apart(facts, left, right)
    )


def shortest_chain(links: list[Link], start: str, goal: str) -> list[Link]:
    """Each step is a link cut down to the two records that it joins. Any two holders of a value are one step."""
    links_of = defaultdict(list)
    for index, link in enumerate(links):
        for key in link.keys:
            links_of[key].append(index)
    reached: dict[str, Link | None] = {start: None}
    queue, used = deque([start]), set()
    while queue:
        key = queue.popleft()
        for index in (index for index in links_of[key] if index not in used):
            used.add(index)
            for other in (other for other in links[index].keys if other not in reached):
                reached[other] = replace(links[index], keys=(key, other))
                queue.append(other)
    chain: list[Link] = []
    while step := reached.get(chain[-1].keys[0] if chain else goal):
        chain.append(step)
    return chain[::-1]


def _why_linked(facts: Facts, left: Row, right: Row) -> Explanation:
    chain = shortest_chain(facts.links(t.EDGES, left), left.entity_key, right.entity_key)
    members = {member.entity_key: member for member in facts.members(left)}
    answer = Explanation(linked=True, stable_id=left.stable_id, members=list(members), evidence=chain)
    answer.lines.append(
        f"{left.entity_key} and {right.entity_key} are the same customer, {left.stable_id or left.resolved_id}."
    )

    def said(step: Link) -> str:
        scored = step.rule_id == MODEL_RULE and facts.weights(*(members[key] for key in step.keys))
        return f"{step.keys[0]} and {step.keys[1]}: {facts.evidence(step)}" + (
            f"\n      weights in bits: {scored[1]}" if scored else ""
        )

    answer.section(f"The shortest chain of evidence has {len(chain)} step(s)", map(said, chain))
    return answer


def _why_apart(facts: Facts, left: Row, right: Row) -> Explanation:
    answer = Explanation([f"{left.entity_key} and {right.entity_key} are different customers."], linked=False)
    ours, theirs = facts.members(left), facts.members(right)
    our_keys, their_keys = ({member.entity_key for member in side} for side in (ours, theirs))
    reasons = [
        facts.never_link(ends)
        for ends in facts.config.links(NEVER_LINK)
        if our_keys & set(ends) and their_keys & set(ends)
    ]
    if left.entity_type != right.entity_type:
        reasons.append(
            f"One is a {left.entity_type} and the other a {right.entity_type}; entity types never link."
        )
    if left.component_id == right.component_id:
        refused = facts.links(t.REFUSALS, left)
        between = [link for link in refused if our_keys & set(link.keys) and their_keys & set(link.keys)]
        answer.refused = between or [link for link in refused if (our_keys | their_keys) & set(link.keys)]
        reasons += [
            f"{listed(k.keys)} have {facts.evidence(k)}, but it was refused: {facts.refusal(k)}."
            for k in answer.refused
        ]
    for column in ("identifiers", "excluded_identifiers"):
        ours_held, theirs_held = (
            {item for member in side for item in member[column]} for side in (ours, theirs)
        )
        for spelling in (
            facts.spelling(item, column != "identifiers") for item in sorted(ours_held & theirs_held)
        ):
            if unused := facts.why_unused(spelling):
                reasons.append(f"Both have {spelling.identifier_type} {spelling.value}, but it {unused}.")
            elif not facts.links_by(spelling.rule_id):
                reasons.append(
                    f"Both have {spelling.identifier_type} {spelling.value}, but the rule {spelling.rule_id} "
                    "has `links: false`."
                )
    reasons = reasons or ["They share no identifier, and nor do the other records of their clusters."]
    members = {member.entity_key: member for member in (*ours, *theirs)}
    if (
        facts.config.modeling
        and facts.model
        and (scored := facts.weights(members[left.entity_key], members[right.entity_key]))
    ):
        verdict = (
            "too weak to link on its own"
            if scored[0] < facts.model.strong_threshold
            else "but a guard refused it or no blocking rule paired them"
        )
        reasons.append(
            f"The model gives the pair probability {scored[0]:.4f}, {verdict}.\n      weights in bits: {scored[1]}"
        )
    answer.section("Why", reasons)
    return answer
