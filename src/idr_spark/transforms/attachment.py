"""Lets a lone record join one cluster on weak pairs. It can never bridge two."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.transforms.edges import EVIDENCE
from idr_spark.transforms.frames import Keep
from idr_spark.transforms.guards import ATTACHMENT

ODDS = "decimal(30,6)"  # exact, so that a sum does not depend on the order of its terms


def attachments(weak: DataFrame, clusters: DataFrame, keep: Keep) -> DataFrame:
    """A lone record chooses the cluster whose summed odds exceed 1 plus all the others'.

    The result is its best pair with that cluster. Two lone records must choose each other.
    """
    sizes = clusters.withColumn("size", F.count("*").over(Window.partitionBy("component")))
    linked = keep(sizes.where(F.col("size") > 1).select("id", "component"))
    views = F.array(
        *(
            F.struct(F.col(a).alias("id"), F.col(b).alias("other"))
            for a, b in (("src", "dst"), ("dst", "src"))
        )
    )
    of_lone = weak.select(F.struct(*EVIDENCE).alias("pair"), F.inline(views)).join(linked, "id", "left_anti")
    offers = of_lone.join(linked.toDF("other", "cluster"), "other", "left")
    score = F.col("pair.score")
    sums = offers.groupBy("id", "cluster", F.coalesce("cluster", "other").alias("choice")).agg(
        F.sum((score / (1 - score)).cast(ODDS)).alias("odds"),
        F.min_by("pair", F.struct(-score, "pair.left_entity_key", "pair.right_entity_key")).alias("pair"),
    )
    others = F.sum("odds").over(Window.partitionBy("id")) - F.col("odds")
    chosen = sums.withColumn("others", others).where(F.col("odds") > 1 + F.col("others"))
    votes = chosen.groupBy("pair").agg(
        F.sum(F.when(F.col("cluster").isNull(), 1).otherwise(2)).alias("votes")
    )
    return votes.where(F.col("votes") > 1).select("pair.*").withColumn("value", F.lit(ATTACHMENT))
