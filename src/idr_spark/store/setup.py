"""Creates whatever a workspace lacks, and adopts the predecessor's tables where it finds them."""

import secrets

from idr_spark.config.parse import nearest
from idr_spark.errors import WorkspaceError
from idr_spark.sql_text import literal, properties_clause, quoted
from idr_spark.store.state import Published
from idr_spark.store.store import Store
from idr_spark.store.tables import ALL_TABLES, DELETION_VECTORS, FORMAT_VERSION, STATE, Table
from idr_spark.store.views import GOLDEN_VIEW, create_view, views
from idr_spark.threads import in_parallel

SCHEMAS = ("meta", "work", "out")
PREDECESSORS_SCRATCH = {
    *("entities_delta", "identifiers_all", "edges_new", "lp_labels", "identifiers_extracted", "entities_all"),
    *("identifiers_all_raw", "identifiers_delta", "delta_identifier_values", "members_for_delta_values"),
    *("group_anchor", "impacted_nodes", "subgraph_nodes", "subgraph_edges", "lp_labels_next", "lp_stats"),
    *("membership_updates", "impacted_resolved_ids", "cluster_sizes_updates", "cluster_edge_stats"),
    *("cluster_confidence", "golden_updates", "watermark_updates", "audit_edges_created"),
}


def exists(store: Store) -> bool:
    return bool({STATE.name, "source_table"} & store.names_in("meta"))


def require_workspace(store: Store) -> None:
    if exists(store):
        return
    in_catalog = f" IN {quoted(store.catalog)}" if store.catalog else ""
    schemas = [row[0] for row in store.spark.sql(f"SHOW SCHEMAS{in_catalog}").collect()]
    others = [schema.removesuffix("_meta") for schema in schemas if schema.endswith("_meta")]
    hint = nearest(store.name, set(others) - {store.name}) or "; `idr apply` creates one."
    raise WorkspaceError(f"There is no workspace `{store.name}` here{hint}")


def ensure_workspace(store: Store) -> None:
    """Safe to repeat, also after a kill. The state row comes last, and marks the work as done."""
    present = {part: store.names_in(part) for part in SCHEMAS}
    is_new = STATE.name not in present["meta"] or store.read(STATE).head() is None
    for part in (part for part in SCHEMAS if not present[part]):
        store.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {store.schema(part)}")

    def ensure_table(table: Table) -> None:
        if table.name not in present[table.schema]:
            _create(store, table)
        elif is_new:
            _adopt(store, table)

    def ensure_view(view: tuple[str, str]) -> None:
        part, name = view
        create_view(store, part, name, definitions[view])

    if is_new and present["work"]:
        _drop_predecessors_scratch(store, present["work"])
    in_parallel(ensure_table, ALL_TABLES)
    has_golden_view = is_new or GOLDEN_VIEW in present["out"]
    definitions = views(store, [] if has_golden_view else store.state().published.golden_fields)
    in_parallel(
        ensure_view, [(part, name) for part, name in definitions if is_new or name not in present[part]]
    )
    if is_new:
        _seed(store)


def _seed(store: Store) -> None:
    row = {"format_version": FORMAT_VERSION, "salt": secrets.token_hex(16), "revision": 0}
    seed = store.frame(STATE, [row | {"published": Published().model_dump_json()}])
    # Delta skips a transaction that it has seen, so two processes cannot both add the row.
    store.append(STATE, seed, txnAppId="idr_spark_seed", txnVersion="1")


def _create(store: Store, table: Table) -> None:
    columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
    try:
        store.execute(
            table,
            f"CREATE TABLE IF NOT EXISTS {{table}} ({columns}) USING DELTA {table.layout} "
            + properties_clause(table.properties),
        )
    except Exception as error:
        if "NON_EMPTY_LOCATION" not in str(error):
            raise
        # Another process with a catalog of its own, as on a laptop, has just made it.
        described = store.spark.sql(f"DESCRIBE SCHEMA {store.schema(table.schema)}").collect()
        folder = next(value for name, value in described if name == "Location")
        store.execute(
            table, f"CREATE TABLE {{table}} USING DELTA LOCATION {literal(f'{folder}/{table.name}')}"
        )


def _adopt(store: Store, table: Table) -> None:
    stored = set(store.read(table).columns)
    if missing := [f"{name} {kind}" for name, kind in table.columns.items() if name not in stored]:
        store.execute(table, f"ALTER TABLE {{table}} ADD COLUMNS ({', '.join(missing)})")
    wanted = {key: value for key, value in table.properties.items() if key != DELETION_VECTORS}
    if not wanted.items() <= store.properties(table).items():
        store.set_properties(table, wanted)


def _drop_predecessors_scratch(store: Store, present: set[str]) -> None:
    """It rebuilt these on every run. Left behind, they would keep the values of erased people."""
    views = {row.viewName for row in store.spark.sql(f"SHOW VIEWS IN {store.schema('work')}").collect()}
    for name in (present & PREDECESSORS_SCRATCH) - views:
        store.spark.sql(f"DROP TABLE {store.qualified('work', name)}")
