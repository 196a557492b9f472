"""Scoring with a frozen model. A score depends on the model and its two records, and on nothing else."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from idr_spark.modeling.blocking import block_bounds, pairs_in_blocks
from idr_spark.modeling.comparing import Comparer
from idr_spark.modeling.evidence import ratios, weigh
from idr_spark.modeling.features import derive_features
from idr_spark.modeling.levels import Level
from idr_spark.modeling.model import Model

ROWS_PER_STEP = 50_000
SCORED_PAIRS = pa.schema([("left_node", pa.int64()), ("right_node", pa.int64()), ("score", pa.float64())])


@dataclass(frozen=True)
class FieldWeight:
    field: str  # a field, or a part of one such as `address.number`
    level: str
    weight: float  # in bits: each doubles the odds of a match


@dataclass(frozen=True)
class PairExplanation:
    """The prior, the fields' weights and the adjustment add up to the log2 odds of the score."""

    score: float
    prior_weight: float
    fields: list[FieldWeight]
    adjustment: float  # for the chance of a shared household or a change of address; -inf for a veto


def score_blocks(model: Model, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Score the pairs within each block, keeping those that reach the weak threshold.

    Batches hold `_block`, `_node` and the model's fields, with each block's rows together.
    In the output, `left_node` is less than `right_node`.
    """
    for table in _whole_blocks(batches):
        yield from _score_table(model, table)


def explain_pair(
    model: Model, left: Mapping[str, str | None], right: Mapping[str, str | None]
) -> PairExplanation:
    """Why two records, given as raw values by field, score as they do."""
    records = pa.table({f: pa.array([left.get(f), right.get(f)], pa.string()) for f in model.fields})
    comparer = Comparer(model.comparisons, derive_features(model.fields, records))
    outcomes = comparer.compare(np.array([0]), np.array([1]))
    weights = np.log2(ratios(model, outcomes)[:, 0])
    fields = [
        FieldWeight(comparison.name, Level(level).name.lower(), float(weight))
        for comparison, level, weight in zip(model.comparisons, outcomes.levels[:, 0], weights, strict=True)
    ]
    odds = weigh(model, outcomes)
    match_odds = ((odds.stayed + odds.moved) / (1 + odds.household))[0]
    prior = math.log2(model.match_prior)
    adjustment = math.log2(match_odds) - prior - float(weights.sum()) if match_odds else -math.inf
    return PairExplanation(float(odds.match_probability[0]), prior, fields, adjustment)


def _whole_blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Regroup batches into tables that are large enough to be efficient and never split a block."""
    pending: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        pending.append(batch)
        rows += batch.num_rows
        if rows >= ROWS_PER_STEP:
            table = pa.Table.from_batches(pending)
            last_start = int(block_bounds(table["_block"].to_numpy())[0][-1])
            yield table.slice(0, last_start)
            pending, rows = table.slice(last_start).to_batches(), rows - last_start
    if rows:
        yield pa.Table.from_batches(pending)


def _score_table(model: Model, table: pa.Table) -> Iterator[pa.RecordBatch]:
    blocks = table["_block"].to_numpy()
    _, sizes = block_bounds(blocks)
    paired = np.flatnonzero(np.repeat((sizes > 1) & (sizes <= model.max_block_size), sizes))
    if not len(paired):
        return
    nodes, first, rows = np.unique(table["_node"].to_numpy()[paired], return_index=True, return_inverse=True)
    comparer = Comparer(model.comparisons, derive_features(model.fields, table.take(paired[first])))
    for one, other in pairs_in_blocks(blocks[paired], model.max_block_size):
        left, right = np.minimum(rows[one], rows[other]), np.maximum(rows[one], rows[other])
        scores = weigh(model, comparer.compare(left, right)).match_probability
        keep = (scores >= model.weak_threshold) & (left != right)
        yield pa.record_batch([nodes[left[keep]], nodes[right[keep]], scores[keep]], schema=SCORED_PAIRS)
