"""Finds Spark's jars, and fetches those that pip does not ship into a cache, once."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from importlib import metadata, util
from pathlib import Path

from idr_spark.errors import IdrError
from idr_spark.local.java import find_java, spark_line

SPARK_HOME = Path(str(metadata.distribution("pyspark").locate_file("pyspark")))
# Spark already ships everything else that these depend on.
NEEDED_ORGANISATIONS = ("io.delta", "io.unitycatalog", "io.graphframes")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "idr_spark"


def spark_jars() -> list[Path]:
    return sorted((SPARK_HOME / "jars").glob("*.jar"))


def delta_jars() -> list[Path]:
    """With GraphFrames', where that extra is installed."""
    return [
        jar for package in _packages() for jar in _cached(package) if jar.parent.name in NEEDED_ORGANISATIONS
    ]


def added_jars() -> list[Path]:
    asked_for = filter(None, map(str.strip, os.environ.get("IDR_JARS", "").split(",")))
    return [jar for name in asked_for for jar in _users_jars(name)]


def _users_jars(name: str) -> list[Path]:
    if (file := Path(name).expanduser()).is_file():
        return [file.resolve()]
    if not re.fullmatch(r"[\w.-]+(:[\w.-]+){2}", name):
        raise IdrError(f"IDR_JARS names `{name}`, which is neither a file nor GROUP:ARTIFACT:VERSION.")
    return _cached(name.split(":"))


def _packages() -> list[tuple[str, str, str]]:
    major, minor = spark_line()
    packages = [("io.delta", f"delta-spark_{major}.{minor}_2.13", metadata.version("delta-spark"))]
    if util.find_spec("graphframes"):
        packages.append(("io.graphframes", "graphframes-spark4_2.13", metadata.version("graphframes-py")))
    return packages


def _cached(package: Sequence[str]) -> list[Path]:
    folder = cache_folder() / "-".join(package)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            fetched = _fetch(package, Path(staging))
            if not folder.exists():  # another process may have fetched them meanwhile
                fetched.rename(folder)
    return sorted(folder.glob("*/*.jar"))


def _fetch(package: Sequence[str], staging: Path) -> Path:
    ivy = next((SPARK_HOME / "jars").glob("ivy-*.jar"))
    settings = os.environ.get("IDR_IVY_SETTINGS")
    command = [
        find_java().program,
        "-jar",
        str(ivy),
        "-error",
        "-cache",
        str(staging / "ivy"),
        "-confs",
        "default",
    ]
    command += ["-settings", settings] if settings else []
    command += ["-dependency", *package, "-retrieve", f"{staging}/jars/[organisation]/[artifact].[ext]"]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        raise IdrError(
            f"Could not download {':'.join(package)} from Maven Central. Check the network, "
            "or point IDR_IVY_SETTINGS at an Ivy settings file that names your mirror."
        )
    return staging / "jars"
