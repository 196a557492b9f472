"""A workspace over two sources that a test edits as plain dicts.

Source `c` is a Delta table with a change feed. Source `f` is a Parquet file, so it is reconciled.
"""

import copy
import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet
from reference import expected_outputs

from idr_spark import Workspace
from idr_spark.threads import in_parallel

TEXT = ("id", "email", "phone", "loyalty", "name", "street", "city")
SCHEMA = pa.schema([*((name, pa.string()) for name in TEXT), ("ts", pa.timestamp("us", "UTC"))])
UNCHANGED = " AND ".join(f"t.{name} <=> s.{name}" for name in SCHEMA.names)
CONFIG = {
    "rules": [
        {
            "rule_id": "loyalty",
            "identifier_type": "LOYALTY",
            "priority": 1,
            "settings": {"max_values_per_cluster": 1},
        },
        {
            "rule_id": "email",
            "identifier_type": "EMAIL",
            "priority": 2,
            "settings": {"canonicalize": "LOWERCASE", "max_group_size": 3},
        },
        {"rule_id": "phone", "identifier_type": "PHONE", "priority": 3, "settings": {}},
    ],
    "survivorship": {
        "first_name": {"strategy": "MOST_FREQUENT"},
        "last_name": {"strategy": "LONGEST"},
        "phones": {"strategy": "COLLECT"},
    },
    "exclusions": [],
    "overrides": [],
    "graph": {
        "golden_record_include_fields": ["email_raw", "first_name", "last_name", "street", "city", "phones"],
        "golden_record_bundles": {"address": ["street", "city"]},
    },
}
MAPPINGS = {
    "entity_key_expr": "id",
    "watermark_column": "ts",
    "identifiers": [{"type": column.upper(), "expr": column} for column in ("email", "phone", "loyalty")],
    "attributes": {
        "email_raw": "email",
        "first_name": "name",
        "last_name": "name",
        "phones": "phone",
        "street": "street",
        "city": "city",
    },
}


def day(number):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number)


class World:
    def __init__(self, spark, name, folder):
        self.spark, self.table, self.file = spark, f"default.{name}_customers", folder / "feed.parquet"
        self.workspace = Workspace(spark, name, progress=None)
        self.rows, self._synced, self._applied = {}, None, None
        self.config = copy.deepcopy(CONFIG)
        self.config["sources"] = [
            MAPPINGS | {"table_id": "c", "table_fqn": self.table, "trust_rank": 1},
            MAPPINGS | {"table_id": "f", "path": str(self.file), "trust_rank": 2},
        ]

    def put(self, key, email=None, phone=None, **more):
        self.rows[key] = (
            dict.fromkeys(TEXT) | {"id": key[2:], "email": email, "phone": phone, "ts": day(10)} | more
        )

    def sync(self):
        parquet.write_table(
            pa.Table.from_pylist([r for k, r in self.rows.items() if k[0] == "f"], SCHEMA), self.file
        )
        rows = {key: dict(row) for key, row in self.rows.items() if key[0] == "c"}
        if rows == self._synced:
            return
        frame = self.spark.createDataFrame(pa.Table.from_pylist(list(rows.values()), SCHEMA)).coalesce(1)
        if self._synced is None:
            frame.writeTo(self.table).using("delta").tableProperty(
                "delta.enableChangeDataFeed", "true"
            ).create()
        else:
            self.spark.sql(
                f"MERGE INTO {self.table} t USING {{rows}} s ON t.id = s.id "
                f"WHEN MATCHED AND NOT ({UNCHANGED}) THEN UPDATE SET * "
                "WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE",
                rows=frame,
            )
        self._synced = rows

    def run(self, mode="INCR", **options):
        self.sync()
        if self.config != self._applied:
            options["config"], self._applied = self.config, copy.deepcopy(self.config)
        return self.workspace.run(mode, **options)

    def expected(self):
        active = {source["table_id"] for source in self.config["sources"] if source.get("is_active", True)}
        return expected_outputs({key: row for key, row in self.rows.items() if key[0] in active}, self.config)

    def check(self):
        """Asserts that every output equals the reference, and gives the outputs."""
        found = Outputs(self.workspace)
        for name, expected in self.expected().items():
            assert found.comparable[name] == expected, name
        return found


class Outputs:
    """The published tables, in Python."""

    TABLES = (
        *("identity_resolved_membership_current", "identity_edges_current", "identity_clusters_current"),
        *("golden_profile_current", "refused_links", "oversized_values", "retired_ids", "stable_id_events"),
    )

    def __init__(self, workspace):
        tables = in_parallel(
            lambda name: workspace.spark.table(f"{workspace.store.name}_out.{name}").collect(), self.TABLES
        )
        members, edges, clusters, golden, refused, oversized, retired, self.events = tables.values()
        self.cluster = _unique((row.entity_key, row.resolved_id) for row in members)
        self.stable_id = {row.entity_key: row.stable_id for row in members}
        self.edges = _unique((tuple(row[:5]), row) for row in edges)
        self.retired = _unique((row.stable_id, row.anchor_key) for row in retired)
        self.comparable = {
            "membership": self.cluster,
            "edges": set(self.edges),
            "refused": set(_unique((tuple(row[:5]), row) for row in refused)),
            "oversized": _unique(
                ((r.rule_id, r.value), (r.group_size, json.loads(r.sample_entity_keys or "[]")))
                for r in oversized
            ),
            "clusters": _unique(
                (r.resolved_id, (r.cluster_size, r.edge_diversity, r.confidence_score)) for r in clusters
            ),
            "golden": _unique((row.resolved_id, _golden(row)) for row in golden),
        }
        for row in (*clusters, *golden):
            assert row.stable_id == self.stable_id[row.resolved_id]

    def groups(self, prefix=""):
        """The clusters of the keys that start with `c:prefix`, by what follows it."""
        members = defaultdict(list)
        for key, cluster in sorted(self.cluster.items()):
            if key.startswith(f"c:{prefix}"):
                members[cluster].append(key.removeprefix(f"c:{prefix}"))
        return sorted(members.values())

    def leads_to(self, stable_id):
        return self.stable_id.get(self.retired[stable_id]) if stable_id in self.retired else stable_id


def files_that_hold(workspace, texts):
    """The tables that have a file, of any version, with one of the texts in it."""

    def content(file):
        is_parquet = file.suffix == ".parquet"
        return str(parquet.ParquetFile(file).read().to_pylist()).encode() if is_parquet else file.read_bytes()

    warehouse = Path(workspace.spark.conf.get("spark.sql.warehouse.dir").removeprefix("file:"))
    folders = (warehouse / f"{workspace.store.name}_{part}.db" for part in ("meta", "work", "out"))
    files = {file: content(file) for folder in folders for file in folder.rglob("*") if file.is_file()}
    return {
        file.relative_to(warehouse).parts[1]
        for file, held in files.items()
        if any(text.encode() in held for text in texts)
    }


def _golden(row):
    values = {name: value for name, value in row.fields.items() if value is not None}
    assert (row.email_primary, row.first_name) == (values.get("email_raw"), values.get("first_name"))
    assert {item.field_name for item in row.lineage} == set(values)
    return {
        name: (value, [i.entity_key for i in row.lineage if i.field_name == name])
        for name, value in values.items()
    }


def _unique(pairs):
    listed = list(pairs)
    assert len(dict(listed)) == len(listed), "a table holds a key twice"
    return dict(listed)
