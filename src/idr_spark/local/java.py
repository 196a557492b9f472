"""Finds the installed Java, and checks that the installed Spark runs on it."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from idr_spark.errors import IdrError

OLDEST_JAVA = 17


@dataclass(frozen=True)
class Java:
    program: str
    version: str  # such as 25.0.3
    build: str  # all that it says of itself, which differs between makers and updates

    @property
    def major(self) -> int:
        return int(re.split(r"\D", self.version.removeprefix("1."))[0])


def spark_line() -> tuple[int, ...]:
    return tuple(map(int, metadata.version("pyspark").split(".")[:2]))


def newest_java() -> int:
    """The newest that Spark supports. Before 4.2, it calls methods that later Javas have removed."""
    return 25 if spark_line() >= (4, 2) else 21


@cache
def find_java() -> Java:
    home = os.environ.get("JAVA_HOME")
    advice = f"install Java {newest_java()}, and put it on PATH or point JAVA_HOME at it"
    program = shutil.which("java", path=str(Path(home) / "bin") if home else None)
    said = program and subprocess.run([program, "-version"], capture_output=True, text=True).stderr
    if not (program and said and (version := re.search(r'version "(\d[^"]*)"', said))):
        raise IdrError(
            f"Spark needs Java, and there is none {'in JAVA_HOME' if home else 'on PATH'}: {advice}."
        )
    java = Java(program, version[1], said[version.start() :])
    if java.major < OLDEST_JAVA or java.major > newest_java() == 21:
        raise IdrError(
            f"Spark {metadata.version('pyspark')} does not run on Java {java.version} ({program}): {advice}."
        )
    return java
