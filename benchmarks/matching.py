"""Fuzzy matching on Spark: time and pairwise F1, from the raw file to stored clusters.

    python benchmarks/matching.py FILE_OR_ROWS... [--splink]

A file needs a `true_entity` column; a number generates that many people. Everything runs in one session.
`--splink` also runs a Splink model written for the generated people on the last input (`pip install splink`).
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import yaml
from labelled_sets import Recipe, generate
from pyarrow import csv
from pyspark.sql import functions as F

from idr_spark import Workspace, local_session
from idr_spark.local.jars import local_jars
from idr_spark.operations.evaluate import measure

TRUTH = "true_entity"


def ours(spark, file: Path, name: str) -> str:
    workspace, start = Workspace(spark, name), time.perf_counter()
    config = yaml.safe_load(workspace.draft_config([str(file)], ignore=[TRUTH]))
    drafted = time.perf_counter()
    workspace.run(config=config)
    times = f"init {drafted - start:.0f} s, train and run {time.perf_counter() - drafted:.0f} s"
    return f"{times}; {workspace.evaluate(TRUTH).pairwise}"


def splink(spark, file: Path, folder: Path) -> str:
    import splink.comparison_library as library
    from splink import Linker, SettingsCreator, SparkAPI, block_on

    start = time.perf_counter()
    spark.sparkContext.setCheckpointDir(str(folder / "checkpoints"))
    people = spark.read.csv(str(file), header=True).withColumnRenamed("record_id", "unique_id")
    comparisons = [
        *(library.NameComparison(name) for name in ("first_name", "last_name")),
        *(library.DamerauLevenshteinAtThresholds(name, [1, 2]) for name in ("dob", "postcode", "phone")),
        *(library.JaroWinklerAtThresholds(name, [0.95, 0.88]) for name in ("address", "email")),
        library.ExactMatch("city").configure(term_frequency_adjustments=True),
        library.ExactMatch("gender"),
    ]
    keys = [
        ("email",),
        ("phone",),
        ("dob", "last_name"),
        ("dob", "first_name"),
        ("postcode", "first_name"),
        ("address", "postcode"),
    ]
    rules = [block_on(*key) for key in keys]
    settings = SettingsCreator(
        link_type="dedupe_only", comparisons=comparisons, blocking_rules_to_generate_predictions=rules
    )
    api = SparkAPI(spark_session=spark)
    linker = Linker(api.register(people.drop(TRUTH).localCheckpoint()), settings, log_level="ERROR")
    linker.training.estimate_probability_two_random_records_match([block_on("email")], recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6)
    for rule in (block_on("email"), block_on("dob", "last_name")):
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    pairs = linker.inference.predict(threshold_match_probability=0.95)
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, 0.95).as_spark_dataframe()
    clusters.select("unique_id", "cluster_id").write.format("delta").mode("overwrite").save(
        str(folder / "splink")
    )
    seconds = time.perf_counter() - start
    labelled = spark.read.format("delta").load(str(folder / "splink")).join(people, "unique_id", "inner")
    cells = labelled.groupBy(F.col("cluster_id").alias("resolved_id"), F.col(TRUTH).alias("truth"))
    scores = measure(cells.agg(F.count("*").alias("n"), F.min("unique_id").alias("key")).localCheckpoint())
    return f"{seconds:.0f} s; {scores.pairwise}"


def session(folder: Path, with_splink: bool):
    if not with_splink:
        return local_session(folder / "warehouse")
    from splink.backends.spark import similarity_jar_location

    jars = os.pathsep.join([*map(str, local_jars()), similarity_jar_location()])
    return local_session(folder / "warehouse", **{"spark.driver.extraClassPath": jars})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="+", metavar="FILE_OR_ROWS")
    parser.add_argument("--splink", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        spark = session(folder, arguments.splink)
        for number, given in enumerate(arguments.inputs):
            file = folder / f"people_{number}.csv" if given.isdigit() else Path(given)
            if given.isdigit():
                csv.write_csv(generate(Recipe(rows=int(given), seed=11)), file)
            print(f"{Path(given).name}, idr_spark: {ours(spark, file, f'set_{number}')}", flush=True)
        if arguments.splink:
            print(f"{given}, Splink: {splink(spark, file, folder)}", flush=True)


if __name__ == "__main__":
    main()
