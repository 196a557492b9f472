"""Choosing the blocking rules that find the most matches within a budget of pairs."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from idr_spark.modeling.blocking import block_bounds, hash_parts, rule_keys
from idr_spark.modeling.features import HOME_KINDS, Feature, Kind
from idr_spark.modeling.model import BlockingRule, KeyPart, Model, Part

_PARTS: dict[Kind, tuple[Part, ...]] = {
    "first_name": ("start", "initial"),
    "last_name": ("start", "end"),
    "company": ("first_word", "start", "end"),
    "address": ("start",),
    "postcode": ("start",),
    "date": ("year", "day"),
    "email": ("mailbox",),
    "text": ("start",),
}
_MAX_FEATURES = 14  # the number of possible rules grows with the cube of this
_IMAGINED_MATCHES = 3_000
_KEY_COST = 1.0  # shuffling a record once more costs about as much as scoring this many pairs
_MANY_PAIRS = 2_000_000  # a rule that adds more than these must gain more, in proportion
_CHEAP = 1.0  # pairs per record; a rule below this is not worth narrowing


class RuleChooser:
    """Prices possible rules on a uniform sample, then picks among them."""

    def __init__(self, model: Model, features: Mapping[str, Feature], budget: float) -> None:
        self._model = model
        self.parts = _possible_parts(model, features)
        self._hashes = hash_parts(model, features, self.parts)
        self._prices: dict[BlockingRule, tuple[float, float]] = {}
        self._explore(budget)

    def cost(self, rules: tuple[BlockingRule, ...]) -> float:
        """Pairs per record over the whole input, a pair counting once for each block that it is in."""
        return sum(self._prices[rule][0] for rule in rules)

    def choose(
        self, budget: float, limit: int, smallest_gain: float, matches: np.ndarray | None = None
    ) -> tuple[BlockingRule, ...]:
        """Greedy set cover. `matches` has a row per part: whether each known match agrees on it."""
        agreement, worth = self._targets(matches)
        rules = list(self._prices)
        if not rules:
            return ()
        rows = {part: row for row, part in enumerate(self.parts)}
        covers = np.array([agreement[[rows[part] for part in rule]].all(axis=0) for rule in rules])
        costs, reach = np.array(list(self._prices.values())).T
        chosen: list[int] = []
        while len(chosen) < limit:
            left = budget - costs[chosen].sum()
            gains = np.einsum("rp,p->r", covers, worth) * reach * (costs <= left)
            gains[chosen] = 0
            gains[gains < smallest_gain * np.maximum(costs * self._model.records / _MANY_PAIRS, 1)] = 0
            if not gains.any():
                break
            # A rule uses up one of the remaining places as well as its pairs.
            place = max(_KEY_COST, 0.4 * left / (limit - len(chosen)))
            chosen.append(int(np.argmax(gains / (costs + place))))
            worth = worth * np.where(covers[chosen[-1]], 1 - reach[chosen[-1]], 1)
            covers, worth = covers[:, worth > 0], worth[worth > 0]
        return tuple(rules[index] for index in chosen)

    def _explore(self, budget: float) -> None:
        """Price single parts, then narrow those that are dear with further parts."""
        dear: set[BlockingRule] = {()}
        whole = [part for part in self.parts if part.part == "whole"]
        for size in (1, 2, 3, 4):
            for rule in combinations(self.parts if size < 4 else whole, size):
                if _is_redundant(rule) or not all(sub in dear for sub in combinations(rule, size - 1)):
                    continue
                cost, reach = self._price(rule)
                if cost <= budget and reach > 0:
                    self._prices[rule] = (cost, reach)
                if cost > (_CHEAP if size == 1 else budget / 8) or 0 <= reach < 0.9:
                    dear.add(rule)

    def _price(self, rule: BlockingRule) -> tuple[float, float]:
        """Pairs per record, and the share of keyed records whose block is small enough (-1: none)."""
        keys = rule_keys(rule, self._hashes)
        _, sizes = block_bounds(np.sort(keys[keys != 0]))
        if not len(sizes):
            return 0.0, -1.0
        scale = self._model.records / len(keys)
        kept = sizes[~is_oversized(sizes, scale, self._model.max_block_size)]
        return float((kept * (kept - 1)).sum() / 2 * scale / len(keys)), float(kept.sum() / sizes.sum())

    def _targets(self, matches: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Known matches plus imagined ones, which stand for the errors that training did not meet."""
        imagined = self._imagine_matches()
        if matches is None:
            matches = imagined[:, :0]
        imagined_worth = (50 + matches.shape[1] / 30) / imagined.shape[1]
        worth = np.concatenate([np.ones(matches.shape[1]), np.full(imagined.shape[1], imagined_worth)])
        return np.hstack([matches, imagined]), worth / worth.sum()

    def _imagine_matches(self) -> np.ndarray:
        random = np.random.default_rng(0)
        shape = _IMAGINED_MATCHES
        one, other = random.integers(len(self._hashes[self.parts[0]]), size=(2, shape))
        moved = random.random(shape) < 0.15
        damage = {}
        for comparison in self._model.comparisons:
            damage[comparison.name] = random.random(shape) + (moved & (comparison.kind in HOME_KINDS))
            if comparison.kind in ("category", "text"):
                damage[comparison.name] += 0.3  # may well describe the record and not the entity
        agreement = []
        for part in self.parts:
            survives = (damage[part.feature] < 0.9) & (random.random(shape) < 0.5) & (part.part != "whole")
            present = (self._hashes[part][one] != 0) & (self._hashes[part][other] != 0)
            agreement.append(present & ((damage[part.feature] < 0.7) | survives))
        return np.array(agreement)


def is_oversized(sampled_sizes: np.ndarray, scale: float, max_size: int) -> np.ndarray:
    """Whether blocks of these sizes in a sample are surely over the limit in the whole input."""
    margin = 0 if scale == 1 else 2 * np.sqrt(sampled_sizes)
    return (sampled_sizes - margin) * scale > max_size


def _possible_parts(model: Model, features: Mapping[str, Feature]) -> list[KeyPart]:
    def usefulness(name: str, kind: Kind, chance: float) -> float:
        values = features[name].values
        filled = 1 - values.null_count / len(values)
        return filled * min(-np.log2(chance), 10) * (0.5 if kind in ("text", "category") else 1)

    ranked = sorted(model.comparisons, key=lambda c: -usefulness(c.name, c.kind, c.u["exact"]))
    return [
        KeyPart(feature=comparison.name, part=part)
        for comparison in ranked[:_MAX_FEATURES]
        for part in ("whole", *_PARTS.get(comparison.kind, ()))
    ]


def _is_redundant(rule: BlockingRule) -> bool:
    """Two parts of one feature add nothing; longer rules may cut only one of their features short."""
    cut = sum(part.part != "whole" for part in rule)
    return len({part.feature for part in rule}) < len(rule) or (len(rule) > 2 and cut > 1)
