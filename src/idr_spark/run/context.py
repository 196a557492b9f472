"""Everything that the steps of one run share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from idr_spark.config.schema import Config, digest
from idr_spark.result import RunResult
from idr_spark.store.change_set import Stamp
from idr_spark.store.erased import Erasures
from idr_spark.store.scratch import Scratch
from idr_spark.store.snapshot import Snapshot
from idr_spark.store.state import Published, State
from idr_spark.store.store import Store
from idr_spark.transforms.edges import MUST_LINK, size_limits
from idr_spark.transforms.guards import NEVER_LINK
from idr_spark.transforms.identifiers import MODEL_RULE
from idr_spark.values.version import forms_version

if TYPE_CHECKING:
    from idr_spark.modeling.model import Model

FORMS = "version of the canonical forms"


@dataclass(frozen=True)
class RunOptions:
    dry_run: bool = False
    max_iters: int | None = None
    accept_changes: bool = False


@dataclass(frozen=True)
class Context:
    store: Store
    config: Config
    model: "Model | None"
    options: RunOptions
    state: State
    snapshot: Snapshot
    erasures: Erasures
    keep: Scratch
    result: RunResult

    @property
    def published(self) -> Published:
        return self.state.published

    @property
    def is_upgrade(self) -> bool:
        """Whether the stored records may be those of release 0.1.0."""
        return bool(self.published.number) and FORMS not in self.published.fingerprints

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.result.run_id, self.result.started_at, self.published.number + 1)

    @property
    def fingerprints(self) -> dict[str, str]:
        return self.config.fingerprints() | {
            "model": digest(self.model.model_dump() if self.model else None),
            FORMS: forms_version(),
            "session time zone": str(self.store.spark.conf.get("spark.sql.session.timeZone")),
        }

    @property
    def overrides(self) -> str:
        return digest([self.state.salt, self.config.links(MUST_LINK), self.config.links(NEVER_LINK)])

    @property
    def size_limits(self) -> dict[str, int]:
        return size_limits(self.config) | ({MODEL_RULE: self.model.max_block_size} if self.model else {})
