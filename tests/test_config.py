import copy

import pytest
import yaml

from idr_spark.config.apply import merge_rows
from idr_spark.config.checks import warnings
from idr_spark.config.files import checked, load_config
from idr_spark.config.golden_fields import included_fields, included_names
from idr_spark.config.rows import ROW_KEYS, setting_row, to_rows
from idr_spark.errors import ConfigError

DOCUMENT = {
    "version": 1,
    "rules": [
        {
            "rule_id": "e.mail",
            "identifier_type": "EMAIL",
            "priority": 2,
            "settings": {"canonicalize": "lowercase", "max_group_size": 5},
        }
    ],
    "sources": [
        {
            "table_id": "crm",
            "table_fqn": "main.crm.customers",
            "entity_key_expr": "id",
            "filter_expr": "NOT deleted",
            "identifiers": [{"type": "EMAIL", "expr": "email"}],
            "attributes": {"email_raw": "email", "city": "city"},
        }
    ],
    "survivorship": {"email_primary": {"strategy": "SOURCE_PRIORITY+MOST_RECENT", "priority_list": ["crm"]}},
    "exclusions": [{"identifier_type": "EMAIL", "value": "%@example.com", "match_type": "LIKE"}],
    "overrides": [{"type": "never_link", "left": "crm:17", "right": "crm:90"}],
    "graph": {"golden_record_record_time_strategy": "earliest"},
    "modeling": None,
}
NO_ROWS = {table: [] for table in ROW_KEYS}


def document():
    return copy.deepcopy(DOCUMENT)


def faults_of(given):
    with pytest.raises(ConfigError) as raised:
        load_config(given)
    return raised.value.faults


def test_a_configuration_comes_back_whole_from_its_rows():
    config = load_config(DOCUMENT)
    stored = checked(merge_rows(NO_ROWS, to_rows(config))[0])
    assert stored.rules[0].settings == config.rules[0].settings
    assert stored.sources[0].filter_expr == "NOT deleted"
    assert (stored.survivorship, stored.graph, stored.overrides) == (
        config.survivorship,
        config.graph,
        config.overrides,
    )
    assert stored.modeling is not None


def test_every_fault_is_listed_at_once_with_its_place():
    bad = document()
    bad["rules"][0]["settings"]["max_grup_size"] = 3
    bad["graph"]["stable_id_enabled"] = "perhaps"
    bad["sources"][0]["identifiers"].append({"type": "EMIAL", "expr": "concat(email, uuid())"})
    bad["sources"].append({"table_id": "web"})
    assert faults_of(bad) == [
        "rules[e.mail].settings.max_grup_size: unknown key; did you mean `max_group_size`?",
        "sources[web]: `entity_key_expr` is required",
        "graph.stable_id_enabled: input should be a valid boolean, unable to interpret input",
        "sources[crm].identifiers[1].type: no rule has the identifier type `EMIAL`; did you mean `EMAIL`?",
        "sources[crm].identifiers[1].expr: reads a random number, so an incremental run could not equal a rebuild",
    ]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"table_id": "a:b"}, "must not hold a colon"),
        ({"filter_expr": "at > current_date"}, "reads the clock"),
        ({"filter_expr": "id IN (SELECT id FROM other)"}, "reads another table"),
        ({"path": "also.csv"}, "either `table_fqn` or `path`"),
        ({"phone_region": "UK"}, "not a two-letter region"),
        ({"options": {"password": "hunter2"}}, "would store a secret"),
        ({"options": {"url": "jdbc:postgresql://db/crm?password=hunter2"}}, "would store a secret"),
    ],
)
def test_source_faults(change, said):
    bad = document()
    bad["sources"][0] |= change
    (fault,) = faults_of(bad)
    assert said in fault
    assert "hunter2" not in fault


def test_quoted_words_and_references_to_secrets_are_fine():
    good = document()
    good["sources"][0] |= {"filter_expr": "note != 'select now()'", "options": {"password": "{{env/CRM}}"}}
    assert load_config(good).sources[0].options == {"password": "{{env/CRM}}"}


def test_overrides_that_contradict_each_other():
    bad = document()
    bad["overrides"] += [{"type": "must_link", "left": "crm:1", "right": end} for end in ("crm:17", "crm:90")]
    assert "contradicts" in faults_of(bad)[0]


def test_a_setting_without_effect_is_reported():
    idle = document()
    idle["survivorship"]["email_primary"]["priority_list"] = ["cmr"]
    assert warnings(load_config(idle)) == [
        "survivorship.email_primary.priority_list: `cmr` is not a source; did you mean `crm`?"
    ]


def test_yaml_as_windows_saves_it_with_numbers_left_as_written(tmp_path):
    text = (
        yaml.safe_dump(DOCUMENT)
        .replace("'%@example.com'", "007")
        .replace("table_fqn: main.crm.customers", "path: data.csv")
    )
    (tmp_path / "idr.yml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    config = load_config(tmp_path / "idr.yml")
    assert (config.exclusions[0].value, config.sources[0].path) == ("007", str(tmp_path / "data.csv"))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"rules: []\nrules: []", "line 2: the key `rules` is repeated"),
        (b"a: [", "line 1"),
        (b"caf\xe9: 1", "not UTF-8"),
        (b"", "must be a mapping"),
    ],
)
def test_unreadable_yaml(tmp_path, content, said):
    (tmp_path / "idr.yml").write_bytes(content)
    assert said in faults_of(tmp_path / "idr.yml")[0]


def test_the_predecessors_csv_folder_as_a_spreadsheet_saves_it(tmp_path):
    files = {
        "source_table": (
            "Table_ID "
            ";table_fqn;entity_type;entity_key_expr;watermark_column;watermark_lookback_minutes;is_active\ncrm;a.b.c;PERSON;id;ts;15;TRUE\n;;;;;;\n"
        ),
        "source": "table_id,source_name,trust_rank,is_active\ncrm,CRM,1,true\n",
        "rule": "rule_id,rule_name,is_active,priority,identifier_type,"
        "canonicalize,allow_hashed,require_non_null\nR1,Mail,true,1,EMAIL,LOWERCASE,false,true\n",
        "identifier_mapping": (
            'table_id,identifier_type,identifier_value_expr,is_hashed\ncrm,EMAIL,"coalesce(a, b)",false\n'
        ),
        "survivorship_rule": (
            "attribute_name,strategy,source_priority_list,recency_field\n"
            "email_primary,SOURCE_PRIORITY + MOST_RECENT,crm>web,record_updated_at\n"
        ),
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    config = load_config(tmp_path)
    (source,) = config.sources
    assert (source.lookback_minutes, source.trust_rank, source.identifiers[0].expr) == (
        15,
        1,
        "coalesce(a, b)",
    )
    assert config.survivorship["email_primary"].priority_list == ["crm", "web"]
    assert config.rules[0].settings.max_group_size == 1000


def test_apply_drops_only_its_own_rows_unless_told_to_replace():
    stored, _ = merge_rows(NO_ROWS, to_rows(load_config(DOCUMENT)))
    assert merge_rows(stored, to_rows(load_config(DOCUMENT))) == (stored, [])
    stored["rule"].append({"rule_id": "by hand", "identifier_type": "SSN"})
    stored["link_override"].append(
        {"override_type": "must_link", "left_entity_key": "crm:1", "right_entity_key": "crm:2"}
    )
    smaller = document() | {"exclusions": []}
    smaller["rules"][0]["priority"] = 1
    wanted = to_rows(load_config(smaller))
    assert list(map(str, merge_rows(stored, wanted)[1])) == [
        "changed rule e.mail",
        "kept rule by hand",
        "removed identifier_exclusion EMAIL",
    ]
    replaced = checked(merge_rows(stored, wanted, replace=True)[0])
    assert (len(replaced.rules), len(replaced.overrides)) == (1, 2)


def test_survivorship_beats_the_graph_settings_for_its_field():
    config = load_config(DOCUMENT)
    picks = {field.name: (field.pick.strategy, field.pick.latest) for field in included_fields(config)}
    assert included_names(config) == ["email", "city", "email_raw"]
    assert picks == {
        "email": ("SOURCE_PRIORITY", True),
        "email_raw": ("SOURCE_PRIORITY", True),
        "city": ("MOST_RECENT", False),
    }


def test_a_half_written_apply_and_a_setting_for_nothing_are_faults():
    stored, _ = merge_rows(NO_ROWS, to_rows(load_config(DOCUMENT)))
    stored["config"] += [setting_row("applying", True), setting_row("rules.emial.max_group_size", 3)]
    with pytest.raises(ConfigError, match=r"(?s)cut short.*`rules.emial.max_group_size` names no rule_id"):
        checked(stored)
    assert checked(merge_rows(stored, to_rows(load_config(DOCUMENT)), replace=True)[0]).rules
