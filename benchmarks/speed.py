"""Times idr_spark and its peers on one generated workload, checks that they agree, and prints ratios.

    python benchmarks/speed.py --records 1000000 [--parts PART ...] [--folder DIR]

A FULL run comes first, then each part in a process of its own. `splink` needs `pip install splink`.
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
PARTS = ("splink", "components", "commands", "incremental", "operations", "longevity")
IDR = ("-m", "idr_spark")
JOB = (HERE / "in_session.py", "job")


def process(folder: Path, *command: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, command)], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
    )
    return time.perf_counter() - start, done.stdout


def in_session(folder: Path, name: str, script: str = "in_session.py") -> tuple[float, dict]:
    seconds, output = process(folder, HERE / script, name)
    return seconds, json.loads(output.splitlines()[-1])


def show(times: dict[str, float], base: float, of_what: str) -> None:
    for name, seconds in times.items():
        print(f"{name:<58}{seconds:8.1f} s {seconds / base:8.3f} of {of_what}", flush=True)


def require_agreement(who: str, found: int, true_clusters: int) -> None:
    if found != true_clusters:
        sys.exit(f"{who} found {found:,} clusters, and the workload has {true_clusters:,}.")


def commands(folder: Path) -> None:
    """Whole processes, beside one that starts Spark in the same way and reads one Delta table."""
    timed = {
        "a bare process": (HERE / "in_session.py", "bare"),
        "the same with Spark's own settings": (HERE / "untuned.py",),
        "idr status": (*IDR, "status"),
        "idr sql": (*IDR, "sql", "SELECT * FROM entity_golden_records LIMIT 5"),
        "idr explain": (*IDR, "explain", "crm:17"),
        "idr run, with nothing changed": (*IDR, "run"),
        "idr-job, with nothing changed": JOB,
        "idr demo": (*IDR, "demo", "--warehouse", "demo"),
    }
    times = {name: process(folder, *command)[0] for name, command in timed.items()}
    show(times, times["a bare process"], "bare")


def measure(folder: Path, records: int, parts: list[str]) -> None:
    true_clusters = workload.write_files(folder, records)
    in_session(folder, "prepare")
    (folder / "idr.yml").write_text(yaml.safe_dump(workload.config(folder)))
    full, summary = process(folder, *IDR, "run", "-c", "idr.yml")
    require_agreement(
        "idr_spark", int(re.search(r"clusters +([\d,]+)", summary)[1].replace(",", "")), true_clusters
    )
    print(summary)
    show({"FULL, as a whole process": full}, full, "FULL")
    for part in (part for part in PARTS if part in parts):
        if part == "splink":
            seconds, found = in_session(folder, part, "peers.py")
            require_agreement("Splink", found["clusters"], true_clusters)
            show({"Splink, as a whole process": seconds}, full, "FULL")
        elif part == "commands":
            commands(folder)
        elif part in ("components", "longevity"):
            times = in_session(folder, part, "peers.py" if part == "components" else "in_session.py")[1]
            first = next(iter(times))
            show(times, times[first], first)
        else:
            show(in_session(folder, part)[1], full, "FULL")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS[:-1])
    parser.add_argument("--folder", type=Path, help="a new folder to keep the data in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure((arguments.folder or Path(temporary)).resolve(), arguments.records, arguments.parts)


if __name__ == "__main__":
    main()
