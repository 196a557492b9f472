"""Pairwise accuracy of init, training and clustering, in memory and on one core.

    python benchmarks/accuracy.py [FOLDER] [--only NAME ...] [--quality Q] [--passes P] [--rows N]

FOLDER holds labelled CSV files with a `true_entity` column. Without it, the sets are generated.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from labelled_sets import RECIPES, generate
from modeling.in_memory import linked_pairs, pairwise_scores, resolve, truth_of


def read_strings(path: Path) -> pa.Table:
    types = dict.fromkeys(csv.open_csv(path).schema.names, pa.string())
    options = csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
    return csv.read_csv(path, convert_options=options)


def labelled_sets(folder: Path | None, only: list[str], rows: int | None) -> Iterator[tuple[str, pa.Table]]:
    if folder:
        files = {path.name.split(".")[0]: path for path in sorted(folder.glob("*.csv*"))}
        return ((name, read_strings(files[name])) for name in only or files)
    return (
        (name, generate(replace(RECIPES[name], rows=rows or RECIPES[name].rows))) for name in only or RECIPES
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME")
    parser.add_argument("--quality", default="medium", choices=["low", "medium", "high"])
    parser.add_argument("--passes", default="medium", choices=["low", "medium", "high"])
    parser.add_argument("--rows", type=int, help="the size of each generated set")
    parser.add_argument("--weights", action="store_true", help="print each model's summary")
    arguments = parser.parse_args()
    pa.set_cpu_count(1)
    print("set                                rows precision  recall      F1    links pairs/row  CPU s")
    for name, table in labelled_sets(arguments.folder, arguments.only, arguments.rows):
        start = time.process_time()
        result = resolve(table, model_quality=arguments.quality, model_passes=arguments.passes)
        seconds = time.process_time() - start
        precision, recall, f1 = pairwise_scores(result.clusters, truth_of(table))
        print(
            f"{name:30}{table.num_rows:9}{precision:10.4f}{recall:8.4f}{f1:8.4f}"
            f"{linked_pairs(result.clusters):9}{result.model.pairs_per_record:10.1f}{seconds:7.1f}",
            flush=True,
        )
        if arguments.weights:
            print(result.model.summary())


if __name__ == "__main__":
    main()
