"""Finds Java, and fetches the jars that pip does not ship into a cache, once."""

import os
import shutil
import subprocess
import tempfile
from importlib import metadata, util
from pathlib import Path

import pyspark

from idr_spark.errors import IdrError

# Spark already ships everything else that these depend on.
NEEDED_ORGANISATIONS = ("io.delta", "io.unitycatalog", "io.graphframes")


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home) / "bin") if home else None)
    if java is None:
        raise IdrError("Spark needs Java 17 or 21: install it, and put it on PATH or point JAVA_HOME at it.")
    return java


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "idr_spark"


def local_jars() -> list[Path]:
    java = find_java()
    return [jar for package in _packages() for jar in _cached(package, java)]


def _packages() -> list[tuple[str, str, str]]:
    spark_line = ".".join(pyspark.__version__.split(".")[:2])
    packages = [("io.delta", f"delta-spark_{spark_line}_2.13", metadata.version("delta-spark"))]
    if util.find_spec("graphframes"):
        packages.append(("io.graphframes", "graphframes-spark4_2.13", metadata.version("graphframes-py")))
    return packages


def _cached(package: tuple[str, str, str], java: str) -> list[Path]:
    folder = cache_folder() / "-".join(package)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            fetched = _fetch(package, java, Path(staging))
            if not folder.exists():  # another process may have fetched them meanwhile
                fetched.rename(folder)
    return sorted(jar for owner in NEEDED_ORGANISATIONS for jar in (folder / owner).glob("*.jar"))


def _fetch(package: tuple[str, str, str], java: str, staging: Path) -> Path:
    ivy = next((Path(pyspark.__file__).parent / "jars").glob("ivy-*.jar"))
    settings = os.environ.get("IDR_IVY_SETTINGS")
    command = [java, "-jar", str(ivy), "-error", "-cache", str(staging / "ivy"), "-confs", "default"]
    command += ["-settings", settings] if settings else []
    command += ["-dependency", *package, "-retrieve", f"{staging}/jars/[organisation]/[artifact].[ext]"]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        raise IdrError(
            f"Could not download {':'.join(package)} from Maven Central. Check the network, "
            "or point IDR_IVY_SETTINGS at an Ivy settings file that names your mirror."
        )
    return staging / "jars"
