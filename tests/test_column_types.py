"""Every column type has one text, and other tools' default files are read right or refused by name."""

import json
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from pyspark.sql import functions as F

from idr_spark import IdrError, Workspace
from idr_spark.config.files import load_config
from idr_spark.errors import LimitError
from idr_spark.result import now
from idr_spark.sources.column_text import as_text
from idr_spark.sources.extract import extract_all, open_sources
from idr_spark.spark_errors import describe
from idr_spark.transforms.frames import checkpoint
from idr_spark.transforms.times import from_text

UUID = uuid.UUID("c0ffee00-1234-4abc-8def-0123456789ab")


def records(spark, path, identifiers=("v",), attributes=(), **source):
    """By key, each record's identifier values and then its attributes."""
    mappings = {
        "table_id": "s",
        "path": str(path),
        "entity_key_expr": "id",
        "identifiers": [{"type": "V", "expr": column} for column in identifiers],
        "attributes": attributes
        if isinstance(attributes, dict)
        else {column: column for column in attributes},
    }
    config = load_config(
        {"rules": [{"rule_id": "v", "identifier_type": "V"}], "sources": [mappings | source]}
    )
    found = extract_all(open_sources(spark, config, None), config, checkpoint, now()).records.collect()
    return {row.entity_key[2:]: [*(held.value for held in row.identifiers), *row.attributes] for row in found}


def test_each_type_has_one_text(spark, either_ansi):
    texts = {
        "CAST(88231407 AS decimal(38,10))": "88231407",
        "CAST(0 AS decimal(38,10))": "0",
        "CAST(1200.50 AS decimal(10,2))": "1200.5",
        "CAST(1200 AS decimal(10,0))": "1200",
        "CAST(88231400 AS double)": "88231400",
        "7.3879E20D": "738790000000000000000",
        "CAST(0.1 AS float)": "0.1",
        "CAST('NaN' AS double)": None,
        "array(4155550101D, NULL)": ["4155550101", None],
        "array(array(1.50), NULL, array(2.00))": ["1.5", "2"],
        "X'C0FFEE'": "c0ffee",
        "DATE '1990-03-25'": "1990-03-25",
        "parse_json('\"a\"')": "a",
    }
    typed = spark.sql(f"SELECT {', '.join(f'{sql} c{n}' for n, sql in enumerate(texts))}")
    found = typed.select(*(as_text(F.col(f.name), f.dataType, keep_arrays=True) for f in typed.schema)).head()
    assert dict(zip(texts, found, strict=True)) == texts


def test_times_in_any_spelling_that_has_one_meaning(spark, either_ansi):
    same_day = [
        "2024-03-05",
        " 2024/3/5",
        "05.03.2024",
        "20240305",
        "5 Mar 2024",
        "05-MAR-2024",
        "March 5, 2024",
    ]
    same_day += ["2024-03-05T01:00:00+01:00", "1709596800", "1709596800000"]
    missing = ["1990-02-30", "", "soon", "5 Xyz 2024"]
    texts = spark.range(1).select(F.explode(F.lit(same_day + missing)).alias("text"))
    found = dict(texts.select("text", from_text(F.col("text")).cast("timestamp_ntz")).collect())
    assert found == dict.fromkeys(same_day, datetime(2024, 3, 5)) | dict.fromkeys(missing)


PEOPLE = {
    "id": [1, 2],
    "v": [4155550101, None],
    "born": [date(1990, 3, 25), None],
    "name": ['Zoë "Z", Khan', "a\\b"],
    "seen": [datetime(2024, 3, 5, 1, 2, 3), None],
}


def by_pandas(file):
    frame = pd.DataFrame(PEOPLE).astype({"born": "datetime64[ns]", "seen": "datetime64[ns]"})
    {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".orc": frame.to_orc}[file.suffix](file)


def by_polars(file):
    getattr(pl.DataFrame(PEOPLE), f"write_{file.suffix[1:]}")(file)


def by_duckdb(file):
    duckdb.connect().register("people", pa.table(PEOPLE)).execute(f"COPY people TO '{file}'")


@pytest.mark.parametrize(
    ("write", "suffix"),
    [
        *((by_pandas, suffix) for suffix in ("csv", "parquet", "orc")),
        *((by_polars, suffix) for suffix in ("csv", "parquet", "json", "ndjson")),
        *((by_duckdb, suffix) for suffix in ("csv", "parquet", "json")),
    ],
)
def test_what_other_tools_write_by_default(spark, tmp_path, write, suffix):
    write(file := tmp_path / f"people.{suffix}")
    attributes = {"name": "name", "seen": "date_format(seen, 'd HH:mm:ss')"}
    source = {"attributes": attributes, "watermark_column": "seen"}
    assert records(spark, file, ("v", "born"), **source) == {
        "1": ["1990-03-25", "4155550101", 'Zoë "Z", Khan', "5 01:02:03"],
        "2": ["a\\b", None],
    }


def test_what_spark_writes_by_default(spark, tmp_path):
    rows = spark.createDataFrame(
        [(1, 4155550101.0, 'say "hi", Bo')], "id int, v double, name string"
    ).coalesce(1)
    for kind in ("csv", "json", "parquet", "orc"):
        rows.write.format(kind).option("header", "true").save(str(tmp_path / kind))
        assert records(spark, tmp_path / kind, attributes=["name"]) == {
            "1": ["4155550101", 'say "hi", Bo']
        }, kind
    rows.write.csv(str(tmp_path / "bare"))
    with pytest.raises(IdrError, match="first line looks like data"):
        records(spark, tmp_path / "bare")


def test_parquet_types_that_spark_cannot_infer(spark, tmp_path):
    columns = f"'{UUID}'::UUID id, TIME '01:02:03' t, TIMESTAMP_NS '1969-03-05 01:02:03.5' ns, NULL nothing"
    duckdb.execute(f"COPY (SELECT {columns}, 255::UTINYINT v, INTERVAL 1 DAY i) TO '{tmp_path}/duck.parquet'")
    assert records(spark, tmp_path / "duck.parquet", attributes=["nothing", "ns", "t"]) == {
        str(UUID): ["255", None, "1969-03-05 01:02:03.5", "01:02:03"]
    }
    odd = {"id": [2**64 - 1], "v": [Decimal("7.10")], "t": [time(4, 5)], "d": [timedelta(0)], "h": [1.0]}
    types = {
        "id": pa.uint64(),
        "v": pa.decimal128(9, 2),
        "t": pa.time32("ms"),
        "d": pa.duration("s"),
        "h": pa.float16(),
    }
    parquet.write_table(pa.table(odd, pa.schema(types)), tmp_path / "odd.parquet")
    assert records(spark, tmp_path / "odd.parquet", attributes=["t"]) == {str(2**64 - 1): ["7.1", "04:05:00"]}
    with pytest.raises(Exception) as raised:
        records(spark, tmp_path / "odd.parquet", ["h"])
    assert describe(raised.value) == "the column `h` has the type halffloat, which Spark cannot read"


@pytest.mark.parametrize(
    "later", [{"id": [2], "v": ["b"]}, {"id": [2.0], "v": ["b"]}], ids=["added", "retyped"]
)
def test_daily_files_whose_columns_change(spark, tmp_path, later):
    parquet.write_table(pa.table({"id": [1]}), tmp_path / "a.parquet")
    parquet.write_table(pa.table(later), tmp_path / "b.parquet")
    assert records(spark, tmp_path) == {"1": [], "2": ["b"]}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson"])
def test_a_folders_name_stays_text(spark, tmp_path, suffix):
    (tmp_path / "store=007").mkdir()
    by_polars(tmp_path / "store=007" / f"part.{suffix}")
    assert set(records(spark, tmp_path, entity_key_expr="concat(store, '-', id)")) == {"007-1", "007-2"}


def test_a_json_field_that_is_text_in_some_rows_and_a_list_in_others(spark, tmp_path):
    values = ["a@x.org", ["a@x.org", "b@x.org"], [], [], [None, 7.0, ["c"]], {"a": None}, False]
    (tmp_path / "v.jsonl").write_text("\n".join(json.dumps({"id": n, "v": v}) for n, v in enumerate(values)))
    assert list(records(spark, tmp_path / "v.jsonl").values()) == [
        *(["a@x.org"], ["a@x.org", "b@x.org"], [], [], ["7", "c"], [], [])
    ]


def test_cells_with_line_breaks_and_separators_are_no_lost_rows(spark, tmp_path):
    (tmp_path / "a.csv").write_text('id,v\n1,"12 High St,\nLeeds, UK"\n2,"Bo" Ray\n')
    assert records(spark, tmp_path / "a.csv") == {"1": ["12 High St,\nLeeds, UK"], "2": ['"Bo" Ray']}
    (tmp_path / "b.tsv").write_text('id\tv\n1\t"call first\n2\tb\n')
    assert records(spark, tmp_path / "b.tsv", options={"quote": ""}) == {"1": ['"call first'], "2": ["b"]}


@pytest.mark.parametrize("separator", "\t;")
def test_commas_in_cells_and_unusual_headers(spark, tmp_path, separator):
    lines = [
        'id|v|ΚΩΔΙΚΟΣ ΠΕΛΑΤΗ|"E-mail\naddress"',
        *(f"{n}|1 Main St, Apt 2, Leeds, UK, LS1|k|e" for n in range(30)),
    ]
    (tmp_path / "a.txt").write_text("\n".join(lines).replace("|", separator))
    found = records(spark, tmp_path / "a.txt", attributes={"a": "ΚΩΔΙΚΟΣ ΠΕΛΑΤΗ", "b": "E-mail\naddress"})
    assert found == {str(n): ["1 Main St, Apt 2, Leeds, UK, LS1", "k", "e"] for n in range(30)}


def test_what_cannot_be_a_source_is_refused_by_validate(spark, tmp_path):
    spark.readStream.format("rate").load().createOrReplaceTempView("ticks")
    pd.DataFrame(PEOPLE).to_json(tmp_path / "columns.json", date_format="iso")
    (tmp_path / "nested.json").write_text('{"id": 1, "v": {"a": null}}')
    (tmp_path / "book.xlsx").touch()
    places = [
        {"table_fqn": "ticks"},
        *({"path": str(tmp_path / n)} for n in ("columns.json", "nested.json", "book.xlsx")),
    ]
    mappings = {"entity_key_expr": "id", "identifiers": [{"type": "V", "expr": "v"}]}
    sources = [mappings | place | {"table_id": f"s{n}"} for n, place in enumerate(places)]
    with pytest.raises(IdrError) as raised:
        Workspace(spark, "never_made").validate(
            {"rules": [{"rule_id": "v", "identifier_type": "V"}], "sources": sources}
        )
    said = ["it is a stream", 'orient="records"', "is a struct or a map", ".xlsx files cannot be read"]
    assert [words in fault for words, fault in zip(said, raised.value.faults, strict=True)] == [True] * 4


def test_identifiers_of_one_record_are_limited_in_all(spark, tmp_path):
    def table(count, rows):
        lists = {name: [[f"{name}{row}-{n}" for n in range(count)] for row in range(rows)] for name in "ab"}
        parquet.write_table(pa.table({"id": [1] * rows} | lists), tmp_path / f"{count}.parquet")
        return tmp_path / f"{count}.parquet"

    assert len(records(spark, table(25_000, rows=2), "ab")["1"]) == 100_000
    with pytest.raises(LimitError, match="over 100,000 identifiers"):
        records(spark, table(60_000, rows=1), "ab")


@pytest.mark.parametrize(
    "sql",
    [
        "to_number('[SOME_NAME]', '999')",
        "raise_error('[SOME_NAME] a SomeException: b')",
        "regexp('a', '[SOME_NAME](')",
    ],
)
def test_a_value_that_looks_like_an_errors_name_stays_out_of_the_message(spark, sql):
    with pytest.raises(Exception) as raised:
        spark.sql(f"SELECT {sql.replace("'[SOME", "repeat('x', id) || '[SOME")} FROM range(1)").collect()
    assert "SOME_NAME" in str(raised.value) and "some" not in describe(raised.value).lower()
