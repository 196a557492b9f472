"""Input at and past the stated limits, in a process with little memory."""

import resource
import subprocess
import sys

import pyarrow as pa
import pytest
import yaml
from pyarrow import parquet

MEMORY = 5 << 30  # of addresses, which leaves Java a heap of 1.5 GB
RULES = [
    {"rule_id": "loyalty", "identifier_type": "LOYALTY", "settings": {"max_values_per_cluster": 1}},
    *({"rule_id": name, "identifier_type": name.upper()} for name in ("email", "phone")),
]


def run(folder, count, **columns):
    texts = {name: pa.nulls(count, pa.string()) for name in ("email", "phone", "loyalty")}
    parquet.write_table(pa.table({"id": range(count)} | texts | columns), folder / "people.parquet")
    identifiers = [{"type": name.upper(), "expr": name} for name in texts]
    source = {"table_id": "s", "path": "people.parquet", "entity_key_expr": "id", "identifiers": identifiers}
    (folder / "idr.yml").write_text(yaml.safe_dump({"rules": RULES, "sources": [source]}))
    return subprocess.run(
        [sys.executable, "-m", "idr_spark", "run", "-c", "idr.yml"],
        cwd=folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY)),
    )


@pytest.mark.slow
def test_input_past_a_limit_is_refused_and_a_value_of_a_million_records_is_skipped(tmp_path):
    assert "over 32,768 bytes" in run(tmp_path, 1, email=["x" * 50_000_000]).stderr
    assert "over 100,000 identifiers" in run(tmp_path, 1, email=[list(range(2_000_000))]).stderr

    numbers = range(2, 600_000)
    chain = {"email": [n // 2 for n in numbers], "phone": [(n + 1) // 2 for n in numbers], "loyalty": numbers}
    assert "over the limit of 1,000,000" in run(tmp_path, len(numbers), **chain).stderr

    done = run(tmp_path, 10**6, phone=["4155550101"] * 10**6, email=[f"e{n // 2}" for n in range(10**6)])
    assert "500,000 resolved" in done.stdout and "1 too common" in done.stdout, done.stderr
