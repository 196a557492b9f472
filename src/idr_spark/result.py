"""What a run reports."""

from datetime import UTC, datetime

from pydantic import BaseModel, Field


def now() -> datetime:
    return datetime.now(UTC)


class Stage(BaseModel):
    name: str
    started_at: datetime = Field(default_factory=now)
    ended_at: datetime | None = None
    rows_in: int | None = None
    rows_out: int | None = None
    notes: str | None = None

    @property
    def seconds(self) -> float:
        return ((self.ended_at or now()) - self.started_at).total_seconds()


class RunResult(BaseModel):
    """The fields that `run_history` also has mean the same here."""

    run_id: str
    mode: str  # the one really used: FULL, INCR or ROLLBACK
    mode_reason: str | None = None
    dry_run: bool = False
    status: str = "RUNNING"
    started_at: datetime = Field(default_factory=now)
    ended_at: datetime | None = None

    total_entities: int = 0
    entities_processed: int = 0
    new_entities: int = 0
    deleted_entities: int = 0
    moved_entities: int = 0
    merged_clusters: int = 0
    split_clusters: int = 0
    clusters_impacted: int = 0
    largest_cluster: int = 0
    large_clusters: int = 0
    edges_created: int = 0
    edges_updated: int = 0
    edges_by_rule: dict[str, int] = {}
    links_refused: int = 0
    groups_skipped: int = 0
    values_excluded: int = 0
    lp_iterations: int = 0
    source_tables_processed: int = 0

    change_detection: dict[str, str] = {}
    watermarks: dict[str, str] = {}
    warnings: list[str] = []
    stages: list[Stage] = []
    error_stage: str | None = None
    error_message: str | None = None

    @property
    def duration_seconds(self) -> float:
        return ((self.ended_at or now()) - self.started_at).total_seconds()

    @property
    def failed(self) -> bool:
        return self.status == "FAILED"

    def succeed(self) -> None:
        self.ended_at = now()
        self.status = (
            "DRY_RUN_COMPLETE" if self.dry_run else "SUCCESS_WITH_WARNINGS" if self.warnings else "SUCCESS"
        )

    def summary(self) -> str:
        reason = f" ({self.mode_reason})" if self.mode_reason else ""
        lines = [
            f"{self.status}: {self.mode} run {self.run_id}{reason} in {self.duration_seconds:.1f} s",
            f"  records   {self.total_entities:,} in all; {self.entities_processed:,} processed, "
            f"{self.new_entities:,} new, {self.deleted_entities:,} deleted, {self.moved_entities:,} moved",
            f"  clusters  {self.clusters_impacted:,} resolved, {self.merged_clusters:,} merged, "
            f"{self.split_clusters:,} split; the largest has {self.largest_cluster:,} records",
            f"  links     {self.edges_created:,} found, {self.links_refused:,} refused by guards; "
            f"{self.values_excluded:,} values excluded, {self.groups_skipped:,} too common",
        ]
        return "\n".join([*lines, *(f"  warning   {warning}" for warning in self.warnings)])

    def __str__(self) -> str:
        return self.summary()
