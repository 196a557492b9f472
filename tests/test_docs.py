"""The manual's examples, taken from its pages."""

import functools
import re
import shlex
from pathlib import Path

import pytest
from labelled_sets import Recipe, generate
from pyarrow import csv

import idr_spark
from idr_spark.cli.arguments import parser
from idr_spark.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
CRM = """id,updated_at,email,phone,card,first_name
17,2024-03-05,bo@example.org,(415) 555-2671,,Bo
90,2024-03-06,,+1 415 555 2671,L1,Bo
91,2024-03-07,Ann+shop@example.org,,L2,Ann
"""


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", (ROOT / page).read_text(), re.S | re.M)


def commands(*texts):
    lines = (line.strip() for text in texts for line in text.splitlines())
    return [
        shlex.split(re.sub(r"\[(--[\w-]+)\]", "", line), comments=True)[1:]
        for line in lines
        if line.startswith("idr ")
    ]


@pytest.fixture
def follow(spark, warehouse, tmp_path, monkeypatch, capsys):
    """Runs the `idr` lines of some blocks in a folder of their own, and gives what they print."""
    monkeypatch.chdir(tmp_path)
    Path("idr_warehouse").symlink_to(warehouse)

    def run(workspace, *texts):
        assert commands(*texts)
        for command in commands(*texts):
            assert main([*command, "--workspace", workspace]) == 0, (command, capsys.readouterr().err)
        return capsys.readouterr().out

    yield run
    spark.sql("USE default")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for command in commands(*blocks(page, "sh")):
        parser().parse_args(command)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_getting_started(follow, monkeypatch, capsys):
    start, (rules,) = "docs/getting-started.md", blocks("docs/getting-started.md", "yaml")
    Path("crm.csv").write_text(CRM)
    Path("idr.yml").write_text(rules)
    with monkeypatch.context() as patch:
        patch.setattr(
            idr_spark, "Workspace", functools.partial(idr_spark.Workspace, name="manual"), raising=False
        )
        exec(*blocks(start, "python"), {})
    assert "cluster_id" in capsys.readouterr().out

    assert "the same PHONE +14155552671" in follow("manual", blocks(start, "sh")[-1])
    assert len(Path("customers.csv").read_text().splitlines()) == 3


@pytest.mark.slow
def test_the_runbook(follow):
    (rules,) = blocks("docs/getting-started.md", "yaml")
    Path("crm.csv").write_text(CRM)
    Path("idr.yml").write_text(rules)
    Path("new.yml").write_text(rules + blocks("docs/configuration.md", "yaml")[0])
    said = follow(
        "manual_runbook",
        "idr run -c idr.yml",
        *blocks("docs/runbook.md", "sh"),
        blocks("docs/monitoring.md", "sh")[0],
    )
    assert re.search(r"SPLIT +1", said) and "Erased 1 person(s): 1 record(s)" in said
    assert "<html" in Path("report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/modeling.md"])
def test_a_model_from_a_bare_file(follow, page):
    people = generate(Recipe(rows=500))
    people = people.drop(["record_id"]).add_column(0, "id", [list(range(len(people)))])
    csv.write_csv(people if "modeling" in page else people.drop(["true_entity"]), "people.csv")
    said = follow(f"manual_{Path(page).stem}", *blocks(page, "sh"))
    assert re.search(r"people:17 is |F1 0\.9", said), said
