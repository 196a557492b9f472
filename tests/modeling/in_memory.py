"""The path from raw tables to clusters without Spark, for the tests and the accuracy benchmark."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from idr_spark.config.modeling import ModelingSettings
from idr_spark.modeling.alignment import stacked
from idr_spark.modeling.blocking import block_bounds, blocking_keys
from idr_spark.modeling.hashing import hash_rows, hash_strings, mix
from idr_spark.modeling.model import Model
from idr_spark.modeling.profiling import propose
from idr_spark.modeling.scoring import SCORED_PAIRS, score_blocks
from idr_spark.modeling.source_profile import SourceSample
from idr_spark.modeling.training import SAMPLE_LIMIT, train
from idr_spark.values.comparable import clean

TRUTH = "true_entity"
BATCH_ROWS = 10_000


@dataclass(frozen=True)
class TableData:
    """Training data held in one Arrow table."""

    table: pa.Table

    def count(self) -> int:
        return self.table.num_rows

    def uniform(self, limit: int) -> pa.Table:
        # A row's values and its number among identical rows stand in for its key.
        hashes = hash_rows(self.table)
        order = np.argsort(hashes)
        starts, sizes = block_bounds(hashes[order])
        copy = (np.arange(len(order)) - np.repeat(starts, sizes)).astype(np.uint64)
        return self.table.take(order[np.argsort(mix(hashes[order] + copy))[:limit]])

    def smallest(self, key: Callable[[pa.RecordBatch], np.ndarray], limit: int) -> pa.Table:
        keys = np.concatenate([key(batch) for batch in self.table.to_batches(BATCH_ROWS)])
        return self.table.take(np.argsort(keys)[:limit])


@dataclass(frozen=True)
class Resolution:
    model: Model
    records: pa.Table
    clusters: np.ndarray


def source_sample(table_id: str, table: pa.Table) -> SourceSample:
    return SourceSample(
        table_id,
        {"path": f"{table_id}.csv"},
        table,
        table.num_rows,
        {name: table.num_rows - table[name].null_count for name in table.column_names},
        {name: pc.count_distinct(table[name]).as_py() for name in table.column_names},
    )


def resolve(table: pa.Table, sample_limit: int = SAMPLE_LIMIT, **settings: object) -> Resolution:
    """Init, train and cluster a labelled table with its truth column removed."""
    table = table.drop_columns(TRUTH)
    proposal = propose([source_sample("people", table)])
    records = stacked(proposal.attributes, proposal.sources)
    model = train(TableData(records), ModelingSettings(fields=proposal.fields, **settings), sample_limit)
    identifiers = {rule.attribute.name: rule.form.role for rule in proposal.rules if rule.links}
    return Resolution(model, records, cluster(model, records, identifiers))


def scored_pairs(model: Model, records: pa.Table, batch_rows: int = BATCH_ROWS) -> pa.Table:
    """Each pair that reaches the weak threshold, once. A record's node is its row number."""
    keys = pa.concat_arrays([blocking_keys(model, batch) for batch in records.to_batches(batch_rows)])
    blocks, nodes = keys.flatten().to_numpy(), pc.list_parent_indices(keys).to_numpy()
    order = np.argsort(blocks)
    _, sizes = block_bounds(blocks[order])
    order = order[np.repeat((sizes > 1) & (sizes <= model.max_block_size), sizes)]
    batches = (
        batch
        for rows in np.split(order, range(batch_rows, len(order), batch_rows))
        for batch in records.take(nodes[rows])
        .append_column("_block", pa.array(blocks[rows]))
        .append_column("_node", pa.array(nodes[rows]))
        .to_batches()
    )
    pairs = pa.Table.from_batches(score_blocks(model, batches), SCORED_PAIRS)
    codes = pairs["left_node"].to_numpy() * records.num_rows + pairs["right_node"].to_numpy()
    return pairs.take(np.unique(codes, return_index=True)[1])


def cluster(model: Model, records: pa.Table, identifiers: Mapping[str, str]) -> np.ndarray:
    """A cluster label for each record: components of the strong links, then the leftovers attached."""
    left, right, score = (column.to_numpy() for column in scored_pairs(model, records).columns)
    strong = score >= model.strong_threshold
    stars = [_star(clean(role, records[name].combine_chunks())) for name, role in identifiers.items()]
    edges = np.hstack([np.stack([left[strong], right[strong]]), *stars])
    labels = _components(edges, records.num_rows)
    return _attach(labels, left[~strong], right[~strong], score[~strong])


def pairwise_scores(clusters: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    """Precision, recall and F1 over all pairs of records."""
    both = linked_pairs(clusters.astype(np.int64) * (truth.max() + 1) + truth)
    precision = both / linked_pairs(clusters) if linked_pairs(clusters) else 1.0
    recall = both / linked_pairs(truth) if linked_pairs(truth) else 1.0
    return precision, recall, 2 * precision * recall / (precision + recall or 1)


def linked_pairs(labels: np.ndarray) -> int:
    sizes = np.unique(labels, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def truth_of(table: pa.Table) -> np.ndarray:
    return table[TRUTH].combine_chunks().dictionary_encode().indices.to_numpy().astype(np.int64)


def _star(values: pa.Array, max_group_size: int = 100) -> np.ndarray:
    hashes = hash_strings(values)
    order = np.argsort(hashes)
    starts, sizes = block_bounds(hashes[order])
    linked = np.repeat(sizes <= max_group_size, sizes) & (hashes[order] != 0)
    return np.stack([order[np.repeat(starts, sizes)], order])[:, linked]


def _components(edges: np.ndarray, count: int) -> np.ndarray:
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _attach(labels: np.ndarray, left: np.ndarray, right: np.ndarray, score: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labels)
    chooser, option = labels[np.concatenate([left, right])], labels[np.concatenate([right, left])]
    odds = np.tile(score / (1 - score), 2)
    alone = sizes[chooser] == 1
    sums = coo_array((odds[alone], (chooser[alone], option[alone])), shape=(len(sizes), len(sizes)))
    sums.sum_duplicates()
    totals = np.bincount(sums.row, sums.data, len(sizes))
    wins = sums.data > 1 + totals[sums.row] - sums.data
    choice = np.full(len(sizes), -1)
    choice[sums.row[wins]] = sums.col[wins]
    chooser, chosen = sums.row[wins], sums.col[wins]
    joins = (sizes[chosen] > 1) | (choice[chosen] == chooser)
    return _components(np.stack([chooser[joins], chosen[joins]]), len(sizes))[labels]
