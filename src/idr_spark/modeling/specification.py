"""What a model compares, and the parameters that training starts from."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from idr_spark.config.modeling import ModelingSettings, Role
from idr_spark.errors import ModelError
from idr_spark.modeling.estimation import all_pairs, share_range, starting_m
from idr_spark.modeling.features import HOME_KINDS, IDENTIFIER_KINDS, Feature, Kind, find_partners
from idr_spark.modeling.instructions import ask_for_change
from idr_spark.modeling.model import Comparison, Model, SpecificationChange
from idr_spark.modeling.role_words import BIRTH
from idr_spark.modeling.roles import infer_roles, is_named
from idr_spark.modeling.sampling import in_canonical_order


@dataclass(frozen=True)
class Specification:
    fields: dict[str, Role]
    instructed: SpecificationChange | None = None


def specify(sample: pa.Table, settings: ModelingSettings) -> Specification:
    """The fields and their roles: as set or else inferred, then changed as the instructions ask."""
    ignored = {name.casefold() for name in settings.ignore_input_columns}
    wanted = sorted(name for name in settings.fields or sample.column_names if name.casefold() not in ignored)
    unknown = [name for name in wanted if name not in sample.column_names]
    if unknown:
        raise ModelError(f"modeling.fields names attributes that no source maps: {', '.join(unknown)}.")
    sample = in_canonical_order(sample.select(wanted))
    fields = {name: settings.fields[name] for name in wanted} if settings.fields else infer_roles(sample)
    if not settings.model_instructions:
        return Specification(fields)
    change = ask_for_change(settings, fields, sample)
    changed = {name: role for name, role in (fields | change.roles).items() if name not in change.ignore}
    return Specification(changed, change)


def starting_model(
    specification: Specification, features: Mapping[str, Feature], records: int, max_block_size: int
) -> Model:
    comparisons = _comparisons(features, specification.instructed or SpecificationChange())
    kinds = [comparison.kind for comparison in comparisons]
    prior = min(records / 4 / all_pairs(records), 0.1)
    has_households = any(c.names_entity for c in comparisons) and set(kinds) & {*HOME_KINDS, "phone", "email"}
    return Model(
        fields=specification.fields,
        records=records,
        match_prior=prior,
        household_prior=prior if has_households else 0.0,
        moved_share=0.05 if sum(kind in HOME_KINDS for kind in kinds) > 1 else 0.0,
        max_block_size=max_block_size,
        instructed=specification.instructed,
        comparisons=comparisons,
    )


def open_minded(model: Model) -> Model:
    """A first guess that cannot trap training, for a model whose u probabilities are known."""
    return model.model_copy(update={"comparisons": tuple(map(_open_minded, model.comparisons))})


def _open_minded(comparison: Comparison) -> Comparison:
    m, frequencies = comparison.m, comparison.frequencies
    is_stable = comparison.kind in ("first_name", "last_name") or is_named(comparison.field, BIRTH)
    if not (is_stable or comparison.names_entity):
        # It may describe the record and not the entity, as an order's date does. A few such would sink any match.
        m = {level: (m[level] + comparison.u[level]) / 2 for level in m}
    if comparison.kind in IDENTIFIER_KINDS:
        # Nothing is linked yet, so duplicates still count as entities that share it by chance.
        frequencies = frequencies.model_copy(update={"rare": frequencies.rare / 10})
    return comparison.model_copy(update={"m": m, "frequencies": frequencies})


def _comparisons(features: Mapping[str, Feature], change: SpecificationChange) -> tuple[Comparison, ...]:
    kinds = {name: feature.kind for name, feature in features.items() if _is_filled(feature)}
    if not kinds:
        raise ModelError("No field has values to compare. Map attributes and list them in modeling.fields.")
    partners, naming = find_partners(kinds), _naming_feature(kinds)
    return tuple(
        Comparison(
            name=name,
            field=features[name].field,
            kind=kind,
            partner=partners.get(name),
            names_entity=name == naming,
            exact_only=features[name].field in change.exact_only,
            must_agree=features[name].field in change.must_agree,
            m=starting_m(kind, features[name].field in change.exact_only),
            household_share=share_range(kind, name == naming)[1],
        )
        for name, kind in kinds.items()
    )


def _naming_feature(kinds: Mapping[str, Kind]) -> str | None:
    candidates = [name for wanted in ("first_name", "company") for name in kinds if kinds[name] == wanted]
    candidates += [name for name in kinds if kinds[name] == "date" and is_named(name, BIRTH)]
    return candidates[0] if candidates else None


def _is_filled(feature: Feature) -> bool:
    """Whether a feature has enough values to learn from; a derived one may hold only the debris of typos."""
    filled = len(feature.values) - feature.values.null_count
    is_derived = feature.kind in ("address", "house_number", "middle_name")
    return filled > max(len(feature.values) * 0.02 * is_derived, 1)
