"""Union-find, for the few steps that must take evidence one piece at a time."""

from collections.abc import Hashable


class DisjointSets[Item: Hashable]:
    def __init__(self) -> None:
        self._parent: dict[Item, Item] = {}

    def find(self, item: Item) -> Item:
        while (parent := self._parent.get(item, item)) != item:
            self._parent[item] = item = self._parent.get(parent, parent)
        return item

    def attach(self, item: Item, to: Item) -> None:
        self._parent[self.find(item)] = self.find(to)
