"""Unsupervised training, from records and settings to a frozen model."""

from dataclasses import dataclass

import numpy as np

from idr_spark.config.modeling import Effort, ModelingSettings
from idr_spark.errors import ModelError
from idr_spark.modeling.blocking import hash_parts
from idr_spark.modeling.features import derive_features
from idr_spark.modeling.model import KeyPart, Model
from idr_spark.modeling.passes import ComparedPairs, Trainer
from idr_spark.modeling.rule_choice import RuleChooser
from idr_spark.modeling.sampling import (
    Candidates,
    Sample,
    TrainingData,
    candidates_within,
    in_canonical_order,
    sample_candidates,
)
from idr_spark.modeling.specification import open_minded, specify, starting_model

SAMPLE_LIMIT = 60_000
_TRAINING_COMPARISONS = 28_000_000  # pairs times features; this bounds time and memory
_TRAINING_RULES = 24
_KNOWN_MATCHES = 15_000
_ENOUGH_MATCHES = 100


@dataclass(frozen=True)
class _Search:
    pairs_per_record: float
    rules: int
    max_block_size: int
    smallest_gain: float  # the share of matches that a further rule must add


_SEARCHES: dict[Effort, _Search] = {
    "low": _Search(10, 5, 200, 0.002),
    "medium": _Search(40, 16, 500, 0.0003),
    "high": _Search(100, 30, 1000, 0.00005),
}
# The number of passes, and of EM iterations in each.
_PASSES: dict[Effort, tuple[int, int]] = {"low": (1, 2), "medium": (3, 6), "high": (6, 10)}


def train(data: TrainingData, settings: ModelingSettings, sample_limit: int = SAMPLE_LIMIT) -> Model:
    """Train a model. The same records and settings give the same model, in any order of rows."""
    total = data.count()
    if total < 2:
        raise ModelError(f"Training needs at least two records, and the sources have {total}.")
    records = data.uniform(sample_limit)
    specification = specify(records, settings)
    records = in_canonical_order(records.select(list(specification.fields)))
    sample = Sample(derive_features(specification.fields, records), records.num_rows)
    search = _SEARCHES[settings.model_quality]
    model = starting_model(specification, sample.features, total, search.max_block_size)
    trainer = Trainer(model, sample)
    model = open_minded(trainer.recount(model, sample.identical_rows()))

    budget = settings.pairs_per_record or search.pairs_per_record
    chooser = RuleChooser(model, sample.features, budget)
    affordable = min(_TRAINING_COMPARISONS / len(model.comparisons) / sample.size, 100)
    wide = chooser.choose(affordable, _TRAINING_RULES, _SEARCHES["high"].smallest_gain)
    model = model.model_copy(update={"blocking_rules": wide})
    within_sample = pairs = ComparedPairs(candidates_within(model, sample))
    if total > sample.size:
        pairs = ComparedPairs(sample_candidates(model, data, sample, sample_limit))

    passes, iterations = _PASSES[settings.model_passes]
    for _ in range(passes):
        model = trainer.refine(model, pairs, iterations)
        model = trainer.recount(model, trainer.link(model, within_sample))
    model = trainer.refine(model, pairs, iterations)

    scores = pairs.scores(model)
    matches = pairs.candidates.where(scores >= 0.5)
    rules = chooser.choose(
        budget, search.rules, search.smallest_gain, _agreement(model, matches, chooser.parts)
    )
    update = {"blocking_rules": rules, "pairs_per_record": chooser.cost(rules)}
    return model.model_copy(
        update=update | {"strong_threshold": _strong_threshold(matches, scores[scores >= 0.5])}
    )


def _partner_counts(matches: Candidates) -> np.ndarray:
    """How many matches each end of each match has, as two rows."""
    ends = np.stack([matches.left, matches.right])
    return np.bincount(ends.ravel())[ends]


def _strong_threshold(matches: Candidates, scores: np.ndarray) -> float:
    """The larger the entities, the more a wrong link costs and the less a missed one."""
    if not len(scores):
        return 0.99
    partners = 2 * len(scores) / (1 / _partner_counts(matches)).sum()
    odds = np.clip(partners**3, 9, 99)
    # With little evidence to go on, most matches must still be strong or no cluster would form.
    reachable = max(np.quantile(scores, 0.3), 0.6) if len(scores) >= _ENOUGH_MATCHES else 1
    return round(float(min(odds / (1 + odds), reachable)), 3)


def _agreement(model: Model, matches: Candidates, parts: list[KeyPart]) -> np.ndarray | None:
    """For a sample of the matches, whether each agrees on each key part."""
    if not len(matches.left):
        return None
    # A match counts for more when it is one of a record's few ways into its entity.
    worth = matches.weight / _partner_counts(matches).min(axis=0)
    drawn = np.random.default_rng(0).choice(
        len(worth), min(len(worth), _KNOWN_MATCHES), p=worth / worth.sum()
    )
    hashes = hash_parts(model, matches.features, parts)
    left, right = matches.left[drawn], matches.right[drawn]
    return np.array(
        [(hashes[part][left] == hashes[part][right]) & (hashes[part][left] != 0) for part in parts]
    )
