"""Expectation-maximisation of the m probabilities and the priors, with u held fixed.

Pairs outside the candidates count as strangers, so the priors are those of the whole input and the choice
of blocking rules needs no correction.
"""

import numpy as np

from idr_spark.modeling.comparing import Outcomes
from idr_spark.modeling.evidence import mixed, ratios, weigh
from idr_spark.modeling.features import HOME_KINDS, Kind
from idr_spark.modeling.levels import Level
from idr_spark.modeling.model import Comparison, Model

_PSEUDO_PAIRS = 10  # the weight of the starting values, which keeps unseen levels finite
_MAX_PAIRS = 80_000
# If more than this share of the "matches" differed, they would be neighbours, relatives or namesakes.
_MOST_NAME_CHANGES = 0.2
_MOST_CHANGES: dict[Kind, float] = {"last_name": _MOST_NAME_CHANGES, "address": 0.4, "postcode": 0.4}

_GRADED = {"different": 0.06, "faint": 0.02, "loose": 0.02, "partial": 0.02, "close": 0.03, "typo": 0.1}
_CHANGEABLE = _GRADED | {"different": 0.25}
_STARTING_M: dict[Kind, dict[str, float]] = {
    "first_name": _GRADED | {"different": 0.02, "faint": 0.01},
    "house_number": {"different": 0.1, "loose": 0.03, "partial": 0.03},
    "category": {"different": 0.2},
    "date_part": {"different": 0.1},
    "email": _CHANGEABLE,
    "phone": _CHANGEABLE,
    "text": _CHANGEABLE,
}


def starting_m(kind: Kind, exact_only: bool) -> dict[str, float]:
    inexact = _STARTING_M.get(kind, _GRADED)
    if exact_only:
        inexact = {"different": sum(inexact.values())}
    return inexact | {"exact": 1 - sum(inexact.values())}


def share_range(kind: Kind, names_entity: bool) -> tuple[float, float, float]:
    """The least, the starting and the largest chance that a household shares a feature."""
    if kind in HOME_KINDS:
        return 0.9, 0.99, 0.999
    if names_entity:
        return 0.0, 0.0, 0.0
    if kind in ("date", "date_part", "middle_name"):
        return 0.001, 0.01, 0.05  # twins
    return (0.001, 0.05, 0.999) if kind == "id" else (0.001, 0.5, 0.999)


def all_pairs(records: int) -> float:
    return max(records * (records - 1) / 2, 1)


def estimate(model: Model, outcomes: Outcomes, weight: np.ndarray, iterations: int) -> Model:
    """The model after some iterations over candidate pairs that each stand for `weight` pairs."""
    kept, boost = _thin(model, outcomes)
    outcomes, unit = outcomes.take(kept), float(np.median(weight)) if len(weight) else 1.0
    weight = weight[kept] * boost
    for _ in range(iterations):
        model = _iterate(model, outcomes, weight, _PSEUDO_PAIRS * unit)
    return model


def _thin(model: Model, outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    """A subsample that favours plausible pairs, and how many pairs each stands for."""
    chance = np.clip(10 * (1 - 1 / weigh(model, outcomes).total), 0.03, 1)
    chance *= min(1, _MAX_PAIRS / max(chance.sum(), 1))
    kept = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
    return kept, 1 / chance[kept]


def _iterate(model: Model, outcomes: Outcomes, weight: np.ndarray, pseudo: float) -> Model:
    pair_ratios = ratios(model, outcomes)
    odds = weigh(model, outcomes, pair_ratios)
    scale = weight / odds.total
    stayed, moved, household = odds.stayed * scale, odds.moved * scale, odds.household * scale
    comparisons = []
    for comparison, levels, ratio in zip(model.comparisons, outcomes.levels, pair_ratios, strict=True):
        matches = stayed if comparison.kind in HOME_KINDS else stayed + moved
        m = _updated_m(comparison, np.bincount(levels, matches, len(Level)), pseudo)
        share = _updated_share(comparison, ratio, household * (levels != Level.MISSING), pseudo)
        comparisons.append(comparison.model_copy(update={"m": m, "household_share": share}))
    movers = float(min(moved.sum(), stayed.sum()))  # more than that are namesakes
    found, pairs = float(stayed.sum()) + movers, all_pairs(model.records)
    moved_share = (movers + 0.05 * pseudo) / (found + pseudo)
    # The floors let a model trained on clean data recognise what arrives later.
    floor = 0.5 + model.records / 10_000
    update = {
        "comparisons": tuple(comparisons),
        "match_prior": min(max(found, floor) / pairs, 0.5),
        "household_prior": model.household_prior and min(max(float(household.sum()), floor) / pairs, 0.5),
        "moved_share": model.moved_share and moved_share,
    }
    return model.model_copy(update=update)


def _updated_m(comparison: Comparison, counts: np.ndarray, pseudo: float) -> dict[str, float]:
    start = starting_m(comparison.kind, comparison.exact_only)
    mass = {name: float(counts[Level[name.upper()]]) + pseudo * start[name] for name in start}
    most = _MOST_NAME_CHANGES if comparison.names_entity else _MOST_CHANGES.get(comparison.kind)
    if most:
        alike = sum(mass.values()) - mass["different"]
        mass["different"] = min(mass["different"], alike * most / (1 - most))
    total = sum(mass.values())
    m = {name: value / total for name, value in mass.items()}
    # Where hardly any pair disagrees so far, the starting value would make disagreement count for a match.
    return m | {"different": min(m["different"], comparison.u["different"])}


def _updated_share(comparison: Comparison, ratio: np.ndarray, household: np.ndarray, pseudo: float) -> float:
    least, start, largest = share_range(comparison.kind, comparison.names_entity)
    sharing = comparison.household_share * ratio / mixed(ratio, comparison.household_share)
    share = ((sharing * household).sum() + start * pseudo) / (household.sum() + pseudo)
    return float(np.clip(share, least, largest))
