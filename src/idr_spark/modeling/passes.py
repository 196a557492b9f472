"""The training passes: estimate the weights, link the sample, count values per entity, and again."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from idr_spark.modeling.chance import chance_of_levels, count_frequencies
from idr_spark.modeling.comparing import Comparer, Outcomes
from idr_spark.modeling.dependence import find_dependence, neighbour_pairs
from idr_spark.modeling.estimation import estimate
from idr_spark.modeling.evidence import weigh
from idr_spark.modeling.model import Frequencies, Model
from idr_spark.modeling.sampling import Candidates, Sample

_RANDOM_PAIRS = 100_000
_LINKED = 0.9


class ComparedPairs:
    """Candidates whose levels are computed once, while their frequencies follow the model."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self._outcomes: Outcomes | None = None
        self._frequencies: list[Frequencies] = []

    def outcomes(self, model: Model) -> Outcomes:
        frequencies = [comparison.frequencies for comparison in model.comparisons]
        if self._outcomes is None or frequencies != self._frequencies:
            comparer = Comparer(model.comparisons, self.candidates.features)
            levels = self._outcomes.levels if self._outcomes else None
            self._outcomes = comparer.compare(self.candidates.left, self.candidates.right, levels)
            self._frequencies = frequencies
        return self._outcomes

    def scores(self, model: Model) -> np.ndarray:
        return weigh(model, self.outcomes(model)).match_probability


class Trainer:
    """The steps of a pass, over one uniform sample."""

    def __init__(self, model: Model, sample: Sample) -> None:
        self._sample = sample
        self._random = np.random.default_rng(0).integers(
            sample.size, size=(2, min(_RANDOM_PAIRS, 40 * sample.size))
        )
        self._random_levels = Comparer(model.comparisons, sample.features).compare(*self._random).levels
        left, right, self._sorted_by = neighbour_pairs(model, sample.features)
        self._neighbours = ComparedPairs(Candidates(sample.features, left, right, np.ones(len(left))))

    def refine(self, model: Model, pairs: ComparedPairs, iterations: int) -> Model:
        """Update what matches and households look like."""
        for _ in range(2):
            model = find_dependence(model, self._neighbours.outcomes(model), self._sorted_by)
        return estimate(model, pairs.outcomes(model), pairs.candidates.weight, iterations)

    def link(self, model: Model, pairs: ComparedPairs) -> np.ndarray:
        """An entity label for each row of the sample, from candidates within it."""
        linked = pairs.scores(model) >= _LINKED
        ends = (pairs.candidates.left[linked], pairs.candidates.right[linked])
        graph = coo_array((np.ones(linked.sum()), ends), shape=(self._sample.size, self._sample.size))
        return connected_components(graph, directed=False)[1]

    def recount(self, model: Model, entities: np.ndarray) -> Model:
        """Update what agrees by chance, counting each entity once however many records it has."""
        strangers = entities[self._random[0]] != entities[self._random[1]]
        comparisons = []
        for comparison, levels in zip(model.comparisons, self._random_levels, strict=True):
            feature = self._sample.features[comparison.name]
            frequencies, agreement = count_frequencies(feature, entities, model.records)
            u = chance_of_levels(comparison, levels[strangers], agreement)
            comparisons.append(comparison.model_copy(update={"frequencies": frequencies, "u": u}))
        return model.model_copy(update={"comparisons": tuple(comparisons)})
