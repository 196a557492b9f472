"""Times idr_spark, and optionally its peers, on one generated workload.

    python benchmarks/speed.py --records 1000000 [--parts PART ...] [--folder DIR]

A FULL run comes first, then each part in a process of its own. `features` adds a guard to the run, and
compares it with a `lean` one without stable IDs, lineage or guards. `splink` needs `pip install splink`.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workload
import yaml

HERE = Path(__file__).parent
PARTS = ("incr", "reconcile", "features", "components", "splink")


def process(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run(
        [sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    return time.perf_counter() - start, output


def step(name: str, folder: Path, workspace: str = "idr") -> tuple[float, dict]:
    seconds, output = process(HERE / "steps.py", name, folder, workspace)
    return seconds, json.loads(output.splitlines()[-1])


def full_run(folder: Path, workspace: str, config: dict, true_clusters: int) -> float:
    (folder / "idr.yml").write_text(yaml.safe_dump(config))
    where = ("--warehouse", folder / "warehouse", "--workspace", workspace)
    seconds, summary = process("-m", "idr_spark", "run", "-c", folder / "idr.yml", *where)
    print(f"{summary}FULL of `{workspace}`, whole process: {seconds:.0f} s", flush=True)
    require_agreement(
        "idr_spark", int(re.search(r"clusters +([\d,]+)", summary)[1].replace(",", "")), true_clusters
    )
    return seconds


def require_agreement(who: str, found: int, true_clusters: int) -> None:
    if found != true_clusters:
        sys.exit(f"{who} found {found:,} clusters, and the workload has {true_clusters:,}.")


def measure(folder: Path, records: int, parts: list[str]) -> None:
    true_clusters = workload.write_files(folder, records)
    step("prepare", folder)
    print(f"{records:,} records in {true_clusters:,} clusters", flush=True)
    config = workload.config(folder)
    if "features" in parts:
        config["rules"][-1]["settings"]["max_values_per_cluster"] = 1
        without = {"graph": {"stable_id_enabled": False, "golden_record_include_fields": []}}
        full_run(folder, "lean", workload.config(folder) | without, true_clusters)
    full = full_run(folder, "idr", config, true_clusters)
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
        step("change", folder)
        for workspace in ("idr", "lean") if "features" in parts else ("idr",):
            for name, seconds in step("incremental", folder, workspace)[1].items():
                print(
                    f"INCR of `{workspace}`, {name}: {seconds:.1f} s, {seconds / full:.3f} of FULL",
                    flush=True,
                )
    if "reconcile" in parts:
        seconds = step("reconcile", folder)[1]["seconds"]
        print(f"INCR of 0.1% by reconciliation: {seconds:.1f} s, {seconds / full:.3f} of FULL")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=["incr"])
    parser.add_argument("--folder", type=Path, help="a new folder to keep the data in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure((arguments.folder or Path(temporary)).resolve(), arguments.records, arguments.parts)


if __name__ == "__main__":
    main()
