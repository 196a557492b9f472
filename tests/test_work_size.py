"""Which commands get the Java that starts quickly and is slow on many rows."""

import pyarrow as pa
import pytest
from pyarrow import parquet

from idr_spark.cli import work_size
from idr_spark.cli.arguments import parser
from idr_spark.local.java import Java
from idr_spark.local.tuning import java_options


@pytest.fixture
def is_small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(work_size, "SMALL_BYTES", 1000)
    (tmp_path / "few.csv").write_text("id\n1\n")
    (tmp_path / "many.csv").write_text("id\n" + "1\n" * 1000)
    (tmp_path / "w/idr_meta.db/config").mkdir(parents=True)
    return lambda *words: work_size.is_small(parser().parse_args(words), tmp_path / "w")


def store(folder, key, value):
    rows = pa.table({"config_key": [key], "config_value": [f'"{value}"']})
    parquet.write_table(rows, folder / "w/idr_meta.db/config/part.parquet")


def test_by_the_size_of_the_given_files(is_small, tmp_path):
    assert (is_small("init", "few.csv"), is_small("init", "many.csv"), is_small("init", "a.table")) == (
        True,
        False,
        False,
    )
    for name in ("few", "many"):
        (tmp_path / "idr.yml").write_text(
            f"sources: [{{table_id: s, path: {name}.csv, entity_key_expr: id}}]"
        )
        assert is_small("run", "-c", "idr.yml") == (name == "few")


def test_by_the_stored_sources_and_in_doubt_not(is_small, tmp_path):
    store(tmp_path, "sources.s.path", tmp_path / "few.csv")
    assert is_small("run")
    for key, value in (("path", tmp_path / "many.csv"), ("path", "s3://bucket/x"), ("format", "jdbc")):
        store(tmp_path, f"sources.s.{key}", value)
        assert not is_small("run")
    (tmp_path / "w/idr_meta.db/config/part.parquet").write_bytes(b"")
    assert not is_small("run") and is_small("status")


@pytest.mark.parametrize(("memory", "first"), [("2g", "-Xms512m"), ("600m", "-Xms150m"), ("1GB", "-Xms256m")])
def test_the_first_heap_follows_the_memory_that_the_user_gave(memory, first):
    assert first in java_options(Java("java", "25", ""), memory, is_small=False)
