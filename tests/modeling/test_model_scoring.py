import math
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from modeling.generated import resolved
from modeling.in_memory import scored_pairs

from idr_spark.modeling import blocking, scoring
from idr_spark.modeling.blocking import blocking_keys, pairs_in_blocks
from idr_spark.modeling.scoring import explain_pair, score_blocks

PERSON = {
    "first_name": "Rosalind",
    "last_name": "Quenneville",
    "dob": "1971-03-09",
    "address": "14 Orchard Street",
    "city": "Eastwick",
    "postcode": "40417",
}


@pytest.fixture(scope="module")
def model():
    return resolved("people").model


@pytest.fixture(scope="module")
def records():
    return resolved("people").records


def levels(model, left, right):
    return {weight.field: weight.level for weight in explain_pair(model, left, right).fields}


def test_keys_depend_on_the_record_alone(model, records):
    alone = [blocking_keys(model, records.slice(row, 1)).to_pylist()[0] for row in range(30)]
    assert blocking_keys(model, records).to_pylist()[:30] == alone
    assert any(alone)


def test_blank_records_and_empty_batches_give_nothing(model, records):
    blank = pa.record_batch({field: pa.array([None, "n/a"], pa.string()) for field in model.fields})
    assert blocking_keys(model, blank).to_pylist() == [[], []]
    assert blocking_keys(model, blank.slice(0, 0)).to_pylist() == []
    assert list(score_blocks(model, [])) == []


def test_scores_have_the_same_bits_however_blocks_are_cut(model, records, monkeypatch):
    whole = scored_pairs(model, records)
    monkeypatch.setattr(scoring, "ROWS_PER_STEP", 150)
    monkeypatch.setattr(blocking, "PAIRS_PER_CHUNK", 97)
    assert scored_pairs(model, records, batch_rows=37) == whole
    assert whole.num_rows > 500


def test_scores_are_symmetric(model, records):
    last = records.num_rows - 1
    backwards = scored_pairs(model, records.take(np.arange(last, -1, -1))).to_pylist()
    flipped = {(last - pair["right_node"], last - pair["left_node"], pair["score"]) for pair in backwards}
    assert flipped == {tuple(pair.values()) for pair in scored_pairs(model, records).to_pylist()}


def test_an_explanation_adds_up_to_the_score(model, records):
    for pair in scored_pairs(model, records).sort_by("score").to_pylist()[:10]:
        explanation = explain_pair(model, *records.take([pair["left_node"], pair["right_node"]]).to_pylist())
        bits = explanation.prior_weight + sum(f.weight for f in explanation.fields) + explanation.adjustment
        assert explanation.score == pair["score"]
        assert bits == pytest.approx(math.log2(pair["score"] / (1 - pair["score"])), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"first_name": "Quenneville", "last_name": "Rosalind"},
            {"first_name": "exact", "last_name": "exact"},
        ),
        ({"first_name": "Rosalnid"}, {"first_name": "typo"}),
        ({"first_name": "R."}, {"first_name": "partial"}),
        ({"dob": "1971-09-03"}, {"dob": "typo"}),
        ({"dob": "1971-02-27"}, {"dob": "close"}),
        ({"dob": "1990-02-30"}, {"dob": "missing"}),
        ({"dob": ""}, {"dob": "missing"}),
        ({"address": "82 ORCHARD ST."}, {"address": "exact", "address.number": "different"}),
    ],
)
def test_differences_are_graded(model, change, expected):
    assert levels(model, PERSON, PERSON | change).items() >= expected.items()


def test_two_impossible_dates_do_not_agree(model):
    record = PERSON | {"dob": "1990-02-30"}
    assert levels(model, record, record)["dob"] == "missing"


def test_a_rare_name_weighs_more_than_a_common_one(model):
    rare, common = (explain_pair(model, {"last_name": n}, {"last_name": n}) for n in ("Quenneville", "Smith"))
    assert rare.score > common.score


def test_a_housemate_is_no_match_and_a_mover_is(model):
    housemate = PERSON | {"first_name": "Hugo", "dob": "1969-11-21"}
    mover = PERSON | {"address": "3 Mill Lane", "city": "Overby", "postcode": "92830"}
    assert explain_pair(model, PERSON, housemate).score < model.weak_threshold
    assert explain_pair(model, PERSON, mover).score > model.strong_threshold


def test_pairs_in_blocks_equal_brute_force(monkeypatch):
    monkeypatch.setattr(blocking, "PAIRS_PER_CHUNK", 10)
    keys = np.sort(np.random.default_rng(3).integers(20, size=100))
    found = [pair for left, right in pairs_in_blocks(keys, 6) for pair in zip(left, right, strict=True)]
    small = np.bincount(keys) <= 6
    assert found == [(a, b) for a, b in combinations(range(100), 2) if keys[a] == keys[b] and small[keys[a]]]
