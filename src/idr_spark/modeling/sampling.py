"""Bounded samples of the records, and the candidate pairs within them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa

from idr_spark.modeling.blocking import block_bounds, key_matrix, pairs_in_blocks
from idr_spark.modeling.features import Feature, derive_features
from idr_spark.modeling.hashing import hash_rows, mix
from idr_spark.modeling.model import Model
from idr_spark.modeling.rule_choice import is_oversized

_NO_KEY = np.uint64(2**64 - 1)


class TrainingData(Protocol):
    """The records to train on: one raw, nullable string column per attribute.

    Training calls `count` and `uniform` once each, and `smallest` once if the records outnumber the limit.
    """

    def count(self) -> int:
        """The number of records."""

    def uniform(self, limit: int) -> pa.Table:
        """The `limit` records with the smallest hashes of their keys (not of their values), or all."""

    def smallest(self, key: Callable[[pa.RecordBatch], np.ndarray], limit: int) -> pa.Table:
        """The `limit` records with the smallest int64 `key`, ties broken in any way. `key` can be pickled."""


@dataclass(frozen=True)
class Sample:
    """The features of a uniform sample of the records."""

    features: Mapping[str, Feature]
    size: int

    def identical_rows(self) -> np.ndarray:
        """A label for each row, shared by rows that agree on everything: a first guess at the entities."""
        return hash_rows(pa.table({name: feature.values for name, feature in self.features.items()}))


@dataclass(frozen=True)
class Candidates:
    """Pairs of rows of a sample, each standing for `weight` pairs of the whole input."""

    features: Mapping[str, Feature]
    left: np.ndarray
    right: np.ndarray
    weight: np.ndarray

    def where(self, keep: np.ndarray) -> "Candidates":
        return Candidates(self.features, self.left[keep], self.right[keep], self.weight[keep])


def in_canonical_order(records: pa.Table) -> pa.Table:
    """The rows in an order that looks random and depends on their values alone."""
    return records.take(np.argsort(hash_rows(records), kind="stable"))


def candidates_within(model: Model, sample: Sample) -> Candidates:
    left, right = _pairs(key_matrix(model, sample.features, sample.size), model.max_block_size)
    return Candidates(sample.features, left, right, np.ones(len(left)))


def sample_candidates(model: Model, data: TrainingData, uniform: Sample, limit: int) -> Candidates:
    """Candidates from whole blocks, since a uniform sample seldom holds both records of a match."""
    lottery = _BlockLottery(model, _oversized_keys(model, key_matrix(model, uniform.features, uniform.size)))
    records = in_canonical_order(data.smallest(lottery, limit).select(list(model.fields)))
    features = derive_features(model.fields, records)
    tickets = lottery.tickets(features, records.num_rows)
    # The block with the last ticket drawn may be cut short, so only those before it are used.
    cutoff = tickets.min(axis=1, initial=_NO_KEY).max()
    left, right = _pairs(np.where(tickets < cutoff, tickets, np.uint64(0)), model.max_block_size)
    shared = np.zeros(len(left))
    for column in tickets.T:
        shared += (column[left] == column[right]) & (column[left] != _NO_KEY)
    drawn = 1 - (1 - float(cutoff) / 2**64) ** np.maximum(shared, 1)
    return Candidates(features, left, right, 1 / drawn)


@dataclass(frozen=True)
class _BlockLottery:
    """Gives each block a ticket, and each record the smallest ticket of its blocks."""

    model: Model
    oversized: np.ndarray

    def __call__(self, batch: pa.RecordBatch) -> np.ndarray:
        tickets = self.tickets(derive_features(self.model.fields, batch), batch.num_rows)
        return (tickets.min(axis=1, initial=_NO_KEY) >> np.uint64(1)).astype(np.int64)

    def tickets(self, features: Mapping[str, Feature], count: int) -> np.ndarray:
        keys = key_matrix(self.model, features, count)
        return np.where((keys == 0) | np.isin(keys, self.oversized), _NO_KEY, mix(keys))


def _oversized_keys(model: Model, keys: np.ndarray) -> np.ndarray:
    distinct, sizes = np.unique(keys, return_counts=True)
    return distinct[is_oversized(sizes, model.records / len(keys), model.max_block_size)]


def _pairs(keys: np.ndarray, max_size: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs of rows that share a key."""
    rows, columns = np.nonzero(keys)
    order = np.argsort(keys[rows, columns], kind="stable")
    rows, flat = rows[order], keys[rows, columns][order]
    codes = [rows[one] * len(keys) + rows[other] for one, other in pairs_in_blocks(flat, max_size)]
    ordered = np.sort(np.concatenate([np.empty(0, np.int64), *codes]))
    left, right = np.divmod(ordered[block_bounds(ordered)[0]], len(keys))
    return left[left != right], right[left != right]
