"""The component of each node, and the cheapest way to put it on rows."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

BLOCK_BITS = 6
BLOCK = 1 << BLOCK_BITS
BLOCKS = "block long, components array<int>"  # of the nodes from `block` * BLOCK on; null without an edge
BROADCAST_NODES = 16_000_000  # four bytes each


@dataclass(frozen=True)
class Labels:
    rows: DataFrame  # (id, component) of each end of an edge
    rounds: int = 1
    blocks: DataFrame | None = None  # the same as BLOCKS, where ids count up from zero

    @staticmethod
    def of_blocks(blocks: DataFrame, nodes: int) -> "Labels":
        places = blocks.select("block", F.posexplode("components")).where(F.col("col").isNotNull())
        rows = places.select(F.col("block") * BLOCK + F.col("pos"), F.col("col").cast("long"))
        hint = "broadcast" if nodes <= BROADCAST_NODES else "shuffle_hash"
        return Labels(rows.toDF("id", "component"), 1, blocks.hint(hint))

    def added_to(self, frame: DataFrame, node: str, name: str) -> DataFrame:
        """Adds the component of the column `node` as `name`. A node without an edge is its own."""
        if self.blocks is None:
            joined = frame.join(self.rows.toDF(node, name).hint("shuffle_hash"), node, "left")
            return joined.withColumn(name, F.coalesce(name, node))
        placed = frame.withColumn("block", F.shiftright(node, BLOCK_BITS)).join(self.blocks, "block", "left")
        label = F.get("components", F.col(node).bitwiseAND(BLOCK - 1).cast("int"))
        return placed.withColumn(name, F.coalesce(label, node)).drop("block", "components")
