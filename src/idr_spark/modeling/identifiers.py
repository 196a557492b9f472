"""Deciding which attributes identify well enough to link records on their own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from idr_spark.config.modeling import Role
from idr_spark.modeling.comparing import Comparer
from idr_spark.modeling.features import Kind, derive_features, find_partners
from idr_spark.modeling.hashing import hash_strings
from idr_spark.modeling.levels import Level
from idr_spark.modeling.model import Comparison

_MAX_CONFLICT = 0.02
_ENOUGH_PAIRS = 20


@dataclass(frozen=True)
class Sharing:
    """Pairs of sampled records that share a value, and those of them that seem to be two entities."""

    pairs: int
    conflicts: int

    @property
    def is_known(self) -> bool:
        return self.pairs >= _ENOUGH_PAIRS

    @property
    def identifies(self) -> bool:
        return self.conflicts <= self.pairs * _MAX_CONFLICT


class SharingTest:
    """Checks records that share a value against their names and dates of birth."""

    def __init__(self, fields: Mapping[str, Role], records: pa.Table) -> None:
        self._features = derive_features(fields, records)
        kinds: dict[str, Kind] = {name: feature.kind for name, feature in self._features.items()}
        first_of_kind = {kind: name for name, kind in reversed(kinds.items())}
        naming = ["first_name", "last_name", "date"] if "first_name" in first_of_kind else ["company"]
        kinds = {name: kind for kind, name in first_of_kind.items() if kind in naming}
        partners = find_partners(kinds)
        self._witnesses = [
            Comparison(name=name, field=name, kind=kind, partner=partners.get(name))
            for name, kind in kinds.items()
        ]
        self._comparer = Comparer(self._witnesses, self._features)

    def of(self, field: str) -> Sharing:
        hashes = hash_strings(self._features[field].values)
        order = np.argsort(hashes, kind="stable")
        shared = np.flatnonzero((hashes[order[1:]] == hashes[order[:-1]]) & (hashes[order[1:]] != 0))
        outcomes = self._comparer.compare(order[shared], order[shared + 1])
        levels = dict(zip((witness.kind for witness in self._witnesses), outcomes.levels, strict=True))
        missing = np.full(len(shared), Level.MISSING)
        name = levels.get("first_name", levels.get("company", missing))
        # A nickname is forgiven when the date of birth agrees.
        vouched = levels.get("date", missing) >= Level.TYPO
        conflicts = (name != Level.MISSING) & (name < Level.LOOSE) & ~vouched
        return Sharing(int((name != Level.MISSING).sum()), int(conflicts.sum()))
