"""What the report shows, as plain data of bounded size. Keys and values in it are not yet masked."""

from dataclasses import dataclass, field
from datetime import datetime

from idr_spark.modeling.model import Model


@dataclass(frozen=True)
class Run:
    run_id: str
    run_mode: str | None
    status: str | None
    started_at: datetime | None
    duration_seconds: int | None
    entities_processed: int | None
    edges_created: int | None
    error_stage: str | None = None
    error_message: str | None = None


@dataclass(frozen=True)
class StageTime:
    run_id: str
    stage_name: str
    seconds: float | None


@dataclass(frozen=True)
class SizeBucket:
    size_bucket: str
    cluster_count: int
    total_entities: int
    max_size: int


@dataclass(frozen=True)
class RuleEffect:
    rule_id: str
    identifier_type: str | None
    links: int
    refused: int


@dataclass(frozen=True)
class ProblemValue:
    rule_id: str
    value: str
    records: int
    refused: int
    oversized: bool


@dataclass(frozen=True)
class Link:
    left_entity_key: str
    right_entity_key: str
    rule_id: str
    value: str | None
    score: float | None


@dataclass(frozen=True)
class Cluster:
    resolved_id: str  # an entity key
    stable_id: str | None
    cluster_size: int
    confidence_score: float | None
    links: list[Link] = field(default_factory=list)  # of a large cluster, only some


@dataclass(frozen=True)
class DoubtfulPair:
    left_entity_key: str
    right_entity_key: str
    score: float
    linked: bool


@dataclass(frozen=True)
class ReportData:
    workspace: str
    made_at: datetime
    runs: list[Run] = field(default_factory=list)  # the newest first
    stages: list[StageTime] = field(default_factory=list)  # in each run's order
    sizes: list[SizeBucket] = field(default_factory=list)
    rules: list[RuleEffect] = field(default_factory=list)
    problems: list[ProblemValue] = field(default_factory=list)
    largest: list[Cluster] = field(default_factory=list)
    doubtful: list[Cluster] = field(default_factory=list)
    pairs: list[DoubtfulPair] = field(default_factory=list)
    model_version: int | None = None
    model: Model | None = None
