"""Blocking keys, and the pairs within blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.modeling.arrays import part_of, replace
from idr_spark.modeling.features import Feature, Records, derive_features
from idr_spark.modeling.hashing import hash_strings, mix
from idr_spark.modeling.model import BlockingRule, KeyPart, Model, Part
from idr_spark.values.emails import mailbox

PAIRS_PER_CHUNK = 100_000

_SLICES: dict[Part, tuple[int, ...]] = {
    "initial": (0, 1),
    "start": (0, 3),
    "end": (-4,),
    "year": (0, 4),
    "day": (4, 8),
}

PartHashes = Mapping[KeyPart, np.ndarray]


def blocking_keys(model: Model, batch: Records) -> pa.ListArray:
    """Each record's distinct int64 keys. Records that share a key are compared."""
    keys = np.sort(key_matrix(model, derive_features(model.fields, batch), batch.num_rows), axis=1)
    keep = keys != 0
    keep[:, 1:] &= keys[:, 1:] != keys[:, :-1]
    offsets = np.concatenate([[0], np.cumsum(keep.sum(axis=1))])
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pa.array(keys[keep].view(np.int64)))


def key_matrix(model: Model, features: Mapping[str, Feature], count: int) -> np.ndarray:
    """A row per record and a column per rule; 0 where the record lacks a part of the rule."""
    hashes = hash_parts(model, features, {part for rule in model.blocking_rules for part in rule})
    keys = np.zeros((count, len(model.blocking_rules)), np.uint64)
    for column, rule in enumerate(model.blocking_rules):
        keys[:, column] = rule_keys(rule, hashes)
    return keys


def hash_parts(model: Model, features: Mapping[str, Feature], parts: Iterable[KeyPart]) -> PartHashes:
    # Partners share a salt, so a first name in the surname column still lands in the right block.
    families = {c.name: min(c.name, c.partner or c.name) for c in model.comparisons}
    hashes = {}
    for part in parts:
        salt = hash_strings(pa.array([f"{families[part.feature]}/{part.part}"]))
        plain = hash_strings(_cut(features[part.feature].values, part.part))
        hashes[part] = np.where(plain != 0, mix(plain ^ salt), np.uint64(0))
    return hashes


def rule_keys(rule: BlockingRule, hashes: PartHashes) -> np.ndarray:
    parts: Sequence[np.ndarray] = [hashes[part] for part in rule]
    complete = np.logical_and.reduce([part != 0 for part in parts])
    return np.where(complete, mix(np.add.reduce(parts)), np.uint64(0))


def block_bounds(sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and size of each run of equal keys."""
    is_start = np.ones(len(sorted_keys), bool)
    is_start[1:] = sorted_keys[1:] != sorted_keys[:-1]
    starts = np.flatnonzero(is_start)
    return starts, np.diff(starts, append=len(sorted_keys))


def pairs_in_blocks(sorted_keys: np.ndarray, max_size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The positions of all pairs with equal keys, in chunks of bounded size."""
    starts, sizes = block_bounds(sorted_keys)
    later = np.repeat(starts + sizes, sizes) - np.arange(len(sorted_keys)) - 1
    later[np.repeat(sizes > max_size, sizes)] = 0
    positions = np.flatnonzero(later)
    chunk_starts, chunk_sizes = block_bounds(np.cumsum(later[positions]) // PAIRS_PER_CHUNK)
    for start, size in zip(chunk_starts, chunk_sizes, strict=True):
        chunk = positions[start : start + size]
        counts = later[chunk]
        left = np.repeat(chunk, counts)
        yield left, left + 1 + np.arange(len(left)) - np.repeat(np.cumsum(counts) - counts, counts)


def _cut(values: pa.Array, part: Part) -> pa.Array:
    if part == "mailbox":
        return part_of(values, mailbox)
    if part == "first_word":
        return replace(values, r" .*")
    unspaced = pc.replace_substring(values, " ", "")
    return unspaced if part == "whole" else pc.utf8_slice_codeunits(unspaced, *_SLICES[part])
