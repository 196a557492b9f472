"""The frozen model: all that blocking and scoring need, as readable JSON."""

import math
from collections.abc import Collection, Mapping
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict

from idr_spark.config.modeling import Role
from idr_spark.modeling.features import Kind, Records, derive_features
from idr_spark.modeling.levels import Level

# A value that this many entities hold says nothing about one of them, and forgetting it would make
# every pair that shares it look like a rare coincidence.
ANONYMOUS_HOLDERS = 20

Part = Literal["whole", "initial", "start", "end", "year", "day", "mailbox", "first_word"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Frequencies(Frozen):
    """How likely another entity is to hold a given value."""

    entities: int = 1
    rare: float = 1.0  # the chance for any value that is not listed
    common: dict[str, int] = {}  # value: the number of entities that hold it
    last_characters: int | None = None  # set where only so many of each listed value are known

    def as_listed(self, values: pa.Array) -> pa.Array:
        return pc.utf8_slice_codeunits(values, -self.last_characters) if self.last_characters else values


class Comparison(Frozen):
    """One feature's Fellegi-Sunter parameters. Levels are named in lower case."""

    name: str
    field: str
    kind: Kind
    partner: str | None = None  # the feature that it may be swapped with
    names_entity: bool = False  # it tells apart the members of a household or the tenants of a building
    exact_only: bool = False
    must_agree: bool = False
    m: dict[str, float] = {}  # each level's chance among matches
    u: dict[str, float] = {}  # and among unrelated records
    household_share: float = 0.0  # the chance that two members of a household share the value
    implied_by: str | None = None  # a finer feature, as a postcode is to a city
    implied_share: dict[str, float] = {}  # by that feature's level, the chance that strangers share the value
    frequencies: Frequencies = Frequencies()


class KeyPart(Frozen):
    feature: str
    part: Part = "whole"

    def __str__(self) -> str:
        return self.feature if self.part == "whole" else f"{self.part}({self.feature})"


BlockingRule = tuple[KeyPart, ...]


class SpecificationChange(Frozen):
    """What `model_instructions` may change. Every name is a field's."""

    roles: dict[str, Role] = {}
    ignore: list[str] = []
    exact_only: list[str] = []
    must_agree: list[str] = []
    reason: str = ""


class Model(Frozen):
    """A trained model. Store it with `model_dump_json` and load it with `model_validate_json`."""

    format: Literal[1, 2] = 2
    fields: dict[str, Role]
    records: int
    match_prior: float  # the chance that two records drawn at random match
    household_prior: float = 0.0  # and that they are two members of one household
    moved_share: float = 0.0  # the share of matches whose addresses are unrelated
    strong_threshold: float = 0.99
    weak_threshold: float = 0.05
    max_block_size: int
    pairs_per_record: float = 0.0  # estimated for the blocking rules at training
    blocking_rules: tuple[BlockingRule, ...] = ()
    instructed: SpecificationChange | None = None
    comparisons: tuple[Comparison, ...]

    def uncommon_values(self) -> dict[str, list[str]]:
        """By comparison, the listed values that no crowd holds."""
        return {
            c.name: [value for value, holders in c.frequencies.common.items() if holders < ANONYMOUS_HOLDERS]
            for c in self.comparisons
        }

    def listed_forms(self, records: Records) -> dict[str, pa.Array]:
        """By comparison, the records' values as its frequencies would list them."""
        features = derive_features(self.fields, records)
        return {c.name: c.frequencies.as_listed(features[c.name].values) for c in self.comparisons}

    def without_values(self, records: pa.Table) -> "Model":
        """The model without these records' values, except those that a crowd holds."""
        theirs = {value for values in self.listed_forms(records).values() for value in values.to_pylist()}
        return self.without_listed(
            {name: theirs & {*values} for name, values in self.uncommon_values().items()}
        )

    def without_listed(self, unwanted: Mapping[str, Collection[str]]) -> "Model":
        """`unwanted` has values by comparison."""
        comparisons = tuple(_without(c, set(unwanted.get(c.name, ()))) for c in self.comparisons)
        return self.model_copy(update={"comparisons": comparisons})

    def summary(self) -> str:
        """The weights in bits and the blocking rules, as text that holds no values."""
        levels = [level.name.lower() for level in reversed(Level) if level != Level.MISSING]
        width = max(len("feature"), *(len(comparison.name) for comparison in self.comparisons))
        return "\n".join(
            [
                f"Trained on {self.records:,} records; prior weight {math.log2(self.match_prior):.1f} bits.",
                "feature".ljust(width) + "".join(f"{level:>10}" for level in levels),
                *(c.name.ljust(width) + _weight_cells(c, levels) for c in self.comparisons),
                f"Blocking, about {self.pairs_per_record:.1f} pairs per record:",
                *("  " + " + ".join(map(str, rule)) for rule in self.blocking_rules),
            ]
        )


def _without(comparison: Comparison, values: set[str]) -> Comparison:
    common = {
        value: holders for value, holders in comparison.frequencies.common.items() if value not in values
    }
    frequencies = comparison.frequencies.model_copy(update={"common": common})
    return comparison.model_copy(update={"frequencies": frequencies})


def _weight_cells(comparison: Comparison, levels: list[str]) -> str:
    m, u = comparison.m, comparison.u
    cells = "".join(f"{math.log2(m[level] / u[level]):10.1f}" if level in m else " " * 10 for level in levels)
    return cells + (f"  discounted by {comparison.implied_by}" if comparison.implied_by else "")
