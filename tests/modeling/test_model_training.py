import math
import pickle

import numpy as np
import pyarrow as pa
import pytest
from modeling.generated import labelled, resolved
from modeling.in_memory import TableData, linked_pairs, pairwise_scores, resolve, scored_pairs, truth_of

from idr_spark.config.modeling import ModelingSettings
from idr_spark.errors import ModelError
from idr_spark.modeling.blocking import blocking_keys
from idr_spark.modeling.model import ANONYMOUS_HOLDERS, Model
from idr_spark.modeling.training import train


@pytest.mark.parametrize(
    ("name", "least_f1"),
    [
        ("people", 0.98),
        ("nearly_all_duplicated", 0.97),
        ("households", 0.98),
        ("households_without_dob", 0.9),
        ("name_email", 0.92),
        ("date_in_parts", 0.94),
        ("orders", 0.94),
        ("households_without_first_name", 0.85),
        ("company_name_only", 0.8),
        ("russian", 0.97),
        ("chinese", 0.95),
        ("businesses", 0.9),
    ],
)
def test_the_defaults_find_the_duplicates(name, least_f1):
    assert pairwise_scores(resolved(name).clusters, truth_of(labelled(name)))[2] >= least_f1


@pytest.mark.parametrize(
    "name", ["households_no_duplicates", "name_city_no_duplicates", "businesses_no_duplicates"]
)
def test_almost_nothing_is_linked_where_there_are_no_duplicates(name):
    assert linked_pairs(resolved(name).clusters) <= 5


def test_a_sample_of_whole_blocks_estimates_the_whole_input():
    table = labelled("name_dob", 6_000)
    result = resolve(table, sample_limit=1_500)
    expected_matches = result.model.match_prior * 6_000 * 5_999 / 2
    assert expected_matches == pytest.approx(linked_pairs(truth_of(table)), rel=0.25)
    assert pairwise_scores(result.clusters, truth_of(table))[2] >= 0.95


class ShippedData(TableData):
    def smallest(self, key, limit):
        return super().smallest(pickle.loads(pickle.dumps(key)), limit)


@pytest.mark.parametrize("sample_limit", [400, 1_000])
def test_the_order_of_rows_and_columns_changes_nothing(sample_limit):
    records = resolved("name_email").records
    shuffled = records.take(np.random.default_rng(1).permutation(1_000)).select(records.column_names[::-1])
    models = [train(ShippedData(table), ModelingSettings(), sample_limit) for table in (records, shuffled)]
    assert models[0].model_dump_json() == models[1].model_dump_json()


def test_a_model_read_from_json_scores_the_same():
    result = resolved("people")
    loaded = Model.model_validate_json(result.model.model_dump_json(indent=1))
    assert loaded == result.model
    assert scored_pairs(loaded, result.records) == scored_pairs(result.model, result.records)


def test_blocking_keeps_to_its_budget():
    records = resolved("name_email").records
    model = train(TableData(records), ModelingSettings(pairs_per_record=4))
    sizes = np.unique(blocking_keys(model, records).flatten(), return_counts=True)[1]
    assert 1 < model.pairs_per_record <= 4
    assert (sizes * (sizes - 1) / 2).sum() / 1_000 == pytest.approx(model.pairs_per_record, rel=0.2)


def test_higher_quality_finds_more_matches():
    table = labelled("noisy")
    low, high = (resolve(table, model_quality=quality).clusters for quality in ("low", "high"))
    assert pairwise_scores(low, truth_of(table))[1] < pairwise_scores(high, truth_of(table))[1]


def test_more_passes_bring_the_prior_nearer_the_truth():
    records = resolved("name_city_no_duplicates").records
    low, high = (train(TableData(records), ModelingSettings(model_passes=p)) for p in ("low", "high"))
    assert high.match_prior < low.match_prior / 2


@pytest.mark.parametrize(
    "columns",
    [
        {"name": ["Ada Byron", "Alan Turing"], "dob": [None, None]},
        {"name": ["Ada Byron"] * 30, "dob": ["1990-02-30"] * 30},
        {"name": ["Ada Byron", None, None, "Ada"], "dob": [None, "1990-01-02", "1990-01-02", None]},
    ],
)
def test_degenerate_input_gives_finite_weights(columns):
    records = pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})
    model = train(TableData(records), ModelingSettings(fields={"name": "full_name", "dob": "date"}))
    weights = [math.log2(c.m[level] / c.u[level]) for c in model.comparisons for level in c.m]
    assert weights and all(map(math.isfinite, weights))
    assert all(0 <= score <= 1 for score in scored_pairs(model, records)["score"].to_pylist())


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        (["Ada"], {}, "at least two records"),
        ([None, None], {}, "No field has values"),
        (["Ada", "Bo"], {"ignore_input_columns": ["NAME"]}, "No field has values"),
        (["Ada", "Bo"], {"fields": {"nmae": "full_name"}}, "no source maps: nmae"),
    ],
)
def test_untrainable_input_is_a_clear_error(names, settings, message):
    with pytest.raises(ModelError, match=message):
        train(TableData(pa.table({"name": pa.array(names, pa.string())})), ModelingSettings(**settings))


def test_a_value_of_one_person_is_not_stored_however_many_records_have_it():
    text = resolved("nearly_all_duplicated").model.model_dump_json()
    assert "@" not in text


def test_erasure_forgets_a_persons_values_unless_a_crowd_holds_them():
    model = resolved("people").model

    def listed(model, name):
        return next(c.frequencies.common for c in model.comparisons if c.name == name)

    surname = min(listed(model, "last_name"), key=listed(model, "last_name").get)
    erased = model.without_values(pa.table({"last_name": [surname.upper()], "gender": ["F"]}))
    assert set(listed(model, "last_name")) - set(listed(erased, "last_name")) == {surname}
    assert f'"{surname}"' not in erased.model_dump_json()
    assert listed(erased, "gender")["f"] >= ANONYMOUS_HOLDERS


def test_the_summary_shows_every_feature_and_rule():
    model = resolved("people").model
    lines = model.summary().splitlines()
    assert [line.split()[0] for line in lines[2 : 2 + len(model.comparisons)]] == [
        c.name for c in model.comparisons
    ]
    assert len(lines) == 3 + len(model.comparisons) + len(model.blocking_rules)
