"""Makes Spark's in-memory catalog last from one process to the next.

A Derby metastore would add seconds to every start and admit one process at a time. Instead, a managed
Delta table is found again by its folder, and any other table or view by a small JSON file.
"""

import json
import shutil
import time
import uuid
from pathlib import Path
from typing import Any

from pyspark.java_gateway import ensure_callback_server_started
from pyspark.sql import SparkSession

ENTRIES = "_catalog"
MANAGED_DELTA = {"type": "MANAGED", "provider": "delta"}
ABANDONED_AFTER_SECONDS = 4  # less than Spark takes to start, so nobody has to wait for it


class FolderCatalog:
    class Java:
        implements = ("org.apache.spark.sql.catalyst.catalog.ExternalCatalogEventListener",)

    def __init__(self, spark: SparkSession, warehouse: Path) -> None:
        self._spark = spark
        self._warehouse = warehouse
        self._jvm: Any = spark._jvm
        self._catalog = spark._jsparkSession.sharedState().externalCatalog()
        self._java = {
            name: getattr(self._jvm, f"org.apache.spark.sql.catalyst.catalog.{name}")
            for name in ("CatalogTable", "CatalogTableType", "CatalogDatabase")
        }

    def open(self) -> None:
        schemas = {folder.stem: folder for folder in self._warehouse.glob("*.db")}
        for schema, folder in (schemas | {"default": self._warehouse}).items():
            database = self._java["CatalogDatabase"](schema, "", self._uri(folder), self._scala_map({}))
            self._catalog.createDatabase(database, True)
            entries = {
                log.parent.name: MANAGED_DELTA for log in folder.glob("*/_delta_log") if _is_table(log)
            }
            for file in (self._warehouse / ENTRIES / schema).glob("*.json"):
                entries[file.stem] = json.loads(file.read_text())
            for name, entry in entries.items():
                self._catalog.createTable(self._catalog_table(schema, name, entry), True)
        ensure_callback_server_started(self._spark.sparkContext._gateway)
        self._catalog.addListener(self)

    def onEvent(self, event: Any) -> None:
        kind = event.productPrefix()
        if kind == "DropDatabaseEvent":
            shutil.rmtree(self._warehouse / ENTRIES / event.database(), ignore_errors=True)
        if kind in ("DropTableEvent", "RenameTableEvent"):
            self._entry_file(event.database(), event.name()).unlink(missing_ok=True)
        if kind in ("CreateTableEvent", "AlterTableEvent", "RenameTableEvent"):
            self._save(event.database(), event.newName() if kind == "RenameTableEvent" else event.name())

    def _entry_file(self, schema: str, name: str) -> Path:
        return self._warehouse / ENTRIES / schema / f"{name}.json"

    def _default_folder(self, schema: str, name: str) -> Path:
        return (self._warehouse if schema == "default" else self._warehouse / f"{schema}.db") / name

    def _save(self, schema: str, name: str) -> None:
        table = self._catalog.getTable(schema, name)
        location = table.location().toString() if table.storage().locationUri().isDefined() else None
        provider = table.provider().get().lower() if table.provider().isDefined() else None
        at_home = location and table.location().getPath().rstrip("/") == str(
            self._default_folder(schema, name)
        )
        if provider == "delta" and at_home:
            return
        as_java = self._jvm.scala.jdk.javaapi.CollectionConverters.asJava
        as_json = self._jvm.com.fasterxml.jackson.databind.ObjectMapper().writeValueAsString
        entry = {
            "type": table.tableType().name(),
            "provider": provider,
            "location": None if at_home else location,
            "schema": table.schema().json(),
            "view_text": table.viewText().get() if table.viewText().isDefined() else None,
            "properties": json.loads(as_json(as_java(table.properties()))),
            "options": json.loads(as_json(as_java(table.storage().properties()))),
            "partitions": list(as_java(table.partitionColumnNames())),
        }
        file = self._entry_file(schema, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_text(json.dumps(entry))
        draft.replace(file)

    def _catalog_table(self, schema: str, name: str, entry: dict[str, Any]) -> Any:
        sql, option = self._jvm.org.apache.spark.sql, self._jvm.scala.Option.apply
        table_class = self._java["CatalogTable"]
        location = self._jvm.java.net.URI(entry["location"]) if entry.get("location") else None
        location = (
            None if entry["type"] == "VIEW" else location or self._uri(self._default_folder(schema, name))
        )
        path = {"path": sql.catalyst.catalog.CatalogUtils.URIToString(location)} if location else {}
        options = self._scala_map(entry.get("options", {}) | path)
        storage = sql.execution.datasources.DataSource.buildStorageFormatFromOptions(options)
        arguments = self._default_arguments() | {
            1: sql.catalyst.TableIdentifier(name, option(schema), option("spark_catalog")),
            2: getattr(self._java["CatalogTableType"], entry["type"])(),
            3: storage,
            4: sql.types.DataType.fromJson(entry.get("schema", '{"type":"struct","fields":[]}')),
            5: option(entry["provider"]),
            6: self._jvm.PythonUtils.toSeq(entry.get("partitions", [])),
            12: self._scala_map(entry.get("properties", {})),
            14: option(entry.get("view_text")),
        }
        return table_class(*(arguments[position] for position in sorted(arguments)))

    def _default_arguments(self) -> dict[int, Any]:
        """Scala's defaults for CatalogTable, whose number of parameters varies with the Spark version."""
        if "defaults" not in self._java:
            table_class = self._java["CatalogTable"]
            count = table_class._java_lang_class.getConstructors()[0].getParameterCount()
            self._java["defaults"] = {
                n: getattr(table_class, f"apply$default${n}")() for n in range(5, count + 1)
            }
        return self._java["defaults"]

    def _uri(self, folder: Path) -> Any:
        return self._jvm.java.net.URI("file", None, str(folder), None)

    def _scala_map(self, items: dict[str, str]) -> Any:
        return self._jvm.PythonUtils.toScalaMap(items)


def _is_table(log: Path) -> bool:
    """Also clears the empty log of a CREATE TABLE that was killed, which would block the next one."""
    if any(log.glob("[0-9]*.json")):
        return True
    if log.parent.name.startswith("scratch_"):  # also one whose writing was killed, so that it gets dropped
        return True
    holds_data = any(log.parent.rglob("*.parquet"))
    if not holds_data and time.time() - log.stat().st_mtime > ABANDONED_AFTER_SECONDS:
        shutil.rmtree(log.parent, ignore_errors=True)
    return False
