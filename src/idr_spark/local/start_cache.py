"""Java 25's ahead-of-time cache, which holds Spark's classes loaded and linked, and halves its start.

One command records the classes that it uses. When it has ended, this module, as a process of its own, turns
the recording into the cache.
"""

import fcntl
import hashlib
import subprocess
import sys
from enum import IntEnum
from pathlib import Path

from idr_spark.local.jars import cache_folder
from idr_spark.local.java import Java

KEPT_CACHES = 3
# Recorded method profiles make the optimizing compiler start on thousands of methods at once, which costs more
# than it gains. Cached adapters are machine code for one processor, and a home folder may serve several.
WITHOUT_COMPILED_CODE = ("-XX:+UnlockDiagnosticVMOptions", "-XX:-AOTRecordTraining", "-XX:-AOTAdapterCaching")


class Coverage(IntEnum):
    """How much of Spark a process uses. One that covers more than the cache does records a new one."""

    UNKNOWN = 0
    READS = 1
    RUNS = 2


def with_start_cache(command: list[str], java: Java, jars: list[Path], coverage: Coverage) -> list[str]:
    """The Java command, changed to use or to record the cache. Java ignores a cache that does not fit."""
    if java.major < 25:
        return command
    installed = repr([java.build, *((jar, jar.stat().st_mtime) for jar in jars)])
    name = hashlib.sha256(installed.encode()).hexdigest()[:16]
    for level in (Coverage.RUNS, Coverage.READS):
        cache = cache_folder() / f"start-{name}-{level.name.lower()}.aot"
        if cache.exists():
            return _with_options(command, f"-XX:AOTCache={cache}")
        if level == coverage:
            return [sys.executable, "-m", __name__, str(cache), *command]
    return command


def _with_options(command: list[str], *options: str) -> list[str]:
    return [command[0], *WITHOUT_COMPILED_CODE, *options, *command[1:]]


def _record(cache: Path, command: list[str]) -> int:
    """Runs the command. Unless another process is recording, or the cache's folder is read-only, it records."""
    try:
        lock = cache.with_name("recording.lock").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return subprocess.call(command)
    recording, draft = cache.with_name("recording"), cache.with_name("draft")
    try:
        step = _with_options(command, f"-XX:AOTConfiguration={recording}")
        if code := subprocess.call(_with_options(step, "-XX:AOTMode=record")):
            return code
        if not subprocess.call(["nice", *_with_options(step, "-XX:AOTMode=create", f"-XX:AOTCache={draft}")]):
            draft.replace(cache)
    finally:
        recording.unlink(missing_ok=True)
        draft.unlink(missing_ok=True)
    newest_first = sorted(cache.parent.glob("start-*.aot"), key=lambda file: -file.stat().st_mtime)
    for outdated in (*newest_first[KEPT_CACHES:], *cache.parent.glob("classes-*.jsa")):
        outdated.unlink()
    return 0


if __name__ == "__main__":
    sys.exit(_record(Path(sys.argv[1]), sys.argv[2:]))
