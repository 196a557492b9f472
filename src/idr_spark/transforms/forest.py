"""Union-find over whole arrays of edges, in four bytes a node."""

import numpy as np

SLICE = 1 << 20


class Forest:
    """The nodes 0 to `size` - 1. Each points at a smaller one of its component, and the smallest at itself."""

    def __init__(self, size: int) -> None:
        self._parent = np.arange(size, dtype=np.int32)

    def link(self, left: np.ndarray, right: np.ndarray) -> None:
        """At least every second round halves the trees that the edges join, on a chain too."""
        while len(left):
            left, right = self.roots(left), self.roots(right)
            apart = left != right
            left, right = np.minimum(left, right)[apart], np.maximum(left, right)[apart]
            np.minimum.at(self._parent, right, left)
            self.roots(right)

    def roots(self, nodes: np.ndarray) -> np.ndarray:
        """Also points the nodes at their roots. Where they lie on one path, each step halves it."""
        parent, climbing = self._parent, nodes
        while len(climbing):
            above = parent[climbing]
            higher = parent[above]
            parent[climbing] = higher
            climbing = climbing[higher != above]
        return parent[nodes]
