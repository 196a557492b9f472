import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.slow
def test_the_product_over_spark_connect_without_cache_checkpoints_or_settings(tmp_path):
    """In a process of its own, since a Connect client and a classic session cannot share one."""
    environment = {
        "PYTHONPATH": str(HERE.parent / "benchmarks"),
        "PYSPARK_PYTHON": sys.executable,
        "IDR_DEBUG": "1",
    }
    command = [sys.executable, HERE / "serverless_story.py", tmp_path]
    result = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr[-3000:]
