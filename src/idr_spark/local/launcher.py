"""Starts Spark's Java process as spark-submit would, but with a command that the ahead-of-time cache accepts."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.java_gateway import launch_gateway
from pyspark.serializers import UTF8Deserializer, read_int

from idr_spark.errors import IdrError
from idr_spark.local.jars import SPARK_HOME, added_jars, delta_jars, spark_jars
from idr_spark.local.java import Java, newest_java
from idr_spark.local.start_cache import Coverage, with_start_cache

# Only Spark's machine learning uses this module, and with it Java cannot link classes ahead of time.
VECTOR_MODULE = "--add-modules=jdk.incubator.vector"


def launch(java: Java, settings: Mapping[str, str], coverage: Coverage) -> Any:
    """The gateway to a new Java process, which ends when this process does."""
    # Spark's machine learning takes a second to register its functions, and no command uses it.
    machine_learning = [jar for jar in spark_jars() if jar.name.startswith("spark-mllib_")]
    cached = [*delta_jars(), *(jar for jar in spark_jars() if jar not in machine_learning), *added_jars()]
    jars = cached + machine_learning if coverage == Coverage.UNKNOWN else cached
    environment = os.environ | {"SPARK_HOME": str(SPARK_HOME), "SPARK_SCALA_VERSION": "2.13"}
    command = with_start_cache(_command(java, settings, jars, environment), java, cached, coverage)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("a+") as output:
        address = Path(folder, "address")
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,  # Java ends when this pipe closes
            stdout=output,
            stderr=output,
            env=environment | {"_PYSPARK_DRIVER_CONN_INFO_PATH": str(address), "SPARK_CONNECT_MODE": "0"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # Ctrl-C is for Python to handle
        )
        while not address.exists():
            if process.poll() is not None:
                output.seek(0)
                raise _failure(java, output.read())
            time.sleep(0.01)
        with _announced(address):
            gateway = launch_gateway()
    gateway.proc = process
    return gateway


def _command(
    java: Java, settings: Mapping[str, str], jars: list[Path], environment: Mapping[str, str]
) -> list[str]:
    """Asks Spark's launcher, which knows the options that its version needs."""
    launcher = next(jar for jar in jars if jar.name.startswith("spark-launcher"))
    ask = [java.program, "-Xmx128m", "-cp", str(launcher), "org.apache.spark.launcher.Main"]
    ask += ["org.apache.spark.deploy.SparkSubmit"]
    ask += [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
    answer = subprocess.run([*ask, "pyspark-shell"], env=environment, capture_output=True, text=True)
    if answer.returncode:
        raise _failure(java, answer.stderr + answer.stdout)
    command = [word for word in answer.stdout.partition("\0\n")[2].split("\0")[:-1] if word != VECTOR_MODULE]
    place = command.index("-cp") + 1
    # What the user added, such as a folder of Hadoop's settings, goes last: the cache fits any such ending.
    others = [entry for entry in command[place].split(os.pathsep) if not entry.startswith(str(SPARK_HOME))]
    command[place] = os.pathsep.join([*map(str, jars), *others])
    return command


@contextmanager
def _announced(address: Path) -> Iterator[None]:
    """pyspark connects to a running Java process if these variables name one."""
    with address.open("rb") as file:
        os.environ["PYSPARK_GATEWAY_PORT"] = str(read_int(file))
        os.environ["PYSPARK_GATEWAY_SECRET"] = UTF8Deserializer().loads(file)
    try:
        yield
    finally:
        del os.environ["PYSPARK_GATEWAY_PORT"], os.environ["PYSPARK_GATEWAY_SECRET"]


def _failure(java: Java, output: str) -> IdrError:
    lines = [
        line for line in output.splitlines() if line and not line.startswith(("[", "WARN", "Picked up", "\t"))
    ]
    too_new = f" Spark supports Java up to {newest_java()}." if java.major > newest_java() else ""
    return IdrError(f"Spark did not start on Java {java.version}.{too_new} Java said: {' '.join(lines[:2])}")
