"""Configuration files as people save them, and mistakes that the command line answers without Spark."""

import errno
import os
from pathlib import Path

import pytest

from idr_spark.cli.main import main
from idr_spark.config.checks import warnings
from idr_spark.config.files import load_config
from idr_spark.errors import ConfigError

RULES = 'rule_id,rule_name,priority,identifier_type\nR1,"Año, 名前",1,EMAIL\nR2,Phone,2,PHONE\n'
FOLDER = {
    "source_table.csv": "table_id,table_fqn,entity_key_expr,is_active\ncrm,a.b.c,id,true\n",
    "rule.csv": RULES,
    "identifier_mapping.csv": "table_id,identifier_type,identifier_value_expr\ncrm,EMAIL,email\n",
}
SOURCE = "sources:\n  - table_id: crm\n    table_fqn: a.b.c\n    entity_key_expr: id\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def from_csv(files):
    for name, content in (FOLDER | files).items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(".")


def from_yaml(text):
    Path("idr.yml").write_text(text, encoding="utf-8")
    return load_config("idr.yml")


def only_fault(read, given):
    with pytest.raises(ConfigError) as raised:
        read(given)
    (fault,) = raised.value.faults
    return fault


def separated_by(separator):
    return RULES.replace(",", separator).replace(f"Año{separator}", "Año,")


@pytest.mark.parametrize(
    "text",
    [
        separated_by("\t"),
        separated_by("|"),
        separated_by(", "),
        "sep=;\n" + separated_by(";"),
        "Rules, as of March;;;\n;;;\n" + separated_by(";"),
        "Our rules\n\n" + RULES,
        RULES.replace("rule_id,rule_name", '"Rule ID", Rule-Name '),
        RULES.replace("\n", "\r"),
        RULES.replace("\n", ",,\n \n"),
        RULES.replace(",1,", ",1.0,"),
    ],
)
def test_a_csv_saved_another_way_means_the_same(text):
    rules = from_csv({"rule.csv": text}).rules
    assert [(r.rule_id, r.description, r.priority, r.identifier_type) for r in rules] == [
        ("R1", "Año, 名前", 1, "EMAIL"),
        ("R2", "Phone", 2, "PHONE"),
    ]


def test_a_quoted_cell_keeps_its_line_breaks_and_quotes():
    config = from_csv({"rule.csv": RULES.replace("Phone", '"a\r\n\r\n""b"""')})
    assert config.rules[1].description == 'a\n\n"b"'


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("rule.csv", RULES.replace("Phone", '"Phone'), "line 3: a quote does not end with its cell"),
        ("rule.csv", RULES.replace("Phone", '"A" or B'), "line 3: a quote does not end with its cell"),
        ("rule.csv", RULES + "\nR3,a,b,3,X\n", "line 5: a cell has no column name"),
        ("rule.csv", RULES + "R3,a\n", "line 4: fewer cells than the header"),
        ("rule.csv", "R0,a,1,X\n" + RULES, "line 1: is above the header"),
        ("rule.csv", RULES.replace("rule_name", "Priority"), "the column `priority` is repeated"),
        ("rule.csv", RULES.replace("rule_name", "description"), "unknown column `description`"),
        ("rule.csv", RULES.replace(",2,", ",2.000,"), "rules[R2].priority: `2.000` is ambiguous"),
        ("rule.csv", "", "needs a header with the column `rule_id`"),
        ("rule.csv", RULES.encode("cp1252", "replace"), "line 2: is not UTF-8"),
        ("rule.csv", RULES.encode("utf-16"), "line 1: is not UTF-8"),
        ("source.csv", "table_id,,trust_rank\ncrm,x,1\n", "line 2: a cell has no column name"),
        ("source.csv", "table_id,trust_rank\nCRM,1\n", "table_id `CRM` has no row in source_table"),
        ("source.csv", "table_id,is_active\ncrm,FALSCH\n", "is_active: input should be a valid boolean"),
        ("identifier_exclusions.csv", "", "rename it identifier_exclusion.csv"),
        ("entity_attribute_mapping.csv", "table_id,attribute_name,attribute_expr\ncrm,city,\n", "no value"),
        (
            "entity_attribute_mapping.csv",
            "table_id,attribute_name,attribute_expr\ncrm,,a\n",
            "name is missing",
        ),
    ],
)
def test_a_csv_that_would_lose_something_is_one_fault(name, content, said):
    assert said in only_fault(from_csv, {name: content})


@pytest.mark.parametrize(
    ("word", "active"), [("0", False), ("No", False), ("F", False), ("Y", True), ("", True)]
)
def test_any_spelling_of_false_switches_a_source_off(word, active):
    assert from_csv({"source.csv": f"table_id,is_active\ncrm,{word}\n"}).sources[0].is_active is active


def test_file_names_in_any_case_are_read_and_data_files_are_not():
    config = from_csv({"Source.CSV": "table_id,trust_rank\ncrm,3\n", "store.csv": b"caf\xe9"})
    assert config.sources[0].trust_rank == 3


def test_a_number_that_a_spreadsheet_rounded_gives_a_warning():
    exclusions = "identifier_type,identifier_value_pattern\nPHONE,1.21256E+10\nPHONE,12125550100\n"
    (warning,) = warnings(from_csv({"identifier_exclusion.csv": exclusions}))
    assert warning.startswith("exclusions[0]: a spreadsheet")


@pytest.mark.parametrize(
    "word", ["NO", "yes", "on", "True", "010", "1e3", "1.10", "2024-02-30", "12:30", "="]
)
def test_yaml_words_stay_as_written_where_text_is_meant(word):
    config = from_yaml(f"{SOURCE}    attributes:\n      {word}: {word}\n")
    assert config.sources[0].attributes == {word: word}


def test_yaml_words_are_typed_by_their_key():
    text = SOURCE + "    is_active: no\n    phone_region: NO\n    trust_rank: 010\n    filter_expr:\n---\n"
    (source,) = from_yaml(text).sources
    assert (source.is_active, source.phone_region, source.trust_rank) == (False, "NO", 10)


def test_a_merged_key_may_be_overridden():
    config = from_yaml(SOURCE.replace("- ", "- &crm\n    ") + "  - {<<: *crm, table_id: web}\n")
    assert [(s.table_id, s.table_fqn) for s in config.sources] == [("crm", "a.b.c"), ("web", "a.b.c")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SOURCE + "    attributes: {name: concat(a, b)}", "quote a value that holds a comma"),
        (SOURCE + "    attributes:\n      city:", "attributes.city: has no value"),
        ("exclusions: [{identifier_type: NAME, value: Doe, John}]", "quote a value that holds a comma"),
        ("settings: {large_cluster_threshold: 5,000}", "quote a value that holds a comma"),
        ("settings: {large_cluster_threshold: 5.000}", "`5.000` is ambiguous"),
        ("settings: {large_cluster_threshold: 1e3}", "in plain digits, not `1e3`"),
        ("survivorship: {email_primary: {stratgy: , strategy: LONGEST}}", "did you mean `strategy`?"),
        ("graph:\n\tstable_id_enabled: true", "indent with plain spaces"),
        ("exclusions:\n  - value: %@example.com", "single quotes"),
        (SOURCE + "    options: {password: {{env/CRM}}}", "single quotes"),
        ("version: 'one\nrules: []\nsources: []", "line 1 to 3"),
        ("rules: []\n---\nsources: []", "several documents"),
        ("rules: []\n\x1a", "line 2: holds a control character"),
        ("# nothing yet\n", "it is empty"),
        (RULES, "for CSV files, name their folder"),
        (
            SOURCE + "  - {table_id: web, path: w, entity_key_expr: id, entity_type: Person}",
            "spelt in two ways",
        ),
    ],
)
def test_a_yaml_surprise_is_one_fault(text, said):
    assert said in only_fault(from_yaml, text)


def test_an_unreadable_file(monkeypatch):
    def refuse(path, **_):  # permissions would not stop root
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    monkeypatch.setattr(Path, "read_text", refuse)
    assert only_fault(load_config, "idr.yml") == "idr.yml: Permission denied"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "-c", "nope.yml"], "nope.yml: No such file"),
        (["run", "-c", ""], "this folder has no source_table.csv"),
        (["validate", "folder.csv"], "for a YAML file, name the file itself"),
        (["demo", "--workspace", "a-b"], "only letters, digits and underscores"),
        (["settings", "graph", "--save", "{a: 1}"], "takes a JSON object"),
        (["settings", "graph", "--save", "[]"], "takes a JSON object"),
        (["settings", "graph", "--save", '{"stable_id_enable": null}'], "did you mean `stable_id_enabled`?"),
        (["settings", "modeling", "--save", '{"model_quality": "best"}'], "'low', 'medium' or 'high'"),
        (["override", "must_link", "crm:1", "2"], "must be an entity key"),
        (["init", "a.csv", "-o", "nowhere/idr.yml"], "a folder that exists"),
        (["init", "a.csv", "-o", "folder.csv", "--force"], "name a file"),
        (["sql", "SELECT 1", "-o", "out.xlsx"], "must end in .csv"),
        (["sql", "SELECT 1", "-o", "nowhere/out.csv"], "in a folder that exists"),
        (["sql", "SELECT 1", "-o", "folder.csv"], "name a file"),
    ],
)
def test_a_mistake_is_answered_before_spark_starts(arguments, said, monkeypatch, capsys):
    monkeypatch.setattr("idr_spark.cli.session.session_for", lambda *_: pytest.fail("Spark was asked for"))
    Path("folder.csv").mkdir()
    assert main(arguments) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("error:")) == ("", 1)
    assert said in err
