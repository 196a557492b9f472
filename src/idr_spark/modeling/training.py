"""Unsupervised training, from records and settings to a frozen model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from idr_spark.config.modeling import Effort, ModelingSettings, Role
from idr_spark.errors import ModelError
from idr_spark.modeling.blocking import hash_parts
from idr_spark.modeling.chance import chance_of_levels, count_frequencies
from idr_spark.modeling.comparing import Comparer, Outcomes
from idr_spark.modeling.dependence import find_dependence, neighbour_pairs
from idr_spark.modeling.estimation import all_pairs, estimate, naming_kind, share_range, starting_m
from idr_spark.modeling.evidence import weigh
from idr_spark.modeling.features import HOME_KINDS, Feature, derive_features, find_partners
from idr_spark.modeling.instructions import ask_for_change
from idr_spark.modeling.model import Comparison, KeyPart, Model, SpecificationChange
from idr_spark.modeling.roles import infer_roles
from idr_spark.modeling.rule_choice import RuleChooser
from idr_spark.modeling.sampling import (
    Candidates,
    TrainingData,
    candidates_within,
    in_canonical_order,
    sample_candidates,
)

SAMPLE_LIMIT = 60_000
_TRAINING_PAIRS = 1_200_000
_TRAINING_RULES = 24
_RANDOM_PAIRS = 100_000
_ITERATIONS_PER_PASS = 6
_KNOWN_MATCHES = 15_000


@dataclass(frozen=True)
class _Search:
    pairs_per_record: float
    rules: int
    max_block_size: int


_SEARCHES: dict[Effort, _Search] = {
    "low": _Search(10, 5, 200),
    "medium": _Search(30, 12, 500),
    "high": _Search(100, 24, 1000),
}
_PASSES: dict[Effort, int] = {"low": 1, "medium": 3, "high": 6}


def train(data: TrainingData, settings: ModelingSettings, sample_limit: int = SAMPLE_LIMIT) -> Model:
    """Train a model. The same records and settings give the same model, in any order of rows."""
    total = data.count()
    if total < 2:
        raise ModelError(f"Training needs at least two records, and the sources have {total}.")
    sample = data.uniform(sample_limit)
    fields, change = _specify(sample, settings)
    sample = in_canonical_order(sample.select(list(fields)))
    features = derive_features(fields, sample)
    search = _SEARCHES[settings.model_quality]
    budget = settings.pairs_per_record or search.pairs_per_record
    model = _starting_model(fields, features, total, search, change)
    trainer = _Trainer(model, features, sample.num_rows)
    model = trainer.recount(model, np.arange(sample.num_rows))

    training_budget = min(_TRAINING_PAIRS / sample.num_rows, 100)
    chooser = RuleChooser(model, features, max(budget, training_budget))
    model = model.model_copy(update={"blocking_rules": chooser.choose(training_budget, _TRAINING_RULES)})
    local = blocked = _Pairs(candidates_within(model, features, sample.num_rows))
    if total > sample.num_rows:
        blocked = _Pairs(sample_candidates(model, data, features, sample.num_rows, sample_limit))
    for _ in range(_PASSES[settings.model_passes]):
        model = trainer.refine(model, blocked)
        model = trainer.recount(model, _link(model, local, sample.num_rows))
    model = trainer.refine(model, blocked)

    rules = chooser.choose(budget, search.rules, _agreement_of_matches(model, blocked, chooser.parts))
    return model.model_copy(update={"blocking_rules": rules, "pairs_per_record": chooser.cost(rules)})


class _Pairs:
    """Candidates whose levels are computed once, while frequencies follow the model."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self._outcomes: Outcomes | None = None
        self._counted: list[object] = []

    def outcomes(self, model: Model) -> Outcomes:
        frequencies: list[object] = [comparison.frequencies for comparison in model.comparisons]
        if self._outcomes is None or frequencies != self._counted:
            comparer = Comparer(model.comparisons, self.candidates.features)
            levels = self._outcomes.levels if self._outcomes else None
            self._outcomes = comparer.compare(self.candidates.left, self.candidates.right, levels)
            self._counted = frequencies
        return self._outcomes


class _Trainer:
    """The two halves of a training pass, over one uniform sample."""

    def __init__(self, model: Model, features: Mapping[str, Feature], count: int) -> None:
        self._features = features
        self._random = np.random.default_rng(0).integers(count, size=(2, min(_RANDOM_PAIRS, count * count)))
        self._random_levels = Comparer(model.comparisons, features).compare(*self._random).levels
        left, right, self._sorted_by = neighbour_pairs(model, features)
        self._neighbours = _Pairs(Candidates(features, left, right, np.ones(len(left))))

    def recount(self, model: Model, entities: np.ndarray) -> Model:
        """Update what agrees by chance, counting each entity once however many records it has."""
        strangers = entities[self._random[0]] != entities[self._random[1]]
        comparisons = []
        for comparison, levels in zip(model.comparisons, self._random_levels, strict=True):
            values = self._features[comparison.name].values
            frequencies, agreement = count_frequencies(values, entities, model.records)
            u = chance_of_levels(comparison, levels[strangers], agreement)
            comparisons.append(comparison.model_copy(update={"frequencies": frequencies, "u": u}))
        return model.model_copy(update={"comparisons": tuple(comparisons)})

    def refine(self, model: Model, pairs: _Pairs) -> Model:
        """Update what matches and households look like."""
        for _ in range(2):
            model = find_dependence(model, self._neighbours.outcomes(model), self._sorted_by)
        return estimate(model, pairs.outcomes(model), pairs.candidates.weight, _ITERATIONS_PER_PASS)


def _specify(
    sample: pa.Table, settings: ModelingSettings
) -> tuple[dict[str, Role], SpecificationChange | None]:
    unknown = sorted(set(settings.fields) - set(sample.column_names) - set(settings.ignore_input_columns))
    if unknown:
        raise ModelError(f"modeling.fields names attributes that no source maps: {', '.join(unknown)}.")
    wanted = set(settings.fields or sample.column_names) - set(settings.ignore_input_columns)
    sample = in_canonical_order(sample.select(sorted(wanted)))
    fields = (
        {name: settings.fields[name] for name in sorted(wanted)} if settings.fields else infer_roles(sample)
    )
    if not settings.model_instructions:
        return fields, None
    change = ask_for_change(settings, fields, sample)
    return {name: role for name, role in (fields | change.roles).items() if name not in change.ignore}, change


def _starting_model(
    fields: dict[str, Role],
    features: Mapping[str, Feature],
    total: int,
    search: _Search,
    change: SpecificationChange | None,
) -> Model:
    kinds = {name: f.kind for name, f in features.items() if _is_filled(f)}
    if not kinds:
        raise ModelError("No field has values to compare. Map attributes and list them in modeling.fields.")
    partners, asked, present = find_partners(kinds), change or SpecificationChange(), set(kinds.values())
    comparisons = [
        Comparison(
            name=name,
            field=features[name].field,
            kind=kind,
            partner=partners.get(name),
            exact_only=features[name].field in asked.exact_only,
            must_agree=features[name].field in asked.must_agree,
            m=starting_m(kind, features[name].field in asked.exact_only),
            household_share=share_range(kind, present)[1],
        )
        for name, kind in kinds.items()
    ]
    prior = min(total / 4 / all_pairs(total), 0.1)
    has_households = naming_kind(present) and present & {*HOME_KINDS, "phone", "email"}
    return Model(
        fields=fields,
        records=total,
        match_prior=prior,
        household_prior=prior if has_households else 0.0,
        moved_share=0.05 if sum(kind in HOME_KINDS for kind in kinds.values()) > 1 else 0.0,
        max_block_size=search.max_block_size,
        instructed=change,
        comparisons=tuple(comparisons),
    )


def _is_filled(feature: Feature) -> bool:
    """Whether a feature has enough values to learn from; a derived one may hold only the debris of typos."""
    filled = len(feature.values) - feature.values.null_count
    is_derived = feature.kind in ("address", "house_number", "middle_name")
    return filled > (len(feature.values) * 0.02 if is_derived else 1)


def _link(model: Model, pairs: _Pairs, count: int) -> np.ndarray:
    """An entity label for each row of the sample."""
    linked = weigh(model, pairs.outcomes(model)).match_probability >= 0.9
    ends = (pairs.candidates.left[linked], pairs.candidates.right[linked])
    return connected_components(coo_array((np.ones(linked.sum()), ends), shape=(count, count)), False)[1]


def _agreement_of_matches(model: Model, pairs: _Pairs, parts: list[KeyPart]) -> np.ndarray:
    """For a sample of likely matches, whether each agrees on each key part."""
    candidates = pairs.candidates
    mass = weigh(model, pairs.outcomes(model)).match_probability
    likely = np.flatnonzero(mass >= 0.5)
    if not len(likely):
        return np.zeros((len(parts), 0), bool)
    # Matches in small entities have no other path to each other, so they count for more.
    degree = np.bincount(np.concatenate([candidates.left[likely], candidates.right[likely]]))
    worth = candidates.weight[likely] / np.minimum(
        degree[candidates.left[likely]], degree[candidates.right[likely]]
    )
    drawn = np.random.default_rng(0).choice(likely, min(len(likely), _KNOWN_MATCHES), p=worth / worth.sum())
    hashes = hash_parts(model, candidates.features, parts)
    left, right = candidates.left[drawn], candidates.right[drawn]
    return np.array(
        [(hashes[part][left] == hashes[part][right]) & (hashes[part][left] != 0) for part in parts]
    )
