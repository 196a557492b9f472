"""Measures the published clusters against a column that holds the truth."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.config.parse import nearest
from idr_spark.config.schema import Config
from idr_spark.errors import WorkspaceError
from idr_spark.sources.extract import open_sources
from idr_spark.sources.mapping import mapped_rows
from idr_spark.store.scratch import Scratch
from idr_spark.store.store import Store
from idr_spark.store.tables import MEMBERSHIP
from idr_spark.transforms.frames import union

SAMPLE_ERRORS = 5


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)

    def __str__(self) -> str:
        return f"precision {self.precision:.4f}  recall {self.recall:.4f}  F1 {self.f1:.4f}"


@dataclass(frozen=True)
class Evaluation:
    records: int
    pairwise: Score
    b_cubed: Score
    wrongly_linked: list[tuple[str, str]]
    wrongly_apart: list[tuple[str, str]]

    def __str__(self) -> str:
        lines = [
            f"{self.records:,} labelled records",
            f"pairwise  {self.pairwise}",
            f"B-cubed   {self.b_cubed}",
        ]
        lines += [f"wrongly linked: {a}  {b}" for a, b in self.wrongly_linked]
        return "\n".join(lines + [f"wrongly apart:  {a}  {b}" for a, b in self.wrongly_apart])

    __repr__ = __str__


def evaluate(store: Store, config: Config, truth: str) -> Evaluation:
    """Records without a label, and sources without the column, are left out."""
    sources = open_sources(store.spark, config, store.catalog).values()
    labelled = [s for s in sources if truth.casefold() in map(str.casefold, s.rows.columns)]
    if not labelled:
        raise WorkspaceError(
            f"No source has the column `{truth}`{nearest(truth, [c for s in sources for c in s.rows.columns])}"
        )
    rows = union(
        mapped_rows(s.rows, s.source.model_copy(update={"attributes": {"truth": truth}, "identifiers": []}))
        for s in labelled
    )
    labels = (
        rows.where(F.trim("attribute_0") != "").groupBy("entity_key").agg(F.min("attribute_0").alias("truth"))
    )
    with Scratch(store, config.settings.scratch) as keep:
        records = labels.join(store.read(MEMBERSHIP), "entity_key", "inner")
        return measure(
            keep(
                records.groupBy("resolved_id", "truth").agg(
                    F.count("*").alias("n"), F.min("entity_key").alias("key")
                )
            )
        )


def measure(cells: DataFrame) -> Evaluation:
    """`cells` counts the records (`n`) of each cluster and true entity, and names one of them (`key`)."""
    n = F.col("n").cast("double")
    found, true = (F.sum(n).over(Window.partitionBy(side)) for side in ("resolved_id", "truth"))
    sizes = cells.select(n.alias("n"), found.alias("found"), true.alias("true"))

    def pairs(size: str) -> Column:
        return F.sum(n * (F.col(size) - 1) / 2)

    cubes = [F.sum(n * n / F.col(side)) for side in ("found", "true")]
    records, right, linked, wanted, precision, recall = sizes.agg(
        F.sum(n), pairs("n"), pairs("found"), pairs("true"), *cubes
    ).collect()[0]
    if not records:
        raise WorkspaceError("No published record has a label; run `idr run` first.")
    pairwise = Score(right / linked if linked else 1.0, right / wanted if wanted else 1.0)
    return Evaluation(
        int(records),
        pairwise,
        Score(precision / records, recall / records),
        _errors(cells, "resolved_id"),
        _errors(cells, "truth"),
    )


def _errors(cells: DataFrame, side: str) -> list[tuple[str, str]]:
    mixed = cells.groupBy(side).agg(F.min("key").alias("a"), F.max("key").alias("b"), F.sum("n").alias("n"))
    return [
        (row.a, row.b)
        for row in mixed.where(F.col("a") != F.col("b")).orderBy(F.desc("n"), "a").head(SAMPLE_ERRORS)
    ]
