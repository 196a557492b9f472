"""Finding features that imply one another, so that the same fact does not count twice.

Strangers with the same postcode share a city, and those with similar e-mail addresses share a name.
More weakly, first names, last names and places go together in communities.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from idr_spark.modeling.comparing import Outcomes
from idr_spark.modeling.evidence import mixed, own_ratio, weigh
from idr_spark.modeling.features import HOME_KINDS, IDENTIFIER_KINDS, Feature, Kind
from idr_spark.modeling.levels import Level
from idr_spark.modeling.model import Comparison, Model

_NEIGHBOUR_PAIRS = 120_000
_SMALLEST_SHARE = 0.01
_SMALLEST_GAIN = 15.0  # in log-likelihood; chance alone seldom reaches a third of this
_PSEUDO_PAIRS = 5

# Which kinds can imply a kind; one that is not listed can be implied by any.
_IMPLIED_BY: dict[Kind, tuple[Kind, ...]] = {
    **dict.fromkeys(HOME_KINDS, (*HOME_KINDS, "phone", "text")),
    "place": (*HOME_KINDS, "phone", "text", "first_name", "last_name"),
    "first_name": ("email", "text", "first_name", "last_name"),
    "last_name": ("email", "text", "first_name", "last_name", *HOME_KINDS),
    "middle_name": ("email", "first_name", "last_name"),
    "company": ("email", "text", "company"),
    "date": ("date", "id"),
    "email": ("email", "text"),
    "phone": ("phone",),
    "id": ("id",),
}


def neighbour_pairs(
    model: Model, features: Mapping[str, Feature]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows that lie near each other in one feature's order: left, right, and the index of that feature."""
    random = np.random.default_rng(0)
    found = []
    for index, comparison in enumerate(model.comparisons):
        values = features[comparison.name].values
        order = pc.sort_indices(values).to_numpy()[: len(values) - values.null_count].astype(np.int64)
        count = _NEIGHBOUR_PAIRS // len(model.comparisons)
        start, step = random.integers(len(order), size=count), (2 ** random.uniform(0, 6, count)).astype(int)
        start, step = np.divmod(np.unique((start * 64 + step)[start + step < len(order)]), 64)
        found.append(np.stack([order[start], order[start + step], np.full(len(start), index)]))
    left, right, sorted_by = np.hstack(found)
    return left, right, sorted_by


def find_dependence(model: Model, outcomes: Outcomes, sorted_by: np.ndarray) -> Model:
    """The model with each feature discounted by the finer feature that explains it best."""
    strangers = 1 / weigh(_with_names_independent(model), outcomes).total
    comparisons = []
    for row, comparison in enumerate(model.comparisons):
        ratio = own_ratio(comparison, outcomes.levels[row], outcomes.frequency[row])
        best_gain = _SMALLEST_GAIN
        update: dict[str, object] = {"implied_by": None, "implied_share": {}}
        for finer_row, finer in enumerate(model.comparisons):
            if not _can_imply(finer, comparison):
                continue
            pairs = np.flatnonzero((sorted_by == finer_row) & (outcomes.levels[row] != Level.MISSING))
            if finer.kind in IDENTIFIER_KINDS and comparison.kind not in HOME_KINDS:
                # Those who share an identifier outright are a match or a household, not strangers.
                pairs = pairs[outcomes.levels[finer_row, pairs] != Level.EXACT]
            gain, shares = _fit_shares(outcomes.levels[finer_row, pairs], ratio[pairs], strangers[pairs])
            if gain > best_gain:
                best_gain, update = gain, {"implied_by": finer.name, "implied_share": shares}
        comparisons.append(comparison.model_copy(update=update))
    return model.model_copy(update={"comparisons": tuple(comparisons)})


def _with_names_independent(model: Model) -> Model:
    """Discounting a name makes matches look like strangers who share it, which would discount it further."""
    comparisons = [
        c if c.kind in (*HOME_KINDS, "category") else c.model_copy(update={"implied_by": None})
        for c in model.comparisons
    ]
    return model.model_copy(update={"comparisons": tuple(comparisons)})


def _can_imply(finer: Comparison, coarser: Comparison) -> bool:
    is_finer = (finer.u["exact"], finer.name) < (coarser.u["exact"], coarser.name)
    return is_finer and finer.kind in _IMPLIED_BY.get(coarser.kind, (finer.kind,))


def _fit_shares(levels: np.ndarray, ratio: np.ndarray, weight: np.ndarray) -> tuple[float, dict[str, float]]:
    """For each level of the finer feature, the share of strangers that look like matches on the other."""
    totals = np.bincount(levels, weight, len(Level)) + _PSEUDO_PAIRS
    shares = np.full(len(Level), 0.3)
    for _ in range(12):
        sharing = shares[levels] * ratio / mixed(ratio, shares[levels])
        shares = np.bincount(levels, weight * sharing, len(Level)) / totals
    shares[: Level.FAINT] = 0
    shares[shares < _SMALLEST_SHARE] = 0
    gain = float((weight * np.log(mixed(ratio, shares[levels]))).sum())
    return gain, {level.name.lower(): float(shares[level]) for level in Level if shares[level]}
