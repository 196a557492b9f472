"""Lays a cluster out as a graph, so that the page needs no script."""

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import shortest_path

from idr_spark.operations.report.data import Cluster, Link

WIDTH, HEIGHT, MARGIN = 260, 200, 18
MOST_NODES = 50
LONGEST_LINK = 70
BOW = 12  # between links that join the same two records
LABEL_ROOM = 28  # between the centres of circles that are large enough for text
ROUNDS = 150


@dataclass(frozen=True)
class Drawing:
    nodes: dict[str, tuple[float, float]]  # by entity key
    paths: list[tuple[Link, str]]

    @property
    def has_room_for_labels(self) -> bool:
        return all(math.dist(*pair) >= LABEL_ROOM for pair in itertools.combinations(self.nodes.values(), 2))


def draw(cluster: Cluster) -> Drawing:
    keys = _connected_keys(cluster)
    links = [link for link in cluster.links if {link.left_entity_key, link.right_entity_key} <= set(keys)]
    places = dict(zip(keys, _fitted(_positions(keys, links)), strict=True))
    drawn: Counter[tuple[str, str]] = Counter()
    paths = []
    for link in links:
        ends = link.left_entity_key, link.right_entity_key
        paths.append((link, _path(places[ends[0]], places[ends[1]], drawn[ends])))
        drawn[ends] += 1
    return Drawing({key: (round(x, 1), round(y, 1)) for key, (x, y) in places.items()}, paths)


def _connected_keys(cluster: Cluster) -> list[str]:
    """Breadth first, so that the part shown of a large cluster hangs together."""
    neighbours = defaultdict(list)
    for link in cluster.links:
        neighbours[link.left_entity_key].append(link.right_entity_key)
        neighbours[link.right_entity_key].append(link.left_entity_key)
    reached = [next(iter(neighbours), cluster.resolved_id)]
    for key in reached:
        unseen = [other for other in dict.fromkeys(neighbours[key]) if other not in reached]
        reached += unseen[: MOST_NODES - len(reached)]
    return reached


def _positions(keys: list[str], links: list[Link]) -> np.ndarray:
    """Stress majorization: distances on the page approach the number of links between two records."""
    count = len(keys)
    if count == 1:
        return np.zeros((1, 2))
    adjacent = np.zeros((count, count))
    for link in links:
        adjacent[keys.index(link.left_entity_key), keys.index(link.right_entity_key)] = 1
    hops = shortest_path(adjacent, directed=False, unweighted=True)
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True, rcond=1e-10)
    points = np.random.default_rng(0).normal(size=(count, 2))
    for _ in range(ROUNDS):
        apart = np.linalg.norm(points[:, None] - points[None], axis=2)
        pull = weights * hops / np.maximum(apart, 1e-9)
        points = solver @ (np.diag(pull.sum(axis=1)) - pull) @ points
    return points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long axis lies flat


def _fitted(points: np.ndarray) -> np.ndarray:
    low, high, size = points.min(axis=0), points.max(axis=0), np.array([WIDTH, HEIGHT])
    scale = min(LONGEST_LINK, *((size - 2 * MARGIN) / np.maximum(high - low, 1e-9)))
    return (points - (low + high) / 2) * scale + size / 2


def _path(start: np.ndarray, end: np.ndarray, earlier: int) -> str:
    """The first link between two records is straight; others bow to each side in turn."""
    along = end - start
    across = np.array([-along[1], along[0]]) / max(float(np.linalg.norm(along)), 1e-9)
    middle = (start + end) / 2 + across * BOW * ((earlier + 1) // 2) * (-1) ** earlier
    return "M{:.1f} {:.1f}Q{:.1f} {:.1f} {:.1f} {:.1f}".format(*start, *middle, *end)
