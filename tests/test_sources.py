"""Reading sources, and finding what changed in them."""

import gzip
from datetime import UTC, datetime

import pytest

from idr_spark import IdrError, Workspace
from idr_spark.config.files import load_config
from idr_spark.sources import changes
from idr_spark.sources.extract import extract_all, extract_changes, open_sources
from idr_spark.spark_errors import describe
from idr_spark.transforms.frames import checkpoint

NOW = datetime(2025, 1, 1, tzinfo=UTC)
CLEAN = 'id,name,at\n007,"Zoë, ""Z""\nKhan",2024-03-05\n7,王芳,2024-03-06\n'
RECORDS = [("s:007", 'Zoë, "Z"\nKhan', 5), ("s:7", "王芳", 6)]


def config_of(**source):
    mappings = {
        "table_id": "s",
        "entity_key_expr": "id",
        "watermark_column": "at",
        "attributes": {"name": "name"},
    }
    return load_config({"sources": [mappings | source]})


def read(spark, path, **source):
    config = config_of(path=str(path), **source)
    records = extract_all(open_sources(spark, config, None), config, checkpoint, NOW).records
    return sorted(map(tuple, records.selectExpr("entity_key", "attributes[0]", "day(record_time)").collect()))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv.gz", gzip.compress(CLEAN.encode())),
        (
            "excel.csv",
            (
                "\r\n ID ;Name;at\r\n007;"
                + '"Zoë, ""Z""\nKhan";05.03.2024\r\n;;\r\n\r\n7;王芳;6 Mar 2024\r\n'
            ).encode("utf-8-sig"),
        ),
        (
            "tabs.txt",
            CLEAN.replace(",2024", "\t2024").replace("7,", "7\t").replace("id,name,", "id\tname\t").encode(),
        ),
        (
            "array.json",
            '[{"id": "007", "name": "Zoë, \\"Z\\"\\nKhan", "at": "2024-03-05"},\n'
            '{"id": 7, "name": "王芳", "at": "2024-03-06"}]'.encode(),
        ),
        ("titled.csv", f"sep=,\nCustomers today,,\n\n{CLEAN}  \n".encode("utf-8-sig")),
        (
            "pandas.csv",
            CLEAN.replace("id,", ",id,").replace("\n007", "\n0,007").replace("\n7,", "\n1, 7 , ").encode(),
        ),
        (
            "notes.csv",
            CLEAN.replace("at\n", "at,,,\n")
            .replace("05\n", "05,a,b,c\n")
            .replace("06\n", "06,,,\n")
            .encode(),
        ),
        ("appended.csv", CLEAN.replace("\n", "\r\n", 3).encode()),
        ("mac.csv", CLEAN.replace("at\n", "at\r").replace("05\n", "05\r").replace("06\n", "06\r").encode()),
        (
            "twice.csv",
            CLEAN.replace("at\n", "at,Notes,notes\n")
            .replace("5\n", "5,a,b\n")
            .replace("6\n", "6,,\n")
            .encode(),
        ),
        ("spark.csv", CLEAN.replace('""', '\\"').encode()),
    ],
    ids=["gzip", "excel", "tabs", "json", "title", "pandas", "unnamed", "mixed", "mac", "twice", "backslash"],
)
def test_files_as_people_save_them(spark, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read(spark, tmp_path / name) == RECORDS


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.replace("王芳", "x").encode("cp1252"), "encoding: windows-1252"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (f"Customer export\n{CLEAN}8,Secret\n".encode(), "line 6 does not fit its header"),
        (b'id\tat\tname\n1\t\t"call first\n2\t\tSecret\n3\t\tc\n4\t\td\n', "line 2 opens a quote"),
        (b'id\tat\tname\n1\t\t"call first\n2\t\tSecret\n3\t\t5"\n4\t\td\n', "line 2 opens a quote"),
        (b'id,at,name\n\n0,,a\n1,,"call\n2,,Secret\n3,,"c"\n4,,d\n', "line 4 opens a quote"),
        (b"17,Secret,2024-03-05\n18,Bo,2024-03-06\n", "looks like data"),
        (
            b"id,at,name\n" + b"1,,a\n" * 1500 + b'2,,"Secret \\"x\\""\n',
            "line 1,502 has a quote after a backslash",
        ),
        (CLEAN.replace("2024-03-0", "4535").encode(), "a spreadsheet's days"),
        (CLEAN.replace("2024-03-05", "05/03/2024").encode(), "the day or the month first"),
        (f"{CLEAN}8,Secret,2024-03-07,extra\n".encode(), "does not fit its header"),
        (f"{CLEAN}{'8' * 40_000},x,\n".encode(), "over 32,768 bytes"),
    ],
    ids=[
        "windows",
        "utf-16",
        "short",
        "open",
        "closed later",
        "csv quote",
        "no header",
        "escape",
        "days",
        "dates",
        "ragged",
        "long",
    ],
)
def test_an_ambiguous_file_gets_a_message(spark, tmp_path, content, said):
    (tmp_path / "people.csv").write_bytes(content)
    with pytest.raises(Exception) as raised:
        read(spark, tmp_path / "people.csv")
    assert said in describe(raised.value)
    assert "Secret" not in describe(raised.value)


def test_files_with_their_columns_in_another_order_are_refused(spark, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    (tmp_path / "b.csv").write_text("name,id,at\nSecret,8,\n")
    with pytest.raises(Exception) as raised:
        read(spark, tmp_path)
    assert "in the same order" in describe(raised.value)


def test_the_encoding_option_reads_utf_16(spark, tmp_path):
    (tmp_path / "people.csv").write_bytes(CLEAN.encode("utf-16"))
    assert read(spark, tmp_path / "people.csv", options={"encoding": "UTF-16"}) == RECORDS


def test_validation_lists_the_faults_of_form_and_of_data_together(spark, tmp_path):
    (tmp_path / "people.csv").write_text(CLEAN)
    source = {"table_id": "s", "path": str(tmp_path / "people.csv"), "entity_key_expr": "id", "trust_rnak": 1}
    source |= {
        "identifiers": [{"type": "EMAIL", "expr": "nmae"}],
        "attributes": {"a": "upper(name", "b": "max(id)"},
    }
    absent = [
        {"table_id": "t", "table_fqn": "no.such", "entity_key_expr": "id"},
        {"table_id": "u", "path": "/no/such.csv", "entity_key_expr": "id"},
    ]
    with pytest.raises(IdrError) as raised:
        Workspace(spark, "never_made").validate({"sources": [source, *absent]})
    said = [
        "sources[s].trust_rnak: unknown key; did you mean `trust_rank`?",
        "sources[s].identifiers[0].type: no rule has",
        "sources[s].identifiers[0].expr: the source has no column `nmae`; did you mean `name`?",
        "sources[s].attributes.a: bad expression: Syntax error",
        "sources[s].attributes.b: bad expression",
        "sources[t].table_fqn: there is no table or view `no.such`",
        "sources[u].path: there is nothing to read at /no/such.csv",
    ]
    assert [fault[: len(start)] for fault, start in zip(raised.value.faults, said, strict=True)] == said


def test_a_delta_source_falls_back_by_itself_and_says_why(spark, tmp_path):
    table, config = f"delta.`{tmp_path}`", config_of(path=str(tmp_path), format="delta")
    create = (
        f"CREATE OR REPLACE TABLE {table} USING DELTA TBLPROPERTIES (delta.enableChangeDataFeed = "
        f"true) AS SELECT 1 id, 'a' name, 5 at"
    )

    def after(*statements):
        opened = open_sources(spark, config, None)
        last = extract_all(opened, config, checkpoint, NOW).positions["s"]
        for statement in statements:
            spark.sql(statement)
        found = changes.from_log(open_sources(spark, config, None)["s"], last, checkpoint)
        return found.method, found.fallback_reason

    spark.sql(create)
    assert after(f"ALTER TABLE {table} SET TBLPROPERTIES (note = 'x')") == ("unchanged", None)
    assert after(create) == (
        "reconciliation",
        "it was replaced or altered (CREATE OR REPLACE TABLE AS SELECT)",
    )
    switch_off = f"ALTER TABLE {table} SET TBLPROPERTIES (delta.enableChangeDataFeed = false)"
    assert after(switch_off, f"INSERT INTO {table} VALUES (2, 'b', 6)") == (
        "reconciliation",
        "its change feed was switched off or vacuumed",
    )


@pytest.mark.parametrize(
    ("mode", "keys"),
    [
        ("auto", ["s:backdated", "s:gone", "s:hidden", "s:new", "s:swapped"]),
        ("watermark", ["s:hidden", "s:new", "s:same"]),
    ],
)
def test_reconciliation_finds_every_change_and_a_watermark_only_recent_rows(spark, tmp_path, mode, keys):
    file = tmp_path / "people.csv"
    config = config_of(
        path=str(file),
        changes=mode,
        lookback_minutes=60,
        filter_expr="deleted = 'no'",
        attributes={"a": "a", "b": "b"},
    )
    header = "id,a,b,at,deleted\nsame,x,y,2024-01-05,no\n"
    file.write_text(f"{header}gone,x,y,2024-01-01,no\nswapped,x,,2024-01-01,no\nhidden,x,y,2024-01-01,no\n")
    first = extract_all(open_sources(spark, config, None), config, checkpoint, NOW)
    stored = first.records.localCheckpoint()
    file.write_text(
        f"{header}swapped,,x,2024-01-01,no\nhidden,x,y,2024-01-06,yes\n"
        f"backdated,x,y,2023-01-01,no\nnew,x,y,2024-01-04 23:00:00,no\n"
    )
    second = extract_changes(
        open_sources(spark, config, None), config, first.positions, stored, checkpoint, NOW
    )
    assert sorted(row.entity_key for row in second.keys.collect()) == keys
    assert second.records.where("entity_key = 's:hidden'").isEmpty()
