import random

import numpy as np
import pyarrow as pa
import pytest
from reference import components

from idr_spark import IdrError, connected_components
from idr_spark.transforms import components as module
from idr_spark.transforms.forest import Forest
from idr_spark.transforms.frames import checkpoint


def frame(spark, pairs):
    return spark.createDataFrame(pa.table(list(zip(*pairs, strict=True)), names=["src", "dst"]))


def labels(result):
    found = result.toArrow().to_pydict()
    assert len(set(found["id"])) == len(found["id"])
    return dict(zip(found["id"], found["component"], strict=True))


def expected(pairs):
    return components({end for pair in pairs for end in pair} - {None}, [p for p in pairs if None not in p])


def mixed_graph(seed, nodes=300):
    chance = random.Random(seed)
    ids = [-(2**63), 2**63 - 1, *(chance.randrange(-(2**62), 2**62) for _ in range(nodes))]
    tangle = [(chance.choice(ids), chance.choice(ids)) for _ in range(nodes // 4)]
    return [*tangle, *((7, n) for n in range(40)), (50, 50), (51, None), (None, 52), (ids[0], ids[1])]


@pytest.mark.parametrize("algorithm", ["contraction", "label_propagation", "graphframes"])
def test_each_algorithm_equals_the_reference(spark, algorithm):
    pairs = mixed_graph(1)
    assert labels(connected_components(frame(spark, pairs), algorithm=algorithm)) == expected(pairs)


def test_text_ids_get_the_smallest_in_string_order(spark):
    pairs = [("c:5", "c:6"), ("c:6", "c:10"), ("é", "z"), ("alone", None)]
    assert labels(connected_components(frame(spark, pairs))) == expected(pairs)


def test_colliding_hashes_are_detected_and_never_merged(spark, monkeypatch):
    real = module.F.xxhash64

    def weak(seed, column):
        return module.F.when(seed == 0, 1).otherwise(real(seed, column))

    monkeypatch.setattr(module.F, "xxhash64", weak)
    pairs = [("a", "b"), ("c", "d")]
    assert labels(connected_components(frame(spark, pairs))) == expected(pairs)


@pytest.mark.parametrize("adaptive", ["true", "false"])
def test_a_long_chain_a_star_and_isolated_nodes_over_several_rounds(spark, adaptive):
    pairs = [(n, n + 1) for n in range(100_000)] + [(-1, -n) for n in range(2, 45_000)] + [(10**9, 10**9)]
    spark.conf.set("spark.sql.adaptive.enabled", adaptive)
    try:
        result = module.label_nodes(
            frame(spark, pairs).localCheckpoint(), "contraction", 1, checkpoint, 40_000
        )
        assert labels(module._by_smallest(result.rows)) == expected(pairs)
    finally:
        spark.conf.unset("spark.sql.adaptive.enabled")
    assert 2 < result.rounds < 8


@pytest.mark.parametrize("seed", range(20))
def test_a_forest_linked_in_pieces_equals_the_reference(seed):
    chance = np.random.default_rng(seed)
    order = chance.permutation(300) if seed % 2 else np.arange(300)[::-1]
    chain = np.stack([order[:-1], order[1:]])[:, chance.random(299) < 0.97]
    ends = np.concatenate([chain, chance.integers(0, 400, (2, 4 * seed))], axis=1)
    forest = Forest(400)
    for piece in np.array_split(chance.permutation(ends, axis=1), 1 + seed % 5, axis=1):
        forest.link(*piece)
    assert dict(enumerate(forest.roots(np.arange(400)).tolist())) == components(range(400), ends.T.tolist())


def test_a_lowered_task_limit_changes_nothing(spark):
    pairs = mixed_graph(2, nodes=3000)
    assert labels(connected_components(frame(spark, pairs), task_edges=500)) == expected(pairs)


def test_no_edges_give_no_rows(spark):
    assert connected_components(frame(spark, [(1, 2)]).limit(0)).collect() == []


def test_label_propagation_fails_when_it_does_not_converge(spark):
    with pytest.raises(IdrError, match="did not converge in 2"):
        connected_components(frame(spark, [(n, n + 1) for n in range(9)]), "label_propagation", max_iters=2)
