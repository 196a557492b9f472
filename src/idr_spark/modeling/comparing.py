"""Pairs of records to a level and a value frequency for each feature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.modeling.arrays import as_mask
from idr_spark.modeling.features import Feature
from idr_spark.modeling.hashing import hash_strings
from idr_spark.modeling.levels import Level, grade
from idr_spark.modeling.model import Comparison, Frequencies
from idr_spark.values.dates import is_impossible
from idr_spark.values.series import from_arrow


class Values(NamedTuple):
    """One feature of many records, as parallel arrays."""

    text: np.ndarray
    hashes: np.ndarray  # 0 where the value is missing
    lengths: np.ndarray
    frequency: np.ndarray
    impossible: np.ndarray


@dataclass(frozen=True)
class Outcomes:
    """Arrays with a row per comparison and a column per pair."""

    levels: np.ndarray
    frequency: np.ndarray  # of the commoner of the two values

    def take(self, pairs: np.ndarray) -> "Outcomes":
        return Outcomes(self.levels.take(pairs, axis=1), self.frequency.take(pairs, axis=1))


class Comparer:
    """Compares any pairs among a fixed set of records."""

    def __init__(self, comparisons: Sequence[Comparison], features: Mapping[str, Feature]) -> None:
        self._comparisons = comparisons
        tables = {c.name: c.frequencies for c in comparisons}
        self._values = {c.name: _index(c, features, tables) for c in comparisons}
        # A feature's values followed by its partner's: a swap is then an offset in the row number.
        self._extended = {
            c.name: Values(
                *map(np.concatenate, zip(self._values[c.name], self._values[c.partner], strict=True))
            )
            for c in comparisons
            if c.partner
        }

    def compare(self, left: np.ndarray, right: np.ndarray, levels: np.ndarray | None = None) -> Outcomes:
        """Compare rows `left` with rows `right`. Known `levels` leave only the frequencies to look up."""
        shape = (len(self._comparisons), len(left))
        outcomes = Outcomes(np.empty(shape, np.int8) if levels is None else levels, np.empty(shape))
        for index, comparison in enumerate(self._comparisons):
            values = self._extended.get(comparison.name, self._values[comparison.name])
            one, other = self._aligned(comparison, left, right)
            outcomes.frequency[index] = np.maximum(values.frequency[one], values.frequency[other])
            if levels is None:
                outcomes.levels[index] = _levels(comparison, values, one, other)
        return outcomes

    def _aligned(self, comparison: Comparison, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
        if not comparison.partner:
            return left, right
        first, second = (self._values[name] for name in sorted([comparison.name, comparison.partner]))
        swap_left, swap_right = _find_swaps(first, second, left, right)
        return left + swap_left * len(first.hashes), right + swap_right * len(first.hashes)


def _index(
    comparison: Comparison, features: Mapping[str, Feature], tables: Mapping[str, Frequencies]
) -> Values:
    encoded = pc.fill_null(features[comparison.name].values, "").dictionary_encode()
    distinct, rows = encoded.dictionary, encoded.indices.to_numpy()
    frequency = _chances(distinct, comparison.frequencies)[rows]
    if comparison.partner:
        # A common surname is no rarity for standing in the first name's column, least of all on its own.
        misplaced = np.where(as_mask(features[comparison.partner].values.is_null()), 0.5, 0.05)
        frequency = np.maximum(frequency, misplaced * _chances(distinct, tables[comparison.partner])[rows])
    text, lengths = distinct.to_numpy(zero_copy_only=False), pc.utf8_length(distinct).to_numpy()
    is_date = comparison.kind == "date"
    impossible = is_impossible(from_arrow(distinct)).to_numpy() if is_date else np.zeros(len(distinct), bool)
    return Values(text[rows], hash_strings(distinct)[rows], lengths[rows], frequency, impossible[rows])


def _chances(values: pa.Array, frequencies: Frequencies) -> np.ndarray:
    listed = pc.index_in(frequencies.as_listed(values), pa.array(list(frequencies.common), pa.string()))
    others = np.array(list(frequencies.common.values()), float) - 1  # one holder is the record's own entity
    chances = np.append(np.maximum(others / frequencies.entities, frequencies.rare), frequencies.rare)
    return chances[pc.fill_null(listed, -1).to_numpy()]


def _find_swaps(first: Values, second: Values, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
    """Which side of each pair, if either, has its two values in each other's place."""

    def same(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (one == other) & (one != 0)

    left_1, left_2 = first.hashes[left], second.hashes[left]
    right_1, right_2 = first.hashes[right], second.hashes[right]
    down, up = same(left_1, right_2), same(left_2, right_1)
    crossed = (down | up) & ~same(left_1, right_1) & ~same(left_2, right_2)
    # The side whose values are rarer where they stand is the misplaced one; hashes break a tie.
    left_fit = down * first.frequency[left] + up * second.frequency[left]
    right_fit = up * first.frequency[right] + down * second.frequency[right]
    left_misplaced = np.where(left_fit == right_fit, left_1 < right_1, left_fit < right_fit)
    return crossed & left_misplaced, crossed & ~left_misplaced


def _levels(comparison: Comparison, values: Values, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    left_hashes, right_hashes = values.hashes[left], values.hashes[right]
    present = (left_hashes != 0) & (right_hashes != 0)
    levels = present.astype(np.int8) * np.int8(Level.EXACT)
    unequal = np.flatnonzero(present & (left_hashes != right_hashes))
    graded = (
        Level.DIFFERENT
        if comparison.exact_only
        else _grade(comparison, values, left[unequal], right[unequal])
    )
    levels[unequal] = graded
    if comparison.kind == "date":
        # An impossible date counts as missing, unless one slip of the finger explains it.
        levels[(values.impossible[left] | values.impossible[right]) & (levels != Level.TYPO)] = Level.MISSING
    return levels


def _grade(comparison: Comparison, values: Values, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # A fixed order of the two sides makes every measure symmetric.
    in_order = values.hashes[left] < values.hashes[right]
    one, other = np.where(in_order, left, right), np.where(in_order, right, left)
    lengths = np.stack([values.lengths[one], values.lengths[other]])
    return grade(comparison.kind, values.text[one], values.text[other], lengths)
