"""What unrelated records have in common by chance: value frequencies and the u probabilities."""

import numpy as np

from idr_spark.modeling.features import IDENTIFIER_KINDS, Feature
from idr_spark.modeling.levels import Level
from idr_spark.modeling.model import Comparison, Frequencies

# A value is listed when this many entities hold it, however many records each has. A way of reaching
# someone needs more holders than a household has.
MIN_HOLDERS = 3
MIN_HOLDERS_OF_IDENTIFIER = 8
MAX_LISTED = 5_000
_RAREST = 0.02  # of one other holder in the whole input


def count_frequencies(feature: Feature, entities: np.ndarray, population: int) -> tuple[Frequencies, float]:
    """A feature's frequencies, and the chance that two entities agree on it. `entities` labels the rows."""
    values = feature.values
    is_identifier = feature.kind in IDENTIFIER_KINDS
    encoded = values.drop_null().dictionary_encode()
    codes = encoded.indices.to_numpy().astype(np.int64)
    entities = entities[values.is_valid().to_numpy(zero_copy_only=False)]
    _, entity_of_row, entity_sizes = np.unique(entities, return_inverse=True, return_counts=True)
    count = len(entity_sizes)
    records = np.bincount(codes)
    holders = np.bincount(np.unique(codes * count + entity_of_row) // count)
    listed = np.argsort(-holders, kind="stable")[:MAX_LISTED]
    listed = listed[holders[listed] >= (MIN_HOLDERS_OF_IDENTIFIER if is_identifier else MIN_HOLDERS)]
    unlisted = np.ones(len(holders), bool)
    unlisted[listed] = False
    other_holders = records * (holders - 1)
    rare = float(other_holders[unlisted].sum() + 1) / float(records[unlisted].sum() + 1) / count
    rare = max(rare, _RAREST / population)
    common = dict(zip(encoded.dictionary.take(listed).to_pylist(), holders[listed].tolist(), strict=True))
    agreement = max(other_holders.sum() / records.sum() / count, rare)
    return Frequencies(entities=count, rare=rare, common=common), float(agreement)


def chance_of_levels(comparison: Comparison, random_levels: np.ndarray, agreement: float) -> dict[str, float]:
    """u for each of the comparison's levels, from its levels over random pairs of entities."""
    counts = np.bincount(random_levels, minlength=len(Level))
    compared = counts[Level.DIFFERENT :].sum()
    # A level too rare for the random pairs is taken to be a few times as likely as agreement.
    unseen = min(20 * agreement, 0.2)
    chances = np.maximum(counts / (compared + 1), (counts + 1) / (compared + 1 / unseen))
    u = {name: float(chances[Level[name.upper()]]) for name in comparison.m}
    return u | {"exact": agreement}
