"""The report's page, from made-up data."""

import itertools
import math
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser

import pytest

from idr_spark.modeling.model import Comparison, Frequencies, Model
from idr_spark.operations.report import data as d
from idr_spark.operations.report import drawing
from idr_spark.operations.report.render import render

NOW = datetime(2025, 3, 1, 12, tzinfo=UTC)
STAGES = ("Preflight", "Entity Extraction", "Edge Building", "Label Propagation", "Publish")
RULES = ("email", "phone", "loyalty", "device", "model")


def cluster(size, parent, confidence=0.75, text="private"):
    """Record n is linked to record `parent(n)`, and every third by two rules."""
    keys = [f"{('crm', 'web', 'pos')[n % 3]}:{text}{size}-{n}" for n in range(min(size, 300))]
    links = [
        d.Link(keys[parent(n)], keys[n], RULES[(n + extra) % 5], f"{text}{n}@example.com", 0.93)
        for n in range(1, len(keys))
        for extra in range(1 + (n % 3 == 0))
    ]
    return d.Cluster(keys[0], f"{size:032x}" if size > 2 else None, size, confidence, links)


def made_up(text="private"):
    """`text` is in everything personal."""
    runs = [
        d.Run(f"run_{n}", "INCR", "SUCCESS", NOW - timedelta(hours=n), 40 + n * 7 % 20, 9000 + n * 900, 7000)
        for n in range(24)
    ]
    runs[3] = d.Run("run_3", "INCR", "FAILED", runs[3].started_at, 12, None, None, "Publish", f"bad {text}")
    runs[20] = replace(runs[20], run_mode="FULL", duration_seconds=160, entities_processed=250_000)
    m, u = (
        {"exact": 0.8, "typo": 0.1, "different": 0.1},
        {"exact": 0.8 / 1024, "typo": 0.01, "different": 0.8},
    )
    frequencies = Frequencies(common={text: 40})
    comparisons = tuple(
        Comparison(name=name, field=name, kind="text", m=m, u=u, frequencies=frequencies)
        for name in ("first_name", "last_name")
    )
    return d.ReportData(
        "shop",
        NOW,
        runs,
        [
            d.StageTime(run.run_id, name, run.duration_seconds * (order + 1) / 16)
            for order, name in enumerate(STAGES)
            for run in runs
        ],
        [
            d.SizeBucket("01_singleton", 40_000, 40_000, 1),
            d.SizeBucket("02_small (2-5)", 59_999, 209_100, 5),
            d.SizeBucket("05_xlarge (101-1000)", 1, 900, 900),
        ],
        [d.RuleEffect(rule, rule.upper(), 90_000 // n, 40 * (n - 1)) for n, rule in enumerate(RULES, 1)],
        [d.ProblemValue("phone", f"{text}-555", 4200, 0, True), d.ProblemValue("device", text, 6, 3, False)],
        [
            cluster(size, lambda n, k=k: (n - 1) // k, text=text)
            for size, k in [(900, 90), (34, 4), (14, 3), (9, 2)]
        ],
        [cluster(size, lambda n: n - 1, 0.6, text) for size in (12, 5, 3, 2)],
        [d.DoubtfulPair(f"crm:{text}1", f"web:{text}2", 0.51, False)],
        3,
        Model(fields={}, records=250_000, match_prior=1e-5, max_block_size=50, comparisons=comparisons),
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += f" {text}"


def test_the_page_has_every_section_and_loads_nothing():
    html = render(made_up())
    page = Page(html)
    for shown in (
        "250,000 records 100,000 clusters 60.0% of records are duplicates 900 in the largest",
        "FAILED in Publish",
        "Preflight 10.0 3.1",
        "small (2-5) 59,999 209,100",
        "phone PHONE 40 45,000",
        "4,200 over max_group_size",
        "first_name +10.0 +3.3 -3.0",
        "900 records , 50 drawn",
        "0.51 apart",
    ):
        assert shown in page.text
    assert page.tags.count("svg") == 8
    assert not {"src", "href"} & page.attributes and "script" not in page.tags
    assert not re.search(r"url\(|@import|https?:", html)


def test_personal_values_are_masked_unless_asked_for():
    assert "private" not in render(made_up())
    shown = render(made_up(), show_values=True)
    assert all(
        text in shown for text in ("crm:private1", "private-555", "bad private", "holds personal values")
    )


def test_a_masked_record_keeps_its_number_within_the_page():
    pairs = [d.DoubtfulPair("crm:a", other, 0.5, True) for other in ("web:b", "no-source")]
    text = Page(render(d.ReportData("shop", NOW, pairs=pairs))).text
    assert "crm record 1 web record 2 0.50 linked crm record 1 unknown record 3" in text


@pytest.mark.parametrize("show_values", [False, True])
def test_markup_in_any_text_stays_text(show_values):
    markup = '"><script onload="x">{{ 7 * 7 }}'
    data = replace(
        made_up(markup),
        workspace=markup,
        runs=[d.Run(markup, markup, markup, NOW, 1, 1, 1, markup, markup)],
        rules=[d.RuleEffect(markup, markup, 1, 0)],
        largest=[d.Cluster(markup, markup, 2, None, [d.Link(f"{markup}:1", markup, markup, markup, None)])],
    )
    page = Page(render(data, show_values))
    assert "script" not in page.tags and "onload" not in page.attributes and markup in page.text


def test_a_workspace_that_never_ran_or_was_adopted_has_a_page():
    assert "Nothing has run yet." in render(d.ReportData("shop", NOW))
    unfinished = d.Run("run_1", None, None, None, None, None, None)
    data = d.ReportData("shop", NOW, [unfinished], largest=[d.Cluster("crm:1", None, 2, None)])
    assert "2 records , 1 drawn" in Page(render(data)).text


@pytest.mark.parametrize("size", [2, 3, 16, 900])
@pytest.mark.parametrize(
    "parent", [lambda n: 0, lambda n: n - 1, lambda n: n // 2], ids=["star", "chain", "tree"]
)
def test_a_drawing_is_bounded_connected_and_spread_out(size, parent):
    drawn = drawing.draw(cluster(size, parent))
    assert len(drawn.nodes) == min(size, drawing.MOST_NODES)
    assert {key for link, _ in drawn.paths for key in (link.left_entity_key, link.right_entity_key)} == set(
        drawn.nodes
    )
    assert all(0 < x < drawing.WIDTH and 0 < y < drawing.HEIGHT for x, y in drawn.nodes.values())
    assert min(math.dist(a, b) for a, b in itertools.combinations(drawn.nodes.values(), 2)) > 2
    assert len({path for _, path in drawn.paths}) == len(drawn.paths)
