"""The public entry: one workspace, and everything that can be done with it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, SparkSession

from idr_spark import pipeline
from idr_spark.config.files import ConfigInput, checked, from_rows
from idr_spark.config.parse import nearest
from idr_spark.config.schema import Config
from idr_spark.erasure.hashes import hashes_of
from idr_spark.errors import IdrError, WorkspaceError
from idr_spark.operations import configure, erase, maintain, rollback, status
from idr_spark.operations.access import access
from idr_spark.operations.evaluate import Evaluation, evaluate
from idr_spark.operations.explain.answer import Explanation
from idr_spark.operations.explain.facts import Facts
from idr_spark.operations.explain.pair import explain_two
from idr_spark.operations.explain.person import explain_one
from idr_spark.operations.lookup import request_for
from idr_spark.progress import print_stage
from idr_spark.result import RunResult
from idr_spark.run.context import RunOptions
from idr_spark.run.tracking import Progress, Tracker, tracked
from idr_spark.store import setup
from idr_spark.store.erased import ask
from idr_spark.store.meta import Meta, no_meta, read_meta, write_meta
from idr_spark.store.scratch import Scratch
from idr_spark.store.store import Store

if TYPE_CHECKING:  # modeling is imported only where it is used: SciPy and RapidFuzz take a while to load
    from idr_spark.store.models import ModelVersion


class Workspace:
    """The schemas `NAME_meta`, `NAME_work` and `NAME_out` of one catalog.

    `progress` is told of each stage of a run; by default it prints to stderr, and None silences it.
    """

    def __init__(
        self,
        spark: SparkSession,
        name: str = "idr",
        catalog: str | None = None,
        progress: Progress | None = print_stage,
    ) -> None:
        self.spark = spark
        self.store = Store(spark, name, catalog)
        self._progress = progress or (lambda stage: None)

    def create(self) -> None:
        """Creates the tables and views that are missing, to be filled by INSERT. `apply` does this too."""
        setup.ensure_workspace(self.store)

    def draft_config(self, sources: Sequence[str], ignore: Sequence[str] = ()) -> str:
        """Profiles files or tables, and gives the YAML of a configuration for them."""
        from idr_spark.operations.draft import draft_config

        return draft_config(self.store, [sources] if isinstance(sources, str) else sources, ignore)

    def validate(self, config: ConfigInput | None = None) -> list[str]:
        """Raises ConfigError with every fault of a configuration, or of the stored one. Returns warnings."""
        meta = read_meta(self._opened()) if config is None else self._meta_if_any()
        return configure.propose(self.store, meta, config).warnings

    def apply(self, config: ConfigInput, replace: bool = False) -> configure.Proposal:
        """Validates and stores a YAML file, a folder of CSV files or a dict. Prints as what it changed."""
        meta = self._meta_if_any()
        proposal = configure.propose(self.store, meta, config, replace)
        self.create()
        write_meta(self.store, meta, proposal.rows)
        return proposal

    def config(self) -> Config:
        """The stored configuration."""
        return checked(read_meta(self._opened()).rows)

    def settings(self, section: str, save: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The saved and effective `graph` or `modeling` settings, after saving any given. None unsets one."""
        if save is None:
            return configure.shown_settings(self.store, self.config(), section)
        meta = self._meta_if_any()
        rows = configure.with_settings(meta, section, save)
        self.create()
        write_meta(self.store, meta, rows)
        return {"status": "saved"} | configure.shown_settings(self.store, checked(rows), section)

    def override(self, type: str, left: str, right: str, reason: str | None = None) -> None:
        """Stores a must_link or never_link for two keys, in place of any earlier one. The next run applies it."""
        meta = read_meta(self._opened())
        write_meta(self.store, meta, configure.with_override(meta, type, left, right, reason))

    def run(
        self,
        mode: str = "INCR",
        dry_run: bool = False,
        config: ConfigInput | None = None,
        run_id: str | None = None,
        max_iters: int | None = None,
        accept_changes: bool = False,
    ) -> RunResult:
        """Resolves identities and publishes them. A `config` is applied first; a dry run only previews it."""
        if mode.upper() not in ("FULL", "INCR"):
            raise IdrError("The run mode must be FULL or INCR.")
        options = RunOptions(dry_run, max_iters, accept_changes)
        if config is None:
            setup.ensure_workspace(self._opened())
            given = None
        elif dry_run:
            given = configure.propose(self.store, self._meta_if_any(), config).config
            self.create()
        else:
            given = self.apply(config).config
        with tracked(self.store, mode.upper(), dry_run, run_id, self._progress) as tracker:
            pipeline.run(self.store, given, options, tracker)
        return tracker.result

    def train(self, config: ConfigInput | None = None) -> "ModelVersion":
        """Trains and freezes a new model version, which runs then use. A `config` is applied first."""
        from idr_spark.run.models import train_and_save

        current = self.config() if config is None else self.apply(config).config
        version = train_and_save(self.store, current)
        if current.modeling is None:
            self.settings("modeling", save={})
        return version

    def models(self) -> "list[ModelVersion]":
        """Every model version, the one in use first."""
        from idr_spark.store.models import model_versions

        return model_versions(self._opened())

    def use_model(self, version: int) -> None:
        """Goes back to a model version. The next run is FULL."""
        from idr_spark.store.models import activate

        activate(self._opened(), version)

    def evaluate(self, truth: str) -> Evaluation:
        """Pairwise and B-cubed scores of the published clusters against the sources' column `truth`."""
        return evaluate(self.store, self.config(), truth)

    def explain(self, key_or_id: str, other_key: str | None = None) -> Explanation:
        """Who a key, identifier value or stable ID is; or why two keys are linked, or not."""
        facts = Facts(self._opened())
        return (
            explain_one(facts, key_or_id) if other_key is None else explain_two(facts, key_or_id, other_key)
        )

    def rollback(self, run_id: str | None = None) -> RunResult:
        """Restores the outputs and source positions as the previous run, or the one named, left them."""
        with tracked(self._opened(), "ROLLBACK", False, None, self._progress) as tracker:
            rollback.rollback(self.store, run_id, self._scratch_setting(), tracker)
        return tracker.result

    def erase(
        self,
        keys: Sequence[str] | str = (),
        values: Sequence[str] | str = (),
        identifier_type: str | None = None,
        dry_run: bool = False,
        accept_changes: bool = False,
    ) -> erase.Erasure:
        """Erases for good the people who have these keys or identifier values. `dry_run` only lists them."""
        request = erase.erasure_request(self.store, self.config(), keys, values, identifier_type)
        hashes = hashes_of(self.spark, request.keys, request.typed_values, self.store.state().salt)
        if dry_run:
            unlogged = Tracker(RunResult(run_id="preview", mode="INCR", dry_run=True), lambda stage: None)
            return erase.Erasure.of(request, pipeline.preview_erasure(self.store, hashes, unlogged), None)
        ask(self.store, hashes)
        with tracked(self.store, "INCR", False, None, self._progress) as tracker:
            people = pipeline.run(self.store, None, RunOptions(accept_changes=accept_changes), tracker)
        return erase.Erasure.of(request, people, tracker.result)

    def access(
        self,
        keys: Sequence[str] | str = (),
        values: Sequence[str] | str = (),
        identifier_type: str | None = None,
    ) -> dict[str, Any]:
        """All that is stored about the person who has these keys or identifier values, ready for `json.dump`."""
        config = self.config()
        return access(self.store, config, request_for(self.store, config, keys, values, identifier_type))

    def maintain(self) -> list[maintain.Maintained]:
        """Expires old logs and dry runs, then compacts, clusters and vacuums the tables."""
        return maintain.maintain(self.store, self.config().settings)

    def status(self, runs: int = 10) -> dict[str, Any]:
        """The workspace's state, its sources' positions and its latest runs."""
        return status.status(self._opened(), runs)

    def report(self, show_values: bool = False) -> str:
        """One self-contained HTML page on the runs and clusters. Personal values are masked unless asked for."""
        from idr_spark.operations.report.gather import gather
        from idr_spark.operations.report.render import render

        return render(gather(self._opened()), show_values)

    def table(self, name: str) -> DataFrame:
        """A table or view of the workspace, by its bare name."""
        known: set[str] = set()
        for part in ("out", "meta", "work"):
            known |= self.store.names_in(part)
            if name.lower() in known:
                return self.spark.table(self.store.qualified(part, name))
        raise WorkspaceError(
            f"The workspace `{self._opened().name}` has no table `{name}`{nearest(name, known)}"
        )

    def scratch(self) -> Scratch:
        """A context manager whose value keeps DataFrames on any platform, for `connected_components`."""
        return Scratch(self.store, self._scratch_setting())

    def _scratch_setting(self) -> str:
        """Read leniently: a rollback must work while the configuration is broken."""
        return from_rows(self._meta_if_any().rows)[0].settings.scratch

    def _opened(self) -> Store:
        setup.require_workspace(self.store)
        return self.store

    def _meta_if_any(self) -> Meta:
        return read_meta(self.store) if setup.exists(self.store) else no_meta()
