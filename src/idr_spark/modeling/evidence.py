"""From compared pairs to match probabilities.

A pair is one of four things: a match, a match across a change of address, two members of a household, or
two strangers. Only multiplication, division and square roots are used, which IEEE 754 rounds exactly, so a
score has the same bits on every machine and in every batch.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from idr_spark.modeling.comparing import Outcomes
from idr_spark.modeling.features import HOME_KINDS
from idr_spark.modeling.levels import Level
from idr_spark.modeling.model import Comparison, Model

_LARGEST_ODDS = 1e200


@dataclass(frozen=True)
class Odds:
    """For each pair, the odds of each explanation against that of two strangers."""

    stayed: np.ndarray
    moved: np.ndarray
    household: np.ndarray

    @property
    def total(self) -> np.ndarray:
        return 1 + self.stayed + self.moved + self.household

    @property
    def match_probability(self) -> np.ndarray:
        return (self.stayed + self.moved) / self.total


def by_level(table: Mapping[str, float], default: float) -> np.ndarray:
    return np.array([table.get(level.name.lower(), default) for level in Level])


def own_ratio(comparison: Comparison, levels: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """m/u for each pair, raised for rare values and lowered for common ones."""
    ratio = (by_level(comparison.m, 1.0) / by_level(comparison.u, 1.0))[levels]
    alike = np.flatnonzero(levels >= Level.CLOSE)
    rarity = comparison.u["exact"] / frequency[alike]
    # A near miss is never better evidence than agreement on the commoner value.
    exact = comparison.m["exact"] / frequency[alike]
    near = np.minimum(ratio[alike] * np.sqrt(rarity), exact)
    ratio[alike] = np.where(levels[alike] == Level.EXACT, exact, near)
    return ratio


def ratios(model: Model, outcomes: Outcomes) -> np.ndarray:
    """Each comparison's likelihood ratio for each pair, less what a finer feature already implies."""
    rows = {comparison.name: row for row, comparison in enumerate(model.comparisons)}
    result = np.empty(outcomes.levels.shape)
    for row, comparison in enumerate(model.comparisons):
        ratio = own_ratio(comparison, outcomes.levels[row], outcomes.frequency[row])
        if comparison.implied_by:
            share = by_level(comparison.implied_share, 0.0)[outcomes.levels[rows[comparison.implied_by]]]
            ratio /= mixed(ratio, share)
        result[row] = ratio
    return result


def mixed(ratio: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """The likelihood ratio of pairs that hold the same true value with chance `share`."""
    return 1 + share * (ratio - 1)


def weigh(model: Model, outcomes: Outcomes, pair_ratios: np.ndarray | None = None) -> Odds:
    pair_ratios = ratios(model, outcomes) if pair_ratios is None else pair_ratios
    count = pair_ratios.shape[1]
    person, home, household = np.full(count, model.match_prior), np.ones(count), np.ones(count)
    for comparison, ratio, levels in zip(model.comparisons, pair_ratios, outcomes.levels, strict=True):
        _multiply(home if comparison.kind in HOME_KINDS else person, ratio)
        if comparison.household_share:
            _multiply(household, mixed(ratio, comparison.household_share))
        if comparison.must_agree:
            person[(levels != Level.MISSING) & (levels < Level.PARTIAL)] = 0
    stayed = person * (1 - model.moved_share)
    _multiply(stayed, np.minimum(home, 1e100))
    return Odds(stayed, person * model.moved_share, household * model.household_prior)


def _multiply(product: np.ndarray, factor: np.ndarray) -> None:
    np.minimum(product * factor, _LARGEST_ODDS, out=product)
