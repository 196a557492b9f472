"""Times idr_spark, and optionally its peers, on one generated workload.

    python benchmarks/speed.py --records 1000000 [--parts full incr components splink] [--folder DIR]

Each part is a process of its own, one after the other. `splink` needs `pip install splink`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workload
import yaml

HERE = Path(__file__).parent
PARTS = ("full", "incr", "components", "splink")


def process(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run(
        [sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    return time.perf_counter() - start, output


def step(name: str, folder: Path) -> tuple[float, dict]:
    seconds, output = process(HERE / "steps.py", name, folder)
    return seconds, json.loads(output.splitlines()[-1])


def require_agreement(who: str, found: int, true_clusters: int) -> None:
    if found != true_clusters:
        sys.exit(f"{who} found {found:,} clusters, and the workload has {true_clusters:,}.")


def measure(folder: Path, records: int, parts: list[str]) -> None:
    true_clusters = workload.write_files(folder, records)
    step("prepare", folder)
    (folder / "idr.yml").write_text(yaml.safe_dump(workload.config(folder)))
    print(f"{records:,} records in {true_clusters:,} clusters", flush=True)
    full, summary = process(
        "-m", "idr_spark", "run", "-c", folder / "idr.yml", "--warehouse", folder / "warehouse"
    )
    print(f"{summary}FULL, whole process: {full:.0f} s", flush=True)
    require_agreement("idr_spark", step("count", folder)[1]["clusters"], true_clusters)
    if "components" in parts:
        times = step("components", folder)[1]
        for name, seconds in times.items():
            print(
                f"components, {name}: {seconds:.1f} s, {seconds / times['contraction']:.1f} times contraction"
            )
    if "splink" in parts:
        seconds, found = step("splink", folder)
        require_agreement("Splink", found["clusters"], true_clusters)
        print(f"Splink, whole process: {seconds:.0f} s, {seconds / full:.1f} times FULL", flush=True)
    if "incr" in parts:
        for name, seconds in step("incremental", folder)[1].items():
            print(f"{name}: {seconds:.1f} s, {seconds / full:.3f} of FULL")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["full", "incr"])
    parser.add_argument("--folder", type=Path, help="a new folder to keep the data in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure((arguments.folder or Path(temporary)).resolve(), arguments.records, arguments.parts)


if __name__ == "__main__":
    main()
