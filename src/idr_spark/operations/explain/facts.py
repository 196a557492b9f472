"""The look-ups that explanations are made of."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from idr_spark.config.files import checked
from idr_spark.config.schema import Config
from idr_spark.errors import LimitError
from idr_spark.operations.lookup import Spelling
from idr_spark.store import tables as t
from idr_spark.store.meta import read_meta
from idr_spark.store.state import Published
from idr_spark.store.store import Store
from idr_spark.transforms.edges import MUST_LINK
from idr_spark.transforms.guards import ATTACHMENT, NEVER_LINK
from idr_spark.transforms.identifiers import MODEL_RULE

if TYPE_CHECKING:
    from idr_spark.modeling.model import Model

MAX_EXPLAINED_ROWS = 200_000


@dataclass(frozen=True)
class Link:
    """One piece of evidence: a value with all its holders, or a pair."""

    rule_id: str
    identifier_type: str
    value: str
    keys: tuple[str, ...]
    score: float
    refused_by: str | None = None


@dataclass(frozen=True)
class Facts:
    """The configuration is nine tables and most answers need one, so each part is read when first asked for."""

    store: Store

    @cached_property
    def config(self) -> Config:
        return checked(read_meta(self.store).rows)

    @cached_property
    def model(self) -> "Model | None":
        from idr_spark.store.models import model_versions

        return next((version.model for version in model_versions(self.store, 1)), None)

    @cached_property
    def published(self) -> Published:
        return self.store.state().published

    @cached_property
    def rule_types(self) -> dict[str, str]:
        return {r.rule_id: r.identifier_type for r in self.store.read(t.CONFIG_TABLES["rule"]).collect()}

    def labels(self, condition: Column) -> DataFrame:
        """The records that meet a condition, in the few columns that say whose they are."""
        columns = ("entity_key", "entity_type", "component_id", "resolved_id", "stable_id")
        return self.store.read(t.RECORDS).where(condition).select(*columns)

    def record(self, key: str) -> Row | None:
        return next(iter(self.labels(F.col("entity_key") == key).collect()), None)

    def _cluster(self, record: Row) -> DataFrame:
        # The stable ID is redundant, but lets Delta skip files.
        same_id = F.col("stable_id").eqNullSafe(record.stable_id)
        theirs = self.store.read(t.RECORDS).where(same_id & (F.col("resolved_id") == record.resolved_id))
        return theirs.select("entity_key", "identifiers", "excluded_identifiers", "attributes")

    def members(self, record: Row) -> list[Row]:
        return sorted(_bounded(self._cluster(record)), key=lambda row: row.entity_key)

    def links(self, table: t.Table, record: Row) -> list[Link]:
        """The accepted or refused evidence that touches the record's cluster."""
        reach = (
            self._cluster(record)
            if table is t.EDGES
            else self.labels(F.col("component_id") == record.component_id)
        )
        keys = F.broadcast(reach.select(F.col("entity_key").alias("right_entity_key")))
        pieces = defaultdict(list)
        for edge in _bounded(self.store.read(table).join(keys, "right_entity_key", "left_semi")):
            partner = edge.right_entity_key if edge.rule_id in (MODEL_RULE, MUST_LINK) else ""
            pieces[edge.rule_id, edge.identifier_value_norm, edge.left_entity_key, partner].append(edge)
        return [_link(edges) for _, edges in sorted(pieces.items())]

    def oversized(self, spelling: Spelling) -> int:
        is_it = (F.col("rule_id") == spelling.rule_id) & (F.col("value") == spelling.value)
        return int(self.store.read(t.OVERSIZED).where(is_it).select(F.max("group_size")).collect()[0][0] or 0)

    def spelling(self, identifier: Row, excluded: bool = False) -> Spelling:
        kind = self.rule_types.get(identifier.rule_id, identifier.rule_id)
        return Spelling(identifier.rule_id, kind, identifier.value, excluded)

    def links_by(self, rule_id: str) -> bool:
        return all(rule.settings.links for rule in self.config.rules if rule.rule_id == rule_id)

    def why_unused(self, spelling: Spelling) -> str | None:
        if spelling.excluded:
            return "is excluded (by an exclusion or as a placeholder), so it links nobody"
        if size := self.oversized(spelling):
            return (
                f"is too common to link anybody: {size:,} records hold it, over max_group_size of "
                f"rule {spelling.rule_id}"
            )
        return None

    def evidence(self, link: Link) -> str:
        if link.rule_id == MUST_LINK:
            return f"a must_link override{self._reason(MUST_LINK, link.keys)}"
        if link.rule_id == MODEL_RULE:
            how = (
                "the model's best cluster for a lone record"
                if link.value == ATTACHMENT
                else "a match by the model"
            )
            return f"{how}, with probability {link.score:.4f}"
        return f"the same {link.identifier_type} {link.value} (rule {link.rule_id})"

    def refusal(self, link: Link) -> str:
        if link.refused_by == NEVER_LINK:
            return "it would join two records that a never_link override keeps apart"
        return f"the joined cluster would pass {link.refused_by}"

    def never_link(self, keys: tuple[str, str]) -> str:
        return f"A never_link override keeps {keys[0]} and {keys[1]} apart{self._reason(NEVER_LINK, keys)}."

    def weights(self, left: Row, right: Row) -> tuple[float, str] | None:
        """The model's probability for a pair, and each field's weight in bits."""
        if self.model is None or not self.published.is_whole:
            return None
        from idr_spark.modeling.scoring import explain_pair

        pair = explain_pair(self.model, *map(self.published.named_attributes, (left, right)))
        fields = ", ".join(f"{f.field} {f.level} {f.weight:+.1f}" for f in pair.fields)
        return (
            pair.score,
            f"prior {pair.prior_weight:+.1f}, {fields}, household or move {pair.adjustment:+.1f}",
        )

    def _reason(self, kind: str, keys: tuple[str, ...]) -> str:
        reasons = [
            o.reason
            for o in self.config.overrides
            if o.type == kind and {o.left, o.right} == set(keys) and o.reason
        ]
        return f" ({reasons[0]})" if reasons else ""


def _link(edges: list[Row]) -> Link:
    first = edges[0]
    keys = (first.left_entity_key, *sorted(edge.right_entity_key for edge in edges))
    return Link(
        first.rule_id,
        first.identifier_type,
        first.identifier_value_norm,
        keys,
        first.score,
        first.asDict().get("reason"),
    )


def _bounded(frame: DataFrame) -> list[Row]:
    rows = frame.limit(MAX_EXPLAINED_ROWS + 1).collect()
    if len(rows) > MAX_EXPLAINED_ROWS:
        raise LimitError(
            f"This cluster has over {MAX_EXPLAINED_ROWS:,} records or edges; query it with `idr sql`."
        )
    return rows
