"""Times whole commands beside those of another installation, in turns, since the machine's speed drifts.

    python benchmarks/against_release.py OTHER_PYTHON [--java-home DIR] [--turns N] [--records N]

Without --records, it times `status` and an idle `run` on the demo's workspace. With it, a FULL run.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import workload
import yaml
from speed import in_session, require_agreement


def idr(python: str, environment: dict[str, str], folder: Path, *words: str) -> tuple[float, str]:
    start = time.perf_counter()
    command = [python, "-m", "idr_spark", *words]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    while not subprocess.run(["pgrep", "-x", "java"], stdout=subprocess.DEVNULL).returncode:
        time.sleep(0.2)  # Java may still be writing its cache of classes
    return seconds, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("python")
    parser.add_argument("--java-home", help="for the other installation")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--records", type=int)
    arguments = parser.parse_args()
    sides = {
        "other": (
            arguments.python,
            os.environ | ({"JAVA_HOME": arguments.java_home} if arguments.java_home else {}),
        ),
        "this": (sys.executable, dict(os.environ)),
    }
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if arguments.records:
            true_clusters = workload.write_files(folder, arguments.records)
            in_session(folder, "prepare")
            (folder / "idr.yml").write_text(yaml.safe_dump(workload.config(folder)))
            commands = {"FULL": ("run", "-c", "idr.yml")}
        else:
            for side, installation in sides.items():
                times["demo, once", side].append(idr(*installation, folder, "demo", "--warehouse", side)[0])
            commands = {name: (name, "--workspace", "demo") for name in ("status", "run")}
        for _ in range(arguments.turns):
            for name, words in commands.items():
                for side, installation in sides.items():
                    seconds, said = idr(*installation, folder, *words, "--warehouse", side)
                    times[name, side].append(seconds)
                    if arguments.records:
                        found = re.search(r"clusters +([\d,]+)", said)[1].replace(",", "")
                        require_agreement(side, int(found), true_clusters)
                        shutil.rmtree(folder / side)
    for name in dict.fromkeys(name for name, _ in times):
        other, this = times[name, "other"], times[name, "this"]
        ratio = median(before / after for before, after in zip(other, this, strict=True))
        print(
            f"{name:<12}other {median(other):6.1f} s   this {median(this):6.1f} s   {ratio:.2f} times the speed"
        )


if __name__ == "__main__":
    main()
